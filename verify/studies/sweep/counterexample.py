"""A refuting job, shrunk, checked again from its file, and with the command that shows it."""

import tempfile
from dataclasses import replace
from pathlib import Path

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.errors import InputError
from verify.run.execute import execute
from verify.run.records import judged_record
from verify.schema.options import Progress
from verify.schema.runs import JudgedRun
from verify.schema.studies import CounterexampleRecord, JobRecord
from verify.schema.verdicts import Verdict
from verify.studies.sweep.datasets import Draw, ExactRows, as_csv, written
from verify.studies.sweep.design import GridPoint
from verify.studies.sweep.jobs import Job, JobRunner
from verify.studies.sweep.shrink import MOST_TRIALS, shrink

FILE = "counterexample.csv"
MOST_TIMEOUTS = 3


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
        (trial,) = runner.outcomes([Job(point.job_plan, rows)])
        statuses.append(trial.status)
        return claim in trial.claims

    path = shrink(draw.rows(), refutes, keep_columns=point.plan.training.start is not None)
    for rows in dict.fromkeys([*reversed(path[-2:]), path[0]]):
        progress("checking the counterexample", 1)
        try:  # the very run that the command makes, with the usual digits and data from a file
            run = judged_record(execute(point.plan.on(_read_back(rows))))
        except InputError:
            continue
        if any(each.id == claim.id and each.verdict is Verdict.REFUTED for each in run.claims):
            texts, command = [list(map(written, row)) for row in rows], point.plan.command(FILE)
            found = index, claim.id, point.values, texts, FILE, as_csv(rows), command
            return CounterexampleRecord(*found), run
    return None


def _read_back(rows: ExactRows) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(as_csv(rows))
        dataset = load_dataset(path)
    return replace(dataset, reading=replace(dataset.reading, source=FILE))
