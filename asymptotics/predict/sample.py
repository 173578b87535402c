"""A checkpoint in the terms in which claims are stated."""

from collections.abc import Mapping
from dataclasses import dataclass

from flint import arb

from asymptotics.problem.precision import Array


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
    separated: bool
    """Whether every margin is positive."""
    monitors: Mapping[str, float]
