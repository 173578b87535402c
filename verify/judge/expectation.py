"""What the laws of a run imply about another claim, by comparing their rates as t → ∞.

The comparison is symbolic, so it sees a term however late it takes over.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import sympy
from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict.asymptote import Asymptote, as_float, asymptote
from asymptotics.predict.claim import BOUNDS, Claim, Clause, Kind, Origin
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
    limits: tuple[float, ...] = ()
    """The ends of the range of the ratio's limit, if it has a constant one."""

    def admits(self, limit: arb | None, error: arb | None) -> bool:
        """Whether a measured limit agrees with them."""
        if limit is None or error is None or not self.limits:
            return True
        room = error + EDGE * abs(limit)
        return not (limit + room < min(self.limits) or limit - room > max(self.limits))


def expectation(clause: Clause, laws: Iterable[Claim], tolerance: float) -> Expectation | None:
    """From the first law that implies the clause or contradicts it."""
    kind, rates = _as_rate(clause)
    for claim in laws if rates and rates != [0] and not clause.left.is_own else ():
        for law in claim.clauses:
            known, values = _as_rate(law)
            ends = _in_terms_of(clause.left.text, law.left.text, known, values)
            leads = [asymptote(value, rates[0]) for value in ends]
            found = {_verdict(known, lead, clause, tolerance) for lead in leads}
            if found - {None}:
                return _expected(found, leads, kind, claim, law)
    return None


def by_series(clause: Clause, tolerance: float) -> Expectation | None:
    """From the series of the run, for a clause that no single law decides."""
    if (forecast := clause.forecast()) is None:
        return None
    growth, coefficient = forecast.growth, forecast.coefficient
    ends = [None] if coefficient is None else [coefficient.lower(), coefficient.upper()]
    leads = [Asymptote(x and as_float(x, 20), sympy.S.One, growth) for x in ends]
    if clause.kind in BOUNDS:
        holds = coefficient is not None and (
            coefficient > 0 or not (clause.strict or coefficient < 0)
        )
        found = {None if coefficient is None else Verdict.CONFIRMED if holds else Verdict.REFUTED}
        said = f"that it {'holds' if holds else 'fails'} in the end"
    else:
        known = Kind.BIG_O if coefficient is None else Kind.EQUIVALENT
        found = {_verdict(known, lead, clause, tolerance) for lead in leads}
        limit = "stays bounded" if coefficient is None else f"tends to {decimal(coefficient, 7)}"
        said = f"that the ratio {(limit, 'grows without bound', 'tends to zero')[growth]}"
    if found == {None}:
        return None
    note = "The prediction uses a constant that was read from the run." if forecast.fitted else ""
    head = "series", Origin.SHARP_LAW, "The series of w", (), ()
    claim = Claim(*head, note=note, fitted=forecast.fitted, judged=False)
    return _expected(found, leads, _as_rate(clause)[0], claim, replace(clause, statement=said))


def _expected(
    found: set[Verdict | None],
    leads: Sequence[Asymptote | None],
    kind: Kind,
    claim: Claim,
    law: Clause,
) -> Expectation:
    level = [x.coefficient for x in leads if x and not x.growth and x.coefficient is not None]
    straddle = kind is Kind.EQUIVALENT and len({bool(ratio > 1) for ratio in level}) > 1
    sure = len(found) == 1 and not (found == {Verdict.REFUTED} and straddle)
    limits = tuple(map(float, level)) if law.kind in (Kind.EQUIVALENT, Kind.LIMIT) else ()
    return Expectation((sure and found.pop()) or Verdict.INCONCLUSIVE, claim, law, limits)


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


def _verdict(law: Kind, lead: Asymptote | None, clause: Clause, tolerance: float) -> Verdict | None:
    if lead is None:
        return None
    trend, claimed = TRENDS[law][lead.growth + 1], _as_rate(clause)[0]
    if claimed in BOUNDS:
        return _of_bound(trend, lead.coefficient, claimed)
    if trend is Trend.VANISHES and clause.admits(0):
        return Verdict.CONFIRMED
    if trend is Trend.SETTLES and clause.free is not None and claimed is Kind.EQUIVALENT:
        if lead.coefficient is None:
            return None
        admitted = clause.admits(1 if lead.coefficient > 0 else -1)
        return Verdict.CONFIRMED if admitted else Verdict.REFUTED
    if trend is Trend.SETTLES and claimed is Kind.EQUIVALENT and lead.coefficient is not None:
        room = tolerance - abs(lead.coefficient - 1)
        if abs(room) < EDGE:
            return Verdict.INCONCLUSIVE
        return Verdict.CONFIRMED if room > 0 else Verdict.REFUTED
    return VERDICTS[trend].get(claimed)


def _of_bound(trend: Trend, coefficient: sympy.Expr | None, claimed: Kind) -> Verdict | None:
    """The quantity that has the law is positive, so the coefficient has the bound's sign."""
    if coefficient is None:
        return None
    sizes = {Trend.VANISHES: 0, Trend.SETTLES: coefficient, Trend.GROWS: 2}
    size = 2 if coefficient < 0 else sizes.get(trend, 1)
    if abs(size - 1) < EDGE:
        return None
    return Verdict.CONFIRMED if (size < 1) == (claimed is Kind.AT_MOST) else Verdict.REFUTED
