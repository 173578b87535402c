"""The formulas in which theorems state their rates, and the three things that are done with one.

A formula is a SymPy expression in the symbols below. For a tail alone it is `in_s`: g and f′(g)
give way to their leading terms in s = log t. For a run it is a `Law`, which is evaluated at the
samples, printed with that run's constants, and compared with other rates as t → ∞. There t counts
steps, and only g is a function of the flow time, which is ηt for a fixed step.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import sympy
from flint import arb

from asymptotics.formula.evaluate import value_of
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.asymptote import asymptote, constant
from asymptotics.predict.claim import Clause, Kind, compare, latex_number
from asymptotics.predict.sample import ExactFormula, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.symbolic.result import GAMMA, Derivation, S

KAPPA, RHO, W_TILDE, C, LEAD, ETA, T, G, SLOPE, INVERSE = sympy.symbols(
    "kappa rho_perp w_tilde c lead eta t g f_prime f_inverse", positive=True
)
LONGEST_G = 6
"""Operations. A longer formula for g is left as the letter."""
DIGITS = 7
"""To which a constant is printed."""
MOST_UNCERTAIN = 1e6


class Notation(NamedTuple):
    """A symbol in a sentence, in a claim's statement and in LaTeX, and its value on a run."""

    prose: str
    text: str
    latex: str
    value: Callable[[Setting, Sample], arb] | None = None


NOTATION: Mapping[sympy.Symbol, Notation] = {
    GAMMA: Notation("γ", "gamma", r"\gamma"),
    KAPPA: Notation("κ", "kappa", r"\kappa"),
    RHO: Notation("‖ρ⊥‖", "|rho|", r"\Vert\rho_\perp\Vert"),
    W_TILDE: Notation("‖Pw̃‖", "|P w_tilde|", r"\Vert P\tilde w\Vert"),
    C: Notation("c", "c", "c"),
    LEAD: Notation("b", "b", "b"),
    ETA: Notation("η", "eta", r"\eta"),
    T: Notation("t", "t", "t", lambda _, sample: sample.log_t.exp()),
    S: Notation("s", "log(t)", r"\log t", lambda _, sample: sample.log_t),
    G: Notation("g", "g", "g", lambda setting, sample: setting.g(sample.log_flow_time).g),
    SLOPE: Notation(
        "f′(g)", "f'(g)", "f'(g)", lambda setting, sample: setting.g(sample.log_flow_time).slope
    ),
    INVERSE: Notation(
        "f⁻¹(s)",
        "f^-1(log(t))",
        r"f^{-1}(\log t)",
        lambda setting, sample: setting.growth.inverse_f(sample.log_t),
    ),
}
"""In the order in which the factors of a product are written."""

MARGIN_SCALE = 1 / (G * SLOPE)


def flow_time(setting: Setting) -> sympy.Expr:
    return ETA * T ** sympy.Rational(setting.schedule_law.power)


def in_s(formula: sympy.Expr, derivation: Derivation, *, whole: bool = False) -> sympy.Expr:
    """With the tail's leading terms, where they are known. A long g is put in only if `whole`."""
    known: dict[sympy.Symbol, sympy.Expr] = {T: sympy.exp(S), ETA: sympy.S.One}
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
    return not formula.has(G, SLOPE, INVERSE)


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


def leading_in_t(
    formula: sympy.Expr, setting: Setting, constants: Mapping[sympy.Symbol, arb]
) -> list[sympy.Expr]:
    """An equivalent in s = log t alone, or none. `constants` has γ, and the η of g(ηt)."""
    tail, numbers = setting.derivation, {x: constant(value) for x, value in constants.items()}
    if tail.g is not None:
        roots = (x for x in tail.g.atoms(sympy.Pow) if x.is_number and x.base.is_Rational)
        long = {x: constant(value_of(x)) for x in roots if x.exp.is_Rational and x.exp.q > 100}
        tail = replace(tail, g=tail.g.xreplace(long))
    steps, pace = sympy.Dummy(positive=True), sympy.Dummy(positive=True)
    formula = formula.xreplace({T: sympy.exp(steps), S: steps, ETA: pace})
    flow_s = sympy.Rational(setting.schedule_law.power) * S + sympy.log(pace)
    formula = in_s(formula, tail, whole=True).xreplace({S: flow_s})
    formula = formula.xreplace({steps: S, pace: numbers[ETA], **numbers})
    if formula.has(G) and tail.holds("slope-to-zero") and not (tail.is_deep or tail.of_model):
        formula = formula.xreplace({G: sympy.oo})  # 1/g is of lower order than 1/(g f′)
        return [formula] if formula.is_positive and is_closed(formula) else []
    return [formula] if is_closed(formula) else []


@dataclass(frozen=True, eq=False)
class Law:
    """A formula on one run, with the values of its constants. γ and η need not be given."""

    formula: sympy.Expr
    setting: Setting
    given: Mapping[sympy.Symbol, arb] = field(default_factory=dict)
    errors: Mapping[sympy.Symbol, arb] = field(default_factory=dict)
    """Of the constants that were read from the run."""
    two_sided: bool = False
    """Whether `rates` is to cover the errors below the constants as well as above."""
    exponents: Mapping[sympy.Symbol, Fraction] = field(default_factory=dict)
    """Those that are printed in decimals."""

    @property
    def constants(self) -> dict[sympy.Symbol, arb]:
        gamma = {GAMMA: self.setting.geometry.gamma()} if self.setting.has_margin else {}
        exponents = {x: ball(value) for x, value in self.exponents.items()}
        return {**gamma, ETA: self.setting.pace(), **exponents, **self.given}

    @property
    def with_exponents(self) -> sympy.Expr:
        return self.formula.xreplace({x: sympy.Rational(v) for x, v in self.exponents.items()})

    @property
    def moved(self) -> "Law":
        """With each constant at the upper end of its range."""
        return self.where({x: (self.given[x] + error).mid() for x, error in self.errors.items()})

    def where(self, values: Mapping[sympy.Symbol, arb]) -> "Law":
        return replace(self, given={**self.given, **values})

    def uncertainty(self, sample: Sample) -> float:
        """The relative change that the errors of its constants can make."""
        error = float(abs(self.moved.at(sample) / self.at(sample) - 1))
        return error if error < MOST_UNCERTAIN else MOST_UNCERTAIN

    def at(self, sample: Sample) -> arb:
        constants = self.constants

        def value(symbol: sympy.Symbol) -> arb:
            measure = None if symbol in constants else NOTATION[symbol].value
            return measure(self.setting, sample) if measure else constants[symbol]

        return evaluate(self.formula, value)

    def rates(self) -> list[sympy.Expr]:
        with precision(64):
            lower = {x: (self.given[x] - error).max(0).mid() for x, error in self.errors.items()}
            first = self.where(lower) if self.two_sided else self
            ends = [first, self.moved] if self.errors else [self]
            formula = self.with_exponents
            return [x for end in ends for x in leading_in_t(formula, self.setting, end.constants)]

    def growth(self) -> int | None:
        """Whether it vanishes, is bounded or grows: −1, 0 or 1."""
        rates = self.rates()
        return lead.growth if rates and (lead := asymptote(rates[0])) else None

    def of(self, left: Side, kind: Kind = Kind.EQUIVALENT) -> Clause:
        """The clause that says that it is the law of this quantity."""
        return compare(left, kind, self.side())

    def side(self) -> "LawSide":
        return LawSide(
            *self.printed,
            self.at,
            rates=cache(self.rates),
            formula=lambda _: ExactFormula(self.formula, self.constants),
            law=self,
        )

    @property
    def printed(self) -> tuple[str, str]:
        """As text and as LaTeX: term by term, each with its constants multiplied out."""
        constants = self.constants
        formula = self.formula.xreplace({x: 0 for x, value in constants.items() if value.is_zero()})
        factor, root = formula.as_independent(*formula.free_symbols - {*constants}, as_Add=False)
        if root.is_Pow and root.exp == sympy.S.Half and root.base.is_Add:
            parts = [self._term(factor * sympy.sqrt(x)) for x in _ordered(root.base)]
            squares = " + ".join(f"({text})**2" for text, _ in parts)
            typeset = " + ".join(rf"\left({each}\right)^2" for _, each in parts)
            return f"sqrt({squares})", rf"\sqrt{{{typeset}}}"
        texts, latexes = zip(*map(self._term, _ordered(formula)), strict=True)
        return " + ".join(texts), " + ".join(latexes)

    def _term(self, term: sympy.Expr) -> tuple[str, str]:
        notation, constants = list(NOTATION.items()), self.constants

        def with_numbers(part: sympy.Expr) -> sympy.Expr:
            factor, rest = part.as_independent(*part.free_symbols - {*constants}, as_Add=False)
            if rest.free_symbols & {*constants}:
                rest = rest.func(*map(with_numbers, rest.args))
            if not factor.free_symbols:
                return factor * rest
            value = evaluate(factor, constants.__getitem__)
            digits, symbol = decimal(abs(value), DIGITS), sympy.Dummy()
            if digits == "1":
                return -rest if value < 0 else rest
            notation.insert(0, (symbol, Notation("", digits, latex_number(digits))))
            return (-1 if value < 0 else 1) * symbol * rest

        term = with_numbers(term)
        # SymPy sorts factors by name, so each symbol is given a name that holds its place.
        ranked = {x: sympy.Symbol(f"x{place:02}") for place, (x, _) in enumerate(notation)}
        term = term.xreplace(ranked | {S: sympy.log(ranked[T])})
        text = re.sub(r"(?<!\*)\*(?!\*)", " ", str(term))
        text = re.sub(r"x(\d\d)", lambda found: notation[int(found[1])][1].text, text)
        typeset = latex(term, {ranked[x]: each.latex for x, each in notation})
        return text, typeset.replace(r"\log{\left(t \right)}^", r"(\log t)^").replace(
            r"\log{\left(t \right)}", r"\log t"
        )


@dataclass(frozen=True, kw_only=True)
class LawSide(Side):
    law: Law


def _ordered(total: sympy.Expr) -> list[sympy.Expr]:
    """The term in κ or w̃, which comes from inside the supports' span, first."""
    return sorted(
        sympy.Add.make_args(total), key=lambda term: (not term.has(KAPPA, W_TILDE), str(term))
    )
