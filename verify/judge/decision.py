"""The test of each kind of asymptotic clause: from what the ratio does to a verdict.

The gap and the angle each have a part from inside the supports' span and a part from outside. The
two decay at different rates, and both are measured. While the smaller is gaining, a verdict stands
only if that part alone would get the same one. And while one is taking over from the other, an
upper bound holds if it holds for each.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claim import Clause, Kind
from verify.judge.onset import Transient
from verify.judge.ratios import Ratios
from verify.judge.trends import Behaviour, Trend, behaviour_of, knots
from verify.schema.verdicts import Verdict

RESOLUTIONS = (2e-2, 5e-5)
"""The relative errors up to which samples are used: first nearly all, then only the sharp ones."""
BOUNDED_BY, ZERO_BELOW = 1e-3, 1e-6
"""The upper bounds that show an unresolved ratio to be bounded, and to be zero."""

_YES, _NO = Verdict.CONFIRMED, Verdict.REFUTED
_BETWEEN = {Kind.THETA: _YES, Kind.BIG_O: _YES, Kind.OMEGA: _YES, Kind.LITTLE_O: _NO}
_OFF = {Kind.EQUIVALENT: _NO, Kind.THETA: _NO}
VERDICTS: Mapping[Trend, Mapping[Kind, Verdict]] = {
    Trend.SETTLES: _BETWEEN,
    Trend.SWINGS: _BETWEEN,
    Trend.VANISHES: {**_OFF, Kind.BIG_O: _YES, Kind.LITTLE_O: _YES, Kind.OMEGA: _NO},
    Trend.GROWS: {**_OFF, Kind.BIG_O: _NO, Kind.LITTLE_O: _NO, Kind.OMEGA: _YES},
    Trend.FALLS: {Kind.BIG_O: _YES},
    Trend.RISES: {Kind.OMEGA: _YES},
    Trend.UNKNOWN: {},
}
"""What is not listed is inconclusive, but an equivalence that settles is judged by its limit."""


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    limit: arb | None = None
    limit_error: arb | None = None
    needs_log_t: float | None = None
    needs_digits: bool = False


@dataclass(frozen=True)
class ClauseTest:
    """A clause under test. A limit is tested as an equivalence, or as o(1) if it is zero."""

    clause: Clause
    kind: Kind
    tolerance: float

    @property
    def to_zero(self) -> bool:
        return self.clause.kind is Kind.LIMIT and self.kind is Kind.LITTLE_O

    @property
    def subject(self) -> str:
        return self.clause.observable if self.to_zero else "measured/predicted"

    def decide(self, ratios: Ratios) -> Decision:
        """By the resolved samples if they suffice, or else by the bound that the last ones give."""
        tried: list[Decision] = []
        for chosen in dict.fromkeys(tuple(ratios.resolved(level)) for level in RESOLUTIONS):
            tried.append(self._by_behaviour(ratios, list(chosen)))
            if tried[-1].verdict is not Verdict.INCONCLUSIVE:
                return tried[-1]
        if not len(ratios.noise) or ratios.noise[-1] < RESOLUTIONS[-1]:
            return tried[-1]
        return self._by_bound(ratios)

    def _wait(self, ratios: Ratios, chosen: list[int]) -> Decision | None:
        """The last three knots carry a verdict, so they must be asymptotic."""
        timeline = ratios.timeline
        last = [chosen[k] for k in knots(timeline.x[chosen], 3)][::-1]
        wait = None if len(last) == 3 else Transient("the run is too short")
        for index in last:
            wait = wait or timeline.wait_at(index)
        if wait is None and self.clause.pending is not None:
            with precision(timeline.samples[last[-1]].bits):
                reason = self.clause.pending(timeline.samples[last[-1]])
            wait = Transient(reason) if reason else None
        if wait is None:
            return None
        later = timeline.later(wait.factor)
        reason = f"before the onset: {wait.reason}; {_try(later)}"
        return Decision(Verdict.INCONCLUSIVE, reason, needs_log_t=later)

    def _by_behaviour(self, ratios: Ratios, chosen: list[int]) -> Decision:
        if early := self._wait(ratios, chosen):
            return early
        behaviour = behaviour_of(ratios.curve(chosen))
        if not _borne_out(behaviour, ratios, chosen[-1]):
            behaviour = Behaviour(Trend.UNKNOWN)
        if behaviour.trend is Trend.SETTLES:
            decision = self._by_limit(behaviour, ratios.values[chosen[-1]])
        else:
            verdict = VERDICTS[behaviour.trend].get(self.kind, Verdict.INCONCLUSIVE)
            decision = Decision(verdict, f"{self.subject} {_describe(behaviour, ratios, chosen)}")
        if decision.verdict is not Verdict.INCONCLUSIVE or behaviour.trend is Trend.SWINGS:
            return decision
        later = ratios.timeline.later()
        return replace(decision, reason=f"{decision.reason}; {_try(later)}", needs_log_t=later)

    def _by_limit(self, behaviour: Behaviour, last: arb) -> Decision:
        with precision(64):
            limit = (arb(behaviour.limit).exp() * last.sgn()).mid()
            error = (abs(limit) * (math.expm1(behaviour.error) + self.clause.uncertainty)).mid()
            miss = abs(limit - 1)
            inside, outside = miss + error < self.tolerance, miss - error > self.tolerance
        reason = f"{self.subject} settles at {decimal(limit, 7)} ± {decimal(error, 1)}"
        if self.kind is not Kind.EQUIVALENT:
            return Decision(VERDICTS[Trend.SETTLES][self.kind], reason, limit, error)
        band = f"within {100 * self.tolerance:g}% of 1"
        if inside:
            return Decision(_YES, f"{reason}, {band}", limit, error)
        if outside:
            return Decision(_NO, f"{reason}, not {band}", limit, error)
        return Decision(Verdict.INCONCLUSIVE, f"{reason}, perhaps {band}", limit, error)

    def _by_bound(self, ratios: Ratios) -> Decision:
        """The ratio ends unresolved. If it is also tiny, that is an answer."""
        every = list(range(len(ratios.upper)))
        if early := self._wait(ratios, every):
            return early
        last = knots(ratios.timeline.x, 3)[0]
        upper = ratios.upper[last:].max()
        bound = BOUNDED_BY if self.kind is Kind.BIG_O else ZERO_BELOW
        if upper < math.log(bound) and ratios.noise[-1] > RESOLUTIONS[0]:
            reason = f"{self.subject} is zero as far as the simulator resolves it"
            if upper > -math.inf:
                reason += f", and below {decimal(arb(upper).exp(), 1)}"
            return Decision(VERDICTS[Trend.VANISHES][self.kind], reason)
        if not ratios.values[-1].is_finite():
            reason = f"{self.subject} cannot be evaluated at the horizon; try an earlier one"
            return Decision(Verdict.INCONCLUSIVE, reason)
        reason = f"{self.subject} has too few correct digits; ask for more with --digits"
        return Decision(Verdict.INCONCLUSIVE, reason, needs_digits=True)


def _borne_out(behaviour: Behaviour, ratios: Ratios, last: int) -> bool:
    """Whether the rougher samples after the last one used agree with its behaviour."""
    upper = ratios.upper[last + 1 :]
    with np.errstate(all="ignore"):
        lower = (ratios.y + np.log1p(-ratios.noise))[last + 1 :]
    slack = 0.01 + (behaviour.error if behaviour.trend in (Trend.SETTLES, Trend.SWINGS) else 0) * 2
    fell, rose = (upper < ratios.y[last] - slack).any(), (lower > ratios.y[last] + slack).any()
    may_fall = behaviour.trend in (Trend.VANISHES, Trend.FALLS)
    may_rise = behaviour.trend in (Trend.GROWS, Trend.RISES)
    return bool((may_fall or not fell) and (may_rise or not rose))


def _describe(behaviour: Behaviour, ratios: Ratios, chosen: list[int]) -> str:
    words = behaviour.trend.value
    if behaviour.trend is Trend.SWINGS:
        low, high = (arb(behaviour.limit + side * behaviour.error).exp() for side in (-1, 1))
        return f"swings between {decimal(low, 3)} and {decimal(high, 3)}, with no trend or limit"
    if math.isnan(behaviour.power):
        return f"is {decimal(ratios.values[chosen[-1]], 6)} and {words}"
    if math.isinf(behaviour.power):
        return f"{words}, ever more steeply"
    clocks = ("t", "log(t)") if ratios.timeline.fast else ("log(t)", "log(log(t))")
    return f"{words}, locally like {(*clocks, 'norm')[behaviour.clock]}**{behaviour.power:.3g}"


def _try(log_t: float) -> str:
    return f"a run with --log-until {decimal(log_t, 2)} may decide it"


def by_parts(
    test: ClauseTest, whole: Ratios, parts: Sequence[Ratios], decision: Decision
) -> Decision:
    """The decision on the whole, revised in the light of its parts over the same prediction."""
    if decision.verdict is Verdict.INCONCLUSIVE:
        upper_bound = test.kind in (Kind.BIG_O, Kind.LITTLE_O)
        if upper_bound and all(test.decide(part).verdict is Verdict.CONFIRMED for part in parts):
            reason = "it holds for the part outside the supports' span, and for the part inside"
            return Decision(Verdict.CONFIRMED, reason)
        return decision
    smaller = min(parts, key=lambda part: part.upper[-1])
    if not _gaining(smaller, whole) or test.decide(smaller).verdict is decision.verdict:
        return decision
    reason = f"{decision.reason}, but a part of it that is still small is gaining on the rest"
    return replace(
        decision,
        verdict=Verdict.INCONCLUSIVE,
        reason=f"{reason}; a run past the point where that takes over would decide it",
        needs_log_t=whole.timeline.later(),
    )


def _gaining(part: Ratios, whole: Ratios) -> bool:
    share = replace(part, y=part.y - whole.y, noise=part.noise + whole.noise)
    curve = share.curve(share.resolved(RESOLUTIONS[0]))
    last = curve.window(2)
    if last is None or not last.y[1] - last.y[0] > last.noise.sum():
        return False
    if part.upper[-1] - whole.y[-1] < last.y[1]:  # it has fallen since it was last resolved
        return False
    return behaviour_of(curve).trend is not Trend.SETTLES
