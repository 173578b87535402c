"""How long training takes: the time from which the margin gap stays below a target."""

import math
from collections.abc import Callable
from copy import copy
from decimal import Decimal
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.sample import Sample
from asymptotics.problem.training import Horizon
from asymptotics.simulate.base import Simulation
from verify.judge import Finding
from verify.measure.digits import correct_digits
from verify.measure.observables import observe
from verify.report.blocks import Json
from verify.run.execute import Outcome, Track
from verify.run.records import time_text
from verify.schema.verdicts import Verdict

DIGITS = 9
"""The most digits of log t that are sought."""
MOST_TRIALS = 40


def time_to_gap(outcome: Outcome, target: Fraction) -> Json:
    """`method` is measured, bracketed, law, never or unknown; `reason` says what that means."""
    track, found = outcome.track, {finding.id: finding for finding in outcome.findings}
    with precision(max((sample.bits for sample in track.samples), default=64)):
        goal = ball(target)
        above = [k for k, sample in enumerate(track.samples) if not sample.margin_gap < goal]
        if not track.samples:
            answer = _unknown("the run ended before its first checkpoint")
        elif above and above[-1] == len(track.samples) - 1:
            answer = _beyond(track, goal, found)
        else:
            answer = _within(track, goal, above[-1] if above else None)
    return {"gap": decimal(target, 15), **answer}


def _answer(track: Track, method: str, log_t: arb, digits: int, reason: str) -> Json:
    """`t` has the digits of log t that follow its point, or is the very step if those suffice."""
    left = digits - 1 - max(math.floor(float(abs(log_t).max(1).log()) / math.log(10)), 0)
    time = decimal(log_t.mid().exp(), left) if left > 0 else None
    if _counts_single_steps(track, log_t, digits):
        time = time_text(log_t, track.setting.training, digits)
    return {
        "method": method,
        "log_t": decimal(log_t.mid(), digits),
        "log10_t": decimal((log_t / arb(10).log()).mid(), digits),
        "t": time,
        "reason": reason,
    }


def _counts_single_steps(track: Track, log_t: arb, digits: int) -> bool:
    return track.setting.training.optimizer != "flow" and log_t < (digits - 1) * math.log(10)


def _unknown(reason: str, method: str = "unknown") -> Json:
    return {"method": method, "log_t": None, "log10_t": None, "t": None, "reason": reason}


def _within(track: Track, goal: arb, last_above: int | None) -> Json:
    """The gap ends below the target."""
    after = track.samples[0 if last_above is None else last_above + 1]
    stays = "and is below it at every later checkpoint"
    if last_above is None:
        reason = f"the gap starts below the target, {stays}"
        return _answer(track, "measured", after.log_t, DIGITS, reason)
    before = track.samples[last_above]
    if not (track.forks and before.margin_gap > goal):
        reason = f"the gap crosses the target between log t = {decimal(before.log_t, 4)} and here"
        return _answer(track, "bracketed", after.log_t, 4, f"{reason}, {stays}")
    digits = max(
        min(DIGITS, correct_digits(before.margin_gap) - 1, track.setting.training.digits), 2
    )
    log_t = _crossing(track, track.forks[last_above], before, after, goal, digits)
    return _answer(track, "measured", log_t, digits, f"the gap crosses the target here, {stays}")


def _crossing(
    track: Track, fork: Simulation, before: Sample, after: Sample, goal: arb, digits: int
) -> arb:
    """The first time below the target, by the Illinois method on copies of the simulation."""
    high, low, side = before.margin_gap.mid() - goal, after.margin_gap.mid() - goal, 0
    for _ in range(MOST_TRIALS):
        width = after.log_t - before.log_t
        guess = before.log_t + width * (high / (high - low)).min(0.999).max(0.001)
        horizon = Horizon(Decimal(decimal(guess, 2 * DIGITS)), logarithmic=True)
        if _counts_single_steps(track, after.log_t, digits):
            first, last = (round(float(sample.log_t.exp())) for sample in (before, after))
            if last - first <= 1:
                break
            horizon = Horizon(Decimal(int(np.clip(round(float(guess.exp())), first + 1, last - 1))))
        elif width < 0.1 ** (digits + 1) * abs(after.log_t):
            break
        trial = copy(fork)
        *_, checkpoint = trial.advance(horizon)
        assert checkpoint is not None
        sample = observe(checkpoint, track.setting)
        excess = sample.margin_gap.mid() - goal
        if excess < 0:
            after, low, high, side = sample, excess, high / (2 if side < 0 else 1), -1
        else:
            before, high, low, side, fork = sample, excess, low / (2 if side > 0 else 1), 1, trial
    return after.log_t


def _beyond(track: Track, goal: arb, found: dict[str, Finding]) -> Json:
    """The gap is still above the target at the horizon."""
    setting, last = track.setting, track.samples[-1]

    def confirmed(claim: str) -> bool:
        return claim in found and found[claim].verdict is Verdict.CONFIRMED

    if setting.derivation.kind == "polynomial" and confirmed("max-margin"):
        limit = found["max-margin"].points[-1].predicted
        if limit is not None and limit > goal:
            return _unknown(f"the gap tends to {decimal(limit, 6)}, above the target", "never")
    if not (confirmed("margin-law") and setting.fixed_step and setting.training.depth == 1):
        return _unknown(
            f"the gap is not yet below the target at log t = {decimal(last.log_t, 6)}, and no "
            "confirmed law reaches further; try a later --log-until"
        )
    log_t = _by_the_law(track, goal)
    if log_t is None:
        return _unknown("even log(log(t)) is past 1e300 before the law reaches the target")
    ratio = found["margin-law"].ratio
    digits = (
        2
        if ratio is None
        else int(np.clip(-float((abs(ratio - 1) + 1e-9).mid().log()) / 2.3, 2, 6))
    )
    reason = "past the horizon, so from the margin law, which this run confirmed"
    return _answer(track, "law", log_t, digits, reason)


def _by_the_law(track: Track, goal: arb) -> arb | None:
    """Solve γκ/(g f′) + γ³‖ρ⊥‖²/(2g²) = goal for g; then log(ηt) = f(g) − log f′(g)."""
    setting, last = track.setting, track.samples[-1]
    gamma, kappa = setting.geometry.gamma(), setting.geometry.kappa()

    def tail_at(log_g: arb) -> list[arb]:
        return [value[0] for value in setting.tail.evaluate(np.array([log_g.exp().mid()]))]

    def reached(log_g: arb) -> bool:
        g = log_g.exp()
        law = (
            gamma * kappa / (g * tail_at(log_g)[1]) + gamma**3 * (last.off_span.mid() / g) ** 2 / 2
        )
        return bool(law.mid() < goal.mid())

    log_g = _first(reached, last.along.mid().log())
    if log_g is None:
        return None
    f, slope = tail_at(log_g)
    log_t = f - slope.log() - (last.log_flow_time - last.log_t)
    return log_t.max(last.log_t) if log_t.is_finite() and log_t.log() < 1e300 else None


def _first(reached: Callable[[arb], bool], start: arb) -> arb | None:
    """The least point past `start` at which a monotone test passes, by doubling and bisection."""
    stride = next((2**k for k in range(64) if reached(start + 2**k)), None)
    if stride is None:
        return None
    left, right = start, start + stride
    for _ in range(128):
        middle = ((left + right) / 2).mid()
        left, right = (left, middle) if reached(middle) else (middle, right)
    return right
