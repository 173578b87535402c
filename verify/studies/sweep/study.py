"""Do a sweep's jobs, count their outcomes, and make the result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any

from msgspec.structs import asdict

from asymptotics.errors import InputError
from asymptotics.numerics.precision import decimal
from verify.run.arguments import Subject, as_list
from verify.run.pool import check_workers, worker_pool
from verify.run.theory_records import tail_echo
from verify.schema import studies
from verify.schema.options import Progress, SweepOptions, silent
from verify.schema.results import SweepResult, provenance
from verify.schema.studies import JOB_STATUSES, GridPointRecord, JobOutcome, JobRecord, JobStatus
from verify.schema.verdicts import Verdict, worst
from verify.studies.sweep.counterexample import counterexample
from verify.studies.sweep.datasets import Draw
from verify.studies.sweep.design import GridPoint, read_design
from verify.studies.sweep.jobs import Job, JobRunner, Journal, not_done, run_jobs

VERDICTS = {status: Verdict(status) for status in ("confirmed", "refuted", "not-applicable")}
"""What a job's status means for the sweep. Any other is inconclusive."""


def run_sweep(subject: Subject, options: SweepOptions) -> SweepResult:
    workers = options.get("jobs"), options.get("backend"), options.get("scheduler")
    check_workers(*workers)
    points, draws = read_design(subject, options)
    journal, progress = Journal(options.get("journal")), options.get("progress") or silent
    resumed = 0
    for number, point in enumerate(points):
        progress("deriving", number / len(points))
        if point.barred is None:
            resumed += sum(_job(point, draw).key in journal.outcomes for draw in draws)
    with worker_pool(*workers) as pool:
        runner, shown = partial(run_jobs, pool, journal), None
        jobs = _jobs(points, draws, runner, progress)
        if refuted := [k for k, job in enumerate(jobs) if job.status == "refuted"]:
            k = min(refuted, key=lambda k: (jobs[k].classes, jobs[k].rows, jobs[k].columns))
            point, draw = points[jobs[k].point], draws[k % len(draws)]
            shown = counterexample(point, draw, k, jobs[k], runner, progress)
    return SweepResult(
        verdict=worst(VERDICTS.get(job.status, Verdict.INCONCLUSIVE) for job in jobs),
        subject=studies.SubjectRecord(str(subject.formula), subject.is_loss),
        seed=points[0].plan.training.seed,
        count=draws[-1].index + 1,
        optimizer=points[0].plan.rule.name,
        points=[GridPointRecord(p.values, tail_echo(p.plan.derivation), p.barred) for p in points],
        cells=_cells(jobs),
        claims=_claims(jobs, as_list(options.get("claims"))),
        counterexample=shown[0] if shown else None,
        resumed=resumed,
        jobs=jobs,
        runs=[shown[1]] if shown else [],
        data_options=_data_options(draws),
        model=str(options.get("model") or "") or None,
        **_tally(job.status for job in jobs),
        **provenance(),
    )


def _job(point: GridPoint, draw: Draw) -> Job:
    return Job(point.job_plan.with_seed(draw.seed + draw.start), draw)


def _jobs(
    points: Sequence[GridPoint], draws: Sequence[Draw], runner: JobRunner, progress: Progress
) -> list[JobRecord]:
    """Each dataset at the first point, then each at the second, and so on."""
    live = [_job(p, draw) for p in points if p.barred is None for draw in draws]
    done: dict[int, JobOutcome] = {}
    counts: Counter[JobStatus] = Counter()
    progress(f"0 of {len(live)} jobs", 0)
    for k, outcome in runner(live):
        done[k] = outcome
        counts[outcome.status] += 1
        tally = "".join(f", {counts[status]} {status}" for status in JOB_STATUSES if counts[status])
        progress(f"{len(done)} of {len(live)} jobs{tally}", len(done) / len(live))
    if done and all(outcome.bad_input for outcome in done.values()):
        raise InputError(done[0].reason)
    remaining, records = (done[k] for k in sorted(done)), []
    for (number, point), draw in product(enumerate(points), draws):
        barred = point.barred
        found = next(remaining) if barred is None else not_done("not-applicable", barred)
        place = number, draw.n, draw.d, draw.index, draw.family, draw.classes or 2, draw.start
        records.append(JobRecord(*place, **asdict(found)))
    return records


def _data_options(draws: Sequence[Draw]) -> dict[str, str | bool]:
    classes = ",".join(map(str, dict.fromkeys(draw.classes for draw in draws if draw.classes)))
    drawn = {"classes": classes, "weights": "random" if draws[0].weighted else ""}
    return {name: value for name, value in (*drawn.items(), *draws[0].options) if value}


def _tally(statuses: Iterable[JobStatus]) -> dict[str, Any]:
    counts = Counter(statuses)
    return {
        "total": counts.total(),
        "counts": {status: counts[status] for status in JOB_STATUSES},
        "shares": {status: decimal(counts[status] / counts.total(), 6) for status in JOB_STATUSES},
    }


def _cells(jobs: Sequence[JobRecord]) -> list[studies.CellTally]:
    cells: dict[tuple[int, int, int, int], list[JobStatus]] = {}
    for job in jobs:
        cells.setdefault((job.point, job.rows, job.columns, job.classes), []).append(job.status)
    return [studies.CellTally(*key, **_tally(statuses)) for key, statuses in cells.items()]


def _claims(jobs: Sequence[JobRecord], texts: Sequence[str]) -> list[studies.ClaimTally]:
    """A tally for each claim. A job that failed counts as such for every claim."""
    statements = {f"claim-{number}": text for number, text in enumerate(texts, start=1)}
    names = dict.fromkeys([*statements, *(claim.id for job in jobs for claim in job.claims)])

    def status(name: str, job: JobRecord) -> JobStatus:
        if job.status in ("failed", "timed-out"):
            return job.status
        return next((claim.status for claim in job.claims if claim.id == name), "not-applicable")

    return [
        studies.ClaimTally(name, statements.get(name), **_tally(status(name, job) for job in jobs))
        for name in names
    ]
