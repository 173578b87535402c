"""The sums in a claim, each as its terms, for `judge.sums` to put in order."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from asymptotics.formula.arrays.graph import Node
from asymptotics.numerics.precision import Array
from asymptotics.predict.claim import BOUNDS, Kind, Summand
from asymptotics.predict.sample import OBSERVABLES, Sample
from verify.judge.claims import names
from verify.judge.claims.arrays import sums_in
from verify.judge.claims.forecast import MOST_ENTRIES
from verify.judge.claims.statement import Comparison
from verify.judge.claims.values import Values

_NEVER_NEGATIVE = {*OBSERVABLES, *names.GAPS, "theta_norm", "limit_angle"}


@dataclass(frozen=True)
class Summands:
    comparison: Comparison
    values: Values
    rates: Callable[[sp.Expr], Sequence[sp.Expr]]
    """The formula in log t of what does not depend on the iterates."""

    def room(self) -> list[Summand]:
        """Those of the amount by which a bound holds."""
        left, right = self.comparison.sides
        return self._terms(right - left if self.comparison.kind is Kind.AT_MOST else left - right)

    def sums(self) -> list[list[Summand]]:
        """All but the two sides of a bound, which make up its room."""
        roots = self.comparison.sides
        if self.comparison.kind in BOUNDS:
            roots = sp.Tuple(*(term for root in roots for term in sp.Add.make_args(root)))
        found = [terms for root in roots for terms in self._within(root)]
        for nodes in sums_in(self.values.graphs_in(roots)):
            found += self._of_arrays(nodes)
        return [terms for terms in found if len(terms) > 1]

    def _of_arrays(self, nodes: list[Node]) -> Iterator[list[Summand]]:
        """As wholes, and entry by entry, since the function around them may pick a small entry."""
        shape = np.broadcast_shapes(*(each.shape for each in nodes))

        def of(node: Node, entries: slice, sample: Sample) -> Array:
            whole = np.broadcast_to(self.values.array(node, sample.reported), shape)
            return whole.ravel()[entries]

        count = size if 1 < (size := math.prod(shape)) <= MOST_ENTRIES else 0
        for entries in (slice(None), *(slice(k, k + 1) for k in range(count))):
            yield [Summand(partial(of, each, entries)) for each in nodes]

    def _within(self, expr: sp.Expr) -> Iterator[list[Summand]]:
        for node in sp.preorder_traversal(expr):
            yield from map(self._terms, _differences(node))
            if application := self.values.assertion.applications.get(node):
                for symbol in sorted(sp.Tuple(*application.formulas).free_symbols, key=str):
                    yield from self._within(symbol)
            reduction = self.values.assertion.reductions.get(node)
            for coefficients in reduction.sums if reduction else ():
                yield self._of_vectors(coefficients)
                for coefficient in coefficients.values():
                    yield from self._within(coefficient)

    def _terms(self, total: sp.Expr) -> list[Summand]:
        terms = sp.Add.make_args(total)
        constant = sp.Add(*filter(self.values.is_constant, terms))
        varying = (term for term in terms if not self.values.is_constant(term))
        return [self._term(term) for term in (*varying, constant) if term != 0]

    def _term(self, term: sp.Expr) -> Summand:
        def of(sample: Sample) -> Array:
            return np.array([self.values.of(term, sample.reported)])

        bases = (factor.as_base_exp()[0] for factor in sp.Mul.make_args(term))
        return Summand(of, next(iter(self.rates(term)), None), all(map(self._has_one_sign, bases)))

    def _has_one_sign(self, factor: sp.Expr) -> bool:
        size = factor.is_Symbol and factor.name in _NEVER_NEGATIVE - {*self.values.own}
        return size or factor.is_nonnegative or self.values.is_known(factor)

    def _of_vectors(self, coefficients: Mapping[str, sp.Expr]) -> list[Summand]:
        def of(part: Mapping[str, sp.Expr], sample: Sample) -> Array:
            return self.values.sum(sample.reported, part)

        parts = ({name: x} for name, total in coefficients.items() for x in sp.Add.make_args(total))
        return [Summand(partial(of, part)) for part in parts]


def _differences(node: sp.Basic) -> Iterator[sp.Expr]:
    """A function behaves in one way where its argument is far below 1, and in another far above."""
    if node.is_Add:
        yield node
    elif isinstance(node, sp.Max | sp.Min):
        yield from (a - b for k, a in enumerate(node.args) for b in node.args[:k])
    elif isinstance(node, Relational):
        yield node.lhs - node.rhs
    elif node.is_Pow and not node.exp.is_number:
        yield node.exp * sp.log(node.base) - 1
    elif node.is_Function and not isinstance(node, sp.Abs | sp.Piecewise):
        yield node.args[0] - 1
