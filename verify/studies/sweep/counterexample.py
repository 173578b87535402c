"""A refuting job, shrunk, checked again from its file, and with the command that shows it."""

import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.errors import InputError
from verify.report.blocks import Json
from verify.run.arguments import as_list
from verify.run.plan import make_plan
from verify.run.pool import Crew
from verify.run.subjects import Subject
from verify.schema.options import Progress
from verify.studies.check import judged
from verify.studies.sweep.datasets import Draw, ExactRows, as_csv, written
from verify.studies.sweep.design import RUN_OPTIONS, GridPoint
from verify.studies.sweep.job import Job, outcome_of
from verify.studies.sweep.shrink import MOST_TRIALS, shrink

FILE = "counterexample.csv"
MOST_TIMEOUTS = 3


def counterexample(
    subject: Subject, point: GridPoint, draw: Draw, record: Json, crew: Crew, progress: Progress
) -> tuple[Json, Json] | None:
    """The counterexample and its run; None if a fresh run bears out none of the candidates."""
    claim = next(claim for claim in record["claims"] if claim["status"] == "refuted")
    statuses: list[str] = []

    def refutes(rows: ExactRows) -> bool:
        """In the same way: a gap that is exactly zero must not stand in for one that decays."""
        if statuses.count("timed-out") >= MOST_TIMEOUTS:
            return False
        progress("shrinking the counterexample", len(statuses) / MOST_TRIALS)
        trial = crew.record(Job(point, rows))
        statuses.append(trial["status"])
        return claim in trial["claims"]

    path = shrink(draw.rows(), refutes, keep_columns="w0" in point.options)
    for rows in dict.fromkeys([*reversed(path[-2:]), path[0]]):
        progress("checking the counterexample", 1)
        if (run := _refuting_run(point, rows, claim["id"])) is not None:
            found = {
                "claim": claim["id"],
                "values": dict(point.values),
                "rows": [[written(entry) for entry in row] for row in rows],
                "file": FILE,
                "csv": as_csv(rows),
                "command": _command(subject, point),
            }
            return found, run
    return None


def _refuting_run(point: GridPoint, rows: ExactRows, claim_id: str) -> Json | None:
    """The very run that the command makes, with the usual digits and the data read from a file."""
    try:
        outcome = outcome_of(point, _read_back(rows), point.options)
    except InputError:
        return None
    run = judged(outcome, make_plan(point.options))
    verdicts = {claim["id"]: claim["verdict"] for claim in run["claims"]}
    return run if verdicts.get(claim_id) == "refuted" else None


def _read_back(rows: ExactRows) -> Dataset:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, FILE)
        path.write_text(as_csv(rows))
        dataset = load_dataset(path)
    return replace(dataset, reading=replace(dataset.reading, source=FILE))


def _command(subject: Subject, point: GridPoint) -> str:
    options: dict[str, Any] = dict(point.options)
    if options.get("depth", 1) == 1:
        options.pop("seed", None)
    if not isinstance(options.get("w0", ""), str):
        options["w0"] = ",".join(map(str, options["w0"]))
    words = ["verify", "loss" if subject.is_loss else "tail", str(subject.formula), "--data", FILE]
    for claim in as_list(options["claims"]):
        words += ["--claim", claim]
    for name, value in options["values"].items():
        words += ["--set", f"{name}={value}"]
    for name in filter(options.__contains__, RUN_OPTIONS):
        words += [f"--{name.replace('_', '-')}", str(options[name])]
    return shlex.join(words)
