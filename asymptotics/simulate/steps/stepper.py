"""What takes the steps of a trajectory and of its shadow."""

from abc import ABC, abstractmethod

from asymptotics.formula.arrays.graph import Node
from asymptotics.numerics.copying import Copyable
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.training import Switches

SLICE_SECONDS = 0.2


class Stepper(Copyable, ABC):
    t: float = 0

    @abstractmethod
    def advance(self, goal: float, max_norm: float) -> None:
        """Work towards the goal for a fraction of a second, and while ‖θ‖ is below `max_norm`."""

    @abstractmethod
    def size(self) -> float:
        """‖θ‖; nan if the rule has given no number."""

    @abstractmethod
    def state(self) -> tuple[Array, Array, int]:
        """θ, its shadow, and the bits to which they are held."""

    def monitors(self) -> dict[str, float]:
        """It is asked once for each checkpoint."""
        return {}

    def memory(self) -> dict[Node, Floats]:
        """The rule's, on the trajectory."""
        return {}

    def sides(self) -> Switches | None:
        return None

    def notes(self) -> list[str]:
        return [
            f"Steps really taken: {self.t:,}.",
            "The error estimate is from running them again with other rounding.",
        ]
