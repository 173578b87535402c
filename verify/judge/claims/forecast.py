"""What the series of a run say of a comparison, as t → ∞."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import numpy as np
import sympy as sp
from flint import arb

from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import Array, balls, precision
from asymptotics.predict.claim import BOUNDS, Forecast, Kind
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.terms.iterate import lesser
from asymptotics.predict.terms.of_run import BITS, LITTLE, RunFacts, RunSeries, RunVectors
from asymptotics.predict.terms.vectors import VectorSeries
from asymptotics.series.constants import ONE, oscillates, to_ball
from asymptotics.series.elementary import reciprocal
from asymptotics.series.errors import Shallow, Undecidable
from asymptotics.series.series import Effort, Series
from verify.judge.claims import names
from verify.judge.claims.arrays import in_log_t
from verify.judge.claims.detail import detail_of_problem
from verify.judge.claims.grammar import Reduction
from verify.judge.claims.statement import Comparison
from verify.judge.claims.values import Values
from verify.measure.validation import limits_along

SECONDS, LEAST_SECONDS = 5, 0.2
"""Of processor time. The second is for when the run's own time has run out."""
LEADING_TERMS = 6
MOST_ENTRIES = 64
"""Of a vector that is taken entry by entry."""


def forecast(comparison: Comparison, values: Values, run: RunFacts) -> Forecast | None:
    if comparison.kind in BOUNDS and comparison.left.value == comparison.right.value:
        return Forecast(-1, arb(0), False)
    vectors, found = run.vectors(values.detail, detail_of_problem(run.setting)), None
    seconds = max(min(SECONDS, run.deadline.left), LEAST_SECONDS)

    def by(series: RunSeries) -> Forecast | None:
        expand = _Expansion(series, run, values, vectors.given)
        return _leading(_subject(comparison, expand), series, vectors)

    with suppress(Undecidable, RecursionError), precision(BITS):
        if not run.has_full_series:
            effort = Effort(LEADING_TERMS, Deadline(seconds, time.thread_time))
            first, second = (RunSeries(run, effort, vectors, choice) for choice in (False, True))
            leading = by(first)
            return leading if not first.used_stand_in or _agree(leading, by(second)) else None
        for series in run.full_series(vectors, seconds):
            with suppress(Shallow):
                found = by(series) or found
            vanishes = found and found.growth < 0 and comparison.kind not in BOUNDS
            if vanishes or (found and found.coefficient is not None):
                break
    return found


def _subject(comparison: Comparison, expand: Callable[[sp.Expr], Series]) -> Series:
    left, right = map(expand, comparison.sides)
    if comparison.kind in BOUNDS:
        return right - left if comparison.kind is Kind.AT_MOST else left - right
    to_zero = comparison.kind is Kind.LIMIT and right.size is None
    return left if to_zero else left * reciprocal(right)


def _leading(subject: Series, series: RunSeries, vectors: RunVectors) -> Forecast | None:
    fitted = series.used_fitted or vectors.used_fitted
    if subject.size is None:
        return Forecast(-1, arb(0), fitted)
    growth = subject.size.growth()
    if subject.terms and not oscillates(coefficient := subject.terms[0].coefficient):
        return Forecast(growth, to_ball(coefficient), fitted)
    return Forecast(growth, None, fitted) if growth <= 0 else None


def _agree(a: Forecast | None, b: Forecast | None) -> bool:
    """Whether the answer is the same with another stand-in for ‖w‖, as that of w_1/w_2 is."""
    if a is None or b is None or a.growth or b.growth:
        return bool(a and b and a.growth == b.growth == -1 and a.coefficient is b.coefficient)
    return (
        a.coefficient is not None
        and b.coefficient is not None
        and a.coefficient.overlaps(b.coefficient)
    )


@dataclass(frozen=True)
class _Expansion:
    series: RunSeries
    run: RunFacts
    values: Values
    given: dict[str, Array]
    """It receives each fixed vector that a formula names."""

    def __call__(self, expr: sp.Expr) -> Series:
        formula = in_log_t(expr)
        expander = self.series.expander({x: self._symbol(x) for x in formula.free_symbols - {S}})
        return expander(expander.eventual(formula))

    def _symbol(self, symbol: sp.Symbol) -> Series:
        name, (stem, index) = self.values.name_of(symbol), names.split(symbol.name)
        if reduction := self.values.assertion.reductions.get(symbol):
            return self._reduced(reduction)
        if name in self.values.own or names.is_application(name) or names.is_parameter(name):
            raise Undecidable("a function of arrays, or of the user's, has no series")
        if name == "min_margin" and self.run.setting.overlap:
            raise Undecidable("the series is that of the separable rows")
        if names.is_constant(name):
            return self.series.number(self.values.constant(name), arb(1) if index else None)
        if index is None:
            return self._validated(name) if name.startswith("val_") else self.series.quantity(name)
        if stem == "w":
            return self._entry(self.series.w, index - 1)
        rows = enumerate(self.values.rows(index))
        fixed = (self._fixed(f"{name} {k}", x) for k, x in rows)
        return reduce(lesser, (self.series.space.dot(x, self.series.w) for x in fixed))

    def _validated(self, name: str) -> Series:
        direction = self.run.direction
        limits = None if direction is None else limits_along(self.run.setting, direction)
        if limits is None or not getattr(limits, name).is_finite():
            raise Undecidable(f"no law gives {name}")
        value = self.series.number(getattr(limits, name))
        if name == "val_error":
            return value
        return value * self.series.quantity("norm") * value.effort.term().blurred(LITTLE)

    def _fixed(self, name: str, vector: Array) -> VectorSeries:
        self.given[name] = vector
        return self.series.space.fixed(name)

    def _entry(self, v: VectorSeries, j: int) -> Series:
        axis = balls(np.eye(1, self.run.setting.dataset.d, j)[0])
        return self.series.space.dot(self._fixed(f"axis {j}", axis), v)

    def _sum(self, coefficients: Mapping[str, sp.Expr]) -> VectorSeries:
        total = VectorSeries({})
        for name, coefficient in coefficients.items():
            v = self.series.w if name == "w" else self._fixed(name, self.values.vector(name))
            total += v.times(self(coefficient))
        return total

    def _reduced(self, reduction: Reduction) -> Series:
        first, *others = map(self._sum, reduction.sums)
        if others:
            return self.series.space.dot(first, *others)
        if reduction.norm == "2":
            return self.series.space.norm(first)
        if (size := self.run.setting.dataset.d) > MOST_ENTRIES:
            raise Undecidable("the vector has too many entries")
        entries = (self._entry(first, j) for j in range(size))
        sizes = [x.times(ONE * x.sign()) if x.terms else x for x in entries]
        if reduction.norm == "1":
            return sum(sizes[1:], sizes[0])
        return -reduce(lesser, (-x for x in sizes))
