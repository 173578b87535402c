"""A simulation, and what has been measured of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from asymptotics.errors import SolverFailure
from asymptotics.numerics.deadline import NEVER, Deadline
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.training import Checkpoint, Horizon
from asymptotics.simulate.driver import Simulation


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

    def until_failure(
        self, checkpoints: Iterator[Checkpoint | None]
    ) -> Iterator[Checkpoint | None]:
        try:
            yield from checkpoints
        except SolverFailure as failure:
            self.failure = str(failure)
