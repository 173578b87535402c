"""What is to be compared. All the input is checked here, before any run starts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.predict.derivation import Derivation, derive
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.problem.tail import Tail
from verify.run.plan import Plan, make_plan
from verify.run.subjects import Subject
from verify.schema.options import DataOptions, Number, RunOptions
from verify.studies.check import datasets_of

MOST_ENTRIES = 20


class CompareOptions(DataOptions, RunOptions, total=False):
    """As for a single check, and shared by all the entries."""

    data: Any
    """One dataset; by default `generic`."""
    optimizer: str | Callable[..., Any] | Sequence[str | Callable[..., Any]] | None
    values: Mapping[str, Number] | None
    """Each goes to the formulas that have a parameter of its name."""
    tolerance: float | None
    """Within which two constants are a tie."""


@dataclass(frozen=True)
class Entry:
    label: str
    derivation: Derivation
    dataset: Dataset
    plan: Plan


def listed(value: Any) -> list[Any]:
    """One value, or several."""
    return list(value) if isinstance(value, list | tuple) else [value]


def read_entries(subjects: Sequence[Subject], options: CompareOptions) -> list[Entry]:
    if unknown := options.keys() - CompareOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    optimizers = list(dict.fromkeys(listed(options.get("optimizer") or "gd")))
    if not subjects:
        raise InputError('give the tails or losses to compare, as in: compare "u" "u**2" logistic')
    if (count := len(subjects) * len(optimizers)) > MOST_ENTRIES:
        raise InputError(f"that makes {count} combinations, and the limit is {MOST_ENTRIES}")
    plans, dataset = _plans(optimizers, options), _dataset(options)
    tails = _tails(subjects, options.get("values") or {})
    if len(tails) * len(plans) < 2:
        raise InputError("a comparison needs two different tails, losses or optimizers")
    plans[0].training_on(dataset)
    solve_geometry(dataset)
    entries = []
    for number, tail in enumerate(tails):
        plans[0].progress(f"deriving {_name(tail)}", number / len(tails))
        derivation = derive(tail, depth=plans[0].training.depth)
        for plan in plans:
            label = _name(tail) + (f", {plan.optimizer.name}" if len(plans) > 1 else "")
            entries.append(Entry(label, derivation, dataset, _labelled(plan, label)))
    return entries


def _plans(optimizers: Sequence[Any], options: CompareOptions) -> list[Plan]:
    """Beside another optimizer, the step is not meant for the flow."""
    shared: Any = options
    stepless = shared | {"step": None} if len(optimizers) > 1 else shared
    return [make_plan((stepless if o == "flow" else shared) | {"optimizer": o}) for o in optimizers]


def _dataset(options: CompareOptions) -> Dataset:
    data = options.get("data")
    reading: Any = {**options, "data": "generic" if data is None else data}
    first, *others = datasets_of(reading)
    if others:
        raise InputError("a comparison is on one dataset; give --data once")
    return first


def _tails(subjects: Sequence[Subject], values: Mapping[str, Number]) -> list[Tail]:
    owned = [subject.own(values) for subject in subjects]
    if unused := [name for name in values if not any(name in own for own in owned)]:
        raise InputError(f"none of the formulas has a parameter {unused[0]!r}")
    tails = [subject.read(own) for subject, own in zip(subjects, owned, strict=True)]
    for tail in tails:
        tail.require_values()
    return list(dict.fromkeys(tails))


def _name(tail: Tail) -> str:
    return tail.name or (f"f = {tail.f}" if tail.loss is None else f"ℓ = {tail.loss}")


def _labelled(plan: Plan, label: str) -> Plan:
    return replace(plan, progress=lambda _, share: plan.progress(label, share))
