"""A refuting job, shrunk, checked again from its file, and with the command that shows it.

Shrinking is greedy: it moves to the first simpler neighbour that still refutes, until none does or
the trials are spent. The result is small, though not proved smallest.

Small integers invite coincidences, such as ties and symmetries, that random data never has. A claim
about almost all datasets is not refuted by those, so a neighbour must keep the kind of geometry:
whether there is a single support, whether κ = 0, and whether a support is degenerate.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.errors import InputError
from asymptotics.predict.references.geometry import solve_geometry
from verify.run.execute import execute
from verify.run.records import judged_record
from verify.schema.options import Progress
from verify.schema.runs import JudgedRun
from verify.schema.studies import CounterexampleRecord, JobRecord
from verify.schema.verdicts import Verdict
from verify.studies.sweep.datasets import GRAIN, Draw, ExactRows, as_csv, written
from verify.studies.sweep.design import GridPoint
from verify.studies.sweep.jobs import Job, JobRunner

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

    def refutes(rows: ExactRows) -> bool:
        """In the same way: a gap that is exactly zero must not stand in for one that decays."""
        if statuses.count("timed-out") >= MOST_TIMEOUTS:
            return False
        progress("shrinking the counterexample", len(statuses) / MOST_TRIALS)
        [(_, trial)] = runner([Job(point.job_plan, rows)])
        statuses.append(trial.status)
        return claim in trial.claims

    path = shrink(draw.rows(), refutes, keep_columns=point.plan.training.start is not None)
    unproved = None
    for rows in dict.fromkeys([*reversed(path[-2:]), path[0]]):
        progress("checking the counterexample", 1)
        try:  # the very run that the command makes, with the usual digits and data from a file
            run = judged_record(execute(point.plan.on(_read_back(rows))))
        except InputError:
            continue
        finding = next((each for each in run.claims if each.id == claim.id), None)
        if finding and finding.verdict is Verdict.REFUTED:
            texts, command = [list(map(written, row)) for row in rows], point.plan.command(FILE)
            found = index, claim.id, point.values, texts, FILE, as_csv(rows), command
            if finding.proof is None or finding.proof.status == "disproved":
                return CounterexampleRecord(*found), run
            unproved = unproved or (CounterexampleRecord(*found), run)
    return unproved


def _read_back(rows: ExactRows) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(as_csv(rows))
        dataset = load_dataset(path)
    return replace(dataset, reading=replace(dataset.reading, source=FILE))


def shrink(
    rows: ExactRows, refutes: Callable[[ExactRows], bool], keep_columns: bool
) -> list[ExactRows]:
    """Ever simpler datasets, from `rows` on, each of which refutes."""
    path, seen, trials = [rows], {rows}, 0
    kind = _kind(rows)
    while True:
        for candidate in _neighbours(path[-1], keep_columns):
            if candidate in seen or _size(candidate) >= _size(path[-1]):
                continue
            seen.add(candidate)
            if _kind(candidate) != kind:
                continue
            if (trials := trials + 1) > MOST_TRIALS:
                return path
            if refutes(candidate):
                path.append(candidate)
                break
        else:
            return path


def _size(rows: ExactRows) -> tuple[int | Fraction, ...]:
    entries = [entry for row in rows for entry in row]
    fractional = any(entry.denominator > 1 for entry in entries)
    sizes = [abs(entry) for entry in entries]
    negatives = sum(entry < 0 for entry in entries)
    return len(rows), len(rows[0]), fractional, max(sizes), sum(sizes), negatives


def _kind(rows: ExactRows) -> tuple[bool, ...] | None:
    try:
        geometry = solve_geometry(Dataset.from_rows(rows))
    except InputError:
        return None
    return len(geometry.supports) == 1, geometry.uniform, bool(geometry.degenerate)


def _neighbours(rows: ExactRows, keep_columns: bool) -> Iterator[ExactRows]:
    """The greatest simplifications first."""
    yield from _fewer_rows(rows)
    if not keep_columns:
        yield _rotated(rows)
        for j in range(len(rows[0]) if len(rows[0]) > 1 else 0):
            yield tuple(row[:j] + row[j + 1 :] for row in rows)
    yield from _rounded(rows)
    if not keep_columns:
        yield from _rounded(_rotated(rows))
    yield from _nudged(rows)


def _fewer_rows(rows: ExactRows) -> Iterator[ExactRows]:
    """Those nearest the margin matter most: first keep only them, then drop any one."""
    w_hat = solve_geometry(Dataset.from_rows(rows)).w_hat().astype(float)
    margins = np.array(rows, float) @ w_hat
    nearest = [rows[k] for k in np.argsort(margins.round(9), kind="stable")]
    count = FEWEST_ROWS
    while count < len(rows):
        yield tuple(nearest[:count])
        count += 1 + count // 4
    if FEWEST_ROWS < len(rows) <= MOST_NUDGED:
        for k in reversed(range(len(rows))):
            yield (*nearest[:k], *nearest[k + 1 :])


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
