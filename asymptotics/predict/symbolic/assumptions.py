"""The class of a tail, and the clauses of the paper's assumptions that concern large u.

Each clause is a question about a leading term. Two need a word.

Assumption 2 is about every derivative. An exp-log function that lies between two powers of u loses
a factor of u or more with each derivative, so without oscillations the clause for f″ implies all
the rest. With oscillations, the first few are tried, and the assumption fails or is left undecided.

ℓ is bounded below when exp(−f) is integrable, which is read off the scale
1/(u·log u·log log u···): the first logarithm whose coefficient in f is not 1 decides.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import sympy

from asymptotics.formula.parser import U
from asymptotics.predict.symbolic.germ import Germ, Truncation, order
from asymptotics.predict.symbolic.result import STATEMENTS, Fact, TailClass
from asymptotics.series.constants import ONE, oscillates, sign, to_sympy
from asymptotics.series.elementary import power
from asymptotics.series.errors import ChangesSign, Shallow, Undecidable
from asymptotics.series.monomial import UNIT, Monomial, X, compare, iterated_log
from asymptotics.series.series import Series

Finding: TypeAlias = tuple[bool | None, str]
_DERIVATIVES_TRIED = 4


def _like(name: str, series: Series) -> str:
    if series.error is not None and not series.terms:
        return f"{name} = O({series.error.to_sympy(U)})"
    return f"{name} ~ {series.terms[0].to_sympy(U)}" if series.terms else f"{name} = 0"


def _increasing(truncation: Truncation) -> Finding:
    try:
        return truncation.derivative().sign() > 0, _like("f′", truncation.derivative())
    except ChangesSign:
        return False, _like("f′", truncation.derivative()) + ", which changes sign for ever"


def _super_polynomial(truncation: Truncation) -> Finding:
    return order(truncation.rate) > 0 and _increasing(truncation)[0], _like("u f′", truncation.rate)


def _non_oscillatory(truncation: Truncation) -> Finding:
    size, detail = order(truncation.rate), _like("u f′", truncation.rate)
    if size < 0 or not truncation.rate.oscillates:
        return True, detail
    try:
        return size > 0 and truncation.rate.sign() != 0, detail
    except ChangesSign:
        return False, detail


def _vanishes(truncation: Truncation) -> Finding:
    if truncation.f.is_bounded() or truncation.f.sign() < 0:
        grows = "grows" if not truncation.f.is_bounded() else "does not tend to 0"
        return False, f"the gradient {grows}, so the loss is unbounded below"
    rest, k = truncation.f, 1
    while True:
        excess = rest.times(ONE, iterated_log(k) ** -ONE).plus(-ONE)
        if not excess.is_small():
            integrable = excess.sign() > 0
            return integrable, "" if integrable else "the loss is unbounded below"
        rest, k = rest - truncation.effort.term(ONE, iterated_log(k)), k + 1


def _assumption_2(truncation: Truncation) -> Finding:
    inverse = power(truncation.derivative(), -ONE)
    for k in range(1, _DERIVATIVES_TRIED if truncation.germ.may_oscillate else 2):
        ratio = (truncation.derivative(k + 1) * inverse).times(ONE, X ** (ONE * k))
        if not ratio.is_bounded():
            return False, _like("u f″/f′" if k == 1 else f"u^{k} f^({k + 1})/f′", ratio)
    if truncation.germ.may_oscillate:
        return None, f"f may oscillate; the bound holds for k < {_DERIVATIVES_TRIED}"
    return True, ""


def _slope_condition(truncation: Truncation) -> Finding:
    detail = _like("u f′", truncation.rate)
    if not _super_polynomial(truncation)[0]:
        return False, detail
    logarithm = truncation.effort.series(truncation.rate.lead.monomial.log())
    excess = logarithm.times(ONE, iterated_log(2) ** -ONE).plus(-ONE)
    return not excess.is_small() and excess.sign() > 0, detail


def _slope(truncation: Truncation, size: int, steady: bool = False) -> Finding:
    slope = truncation.derivative()
    holds = order(slope) == size and (size < 0 or _increasing(truncation)[0])
    return holds and not (steady and slope.oscillates), _like("f′", slope)


def _concave(truncation: Truncation) -> Finding:
    try:
        return truncation.derivative(2).sign() <= 0, _like("f″", truncation.derivative(2))
    except ChangesSign:
        return False, "f″ changes sign for ever"


def _sharp_laws(truncation: Truncation) -> Finding:
    if not _super_polynomial(truncation)[0]:
        return False, _like("u f′", truncation.rate)
    ratio = truncation.derivative(2) * power(truncation.derivative(), -2 * ONE)
    return ratio.is_small(), _like("f″/f′²", ratio)


def tight_exponent(truncation: Truncation) -> sympy.Expr | None:
    """ν, if f is u^ν plus a constant, give or take exp(−μ·u^ν) for some μ > 0."""
    if order(truncation.f) <= 0 or truncation.f.oscillates:
        return None
    c, monomial = truncation.f.lead
    logarithm = monomial.log()
    if len(logarithm) > 1 or compare(logarithm[0].monomial, iterated_log(1)) or sign(c - ONE):
        return None
    for c, m in truncation.f.terms[1:]:
        if (oscillates(c) or compare(m, UNIT)) and not _is_tiny(m, monomial):
            return None
    if truncation.f.error is not None and not _is_tiny(truncation.f.error, monomial):
        raise Shallow("the terms that were computed are all exponentially small")
    return to_sympy(monomial.powers[0])


def _is_tiny(m: Monomial, scale: Monomial) -> bool:
    return m.growth() < 0 and compare(m.log()[0].monomial, scale) >= 0


def _rosset(truncation: Truncation) -> Finding:
    if not _vanishes(truncation)[0]:
        return False, "the loss does not tend to 0"
    if _super_polynomial(truncation)[0]:
        return True, "it follows from u f′ → ∞"
    if truncation.rate.is_bounded():
        return False, "the ratio stays bounded, as u f′ does"
    return None, "u f′ oscillates"


_QUESTIONS: dict[str, Callable[[Truncation], Finding]] = {
    "vanishes": _vanishes,
    "super-polynomial": _super_polynomial,
    "increasing": _increasing,
    "non-oscillatory": _non_oscillatory,
    "analytic": lambda truncation: (truncation.f is not None, ""),
    "assumption-2": _assumption_2,
    "slope-condition": _slope_condition,
    "slope-to-infinity": partial(_slope, size=1),
    "slope-to-zero": partial(_slope, size=-1),
    "slope-to-constant": partial(_slope, size=0, steady=True),
    "slope-bounded": partial(_slope, size=0),
    "concave": _concave,
    "sharp-laws": _sharp_laws,
    "tight-exponential": lambda truncation: (tight_exponent(truncation) == 1, ""),
    "rosset": _rosset,
}
PARTS = {
    "definition-1": ("decreasing", "vanishes", "gradient-at-minus-infinity"),
    "assumption-1": ("definition-1", "super-polynomial", "increasing", "non-oscillatory"),
}


def tail_findings(germ: Germ) -> dict[str, Finding]:
    """Every clause about large u. One that cannot be settled is undecided, with the reason."""
    findings: dict[str, Finding] = {}
    for key, question in _QUESTIONS.items():
        try:
            findings[key] = germ.ask(question, most=13)
        except Undecidable as error:
            findings[key] = (None, str(error))
    return findings


def collect_facts(findings: Mapping[str, Finding]) -> dict[str, Fact]:
    facts = {key: Fact(text, *findings.get(key, (None, ""))) for key, text in STATEMENTS.items()}
    for key, parts in PARTS.items():
        values = [facts[part].holds for part in parts]
        holds = False if False in values else None if None in values else True
        unmet = [facts[part].statement for part in parts if facts[part].holds is holds]
        facts[key] = Fact(STATEMENTS[key], holds, "" if holds else "; ".join(unmet))
    return facts


def classify(
    germ: Germ, facts: Mapping[str, Fact]
) -> tuple[TailClass, str | None, sympy.Expr | None]:
    """The class, the reason if no law applies, and q for a polynomial tail."""
    needed = [facts[key] for key in ("decreasing", "vanishes", "increasing", "non-oscillatory")]
    for fact in needed:
        if fact.holds is False:
            cause = "" if fact in needed[:2] else "the tail oscillates: "
            return "outside", cause + fact.detail, None
    for fact in (*needed, facts["super-polynomial"]):
        if fact.holds is None:
            return "undecided", f"could not decide whether {fact.statement}: {fact.detail}", None
    if facts["super-polynomial"].holds:
        return "super-polynomial", None, None
    q = germ.ask(lambda truncation: truncation.rate.lead.coefficient)
    if sign(q - ONE) > 0:
        return "polynomial", None, to_sympy(q)
    reason = "u f′ → 1: the loss tends to 0 more slowly than any power, which no law here covers"
    return "outside", reason, None
