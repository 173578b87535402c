"""Where training is heading, with certificates."""

from abc import ABC, abstractmethod

from flint import arb

from asymptotics.numerics.precision import Array


class Reference(ABC):
    """A limit of w/‖w‖. Its numbers are balls that hold the true ones."""

    @abstractmethod
    def direction(self) -> Array:
        """Of norm 1."""

    @abstractmethod
    def gap(self) -> arb:
        """The margin gap of that direction."""
