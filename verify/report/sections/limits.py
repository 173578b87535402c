"""The limit of a model's run: which kind of point it is, and how the run nears it."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby

from verify.report.axes import MISSING, short, vector
from verify.report.blocks import (
    Block,
    Code,
    Folded,
    Heading,
    Inline,
    Math,
    Paragraph,
    Table,
    joined,
)
from verify.report.sections import claims, optimizers
from verify.report.sections.dataset import MOST_LISTED, counted, rows_named
from verify.schema.limits import LimitRecord
from verify.schema.runs import JudgedRun, RunRecord

NORM_NAMES = {"l2": "Euclidean", "l1": "ℓ1", "nuclear": "nuclear-norm", "fourier-l1": "Fourier ℓ1"}


def where(run: JudgedRun, limit: LimitRecord) -> Inline:
    """For the answer."""
    who, gamma = claims.capitalized(optimizers.in_words(run.training.optimizer)), short(limit.gamma)
    claim = claims.find(
        run, "max-margin" if limit.kind in ("global", "local") else "limit-direction"
    )
    reaches = claim is not None and claim.verdict == "confirmed"
    if limit.leaves:
        when = f"near log t = {short(limit.leaves.log_t, 1)}"
        when = when if limit.leaves.log_t else "unless it lies exactly on the way in"
        along = joined(list(map(Code, limit.leaves.along)), last=" and ")
        lead = f"{who} has not converged. It is at a saddle of the normalized margin, {gamma}, "
        return [lead, "which it will leave along ", along, f" {when}. ", _bound(limit)]
    verb = "reaches" if reaches else "nears" if limit.is_near else "has yet to come near"
    match limit.kind:
        case "global":
            best = f"{who} {verb} the global max margin of this model, {gamma}"
            if run.training.model and run.training.model.has_kinks:
                return f"{best}. No network of any width does better. "
            if limit.predictor_norm is None:
                return f"{best}. "
            name, margin = NORM_NAMES[limit.predictor_norm], short(limit.predictor_margin)
            return f"{best}. There its predictor has the {name} max margin, {margin}. "
        case "local":
            return [f"{who} {verb} a local max margin of this model, {gamma}. ", _bound(limit)]
        case "stationary":
            return [f"{who} {verb} a KKT point with the normalized margin {gamma}. ", _bound(limit)]
        case "saddle" if limit.better_neuron:
            lead = f"{who} {verb} the normalized margin {gamma}, which is not even a local maximum"
            return [f"{lead}: a neuron that has faded could raise it. ", _bound(limit)]
        case "saddle":
            cause = "Only a symmetry or an exact zero of the start keeps it there"
            lead = f"{who} {verb} a saddle of the normalized margin, {gamma}, and no max margin"
            return [f"{lead}. {cause}. ", _bound(limit)]
    return "The run's limit is undecided. "


def rate(run: JudgedRun, limit: LimitRecord) -> Inline:
    if not (law := run.leading_law):
        power = short(limit.gap_exponent, 4)
        term = Math(f"g^{{-{power}}}", f"1/g**{power}")
        return (
            ""
            if limit.gap_exponent in (None, "1")
            else ["The theory gives the gap a term in ", term, ". "]
        )
    claim = claims.find(run, "margin-law")
    falls: Inline = ["The gap to that limit falls like ", Math(law.latex, law.limit_gap)]
    if claim and " + " in claim.statement:
        falls = [falls, " in the end, though a lesser term may lead for long"]
    if limit.kappa != "0" and claim and claim.basis == "predicted":
        return [falls, ", as predicted from the limit alone. "]
    return [falls, ": the exponent is predicted from the limit, and the run fixes the constant. "]


def _in_own_norm(limit: LimitRecord) -> list[Block]:
    rows: list[list[Inline]] = [["the max margin, γ", short(limit.gamma, 12)]]
    rows += [["κ", short(limit.kappa, 10)]] if limit.kappa else []
    rows += _supports(limit)
    rows += [["its direction", vector(limit.direction["w"])]] if limit.direction else []
    if (b := limit.preconditioner) and isinstance(b[0], str):
        rows.append(["the preconditioner's diagonal", vector(b)])
    return [Heading("The limit", 3), Table(["In the optimizer's own norm", "Value"], rows)]


def details(run: RunRecord) -> list[Block]:
    if (limit := run.limit) is None or limit.gamma is None:
        return []
    if not run.training.model:
        return _in_own_norm(limit)
    exponent = f"{short(limit.gap_exponent)}, under an exponential tail"
    rows: list[list[Inline]] = [
        ["kind of point", limit.kind + ("" if limit.is_near else "; the run is not yet near it")],
        ["its normalized margin, γ", short(limit.gamma, 12)],
        [
            "a bound for all parameters",
            short(limit.gamma_upper, 11) if limit.gamma_upper else "none is known",
        ],
        ["κ", short(limit.kappa, 10)],
        *_supports(limit),
        [
            "eigenvalues of A, from the largest, a",
            vector(limit.eigenvalues) if limit.eigenvalues else MISSING,
        ],
        ["flat directions, as of symmetries", str(limit.flat)],
        ["power of 1/g in the gap", exponent if limit.gap_exponent else MISSING],
    ]
    if limit.kinks_held:
        rows.append(["kinks that are held", str(limit.kinks_held)])
    how = (
        "The limit was read from the run, and then solved for and checked at the run's precision. "
        "It is a unit θ* at which the supports have one margin, γ, and Σ pₙ∇qₙ = Lγθ* for their "
        "margins qₙ and the degree L. A is Σ pₙ∇²qₙ/(Lγ), in the directions that keep those "
        "margins."
    )
    return [
        Heading("The limit", 3),
        Paragraph(how),
        Table(["Of the limit", "Value"], rows),
        *_fading(limit),
    ]


def shares(runs: Sequence[RunRecord], level: int) -> list[Block]:
    """Of the starts on each dataset, by the limit that they reach."""
    blocks: list[Block] = []
    for (name, _), group in groupby(runs, lambda x: (x.data.name, x.data.digest)):
        limits = [x.limit for x in group if x.limit and x.training.is_general]
        known = (x for x in limits if x.kind != "undecided")
        counts = Counter((short(x.gamma, 8), x.kind) for x in known)
        rows = [
            [*key, count] for key, count in sorted(counts.items(), key=lambda x: -float(x[0][0]))
        ]
        if rest := len(limits) - counts.total():
            rows.append([MISSING, "undecided", rest])
        if len(limits) > 1:
            table = [[str(a), str(b), f"{n} of {len(limits)}"] for a, b, n in rows]
            blocks += [Heading(f"{name}: the limits of {len(limits)} starts", level)]
            blocks += [Table(["Normalized margin", "Kind", "Starts"], table)]
    return blocks


def _bound(limit: LimitRecord) -> Inline:
    if limit.gamma_upper is None:
        return "No bound shows whether other parameters do better. "
    if not limit.better_neuron:
        return f"No parameters have more than {short(limit.gamma_upper)}. "
    neuron = ", ".join(f"{name} = {short(x, 3)}" for name, x in limit.better_neuron.items())
    best = f"No network of any width has more than {short(limit.gamma_upper)}"
    return [f"{best}, and the neuron that would help most is like ", Code(neuron), ". "]


def _supports(limit: LimitRecord) -> list[list[Inline]]:
    count = counted(limit.supports or 0, "support")
    return [[count, rows_named(limit.support_rows)], ["their weights, p", vector(limit.dual)]]


def slowest_fading(limit: LimitRecord, most: int) -> list[str]:
    return sorted(limit.fading, key=lambda name: Decimal(limit.fading[name]))[:most]


def _fading(limit: LimitRecord) -> list[Block]:
    if not limit.fading:
        return []
    names = slowest_fading(limit, MOST_LISTED)
    table = Table(["Parameter", "Power of 1/g"], [[Code(x), limit.fading[x]] for x in names])
    lead = (
        "These parameters fade: their share of ‖θ‖ tends to 0. The power by which it last fell is "
        "measured, and the slowest come first."
    )
    title = f"{counted(len(limit.fading), 'parameter')} that fade"
    return [Folded(title, [Paragraph(lead), table])] if len(names) > 4 else [Paragraph(lead), table]
