"""What a sweep is to cover. All the input is checked here, before any job starts."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from asymptotics.errors import InputError
from asymptotics.predict.derivation import Derivation, derive
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.tail import Tail
from verify.run.arguments import as_list, whole
from verify.run.plan import Plan, make_plan
from verify.run.subjects import Subject
from verify.schema.options import CheckOptions, Number, RunOptions
from verify.studies.check import user_claims
from verify.studies.sweep.datasets import Draw

MOST_COUNT, MOST_ROWS, MOST_COLUMNS = 10_000, 1000, 100
MOST_POINTS, MOST_JOBS = 100, 100_000
DEFAULTS = {"count": 24, "rows": 8, "columns": 3}
RUN_OPTIONS = (
    *("optimizer", "step", "w0", "depth", "width", "seed", "norm"),
    *("until", "log_until", "digits", "timeout", "tolerance"),
)


class SweepOptions(RunOptions, total=False):
    """Lists may also be text with commas. The options of a run are as for a single check."""

    claims: str | Sequence[str] | None
    count: int | None
    """Datasets of each size."""
    rows: int | str | Sequence[int] | None
    columns: int | str | Sequence[int] | None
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
    optimizer: str | None
    norm: str | None
    tolerance: float | None


@dataclass(frozen=True)
class GridPoint:
    """One point of the grid: all that a job needs besides its dataset."""

    values: Mapping[str, str]
    derivation: Derivation
    options: CheckOptions
    """Those that `check_tail` or `check_loss` would take for the same run."""
    barred: str | None
    """Why nothing can be tested here, if that is so."""

    @cached_property
    def identity(self) -> str:
        """The formula, and what was derived of it: that may be less if time ran out."""
        facts = sorted((name, fact.holds) for name, fact in self.derivation.facts.items())
        return repr((self.derivation.tail, self.derivation.kind, facts))


@dataclass(frozen=True)
class Design:
    plan: Plan
    count: int
    sizes: Sequence[tuple[int, int]]
    readings: Sequence[tuple[dict[str, str], Tail, CheckOptions]]

    def draws(self) -> list[Draw]:
        seed = self.plan.training.seed
        return [Draw(seed, n, d, index) for n, d in self.sizes for index in range(self.count)]

    def points(self) -> list[GridPoint]:
        """The symbolic work is done here, once for each tail."""
        derivations: dict[Tail, Derivation] = {}
        points = []
        for number, (values, tail, options) in enumerate(self.readings):
            self.plan.progress("deriving", number / len(self.readings))
            if tail not in derivations:
                derivations[tail] = derive(tail, depth=self.plan.training.depth)
            derivation = derivations[tail]
            points.append(GridPoint(values, derivation, options, _barred(derivation, options)))
        return points


def read_design(subject: Subject, options: SweepOptions) -> Design:
    if unknown := options.keys() - SweepOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given: Any = DEFAULTS | {name: value for name, value in options.items() if value is not None}
    if callable(given.get("optimizer")):
        raise InputError("a sweep takes an optimizer by name, so that its jobs can be told apart")
    run: Any = {name: given[name] for name in RUN_OPTIONS if name in given}
    plan = make_plan(run | {"progress": given.get("progress")})
    count, grid = whole("count", given["count"], 1, MOST_COUNT), _grid(given)
    rows = _sizes("rows", given["rows"], 2, MOST_ROWS)
    columns = _sizes("columns", given["columns"], 1, MOST_COLUMNS)
    if (start := plan.training.start) is not None and columns != [len(start)]:
        raise InputError(f"--w0 has {len(start)} entries, so it needs --columns {len(start)}")
    if (jobs := count * len(rows) * len(columns) * len(grid)) > MOST_JOBS:
        raise InputError(f"that makes {jobs:,} jobs, and the limit is {MOST_JOBS:,}")
    claims, own = as_list(given.get("claims")), subject.own(grid[0])
    readings = [_reading(subject, values, own, claims, run) for values in grid]
    return Design(plan, count, list(product(rows, columns)), readings)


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


def _reading(
    subject: Subject, values: dict[str, str], own: Iterable[str], claims: list[str], run: Any
) -> tuple[dict[str, str], Tail, CheckOptions]:
    """A parameter that only the claims have is written into them, as `verify tail` needs it."""
    for name in [name for name in values if name not in own]:
        word = re.compile(rf"(?<![^\W\d])\\?{re.escape(name)}(?!\w)")
        if name == "t" or not any(word.search(claim) for claim in claims):
            raise InputError(f"neither the formula nor a claim has a parameter {name!r}")
        claims = [f"({values[name]})".join(word.split(claim)) for claim in claims]
    own_values = {name: values[name] for name in own}
    options: CheckOptions = run | {"values": own_values, "claims": claims}
    tail = subject.read(own_values)
    tail.require_values()
    user_claims(options)
    return values, tail, options


def _barred(derivation: Derivation, options: CheckOptions) -> str | None:
    """Outside the theory only the user's claims are left, and only a tail can be simulated."""
    outside = derivation.kind == "outside"
    if outside and (derivation.tail.loss is not None or not options["claims"]):
        return derivation.reason
    try:
        NumericTail(derivation.tail)
    except InputError:
        if not outside:
            raise
        return derivation.reason
    return None
