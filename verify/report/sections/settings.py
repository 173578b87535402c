"""What weights, scales, offsets, the mean and an overlap do to the limit and to its laws."""

from collections.abc import Iterator

from verify.report.axes import short, vector
from verify.report.blocks import Code, Inline, Paragraph
from verify.report.sections.dataset import by_pair, counted, listed, pair_named, rows_named
from verify.schema.datasets import GeometryRecord
from verify.schema.training import TrainingRecord

_TO_A_MAX_MARGIN = ("flow", "path", "normalized", "mirror", "set-length")


def effects(data: GeometryRecord, training: TrainingRecord | None = None) -> list[Paragraph]:
    """What is said of the limit holds for a linear predictor that tends to a max margin, and what
    is said of κ and of single coefficients for the Euclidean one."""
    kind = training.long_run.kind if training and training.long_run else "flow"
    has_margin = kind in _TO_A_MAX_MARGIN and not (training and training.is_general)
    is_usual = has_margin and (training is None or training.limit_norm == "l2")
    said = [*_many_classes(data), *_overlap(data, is_usual)]
    said += _reweighting(data, is_usual) if has_margin else ()
    return list(map(Paragraph, said))


def _many_classes(data: GeometryRecord) -> Iterator[Inline]:
    if data.softmax is not None:
        summed = "ℓ, summed over each point's margins against the other classes"
        yield f"The loss is {'softmax cross-entropy' if data.softmax else summed}."


def _reweighting(data: GeometryRecord, is_usual: bool) -> Iterator[Inline]:
    weights, offsets = data.sample_weight or data.class_weight, data.class_offset
    given = " and the ".join((["weights"] if weights else []) + (["offsets"] if offsets else []))
    if given and data.supports:
        text = f"The points' {given} do not move the max margin."
        if data.separable and is_usual:
            plain = short(data.unweighted_kappa or data.kappa)
            text += f" The constant κ is {short(data.kappa)} with them and {plain} without."
        if weights:
            text += " Only under a polynomial tail can their weights move the limit."
        if offsets:
            text += " Offsets enter κ only under an exponential tail."
        yield text
    if given and data.separable is False:
        yield f"The points' {given} are part of the loss that v̄ minimises."
    if data.turned_by_scales == "0":
        yield (
            "The scales do not turn ŵ, the Euclidean max-margin vector. A polynomial tail, or "
            "another norm, has another limit, which they may move all the same."
        )
    elif data.turned_by_scales:
        turn = f"they turn ŵ by {short(data.turned_by_scales, 4)} radians"
        yield f"The scales move the Euclidean max margin: {turn}. γ is of the scaled rows."
    if data.mean and data.supports:
        yield "The mean changes neither the limit nor κ. It divides the loss by the total weight."


def _overlap(data: GeometryRecord, is_usual: bool) -> Iterator[Inline]:
    if data.separable is not False:
        return
    rank, separable = data.overlap_rank or 0, data.separable_rows or []
    space = f"a space V of dimension {rank}"
    if not separable:
        yield f"No row can be separated, so no coefficient diverges. The rows span {space}."
    else:
        which: Inline = (
            f"{counted(len(separable), 'row')} can be separated: {rows_named(separable)}"
        )
        if data.separable_pairs:
            groups = by_pair(data.separable_pairs)
            named: list[Inline] = [
                [pair_named(data, pair), f" ({len(groups[pair])})"] for pair in sorted(groups)
            ]
            which = ["these classes can be told apart, at so many points: ", listed(named)]
        lead = "The data is only partly separable (quasi-complete separation): "
        yield [lead, which, f". The other rows span {space}."]
        if data.diverging and is_usual:
            yield _diverging(data)
    if data.minimiser is None:
        yield "On V the loss is not convex, or has no single minimiser, so no limit is predicted."
    else:
        loss = f", where it is L* = {short(data.least_loss, 10)}" if data.least_loss else ""
        yield f"Within V the loss is least at the weights v̄ = {vector(data.minimiser)}{loss}."


def _diverging(data: GeometryRecord) -> Inline:
    width = data.d // data.outputs
    columns = data.features if len(data.features) + data.bias == width else []
    names = (
        [*columns, *(["bias"] if data.bias else [])]
        if columns
        else [f"w_{j + 1}" for j in range(width)]
    )
    if data.outputs > 1:
        names = [f"{k}: {name}" for k in data.classes or () for name in names]
    signs = data.diverging or []
    found: list[Inline] = [
        [Code(names[j]), f" → {'+' if x > 0 else '−'}∞"] for j, x in enumerate(signs) if x
    ]
    lead = f"Under an exponential tail, {len(found)} of {counted(data.d, 'coefficient')} diverge"
    return [f"{lead}{'s' if len(found) == 1 else ''}: ", listed(found), "."]
