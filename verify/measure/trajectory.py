"""A simulation, and what has been measured of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from asymptotics.catalogue.long_run import Resting
from asymptotics.errors import SolverFailure
from asymptotics.formula.arrays.graph import FixedArray
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.deadline import NEVER, Deadline, TimeIsUp, stopped_at
from asymptotics.predict.references.penalised import penalised_limit
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import PreconditionedNorm
from asymptotics.problem.rules.stability import is_unstable
from asymptotics.problem.training import Checkpoint, Horizon
from asymptotics.simulate.driver import Simulation
from verify.measure.limit import placed, read_limit
from verify.measure.observables import observe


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
    _checkpoints: list[Checkpoint] = field(default_factory=list)

    def add(self, checkpoint: Checkpoint) -> None:
        self.samples.append(observe(checkpoint, self.setting))
        self._checkpoints += [checkpoint] if self.setting.rule.is_preconditioned else []

    def read_limit(self) -> bool:
        """One that depends on the path, from the samples so far. They are then measured against it,
        or if time runs out, and the answer is False, against the one read before."""
        if self._read_from != len(self.samples):
            with suppress(TimeIsUp), stopped_at(self.deadline, "solving for the limit"):
                self.setting, self.samples = self._with_limit()
                self._read_from = len(self.samples)
        return self._read_from == len(self.samples)

    def _with_limit(self) -> tuple[Setting, list[Sample]]:
        setting, samples = self.setting, self.samples
        if setting.reads_limit:
            point = read_limit(setting, samples)
            return replace(setting, point=point), [placed(sample, point) for sample in samples]
        if isinstance(resting := setting.rule.long_run, Resting):
            limit = penalised_limit(setting.problem, resting.penalty_slope, samples[-1].theta)
            if limit is not None:
                limit.is_left = is_unstable(setting.rule, setting.problem, floats(limit.w))
            return replace(setting, penalised=limit), samples
        b = self._checkpoints[-1].preconditioner if self._checkpoints else None
        if b is not None and (norm := PreconditionedNorm(FixedArray(b))) != setting.preconditioner:
            setting = replace(setting, preconditioner=norm)
            return setting, [observe(each, setting) for each in self._checkpoints]
        return setting, samples

    def until_failure(
        self, checkpoints: Iterator[Checkpoint | None]
    ) -> Iterator[Checkpoint | None]:
        try:
            yield from checkpoints
        except SolverFailure as failure:
            self.failure = str(failure)
