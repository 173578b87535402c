"""What was read, and its max-margin geometry."""

from collections.abc import Sequence

from verify.report.axes import short, vector
from verify.report.blocks import Block, Code, Inline, Paragraph, Table, UserName, joined
from verify.report.typeset import formula
from verify.schema.datasets import DatasetRecord, GeometryRecord, Pair

MOST_LISTED, MOST_PAIRS = 12, 45
_TREATMENTS = {
    "folded": "each row already multiplied by its label",
    "standardize": "standardized",
    "bias": "with a bias",
    "mean": "the mean loss",
}
_WEIGHTS: Inline = ["The weights are in the JSON, under ", Code("witness"), "."]
BY_CLASS = {"class_weight": "weights", "class_scale": "scales", "class_offset": "offsets"}


def title(data: DatasetRecord) -> str:
    if data.outputs > 1:
        return UserName(f"{data.name} ({data.outputs} classes)")
    return UserName(data.name + (f" ({' against '.join(data.classes)})" if data.classes else ""))


def what_was_read(data: DatasetRecord, notes: bool = True) -> list[Inline]:
    features = data.d // data.outputs - data.bias
    unit = "row" if data.outputs == 1 else "point"  # which then has a row for each rival class
    parts: list[Inline] = [f"{counted(data.n, unit)}, {counted(features, 'feature')}"]
    if data.classes:
        named: list[Inline] = listed(list(map(Code, data.classes)))
        if data.outputs == 1:
            named = [Code(data.classes[0]), " (+1) and ", Code(data.classes[1]), " (−1)"]
        label: Inline = ["label ", Code(data.label), ", "] if data.label else ""
        parts.append(["; ", label, "classes ", named])
    if data.sample_weight:
        parts.append(["; weights from ", Code(data.weights)] if data.weights else "; with weights")
    by_class = ((text, getattr(data, key)) for key, text in BY_CLASS.items())
    parts += [f"; class {text} {vector(values)}" for text, values in by_class if values]
    parts += [f"; {text}" for key, text in _TREATMENTS.items() if getattr(data, key)]
    said = (f" {note[:1].upper()}{note[1:].rstrip('.')}." for note in data.notes if notes)
    return [*parts, ".", *said]


def described(data: DatasetRecord) -> Paragraph:
    return Paragraph(["The data has ", what_was_read(data)])


def in_brief(data: GeometryRecord) -> Inline:
    if not data.supports:
        return "No row can be separated, so there is no margin."
    rest = "Its separable rows have" if not data.separable else "It has"
    gamma, kappa = formula(f"γ = {short(data.gamma)}"), formula(f"κ = {short(data.kappa)}")
    return [f"{rest} {counted(data.supports, 'support')}, ", gamma, " and ", kappa, "."]


def geometry(data: GeometryRecord) -> list[Block]:
    if not data.supports:
        return _witness(data)
    supports = f"{data.supports}: {rows_named(data.support_rows)}"
    columns = data.d if data.outputs == 1 else data.d - data.d // data.outputs
    arithmetic = data.certificate.arithmetic if data.certificate else "exact"
    rows: list[list[Inline]] = [
        ["max margin γ", short(data.gamma, 15)],
        [
            "max-margin vector ŵ",
            vector(data.w_hat) + (", class by class" if data.outputs > 1 else ""),
        ],
        ["supports", supports],
        ["their dual weights α", vector(data.alpha)],
        ["their unevenness κ", short(data.kappa, 15)],
        ["next margin θ", short(data.theta, 15) if data.theta else "none: every row is a support"],
        ["rank of the supports", str(data.support_rank)],
        [
            "rank of the data",
            f"{data.data_rank} of {columns}" if data.data_rank else "not computed",
        ],
        ["slowest transient λ", short(data.slowest_transient)],
        ["certificate", f"the optimality (KKT) conditions hold in {arithmetic} arithmetic"],
    ]
    if data.w_tilde:
        rows.insert(5, ["second term w̃", vector(data.w_tilde)])
    levels = enumerate(data.later_levels, start=2)
    rows[4:4] = [[f"their max-margin vector at level {m}", vector(w)] for m, w in levels]
    if data.degenerate_rows:
        rows.insert(4, ["degenerate supports, with α = 0", rows_named(data.degenerate_rows)])
    return [Table(["Quantity", "Value"], rows), *_by_pair(data), *_witness(data)]


def features(data: GeometryRecord) -> list[Inline]:
    return ["Features: ", listed(list(map(Code, data.features))), "."]


def listed(items: Sequence[Inline]) -> list[Inline]:
    more = f" and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return [*joined(items[:MOST_LISTED]), more]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_named(numbers: Sequence[int]) -> str:
    numbers = list(dict.fromkeys(numbers))
    shown = ", ".join(map(str, numbers[:MOST_LISTED]))
    more = ", …" if len(numbers) > MOST_LISTED else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {shown}{more}"


def pair_named(data: DatasetRecord, pair: Sequence[int]) -> Inline:
    first, second = (Code((data.classes or [])[k]) for k in pair)
    return [first, " and ", second]


def by_pair(pairs: Sequence[Pair]) -> dict[tuple[int, ...], list[int]]:
    """The places in this list of each pair of classes, in either order."""
    places: dict[tuple[int, ...], list[int]] = {}
    for place, pair in enumerate(pairs):
        places.setdefault(tuple(sorted(pair)), []).append(place)
    return places


def _witness(data: GeometryRecord) -> list[Block]:
    if data.witness is None:
        return []
    proof = f"a sum of {rows_named(data.witness.rows)} with positive weights is exactly zero"
    return [Paragraph([f"No row in V can be separated: {proof}, and they span V. ", _WEIGHTS])]


def _by_pair(data: GeometryRecord) -> list[Block]:
    if not data.support_pairs:
        return []
    alpha = [float(x) / max(map(float, data.alpha)) for x in data.alpha]
    groups = by_pair(data.support_pairs)
    shares = {pair: sum(alpha[k] for k in places) / sum(alpha) for pair, places in groups.items()}
    heaviest = sorted(shares, key=lambda pair: -shares[pair])[:MOST_PAIRS]
    rows: list[list[Inline]] = [
        [
            pair_named(data, pair),
            rows_named([data.support_rows[k] for k in groups[pair]]),
            f"{100 * shares[pair]:.3g}%",
        ]
        for pair in heaviest
    ]
    header = ["Classes that hold the margin", "Points", "Share of the dual weight"]
    more = len(groups) - len(heaviest)
    return [
        Table(header, rows),
        *([Paragraph(f"{counted(more, 'lighter pair')} more.")] if more > 0 else []),
    ]
