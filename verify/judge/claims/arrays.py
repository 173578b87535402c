"""The parts of a claim that are graphs of arrays: what is not linear in its vectors, and a user's
traced function of w. No law or proof speaks of them. They are evaluated in balls that enclose.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from asymptotics.errors import InputError
from asymptotics.formula.arrays import functions, graph
from asymptotics.formula.arrays.graph import RELATIONS, SMOOTH, Node, entrywise, ordered, variable
from asymptotics.formula.arrays.interpreter import IN_FLOATS_ONLY
from asymptotics.formula.arrays.symbolic import from_sympy
from asymptotics.predict.symbolic.result import S
from asymptotics.problem.models import Model
from verify.judge.claims import names

T = sp.Symbol("t", real=True)
INDEX, STACK = "[:]", "[,]"
PERIODIC = frozenset({"sin", "cos", "tan", "floor"})
MOST_BALLS = 1_000_000
"""In all the arrays of one graph."""
_SIGNS = {"add": (1, 1), "subtract": (1, -1), "negate": (-1,)}


@dataclass(frozen=True)
class Application:
    """A function of arrays, `INDEX` or `STACK`. Its arguments are formulas, entry by entry."""

    function: str
    args: tuple[sp.Basic, ...]
    named: Mapping[str, sp.Basic] = field(default_factory=dict)
    key: tuple[Any, ...] = ()

    @property
    def formulas(self) -> tuple[sp.Basic, ...]:
        return *self.args, *self.named.values()

    def node(self, node_of: Callable[[sp.Basic], Node]) -> Node:
        args, name = list(map(node_of, self.args)), self.function
        if name == INDEX:
            return graph.rearranged(args[0], lambda entries: entries[self.key])
        if name == STACK:
            return functions.stack(args)
        named = {keyword: node_of(value) for keyword, value in self.named.items()}
        return functions.call(name, functions.FUNCTIONS[name], args, **named)

    def rank(self, rank_of: Callable[[sp.Basic], int]) -> int:
        """Its number of axes, which is known before the length of w is."""
        if self.function == INDEX:
            added, taken = self.key.count(None), sum(isinstance(x, int) for x in self.key)
            return max(rank_of(self.args[0]) + added - taken, 0)

        def stand_in(x: Any) -> Node:
            return from_sympy(x, {}) if x.is_Rational else variable("", (2,) * rank_of(x))

        return len(self.node(stand_in).shape)


def in_log_t(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace({T: sp.exp(S)})


class Graphs:
    """Those of a claim's applications, on a run of this model."""

    def __init__(self, applications: Mapping[sp.Symbol, Application], d: int, model: Model) -> None:
        self.symbols: dict[Node, sp.Symbol] = {}
        """What each input stands for."""
        self.nodes: dict[str, Node] = {}
        self._d, self._shapes = d, {names.PARAMETER + k: x for k, x in model.shapes.items()}
        for symbol, each in applications.items():  # each comes after its own parts
            self.nodes[symbol.name] = each.node(self._of_formula)
        if self.nodes:
            require_enclosable([*self.nodes.values()])

    def _of_formula(self, expr: Any) -> Node:
        formula = in_log_t(expr)
        return from_sympy(formula, {x: self.of_symbol(x) for x in formula.free_symbols})

    def of_symbol(self, symbol: sp.Symbol) -> Node:
        if symbol.name in self.nodes:
            return self.nodes[symbol.name]
        shape = (self._d,) if names.is_vector(symbol.name) else self._shapes.get(symbol.name, ())
        self.symbols[made := variable(sp.srepr(symbol), shape)] = symbol
        return made


def require_enclosable(outputs: Sequence[Node]) -> None:
    graph.within_limits(outputs)
    if any(each.op in IN_FLOATS_ONLY for each in ordered(outputs)):
        raise InputError("a polar factor has the digits of float64 only, so no claim may use it")
    if sum(each.size for each in ordered(outputs)) > MOST_BALLS:
        raise InputError(f"its arrays have more than {MOST_BALLS:,} entries in all")


def varying(outputs: Sequence[Node]) -> list[Node]:
    """The parts that are made from an input."""
    nodes = ordered(outputs)
    found = graph.depending(outputs, (each for each in nodes if each.op == "input"))
    return [each for each in nodes if each in found]


def inner_parts(outputs: Sequence[Node]) -> list[Node]:
    """What stands under a power, an absolute value or a sign, and the factors of a product."""
    nodes = varying(outputs)
    outer = (x for x in nodes if x.op in ("power", "Abs", "sign", "multiply", "divide", "contract"))
    inner = {arg for each in outer for arg in each.args}
    return [each for each in nodes if each in inner]


def sums_in(outputs: Sequence[Node]) -> Iterator[list[Node]]:
    """The terms of each sum, and of each difference at whose zero a function changes its form."""
    terms: dict[Node, Counter[Node]] = {}
    for each in ordered(outputs):
        terms[each] = Counter() if each.op in _SIGNS else Counter([each])
        for sign, arg in zip(_SIGNS.get(each.op, ()), each.args, strict=False):
            terms[each].update({term: sign * count for term, count in terms[arg].items()})
    nodes = varying(outputs)
    whole = {*outputs, *(arg for each in nodes if each.op not in _SIGNS for arg in each.args)}
    for each in nodes:
        if each.op in _SIGNS and each in whole:
            yield [term * count for term, count in terms[each].items() if count]
        elif each.op in ("Max", "Min", *RELATIONS):
            yield [each.args[0], -each.args[1]]
        elif each.op in SMOOTH - {"sqrt"}:
            yield [each.args[0], graph.constant(-1)]
        elif each.op == "power" and each.args[1].number is None:
            yield [each.args[1] * entrywise("log", each.args[0]), graph.constant(-1)]
