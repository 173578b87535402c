"""One derivation, for a tail with no parameters or with its parameters at one point.

The class comes first and each rate after it stands alone: one that cannot be derived, fails its
check or runs out of time is left out with a note, and the rest is kept.
"""

from collections.abc import Callable
from dataclasses import replace

import sympy

from asymptotics.predict.symbolic import rates
from asymptotics.predict.symbolic.assumptions import (
    classify,
    collect_facts,
    tail_findings,
    tight_exponent,
)
from asymptotics.predict.symbolic.check import NumericalCheck
from asymptotics.predict.symbolic.germ import Germ, Truncation, order
from asymptotics.predict.symbolic.result import Derivation
from asymptotics.predict.symbolic.steps import steps
from asymptotics.predict.symbolic.whole_line import examine_loss
from asymptotics.predict.terms.of_tail import expansions
from asymptotics.predict.theorems import conclusions_for
from asymptotics.series.constants import ONE, sign
from asymptotics.series.errors import NotReal, Undecidable
from asymptotics.series.monomial import X
from asymptotics.series.series import Series


def analyse(blank: Derivation, terms: int, germ_of: Callable[[sympy.Expr], Germ]) -> Derivation:
    """Fill in a derivation that has only its tail and depth, with this many terms of g."""
    try:
        result = _analyse(blank, terms, germ_of)
    except NotReal as error:
        result = replace(blank, kind="outside", reason=f"not real for large u: {error}")
    except Undecidable as error:
        result = replace(blank, reason=str(error))
    except RecursionError:
        result = replace(blank, reason="its constants are nested too deeply")
    return with_conclusions(result)


def with_conclusions(result: Derivation) -> Derivation:
    """The derivation with its conclusions and steps filled in."""
    if not result.cases:
        result = replace(result, conclusions=conclusions_for(result))
    return replace(result, steps=steps(result))


def _analyse(blank: Derivation, terms: int, germ_of: Callable[[sympy.Expr], Germ]) -> Derivation:
    findings, conditions = examine_loss(blank.tail, germ_of)
    decreasing, defect = findings["decreasing"]
    if blank.tail.f is None or not decreasing:
        return replace(blank, kind="outside", reason=defect, facts=collect_facts(findings))
    germ = germ_of(blank.tail.f)
    germ.ask(lambda truncation: truncation.f)
    facts = collect_facts(tail_findings(germ) | findings)
    kind, reason, q = classify(germ, facts)
    check = NumericalCheck(germ, blank)
    result = replace(
        blank,
        kind=kind,
        reason=reason,
        q=q,
        facts=facts,
        conditions=conditions,
        f_leading=_checked(germ, check, "f_leading", 0),
        slope=_checked(germ, check, "slope", 1),
    )
    if kind in ("outside", "undecided"):
        return result
    return _with_rates(_with_regime(result, germ), germ, check, terms)


def _checked(germ: Germ, check: NumericalCheck, name: str, k: int) -> sympy.Expr:
    """The leading term of f's k-th derivative."""

    def question(truncation: Truncation) -> Series | None:
        series = truncation.derivative(k)
        return series if series.oscillates or series.sign() else None

    series = germ.ask(question)
    return check.leading(name, series) if series else sympy.S.Zero


def _with_regime(result: Derivation, germ: Germ) -> Derivation:
    if result.kind != "super-polynomial":
        return result
    curvature = germ.ask(lambda truncation: order(truncation.derivative().times(ONE, X**-ONE)))
    if result.facts["tight-exponential"].holds is None or (nu := germ.ask(tight_exponent)) is None:
        return replace(result, curvature_order=curvature)
    in_range = germ.ask(lambda truncation: sign(truncation.f.lead.monomial.powers[0] - ONE / 4) > 0)
    return replace(result, curvature_order=curvature, nu=nu, in_theorem_11=in_range)


def _with_rates(result: Derivation, germ: Germ, check: NumericalCheck, terms: int) -> Derivation:
    g = rates.growth(germ, result)
    leading = {
        "log_g": ("log g", g.logarithm),
        "margin_scale": ("1/(g f′(g))", lambda: rates.margin_scale(g)),
        "g": ("g", g.value),
        "inverse_f": ("f⁻¹", rates.Root(germ, lambda truncation: truncation.steady_f).value),
    }
    if result.kind != "super-polynomial":
        del leading["margin_scale"]
    notes = []
    for name, (label, series) in leading.items():
        try:
            result = replace(result, **{name: check.leading(name, series())})
        except Undecidable as error:
            notes.append(f"no formula for {label}: {error}")
    if terms > 1:
        try:
            shown, working = rates.expansion(g, terms)
            check.expansion(working, shown.terms[-1])
            result = replace(result, g_expansion=shown)
        except Undecidable as error:
            notes.append(f"no formula for the expansion of g: {error}")
    if (
        terms > 1
        and result.holds("sharp-laws")
        and not (result.is_deep or result.of_model or germ.parameters)
    ):
        result = replace(result, expansions=expansions(germ, terms))
    if result.g_expansion is not None and len(result.g_expansion.terms) < terms:
        notes += ["g has no further terms: the rest depends on the start of the run, or oscillates"]
    return replace(result, notes=tuple(notes))
