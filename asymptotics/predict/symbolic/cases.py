"""A tail with parameters: the user's assumptions, and one derivation for each case."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import sympy

from asymptotics.errors import InputError
from asymptotics.formula.functions import rebuild
from asymptotics.formula.parser import U, parse_formula
from asymptotics.numerics.deadline import Deadline
from asymptotics.predict.symbolic.analysis import analyse, with_conclusions
from asymptotics.predict.symbolic.germ import Germ
from asymptotics.predict.symbolic.printing import formula_text, latex
from asymptotics.predict.symbolic.result import Case, Derivation, Fact
from asymptotics.problem.tail import Tail, parameter_named
from asymptotics.series.cells import Cell, Decomposition, ParameterPoint, ParameterRange, factors
from asymptotics.series.constants import Decisions
from asymptotics.series.errors import Undecidable

_SIGNS = re.compile("([<>=!]=|[<>=≤≥≠])")
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "!=", "=": "=="}
_FORMULAS = ("q", "nu", "g", "log_g", "margin_scale", "inverse_f", "f_leading", "slope")


def read_assumptions(texts: Iterable[str], tail: Tail) -> tuple[list[sympy.Rel], list[str]]:
    """From texts such as "0<a<1" or "a>0, b>a": the inequalities on the free parameters, and a
    sentence for each value that an assumption was checked against.
    """
    values = dict(tail.values)
    meaning = values | {x.name: x for x in tail.parameters}
    relations, checked = [], []
    for text, sides, signs in _chains(texts):
        typed = {x.name for side in sides for x in side.free_symbols}
        names = {name: parameter_named(name, meaning) for name in sorted(typed)}
        given = ", ".join(f"{name} = {values[name]}" for name in values if name in names.values())
        sides = [rebuild(side, {x: meaning[name] for x, name in names.items()}) for side in sides]
        chain = list(map(sympy.Rel, sides, sides[1:], signs))
        if sympy.false in chain:
            raise InputError(f"the assumption {text!r} is never true{given and ' with '}{given}")
        relations += [relation for relation in chain if relation is not sympy.true]
        checked += [f"the assumption {text} is checked with {given}"] if given else []
    return relations, checked


def assumed_names(texts: Iterable[str]) -> set[str]:
    return {x.name for _, sides, _ in _chains(texts) for side in sides for x in side.free_symbols}


def _chains(texts: Iterable[str]) -> Iterator[tuple[str, list[sympy.Expr], list[str]]]:
    """Each assumption, with its sides and the signs between them."""
    for clause in (each.strip() for text in texts for each in re.split(r",|;|&+|\band\b", text)):
        parts = [part.strip() for part in _SIGNS.split(clause)]
        if len(parts) < 3 or not all(parts):
            raise InputError(f"cannot read the assumption {clause!r}: write it like nu>0 or 0<a<1")
        # With u beside it, a lone x or z is read as a parameter and not as the variable.
        sides = [parse_formula(f"u + ({side})") - U for side in parts[::2]]
        yield clause, sides, [_SPELLINGS.get(sign, sign) for sign in parts[1::2]]


def derive_cases(
    blank: Derivation, terms: int, constraints: Sequence[sympy.Rel], seconds: float
) -> Derivation:
    """The series work stops itself after this much processor time."""
    deadline = Deadline(seconds, time.process_time)

    def at(point: ParameterPoint) -> tuple[Derivation, list[sympy.Expr]]:
        """The answer, and the parameters' expressions on whose signs it rests."""
        decisions: Decisions = {}
        derivation = analyse(blank, terms, lambda f: Germ(f, point, decisions, deadline))
        return derivation, [e for c in decisions.values() for e in _extremes(c.formula)]

    if not blank.tail.parameters:
        return at(ParameterPoint())[0]
    try:
        cells = Decomposition(blank.tail.parameters, constraints, at, _covers).cells()
    except Undecidable as error:
        return with_conclusions(replace(blank, reason=str(error)))
    if not cells:
        raise InputError("no value of the parameters meets all the assumptions")
    cases = tuple(_case(cell, blank.tail) for cell in cells)
    if len(cells) == 1:
        return replace(cells[0].answer, cases=cases)
    return with_conclusions(replace(_shared(blank, cells), cases=cases))


def _extremes(decision: sympy.Expr) -> Iterator[sympy.Expr]:
    """Expressions without oscillations that settle this one: a + b·sin(u) gives a ± b and b."""
    for factor in factors(decision) if decision.has(U) else [decision]:
        sines, height = factor.atoms(sympy.sin, sympy.cos), sympy.Dummy()
        line = factor.xreplace(dict.fromkeys(sines, height))
        if not factor.has(U):
            yield factor
        elif len(sines) == 1 and not line.diff(height).has(height):
            yield from (line.subs(height, peak) for peak in (-1, 1))
            yield line.diff(height)
        elif factor.free_symbols != {U}:
            raise Undecidable("the answer depends on the size of an oscillation: give it a value")


def _covers(general: Derivation, cell: Cell[Derivation]) -> bool:
    special = cell.answer
    if general.kind != special.kind:
        return False
    if general.kind in ("outside", "undecided"):
        return general.reason == special.reason
    return _regime(general) == _regime(special) and all(
        cell.point.agree(a, b) for a, b in zip(_formulas(general), _formulas(special), strict=True)
    )


def _regime(d: Derivation) -> tuple[object, ...]:
    return (
        [(c.id, c.applies) for c in d.conclusions],
        d.curvature_order,
        d.conditions,
        *(fact.holds for key, fact in d.facts.items() if key != "concave"),
    )


def _formulas(d: Derivation) -> list[sympy.Expr | None]:
    expansion = d.g_expansion and [sympy.Add(*d.g_expansion.terms), d.g_expansion.error]
    return [getattr(d, name) for name in _FORMULAS] + (expansion or [None, None])


def _shared(blank: Derivation, cells: Sequence[Cell[Derivation]]) -> Derivation:
    """What all the cases have in common."""
    answers = [cell.answer for cell in cells]
    formulas = {name: _common_formula(name, cells) for name in _FORMULAS}
    facts = {key: _common_fact([a.facts[key] for a in answers]) for key in blank.facts}
    conditions = tuple(c for c in answers[0].conditions if all(c in a.conditions for a in answers))
    shared = replace(blank, facts=facts, conditions=conditions, **formulas)  # type: ignore[arg-type]
    if len({a.kind for a in answers}) > 1:
        return replace(shared, reason="it depends on the parameters (see the cases)")
    reasons = dict.fromkeys(a.reason for a in answers if a.reason)
    return replace(shared, kind=answers[0].kind, reason="; or ".join(reasons) or None)


def _common_formula(name: str, cells: Sequence[Cell[Derivation]]) -> sympy.Expr | None:
    for candidate in dict.fromkeys(getattr(cell.answer, name) for cell in cells):
        if all(cell.point.agree(candidate, getattr(cell.answer, name)) for cell in cells):
            return candidate
    return None


def _common_fact(facts: Sequence[Fact]) -> Fact:
    if len({fact.holds for fact in facts}) > 1:
        return replace(facts[0], holds=None, detail="it depends on the parameters")
    return facts[0] if len(set(facts)) == 1 else replace(facts[0], detail="")


def _case(cell: Cell[Derivation], tail: Tail) -> Case:
    chains = [chain for span in cell.spans if (chain := _chain(span))]
    relations = [
        sympy.Rel(chain[k - 1], chain[k + 1], chain[k], evaluate=False)
        for chain in chains
        for k in range(1, len(chain), 2)
    ]
    signs = {"<=": r"\le", ">=": r"\ge", "==": "=", "<": "<", ">": ">"}
    text = " and ".join(" ".join(map(str, chain)).replace("==", "=") for chain in chains)
    tex = r", \quad ".join(
        " ".join(signs[x] if isinstance(x, str) else latex(x) for x in chain) for chain in chains
    )
    parts = [str(formula_text(relation, tail)) for relation in relations]
    condition = parts[0] if len(parts) == 1 else " & ".join(f"({part})" for part in parts)
    return Case(text or "always", condition or "True", tex or r"\text{always}", cell.answer)


def _chain(span: ParameterRange) -> list[sympy.Expr | str]:
    """A span as it is written: 0 < a <= 1 is [0, "<", a, "<=", 1]."""
    low, high = ("<=" if closed else "<" for closed in span.closed)
    if span.is_boundary:
        return [span.parameter, "==", span.low]
    if span.high is None:
        return [] if span.low is None else [span.parameter, low.replace("<", ">"), span.low]
    return ([] if span.low is None else [span.low, low]) + [span.parameter, high, span.high]
