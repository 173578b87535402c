"""The expressions of which the claims are made."""

import sympy
from flint import arb, ctx

from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U
from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claims.base import Clause, Kind
from asymptotics.predict.growth import Level
from asymptotics.predict.quantities import OBSERVABLES, Term, length
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

_FORMS = {
    Kind.LIMIT: ("{} -> {}", r"{} \to {}"),
    Kind.EQUIVALENT: ("{} ~ {}", r"{} \sim {}"),
    Kind.THETA: ("{} = Theta({})", r"{} = \Theta\left({}\right)"),
    Kind.BIG_O: ("{} = O({})", r"{} = O\left({}\right)"),
    Kind.LITTLE_O: ("{} = o({})", r"{} = o\left({}\right)"),
    Kind.OMEGA: ("{} = Omega({})", r"{} = \Omega\left({}\right)"),
}


def compare(left: Term, kind: Kind, right: Term) -> Clause:
    text, latex = _FORMS[kind]
    text, latex = text.format(left.text, right.text), latex.format(left.latex, right.latex)
    return Clause(kind, left.text, text, latex, left.of, right.of, left.parts)


def observable(name: str) -> Term:
    return OBSERVABLES[name]


def number(value: arb | int) -> Term:
    text = decimal(value, 12)
    return Term(text, latex_number(text), lambda _: arb(value))


def latex_number(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    return rf"{mantissa} \cdot 10^{{{exponent}}}" if exponent else text


def value_of(constant: sympy.Expr) -> arb:
    """To the current precision, and to 60 digits at least."""
    with precision(max(ctx.prec, 200)):
        return compile_expr(sympy.S(constant), U)(arb(0))


GAP, ANGLE = observable("margin_gap"), observable("angle")
OVER_LOG_T = Term("1/log(t)", r"\frac{1}{\log t}", lambda sample: 1 / sample.log_flow_time)


def level(setting: Setting, sample: Sample) -> Level:
    """g and f′(g), where dg/dt = L·(‖ŵ‖g)^(2−2/L)·exp(−f(g)) at depth L."""
    depth, log_time = setting.training.depth, sample.log_flow_time
    if depth > 1:
        log_time += arb(depth).log() - (2 - arb(2) / depth) * setting.geometry.gamma().log()
    return setting.growth.at(log_time)


def growth(setting: Setting) -> Term:
    return Term("g", "g", lambda sample: level(setting, sample).g)


def margin_scale(setting: Setting) -> Term:
    def scale(sample: Sample) -> arb:
        here = level(setting, sample)
        return 1 / (here.g * here.slope)

    return Term("1/(g f'(g))", r"\frac{1}{g f'(g)}", scale)


def residual(setting: Setting, g: Term) -> Term:
    """‖ρ‖, where w = g·ŵ + ρ."""
    inside = residual_in_span(setting, g)
    return Term(
        f"|w - {g.text} w_hat|",
        rf"\lVert w - {g.latex}\,\hat w \rVert",
        lambda sample: length([inside.of(sample), sample.off_span]),
        (lambda sample: sample.off_span, inside.of),
    )


def residual_in_span(setting: Setting, g: Term) -> Term:
    def size(sample: Sample) -> arb:
        return length([(sample.along - g.of(sample)) / setting.geometry.gamma(), sample.across])

    latex = rf"\lVert P_S (w - {g.latex}\,\hat w) \rVert"
    return Term(f"|P_S (w - {g.text} w_hat)|", latex, size)


def paper(item: str) -> str:
    return f"Nacson et al. 2019, {item}, as restated"
