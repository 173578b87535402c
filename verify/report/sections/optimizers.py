"""What is particular to a run's optimizer, and the spread over seeds."""

import statistics
from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby

from asymptotics.catalogue.rules import RULES
from verify.report.axes import short
from verify.report.blocks import Block, Code, Heading, Inline, Paragraph, Table
from verify.report.sections.models import MODEL_NAMES
from verify.schema.runs import JudgedRun, RunRecord
from verify.schema.training import ClockRecord, LongRunRecord, TrainingRecord

_SPREAD = {"margin_gap": "margin gap", "angle": "angle", "norm": "‖w‖", **MODEL_NAMES}
_FORMULA_NAMES: Inline = [
    ["There ", Code("grad"), " is the gradient of the training loss, ", Code("eta"), " the step "],
    ["size, and ", Code("t"), " counts steps from 0. Any memory starts at 0."],
]


def in_words(optimizer: str) -> str:
    if optimizer == "custom":
        return "your rule"
    return next(
        (entry.title for entry in RULES if entry.name == optimizer), f"the rule {optimizer}"
    )


def becomes(found: LongRunRecord) -> str:
    if found.kind == "unknown":
        return f"No law is known for this optimizer, as {found.becomes}."
    return f"In the long run the optimizer becomes {found.becomes}."


def formula(training: TrainingRecord) -> list[Block]:
    if training.formula is None:
        return []
    if training.optimizer in ("flow", "path", "newton"):
        return [Paragraph(["Its equation is ", Code(training.formula), "."])]
    return [Paragraph(["Its update is ", Code(training.formula), ". ", _FORMULA_NAMES])]


def measured_in(training: TrainingRecord) -> str:
    return (
        f", and measure the margin gap in the {training.norm} norm" if training.norm != "l2" else ""
    )


def remarks(run: RunRecord) -> list[str]:
    training, lines = run.training, []
    if (found := training.long_run) and _is_news(training, found):
        lines.append(becomes(found))
    if training.gamma_in_norm:
        low, high = training.gamma_bounds or (None, None)
        width = (
            f" (between checked bounds {Decimal(high) - Decimal(low):.1g} apart)"
            if low and high
            else ""
        )
        lines.append(
            f"The gap is measured from the max margin in the {training.norm} norm, "
            f"{short(training.gamma_in_norm)}{width}. "
            "The angle and the rest of the geometry are Euclidean."
        )
    is_judged = isinstance(run, JudgedRun) and run.claims and not training.is_general
    has_link = found is not None and found.kind == "mirror"
    if (own := training.own_norm) and is_judged:
        lines.append(
            f"The margin gap is in the {training.norm} norm. The optimizer's laws are of "
            f"{'limit' if has_link else own}_gap, the gap in its own norm."
        )
    if training.optimizer == "path":
        factor = " times the points' total weight" if run.data.mean else ""
        lines.append(f"The weights minimise L + ‖w‖²/(2t), so t is scikit-learn's C{factor}.")
        lines.append("If the loss is not convex, they are the local minimum followed from t = 0.")
    if (clock := training.clock) and not (found and _is_news(training, found)):
        time = time_of(clock)
        lines.append(f"In the long run t steps go as far as gradient flow does in the time {time}.")
    if run.eps_from is not None:
        lines.append(
            f"Its eps takes over at step {run.eps_from:,}: from there it exceeds the root mean "
            "square of every entry of the gradient, and the steps turn from the gradient's signs "
            "to the gradient itself."
        )
    if run.last_rise is not None:
        rose = f"last rose at step {run.last_rise:,}, and was monotone from there"
        lines.append(
            f"The step is not below 2/β. The loss {rose if run.last_rise else 'never rose'}."
        )
    return lines


def time_of(clock: ClockRecord) -> str:
    return f"{short(clock.pace)}·t" + ("" if clock.power == "1" else f"^{short(clock.power)}")


def _is_news(training: TrainingRecord, found: LongRunRecord) -> bool:
    """Whether the name of the rule leaves it unsaid."""
    is_own = training.optimizer == "custom" and found.kind != "unknown"
    return is_own or found.is_shifted or found.kind in ("preconditioned", "resting")


def unit_of_time(run: RunRecord) -> str:
    path = "t =" if run.data.mean else "C ="
    return {"flow": "time", "path": path}.get(run.training.optimizer, "step")


def seed(run: RunRecord, runs: Sequence[RunRecord]) -> str:
    """What tells a run from the others on its dataset."""
    several = any(other.training.seed != run.training.seed for other in runs)
    scale = f", start times {_scale(run)}" if any(_scale(x) != _scale(run) for x in runs) else ""
    return scale + (f", seed {run.training.seed}" if several else "")


def _scale(run: RunRecord) -> str | None:
    return short(model.init_scale) if (model := run.training.model) else None


def spread(runs: Sequence[RunRecord], level: int) -> list[Block]:
    """Over the seeds on each dataset, of the runs that reached the same time."""
    blocks: list[Block] = []
    for (name, *_), group in groupby(runs, lambda x: (x.data.name, x.data.digest, _scale(x))):
        paths = [run.trajectory for run in {run.training.seed: run for run in group}.values()]
        times = set.intersection(*({*path.log_t} for path in paths))
        if len(paths) < 2 or not times:
            continue
        log_t, rows = max(times, key=Decimal), list[list[Inline]]()
        for key, label in _SPREAD.items():
            columns = ((getattr(path, key), path.log_t.index(log_t)) for path in paths)
            found = [column[k] for column, k in columns if column]
            if values := sorted(filter(None, found), key=Decimal):
                middle = str(statistics.median(map(Decimal, values))).lower()
                rows.append([label, *(short(x, 8) for x in (values[0], middle, values[-1]))])
        blocks += [Heading(f"{name}: the spread over {len(paths)} seeds", level)]
        blocks += [Table([f"At log t = {short(log_t)}", "Least", "Median", "Most"], rows)]
    return blocks
