"""A checkpoint in the terms in which claims are stated."""

from collections.abc import Mapping
from dataclasses import dataclass

from flint import arb

from asymptotics.numerics.precision import Array


@dataclass(frozen=True)
class Balance:
    """How the gradient is shared among the rows."""

    strays: float
    """The share of the rows that are not supports."""
    starved: float
    """The least ratio of a support's share to its share in the dual."""


@dataclass(frozen=True, eq=False)
class Sample:
    """What was measured at one time. Each ball's radius is its error estimate."""

    log_t: arb
    """Counts steps, or time for a flow."""
    log_flow_time: arb
    bits: int
    """A precision at which arithmetic on these balls loses nothing."""
    w: Array
    norm: arb
    margin_gap: arb
    angle: arb
    log_loss: arb
    least_margin: arb
    """The least xₙ·w."""
    along: arb
    """The multiple of ŵ in w."""
    across: arb
    """The length of the part of w that lies in the supports' span and is orthogonal to ŵ."""
    off_span: arb
    """The length of the part of w that is orthogonal to the supports' span."""
    balance: Balance
    layers: tuple[Array, ...]
    monitors: Mapping[str, float]

    @property
    def separated(self) -> bool:
        return bool(self.least_margin > 0)
