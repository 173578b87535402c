"""The user's own claims: `margin_gap ~ 0.124/log(t)`, `angle = O(...)`, `margin_gap -> 0.111`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.functions import rebuild
from asymptotics.formula.parser import bounded, parse_formula, quoted
from asymptotics.formula.tokens import MAX_LENGTH
from asymptotics.numerics.precision import precision
from asymptotics.predict.asymptote import asymptote
from asymptotics.predict.claim import Claim, Clause, Kind, Origin, compare, number
from asymptotics.predict.laws import DIGITS
from asymptotics.predict.sample import OBSERVABLES, Side
from asymptotics.predict.small import SmallParameter
from asymptotics.predict.symbolic.result import S

T = sympy.Symbol("t", real=True)
PROBES = (10, 10**6)
"""Values of log t, at one of which at least the right side must be a real number."""

_RELATION = re.compile(
    r"(-+>|→|⟶|\\to\b|\\rightarrow\b)|(~|∼|≍|\\sim\b)|(=|∈|\\in\b|\bis\b|\bin\b)"
)
_ORDER = re.compile(r"\\?(O|𝒪|mathcal\{O\}|o|[Tt]heta|Θ|θ|Omega|Ω|Ω)\s*((?:\\left)?\(.*\))", re.S)
_KINDS = {
    **dict.fromkeys(("O", "𝒪", "mathcal{O}"), Kind.BIG_O),
    **dict.fromkeys(("Theta", "theta", "Θ", "θ"), Kind.THETA),
    "o": Kind.LITTLE_O,
}
_NAMES = {
    **{name.replace("_", ""): name for name in OBSERVABLES},
    **dict.fromkeys(("gap", "margin-gap"), "margin_gap"),
    **dict.fromkeys(("1-cos(angle)", "1-cosine"), "1-cos"),
    **dict.fromkeys(("|w|", "||w||", "‖w‖", "norm(w)"), "norm"),
}
_INFINITY = ("oo", "inf", "infinity", "∞", r"\infty")
_FORMS = "write it like margin_gap ~ 0.12/log(t), angle = O(1/log(t)) or margin_gap -> 0"


def parse_claim(text: str, number: int, values: Mapping[str, Any] | None = None) -> Claim:
    """The claim `claim-<number>`. Its t counts steps, or time for a flow."""
    try:
        clause = _clause(text, values or {})
    except InputError as error:
        raise InputError(f"claim {quoted(text)}: {error}") from None
    claim = Claim(f"claim-{number}", Origin.USER, "Your claim", (), [clause])
    return claim if clause.kind is Kind.LIMIT else _with_lead(claim, clause.right)


def _clause(text: str, values: Mapping[str, Any]) -> Clause:
    if len(text) > MAX_LENGTH:
        raise InputError(f"it is longer than {MAX_LENGTH} characters")
    relation = _RELATION.search(text)
    if relation is None:
        raise InputError(_FORMS)
    left = _observable(text[: relation.start()])
    right = text[relation.end() :].strip().removesuffix("$")
    if relation[1]:
        return _limit(left, right, values)
    if order := _ORDER.fullmatch(right):
        kind, right = _KINDS.get(order[1], Kind.OMEGA), _inside(order[2])
    elif relation[2]:
        kind = Kind.THETA if relation[2] == "≍" else Kind.EQUIVALENT
    else:
        raise InputError(f"after {relation[3]} comes O(...), o(...), Theta(...) or Omega(...)")
    rate = _formula(right, values)
    if rate.is_zero:
        raise InputError(f"nothing compares with 0; for a limit write {left.text} -> 0")
    return compare(left, kind, _term(rate))


def _observable(text: str) -> Side:
    name = re.sub(r"[\s_$\\]", "", text).lower().replace("−", "-").removesuffix("(t)")
    if name not in _NAMES:
        known = ", ".join(OBSERVABLES)
        raise InputError(f"the left side must be one of {known}, not {quoted(text.strip())}")
    return OBSERVABLES[_NAMES[name]]


def _inside(bracketed: str) -> str:
    """The argument of O(...), brackets and all, provided that nothing follows it."""
    depth = 0
    for character in bracketed[:-1]:
        depth += (character == "(") - (character == ")")
        if character == ")" and depth == 0:
            raise InputError("nothing may follow the closing bracket of the order")
    return bracketed


def _limit(left: Side, right: str, values: Mapping[str, Any]) -> Clause:
    if right.removeprefix("+").lower() in _INFINITY:
        inverse = Side(f"1/{left.text}", f"1/{left.latex}", lambda sample: 1 / left.of(sample))
        return compare(inverse, Kind.LIMIT, number(0))
    limit = _formula(right, values)
    if limit.has(T):
        raise InputError("a limit cannot depend on t; for a rate write ~")
    return compare(left, Kind.LIMIT, _term(limit))


def _formula(text: str, values: Mapping[str, Any]) -> sympy.Expr:
    # A stray u or x must not be taken for the variable, as it would be in a formula without t.
    formula = parse_formula(f"r(t) = {text}", T) if text else parse_formula(text, T)
    if given := {s.name: values[s.name] for s in formula.free_symbols - {T} if s.name in values}:
        numbers = {name: parse_formula(str(value)) for name, value in given.items()}
        formula = bounded(rebuild, formula, numbers)
    if unknown := sorted(symbol.name for symbol in formula.free_symbols - {T}):
        raise InputError(f"the right side must be a formula in t, and {unknown[0]} has no value")
    return formula


def _with_lead(claim: Claim, right: Side) -> Claim:
    """A rate such as 1/log(t)**2 + 1e-15 has an onset of its own, which no run can foresee."""
    (rate,) = right.rates()
    lead = asymptote(rate) if rate.has(sympy.Add, sympy.Max, sympy.Min, sympy.Piecewise) else None
    if lead is None or lead.coefficient is None:
        return claim
    constant = sympy.Rational(str(lead.coefficient.evalf(DIGITS)))
    part = _term(constant * lead.scale.xreplace({S: sympy.log(T)}))
    name = f"the share of the right side that is not its leading term, {part.text},"
    ratio = compile_expr(bounded(sympy.expand_mul, rate / part.rates()[0]), S)
    share = SmallParameter(name, lambda sample: ratio(sample.log_t) - 1)
    note = f"Only the leading term, {part.text}, is tested: the rest vanishes beside it."
    return replace(claim, small=[share], note=note)


def _term(formula: sympy.Expr) -> Side:
    """Evaluated from log t, and a power at a time, so that exp(-t) may underflow at no cost."""
    rate, text, latex = bounded(_prepared, formula)
    factors = (factor.as_base_exp() for factor in sympy.Mul.make_args(rate))
    powers = [[compile_expr(part, S) for part in factor] for factor in factors]

    def evaluate(log_t: arb) -> arb:
        return math.prod((base(log_t) ** power(log_t) for base, power in powers), start=arb(1))

    with precision(64):
        if not any(evaluate(arb(probe)).is_finite() for probe in PROBES):
            raise InputError("the right side is not a real number for large t")
    return Side(text, latex, lambda sample: evaluate(sample.log_t), rates=lambda: [rate])


def _prepared(formula: sympy.Expr) -> tuple[sympy.Expr, str, str]:
    """The formula in log t; then the text and the LaTeX."""
    shown = formula.xreplace({r: _as_typed(r) for r in formula.atoms(sympy.Rational)})
    text = sympy.sstr(shown, full_prec=False)
    return formula.xreplace({T: sympy.exp(S)}), text, sympy.latex(shown)


def _as_typed(value: sympy.Rational) -> sympy.Expr:
    """31/250 reads better as 0.124."""
    return sympy.Float(value, 15) if value.q > 9 and 10**15 % value.q == 0 else value
