"""An outcome as JSON: one entry of a result's `runs`."""

from fractions import Fraction
from typing import Any

from flint import arb

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.sample import Sample
from asymptotics.problem.training import Training
from verify.measure.digits import digits_of, written
from verify.run.execute import Outcome

LONGEST_COUNT = 40
"""log t up to which t is written out as well."""


def record(outcome: Outcome) -> dict[str, Any]:
    track, setting = outcome.track, outcome.track.setting
    rows = [_row(sample, outcome.digits) for sample in track.samples]
    return {
        "data": {**setting.dataset.to_json(), **setting.geometry.to_json()},
        "training": {
            **_training(setting.training),
            "digits": outcome.digits,
            "junction": _exact(setting.tail.junction),
            "rescaled_by": _exact(outcome.scale) if outcome.scale != 1 else None,
        },
        "simulator": track.simulation.notes(),
        "timed_out": outcome.timed_out,
        "final": _final(track.samples[-1], rows[-1], setting.training) if rows else None,
        "trajectory": {name: [row[name] for row in rows] for name in (rows[0] if rows else ())},
    }


def time_text(log_t: arb, training: Training, digits: int) -> str | None:
    """t itself, while it is short enough to read: a whole number, if it counts steps."""
    if not abs(log_t) < LONGEST_COUNT:
        return None
    with precision(128 + 4 * digits):
        time = log_t.mid().exp()
        if training.optimizer == "flow":
            return decimal(time, digits)
        return str((time.mid() + 0.5).floor().mid().unique_fmpz())


def _training(training: Training) -> dict[str, Any]:
    return {
        "optimizer": training.optimizer,
        "step": _exact(training.step),
        "w0": training.start and [_exact(entry) for entry in training.start],
        "depth": training.depth,
        "width": training.width,
        "seed": training.seed,
        "norm": training.norm,
    }


def _exact(number: Fraction | None) -> str | None:
    return None if number is None else decimal(number, 30)


def _row(sample: Sample, wanted: int) -> dict[str, Any]:
    return {
        "log_t": decimal(sample.log_t.mid(), wanted + 2),
        "norm": written(sample.norm, wanted),
        "margin_gap": written(sample.margin_gap, wanted),
        "angle": written(sample.angle, wanted),
        "log_loss": written(sample.log_loss, min(wanted, 10))
        if sample.log_loss.is_finite()
        else None,
        "digits": min(digits_of(sample), wanted),
        "w": [written(entry, wanted) for entry in sample.w],
    }


def _final(sample: Sample, row: dict[str, Any], training: Training) -> dict[str, Any]:
    """`below` bounds each quantity that is written as 0 only because it is too small to resolve."""
    named = {"margin_gap": sample.margin_gap, "angle": sample.angle}
    named |= {f"w_{j}": entry for j, entry in enumerate(sample.w, start=1)}
    below = {
        name: decimal(value.abs_upper() * 1.05, 2)
        for name, value in named.items()
        if value.contains(0) and value.is_finite() and not value.is_exact()
    }
    return {**row, "t": time_text(sample.log_t, training, row["digits"] + 1), "below": below}
