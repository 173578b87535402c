"""Cutting the range of some parameters into cells, on each of which one formula is the answer.

A computation is run at one sample point and reports the expressions whose signs it used. It would
take the same path wherever those signs are the same, so their roots are the cell's boundaries.
Cells that the new boundaries cut off are sampled in turn, until none is left; then neighbours with
the same answer are joined. With several parameters the cells are cylindrical: the boundaries of
each parameter are formulas in those before it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import Generic, TypeVar

import sympy

from asymptotics.series.errors import Undecidable

Answer = TypeVar("Answer")
Signs = Mapping[sympy.Expr, sympy.Expr]
_DIGITS = 40


@dataclass(frozen=True)
class ParameterPoint:
    """Parameters on a boundary are `fixed` to a formula in the others, with a `sample` value."""

    fixed: Mapping[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    sample: Mapping[sympy.Symbol, sympy.Rational] = field(default_factory=dict)

    def restrict(self, formula: sympy.Basic) -> sympy.Basic:
        return formula.xreplace(self.fixed)

    def evaluate(self, formula: sympy.Basic) -> sympy.Basic:
        return self.restrict(formula).xreplace(self.sample)

    def sign(self, formula: sympy.Expr) -> sympy.Expr:
        value = self.evaluate(formula)
        return (value.p > 0) - (value.p < 0) if value.is_Rational else sympy.sign(value)

    def agree(self, a: sympy.Expr | None, b: sympy.Expr | None) -> bool:
        """Whether two formulas are the same on this point's cell, the sample being generic."""
        if a is None or b is None or a == b:
            return a == b
        x, y = self.evaluate(a), self.evaluate(b)
        others = dict.fromkeys(x.free_symbols | y.free_symbols, sympy.Float("29.3", _DIGITS))
        x, y = x.xreplace(others).evalf(_DIGITS), y.xreplace(others).evalf(_DIGITS)
        return bool(x.is_real and y.is_real and abs(x - y) <= abs(y) * 1e-25)


@dataclass(frozen=True)
class ParameterRange:
    """A range of one parameter. An end that is None is infinite."""

    parameter: sympy.Symbol
    low: sympy.Expr | None
    high: sympy.Expr | None
    closed: tuple[bool, bool] = (False, False)

    @property
    def is_boundary(self) -> bool:
        return self.low is not None and self.low == self.high


@dataclass(frozen=True)
class Cell(Generic[Answer]):
    spans: tuple[ParameterRange, ...]
    point: ParameterPoint
    answer: Answer


@dataclass(frozen=True)
class Decomposition(Generic[Answer]):
    """`analyse` gives the answer at a point, and the expressions whose signs it used.

    `covers(a, cell)` says whether the answer a is right for that cell too.
    """

    parameters: Sequence[sympy.Symbol]
    constraints: Sequence[sympy.Rel]
    analyse: Callable[[ParameterPoint], tuple[Answer, Iterable[sympy.Expr]]]
    covers: Callable[[Answer, Cell[Answer]], bool]
    _runs: list[tuple[ParameterPoint, Signs, Answer]] = field(default_factory=list)

    def cells(self) -> list[Cell[Answer]]:
        return self._explore(0, ParameterPoint())[0]

    def _explore(self, k: int, point: ParameterPoint) -> tuple[list[Cell[Answer]], set[sympy.Expr]]:
        """The cells above a point of the first k parameters, and the signs used of those k."""
        if k == len(self.parameters):
            answer, signs = self._run_at(point)
            return [Cell((), point, answer)], set(map(point.restrict, signs))
        parameter = self.parameters[k]
        known = set(self.parameters[: k + 1])
        rules = [c for c in self.constraints if parameter in c.free_symbols <= known]
        boundaries = _Walls(parameter, point)
        boundaries.add(point.restrict(rule.lhs - rule.rhs) for rule in rules)
        explored: list[tuple[ParameterPoint, list[Cell[Answer]]]] = []
        while True:
            rows = [(span, boundaries.find(span, explored)) for span in boundaries.spans()]
            missing = next((span for span, cells in rows if cells is None), None)
            if missing is None:
                return self._join([(s, cells or []) for s, cells in rows]), boundaries.outer_signs()
            inner = boundaries.point_in(missing, 89 + 8 * k)
            admitted = all(inner.evaluate(rule) for rule in rules)
            cells, decisions = self._explore(k + 1, inner) if admitted else ([], set())
            explored.append((inner, cells))
            boundaries.add(decisions)

    def _run_at(self, point: ParameterPoint) -> tuple[Answer, Signs]:
        """An earlier run that would take the same path at this point, or else a new one."""
        sign = cache(point.sign)
        for earlier, signs, answer in self._runs:
            on_walls = all(sign(x - boundary) == 0 for x, boundary in earlier.fixed.items())
            if on_walls and all(sign(e) == value for e, value in signs.items()):
                return answer, signs
        answer, decisions = self.analyse(point)
        signs = {e: sign(e) for decision in set(decisions) for e in factors(decision)}
        self._runs.append((point, signs, answer))
        return answer, signs

    def _join(self, rows: list[tuple[ParameterRange, list[Cell[Answer]]]]) -> list[Cell[Answer]]:
        joined = rows[:1]
        for span, cells in rows[1:]:
            last, previous = joined[-1]
            general, special = (cells, previous) if last.is_boundary else (previous, cells)
            if len(general) == len(special) and all(map(self._alike, general, special)):
                union = replace(last, high=span.high, closed=(last.closed[0], span.closed[1]))
                joined[-1] = (union, general)
            else:
                joined.append((span, cells))
        return [replace(c, spans=(span, *c.spans)) for span, cells in joined for c in cells]

    def _alike(self, general: Cell[Answer], special: Cell[Answer]) -> bool:
        agree = special.point.agree
        return self.covers(general.answer, special) and all(
            x.closed == y.closed and agree(x.low, y.low) and agree(x.high, y.high)
            for x, y in zip(general.spans, special.spans, strict=True)
        )


class _Walls:
    """The boundaries of one parameter, above a point of the parameters before it."""

    def __init__(self, parameter: sympy.Symbol, point: ParameterPoint) -> None:
        self._parameter, self._point = parameter, point
        self._walls: dict[float, sympy.Expr] = {}
        self._position = cache(lambda wall: float(point.evaluate(wall).evalf(_DIGITS)))
        self._seen: set[sympy.Expr] = set()
        self._outer: set[sympy.Expr] = set()

    def add(self, decisions: Iterable[sympy.Expr]) -> None:
        fresh = set(decisions) - self._seen
        found = {factor for decision in fresh for factor in factors(decision)} - self._seen
        self._seen |= fresh | found
        for factor in sorted(found, key=sympy.default_sort_key):
            if not factor.has(self._parameter):
                self._outer.add(factor)
                continue
            roots, signs = _roots(factor, self._parameter)
            self._outer.update(signs)
            for root in roots:
                if self._point.evaluate(root).evalf().is_real:
                    self._walls.setdefault(self._position(root), root)

    def _sorted(self) -> list[sympy.Expr]:
        return [boundary for _, boundary in sorted(self._walls.items())]

    def outer_signs(self) -> set[sympy.Expr]:
        """What must keep its sign for these boundaries to stay, and to stay in order."""
        return self._outer | {high - low for low, high in pairwise(self._sorted())}

    def spans(self) -> Iterator[ParameterRange]:
        for low, high in pairwise([None, *self._sorted(), None]):
            yield ParameterRange(self._parameter, low, high)
            if high is not None:
                yield ParameterRange(self._parameter, high, high, (True, True))

    def _ends(self, span: ParameterRange) -> tuple[float, float]:
        low = -float("inf") if span.low is None else self._position(span.low)
        return low, float("inf") if span.high is None else self._position(span.high)

    def find(
        self, span: ParameterRange, explored: list[tuple[ParameterPoint, Answer]]
    ) -> Answer | None:
        """What was found at a point of this span, if one has been tried."""
        low, high = self._ends(span)
        for point, found in explored:
            fixed, sample = point.fixed.get(self._parameter), point.sample.get(self._parameter)
            inside = sample is not None and low < self._position(sample) < high
            if inside or (span.is_boundary and fixed == span.low):
                return found
        return None

    def point_in(self, span: ParameterRange, prime: int) -> ParameterPoint:
        """A point of the span. The prime in its denominator keeps it off unknown boundaries."""
        if span.is_boundary:
            return replace(self._point, fixed={**self._point.fixed, self._parameter: span.low})
        low, high = self._ends(span)
        if span.low is None:
            low = 2.0 if span.high is None else high - 2
        if span.high is None:
            high = low + 2
        denominator = prime * (1 + int(1 / (high - low)))
        numerator = round((low + 0.57 * (high - low)) * denominator)
        value = sympy.Rational(numerator + (numerator % prime == 0), denominator)
        return replace(self._point, sample={**self._point.sample, self._parameter: value})


@lru_cache(maxsize=4096)
def factors(expression: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """The factors, above and below the line, that can change sign."""
    bases = (factor.as_base_exp()[0] for factor in sympy.Mul.make_args(sympy.factor(expression)))
    nested = (factors(b) if b.is_Mul or b.is_Pow else (b,) for b in bases if b.free_symbols)
    return tuple(chain.from_iterable(nested))


def _roots(factor: sympy.Expr, x: sympy.Symbol) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """The roots in x, and the expressions on whose signs their number depends."""
    polynomial = factor.as_poly(x)
    if polynomial is not None and polynomial.degree() == 1:
        return [sympy.factor(-polynomial.TC() / polynomial.LC())], [polynomial.LC()]
    if polynomial is not None and factor.free_symbols == {x} and polynomial.domain.is_Numerical:
        return polynomial.real_roots(), []
    if polynomial is not None and polynomial.degree() == 2:
        return list(sympy.roots(polynomial)), [polynomial.LC(), polynomial.discriminant()]
    roots = sympy.solveset(factor, x, sympy.S.Reals) if factor.free_symbols == {x} else None
    if roots is sympy.S.EmptySet or isinstance(roots, sympy.FiniteSet):
        return list(roots), []
    raise Undecidable(f"the answer depends on the sign of {factor}, whose roots are not known")
