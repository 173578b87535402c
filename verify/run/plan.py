"""From options as users give them to a plan that is known to make sense."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.problem.training import Horizon, Training
from asymptotics.simulate.base import Optimizer
from asymptotics.simulate.rules import find_optimizer
from verify.run.arguments import MOST_DEPTH, MOST_DIGITS, horizon_of, positive, start_of, whole
from verify.schema.options import CheckOptions, Progress

MANY_DIGITS, FEW_DIGITS = 15, 6
SMALL_DATA = 1000
"""Rows times columns times depth cubed, up to which a run gets many digits rather than few."""


def silent(label: str, share: float) -> None:
    """The progress report of a caller who wants none."""


@dataclass(frozen=True)
class Plan:
    """One way to run, good for any dataset."""

    optimizer: Optimizer
    training: Training
    digits: int | None = None
    horizon: Horizon | None = None
    """None for the optimizer's own, extended while a verdict is inconclusive."""
    timeout: float = 300
    tolerance: float = 0.01
    discover: bool = False
    target_gap: Fraction | None = None
    progress: Progress = silent

    def training_on(self, dataset: Dataset) -> Training:
        start = self.training.start
        if start is not None and len(start) != dataset.d:
            raise InputError(
                f"--w0 has {len(start)} entries, but {dataset.name} has {dataset.d} columns"
            )
        small = dataset.n * dataset.d * self.training.depth**3 <= SMALL_DATA
        return replace(self.training, digits=self.digits or (MANY_DIGITS if small else FEW_DIGITS))


def make_plan(options: CheckOptions) -> Plan:
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unknown := options.keys() - CheckOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    optimizer = _optimizer(given.get("optimizer", "gd"))
    tolerance = float(positive("tolerance", given.get("tolerance", Plan.tolerance)))
    if tolerance >= 1:
        raise InputError("--tolerance is a fraction below 1: 0.05 means 5%")
    return Plan(
        optimizer,
        _training(optimizer, given),
        whole("digits", given["digits"], 1, MOST_DIGITS) if "digits" in given else None,
        horizon_of(given.get("until"), given.get("log_until"), steps=optimizer.name != "flow"),
        float(positive("timeout", given.get("timeout", Plan.timeout))),
        tolerance,
        given.get("discover", False),
        positive("target-gap", given["target_gap"]) if "target_gap" in given else None,
        given.get("progress", silent),
    )


def _optimizer(choice: Any) -> Optimizer:
    if not callable(choice):
        return find_optimizer(choice)
    from asymptotics.simulate.steps.custom import custom_optimizer

    return custom_optimizer(choice)


def _training(optimizer: Optimizer, given: dict[str, Any]) -> Training:
    training = Training(
        optimizer.name,
        positive("step", given["step"]) if "step" in given else None,
        start_of(given["w0"]) if "w0" in given else None,
        whole("depth", given.get("depth", 1), 1, MOST_DEPTH),
        whole("width", given["width"], 1, 10**6) if "width" in given else None,
        whole("seed", given.get("seed", 0), 0, 2**64),
        given.get("norm", "l2").lower(),
    )
    name, deep = optimizer.name, training.depth > 1
    for broken, cause in (
        (name == "flow" and "step" in given, "flow has no step; drop --step or use gd"),
        (deep and not optimizer.deep, f"{name} trains one layer only; use gd or flow with --depth"),
        (deep and "w0" in given, "a deep network starts at random; drop --w0 and use --seed"),
        (not deep and "width" in given, "--width needs --depth 2 or more"),
        (
            training.norm not in optimizer.norms,
            f"{name} takes --norm {' or '.join(optimizer.norms)}, not {training.norm!r}",
        ),
    ):
        if broken:
            raise InputError(cause)
    return training
