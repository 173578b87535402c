"""The formulas in which theorems state their rates, and the three things that are done with one.

A formula is a SymPy expression in the symbols below. For a tail alone it is `in_s`: g and f′(g)
give way to their leading terms in s = log t. For a run it is a `Law`, which is evaluated at the
samples and printed with that run's constants.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import decimal
from asymptotics.predict.claim import latex_number
from asymptotics.predict.sample import Quantity, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.symbolic.result import GAMMA, Derivation, S

KAPPA, RHO, W_TILDE, C, T, G, SLOPE, INVERSE, ANGLE = sympy.symbols(
    "kappa rho_perp w_tilde c t g f_prime f_inverse angle", positive=True
)
LONGEST_G = 6
"""Operations. A longer formula for g is left as the letter."""
DIGITS = 7
"""To which a constant is printed."""


class Notation(NamedTuple):
    """A symbol in a sentence, in a claim's statement and in LaTeX, and its value on a run."""

    prose: str
    text: str
    latex: str
    value: Callable[[Setting, Sample], arb] | None = None


NOTATION: Mapping[sympy.Symbol, Notation] = {
    GAMMA: Notation("γ", "gamma", r"\gamma", lambda setting, _: setting.geometry.gamma()),
    KAPPA: Notation("κ", "kappa", r"\kappa"),
    RHO: Notation("‖ρ⊥‖", "|rho|", r"\Vert\rho_\perp\Vert"),
    W_TILDE: Notation("‖Pw̃‖", "|P w_tilde|", r"\Vert P\tilde w\Vert"),
    C: Notation("c", "c", "c"),
    T: Notation("t", "t", "t", lambda _, sample: sample.log_flow_time.exp()),
    S: Notation("s", "log(t)", r"\log t", lambda _, sample: sample.log_flow_time),
    G: Notation("g", "g", "g", lambda setting, sample: setting.g(sample.log_flow_time).g),
    SLOPE: Notation(
        "f′(g)", "f'(g)", "f'(g)", lambda setting, sample: setting.g(sample.log_flow_time).slope
    ),
    INVERSE: Notation(
        "f⁻¹(s)",
        "f^-1(log(t))",
        r"f^{-1}(\log t)",
        lambda setting, sample: setting.growth.inverse_f(sample.log_flow_time),
    ),
    ANGLE: Notation("angle", "angle", r"\mathrm{angle}", lambda _, sample: sample.angle),
}
"""In the order in which the factors of a product are written."""

MARGIN_SCALE = 1 / (G * SLOPE)


def in_s(formula: sympy.Expr, derivation: Derivation, *, whole: bool = False) -> sympy.Expr:
    """With the tail's leading terms, where they are known. A long g is put in only if `whole`."""
    known: dict[sympy.Symbol, sympy.Expr] = {T: sympy.exp(S)}
    if derivation.margin_scale is not None:
        known[SLOPE] = 1 / (G * derivation.margin_scale)
    if derivation.inverse_f is not None:
        known[INVERSE] = derivation.inverse_f
    formula, g = formula.xreplace(known), derivation.g
    if g is None or not (whole or sympy.count_ops(g) <= LONGEST_G):
        return formula
    return formula.xreplace({G: g}).replace(
        lambda x: x.is_Pow and x.base.is_Pow and x.base.base == S,
        lambda x: S ** sympy.expand(x.exp * x.base.exp),
    )


def is_closed(formula: sympy.Expr) -> bool:
    """Whether it depends on time through s alone."""
    return not formula.has(G, SLOPE, INVERSE, ANGLE)


def in_prose(formula: sympy.Expr) -> tuple[str, str]:
    """The text and the LaTeX of a formula in s."""
    names = {x: sympy.Symbol(each.prose, positive=True) for x, each in NOTATION.items()}
    typeset = {x: each.latex for x, each in NOTATION.items() if x != S} | {INVERSE: "f^{-1}(s)"}
    return str(formula.xreplace(names)), latex(formula, typeset)


def evaluate(formula: sympy.Expr, value: Callable[[sympy.Symbol], arb]) -> arb:
    if formula.is_Symbol:
        return value(formula)
    if formula.is_number:
        return arb(formula.p) / formula.q if formula.is_Rational else value_of(formula)
    parts = [evaluate(part, value) for part in formula.args]
    if formula.is_Pow:
        square = formula.exp == 2  # a ball around zero has a square, but no general power
        return parts[0] * parts[0] if square else parts[0] ** parts[1]
    if formula.is_Add or formula.is_Mul:
        return sum(parts, arb(0)) if formula.is_Add else math.prod(parts, start=arb(1))
    return getattr(parts[0], formula.func.__name__)()


@dataclass(frozen=True, eq=False)
class Law:
    """A formula on one run. `constants` are printed as numbers, and `values` as their symbols."""

    formula: sympy.Expr
    setting: Setting
    constants: Mapping[sympy.Symbol, arb] = field(default_factory=dict)
    values: Mapping[sympy.Symbol, Quantity] = field(default_factory=dict)

    def at(self, sample: Sample) -> arb:
        def value(symbol: sympy.Symbol) -> arb:
            if symbol in self.constants:
                return self.constants[symbol]
            if symbol in self.values:
                return self.values[symbol](sample)
            measure = NOTATION[symbol].value
            assert measure is not None, f"{symbol} has no value"
            return measure(self.setting, sample)

        return evaluate(self.formula, value)

    def given(self, constants: Mapping[sympy.Symbol, arb]) -> "Law":
        return replace(self, constants={**self.constants, **constants})

    def side(self) -> Side:
        return Side(*self.printed, self.at)

    @property
    def printed(self) -> tuple[str, str]:
        """As text and as LaTeX: term by term, each with its constants multiplied out."""
        formula = self.formula
        factor, root = formula.as_independent(
            *formula.free_symbols - {*self.constants}, as_Add=False
        )
        if root.is_Pow and root.exp == sympy.S.Half and root.base.is_Add:
            texts, latexes = self._terms([factor * sympy.sqrt(x) for x in _ordered(root.base)])
            squares = " + ".join(rf"\left({each}\right)^2" for each in latexes)
            return f"sqrt({' + '.join(f'({each})**2' for each in texts)})", rf"\sqrt{{{squares}}}"
        texts, latexes = self._terms(_ordered(formula))
        return " + ".join(texts), " + ".join(latexes)

    def _terms(self, terms: list[sympy.Expr]) -> tuple[list[str], list[str]]:
        texts, latexes = zip(*map(self._term, terms), strict=True)
        return list(texts), list(latexes)

    def _term(self, term: sympy.Expr) -> tuple[str, str]:
        notation = list(NOTATION.items())
        factor, rest = term.as_independent(*term.free_symbols - {*self.constants}, as_Add=False)
        if factor.free_symbols and not rest.has(ANGLE):
            digits = decimal(evaluate(factor, self.constants.__getitem__), DIGITS)
            constant = sympy.Dummy()
            term = constant * rest
            notation.insert(0, (constant, Notation("", digits, latex_number(digits))))
        # SymPy sorts factors by name, so each symbol is given a name that holds its place.
        ranked = {x: sympy.Symbol(f"x{place:02}") for place, (x, _) in enumerate(notation)}
        term = term.xreplace(ranked | {S: sympy.log(ranked[T])})
        text = re.sub(r"(?<!\*)\*(?!\*)", " ", str(term))
        text = re.sub(r"x(\d\d)", lambda found: notation[int(found[1])][1].text, text)
        typeset = latex(term, {ranked[x]: each.latex for x, each in notation})
        return text, typeset.replace(r"\log{\left(t \right)}^", r"(\log t)^").replace(
            r"\log{\left(t \right)}", r"\log t"
        )


def _ordered(total: sympy.Expr) -> list[sympy.Expr]:
    """The terms in f′(g), which come from inside the supports' span, first."""
    return sorted(sympy.Add.make_args(total), key=lambda term: (not term.has(SLOPE), str(term)))
