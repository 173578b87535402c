"""What a sweep is to cover. All the input is checked here, before any job starts."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from asymptotics.errors import InputError
from verify.run.arguments import Subject, as_list, whole
from verify.run.spec import FEW_DIGITS, RUN_OPTIONS, Plan, Scope, read_plan
from verify.schema.options import SweepOptions, refuse_unknown
from verify.studies.sweep.datasets import Draw

MOST_COUNT, MOST_ROWS, MOST_COLUMNS = 10_000, 1000, 100
MOST_POINTS, MOST_JOBS = 100, 100_000
DEFAULTS = {"count": 24, "rows": 8, "columns": 3}
JOB_DEFAULTS = {"digits": FEW_DIGITS, "timeout": 60}
"""A run adds digits by itself where a verdict needs them."""


@dataclass(frozen=True)
class GridPoint:
    values: dict[str, str]
    plan: Plan
    """That of `verify tail` or `verify loss` with the same options."""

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
        _ = plan.derivation, plan.numeric_tail  # done here, so that the workers need not repeat it
        return plan


def read_design(subject: Subject, options: SweepOptions) -> tuple[list[GridPoint], list[Draw]]:
    refuse_unknown(options, SweepOptions)
    given: Any = DEFAULTS | {name: value for name, value in options.items() if value is not None}
    if callable(given.get("optimizer")):
        raise InputError("a sweep takes an optimizer by name, so that its jobs can be told apart")
    count, grid = whole("count", given["count"], 1, MOST_COUNT), _grid(given)
    rows = _sizes("rows", given["rows"], 2, MOST_ROWS)
    columns = _sizes("columns", given["columns"], 1, MOST_COLUMNS)
    if (jobs := count * len(rows) * len(columns) * len(grid)) > MOST_JOBS:
        raise InputError(f"that makes {jobs:,} jobs, and the limit is {MOST_JOBS:,}")
    run = {name: given[name] for name in (*RUN_OPTIONS, "prove") if name in given}
    claims, own = as_list(given.get("claims")), subject.own(grid[0])
    points = [_point(subject, values, own, claims, run) for values in grid]
    training = points[0].plan.training
    if (start := training.start) is not None and columns != [len(start)]:
        raise InputError(f"--w0 has {len(start)} entries, so it needs --columns {len(start)}")
    return points, [Draw(training.seed, *each) for each in product(rows, columns, range(count))]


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
    subject: Subject, values: dict[str, str], own: Iterable[str], claims: list[str], run: Any
) -> GridPoint:
    """A parameter that only the claims have is written into them, as `verify tail` needs it."""
    for name in [name for name in values if name not in own]:
        word = re.compile(rf"(?<![^\W\d])\\?{re.escape(name)}(?!\w)")
        if name == "t" or not any(word.search(claim) for claim in claims):
            raise InputError(f"neither the formula nor a claim has a parameter {name!r}")
        claims = [f"({values[name]})".join(word.split(claim)) for claim in claims]
    options = run | {"values": {name: values[name] for name in own}, "claims": claims}
    return GridPoint(values, read_plan(subject, options))
