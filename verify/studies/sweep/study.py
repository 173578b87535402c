"""Do a sweep's jobs, count their outcomes, and write the body of the result."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import product

from asymptotics.errors import InputError
from asymptotics.numerics.precision import decimal
from verify.report.blocks import Json
from verify.run.arguments import as_list
from verify.run.journal import Journal
from verify.run.pool import Crew, check_workers, hired
from verify.run.subjects import Subject
from verify.schema.options import Progress
from verify.schema.verdicts import Verdict, worst
from verify.studies.check import tail_echo
from verify.studies.sweep.counterexample import counterexample
from verify.studies.sweep.datasets import Draw
from verify.studies.sweep.design import GridPoint, SweepOptions, read_design
from verify.studies.sweep.job import Job, blank_record

VERDICTS = {
    "confirmed": Verdict.CONFIRMED,
    "refuted": Verdict.REFUTED,
    "undecided": Verdict.INCONCLUSIVE,
    "not-applicable": Verdict.NOT_APPLICABLE,
    "failed": Verdict.INCONCLUSIVE,
    "timed-out": Verdict.INCONCLUSIVE,
}
"""What each status of a job means for the sweep."""


def survey(subject: Subject, options: SweepOptions) -> Json:
    staffing = options.get("jobs"), options.get("backend"), options.get("scheduler")
    check_workers(*staffing)
    design = read_design(subject, options)
    journal, progress = Journal(options.get("journal")), design.plan.progress
    points, draws = design.points(), design.draws()
    resumed = sum(journal.find(Job(*each)) is not None for each in product(points, draws))
    with hired(journal, *staffing) as crew:
        jobs = _jobs(points, draws, crew, progress)
        found, runs = None, []
        if refuted := [k for k, job in enumerate(jobs) if job["status"] == "refuted"]:
            k = min(refuted, key=lambda k: (jobs[k]["rows"], jobs[k]["columns"]))
            point, draw = points[jobs[k]["point"]], draws[k % len(draws)]
            if shown := counterexample(subject, point, draw, jobs[k], crew, progress):
                found, runs = {"job": k, **shown[0]}, [shown[1]]
    return {
        "verdict": worst(VERDICTS[job["status"]] for job in jobs).value,
        "subject": {"formula": str(subject.formula), "is_loss": subject.is_loss},
        "seed": design.plan.training.seed,
        "count": design.count,
        "optimizer": design.plan.optimizer.name,
        "points": [_point(point) for point in points],
        **_tally(jobs),
        "cells": _cells(jobs),
        "claims": _claims(jobs, as_list(options.get("claims"))),
        "counterexample": found,
        "resumed": resumed,
        "jobs": jobs,
        "runs": runs,
    }


def _jobs(
    points: Sequence[GridPoint], draws: Sequence[Draw], crew: Crew, progress: Progress
) -> list[Json]:
    """Each dataset at the first point, then each at the second, and so on."""
    live = [Job(point, draw) for point in points if point.barred is None for draw in draws]
    records = crew.records(live, _reporter(progress, len(live)))
    if records and all(record.get("bad_input") for record in records):
        raise InputError(records[0]["reason"])
    remaining = iter(records)
    return [
        {"point": number, "rows": draw.n, "columns": draw.d, "index": draw.index}
        | {"family": draw.family}
        | (
            next(remaining)
            if point.barred is None
            else blank_record("not-applicable", point.barred)
        )
        for (number, point), draw in product(enumerate(points), draws)
    ]


def _reporter(progress: Progress, total: int) -> Callable[[list[Json]], None]:
    counts: Counter[str] = Counter()

    def report(records: list[Json]) -> None:
        counts.update(record["status"] for record in records[counts.total() :])
        tally = "".join(f", {counts[status]} {status}" for status in VERDICTS if counts[status])
        progress(f"{len(records)} of {total} jobs{tally}", len(records) / max(total, 1))

    return report


def _point(point: GridPoint) -> Json:
    tail = {**tail_echo(point.derivation), "class": point.derivation.kind}
    return {"values": dict(point.values), "tail": tail, "reason": point.barred}


def _tally(items: Iterable[Json]) -> Json:
    counts = Counter(item["status"] for item in items)
    return {
        "total": counts.total(),
        "counts": {status: counts[status] for status in VERDICTS},
        "shares": {status: decimal(counts[status] / counts.total(), 6) for status in VERDICTS},
    }


def _cells(jobs: Sequence[Json]) -> list[Json]:
    names = ("point", "rows", "columns")
    cells: dict[tuple[int, ...], list[Json]] = {}
    for job in jobs:
        cells.setdefault(tuple(job[name] for name in names), []).append(job)
    return [dict(zip(names, key, strict=True)) | _tally(cell) for key, cell in cells.items()]


def _claims(jobs: Sequence[Json], texts: Sequence[str]) -> list[Json]:
    """A tally for each claim. A job with no word on a claim counts as its own status says."""
    statements = {f"claim-{number}": text for number, text in enumerate(texts, start=1)}
    names = dict.fromkeys([*statements, *(claim["id"] for job in jobs for claim in job["claims"])])

    def word_on(name: str, job: Json) -> Json:
        if job["status"] in ("failed", "timed-out"):
            return job
        return next((c for c in job["claims"] if c["id"] == name), {"status": "not-applicable"})

    return [
        {"id": name, "statement": statements.get(name)} | _tally(word_on(name, j) for j in jobs)
        for name in names
    ]
