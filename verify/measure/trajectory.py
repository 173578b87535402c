"""A simulation, and what has been measured of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from asymptotics.errors import SolverFailure
from asymptotics.numerics.deadline import NEVER, Deadline, TimeIsUp, stopped_at
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.training import Checkpoint, Horizon
from asymptotics.simulate.driver import Simulation
from verify.measure.limit import placed, read_limit


@dataclass
class Trajectory:
    simulation: Simulation
    setting: Setting
    samples: list[Sample] = field(default_factory=list)
    snapshots: list[Simulation] = field(default_factory=list)
    """The simulation as it stood at each sample, if a crossing is to be looked for."""
    horizon: Horizon | None = None
    """The last horizon that was reached."""
    deadline: Deadline = NEVER
    """It also bounds any search between the checkpoints."""
    failure: str | None = None
    """Why the solver could not go on, if it could not."""
    _read_from: int = 0

    def read_limit(self) -> bool:
        """That of a model, from the samples so far. They are then measured against it, or if time
        runs out, and the answer is False, against the one read before."""
        if not (self.setting.reads_limit and self.samples) or self._read_from == len(self.samples):
            return True
        with suppress(TimeIsUp), stopped_at(self.deadline, "solving for the limit"):
            self.setting = replace(self.setting, point=read_limit(self.setting, self.samples))
            self._read_from = len(self.samples)
        self.samples = [placed(sample, self.setting.point) for sample in self.samples]
        return self._read_from == len(self.samples)

    def until_failure(
        self, checkpoints: Iterator[Checkpoint | None]
    ) -> Iterator[Checkpoint | None]:
        try:
            yield from checkpoints
        except SolverFailure as failure:
            self.failure = str(failure)
