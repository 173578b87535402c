"""The length of the next stretch, its number of nodes, and the spacing of the checkpoints."""

from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.simulate.collocation.accuracy import stages_for
from asymptotics.simulate.collocation.frame import Clock
from asymptotics.simulate.collocation.state import LocalAnalysis
from asymptotics.simulate.collocation.stretch import Attempt

MOST_FAILURES = 500
"""Rejected stretches in a row. Each rejection shortens the next try, so by then none will do."""
SPACING = 0.58
"""The longest stretch, in σ, up to log t = 1e6: four checkpoints for each tenfold of log t."""
NORMALIZED_SPACING = 0.07
"""The same for normalized steps, whose laws are powers of t."""
RESTING_RISE = 8
"""The most by which log t rises in one stretch while some rows keep their weight."""
DRIFT_PER_STAGE = 0.35
"""The most by which the log of a small parameter's share of θ moves in a stretch, for each node."""
CLOSEST = 0.05
"""The least σ between checkpoints."""
CLOSEST_PERIODIC = 0.02
"""The same on a tail that oscillates, and there the most too: they have to show its extremes."""
PERIODIC_MARGIN, PERIODIC_STAGES = 8, 14
"""From this margin on such a tail gets more nodes, so that a stretch covers most of a period."""
TALL_STAGES = 11
"""With very many rows, reading them is the cost of a product, whatever the number of nodes."""
CLOSEST_RESTING = 0.005
"""The same while every row keeps its weight: w may then gain all its digits in a tenfold of t."""


@dataclass
class Control:
    """Intervals are of σ."""

    clock: Clock
    digits: int
    stages: int
    interval: float = 0.25
    closest: float = CLOSEST
    failures: int = 0
    exhaustions: int = 0
    """Tries that failed for want of precision."""
    last_error: float = np.inf

    def adapt(self, local: LocalAnalysis) -> None:
        system = local.system
        is_periodic = (
            system.objective.tail.oscillates and float(local.margins.min()) > PERIODIC_MARGIN
        )
        self.stages = stages_for(self.digits, local.state.rate)
        self.closest = CLOSEST
        if is_periodic:
            self.stages, self.closest = self.stages + PERIODIC_STAGES, CLOSEST_PERIODIC
        if system.model.is_linear and local.rows.rough.is_tall:
            self.stages = max(self.stages, TALL_STAGES)
        if local.resting.all():
            self.closest = CLOSEST_RESTING

    def longest(self, time: arb) -> arb:
        return arb(max(SPACING, (float(self.clock.reading(time)) - 12) / 4))

    def proposed(self, local: LocalAnalysis, max_norm: float | None) -> float:
        system, state = local.system, local.state
        interval = min(self.interval, float(self.longest(state.time)))
        if local.resting.any():
            interval = min(interval, float((RESTING_RISE / self.clock.level(state.time)).log1p()))
        if system.normalized:
            interval = min(interval, NORMALIZED_SPACING)
        if self.closest == CLOSEST_PERIODIC:
            interval = min(interval, 1.01 * CLOSEST_PERIODIC)
        if (drift := local.fastest_drift) > 0:
            interval = min(interval, DRIFT_PER_STAGE * self.stages / drift)
        if local.arrivals:
            interval = min(interval, local.arrivals.longest)
        if max_norm is not None and local.norm > 0:
            norm = system.model.extent(state.theta)
            room = max(float((max_norm / norm).log()), 0) + 0.1
            interval = min(interval, local.growth.interval_to_grow(room / system.degree))
        return interval

    def learn(self, interval: float, attempt: Attempt) -> None:
        """From a try to cross this interval."""
        error = attempt.error
        # The order lies between the stages' and the method's: assume whichever is more cautious.
        order = self.stages + 3 if error > 0.2 else 1.6 * self.stages
        factor = float(np.clip(max(error / 0.2, 1e-60) ** (-1 / order), 0.3, 5))
        if attempt.state is None:
            # An error that shrinking does not cure is a boundary layer, as after a kink.
            stalled = self.failures and not error < self.last_error / 3
            self.interval = interval * (
                min(factor, 0.5 if self.failures == 1 else 0.2) if stalled else factor
            )
            self.last_error, self.failures = error, self.failures + 1
            self.exhaustions += attempt.precision_exhausted
            return
        if factor < 1 or interval > 0.4 * self.interval:  # else something other than error cut it
            self.interval = interval * (min(factor, 1) if self.failures else factor)
        self.failures = 0

    def lengthen(self) -> None:
        """After real steps."""
        self.interval = min(1.5 * self.interval, SPACING)

    @property
    def needs_more_bits(self) -> bool:
        return self.failures >= 16 or self.exhaustions >= 8

    @property
    def is_stuck(self) -> bool:
        return self.failures > MOST_FAILURES
