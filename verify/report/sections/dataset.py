"""What was read, and its max-margin geometry."""

from verify.report.axes import short, vector
from verify.report.blocks import Code, Inline, Table
from verify.schema.runs import DatasetRecord, GeometryRecord

MOST_LISTED = 12
_TREATMENTS = {"folded": "labels folded in", "standardize": "standardized", "bias": "with a bias"}


def title(data: DatasetRecord) -> str:
    classes = f" ({' against '.join(data.classes)})" if data.classes else ""
    return data.name + classes


def what_was_read(data: DatasetRecord) -> list[Inline]:
    features = data.d - data.bias
    parts: list[Inline] = [f"{_counted(data.n, 'row')}, {_counted(features, 'feature')}"]
    if data.classes:
        plus, minus = map(Code, data.classes)
        label: Inline = ["label ", Code(data.label), ", "] if data.label else ""
        parts.append(["; ", label, "classes ", plus, " (+1) and ", minus, " (−1)"])
    parts += [f"; {text}" for key, text in _TREATMENTS.items() if getattr(data, key)]
    return [*parts, ".", *(f" {note[:1].upper()}{note[1:].rstrip('.')}." for note in data.notes)]


def in_brief(data: GeometryRecord) -> str:
    supports = _counted(data.supports, "support")
    return f"γ = {short(data.gamma)}, κ = {short(data.kappa)}, {supports}."


def geometry(data: GeometryRecord) -> Table:
    rows: list[list[Inline]] = [
        ["max margin γ", short(data.gamma, 15)],
        ["max-margin vector ŵ", vector(data.w_hat)],
        ["supports", f"{data.supports}: {_rows(data.support_rows)}"],
        ["their dual weights α", vector(data.alpha)],
        ["κ, entropy less min-entropy", short(data.kappa, 15)],
        ["θ, the next margin", data.theta or "none: every row is a support"],
        ["rank of the supports", str(data.support_rank)],
        ["rank of the data", f"{data.data_rank} of {data.d}"],
        ["slowest transient λ", short(data.slowest_transient)],
        ["certificate", "the KKT conditions hold in exact arithmetic"],
    ]
    if data.degenerate_rows:
        rows.insert(4, ["degenerate supports, with α = 0", _rows(data.degenerate_rows)])
    return Table(["Quantity", "Value"], rows)


def features(data: GeometryRecord) -> list[Inline]:
    names = data.features
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    listed = [[", " if index else "", Code(name)] for index, name in enumerate(names[:MOST_LISTED])]
    return ["Features: ", listed, more, "."]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rows(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:MOST_LISTED]))
    more = ", …" if len(numbers) > MOST_LISTED else ""
    return f"{'rows' if len(numbers) > 1 else 'row'} {listed}{more}"
