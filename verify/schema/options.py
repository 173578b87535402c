"""The keyword arguments of the public functions. Each is the CLI option of the same name."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias, TypedDict

Number: TypeAlias = str | int | float | Fraction | Decimal
"""Text is exact and may be past the range of floats: "0.1", "3/2", "1e1000"."""

Progress: TypeAlias = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


class DataOptions(TypedDict, total=False):
    """How to read a table."""

    label: str | int | None
    classes: str | Sequence[Any] | None
    bias: bool
    standardize: bool
    folded: bool


class RunOptions(TypedDict, total=False):
    """How to train, and for how long."""

    step: Number | None
    w0: str | Sequence[Number] | None
    depth: int | None
    width: int | None
    seed: int | None
    until: Number | None
    log_until: Number | None
    digits: int | None
    timeout: float | None
    progress: Progress | None


class SimulationOptions(DataOptions, RunOptions, total=False):
    """What to train on, with what, and what more to measure."""

    data: Any
    """A built-in name, a path, (X, y) or a data frame; or a list of these."""
    values: Mapping[str, Number] | None
    """The parameters' values, as `--set` gives them."""
    optimizer: str | Callable[..., Any] | None
    """A name, or an update rule of your own."""
    norm: str | None
    discover: bool
    target_gap: Number | None


class CheckOptions(SimulationOptions, total=False):
    """What to check, beyond the paper's theorems and the sharp laws."""

    claims: str | Sequence[str] | None
    assume: str | Sequence[str] | None
    tolerance: float | None
