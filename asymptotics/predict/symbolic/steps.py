"""A derivation in words and LaTeX, a sentence and a formula to a step."""

from collections.abc import Iterator

import sympy

from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.symbolic.result import GAMMA, Derivation, Step

_CLASSES = {
    "super-polynomial": "The tail is super-polynomial, so the direction tends to the max margin.",
    "polynomial": "The tail is polynomial, so the direction need not tend to the max margin.",
}


def steps(derivation: Derivation) -> tuple[Step, ...]:
    if derivation.cases:
        return (*_setting(derivation), *_cases(derivation))
    laws = []
    for c in (c for c in derivation.conclusions if c.applies and c.latex):
        source = ", as restated" if "theorem" in c.id else " (formal)"
        conditions = "".join(c.text.partition("; ")[1:])
        laws.append(Step(f"{c.title}{source}{conditions}.", c.latex))
    return (*_setting(derivation), *_rates(derivation), *laws)


def _setting(d: Derivation) -> Iterator[Step]:
    if d.tail.loss is not None:
        yield Step("The loss, as a function of the margin.", rf"\ell(u) = {latex(d.tail.loss)}")
    if d.tail.f is not None:
        formula = rf"-\ell'(u) = e^{{-f(u)}}, \qquad f(u) = {latex(d.tail.f)}"
        yield Step("For large margins, the tail gives the derivative of the loss.", formula)


def _rates(d: Derivation) -> Iterator[Step]:
    if d.kind not in _CLASSES:
        return
    limit = r"\infty" if d.q is None else latex(d.q)
    yield Step(_CLASSES[d.kind], rf"f'(u) \sim {latex(d.slope)}, \qquad u f'(u) \to {limit}")
    power = 2 - 2 / sympy.Rational(d.depth)
    layers = f"{_pace(d, power)} " if d.is_deep or d.of_model else ""
    yield Step("The growth function solves an ODE in flow time.", rf"\dot g = {layers}e^{{-f(g)}}")
    yield Step("Separate the variables, and integrate by parts.", _log_time(d, power))
    if d.g_expansion is not None:
        terms = " + ".join(map(latex, d.g_expansion.terms)).replace("+ -", "-")
        error = latex(d.g_expansion.error)
        yield Step("Invert the series.", rf"g = {terms} + O\left({error}\right)")
    elif d.g is not None:
        yield Step("Invert the series, to leading order.", rf"g \sim {latex(d.g)}")
    elif d.log_g is not None:
        text = "Invert the series; it gives a closed leading term for the logarithm only."
        yield Step(text, rf"\log g \sim {latex(d.log_g)}")
    if d.margin_scale is not None:
        formula = rf"\frac{{1}}{{g f'(g)}} \sim {latex(d.margin_scale)}"
        yield Step("This sets the scale of the margin gap.", formula)


def _pace(d: Derivation, power: sympy.Expr) -> str:
    """The factor on exp(−f(g)) in g′."""
    if not d.of_model:
        return rf"{d.depth} (g/\gamma)^{{{latex(power)}}}"
    factor, of_gamma = map(sympy.Rational, d.gain)
    return latex(factor * GAMMA**of_gamma * sympy.Symbol("g") ** power)


def _log_time(d: Derivation, power: sympy.Expr) -> str:
    layers = rf" - \log\left({_pace(d, power)}\right)" if power or d.of_model else ""
    if d.q is not None:
        rest = rf" + \log g - \log\left({latex(d.q + 1 - power)}\right) + o(1)"
    else:
        rest = r" - \log f'(g) + " + ("o(1)" if d.facts["sharp-laws"].holds else "O(1)")
    return rf"s = \log t = f(g){layers}{rest}"


def _cases(d: Derivation) -> Iterator[Step]:
    for number, case in enumerate(d.cases, 1):
        yield Step(f"Case {number} of {len(d.cases)}: {case.derivation.kind}.", case.latex)
        yield from case.derivation.steps[len(list(_setting(d))) :]
