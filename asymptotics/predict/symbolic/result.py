"""What a derivation holds, and its JSON."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import sympy

from asymptotics.predict.symbolic.printing import formula_text
from asymptotics.problem.tail import Tail

Kind: TypeAlias = Literal["super-polynomial", "polynomial", "outside", "undecided"]

S = sympy.Symbol("s", positive=True)
"""log t, in flow time."""
GAMMA = sympy.Symbol("gamma", positive=True)
"""The max margin, 1/‖ŵ‖. It enters g itself only at depth 2 and more."""

STATEMENTS = {
    "decreasing": "ℓ′ < 0 on the whole line",
    "vanishes": "ℓ and ℓ′ tend to 0 at +∞",
    "gradient-at-minus-infinity": "ℓ′ does not tend to 0 at −∞",
    "definition-1": "Definition 1: a strictly monotone loss",
    "super-polynomial": "u f′(u) → ∞",
    "increasing": "f′ > 0 for all large u",
    "non-oscillatory": "u f′(u) has a limit, finite or not",
    "assumption-1": "Assumption 1: a super-polynomial tail",
    "analytic": "f is analytic for all large u",
    "assumption-2": "Assumption 2: f⁽ᵏ⁺¹⁾/f′ = O(u⁻ᵏ) for every k",
    "slope-condition": "f′ = Ω(log(u)^(1+ε)/u) for some ε > 0",
    "slope-to-infinity": "f′ → ∞",
    "slope-to-zero": "f′ → 0",
    "slope-to-constant": "f′ tends to a positive constant",
    "slope-bounded": "f′ = Θ(1)",
    "concave": "f is concave for all large u",
    "sharp-laws": "u f′ → ∞ and f″/f′² → 0",
    "tight-exponential": "−ℓ′ = c·exp(−u), up to an exponentially small relative error",
    "rosset": "Rosset's condition: ℓ((1−ε)u)/ℓ(u) → ∞",
}
_STATUS = {True: "holds", False: "fails", None: "undecided"}


@dataclass(frozen=True)
class Fact:
    """One clause of an assumption. `holds` is None when it is undecided."""

    statement: str
    holds: bool | None
    detail: str = ""


@dataclass(frozen=True)
class Expansion:
    """Terms in s, largest first, and the size of what is left."""

    terms: tuple[sympy.Expr, ...]
    error: sympy.Expr


@dataclass(frozen=True)
class Conclusion:
    """What one theorem or law says of this tail. `rate` is in s."""

    id: str
    title: str
    applies: bool | None
    text: str
    latex: str = ""
    rate: sympy.Expr | None = None


@dataclass(frozen=True)
class Step:
    text: str
    latex: str


@dataclass(frozen=True)
class Case:
    """The derivation for one range of the parameters. `condition` is for SymPy to parse."""

    text: str
    condition: str
    latex: str
    derivation: "Derivation"


@dataclass(frozen=True)
class Derivation:
    """What follows from the tail alone. Rates are leading terms in `S`, or None."""

    tail: Tail
    depth: int = 1
    kind: Kind = "undecided"
    reason: str | None = None
    facts: Mapping[str, Fact] = field(
        default_factory=lambda: {key: Fact(text, None) for key, text in STATEMENTS.items()}
    )
    f_leading: sympy.Expr | None = None
    slope: sympy.Expr | None = None
    """The leading term of f′, in u."""
    q: sympy.Expr | None = None
    nu: sympy.Expr | None = None
    in_theorem_11: bool = False
    """Whether ν > 1/4."""
    curvature_order: int | None = None
    """-1, 0 or 1 as f′/u tends to 0, is bounded or is not: this ranks the margin law's terms."""
    g: sympy.Expr | None = None
    log_g: sympy.Expr | None = None
    margin_scale: sympy.Expr | None = None
    inverse_f: sympy.Expr | None = None
    g_expansion: Expansion | None = None
    conditions: tuple[str, ...] = ()
    """What the answer is subject to."""
    notes: tuple[str, ...] = ()
    """Why a rate is missing."""
    conclusions: tuple[Conclusion, ...] = ()
    steps: tuple[Step, ...] = ()
    cases: tuple[Case, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "tail": self._tail_json(),
            "rates": self._rates_json(),
            "assumptions": [_fact_json(key, fact) for key, fact in self.facts.items()],
            "theorems": [{**vars(c), "rate": formula_text(c.rate)} for c in self.conclusions],
            "derivation": [dict(vars(step)) for step in self.steps],
            "cases": [_case_json(case) for case in self.cases],
        }

    def _tail_json(self) -> dict[str, Any]:
        optional = {
            "loss": formula_text(self.tail.loss),
            "name": self.tail.name,
            "understood": self.tail.understood,
            "f_leading": formula_text(self.f_leading),
            "reason": self.reason,
            "conditions": list(self.conditions),
            "q": formula_text(self.q),
            "depth": self.depth if self.depth > 1 else None,
        }
        return {
            "f": formula_text(self.tail.f),
            "class": self.kind,
            "max_margin": None if self.kind == "undecided" else self.kind == "super-polynomial",
            **{key: value for key, value in optional.items() if value},
        }

    def _rates_json(self) -> dict[str, Any]:
        names = ("g", "log_g", "margin_scale", "inverse_f")
        rates: dict[str, Any] = {name: formula_text(getattr(self, name)) for name in names}
        if self.g_expansion is not None:
            terms = [str(formula_text(term)) for term in self.g_expansion.terms]
            rates["g_expansion"] = " + ".join(terms).replace("+ -", "- ")
            rates["g_terms"] = terms
            rates["g_error"] = formula_text(self.g_expansion.error)
        return {**rates, "notes": list(self.notes)} if self.notes else rates


def _fact_json(key: str, fact: Fact) -> dict[str, Any]:
    status = _STATUS[fact.holds]
    text = f"{fact.statement}: {status}" + (f" ({fact.detail})" if fact.detail else "")
    return {"id": key, **vars(fact), "status": status, "text": text}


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


def _case_json(case: Case) -> dict[str, Any]:
    inner = case.derivation
    text = f"{case.text}: " + ". ".join(_case_summary(inner))
    head = {"condition": case.condition, "when": case.text, "latex": case.latex, "text": text}
    return head | {key: value for key, value in inner.to_json().items() if key != "cases"}
