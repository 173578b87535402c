"""What the laws of a run imply about another claim, by comparing their rates as t → ∞.

The comparison is symbolic, so it sees a term however late it takes over.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import sympy

from asymptotics.predict.asymptote import Asymptote, asymptote
from asymptotics.predict.claim import Claim, Clause, Kind
from verify.judge.decision import VERDICTS
from verify.judge.thresholds import EDGE
from verify.judge.trends import Trend
from verify.schema.verdicts import Verdict

FUNCTIONS: Mapping[str, tuple[str, Callable[[sympy.Expr], sympy.Expr]]] = {
    "distance": ("angle", lambda angle: 2 * sympy.sin(angle / 2)),
    "1-cos": ("angle", lambda angle: 2 * sympy.sin(angle / 2) ** 2),
}
"""The quantities that are increasing functions of one that has a law."""
TRENDS: Mapping[Kind, tuple[Trend, Trend, Trend]] = {
    Kind.EQUIVALENT: (Trend.VANISHES, Trend.SETTLES, Trend.GROWS),
    Kind.THETA: (Trend.VANISHES, Trend.SWINGS, Trend.GROWS),
    Kind.BIG_O: (Trend.VANISHES, Trend.FALLS, Trend.UNKNOWN),
    Kind.LITTLE_O: (Trend.VANISHES, Trend.VANISHES, Trend.UNKNOWN),
    Kind.OMEGA: (Trend.UNKNOWN, Trend.RISES, Trend.GROWS),
}
"""By a law's kind: what measured/claimed does, as law/claimed vanishes, is bounded or grows."""


@dataclass(frozen=True)
class Expectation:
    verdict: Verdict
    """Inconclusive if it turns on a constant that the run has not yet fixed."""
    claim: Claim
    law: Clause


def expectation(clause: Clause, laws: Iterable[Claim], tolerance: float) -> Expectation | None:
    """From the first law that implies the clause or contradicts it."""
    kind, rates = _as_rate(clause)
    for claim in laws if rates else ():
        for law in claim.clauses:
            known, values = _as_rate(law)
            ends = _in_terms_of(clause.left.text, law.left.text, known, values)
            leads = [asymptote(value, rates[0]) for value in ends]
            found = {_verdict(known, lead, kind, tolerance) for lead in leads}
            if found - {None}:
                sure = len(found) == 1 and not (
                    found == {Verdict.REFUTED} and _straddle(leads, kind)
                )
                return Expectation((sure and found.pop()) or Verdict.INCONCLUSIVE, claim, law)
    return None


def _straddle(leads: list[Asymptote | None], kind: Kind) -> bool:
    """Whether the ends of a constant's range lie on both sides of the one that is claimed."""
    level = (lead.coefficient for lead in leads if lead and not lead.growth and lead.coefficient)
    return kind is Kind.EQUIVALENT and len({bool(ratio > 1) for ratio in level}) > 1


def _as_rate(clause: Clause) -> tuple[Kind, list[sympy.Expr]]:
    """A limit is an equivalence, or o(1) if it is zero."""
    rates = list(clause.right.rates())
    if clause.kind is not Kind.LIMIT:
        return clause.kind, rates
    return (Kind.LITTLE_O, [sympy.S.One]) if rates == [0] else (Kind.EQUIVALENT, rates)


def _in_terms_of(
    wanted: str, given: str, kind: Kind, rates: list[sympy.Expr]
) -> Iterator[sympy.Expr]:
    reciprocal = wanted.startswith("1/") and kind in (Kind.EQUIVALENT, Kind.THETA)
    wanted = wanted.removeprefix("1/") if reciprocal else wanted
    base, function = FUNCTIONS.get(wanted, (wanted, lambda rate: rate))
    for rate in rates if given in (wanted, base) and kind in TRENDS else ():
        if given != wanted:
            rate = function(rate) if kind is not Kind.LITTLE_O or rate != 1 else rate
        yield 1 / rate if reciprocal else rate


def _verdict(law: Kind, lead: Asymptote | None, claimed: Kind, tolerance: float) -> Verdict | None:
    if lead is None:
        return None
    trend = TRENDS[law][lead.growth + 1]
    if trend is Trend.SETTLES and claimed is Kind.EQUIVALENT and lead.coefficient is not None:
        room = tolerance - abs(lead.coefficient - 1)
        if abs(room) < EDGE:
            return Verdict.INCONCLUSIVE
        return Verdict.CONFIRMED if room > 0 else Verdict.REFUTED
    return VERDICTS[trend].get(claimed)
