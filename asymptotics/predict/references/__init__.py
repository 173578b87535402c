"""Where training is heading, with certificates.

In the Euclidean geometry, floats supply only a first guess, and signs that an error bound proves.
The guess comes from an interior-point method on a working set of rows. The rest is exact, or with
more than 500 independent supports enclosed in balls.

In the 1-norm and the max-norm, HiGHS solves the linear program in floats, and an exact simplex
method goes on from its basis.

The max margin in the spectral norm comes from the conic solver Clarabel. The solver is not trusted:
a lower and an upper bound are checked in ball arithmetic.
"""

from abc import ABC, abstractmethod

from flint import arb

from asymptotics.numerics.precision import Array


class Reference(ABC):
    """A limit of w/‖w‖. Its numbers are balls that hold the true ones."""

    @abstractmethod
    def direction(self) -> Array:
        """Of norm 1."""

    def gap(self) -> arb:
        """The margin gap of that direction; nan unless it is known without the data."""
        return arb.nan()
