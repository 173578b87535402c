"""One run: how it was set up, where it ended, and what else was measured on it."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby

from verify.report.axes import MISSING, short, vector
from verify.report.blocks import Block, Bullets, Folded, Formula, Inline, Paragraph, Table
from verify.report.sections import dataset, models, optimizers, settings
from verify.schema.findings import FitRecord
from verify.schema.runs import FinalRecord, RunRecord, TargetRecord
from verify.schema.studies import ItemRun

LARGEST_LOGARITHM = 1000
"""Beyond it, a stored logarithm may have too few decimals to give the number itself."""
_NAMES = {"margin_gap": "margin gap", "angle": "angle", "norm": "‖w‖"}
_FITTED = _NAMES | {"norm": "norm"}


def name(run: RunRecord, among: Sequence[RunRecord]) -> Inline:
    return [dataset.title(run.data), optimizers.seed(run, among)]


def method(run: RunRecord | ItemRun) -> str:
    training = run.training
    parts = [optimizers.in_words(training.optimizer)]
    has_no_norm = training.long_run and training.long_run.kind in ("unknown", "resting")
    is_only_measured = has_no_norm and "steepest" not in (training.formula or "")
    if (norm := training.limit_norm) not in ("l2", "limit") and not is_only_measured:
        parts.append(f"in the {norm} norm")
    if training.step:
        factor = f" times {training.schedule}" if training.schedule else ""
        given = [f"{key} {value}" for key, value in training.settings.items()]
        seeded = training.settings.get("order", "cyclic") != "cyclic"
        given += [f"seed {training.seed}"] if seeded else []
        step = f"with step {training.step}{factor}"
        parts.append(f"{step}, {', '.join(given)}," if given else step)
    if training.model or training.depth > 1:
        parts.append(models.in_words(training))
    elif training.w0 and training.optimizer != "path":
        parts.append(f"from {vector(training.w0) if set(training.w0) != {'0'} else 'zero'}")
    return " ".join(parts).removesuffix(",")


def ending(run: RunRecord | ItemRun) -> str:
    final, failure = run.final, getattr(run, "solver_failure", None)
    failed = f"The run stopped early: {failure}. " if failure else ""
    if final is None:
        return failed.strip() or "Out of time before the first checkpoint."
    gap, angle = (_value(final, name) for name in ("margin_gap", "angle"))
    late = "Out of time; a longer --timeout would go further. " if run.timed_out else failed
    measured = [f"margin gap {gap}", f"angle {angle}"] if final.margin_gap is not None else []
    own = getattr(run, "limit", None) if not run.training.model else None
    if own and own.limit_angle and own.limit_angle[-1] and measured:
        measured[-1:] = [
            f"angle {angle} to ŵ",
            f"angle {short(own.limit_angle[-1])} to its own limit",
        ]
    measured += [f"{label} {_value(final, name)}" for name, label in _of_overlap(final).items()]
    if final.norm is None or (run.training.is_general and final.normalized_margin):
        values = ((label, getattr(final, key)) for key, label in models.MODEL_NAMES.items())
        measured = [f"{label} {short(value)}" for label, value in values if value]
    if (limit := getattr(run, "limit", None)) and limit.gamma and run.training.is_general:
        gap = "too small to resolve" if limit.limit_gap[-1] == "0" else short(limit.limit_gap[-1])
        measured = [*measured[-1:], f"gap to the limit {gap}"]
    *others, last = measured or [
        f"‖w‖ {'' if 'norm' in final.below else '= '}{_value(final, 'norm')}"
    ]
    found = f"{', '.join(others)} and {last}" if others else last
    return f"{late}The run ends at {horizon(final)}, with {found}."


def horizon(final: FinalRecord) -> str:
    return f"t = {short(final.t, 12)}" if final.t else f"log t = {short(final.log_t)}"


def _of_overlap(final: FinalRecord) -> dict[str, str]:
    names = {"excess_loss": "excess loss L − L*", "minimiser_distance": "distance to v̄"}
    return {name: label for name, label in names.items() if getattr(final, name) is not None}


def provisos(run: RunRecord) -> list[Block]:
    """What a reader must know even from a summary: a rescaling, missing digits, the target."""
    training, final, lines = run.training, run.final, []
    if training.rescaled_by:
        factor = short(training.rescaled_by)
        lines.append(
            f"The rows were rescaled by {factor}, to norm at most 1; margins refer to them."
        )
    lines += optimizers.remarks(run)
    if run.branched_at:
        lines.append(
            f"At log t = {run.branched_at} the run was on a kink that repels, so the "
            "flow is not unique. The run took one side, and real steps might take the other."
        )
    if final and final.digits < training.digits:
        lines.append(
            f"The error estimate allows {final.digits} of the {training.digits} digits asked."
        )
    if (held := run.validation) and final:
        error = "an error that is unknown, as a point is too near the boundary"
        error = f"the error {float(share):.2%}" if (share := held.val_error[-1]) else error
        lines.append(
            f"On the {held.points:,} validation points of {held.name}, the run ends with the loss "
            f"{short(held.val_loss[-1])} and {error}."
        )
    if run.target:
        lines.append(_target(run.target, optimizers.unit_of_time(run)))
    return [Paragraph(line) for line in lines]


def final_table(run: RunRecord) -> list[Block]:
    final = run.final
    if final is None:
        return []
    digits = final.digits + 1
    rows: list[list[Inline]] = [["t", final.t]] if final.t else []
    rows += [["log t", final.log_t], *models.final_rows(final, digits)]
    if final.w:
        rows.append(["w", vector(final.w, digits)])
    names = {name: label for name, label in _NAMES.items() if getattr(final, name) is not None}
    if run.training.is_general:
        names |= {name: f"{names[name]} of w" for name in names.keys() - {"norm"}}
    rows += [[label, _value(final, n, digits)] for n, label in (names | _of_overlap(final)).items()]
    if final.loss:
        rows.append(["loss", _value(final, "loss", digits)])
    elif not final.w:
        rows.append(["loss", _exponential(final.log_loss, min(digits, 9))])
    return [Table(["At the end", "Value"], [*rows, ["correct digits", str(final.digits)]])]


def checkpoints(run: RunRecord) -> list[Block]:
    """Those that the user asked for. A 0 may stand for a value too small to resolve."""
    path = run.trajectory
    columns = {label: getattr(path, name) for name, label in (_NAMES | models.MODEL_NAMES).items()}
    columns = {label: values for label, values in columns.items() if any(values or ())}
    rows: list[list[Inline]] = [
        [
            _exponential(path.log_t[k], min(run.training.digits + 1, 12)),
            *("≈ 0" if values[k] == "0" else short(values[k]) for values in columns.values()),
            _exponential(path.log_loss[k], 6),
            *([vector(path.w[k], most=4)] if path.w[k] else []),
        ]
        for k in run.at
    ]
    header = ["At t", *columns, "loss", *(["w"] if any(path.w) else [])]
    return [Table(header, rows)] if rows else []


def _exponential(logarithm: str | None, digits: int) -> str:
    if logarithm is None:
        return MISSING
    if abs(float(logarithm)) > LARGEST_LOGARITHM:
        return f"exp({short(logarithm)})"
    return short(str(Decimal(logarithm).exp()), digits)


def how(run: RunRecord) -> list[Block]:
    """For a report: all that sets the run up."""
    junction = run.training.junction
    held = f" Below the margin u = {junction}, the slope ℓ′ is held constant." if junction else ""
    work = Folded("How it was simulated", [Bullets(run.simulator)])
    stated = [*optimizers.formula(run.training), *models.description(run.training.model)]
    trained = Paragraph(f"The optimizer is {method(run)}.{held}")
    data = [dataset.described(run.data), *settings.effects(run.data, run.training)]
    return [*data, trained, *stated, work, *provisos(run)]


def own_formulas(run: RunRecord) -> list[Block]:
    """Those that the user wrote, for a summary."""
    training, model = run.training, run.training.model
    rule = optimizers.formula(training) if training.optimizer == "custom" else []
    return [*rule, *(models.description(model) if model and model.name != "linear" else [])]


def fits(run: RunRecord, brief: bool = False) -> list[Block]:
    found = run.fits
    unfit = [
        f"No fit of the {', nor of the '.join(_FITTED[f.observable] for f in same)}: {reason}."
        for reason, same in groupby((f for f in found if not f.formula), lambda f: f.reason)
    ]
    if brief:
        lines: list[Inline] = [
            [f"Fit, not a verdict: {_NAMES[fit.observable]} ≈ ", Formula(fit.formula)]
            for fit in found
            if fit.formula
        ]
        return [Paragraph(line) for line in (*lines, *unfit)]
    if not found:
        return []
    header = ["Fit of", "C", "a", "b", "c", "From log t", "Last local exponent of t", "of log t"]
    note = (
        "A fit of C·t^a·log(t)^b·log(log(t))^c to the trajectory alone. It gives no verdict. An "
        "exponent that cannot be told from 0 is held there, and the other errors assume that."
    )
    rows = [_fit_row(fit) for fit in found if fit.formula]
    return [Paragraph(note), *([Table(header, rows)] if rows else []), Bullets(unfit)]


def _fit_row(fit: FitRecord) -> list[Inline]:
    values = [f"{short(getattr(fit, name))} ± {getattr(fit.errors, name)}" for name in "Cabc"]
    last = fit.local_exponents[-1]
    slopes = [short(getattr(last, name), 4) for name in ("of_t", "of_log_t")]
    return [_NAMES[fit.observable], *values, short(fit.from_log_t, 3), *slopes]


def _value(final: FinalRecord, name: str, digits: int = 6) -> str:
    below = final.below.get(name)
    return f"below {below}" if below else short(getattr(final, name), digits)


def _target(target: TargetRecord, unit: str) -> str:
    lead = f"Target {target.quantity.removeprefix('margin_')} {target.gap}"
    if target.below_from_log_t is not None:
        since = f"log t = {target.below_from_log_t}"
        if target.below_from_t:
            since = f"{unit} {target.below_from_t} ({since})"
        answer = f"not settled, but met so far from {since}"
    elif target.log_t is None:
        answer = "never met for good" if target.method == "never" else "unknown"
    else:
        when = target.t or f"10^({short(target.log10_t)})"
        word = "by" if target.method == "bracketed" else "at"
        answer = f"reached {word} {unit} {when} (log t = {target.log_t})"
    return f"{lead}: {answer}; {target.reason}."


def unfinished(reason: str | None) -> list[Block]:
    return [Paragraph(f"Nothing was run: {reason}.")] if reason else []
