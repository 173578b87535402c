"""What every optimizer provides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from asymptotics.data.dataset import Dataset
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Checkpoint, Horizon, Training


class Simulation(Protocol):
    """A run that can be continued."""

    training: Training
    """What was asked, with the step, the start and the width filled in."""
    limit: Horizon
    """How far it may be extended while a verdict is inconclusive."""

    def advance(self, horizon: Horizon) -> Iterator[Checkpoint | None]:
        """Go on to exactly the horizon, giving checkpoints on the way; the last is at the horizon.

        `None` is a sign of life, given at least every second or so, at which the caller may stop.
        Raises `InputError` if the step diverges.
        """

    def notes(self) -> list[str]:
        """How the work was done so far, in sentences for the report."""


@dataclass(frozen=True)
class Optimizer:
    """An update rule. Each file of `optimizers/` holds one, under the name `OPTIMIZER`."""

    name: str
    summary: str
    begin: Callable[[NumericTail, Dataset, Training], Simulation]
    horizon: Horizon
    """Where a run stops if the user does not say."""
    unit_rows: bool = False
    """Whether the caller must first rescale the data so that no row's dual norm exceeds 1."""
    norms: tuple[str, ...] = ("l2",)
    deep: bool = False
    bridged: bool = False
    """Whether it skips steps: then more digits can be had at any horizon, and `copy.copy` of a
    simulation goes on independently of the original."""
