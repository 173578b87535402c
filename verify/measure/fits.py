"""Fit C·t^a·log(t)^b·log(log(t))^c to the end of a trajectory, knowing no theory.

The logarithm of the law is linear in log C, a, b and c. The true errors are not noise but the
terms that the law leaves out, and the three factors mimic one another over any finite range. So
the fit is the one with the fewest factors that, fitted on the last window, predicts the window
before it. A coefficient's error is twice how far it moves when the fit is repeated half a window
earlier, plus the usual standard error.

The fit is made on the last fifth of the checkpoints.

- The fit shown has the fewest factors that predict the fifth before it to 1%. Failing that, one
  factor is tried on windows about half as long, with a tighter bound. Otherwise there is no fit,
  and the output says why; a longer run often gives one.
- A coefficient's error is twice its change on an earlier window, plus its standard error. Each
  exponent must be 15 times its error, and the others are held at zero.
- A second factor is tried only past log t = 10, and log(log(t)) beside another only if log t grows
  tenfold over the two windows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, TypeAlias

from flint import arb, arb_mat

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.sample import Sample
from verify.measure.digits import correct_digits
from verify.schema.findings import Exponents, FitRecord, LocalExponent

OBSERVABLES = ("margin_gap", "angle", "norm")
FACTORS = {"a": "t", "b": "log(t)", "c": "log(log(t))"}
FEWEST = 9
"""Checkpoints past log t = 3: a window to fit on, and three more to predict."""
WINDOW = 6
"""The least number of checkpoints to fit on, which is two more than there are coefficients."""
MISS = 0.01
"""The largest relative error of a prediction: as closely as a claim's ~ must hold by default.
At default horizons most true laws miss by under 0.5%, and one that lacks its log log t by 4%."""
SIGNIFICANT = 15
"""An exponent over its error. In trial runs this was above 20 for the factors of true laws, and
mostly below 11 for one that mimics a transient, whose exponent shrinks from window to window."""
LATE = 10
"""The log t from which a second factor is tried. Before it, a transient of 1/√t exceeds `MISS`."""
WIDE = 10
"""The growth of log t over the windows from which log log t is tried beside another factor. Over
less, it is a power of log t to within a few times `MISS`."""


@dataclass(frozen=True)
class _Point:
    log_value: arb
    error: arb
    regressors: dict[str, arb]


Windows: TypeAlias = tuple[list[_Point], list[_Point]]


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
    usual = max(WINDOW, len(points) // 5)
    # Shorter windows leave out more of a transient. A wrong law's error shrinks like the square of
    # their length, and so does the error allowed; and they have room for one factor only.
    for size, most in ((usual, len(FACTORS)), (usual // 2 + 1, 1)):
        windows = points[-size:], points[-size - size // 2 : -(size // 2)]
        before = points[-2 * size : -size]
        laws = [names for n in range(most + 1) for names in combinations(FACTORS, n)]
        laws = [names for names in laws if _separable(names, before, windows[0])]
        fits = [_estimate(windows, ["log_C", *names]) for names in laws]
        for fit in sorted(filter(_is_steady, fits), key=lambda x: (len(x), _miss(x, before))):
            if _miss(fit, before) <= MISS * (size / usual) ** 2:
                return _record(observable, fit, windows, points)
    reason = f"no law with steady exponents predicts other checkpoints to {MISS:.0%}"
    return FitRecord(observable, None, reason)


def _separable(names: Sequence[str], before: list[_Point], window: list[_Point]) -> bool:
    """Whether these factors can be told from one another, and from a transient."""
    wide = window[-1].regressors["a"] > WIDE * before[0].regressors["a"]
    return len(names) < 2 or (window[0].regressors["a"] > LATE and (wide or "c" not in names))


def _is_steady(fit: dict[str, arb]) -> bool:
    return all(abs(fit[n].mid()) > SIGNIFICANT * fit[n].rad() for n in FACTORS if n in fit)


def _miss(fit: dict[str, arb], points: list[_Point]) -> float:
    """The largest error in the logarithm, beyond that of the point itself."""
    misses = (sum(fit[n].mid() * p.regressors[n] for n in fit) - p.log_value for p in points)
    return max(float(abs(miss) - p.error) for miss, p in zip(misses, points, strict=True))


def _record(
    observable: Any, fit: dict[str, arb], windows: Windows, points: list[_Point]
) -> FitRecord:
    """An exponent that is held at zero has as its error the size that a fit would give it."""
    held = {n: _estimate(windows, [*fit, n])[n].abs_upper() for n in FACTORS if n not in fit}
    zeroed = {name: arb(0, size) for name, size in held.items()}
    constant = fit["log_C"].mid().exp()
    values = {"C": arb(constant, constant * fit.pop("log_C").rad().expm1()), **fit, **zeroed}
    powers = [f"*{FACTORS[name]}**({decimal(fit[name].mid(), 5)})" for name in fit]
    centres: dict[str, Any] = {name: decimal(value.mid(), 8) for name, value in values.items()}
    return FitRecord(
        observable,
        decimal(constant, 5) + "".join(powers),
        errors=Exponents(**{name: decimal(value.rad(), 2) for name, value in values.items()}),
        from_log_t=decimal(windows[0][0].regressors["a"], 6),
        local_exponents=[_local(*pair) for pair in pairwise(points)],
        **centres,
    )


def _estimate(windows: Windows, names: list[str]) -> dict[str, arb]:
    late, early = (_least_squares(window, names) for window in windows)
    moved = {name: abs(late[name].mid() - early[name].mid()) for name in names}
    return {name: late[name] + arb(0, 2 * moved[name]) for name in names}


def _least_squares(points: list[_Point], names: list[str]) -> dict[str, arb]:
    """Each coefficient, with its standard error as the radius."""
    design = arb_mat([[point.regressors[name] for name in names] for point in points])
    values = arb_mat([[point.log_value] for point in points])
    covariance = (design.transpose() * design).inv()
    solution = covariance * design.transpose() * values
    residuals = (values - design * solution).mid().entries()
    variance = sum(r * r for r in residuals) / (len(points) - len(names))
    variance += max(point.error.mid() for point in points) ** 2
    errors = [(variance * covariance[k, k]).mid().sqrt() for k in range(len(names))]
    return dict(zip(names, map(arb, solution.mid().entries(), errors), strict=True))


def _local(before: _Point, after: _Point) -> LocalExponent:
    """The slope between two checkpoints, as a power of t and as a power of log t."""
    rise = after.log_value - before.log_value
    slopes = {name: rise / (after.regressors[name] - before.regressors[name]) for name in "ab"}
    of_t, of_log_t = (decimal(slopes[name].mid(), 6) for name in "ab")
    return LocalExponent(decimal(after.regressors["a"], 6), of_t, of_log_t)
