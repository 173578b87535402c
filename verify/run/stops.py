"""The checkpoints that a user asks for with `--at`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.precision import precision
from asymptotics.problem.training import Checkpoint, Horizon
from asymptotics.simulate.driver import Simulation
from verify.run.arguments import time_of

MOST_STOPS = 10_000
BITS, SAME = 128, 1e-25
"""Two values of log t that agree to this relative error are one time."""


@dataclass(frozen=True)
class Stops:
    times: tuple[Horizon, ...] = ()
    """Ascending."""

    @classmethod
    def read(cls, given: Any, horizon: Horizon | None, steps: bool) -> "Stops":
        texts = [part for each in np.ravel(np.array(given, object)) for part in _parts(each)]
        if not 0 < len(texts) <= MOST_STOPS:
            raise InputError(f"--at takes from 1 to {MOST_STOPS:,} times, as in 100,1e4")
        times = sorted({time_of("at", text, steps) for text in texts}, key=lambda at: at.value)
        if horizon and _before(_log_t(horizon), _log_t(times[-1])):
            raise InputError(f"--at has a time past the horizon: {times[-1].value}")
        return cls(tuple(times))

    def with_first_step(self) -> "Stops":
        return Stops((Horizon(Decimal(1)), *(time for time in self.times if time.value > 1)))

    def covered_by(self, horizon: Horizon) -> Horizon:
        """The horizon, or the last stop if that is later."""
        last = self.times[-1] if self.times else horizon
        return horizon if _before(_log_t(last), _log_t(horizon)) else last

    def advance(
        self, simulation: Simulation, now: arb, horizon: Horizon
    ) -> Iterator[Checkpoint | None]:
        """As the simulation's own, from log t = `now`, and by way of each stop."""
        end = _log_t(horizon)
        for stop in self.times:
            if _before(now, _log_t(stop)) and _before(_log_t(stop), end):
                yield from simulation.advance(stop)
        yield from simulation.advance(horizon)

    def among(self, log_times: Sequence[arb]) -> list[int]:
        """The index of each stop that was reached."""
        found, k = [], 0
        for log_t in map(_log_t, self.times):
            while k < len(log_times) and _before(log_times[k], log_t):
                k += 1
            found += [k] if k < len(log_times) and not _before(log_t, log_times[k]) else []
        return found


def _parts(value: Any) -> list[Any]:
    return value.strip(", ").split(",") if isinstance(value, str) else [value]


def _log_t(horizon: Horizon) -> arb:
    with precision(BITS):
        return horizon.log_t()


def _before(first: arb, second: arb) -> bool:
    with precision(BITS):
        return bool(first.mid() < (second - SAME * abs(second).max(1)).mid())
