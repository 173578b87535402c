"""The records of a derivation."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from asymptotics.predict.symbolic.printing import formula_text
from asymptotics.predict.symbolic.result import Case, Derivation, Fact
from verify.schema import theory


def theory_fields(d: Derivation) -> dict[str, Any]:
    """The fields of a result that come from the symbolic layer."""
    return {**_theory(d), "cases": list(map(_case, d.cases))}


def tail_echo(d: Derivation, classified: bool = True) -> theory.TailEcho:
    tail, kind = _tail(d), d.kind if classified else None
    return theory.TailEcho(tail.f, tail.loss, tail.name, tail.understood, kind)


def _theory(d: Derivation) -> dict[str, Any]:
    laws: list[Any] = [vars(c) | {"rate": formula_text(c.rate, d.tail)} for c in d.conclusions]
    return {
        "tail": _tail(d),
        "rates": _rates(d),
        "assumptions": [_fact(key, fact) for key, fact in d.facts.items()],
        "theorems": [theory.ConclusionRecord(**fields) for fields in laws],
        "derivation": [theory.StepRecord(**vars(step)) for step in d.steps],
    }


def _tail(d: Derivation) -> theory.TailRecord:
    return theory.TailRecord(
        f=formula_text(d.tail.f, d.tail),
        kind=d.kind,
        max_margin=None if d.kind == "undecided" else d.kind == "super-polynomial",
        understood=d.tail.understood,
        loss=formula_text(d.tail.loss, d.tail),
        name=d.tail.name,
        f_leading=formula_text(d.f_leading, d.tail),
        reason=d.reason or None,
        conditions=list(d.conditions),
        q=formula_text(d.q, d.tail),
        depth=int(d.depth) if d.is_deep and not d.of_model else None,
        of_model=d.of_model,
        renamed=dict(d.tail.renamed),
    )


def _rates(d: Derivation) -> theory.RatesRecord:
    text, expansion = partial(formula_text, tail=d.tail), d.g_expansion
    terms = [str(text(term)) for term in expansion.terms] if expansion else []
    return theory.RatesRecord(
        **{key: text(getattr(d, key)) for key in ("g", "log_g", "margin_scale", "inverse_f")},
        g_expansion=" + ".join(terms).replace("+ -", "- ") or None,
        g_terms=terms,
        g_error=text(expansion.error) if expansion else None,
        notes=list(d.notes),
        expansions={
            name: theory.ExpansionRecord([str(text(x)) for x in each.terms], str(text(each.error)))
            for name, each in d.expansions.items()
        },
    )


def _fact(key: str, fact: Fact) -> theory.FactRecord:
    status: Any = {True: "holds", False: "fails", None: "undecided"}[fact.holds]
    text = f"{fact.statement}: {status}" + (f" ({fact.detail})" if fact.detail else "")
    return theory.FactRecord(key, fact.statement, fact.holds, fact.detail, status, text)


def _case(case: Case) -> theory.CaseRecord:
    return theory.CaseRecord(
        **_theory(case.derivation),
        condition=case.condition,
        when=case.text,
        latex=case.latex,
        text=f"{case.text}: " + ". ".join(_case_summary(case.derivation)),
    )


def _case_summary(d: Derivation) -> Iterator[str]:
    """Enough to tell a case from its neighbours."""
    yield f"{d.kind}: {d.reason}" if d.reason else d.kind
    growth = {"log g": d.log_g} if d.g is None else {"g": d.g}
    for name, rate in (growth | {"1/(g f′(g))": d.margin_scale}).items():
        if rate is not None:
            yield f"{name} ~ {rate}"
    found = {c.id: c.text for c in d.conclusions if c.applies}
    if numbers := [name.removeprefix("theorem-") for name in found if "theorem" in name]:
        yield "theorems that apply: " + ", ".join(numbers)
    yield from (found[name] for name in ("margin-law", "angle-law") if name in found)
