"""The test of each kind of asymptotic clause: from what the ratio does to a verdict.

`trends` says how the ratio is read, with y its logarithm and D its drift.

- It settles if |D| ≤ 0.03 and is fading. Then Θ, O and Ω hold, o fails, and ~ goes by the limit.
- If it tends to 0, O and o hold and the others fail. If it grows without bound, only Ω holds.
- If dy/dx keeps its sign and grows, O holds when it falls and Ω when it rises.
- If it keeps turning back and its extremes stay put, Θ, O and Ω hold and o fails.

Anything else is `inconclusive`. An equivalence is confirmed if the limit and its error lie within
the tolerance of 1 (1% by default), and refuted if they lie outside it. A limit is tested as an
equivalence, or as o(1) if it is zero. A built-in inequality is checked at every step, and a user's
bound by its trend.

A correction that dies like a power of log t, with exponent at least 1/4 and size at most 5%, is
extrapolated away by Aitken's process. A slower one, such as 1/log log t, leaves the claim
`inconclusive` until the run is long enough. Unless you fix the horizon, the run is extended while
an inconclusive claim asks for it.

A ratio that keeps turning back within 0.1%, as for u² + sin u, settles in that band.

While the parts of the gap from inside and outside the supports' span change places, O and o hold if
they hold for each part.

O, o, Θ and Ω have no scale, so a ratio that falls below the simulator's resolution decides nothing
by itself. It can only bear out a law, such as the zero that the exact geometry proves for κ = 0 and
ρ⊥ = 0. Otherwise the run is repeated with more digits, and after that the finding asks for
`--digits`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import takewhile

import numpy as np
from flint import arb

from asymptotics.numerics.precision import ball, decimal, plus_minus, precision
from asymptotics.predict.claim import BOUNDS, FREE, Clause, Kind
from asymptotics.predict.small import SmallParameter
from verify.judge import thresholds as th
from verify.judge.finding import Finding, Sides
from verify.judge.ratios import Ratios
from verify.judge.timeline import Timeline
from verify.judge.trends import Behaviour, Trend, behaviour_of, behaviour_of_peaks, knots
from verify.schema.verdicts import Verdict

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
OUTGROWN = (
    "it {} at the last checkpoint, but the term that outgrows the others makes it {} in the end"
)


@dataclass(frozen=True)
class ClauseTest:
    """A clause under test. A limit is tested as an equivalence, or as o(1) if it is zero. For a
    bound, the ratio is the room that it leaves, over the size of its two sides."""

    clause: Clause
    kind: Kind
    tolerance: float
    small: Sequence[SmallParameter]
    """Its claim's own."""
    slack: float = th.CALM
    """In y: how far the room of a bound may shrink and still count as steady."""

    @property
    def to_zero(self) -> bool:
        return self.clause.kind is Kind.LIMIT and self.kind is Kind.LITTLE_O

    @property
    def subject(self) -> str:
        return self.clause.left.text if self.to_zero else "measured/predicted"

    def decide(self, ratios: Ratios) -> Finding:
        """By the resolved samples if they suffice, or else by the bound that the last ones give."""
        resolved = not len(ratios.noise) or bool(ratios.noise[-1] < th.ROUGH)
        for chosen in dict.fromkeys(tuple(ratios.resolved(each)) for each in (th.ROUGH, th.SHARP)):
            found = self._by_behaviour(ratios, list(chosen))
            if found.verdict is not Verdict.INCONCLUSIVE:
                return replace(found, resolved=resolved)
        if not len(ratios.noise) or ratios.noise[-1] < th.SHARP:
            return found
        return self._by_bound(ratios)

    def _wait(self, ratios: Ratios, chosen: list[int]) -> Finding | None:
        if (wait := ratios.timeline.transient(chosen, self.small)) is None:
            return None
        return needs_time(ratios.timeline, f"it is too early to tell: {wait.reason}", wait.factor)

    def _by_behaviour(self, ratios: Ratios, chosen: list[int]) -> Finding:
        if early := self._wait(ratios, chosen):
            return early
        behaviour = behaviour_of(ratios.curve(chosen))
        objections = (
            _may_level_off(behaviour, ratios, chosen),
            _changes_sign(behaviour, ratios, chosen),
        )
        if any(objections) or not _agrees_later(behaviour, ratios, chosen[-1]):
            behaviour = Behaviour(Trend.UNKNOWN)
        if self.clause.left.jumps and self.kind not in VERDICTS[behaviour.trend]:
            behaviour = behaviour_of_peaks(ratios.curve(chosen))
        if self.kind in BOUNDS:
            found = _by_sign(behaviour, ratios, chosen, self.slack)
        elif behaviour.trend is Trend.SETTLES:
            found = self._by_limit(behaviour, ratios.values[chosen[-1]])
        else:
            found = self._by_trend(behaviour.trend, _describe(behaviour, ratios, chosen))
        if found.verdict is not Verdict.INCONCLUSIVE or behaviour.trend is Trend.SWINGS:
            return found
        later = needs_time(ratios.timeline, found.reason)
        return replace(later, limit=found.limit, limit_error=found.limit_error)

    def _by_trend(self, trend: Trend, described: str) -> Finding:
        reason = f"{self.subject} {described}"
        if trend is Trend.VANISHES and self.clause.admits(0):
            return Finding(_YES, f"{FREE} = 0, as {reason}", constant=arb(0))
        return Finding(VERDICTS[trend].get(self.kind, Verdict.INCONCLUSIVE), reason)

    def _with_constant(self, power: Fraction, limit: arb, error: arb) -> Finding:
        if not self.clause.admits(sign := 1 if limit > 0 else -1):
            reason = f"{self.subject} settles at {decimal(limit, 7)}, which no real {FREE} gives"
            return Finding(_NO, reason)
        with precision(64):
            constant = sign * arb(abs(limit), error) ** ball(1 / power)
        if not constant.is_finite():
            return Finding(Verdict.INCONCLUSIVE, f"{self.subject} has no clear limit yet")
        reason = f"{FREE} = {plus_minus(constant, constant.rad())}"
        return Finding(_YES, reason, limit, error, constant=constant)

    def _by_limit(self, behaviour: Behaviour, last: arb) -> Finding:
        with precision(64):
            limit = (arb(behaviour.limit).exp() * last.sgn()).mid()
            error = (abs(limit) * (math.expm1(behaviour.error) + self.clause.uncertainty)).mid()
            miss = abs(limit - 1)
            inside, outside = miss + error < self.tolerance, miss - error > self.tolerance
        reason = f"{self.subject} settles at {plus_minus(limit, error)}"
        if self.clause.free is not None and not self.to_zero:
            return self._with_constant(self.clause.free, limit, error)
        if self.kind is not Kind.EQUIVALENT:
            return Finding(VERDICTS[Trend.SETTLES][self.kind], reason, limit, error)
        band = f"within {100 * self.tolerance:g}% of 1"
        if inside:
            return Finding(_YES, f"{reason}, {band}", limit, error)
        if outside:
            return Finding(_NO, f"{reason}, not {band}", limit, error)
        return Finding(Verdict.INCONCLUSIVE, f"{reason}, perhaps {band}", limit, error)

    def _by_bound(self, ratios: Ratios) -> Finding:
        """The ratio ends with few digits. That is an answer in itself only if it is zero."""
        if early := self._wait(ratios, list(range(len(ratios.upper)))):
            return early
        upper = ratios.upper[knots(ratios.timeline.x, th.CARRYING)[0] :].max()
        scale = ratios.y[ratios.resolved(th.ROUGH)].max(initial=0)
        if self.kind in BOUNDS and upper == -math.inf:
            return Finding(_NO if self.clause.strict else _YES, "the two sides end up equal")
        small = upper < math.log(th.INFORMATIVE) + scale and self.kind not in BOUNDS
        if small and ratios.noise[-1] > th.ROUGH:
            exact = upper == -math.inf
            size = "zero"
            if not exact:
                size = f"below {decimal(arb(upper).exp(), 1)}, and too small to resolve"
            return replace(self._by_trend(Trend.VANISHES, f"is {size}"), resolved=exact)
        if not ratios.values[-1].is_finite():
            reason = f"{self.subject} cannot be evaluated at the horizon; try an earlier one"
            if not any(value.is_finite() for value in ratios.values):
                reason = f"{self.subject} is not a real number at any checkpoint"
            return Finding(Verdict.INCONCLUSIVE, reason)
        reason = f"{self.subject} has too few correct digits"
        return Finding(Verdict.INCONCLUSIVE, reason, needs_digits=True, resolved=False)


def needs_time(timeline: Timeline, reason: str, factor: float = 1.0) -> Finding:
    later, advice = timeline.later(factor), "no run within reach would decide it"
    if later is not None:
        advice = f"a run with --log-until {decimal(later, 3 if timeline.fast else 2)} may decide it"
    return Finding(Verdict.INCONCLUSIVE, f"{reason}; {advice}", needs_log_t=later)


def _by_sign(behaviour: Behaviour, ratios: Ratios, chosen: list[int], slack: float) -> Finding:
    """A room that shrinks, other than by a steady law, may be on its way through zero."""
    late = [chosen[k] for k in knots(ratios.timeline.x[chosen], th.SIGNED)]
    signs = {bool(x > 0) for x in ratios.values[late[0] :] if x > 0 or x < 0}
    least, most = (ratios.y[late] + side * ratios.noise[late] for side in (-1, 1))
    keeps_size = most[-1] >= least[:-1].max() - slack
    by_law = behaviour.trend is Trend.VANISHES and math.isfinite(behaviour.power)
    if len(signs) > 1 or not (keeps_size or by_law or behaviour.trend is Trend.SETTLES):
        return Finding(Verdict.INCONCLUSIVE, "the two sides may yet change places")
    return Finding(_YES if signs.pop() else _NO, "")


def of_bound(found: Finding, points: Sequence[Sides]) -> Finding:
    """The verdict that a bound's trend gives, with what its checkpoints show."""
    if found.reason:
        return found
    if found.verdict is _YES:
        failing = bool(points[-1].room < 0)
        reason = "it holds at the last checkpoints, and in the trend"
        return replace(found, reason=OUTGROWN.format("fails", "hold") if failing else reason)
    if not (failed := list(takewhile(lambda x: x.room < 0, reversed(points)))):
        return replace(found, reason=OUTGROWN.format("holds", "fail"))
    since = decimal(failed[-1].log_t, 3)
    return replace(
        found, reason=f"it fails at every checkpoint from log t = {since}, and in the trend"
    )


def _agrees_later(behaviour: Behaviour, ratios: Ratios, last: int) -> bool:
    """Whether the rougher samples after the last one used agree with its behaviour."""
    upper = ratios.upper[last + 1 :]
    with np.errstate(all="ignore"):
        lower = (ratios.y + np.log1p(-ratios.noise))[last + 1 :]
    slack = (
        th.SLACK + (behaviour.error if behaviour.trend in (Trend.SETTLES, Trend.SWINGS) else 0) * 2
    )
    fell, rose = (upper < ratios.y[last] - slack).any(), (lower > ratios.y[last] + slack).any()
    may_fall = behaviour.trend in (Trend.VANISHES, Trend.FALLS)
    may_rise = behaviour.trend in (Trend.GROWS, Trend.RISES)
    return bool((may_fall or not fell) and (may_rise or not rose))


def _changes_sign(behaviour: Behaviour, ratios: Ratios, chosen: list[int]) -> bool:
    """A size that settles is no limit, if the sign does not."""
    first = chosen[knots(ratios.timeline.x[chosen], th.SIGNED)[0]]
    signs = {bool(ratios.values[k] > 0) for k in chosen if k >= first}
    return behaviour.trend is Trend.SETTLES and len(signs) > 1


def _may_level_off(behaviour: Behaviour, ratios: Ratios, chosen: list[int]) -> bool:
    """Whether all that shows is a small exponent that still rises, and no theory backs it."""
    one_sided = behaviour.trend in (Trend.FALLS, Trend.RISES)
    if ratios.timeline.has_theory or not (one_sided or math.isinf(behaviour.power)):
        return False
    curve = ratios.curve(chosen)
    least = th.STEEP if ratios.timeline.fast else th.STEEP_WITHOUT_THEORY
    return bool(curve.slopes(curve.x).least[-1] < least)


def _describe(behaviour: Behaviour, ratios: Ratios, chosen: list[int]) -> str:
    words = behaviour.trend.value
    if behaviour.trend is Trend.SWINGS:
        low, high = (arb(behaviour.limit + side * behaviour.error).exp() for side in (-1, 1))
        return f"swings between {decimal(low, 3)} and {decimal(high, 3)}, with no trend or limit"
    if behaviour.trend is Trend.UNKNOWN:
        return f"ends at {decimal(ratios.values[chosen[-1]], 6)}, but {words}"
    if math.isnan(behaviour.power):
        return f"is {decimal(ratios.values[chosen[-1]], 6)} and {words}"
    if math.isinf(behaviour.power):
        return f"{words}, ever more steeply"
    clocks = ("t", "log(t)") if ratios.timeline.fast else ("log(t)", "log(log(t))")
    return f"{words}, locally like {(*clocks, 'norm')[behaviour.clock]}**{behaviour.power:.3g}"
