"""What a sweep is to cover. All the input is checked here, before any job starts.

`--set` takes lists, as `--grid` does, and every point of the grid gets the same datasets.
"""

import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.formula.values import whole
from asymptotics.numerics.precision import decimal
from asymptotics.problem.training import Training
from verify.run.arguments import Subject, as_list
from verify.run.plan import MOST_SEEDS, RUN_OPTIONS, Plan, Scope, read_plan
from verify.run.spec import FEW_DIGITS, run_spec
from verify.run.training import init_scales, named_in, of_model
from verify.schema.options import SweepOptions, refuse_unknown
from verify.studies.sweep.datasets import Draw, least_size
from verify.studies.sweep.table import Options

MOST_COUNT, MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 10_000, 1000, 100, 10
MOST_POINTS, MOST_JOBS = 100, 100_000
DEFAULTS = {"count": 24, "rows": 8, "columns": 3}
JOB_DEFAULTS = {"digits": FEW_DIGITS, "timeout": 60}
"""A run adds digits by itself where a verdict needs them."""
BY_CLASS = ("class_weight", "class_scale", "class_offset")
SWITCHES = ("mean", "nonseparable")


@dataclass(frozen=True)
class GridPoint:
    values: dict[str, str]
    plan: Plan
    """That of `verify tail` or `verify loss` with the same options."""
    example: Dataset | None = None
    """One of its datasets, on which a model shows its degree."""

    @cached_property
    def barred(self) -> str | None:
        """Why nothing can be tested here. Outside the theory only the user's claims are left."""
        plan = self.plan
        testable = plan.derivation.kind != "outside" or (plan.claims and plan.can_run)
        return None if testable else plan.derivation.reason

    @cached_property
    def job_plan(self) -> Plan:
        """If the user has claims only they are judged, so only they can extend a run."""
        scope = Scope.OWN_CLAIMS if self.plan.claims else Scope.EVERYTHING
        options = {**JOB_DEFAULTS, **self.plan.options, "prove": None}
        plan = read_plan(self.plan.subject, options, scope)
        plan = plan.on(self.example) if self.example else plan
        _ = plan.derivation, plan.numeric_tail  # done here, so that the workers need not repeat it
        return plan


def read_design(subject: Subject, options: SweepOptions) -> tuple[list[GridPoint], list[Draw]]:
    refuse_unknown(options, SweepOptions)
    given: Any = DEFAULTS | {name: value for name, value in options.items() if value is not None}
    if not isinstance(given.get("model", ""), str):
        raise InputError("a sweep takes a model as text, so that its jobs can be told apart")
    if not isinstance(given.get("start", ""), str | os.PathLike):
        raise InputError("a sweep takes its start from a file, so that its command can name it")
    seeds, scales = whole("seeds", given.get("seeds", 1), 1, MOST_SEEDS), init_scales(given)
    count, grid = whole("count", given["count"], 1, MOST_COUNT), _grid(given)
    rows = _sizes("rows", given["rows"], 2, MOST_ROWS)
    columns = _sizes("columns", given["columns"], 1, MOST_COLUMNS)
    classes, weighted, reading = _classes(given), _is_weighted(given), _reading(given)
    if (
        jobs := count * len(classes) * len(rows) * len(columns) * len(grid) * len(scales) * seeds
    ) > MOST_JOBS:
        raise InputError(f"that makes {jobs:,} jobs, and the limit is {MOST_JOBS:,}")
    run = {name: given[name] for name in (*RUN_OPTIONS, "shape", "prove") if name in given}
    claims, own = as_list(given.get("claims")), subject.own(grid[0])
    own |= named_in(given.get("optimizer", "gd"), grid[0])
    own |= of_model(given.get("model", "linear"), grid[0])
    starts = [{"init_scale": decimal(x, 30)} for x in scales] if len(scales) > 1 else [{}]
    points = [
        _point(subject, values, own, claims, run, start) for values in grid for start in starts
    ]
    training = points[0].plan.training
    draws = [
        Draw(training.seed, n, d, index, k, weighted, reading, start)
        for k, n, d, index, start in product(classes, rows, columns, range(count), range(seeds))
    ]
    for draw in draws[:: count * seeds]:
        _check_size(draw, training)
    smallest = draws[0].table().dataset()  # a class, a row or a column that it has is in all
    points = [replace(point, plan=point.plan.on(smallest), example=smallest) for point in points]
    if points[0].barred is None and (claims or points[0].plan.model or seeds > 1):
        run_spec(replace(points[0].plan, seeds=seeds), smallest)
    return points, draws


def _classes(given: Mapping[str, Any]) -> list[int | None]:
    """Labels are drawn only if an option speaks of them, or a model may tell x from −x."""
    if "classes" in given:
        return [*_sizes("classes", given["classes"], 2, MOST_CLASSES)]
    return [2 if given.keys() & {*BY_CLASS, "model"} else None]


def _is_weighted(given: Mapping[str, Any]) -> bool:
    if str(given.get("weights", "random")).strip().lower() != "random":
        raise InputError(f"in a sweep --weights takes the word random, not {given['weights']!r}")
    return "weights" in given


def _reading(given: Mapping[str, Any]) -> Options:
    """As text, which a command line and a job's key can both hold."""

    def text(value: Any) -> str:
        pairs = value.items() if hasattr(value, "items") else None
        return str(value) if pairs is None else ",".join(f"{k}={x}" for k, x in pairs)

    by_class = [(name, text(given[name])) for name in BY_CLASS if given.get(name, {}) != {}]
    return (*by_class, *((name, True) for name in SWITCHES if given.get(name)))


def _check_size(draw: Draw, training: Training) -> None:
    classes, overlapping = draw.classes or 2, "nonseparable" in dict(draw.options)
    asked = " with ".join(
        ([f"--classes {classes}"] if classes > 2 else [])
        + (["--nonseparable"] if overlapping else [])
    )
    n, d = least_size(classes, overlapping)
    if draw.n < n or draw.d < d:
        option, least = ("rows", n) if draw.n < n else ("columns", d)
        raise InputError(f"{asked} needs --{option} {least} or more")
    size, outputs = len(training.start or ()), classes if classes > 2 else 1
    if size in (0, outputs * draw.d):
        return
    if classes > 2:
        raise InputError(
            f"--w0 has {size} entries, but {classes} classes with {draw.d} columns "
            f"need {classes * draw.d}"
        )
    raise InputError(f"--w0 has {size} entries, so it needs --columns {size}")


def _items(value: Any) -> list[Any]:
    """One value or several. In text, a comma inside brackets belongs to a formula."""
    if isinstance(value, str):
        text = value.strip().strip("[]{}").strip().removesuffix(",")
        return [item.strip() for item in re.split(r",(?![^()]*\))", text)]
    if isinstance(value, Iterable):
        return [item for each in value for item in _items(each)]
    return [value]


def _sizes(option: str, value: Any, least: int, most: int) -> list[int]:
    numbers = [int(x) if re.fullmatch(r"[0-9]{1,20}", str(x)) else x for x in _items(value)]
    return sorted({whole(option, "''" if x == "" else x, least, most) for x in numbers or [""]})


def _grid(options: Mapping[str, Any]) -> list[dict[str, str]]:
    fixed, varied = options.get("values", {}), options.get("grid", {})
    if twice := fixed.keys() & varied.keys():
        raise InputError(f"both --set and --grid give values to {min(twice)}")
    axes = {
        str(name): list(dict.fromkeys(map(str, _items(values))))
        for name, values in {**fixed, **varied}.items()
    }
    if empty := [name for name, values in axes.items() if not values or "" in values]:
        raise InputError(f"a value of {empty[0]} is missing from its list")
    if (size := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise InputError(f"the grid has {size:,} points, and the limit is {MOST_POINTS}")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _point(
    subject: Subject,
    values: dict[str, str],
    own: Iterable[str],
    claims: list[str],
    run: Any,
    start: dict[str, str],
) -> GridPoint:
    """A parameter that only the claims have is written into them, as `verify tail` needs it."""
    for name in [name for name in values if name not in own]:
        word = re.compile(rf"(?<![^\W\d])\\?{re.escape(name)}(?!\w)")
        if name == "t" or not any(word.search(claim) for claim in claims):
            raise InputError(f"neither the formula nor a claim has a parameter {name!r}")
        claims = [f"({values[name]})".join(word.split(claim)) for claim in claims]
    options = run | start | {"values": {name: values[name] for name in own}, "claims": claims}
    return GridPoint(values | start, read_plan(subject, options))
