"""Takes walkers to the horizon, with checkpoints on the way."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from typing import Protocol

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import BITS_PER_DIGIT, precision
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Checkpoint, Horizon, Training
from asymptotics.simulate.base import Optimizer
from asymptotics.simulate.collocation.defaults import with_start
from asymptotics.simulate.steps.bridge import Bridge
from asymptotics.simulate.steps.precise import PreciseWalker
from asymptotics.simulate.steps.rule import Rule

DEFAULT_STEPS = 10**6
MOST_STEPS = 10**10
BRIDGED_PAST = 4 * 10**6
"""A later horizon is reached, if the rule allows, by the bridge from step `DEFAULT_STEPS`."""
FURTHEST_BRIDGED = 250
"""In log t."""
LONGEST_W = 1e14
"""Where a run with no horizon of the user's stops: under steep tails ‖w‖ explodes."""
PER_DECADE = 8


class Walker(Protocol):
    """A trajectory and its shadow."""

    @property
    def t(self) -> int: ...

    def walk(self, goal: int, max_norm: float) -> bool:
        """Workspace towards step `goal` for a fraction of a second; False once ‖w‖ ≥ `max_norm`."""

    def checkpoint(self, log_t: arb) -> Checkpoint: ...

    def notes(self) -> list[str]: ...


@dataclass
class Stepwise:
    """`precise`, for as long as it is affordable, repeats the walker's steps with more digits."""

    training: Training
    walker: Walker
    limit: Horizon
    precise: PreciseWalker | None = None
    bridge: Bridge | None = None

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        with precision(64):
            log_t = horizon.log_t()
        if self.bridge is None or log_t < math.log(BRIDGED_PAST):
            yield from self._walk(last_step(horizon), horizon.max_norm or math.inf)
            return
        if log_t > FURTHEST_BRIDGED:
            raise InputError(f"the limit for this optimizer is log t = {FURTHEST_BRIDGED}")
        if self.walker.t < DEFAULT_STEPS:
            yield from self._walk(DEFAULT_STEPS, math.inf)
        yield from self.bridge.advance(self.walker.t, self._checkpoint(), horizon)

    def _walk(self, end: int, max_norm: float) -> Iterator[Checkpoint | None]:
        if self.precise is not None and not self.precise.affords(end):
            self.precise = None
        for goal in stops(self.walker.t, end):
            going = True
            while going and self.walker.t < goal:
                going = self.walker.walk(goal, max_norm)
                yield None
            while self.precise is not None and self.precise.t < self.walker.t:
                self.precise.walk(self.walker.t)
                yield None
            yield self._checkpoint()
            if not going:
                return

    def notes(self) -> list[str]:
        notes = [f"Steps really taken: {self.walker.t:,}.", *self.walker.notes()]
        if self.precise is not None:
            notes.append(f"The iterates shown are from a repeat with {self.precise.bits} bits.")
        if self.bridge is not None and self.bridge.descent is not None:
            notes += self.bridge.descent.notes()
        return notes

    def _checkpoint(self) -> Checkpoint:
        with precision(self.training.digits * BITS_PER_DIGIT + 128):
            checkpoint = self.walker.checkpoint(arb(self.walker.t).log())
        return checkpoint if self.precise is None else self.precise.sharpen(checkpoint)


def last_step(horizon: Horizon) -> int:
    with precision(128 + 4 * len(horizon.value.as_tuple().digits)):
        if horizon.log_t() > arb(MOST_STEPS).log():
            raise InputError(
                f"this optimizer takes every step, and the limit is {MOST_STEPS:,} steps; "
                "ask for an earlier horizon"
            )
        if horizon.logarithmic:
            return int(horizon.log_t().exp().mid().floor().unique_fmpz())
    return int(horizon.value)


def stops(start: int, end: int) -> list[int]:
    """Evenly spaced in log t, with none crowding the last."""
    count = math.ceil(PER_DECADE * math.log10(end))
    grid = {round(10 ** (k / PER_DECADE)) for k in range(count)}
    return [*sorted(t for t in grid if start < t <= 0.85 * end), end]


def begin(
    rule: Rule, limit: int, tail: NumericTail, dataset: Dataset, training: Training
) -> Stepwise:
    from asymptotics.simulate.steps.compiled import CompiledWalker

    training = with_start(dataset, training)
    step = training.step or rule.default_step(tail, dataset, np.array(training.start, float))
    training = replace(training, step=step)
    walker = CompiledWalker(rule, tail, dataset, training)
    problem = rule, tail, dataset, training
    bridge = Bridge.if_possible(*problem)
    furthest = Horizon(Decimal("1e100")) if bridge else Horizon(Decimal(limit), max_norm=LONGEST_W)
    return Stepwise(training, walker, furthest, PreciseWalker.if_needed(*problem), bridge)


def stepwise_optimizer(
    name: str, summary: str, rule: Rule, norms: tuple[str, ...] = ("l2",), limit: int = 10**9
) -> Optimizer:
    return Optimizer(
        name=name,
        summary=summary,
        begin=partial(begin, rule, limit),
        horizon=Horizon(Decimal(DEFAULT_STEPS), max_norm=LONGEST_W),
        unit_rows=True,
        norms=norms,
    )
