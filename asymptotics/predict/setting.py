"""Everything that a claim may depend on, short of the run itself."""

from dataclasses import dataclass
from functools import cached_property

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Array
from asymptotics.predict.derivation import Derivation
from asymptotics.predict.growth import Growth
from asymptotics.predict.references.geometry import Geometry
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Training


@dataclass(frozen=True, eq=False)
class Setting:
    """A tail, a dataset and a way to train. `training` has its step and start filled in."""

    tail: NumericTail
    derivation: Derivation
    dataset: Dataset
    geometry: Geometry
    training: Training
    start_layers: tuple[Array, ...] = ()
    """A deep network's matrices at the start, first layer first."""

    @property
    def fixed_step(self) -> bool:
        """Whether the run follows the gradient flow in the long run."""
        return self.training.optimizer in ("gd", "flow")

    @cached_property
    def growth(self) -> Growth:
        return Growth(self.tail, self.training.depth)
