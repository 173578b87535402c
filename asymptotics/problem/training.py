"""How to train, for how long, and what training leaves behind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from flint import arb

from asymptotics.numerics.precision import Array, ball


@dataclass(frozen=True)
class Training:
    """The choices that define a run. `None` leaves a choice to the optimizer."""

    optimizer: str = "gd"
    step: Fraction | None = None
    start: tuple[Fraction, ...] | None = None
    depth: int = 1
    width: int | None = None
    seed: int = 0
    norm: str = "l2"
    digits: int = 15


@dataclass(frozen=True)
class Horizon:
    """When to stop: at t = `value`, or at log t = `value`, or once ‖w‖ passes `max_norm`."""

    value: Decimal
    logarithmic: bool = False
    max_norm: float | None = None

    def log_t(self) -> arb:
        """log t at the current precision."""
        return ball(self.value) if self.logarithmic else ball(self.value).log()


@dataclass(frozen=True)
class Checkpoint:
    """The predictor at one time, with the simulator's estimate of its error.

    The true iterate is taken to be no farther from `w` than `shadow` is, in whatever is computed
    from it, give or take a relative 2**-bits in each entry. Both are arrays of float64 or of exact
    `arb`. `log_t` counts steps, or time for a flow.
    """

    log_t: arb
    w: Array
    shadow: Array
    bits: int
    layers: tuple[Array, ...] = ()
    """A deep network's matrices, first layer first."""
    monitors: Mapping[str, float] = field(default_factory=dict)
    """Extremes over every step so far, for the inequalities that hold at each step."""
