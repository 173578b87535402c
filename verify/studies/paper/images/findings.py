"""From the finished runs to records: each run's end, the comparison of the methods, the curves."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence

from flint import arb

from asymptotics.numerics.precision import decimal, precision
from verify.schema.images import ImageRun, ImageSize
from verify.schema.studies import CheckRecord, CurveRecord
from verify.studies.paper.evidence import PLOT_DIGITS, DrawnCurve, Evidence, Panel, observation
from verify.studies.paper.images.checkpoints import RunState
from verify.studies.paper.images.experiment import METHODS, STEPS, Descent

Finished = Mapping[Descent, RunState]
LOSS, ERROR = 1, 2
"""Columns of a run's history."""


def run_record(run: Descent, state: RunState) -> ImageRun:
    step, end = f"{run.step:g}", state.history[-1]
    if state.diverged:
        return ImageRun(run.method, step, run.seed, None, None, diverged_at=state.t)
    return ImageRun(run.method, step, run.seed, _loss(end[LOSS]), decimal(end[ERROR], PLOT_DIGITS))


def evidence_of(runs: Finished) -> Evidence:
    """Of the runs that follow the search."""
    by_method = [[state for run, state in runs.items() if run.method == m] for m in METHODS]
    if not all(by_method):
        failed = " and ".join(m for m, states in zip(METHODS, by_method, strict=True) if not states)
        checks = [observation("the grid search", failed, "every step of the grid diverged")]
    else:
        checks = [
            _compared("training loss", LOSS, lambda log: _loss(log, 3), *by_method),
            _compared("test error", ERROR, lambda share: f"{100 * share:.3g}%", *by_method),
        ]
    return Evidence(checks, list(_curves(runs)))


def grid_notes(runs: Finished, size: ImageSize, paper: ImageSize) -> Iterator[str]:
    """Why the chosen steps may not be the best."""
    for method, step in {run.method: run.step for run in runs}.items():
        if step in (STEPS[0], STEPS[-1]):
            yield f"{step:g} is at an end of the grid, so {method} may do better with another η."
    if size.validation_images < paper.validation_images:
        yield (
            f"One validation image is {100 / size.validation_images:.3g}% of them, so chance has "
            "more part in the choice of η than in the paper. The seeds do not show that, as they "
            "share the choice."
        )


def _compared(
    quantity: str,
    column: int,
    shown: Callable[[float], str],
    plain: Sequence[RunState],
    normalized: Sequence[RunState],
) -> CheckRecord:
    """Seed by seed, as both methods start from the same weights. Divergence counts as highest."""
    ends = [
        [float("inf") if state.diverged else float(state.history[-1, column]) for state in states]
        for states in (plain, normalized)
    ]
    pairs = list(zip(*ends, strict=True))
    lower, higher = sum(new < old for old, new in pairs), sum(new > old for old, new in pairs)
    counts = {"lower": lower, "equal": len(pairs) - lower - higher, "higher": higher}
    tally = ", ".join(f"{word} in {count}" for word, count in counts.items() if count)
    spreads = (f"{m} {_spread(values, shown)}" for m, values in zip(METHODS, ends, strict=True))
    reason = f"{tally} of {len(pairs)} seed{'s' if len(pairs) > 1 else ''}; {'; '.join(spreads)}"
    figures = {f"seeds_{word}": str(count) for word, count in counts.items()}
    return observation(quantity, "normalized GD against GD, at the end", reason, **figures)


def _spread(values: Sequence[float], shown: Callable[[float], str]) -> str:
    finite = sorted(value for value in values if value != float("inf"))
    if not finite:
        return "diverged"
    text = shown(statistics.median(finite))
    if len(finite) > 1:
        text = f"has median {text} ({shown(finite[0])} to {shown(finite[-1])})"
    return text + (
        f" and diverged in {len(values) - len(finite)}" if len(finite) < len(values) else ""
    )


def _curves(runs: Finished) -> Iterator[DrawnCurve]:
    for title, column, shown in (
        ("training loss", LOSS, _loss),
        ("test error in %", ERROR, lambda share: decimal(100 * share, PLOT_DIGITS)),
    ):
        panel = Panel(f"{title}, a curve for each seed", "steps")
        for run, state in runs.items():
            rows = state.history[:-1] if state.diverged else state.history
            if len(rows):
                x, y = [f"{t:.0f}" for t in rows[:, 0]], list(map(shown, rows[:, column]))
                label = f"{run.method}, η = {run.step:g}"
                yield panel, CurveRecord(label, "--" if run.method == "GD" else "-", x, y)


def _loss(log: float, digits: int = PLOT_DIGITS) -> str:
    with precision(64):
        return decimal(arb(float(log)).exp(), digits)
