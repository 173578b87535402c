"""The keyword arguments of the public functions. Each is the CLI option of the same name."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

from asymptotics.errors import InputError

Number: TypeAlias = str | int | float | Fraction | Decimal
"""Text is exact and may be past the range of floats: "0.1", "3/2", "1e1000"."""

Progress: TypeAlias = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


class DataOptions(TypedDict, total=False):
    """How to read a table, and how its points enter the loss."""

    label: str | int | None
    classes: str | Sequence[Any] | None
    bias: bool
    standardize: bool
    folded: bool
    features: str | int | Sequence[str | int] | None
    """The only columns to use as features, by name or by number from 1."""
    drop: str | int | Sequence[str | int] | None
    drop_missing: bool
    weights: str | int | None
    """The column that holds each row's weight."""
    sample_weight: Any
    """A weight for each row of the input, as in scikit-learn. It has no CLI option."""
    label_file: str | os.PathLike[str] | None
    """A file with a label for each row, where the data has features only."""
    class_weight: str | Mapping[Any, Number] | None
    """A mapping, "a=1,b=10" or "balanced", as in scikit-learn."""
    class_scale: str | Mapping[Any, Number] | None
    """Δ in ℓ(Δ·x·w + ι), by the point's class."""
    class_offset: str | Mapping[Any, Number] | None
    """ι in the same."""
    mean: bool
    """Divide the loss by the points' total weight."""
    nonseparable: bool
    """Accept data that no w separates."""


class ModelOptions(TypedDict, total=False):
    """What is trained, if it is not a linear network."""

    model: Any
    """A name, a formula, a function in NumPy of x, perhaps y, and the parameters, or a module of
    `torch.nn`."""
    shape: Mapping[str, str | int | Sequence[str | int]] | None
    """Of a formula's parameters, in numbers, "d" and "K"."""
    start: Any
    """A dict from the parameters' names to arrays, or the path of a JSON or .npz file."""
    init_scale: Number | Sequence[Number] | None
    """A factor on the default start. Several make a run each."""


class RunOptions(ModelOptions, total=False):
    """How to train, and for how long."""

    step: Number | None
    schedule: Any
    """A factor on the step: a formula in t, which counts from 0."""
    momentum: Number | None
    betas: str | Sequence[Number] | None
    eps: Number | None
    alpha: Number | None
    weight_decay: Number | None
    radius: Number | None
    batch: int | None
    order: str | None
    polar: str | None
    norm: str | None
    w0: str | Sequence[Number] | None
    depth: int | None
    width: int | None
    seed: int | None
    until: Number | None
    log_until: Number | None
    digits: int | None
    arithmetic: str | None
    """The library in which the simulator computes: "flint" or "mpmath", which is slower."""
    timeout: float | None
    progress: Progress | None


class SimulationOptions(DataOptions, RunOptions, total=False):
    """What to train on, with what, and what more to measure."""

    data: Any
    """A built-in name, a path, (X, y) or a data frame; or a list of these."""
    values: Mapping[str, Number] | None
    """The parameters' values, as `--set` gives them."""
    optimizer: Any
    """A name, a formula, a function of a `StepState`, or an optimizer of `torch.optim`."""
    validation: Any
    """Points that are held out, in any form that `data` takes."""
    seeds: int | None
    """How many runs to make on each dataset, with the seeds that follow `seed`."""
    at: Number | Sequence[Number] | None
    """Times at which there must be a checkpoint."""
    discover: bool
    target_gap: Number | None


class LogOptions(SimulationOptions, total=False):
    """The recipe of a logged run, and how to read its log."""

    column: Mapping[str, str | Sequence[str] | None] | None
    """From a quantity, such as "step" or "loss", to the name of its column."""


class CheckOptions(SimulationOptions, total=False):
    """What to check, beyond the paper's theorems and the sharp laws."""

    claims: str | Sequence[str] | None
    quantities: Mapping[str, Callable[[Any], float]] | None
    """Functions of w, by the names under which claims may use them. It has no CLI option."""
    terms: int | None
    """How many terms of g, w, the gap and the angle to state and test."""
    assume: str | Sequence[str] | None
    tolerance: float | None
    prove: bool


class CompareOptions(DataOptions, RunOptions, total=False):
    """As for a single check, and shared by all the entries. `model` may be a list."""

    data: Any
    """One dataset; by default `generic`."""
    optimizer: Any
    """One, or a list. A setting goes to those that take it."""
    values: Mapping[str, Number] | None
    """Each goes to the formulas that have a parameter of its name."""
    tolerance: float | None
    """Within which two constants are a tie."""


class SweepOptions(RunOptions, total=False):
    """Lists may also be text with commas. The options of a run are as for a single check."""

    claims: str | Sequence[str] | None
    count: int | None
    """Datasets of each size."""
    rows: int | str | Sequence[int] | None
    columns: int | str | Sequence[int] | None
    classes: int | str | Sequence[int] | None
    """How many. They are named 0, 1, ..."""
    weights: str | None
    """The word "random", for a weight on each point."""
    class_weight: str | Mapping[Any, Number] | None
    class_scale: str | Mapping[Any, Number] | None
    class_offset: str | Mapping[Any, Number] | None
    mean: bool
    nonseparable: bool
    """Draw datasets that have an overlap, and separable rows beside it."""
    grid: Mapping[str, Number | Iterable[Number]] | None
    """The values of parameters of the formula or of the claims; every combination is run."""
    values: Mapping[str, Number | Iterable[Number]] | None
    """The same, under the name that the other functions use."""
    jobs: int | None
    """By default as an enclosing `joblib.parallel_config` says, or else one for each core."""
    backend: str | None
    scheduler: str | None
    """The address of a Dask scheduler."""
    journal: str | os.PathLike[str] | None
    """A folder in which to record finished jobs, so that the sweep can be resumed."""
    optimizer: Any
    seeds: int | None
    """How many runs to make on each dataset, with the seeds that follow `seed`."""
    tolerance: float | None
    prove: bool
    """Try to prove the counterexample."""


def silent(label: str, share: float) -> None:
    """The progress report of a caller who wants none."""


def refuse_unknown(options: Mapping[str, Any], *known: Any) -> None:
    if unknown := set(options).difference(*(each.__optional_keys__ for each in known)):
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written before the work rather than after it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"cannot write to {folder}: {nearest} is not a writable folder")
