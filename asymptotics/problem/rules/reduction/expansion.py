"""A rule's graph as a series in δ, where the gradient and the loss are δ times their symbols.

A coefficient is a formula for one entry. Every comparison is decided by the leading terms, so it
comes out as it does once δ is small enough, however small that is. `log_below` says how small.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import pairwise, product
from typing import Any, TypeAlias

import sympy as sp
from flint import arb

from asymptotics.formula import functions
from asymptotics.formula.arrays.graph import ENTRYWISE, RELATIONS, SMOOTH, FixedArray, Node, ordered
from asymptotics.formula.arrays.symbolic import X
from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import precision
from asymptotics.problem.rules import update
from asymptotics.problem.rules.reduction import entries
from asymptotics.problem.rules.reduction.entries import ArrayEntry, NoLaw, is_zero, sign

Order: TypeAlias = Fraction | float
MOST_TERMS = 3


@dataclass(frozen=True)
class Terms:
    """Σ coefficient·δ^order, and a rest of the order `error`."""

    terms: tuple[tuple[Order, sp.Expr], ...] = ()
    error: Order = math.inf

    @classmethod
    def of(cls, terms: Iterable[tuple[Order, sp.Expr]], error: Order = math.inf) -> "Terms":
        merged: dict[Order, list[sp.Expr]] = {}
        for order, value in terms:
            merged.setdefault(order, []).append(value)
        kept = list[tuple[Order, sp.Expr]]()
        for order in sorted(x for x in merged if x < error):
            if len(kept) == MOST_TERMS:
                return cls(tuple(kept), order)
            total = sp.Add(*merged[order])
            if not (total == 0 or (len(merged[order]) > 1 and is_zero(total))):
                kept.append((order, total))
        return cls(tuple(kept), error)

    @classmethod
    def single(cls, value: Any, order: Order = 0) -> "Terms":
        return cls.of([(order, sp.S(value))])

    @property
    def order(self) -> Order:
        return self.terms[0][0] if self.terms else self.error

    @property
    def lead(self) -> sp.Expr:
        if not self.terms:
            raise NoLaw("it divides by, or compares, terms that cancel")
        return self.terms[0][1]

    @property
    def rest(self) -> "Terms":
        return Terms(self.terms[1:], self.error)

    def at(self, order: Order) -> sp.Expr:
        if order >= self.error:
            raise NoLaw("its leading terms cancel")
        return dict(self.terms).get(order, sp.S.Zero)

    def __add__(self, other: "Terms") -> "Terms":
        return Terms.of([*self.terms, *other.terms], min(self.error, other.error))

    def __neg__(self) -> "Terms":
        return Terms(tuple((order, -value) for order, value in self.terms), self.error)

    def __sub__(self, other: "Terms") -> "Terms":
        return self + -other

    def __mul__(self, other: "Terms") -> "Terms":
        error = min(self.error + other.order, other.error + self.order)
        return Terms.of(
            [(j + k, a * b) for (j, a), (k, b) in product(self.terms, other.terms)], error
        )


ONE = Terms.single(1)


class GraphExpansion:
    """Of graphs on an array w, given their inputs. With `order` 0 nothing is small, and a node's
    one term is its whole formula."""

    def __init__(self, w: Node, inputs: Mapping[Node, Terms], order: int = 1) -> None:
        self._w, self._order, self._found = w, order, dict(inputs)
        self.arrays: dict[sp.Expr, Node] = {}
        """The constant arrays, by their symbols."""
        self.hidden: dict[sp.Expr, set[sp.Expr]] = {}
        """The symbols that stand for other operations, with those that they depend on."""
        self.points: list[sp.Expr] = []
        """Those other than w at which it takes the gradient or the loss, less what vanishes."""
        self.log_below = math.inf

    def __getitem__(self, output: Node) -> Terms:
        for each in (x for x in ordered([output]) if x not in self._found):
            if self._found.keys() >= set(each.args):
                self._found[each] = self._terms(each, [self._found[arg] for arg in each.args])
        return self._found[output]

    @property
    def least_gap(self) -> Order:
        """Between the orders of two terms of one part, up to 1."""
        orders = ([*dict(x.terms), x.error] for x in self._found.values())
        return min(1, *(b - a for each in orders for a, b in pairwise(each)))

    def symbols(self, value: sp.Expr) -> set[sp.Expr]:
        return set(value.free_symbols).union(*(self.hidden.get(x, ()) for x in value.free_symbols))

    def _terms(self, node: Node, args: list[Terms]) -> Terms:
        if node.op == "constant":
            if isinstance(node.detail, FixedArray):
                self.arrays[symbol := ArrayEntry("array", real=True)] = node
                return Terms.single(symbol)
            return Terms.single(sp.Rational(node.detail))
        if node.op == "outside":
            return self._asked(node, args)
        if node.op == "ITE" and not _is_test(node.args[0]):
            raise NoLaw("it chooses by what is no comparison")
        is_aligned = all(x.size == 1 or x.shape == node.shape for x in node.args)
        if node.op == "reshape" or (node.op in ENTRYWISE and is_aligned):
            return args[0] if node.op in ("reshape", "copy") else self._entrywise(node.op, *args)
        return self._joined(node, args)

    def _asked(self, node: Node, args: list[Terms]) -> Terms:
        if node.detail not in (update.GRADIENT, update.LOSS):
            raise NoLaw("it is not a formula")
        symbol, (point,) = entries.LOSS if node.detail == update.LOSS else entries.GRAD, args
        if point == self._found[self._w]:
            return Terms.single(symbol, self._order)
        if point.order < 0:
            raise NoLaw("it takes the gradient at a distance from w that grows")
        self.points.append(place := point.at(0))
        if self.symbols(place) & {entries.GRAD, entries.SHIFTED, entries.LOSS}:
            if symbol is entries.LOSS:
                raise NoLaw("it takes the loss at a distance from w")
            symbol = entries.SHIFTED
        return Terms(((self._order, symbol),), self._order + min(point.rest.order, 1))

    def _joined(self, node: Node, args: list[Terms]) -> Terms:
        """Only the leading term is kept."""
        is_product = node.op in ("contract", "multiply")
        whole = reduce(Terms.__mul__, args) if is_product else reduce(Terms.__add__, args)
        if not whole.terms:
            return whole if node.op != "polar" else Terms.single(whole.lead)
        order, error, sizes = whole.order, whole.rest.order, {x.size for x in node.args}
        if node.op == "polar":
            return Terms.of([(0, entries.Polar(whole.lead))], error - order)
        is_sum = node.op == "contract" and node.size == 1 and len(set(node.detail[:-1])) == 1
        if is_sum and sizes == {self._w.size}:
            total = (
                entries.Total(whole.lead)
                if whole.lead.has(ArrayEntry)
                else whole.lead * self._w.size
            )
            return Terms.of([(order, total)], error)
        if node.op == "contract" and (product := self._product(node, args)) is not None:
            return Terms.of([(order, product)], error)
        if node.op in ENTRYWISE and not is_product:
            whole = self._entrywise(node.op, *map(self._spread, args))
            order, error = whole.order, whole.rest.order
        is_size = node.op == "top" or all(x.terms and x.lead.is_nonnegative for x in args)
        is_size = is_size and node.op not in ("subtract", "put")
        unknown = self._unknown(node.size > 1, is_size, args)
        return Terms.of(
            [(min(order, *(x.order for x in args)) if node.op == "add" else order, unknown)], error
        )

    def _spread(self, value: Terms) -> Terms:
        """An argument that is repeated along an axis: its entries are no longer those of w."""
        if not value.terms or not value.lead.has(ArrayEntry):
            return value
        unknown = self._unknown(True, bool(value.lead.is_nonnegative), [value])
        return Terms.of([(value.order, unknown)], value.rest.order)

    def _unknown(self, is_array: bool, is_size: bool, args: list[Terms]) -> sp.Expr:
        symbol = (ArrayEntry if is_array else sp.Dummy)("part", real=True, positive=is_size or None)
        self.hidden[symbol] = set().union(*(self.symbols(x.lead) for x in args if x.terms))
        return symbol

    def _product(self, node: Node, args: list[Terms]) -> sp.Expr | None:
        """Of a constant symmetric matrix and a vector."""
        for matrix, vector in (args, args[::-1]) if len(args) == 2 else ():
            scale, symbol = matrix.lead.as_independent(*self.arrays, as_Add=False)
            found = None if scale.has(ArrayEntry) else self.arrays.get(symbol)
            if found and found.shape == (self._w.size,) * 2 and node.shape == (self._w.size,):
                is_symmetric = (
                    abs(found.detail.array - found.detail.array.T).max()
                    <= 1e-12 * abs(found.detail.array).max()
                )
                return scale * entries.Product(symbol, vector.lead) if is_symmetric else None
        return None

    def _entrywise(self, op: str, a: Terms, *others: Terms) -> Terms:
        b = others[0] if others else a
        match op:
            case "add" | "subtract" | "multiply" | "negate":
                return (
                    a + b if op == "add" else a - b if op == "subtract" else a * b if others else -a
                )
            case "divide" | "quotient":
                return a * self._power(b, Fraction(-1))
            case "sqrt" | "root":
                return self._power(a, Fraction(1, 2))
            case "power" if not b.rest.terms and b.order == 0 and b.lead.is_Rational:
                return self._power(a, Fraction(b.lead.p, b.lead.q))
            case "Abs" | "sign":
                if op == "sign" or not a.terms:
                    return a if op == "Abs" else self._sign(a)
                return Terms.single(abs(a.lead), a.order) + a.rest * self._sign(a)
            case "Max" | "Min":
                return self._largest(a, b) if op == "Max" else -self._largest(-a, -b)
            case "<" | "<=" | "==":
                return self._compared(op, b - a)
            case "ITE":
                if a in (ONE, Terms()):
                    return b if a.terms else others[1]
                return a * b + (ONE - a) * others[1]
        if op not in SMOOTH or a.order < 0:
            raise NoLaw(f"it takes {op} of what may grow, or jump")
        return self._smooth(op, a)

    def _compared(self, op: str, difference: Terms) -> Terms:
        if difference == Terms():
            return Terms.single(int(op != "<"))
        side = self._sign(difference)
        if op != "==":
            return (ONE + side) * Terms.single(sp.S.Half)
        if difference.lead.is_nonzero or difference.lead.as_coeff_Mul()[1].is_Symbol:
            return Terms()
        return Terms.single(self._unknown(difference.lead.has(ArrayEntry), False, [difference]))

    def _sign(self, value: Terms) -> Terms:
        self._note(value)
        return Terms.single(sign(value.lead))

    def _largest(self, a: Terms, b: Terms) -> Terms:
        if not (difference := a - b).terms:
            return Terms.of(a.terms, difference.error)
        if (side := self._sign(difference).lead).is_number:
            return a if side == 1 else b
        order = min(a.order, b.order)
        error = min((x.rest if x.order == order else x).order for x in (a, b))
        return Terms.of([(order, sp.Max(a.at(order), b.at(order)))], error)

    def _power(self, value: Terms, power: Fraction) -> Terms:
        if not value.terms and power > 0:
            return Terms(error=value.error * power)
        exponent, lead = sp.Rational(power), value.lead
        lead = sp.Abs(lead) if power.denominator > 1 else lead
        share = value.rest * Terms.single(1 / value.lead, -value.order)
        self._note(value)
        binomials = (sp.binomial(exponent, k) for k in range(MOST_TERMS))
        return Terms.single(lead**exponent, value.order * power) * _taylor(binomials, share)

    def _smooth(self, op: str, value: Terms) -> Terms:
        base, formula = value.at(0), functions.call(op, [X])
        small = value.rest if value.order == 0 else value
        slopes = [formula.diff(X, k).subs(X, base) / math.factorial(k) for k in range(MOST_TERMS)]
        if any(x.has(sp.zoo, sp.nan, sp.oo, -sp.oo) for x in slopes):
            raise NoLaw(f"it takes {op} of what tends to 0")
        self._note(ONE + small)
        return _taylor(slopes, small)

    def _note(self, value: Terms) -> None:
        """From which δ its first term leads, if every symbol is of order one. Beside w or a memory
        that stays large, that says nothing."""
        is_entry = [_is_entry(x) for _, x in value.terms] if value.order > 0 else []
        if is_entry and is_entry[0] and not all(is_entry):  # an entry may fall faster than δ
            raise NoLaw("it compares an entry of the gradient with a higher power of its size")
        if not value.terms or (value.order == 0 and value.lead.free_symbols - {entries.ETA}):
            return

        def size(coefficient: sp.Expr) -> arb:
            plain = coefficient.replace(
                lambda x: isinstance(x, (*entries.OWN_FUNCTIONS, entries.Sign)),
                lambda _: sp.S.One,
            )
            ones = dict.fromkeys(plain.free_symbols, sp.S.One)
            return sum((abs(value_of(x.xreplace(ones))) for x in sp.Add.make_args(plain)), arb(0))

        with precision(64):
            for order, coefficient in value.terms[1:]:
                found = float((size(value.lead) / size(coefficient)).log()) / (order - value.order)
                self.log_below = found if found < self.log_below else self.log_below


def _is_entry(coefficient: sp.Expr) -> bool:
    """Whether it differs from entry to entry."""
    return bool(coefficient.replace(entries.Total, lambda _: sp.Dummy()).has(ArrayEntry))


def _is_test(node: Node) -> bool:
    return node.op in RELATIONS or (
        node.op in ("multiply", "Max") and all(map(_is_test, node.args))
    )


def _taylor(coefficients: Iterable[sp.Expr], small: Terms) -> Terms:
    total, power = Terms(), ONE
    for coefficient in coefficients:
        total, power = total + power * Terms.single(coefficient), power * small
    return Terms.of(total.terms, min(total.error, power.order))
