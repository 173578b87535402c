"""When a run has become asymptotic.

A ratio can lie flat for ages at the wrong value: while a row just off the margin still acts as a
support, while a slow mode relaxes, while a large start waits for the rest to catch up, or while a
lesser term of the tail still rules. No test of the ratio can see that, so the geometry, the
gradient and the tail say from when it may be believed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context

import numpy as np
from flint import arb, arb_mat

from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U
from asymptotics.numerics.precision import Floats, ball, decimal, precision
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L2
from asymptotics.problem.traits import Divisor
from verify.judge.trends import LEAST_STEP

DECAYED = 7
"""A transient is over once it has fallen by this many factors of e."""
STRAY, STARVED = 1e-3, 1e-2
"""The largest share of the gradient for other rows, and the least of its due for a support."""
STALLED = 0.1
STEEP, STEEPENING = 3, 0.1
"""The least f(u) − f(u/2) of a faster than polynomial tail, and its least exponent in log t."""
CLOSE, CLOSING = 1e-3, 0.97
"""A polynomial tail's u f′ must be this near its limit, or have come nearer by this factor."""
OUTGROWN = 100
"""The factor by which the norm must have grown, if the tail is polynomial."""


@dataclass(frozen=True)
class Transient:
    """Why a sample is not yet asymptotic, and how many times larger log t must be, if known."""

    reason: str
    factor: float = 1.0


class Timeline:
    """The samples after t = e, on the axis in which the run's laws are powers."""

    def __init__(self, setting: Setting, samples: Sequence[Sample]):
        self._setting, self._first = setting, samples[0]
        self.samples = [s for s in samples if s.log_t > 1 and s.norm > 0]
        self.log_t: Floats = np.array([float(sample.log_t) for sample in self.samples])
        self.log_norm: Floats = np.array([float(sample.norm.log()) for sample in self.samples])
        # Normalized steps drive the loss down far faster than 1/t, and their laws are powers of t.
        form = setting.rule.form
        plunges = bool(samples[-1].log_loss < -3 * samples[-1].log_t)
        self.fast = form.divisor is not Divisor.NONE if form else plunges
        self.x: Floats = self.log_t if self.fast else np.log(self.log_t)
        leading = setting.derivation.f_leading
        self._leading = None if leading is None else compile_expr(leading, U)
        self._waits: dict[int, Transient | None] = {}

    def wait_at(self, index: int) -> Transient | None:
        if index not in self._waits:
            with precision(self.samples[index].bits):
                self._waits[index] = self._wait(index)
        return self._waits[index]

    def later(self, factor: float = 1.0) -> float:
        """The log t to try next, given that something needs `factor` times the present one."""
        now = float(self.log_t[-1]) if len(self.log_t) else 1.0
        if self.fast:
            return now + math.log(10)
        return min(max(now**1.6, 100 * now * factor), 1e300)

    def _wait(self, index: int) -> Transient | None:
        sample, kind = self.samples[index], self._setting.derivation.kind
        if kind == "outside":
            return None
        if not sample.separated:
            return Transient("the run has not yet separated the data")
        earlier = max(int(np.searchsorted(self.x, self.x[index] - LEAST_STEP)) - 1, 0)
        if self._stalled(sample, self.samples[earlier]):
            return Transient("the least margin is still resting where the start left it")
        if not self._led(sample, self.samples[earlier]):
            return Transient("the tail's leading term does not yet lead")
        if kind == "polynomial":
            grown = sample.norm > OUTGROWN * self._first.norm
            return None if grown else Transient("the iterate has not yet outgrown its start")
        if kind == "super-polynomial" and not self._steepening(index, earlier):
            return Transient("at these margins the tail can hardly be told from a polynomial one")
        if self._setting.training.norm is not L2:
            return None
        wait = self._near_tie(sample) or self._slow_mode(sample) or _imbalance(sample)
        return wait or self._idle(sample, self.samples[earlier])

    def _f(self, margin: arb) -> arb:
        return self._setting.tail.evaluate(np.array([margin.mid()]))[0][0]

    def _stalled(self, now: Sample, then: Sample) -> bool:
        """In the long run f of the least margin keeps pace with log t."""
        rise = self._f(now.least_margin) - self._f(then.least_margin)
        return not rise > STALLED * (now.log_t - then.log_t)

    def _octave(self, sample: Sample) -> arb:
        """f(u) − f(u/2) at the least margin: about u f′, with any waves averaged out."""
        return self._f(sample.least_margin) - self._f(sample.least_margin / 2)

    def _led(self, now: Sample, then: Sample) -> bool:
        """A polynomial tail's limit moves with u f′, so that must be right, or be closing in."""
        if (leading := self._leading) is None:
            return True
        late, early = (
            self._octave(s) / (leading(s.least_margin.mid()) - leading(s.least_margin.mid() / 2))
            for s in (now, then)
        )
        closing = abs(late - 1) < CLOSE or abs(late - 1) < CLOSING * abs(early - 1)
        return bool(0.5 < late < 2 and (closing or self._setting.derivation.kind != "polynomial"))

    def _steepening(self, index: int, earlier: int) -> bool:
        """The laws are expansions in 1/(u f′), which must be small and seen to shrink."""
        now, then = self._octave(self.samples[index]), self._octave(self.samples[earlier])
        growth = math.exp(STEEPENING * (self.x[index] - self.x[earlier]))
        return bool(now > STEEP and now > then * growth)

    def _near_tie(self, sample: Sample) -> Transient | None:
        theta = self._setting.geometry.theta
        if theta is None:
            return None
        lead = self._f(ball(theta) * sample.least_margin.mid()) - self._f(sample.least_margin)
        if lead > DECAYED:
            return None
        excess = Context(prec=2).divide(*(theta - 1).as_integer_ratio())
        reason = f"a row only {excess:g} beyond the margin still acts as a support"
        return Transient(reason, _factor(lead))

    def _slow_mode(self, sample: Sample) -> Transient | None:
        rate = (self._setting.geometry.slowest or 1) / self._setting.training.depth
        start = self._f(self._first.least_margin.max(1)).max(0)
        decayed = rate * (self._f(sample.least_margin) - start)
        if decayed > DECAYED:
            return None
        reason = f"the slowest transient, of rate {decimal(rate, 2)}, has not died out"
        return Transient(reason, _factor(decayed))

    def _idle(self, now: Sample, then: Sample) -> Transient | None:
        """A degenerate support is pushed to a lead of log(u f′)/f′, which may grow for ever.

        A start that gives it a far greater lead freezes the angle's constant until that catches up.
        """
        setting, form = self._setting, self._setting.rule.form
        flow_like = setting.rule.follows_flow or (form is not None and not form.momentum)
        if not (setting.geometry.degenerate and flow_like) or not setting.model.is_linear:
            return None
        if not self._due_lead(now) > self._due_lead(then):
            return None
        chosen = list(setting.geometry.degenerate)
        rows = arb_mat(setting.dataset.exact(chosen))
        margins = (rows * arb_mat(len(now.w), 1, now.w.tolist())).entries()
        lead = self._f(min(margins, key=arb.mid)) - self._f(now.least_margin)
        # A long row pulls harder, and so reaches a greater lead by itself.
        length = float(np.linalg.norm(setting.dataset.floats[chosen], axis=1).max())
        if (
            not lead
            > (self._octave(now) * (length / setting.geometry.gamma()) ** 2).log() + DECAYED
        ):
            return None
        return Transient("a degenerate support still has the lead that the start gave it")

    def _due_lead(self, sample: Sample) -> arb:
        octave = self._octave(sample)
        return sample.least_margin.mid() * octave.log() / octave


def _factor(decayed: arb) -> float:
    return min(float(DECAYED / decayed), 1e200) if decayed > 0 else 1.0


def _imbalance(sample: Sample) -> Transient | None:
    if not sample.balance.strays < STRAY:
        return Transient("rows beyond the margin still carry part of the gradient")
    if not sample.balance.starved > STARVED:
        return Transient("a support does not yet carry its part of the gradient")
    return None
