"""A run's samples on the axis in which its laws are powers, and when those laws apply.

A ratio can lie flat at a wrong value for a long time, so each law comes with its small parameters.
They are evaluated at the run's least margin, and must be below their bounds at the three
checkpoints that carry the verdict. Until then the finding names the one that will take longest, and
its value.

Each is given with what it measures, and its bound.

- The share of f that is not its leading term: A term that has yet to take over or die out; 0.25.
- The last kink of f, over g: A piece of the formula that the run has yet to reach; 0.25.
- 1/(g f′) and f″/f′²: The terms that the laws leave out; 0.25.
- γ‖ρ‖/g: The part of w across ŵ, as from a far start; 0.25.
- The part of its dual weight that a support lacks in the gradient: A support that the start or a
  long step left far ahead; 0.25.
- exp(f(g) − f(θg)): The nearest row beyond the margin. With θ − 1 = 1e-7 and f = u it counts until
  log t = 7e7; 0.001.
- exp(−λ(f(g) − f(g₀))): The slowest transient from the start's margin g₀; 0.001.
- η·λ_max(Cov_p x)/(2√t): A decaying normalized step, over the longest stable one; 0.25.
- ‖∇L‖/ε; √(N/(Bt))·max‖x‖/γ; the share of a schedule that is not its leading term: What sets Adam,
  batches or a schedule apart from the flow; 0.001.
- ‖w₀‖/‖w‖: For a polynomial tail, in place of all but the first; 0.25.

A power shows in the ratio's drift, so it need only be in the range where an expansion holds. An
exponential stays flat and then goes all at once, so its bound is well below the tolerance. Those
that involve ŵ or θ are for the Euclidean norm only. A rule with no law has none.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from asymptotics.catalogue.long_run import Divisor, Resting
from asymptotics.numerics.precision import Floats, decimal, precision
from asymptotics.predict.displacement import unsettled
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import Decay, SmallParameter, f_at, small_parameters
from asymptotics.simulate.limits import affordable_steps
from verify.judge import thresholds as th
from verify.judge.trends import knots


class Transient(NamedTuple):
    """Why a run is not yet asymptotic, and how many times larger f(g) must be, if known."""

    reason: str
    factor: float = 1.0


class Timeline:
    """The samples after t = e."""

    def __init__(self, setting: Setting, samples: Sequence[Sample]):
        grows = setting.has_margin or (setting.is_general and setting.rule.follows_flow)
        self.samples = [s for s in samples if s.log_t > 1 and (s.extent > 0 or not grows)]
        self.log_t: Floats = np.array([float(sample.log_t) for sample in self.samples])
        self.log_norm: Floats = np.array([float(sample.extent.log()) for sample in self.samples])
        form, last = setting.law_form, samples[-1]
        self.fast = bool(last.log_loss < -th.FAST_LOSS * last.log_t)
        """Whether the laws are powers of t, as for normalized steps, rather than of log t."""
        self.fast = form.divisor is not Divisor.NONE if form else self.fast
        is_slow = setting.rule.has_flow_time or isinstance(setting.rule.long_run, Resting)
        if is_slow or setting.rule.scale_free or setting.rule.second_order:
            self.fast = not is_slow
        self.x: Floats = self.log_t if self.fast else np.log(self.log_t)
        self._latest = setting.rule.last_log_t(setting.problem)
        if not setting.reaches_far:
            steps = th.ADVISED_WORK * affordable_steps(setting.problem, setting.rule)
            self._latest = min(self._latest, math.log(steps))
        if setting.rule.has_flow_time and grows and last.least_margin > 0:
            self._latest = min(self._latest, _affordable_log_t(setting, last))
        if setting.is_general and setting.rule.follows_flow:
            self._latest = min(self._latest, th.LATEST_FOR_A_MODEL)
        self._small = list(small_parameters(setting, samples[0]))
        self.has_theory = bool(self._small)
        if not (self.has_theory and grows):  # then ‖w‖ may converge, so it cannot be a clock
            self.log_norm = self.x
        is_read = setting.is_general and setting.reads_limit
        self._unsettled = unsettled(setting, last) if is_read and last.separated else None
        self._sizes: dict[tuple[SmallParameter, int], arb] = {}

    def map(self, function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
        """A column has an entry for each sample, and the call is at that sample's precision."""
        found = []
        for sample, *entries in zip(self.samples, *columns, strict=True):
            with precision(sample.bits):
                found.append(function(*entries))
        return found

    def transient(self, chosen: list[int], own: Sequence[SmallParameter]) -> Transient | None:
        """The parameter that will take longest to be small at the samples that carry a verdict."""
        carrying = [chosen[k] for k in knots(self.x[chosen], th.CARRYING)]
        if len(carrying) < th.CARRYING:
            return Transient("the run is too short")
        if self._unsettled:
            return Transient(*self._unsettled)
        for index in reversed(carrying):
            if self._small and not self.samples[index].separated:
                return Transient("the run has not yet separated the data")
            found = [self._large(parameter, index) for parameter in (*self._small, *own)]
            if large := [each for each in found if each]:
                return max(large, key=lambda each: each.factor)
        return None

    def not_vanishing(self, own: Sequence[SmallParameter], bound: float) -> Transient | None:
        """A parameter that does not end below the bound and falling. A small constant one is a
        term that has yet to take over or to die out, however long the run."""
        *earlier, last = knots(self.x, th.CARRYING)
        for parameter in (*self._small, *own):
            size, before = self._size(parameter, last), [self._size(parameter, k) for k in earlier]
            falling = any(size < th.FALLING * each for each in before)
            if not (size.contains(0) or (falling and size < bound)):
                return Transient(f"{parameter.name} is {_shown(size)}, and not seen to vanish")
        return None

    def later(self, factor: float = 1.0) -> float | None:
        """The log t to try next, if one is allowed at which f(g) is `factor` times as large."""
        now = float(self.log_t[-1]) if len(self.log_t) else 1.0
        if self.fast:  # g grows no faster than t
            least, wanted = now + math.log(factor), now + math.log(max(factor, 10))
        else:
            least, wanted = now * factor, max(min(now, 1e150) ** 1.6, 100 * now * factor)
        return min(wanted, self._latest) if least * 1.01 < self._latest else None

    def _size(self, parameter: SmallParameter, index: int) -> arb:
        if (parameter, index) not in self._sizes:
            with precision(self.samples[index].bits), np.errstate(all="ignore"):
                self._sizes[parameter, index] = abs(parameter.size(self.samples[index]))
        return self._sizes[parameter, index]

    def _large(self, parameter: SmallParameter, index: int) -> Transient | None:
        size, bound = self._size(parameter, index), th.SMALL[parameter.decay]
        if size < bound:
            return None
        with precision(self.samples[index].bits):
            factor = math.log(bound) / size.log()
            if parameter.decay is Decay.POWER:
                factor = (size / bound) ** (1 / parameter.power(self.samples[index]))
        when = decimal(self.samples[index].log_t, 3)
        reason = (
            f"{parameter.name} is {_shown(size)} at log t = {when}, and must be below {bound:g}"
        )
        return Transient(reason, min(float(factor), 1e250) if factor > 1 else 1.0)


def _affordable_log_t(setting: Setting, last: Sample) -> float:
    """The work grows with log ‖w‖, or with ‖w‖ itself if each period of f must be followed."""
    margin = last.least_margin.mid()
    far = arb(th.MOST_OSCILLATING_NORM if setting.tail.oscillates else 10**th.MOST_NORM_DIGITS)
    far = (far * margin / last.extent).mid()
    rise = f_at(setting, far) - f_at(setting, margin) + (far / margin).log()
    log_t = last.log_t + rise / float(setting.schedule_law.power)
    return float(log_t) if log_t.is_finite() and log_t < 1e300 else math.inf


def _shown(size: arb) -> str:
    return decimal(size, 2) if size.is_finite() else "not defined"
