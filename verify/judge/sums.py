"""Which terms of a sum lead in the end, by the measured trends of their ratios.

The value of a sum cannot show that: 300 − log log t is positive at every horizon. A ratio of two
terms has no such hidden scale. So the terms of the largest order are found and added. If they
cancel, their sum is one more term, and is compared with the others afresh.

- A bound has the verdict of the sign of the leading part of the difference of its sides.
- In any other sum, the lesser terms must end below a quarter of the leading part. The same goes for
  the two arguments of `max` or `min`, and for the argument of any other function beside 1.

Two constants that agree in all their known digits are taken to be equal: 72 digits in the full
series, 33 with tied supports, and 14 where only the laws are known. That is not done if the claim
or the problem has a number that is fine enough to part them, as 1 − 1e-100 is. Where no law then
speaks, a number finer than 40 digits leaves the claim `inconclusive`.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
import sympy
from flint import arb

from asymptotics.numerics.precision import Array, ball_length, precision
from asymptotics.predict.asymptote import asymptote
from asymptotics.predict.claim import BOUNDS, Clause, Kind, Summand
from asymptotics.predict.sample import Side
from verify.judge import thresholds as th
from verify.judge.decision import ClauseTest, needs_time
from verify.judge.finding import Finding
from verify.judge.ratios import Ratios
from verify.judge.timeline import Timeline
from verify.schema.verdicts import Verdict

_RATIO = Side("the ratio of two of its terms", "", lambda _: arb.nan())


class Undecided(Exception):
    """The run does not show which term leads."""

    def __init__(self, finding: Finding) -> None:
        self.finding = replace(finding, verdict=Verdict.INCONCLUSIVE, limit=None, limit_error=None)


@dataclass(frozen=True, eq=False)
class PartialSum:
    """Some terms, added up at each sample of the timeline."""

    values: Sequence[Array]
    rate: sympy.Expr | None = None
    unit: "PartialSum | None" = None
    """A term of the same order that is known to keep its sign."""
    one_sign: bool = False


class Sums:
    """Those of one clause. Its test gives the small parameters and the tolerance."""

    def __init__(self, test: ClauseTest, timeline: Timeline) -> None:
        self._clause, self._timeline = test.clause, timeline
        of_ratio = Clause(Kind.LIMIT, _RATIO, _RATIO, "", "", strict=test.clause.strict)
        self._test = replace(test, clause=of_ratio)

    def bound(self) -> Finding:
        """The verdict on a bound, by the sign of the leading part of its room."""
        if len(self._timeline.samples) < th.CARRYING:
            return needs_time(self._timeline, "the run is too short")
        try:
            lead = next(self._in_order(self._clause.room()), None)
        except Undecided as undecided:
            return undecided.finding
        if lead is None:
            equal = Verdict.REFUTED if self._clause.strict else Verdict.CONFIRMED
            return Finding(equal, "the two sides are equal")
        unit = lead if lead.one_sign else lead.unit
        values = [value[0] for value in lead.values]
        values = values if unit is None else self._quotients(values, unit)
        test = replace(self._test, kind=self._clause.kind, slack=0)
        return test.decide(Ratios.of(self._timeline, values))

    def unsettled(self, farthest: bool) -> Finding | None:
        """Why some other sum may yet change its form, if one may."""
        try:
            if all(map(self._is_led, self._clause.sums())):
                return None
        except Undecided as undecided:
            return undecided.finding
        reason = "the term that leads one of its sums in the end has yet to take over"
        if farthest:
            return Finding(Verdict.INCONCLUSIVE, f"{reason}; leave out the terms that it outgrows")
        return needs_time(self._timeline, reason)

    def may_fail_later(self) -> bool:
        """Of a clause that holds in the end. Lesser terms fade first, so a bound holds from here
        on if it does with any number of them left out."""
        with suppress(Undecided):
            if self._clause.kind in BOUNDS and len(room := self._clause.room()) > 2:
                last = [part.values[-1][0] for part in self._in_order(room)]
                with precision(self._timeline.samples[-1].bits):
                    if any(total < 0 for total in accumulate(last)):
                        return True
        for terms in self._clause.sums():
            with suppress(Undecided):
                if not self._is_led(terms, share=1):
                    return True
        return False

    def _is_led(self, terms: Sequence[Summand], share: float = th.LESSER_TERMS) -> bool:
        if len(parts := self._parts(terms)) < 2:
            return True
        lead, rest = self._split(parts)
        return not rest or sum(_size(x.values[-1]) for x in rest) < share * _size(lead.values[-1])

    def _in_order(self, terms: Sequence[Summand]) -> Iterator[PartialSum]:
        """The leading part, then that of the rest, and so on."""
        rest = self._parts(terms)
        while rest:
            lead, rest = self._split(rest)
            yield lead

    def _parts(self, terms: Sequence[Summand]) -> list[PartialSum]:
        parts = []
        for term in terms:
            values = self._timeline.map(term.of, self._timeline.samples)
            parts.append(PartialSum(values, term.rate, one_sign=term.one_sign))
        return _not_zero(parts)

    def _split(self, parts: list[PartialSum]) -> tuple[PartialSum, list[PartialSum]]:
        """The leading part, and the terms that vanish beside it."""
        top, rest = parts[:1], list[PartialSum]()
        for part in parts[1:]:
            order = self._order(part, top[0])
            if order > 0:
                top, rest = [part], [*rest, *top]
            else:
                (rest if order else top).append(part)
        if len(top) == 1:
            return top[0], rest
        total = self._added(top)
        try:
            cancels = self._order(total, top[0]) < 0
        except Undecided:
            if rest:
                raise
            cancels = True
        if cancels and any(_size(x.values[-1]) < _size(total.values[-1]) for x in top):
            reason = "one of its terms is still too small to show whether the others cancel it"
            raise Undecided(needs_time(self._timeline, reason))
        if not cancels:
            return replace(total, unit=next((x for x in top if x.one_sign), None)), rest
        return self._split(_not_zero([total, *rest])) if rest else (total, rest)

    def _added(self, parts: Sequence[PartialSum]) -> PartialSum:
        values = self._timeline.map(lambda *x: np.sum(x, axis=0), *(x.values for x in parts))
        rates = [part.rate for part in parts]
        return PartialSum(values, None if None in rates else sympy.Add(*rates))

    def _order(self, part: PartialSum, other: PartialSum) -> int:
        """1, 0 or −1 as the first over the second grows, keeps its order or vanishes."""
        known = part.rate is not None and other.rate is not None
        if known and (lead := asymptote(part.rate, other.rate)):
            return lead.growth
        ratios = Ratios.of(self._timeline, self._quotients(map(_size, part.values), other))
        for kind, order in ((Kind.LITTLE_O, -1), (Kind.BIG_O, 0)):
            found = replace(self._test, kind=kind).decide(ratios)
            if found.verdict is Verdict.INCONCLUSIVE:
                raise Undecided(found)
            if not found.resolved:
                reason = f"{_RATIO.text} has too few correct digits"
                raise Undecided(replace(found, reason=reason, needs_digits=True))
            if found.verdict is Verdict.CONFIRMED:
                return order
        return 1

    def _quotients(self, values: Iterable[arb], unit: PartialSum) -> list[arb]:
        return self._timeline.map(lambda value, size: value / _size(size), values, unit.values)


def _size(value: Array) -> arb:
    return abs(value[0]) if len(value) == 1 else ball_length(value)


def _not_zero(parts: list[PartialSum]) -> list[PartialSum]:
    return [x for x in parts if not all(_size(value).is_zero() for value in x.values)]
