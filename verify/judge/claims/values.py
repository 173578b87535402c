"""The formulas of a claim, at the samples of a run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial, reduce

import numpy as np
import sympy as sp
from flint import arb, arb_mat, ctx

from asymptotics.data.dataset import Dataset
from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.graph import Node
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.formula.arrays.tracing import Untraceable
from asymptotics.formula.program import Program
from asymptotics.numerics.arithmetic import Balls
from asymptotics.numerics.precision import (
    Array,
    ball,
    ball_length,
    balls,
    log2_size,
    precision,
    to_array,
)
from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL, DataConstants, Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import S
from verify.judge.claims import names
from verify.judge.claims.arrays import Graphs, T, in_log_t, varying
from verify.judge.claims.detail import detail_of, detail_of_numbers
from verify.judge.claims.grammar import Reduction, vectors_in
from verify.judge.claims.own import ROUNDING, ROUNDING_ERROR, Function, called, numbers_of, traced
from verify.judge.claims.statement import Assertion
from verify.measure.validation import least_margin, validated


@dataclass(eq=False)
class Values:
    """A sample is needed only for what changes in the course of the run."""

    assertion: Assertion
    setting: Setting
    own: Mapping[str, Function]
    data: DataConstants | None = None
    """It takes the place of the setting's geometry."""

    def __post_init__(self) -> None:
        self._program, self._interpreter = cache(_compiled), cache(_enclosing)
        self._graph_of, self._arrays = cache(self._graph), lru_cache(4096)(self._array)
        self._fixed = cache(lambda name, _bits: self._fixed_vector(name))

    def name_of(self, symbol: sp.Symbol) -> str:
        """The gap in the norm that the run is measured in has one name."""
        name = symbol.name
        if name not in names.GAPS or name in self.own:
            return name
        return "margin_gap" if name == f"{self.setting.training.measured_norm.name}_gap" else name

    def is_constant(self, expr: sp.Expr) -> bool:
        return all(map(names.is_constant, self.assertion.names_in(expr)))

    def is_known(self, expr: sp.Expr) -> bool:
        """Whether it depends on nothing but t and constants."""
        return all(x == T or self.is_constant(x) for x in expr.free_symbols)

    @cached_property
    def detail(self) -> float:
        """That of the claim's numbers."""
        sides = (x for each in self.assertion.comparisons for x in each.sides)
        inside = (x for each in self.assertion.applications.values() for x in each.formulas)
        whole = sp.Tuple(*sides, *self.assertion.coefficients, *inside)
        typed = detail_of(whole, lambda x: self.is_constant(x) and not vectors_in(x), self.of)
        return max(typed, self._detail_of_constants(self.graphs_in(whole)))

    def _detail_of_constants(self, outputs: list[Node]) -> float:
        """A graph may add any two of them, so their range counts."""
        nodes = set(graph.ordered(outputs)) - set(varying(outputs))
        numbers = [x for each in nodes for x in numbers_of(each)]
        with precision(128):
            sizes = (x for each in nodes if each.args for x in self.array(each).ravel())
            ranges = [abs(log2_size(x)) for x in sizes if not x.is_zero()]
        return max([detail_of_numbers([1, *numbers]), *ranges])

    @cached_property
    def _graphs(self) -> Graphs:
        return Graphs(self.assertion.applications, self.setting.dataset.d, self.setting.model)

    def _graph(self, name: str) -> Node | str:
        """Of an application or of a user's function; or else why that cannot be traced."""
        if names.is_application(name):
            return self._graphs.nodes[name]
        try:
            return traced(self.own[name], self._graphs.of_symbol(sp.Symbol("w", real=True)))
        except Untraceable as reason:
            return str(reason)

    def graphs_in(self, expr: sp.Basic) -> list[Node]:
        used = sorted(self.assertion.names_in(expr))
        found = (self._graph_of(x) for x in used if x in self.own or names.is_application(x))
        return [each for each in found if isinstance(each, Node)]

    def untraced(self, used: Iterable[str]) -> dict[str, str]:
        """Those that are functions of the user's and cannot be traced, each with the reason."""
        found = {name: self._graph_of(name) for name in sorted(used) if name in self.own}
        return {name: reason for name, reason in found.items() if isinstance(reason, str)}

    def is_in_floats(self, expr: sp.Expr) -> bool:
        """Whether float64 limits its digits."""
        untraced = self.untraced(self.assertion.names_in(expr))
        return bool(untraced) or ROUNDING in graph.ordered(self.graphs_in(expr))

    def array(self, node: Node, sample: Sample | None = None) -> Array:
        """The balls of a part of a graph."""
        return self._arrays(node, sample, ctx.prec)

    def _array(self, node: Node, sample: Sample | None, bits: int) -> Array:
        interpreter, inputs = self._interpreter(node, bits)
        return interpreter(*(np.array([self._input(x, sample)]) for x in inputs))[0][0, ...]

    def _input(self, node: Node, sample: Sample | None) -> Array | arb:
        if node is ROUNDING:
            return arb(1, ROUNDING_ERROR)
        symbol = self._graphs.symbols[node]
        if names.is_parameter(symbol.name):
            return self._parameter(symbol.name, sample)
        if node.shape:
            return self.sum(sample, {symbol.name: sp.S.One})
        return self._symbol(symbol, sample)

    def _parameter(self, name: str, sample: Sample | None) -> Array:
        assert sample is not None and sample.model is not None
        parts = self.setting.model.parameters(sample.model.theta)
        return parts[name.removeprefix(names.PARAMETER)]

    def exact(self, symbol: sp.Symbol) -> sp.Expr:
        """A constant as an exact number, if it is algebraic; or else the symbol itself."""
        name, (stem, index) = symbol.name, names.split(symbol.name)
        inexact = {"kappa", "w_tilde", *(["gamma"] if self.setting.is_general else [])}
        if not self.is_constant(symbol) or self.assertion.names_in(symbol) & inexact:
            return symbol
        if reduction := self.assertion.reductions.get(symbol):
            first, *others = map(self._exact_sum, reduction.sums)
            order = {"1": 1, "inf": sp.oo}.get(reduction.norm, 2)
            return first.dot(others[0]) if others else first.norm(order)
        if name == "eta":
            return sp.Rational(self.setting.training.step or 1)
        if name == "gamma":
            return 1 / self._exact_vector("w_hat").norm()
        return self._exact_vector(stem)[index - 1] if index and stem == "w_hat" else symbol

    def _exact_sum(self, coefficients: Mapping[str, sp.Expr]) -> sp.Matrix:
        total = sp.zeros(self.setting.dataset.d, 1)
        for name, factor in coefficients.items():
            exact = {x: self.exact(x) for x in factor.free_symbols}
            total += self._exact_vector(name) * factor.xreplace(exact)
        return total

    def _exact_vector(self, name: str) -> sp.Matrix:
        setting, (_, index) = self.setting, names.split(name)
        if index is not None:
            entries = setting.dataset.exact(rows_of(setting.dataset, index)).tolist()[0]
        elif name == "w_0":
            entries = setting.model.predictor(setting.problem.start)
        else:
            entries = setting.geometry.w_exact
        return sp.Matrix([sp.Rational(Fraction(str(entry))) for entry in entries])

    def of(self, expr: sp.Expr, sample: Sample | None = None) -> arb:
        program, symbols = self._program(expr)
        return program.at(*(self._symbol(x, sample) for x in symbols), 0)[0]

    def vector(self, name: str) -> Array:
        """One that is fixed."""
        return self._fixed(name, ctx.prec)

    def rows(self, number: int) -> Array:
        """Those of the point with this number: one for each rival class."""
        dataset = self.setting.dataset
        return to_array(arb_mat(dataset.exact(rows_of(dataset, number))))

    def constant(self, name: str) -> arb:
        stem, index = names.split(name)
        if index is not None:
            return self.vector(stem)[index - 1]
        if name == "eta":
            return ball(self.setting.training.step or 1)
        if self.setting.is_general and self.setting.reads_limit:
            return getattr(self.setting.point, name, arb.nan())
        geometry = self.data or self.setting.geometry
        return geometry.gamma() if name == "gamma" else geometry.kappa()

    def _fixed_vector(self, name: str) -> Array:
        setting, (_, index) = self.setting, names.split(name)
        if index is not None:
            return self.rows(index)[0]
        if name == "w_0":
            return balls(setting.model.predictor(setting.problem.start))
        geometry = self.data or setting.geometry
        return geometry.w_hat() if name == "w_hat" else geometry.w_tilde()

    def _symbol(self, symbol: sp.Symbol, sample: Sample | None) -> arb:
        name = symbol.name
        if reduction := self.assertion.reductions.get(symbol):
            return self._reduced(reduction, sample)
        if names.is_constant(name):
            return self.constant(name)
        assert sample is not None
        if symbol == S:
            return sample.log_t
        if name in self.own or names.is_application(name):
            if isinstance(node := self._graph_of(name), Node):
                return self.array(node, sample).item()
            return called(name, self.own[name], sample.w)
        if names.is_parameter(name):
            return self._parameter(name, sample).item()
        if name in names.GROWTH:
            growth = self.setting.g(sample.log_flow_time)
            return growth.g if name == "g" else growth.slope
        return self._measured(name, sample)

    def _measured(self, name: str, sample: Sample) -> arb:
        stem, index = names.split(name)
        if index is not None:
            return sample.w[index - 1] if stem == "w" else _least(self.rows(index) @ sample.w)
        if name.startswith("val_"):
            return getattr(validated(self.setting, sample), name)
        if name in names.GAPS:
            return next(gap for norm, gap in sample.gaps.items() if name == f"{norm.name}_gap")
        if name in OF_A_MODEL and (sample.model or name in names.OF_THE_LIMIT):
            return OF_A_MODEL[name].of(sample)
        if name != "min_margin":
            return OBSERVABLES[name].of(sample)
        return least_margin(self.setting, sample) if self.setting.overlap else sample.least_margin

    def _reduced(self, reduction: Reduction, sample: Sample | None) -> arb:
        first, *others = map(partial(self.sum, sample), reduction.sums)
        if others:
            return first @ others[0]
        if reduction.norm == "2":
            return ball_length(first)
        return np.abs(first).sum() if reduction.norm == "1" else -_least(-np.abs(first))

    def sum(self, sample: Sample | None, coefficients: Mapping[str, sp.Expr]) -> Array:
        total = balls([0] * self.setting.dataset.d)
        for name, coefficient in coefficients.items():
            vector = sample.w if sample and name == "w" else self.vector(name)
            total = total + vector * self.of(coefficient, sample)
        return total


def rows_of(dataset: Dataset, number: int) -> Array:
    return dataset.rows_of(np.flatnonzero(np.array(dataset.row_numbers) == number))


def _compiled(expr: sp.Expr) -> tuple[Program, list[sp.Symbol]]:
    symbols = sorted((formula := in_log_t(expr)).free_symbols, key=str)
    return Program([formula], *symbols, None), symbols


def _enclosing(node: Node, bits: int) -> tuple[Interpreter, list[Node]]:
    inputs = [each for each in graph.ordered([node]) if each.op == "input"]
    return Interpreter([node], inputs, Balls(bits), encloses=True), inputs


def _least(values: Array) -> arb:
    return reduce(arb.min, values)
