"""The records of a model that is not linear, of its parameters and of its limit."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from asymptotics.numerics.precision import Array, ball, decimal, precision
from asymptotics.predict.displacement import departure, is_near
from asymptotics.predict.references.stationary.point import KKTPoint, PointKind
from asymptotics.predict.sample import OF_A_MODEL, ModelSample, Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.models import Model
from asymptotics.problem.training import Problem
from verify.measure.digits import correct_digits, written
from verify.schema.limits import DepartureRecord, LimitRecord
from verify.schema.runs import MODEL_NUMBERS
from verify.schema.training import ModelRecord

DIGITS = 19
MOST_EIGENVALUES = 8


def model_record(problem: Problem) -> ModelRecord | None:
    model, architecture = problem.model, problem.training.architecture
    if model.is_linear:
        return None
    return ModelRecord(
        name=architecture.entry.name if architecture.entry else None,
        formula=architecture.formula,
        shapes={name: list(shape) for name, shape in model.shapes.items()},
        values={name: str(value) for name, value in architecture.values.items()},
        degree=None if model.degree is None else decimal(model.degree, 15),
        has_predictor=model.has_predictor,
        default_start="gaussian" if problem.starts_at_random else "ones",
        init_scale=decimal(architecture.init_scale, 30),
        given=[name for name in model.shapes if name in architecture.start],
        has_kinks=model.has_kinks,
        is_general=model.is_general,
    )


def named_entries(sample: ModelSample | None, model: Model) -> dict[str, arb]:
    return dict(zip(model.entry_names, sample.theta, strict=True)) if sample else {}


def model_fields(sample: ModelSample | None, model: Model, digits: int) -> dict[str, Any]:
    """Those of a `FinalRecord`."""
    if sample is None:
        return {}
    texts = {key: if_known(getattr(sample, key), digits) for key in MODEL_NUMBERS}
    return {"parameters": _by_name(model, [written(x, digits) for x in sample.theta]), **texts}


def limit_record(setting: Setting, samples: Sequence[Sample], digits: int) -> LimitRecord | None:
    if not setting.reads_limit:
        return None
    degree, point = decimal(setting.model.positive_degree, 15), setting.point
    if point is None:
        return LimitRecord(degree, "undecided")
    last, numbers = samples[-1], np.array(setting.dataset.row_numbers)[setting.dataset.owners]
    kind: Any = (
        point.kind if is_near(last) or point.kind is PointKind.GLOBAL else PointKind.UNDECIDED
    )
    name, margin = point.best_norm or (None, None)
    upper = point.gamma if point.kind is PointKind.GLOBAL else point.gamma_upper
    direction = ["0" if abs(x) < point.zero.sqrt() else decimal(x, DIGITS) for x in point.direction]
    leaves = departure(setting, last)
    eigenvalues = [
        _within(mode.eigenvalue, point.eigenvalue_error, 12)
        for mode in point.modes[:MOST_EIGENVALUES]
    ]
    return LimitRecord(
        degree,
        kind.value,
        gamma=decimal(point.gamma, max(digits, DIGITS)),
        kappa=_within(point.kappa, point.kappa_error, DIGITS),
        supports=len(point.supports) + len(point.degenerate),
        support_rows=numbers[[*point.supports, *point.degenerate]].tolist(),
        dual=[
            *(_within(x, point.kappa_error, DIGITS) for x in point.dual),
            *["0"] * len(point.degenerate),
        ],
        eigenvalue=next(iter(eigenvalues), None),
        gap_exponent=_gap_exponent(point),
        gamma_upper=None
        if upper is None
        else decimal(upper, max(digits, DIGITS) if upper is point.gamma else 11),
        eigenvalues=eigenvalues,
        flat=len(point.flat),
        direction=_by_name(setting.model, direction),
        fading=_fading(setting.model, point.vanishing, samples),
        predictor_norm=name,
        predictor_margin=None if margin is None else decimal(margin, 12),
        kinks_held=point.kinks[0],
        better_neuron=_better_neuron(point),
        is_near=is_near(last),
        leaves=leaves
        and DepartureRecord(leaves.entries, leaves.log_t and decimal(leaves.log_t, 2)),
        limit_gap=[if_known(OF_A_MODEL["limit_gap"].of(x), digits) for x in samples],
        limit_angle=[if_known(OF_A_MODEL["limit_angle"].of(x), digits) for x in samples],
    )


def _better_neuron(point: KKTPoint) -> dict[str, str]:
    if (best := point.best_neuron) is None or point.kind is PointKind.GLOBAL:
        return {}
    entries = max(best.entries, key=lambda group: bool(np.isin(group, point.vanishing).all()))
    names = (point.problem.model.entry_names[j] for j in entries)
    return {
        name: decimal(round(x, 6), 6)
        for name, x in zip(names, best.direction.tolist(), strict=True)
    }


def _gap_exponent(point: KKTPoint) -> str | None:
    slowest = [point.exponent(mode) for mode in point.open_modes[:1]]
    powers = [*slowest, *([Fraction(1)] if point.kappa > 0 else [])]
    return (
        _within(min(powers), point.eigenvalue_error, 12) if powers and not point.is_left else None
    )


def _fading(model: Model, entries: Array, samples: Sequence[Sample]) -> dict[str, str]:
    """Between the last two checkpoints, of those that have digits there."""
    late = [x.model for x in samples[-2:] if x.model and x.separated]
    if len(late) < 2:
        return {}
    with precision(64):
        (a, b), found = late, {}
        growth = (b.min_margin / a.min_margin).log()
        for j in entries:
            power = (a.theta[j] / b.theta[j] * b.theta_norm / a.theta_norm).log() / growth
            if power.rad() < 1e-3:
                found[model.entry_names[j]] = f"{float(power):.3f}"
    return found


def _within(value: arb | Fraction, error: float, digits: int) -> str:
    """With no more digits than the error leaves, and at least one."""
    with precision(128):
        known = correct_digits(ball(value).mid() + arb(0, min(error, 1e300))) if error else digits
    return decimal(value, min(max(known, 1), digits))


def if_known(value: arb, digits: int) -> str | None:
    return written(value, digits) if value.is_finite() else None


def _by_name(model: Model, entries: list[str]) -> dict[str, Any]:
    return {name: x.tolist() for name, x in model.parameters(np.array(entries, object)).items()}
