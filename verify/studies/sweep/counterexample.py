"""A refuting job, shrunk, checked again from its file, and with the command that shows it.

Shrinking is greedy: it moves to the first simpler neighbour that still refutes, until none does or
the trials are spent. The result is small, though not proved smallest.

Small integers invite coincidences, such as ties and symmetries, that random data never has. A claim
about almost all datasets is not refuted by those, so a neighbour must keep the kind of geometry:
whether there is a single support, whether κ = 0, whether a support is degenerate, and whether there
is an overlap beside the separable rows. It keeps every class, since options may name them.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.errors import InputError
from verify.run.execute import execute
from verify.run.plan import Plan, read_plan
from verify.run.records import judged_record
from verify.run.spec import RunSpec, run_spec
from verify.schema.options import Progress
from verify.schema.runs import JudgedRun
from verify.schema.studies import CounterexampleRecord, JobRecord
from verify.schema.verdicts import Verdict
from verify.studies.sweep.datasets import GRAIN, Draw
from verify.studies.sweep.design import GridPoint
from verify.studies.sweep.jobs import Job, JobRunner
from verify.studies.sweep.table import ExactRows, PointTable, written

FILE = "counterexample.csv"
MOST_TIMEOUTS = 3
MOST_TRIALS = 60
FEWEST_ROWS = 2
"""A file needs a row of each class."""
LARGEST_ENTRIES = (1, 2, 3, 4, 5, 7, 9, 15, 30, 99, 999)
MOST_NUDGED = 40
"""Entries, up to which each is also tried nearer to zero."""


def counterexample(
    point: GridPoint, draw: Draw, index: int, job: JobRecord, runner: JobRunner, progress: Progress
) -> tuple[CounterexampleRecord, JudgedRun] | None:
    """The counterexample and its run; None if a fresh run refutes none of the candidates."""
    claim = next(claim for claim in job.claims if claim.status == "refuted")
    statuses: list[str] = []
    point = replace(point, plan=point.plan.with_seed(draw.seed + draw.start))

    def refutes(table: PointTable) -> bool:
        """In the same way: a gap that is exactly zero must not stand in for one that decays."""
        if statuses.count("timed-out") >= MOST_TIMEOUTS:
            return False
        progress("shrinking the counterexample", len(statuses) / MOST_TRIALS)
        [(_, trial)] = runner([Job(point.job_plan, table)])
        statuses.append(trial.status)
        return claim in trial.claims

    path = shrink(draw.table(), refutes, point.job_plan)
    unproved = None
    for table in dict.fromkeys([*reversed(path[-2:]), path[0]]):
        progress("checking the counterexample", 1)
        try:  # the very run that the command makes, with the usual digits and data from a file
            run = judged_record(execute(run_spec(point.plan, _read_back(table))))
        except InputError:
            continue
        finding = next((each for each in run.claims if each.id == claim.id), None)
        if finding and finding.verdict is Verdict.REFUTED:
            found = _record(table, point, index, claim.id), run
            if finding.proof is None or finding.proof.status == "disproved":
                return found
            unproved = unproved or found
    return unproved


def _record(table: PointTable, point: GridPoint, index: int, claim: str) -> CounterexampleRecord:
    return CounterexampleRecord(
        job=index,
        claim=claim,
        values=point.values,
        rows=[list(map(written, row)) for row in table.rows],
        file=FILE,
        csv=table.csv(),
        command=point.plan.command(FILE, table.file_options),
        labels=list(table.labels) if table.labels else None,
        weights=list(map(written, table.weights)) if table.weights else None,
    )


def _read_back(table: PointTable) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(table.csv())
        dataset = load_dataset(path, **table.file_options)
    return replace(dataset, reading=replace(dataset.reading, source=FILE))


def shrink(
    table: PointTable, refutes: Callable[[PointTable], bool], plan: Plan
) -> list[PointTable]:
    """Ever simpler datasets, from `table` on, each of which refutes."""
    path, seen, trials = [table], {table}, 0
    keeps_columns = bool(plan.training.start or plan.training.architecture.start)
    plan = _linear(plan)
    kind = _kind(table, plan)
    while True:
        for candidate in _neighbours(path[-1], plan, keeps_columns):
            if candidate in seen or _size(candidate) >= _size(path[-1]):
                continue
            seen.add(candidate)
            if _kind(candidate, plan) != kind:
                continue
            if (trials := trials + 1) > MOST_TRIALS:
                return path
            if refutes(candidate):
                path.append(candidate)
                break
        else:
            return path


def _linear(plan: Plan) -> Plan:
    """The data's geometry is that of a linear model."""
    if plan.model is None:
        return plan
    return read_plan(plan.subject, {"values": plan.subject.own(plan.options["values"])})


def _size(table: PointTable) -> tuple[int | Fraction, ...]:
    def of(entries: Sequence[Fraction]) -> tuple[int | Fraction, ...]:
        sizes = [abs(entry) for entry in entries]
        fractional = any(entry.denominator > 1 for entry in entries)
        return fractional, max(sizes, default=0), sum(sizes), sum(entry < 0 for entry in entries)

    rows = table.rows
    return len(rows), len(rows[0]), *of([x for row in rows for x in row]), *of(table.weights or ())


def _kind(table: PointTable, plan: Plan) -> tuple[object, ...] | None:
    try:
        spec = run_spec(plan, table.dataset())
    except InputError:
        return None
    if (geometry := spec.geometry) is None:
        return None
    supports = len(geometry.supports) == 1, geometry.uniform, bool(geometry.degenerate)
    overlap = spec.overlap and spec.overlap.span.rank > 0  # a row of zeros is a coincidence
    return *supports, overlap, set(table.labels or ())


def _neighbours(table: PointTable, plan: Plan, keeps_columns: bool) -> Iterator[PointTable]:
    """The greatest simplifications first."""
    yield from _fewer_rows(table, _by_importance(run_spec(plan, table.dataset())))
    yield from (replace(table, weights=weights) for weights in _plainer(table.weights or ()))
    yield from map(table.with_rows, _simpler(table.rows, keeps_columns))


def _simpler(rows: ExactRows, keep_columns: bool) -> Iterator[ExactRows]:
    if not keep_columns:
        yield _rotated(rows)
        for j in range(len(rows[0]) if len(rows[0]) > 1 else 0):
            yield tuple(row[:j] + row[j + 1 :] for row in rows)
    yield from _rounded(rows)
    if not keep_columns:
        yield from _rounded(_rotated(rows))
    yield from _nudged(rows)


def _by_importance(spec: RunSpec) -> list[int]:
    """The points: those that witness an overlap, then the others from the margin outwards."""
    assert spec.geometry is not None
    dataset, overlap = spec.problem.dataset, spec.overlap
    excess = np.full(dataset.n, np.inf)
    excess[overlap.span.outside if overlap else slice(None)] = spec.geometry.excess.round(9)
    excess[list(overlap.witness if overlap else ())] = -np.inf
    return list(dict.fromkeys(dataset.owners[np.argsort(excess, kind="stable")].tolist()))


def _fewer_rows(table: PointTable, order: list[int]) -> Iterator[PointTable]:
    """First keep only the most important, and one of each class; then drop any one."""
    firsts = {table.labels[k]: k for k in reversed(order)}.values() if table.labels else ()
    count = FEWEST_ROWS
    while count < len(order):
        yield table.take(list(dict.fromkeys([*order[:count], *firsts])))
        count += 1 + count // 4
    if FEWEST_ROWS < len(order) <= MOST_NUDGED:
        for k in reversed(range(len(order))):
            yield table.take([*order[:k], *order[k + 1 :]])


def _plainer(weights: tuple[Fraction, ...]) -> Iterator[tuple[Fraction, ...]]:
    """Small positive integers, in about the same proportions."""
    for most in LARGEST_ENTRIES if weights else ():
        yield tuple(Fraction(max(round(c * most / max(weights)), 1)) for c in weights)


def _rotated(rows: ExactRows) -> ExactRows:
    """The same lengths and angles in a triangle, which has no more columns than rows."""
    triangle = np.linalg.qr(np.array(rows, float).T).R.T
    triangle *= np.where(triangle.diagonal() < 0, -1, 1)
    return tuple(tuple(Fraction(round(x * GRAIN), GRAIN) for x in row) for row in triangle)


def _rounded(rows: ExactRows) -> Iterator[ExactRows]:
    largest = max(abs(entry) for row in rows for entry in row)
    for scale in (*(most / largest for most in LARGEST_ENTRIES), Fraction(1), Fraction(GRAIN)):
        yield tuple(tuple(Fraction(round(entry * scale)) for entry in row) for row in rows)


def _nudged(rows: ExactRows) -> Iterator[ExactRows]:
    n, d = len(rows), len(rows[0])
    for i, j in product(range(n), range(d)) if n * d <= MOST_NUDGED else ():
        entry = rows[i][j]
        for new in (0, int(entry / 2), entry - (entry > 0) + (entry < 0), abs(entry)):
            row = (*rows[i][:j], Fraction(new), *rows[i][j + 1 :])
            yield (*rows[:i], row, *rows[i + 1 :])
