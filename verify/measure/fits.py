"""Fit C·t^a·log(t)^b·log(log(t))^c to the end of a trajectory, knowing no theory.

The logarithm of the law is linear in log C, a, b and c. The true errors are not noise but the
terms that the law leaves out, so a coefficient's error is taken from how far it moves when the fit
is repeated on an earlier window, plus the usual standard error. The three exponents mimic one
another over any finite range; one that cannot be told from zero is set to zero and the rest are
fitted again, so their errors assume that it is zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from flint import arb, arb_mat

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.sample import Sample
from verify.measure.digits import correct_digits
from verify.schema.runs import Exponents, FitRecord, LocalExponent

OBSERVABLES = ("margin_gap", "angle", "norm")
FACTORS = {"a": "t", "b": "log(t)", "c": "log(log(t))"}
FEWEST = 9
"""Checkpoints past log t = 3 that two overlapping windows need."""
SIGNIFICANT = 2


@dataclass(frozen=True)
class _Point:
    log_value: arb
    error: arb
    regressors: dict[str, arb]


def discover(samples: Sequence[Sample]) -> list[FitRecord]:
    """A fit for each observable."""
    with precision(2048):
        return [_fit(name, _points(samples, name)) for name in OBSERVABLES]


def _points(samples: Sequence[Sample], name: str) -> list[_Point]:
    points = []
    for sample in samples:
        value, s = getattr(sample, name), sample.log_t.mid()
        if s > 3 and value > 0 and correct_digits(value) >= 2:
            regressors = {"log_C": arb(1), "a": s, "b": s.log(), "c": s.log().log()}
            points.append(_Point(value.mid().log(), value.rad() / value.mid(), regressors))
    return points


def _fit(observable: Any, points: list[_Point]) -> FitRecord:
    if len(points) < FEWEST:
        reason = f"only {len(points)} checkpoints past log t = 3 resolve it; a fit needs {FEWEST}"
        return FitRecord(observable, None, reason)
    size = max(6, len(points) // 5)
    windows = points[-size:], points[-size - size // 2 : -(size // 2)]
    names, zeroed = ["log_C", *FACTORS], {}
    while True:
        fit = _estimate(windows, names)
        strength = {n: float(abs(fit[n].mid()) / fit[n].rad()) for n in reversed(names[1:])}
        weak = [name for name in strength if strength[name] < SIGNIFICANT]
        if not weak:
            break
        weakest = "c" if "c" in weak else min(weak, key=strength.__getitem__)
        zeroed[weakest] = arb(0, fit[weakest].abs_upper())
        names.remove(weakest)
    if fit["log_C"].rad() > 2:
        return FitRecord(observable, None, "it is too irregular to fix even the size of C")
    constant = fit["log_C"].mid().exp()
    values = {"C": arb(constant, constant * fit.pop("log_C").rad().expm1()), **fit, **zeroed}
    powers = [f"*{FACTORS[name]}**({decimal(fit[name].mid(), 5)})" for name in names[1:]]
    centres: dict[str, Any] = {name: decimal(value.mid(), 8) for name, value in values.items()}
    return FitRecord(
        observable,
        decimal(constant, 5) + "".join(powers),
        errors=Exponents(**{name: decimal(value.rad(), 2) for name, value in values.items()}),
        from_log_t=decimal(windows[0][0].regressors["a"], 6),
        local_exponents=[_local(*pair) for pair in pairwise(points)],
        **centres,
    )


def _estimate(windows: tuple[list[_Point], list[_Point]], names: list[str]) -> dict[str, arb]:
    late, early = (_least_squares(window, names) for window in windows)
    return {
        name: arb(now.mid(), now.rad() + 2 * abs(now.mid() - before.mid()) + arb(2) ** -1000)
        for name, now, before in zip(names, late, early, strict=True)
    }


def _least_squares(points: list[_Point], names: list[str]) -> list[arb]:
    """Each coefficient, with its standard error as the radius."""
    design = arb_mat([[point.regressors[name] for name in names] for point in points])
    values = arb_mat([[point.log_value] for point in points])
    covariance = (design.transpose() * design).inv()
    solution = covariance * design.transpose() * values
    residuals = (values - design * solution).mid().entries()
    variance = sum(r * r for r in residuals) / (len(points) - len(names))
    variance += max(point.error.mid() for point in points) ** 2
    return [
        arb(solution[k, 0].mid(), (variance * covariance[k, k]).mid().sqrt())
        for k in range(len(names))
    ]


def _local(before: _Point, after: _Point) -> LocalExponent:
    """The slope between two checkpoints, as a power of t and as a power of log t."""
    rise = after.log_value - before.log_value
    slopes = {name: rise / (after.regressors[name] - before.regressors[name]) for name in "ab"}
    of_t, of_log_t = (decimal(slopes[name].mid(), 6) for name in "ab")
    return LocalExponent(decimal(after.regressors["a"], 6), of_t, of_log_t)
