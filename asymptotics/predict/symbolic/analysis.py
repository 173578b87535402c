"""One derivation, for a tail with no parameters or with its parameters at one point.

The class comes first and each rate after it stands alone: one that cannot be derived, fails its
check or runs out of time is left out with a note, and the rest is kept.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import sympy

from asymptotics.numerics.deadline import Deadline
from asymptotics.predict.symbolic import rates
from asymptotics.predict.symbolic.assumptions import (
    classify,
    collect_facts,
    tail_findings,
    tight_exponent,
)
from asymptotics.predict.symbolic.check import NumericalCheck
from asymptotics.predict.symbolic.germ import Germ, Truncation, order
from asymptotics.predict.symbolic.printing import formula_text
from asymptotics.predict.symbolic.result import Conclusion, Derivation, Expansion
from asymptotics.predict.symbolic.steps import steps
from asymptotics.predict.symbolic.whole_line import WholeLine, examine_loss
from asymptotics.problem.tail import Tail
from asymptotics.series.cells import ParameterPoint
from asymptotics.series.constants import ONE, Decisions, sign
from asymptotics.series.errors import NotReal, Shallow, Undecidable
from asymptotics.series.monomial import X
from asymptotics.series.series import Series


@dataclass(frozen=True)
class Request:
    tail: Tail
    terms: int
    depth: int
    deadline: Deadline
    conclusions: Callable[[Derivation], tuple[Conclusion, ...]]
    """What the theorems say of a derivation."""


def analyse(request: Request, point: ParameterPoint, decisions: Decisions) -> Derivation:
    """`decisions` receives the parameters' expressions on whose signs the result rests."""
    result = Derivation(request.tail, request.depth)
    try:
        result = _analyse(request, point, decisions, result)
    except NotReal as error:
        result = replace(result, kind="outside", reason=f"not real for large u: {error}")
    except Undecidable as error:
        result = replace(result, reason=str(error))
    except RecursionError:
        result = replace(result, reason="its constants are nested too deeply")
    return with_conclusions(request, result)


def with_conclusions(request: Request, result: Derivation) -> Derivation:
    """The derivation with its conclusions and steps filled in."""
    if not result.cases:
        result = replace(result, conclusions=request.conclusions(result))
    return replace(result, steps=steps(result))


def _analyse(
    request: Request, point: ParameterPoint, decisions: Decisions, blank: Derivation
) -> Derivation:
    def germ_of(formula: sympy.Expr) -> Germ:
        return Germ(formula, point, decisions, request.deadline)

    tail = request.tail
    line = WholeLine() if tail.loss is None else examine_loss(tail.loss, germ_of)
    if tail.f is None or line.findings["decreasing"][0] is False:
        defect = line.findings["decreasing"][1]
        if tail.f is not None and line.falls_late:
            defect += f"; to study large margins alone, give its tail, {formula_text(tail.f, tail)}"
        return replace(blank, kind="outside", reason=defect, facts=collect_facts(line.findings))
    germ = germ_of(tail.f)
    germ.ask(lambda truncation: truncation.f)
    facts = collect_facts(tail_findings(germ) | dict(line.findings))
    kind, reason, q = classify(germ, facts)
    check = NumericalCheck(germ, request.depth)
    result = replace(
        blank,
        kind=kind,
        reason=reason,
        q=q,
        facts=facts,
        conditions=line.conditions,
        f_leading=_checked(germ, lambda truncation: truncation.f, check.f),
        slope=_checked(germ, Truncation.derivative, check.slope),
    )
    if kind in ("outside", "undecided"):
        return result
    return _with_rates(_with_regime(result, germ), germ, check, request.terms)


def _checked(
    germ: Germ, pick: Callable[[Truncation], Series], check: Callable[[Series], sympy.Expr]
) -> sympy.Expr:
    def question(truncation: Truncation) -> Series:
        series = pick(truncation)
        if not series.terms and series.error is not None:
            raise Shallow("all the terms that were computed cancel")
        return series

    series = germ.ask(question)
    return check(series) if series.terms else sympy.S.Zero


def _with_regime(result: Derivation, germ: Germ) -> Derivation:
    if result.kind != "super-polynomial":
        return result
    curvature = germ.ask(lambda truncation: order(truncation.derivative().times(ONE, X**-ONE)))
    if result.facts["tight-exponential"].holds is None or (nu := germ.ask(tight_exponent)) is None:
        return replace(result, curvature_order=curvature)
    in_range = germ.ask(lambda truncation: sign(truncation.f.lead.monomial.powers[0] - ONE / 4) > 0)
    return replace(result, curvature_order=curvature, nu=nu, in_theorem_11=in_range)


def _with_rates(result: Derivation, germ: Germ, check: NumericalCheck, terms: int) -> Derivation:
    g = rates.growth(germ, result.depth)

    def expansion() -> Expansion:
        shown, series = rates.expansion(g, terms)
        check.expansion(series, shown.terms[-1])
        return shown

    jobs: dict[str, tuple[str, Callable[[], Any]]] = {
        "log_g": ("log g", lambda: check.log_g(g.logarithm()))
    }
    if result.kind == "super-polynomial":
        jobs["margin_scale"] = ("1/(g f′(g))", lambda: check.margin_scale(rates.margin_scale(g)))
    jobs["g"] = ("g", lambda: check.g(g.value()))
    jobs["inverse_f"] = ("f⁻¹", lambda: check.inverse_f(rates.inverse_of_f(germ).value()))
    if terms > 1:
        jobs["g_expansion"] = ("the expansion of g", expansion)
    for name, (label, job) in jobs.items():
        try:
            result = replace(result, **{name: job()})
        except Undecidable as error:
            result = replace(result, notes=(*result.notes, f"no formula for {label}: {error}"))
    if result.g_expansion is not None and len(result.g_expansion.terms) < terms:
        note = "g has no further terms: the rest depends on the start of the run, or oscillates"
        result = replace(result, notes=(*result.notes, note))
    return result
