"""One job: the claims of one grid point, on one dataset.

It runs in a process of its own. So a crash or a hang in compiled code costs that job alone, and
jobs on the threads of one worker do not share FLINT's process-wide precision.
"""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import decimal
from asymptotics.numerics.worker import OutOfTime, run_stoppable
from asymptotics.problem.numeric.tail import NumericTail
from verify.judge import Finding
from verify.report.blocks import Json, one_line
from verify.run.execute import Experiment, Outcome
from verify.run.plan import make_plan
from verify.schema.options import CheckOptions
from verify.schema.verdicts import Verdict, worst
from verify.studies.check import user_claims
from verify.studies.sweep.datasets import Draw, ExactRows
from verify.studies.sweep.design import GridPoint

DIGITS, TIMEOUT = 6, 60
"""A job's defaults. The runner adds digits by itself where a verdict needs them."""
GRACE = 30
"""Seconds past its time limit after which a job that has not stopped itself is killed."""
STATUSES = {
    Verdict.CONFIRMED: "confirmed",
    Verdict.REFUTED: "refuted",
    Verdict.INCONCLUSIVE: "undecided",
}


@dataclass(frozen=True)
class Job:
    point: GridPoint
    data: Draw | ExactRows

    @property
    def options(self) -> CheckOptions:
        return {"digits": DIGITS, "timeout": TIMEOUT, **self.point.options}

    @property
    def seconds(self) -> float:
        """The longest that it can take."""
        return make_plan(self.options).timeout + GRACE


def perform(job: Job) -> Json:
    """The job's record. Whatever goes wrong is in the record, and nothing is raised."""
    began = time.monotonic()
    try:
        return run_stoppable(_record, job, seconds=job.seconds)
    except OutOfTime as error:
        late = time.monotonic() - began >= job.seconds
        return blank_record("timed-out" if late else "failed", str(error))
    except InputError as error:
        return blank_record("failed", str(error)) | {"bad_input": True}
    except Exception as error:
        return blank_record("failed", f"{type(error).__name__}: {error}")


def blank_record(status: str, reason: str) -> Json:
    return {"status": status, "reason": one_line(reason), "geometry": None, "claims": []}


def outcome_of(
    point: GridPoint, dataset: Dataset, options: CheckOptions, alone: bool = False
) -> Outcome:
    """With `alone`, only the user's claims are judged, so only they can extend the run."""
    tail, plan = NumericTail(point.derivation.tail), make_plan(options)
    return Experiment(tail, point.derivation, dataset, plan).check(
        user_claims(options), alone=alone
    )


def status_of(verdicts: Iterable[Verdict]) -> str:
    return STATUSES.get(worst(verdicts), "not-applicable")


def _record(job: Job) -> Json:
    rows = job.data.rows() if isinstance(job.data, Draw) else job.data
    outcome = outcome_of(
        job.point, Dataset.from_rows(rows), job.options, bool(job.options["claims"])
    )
    findings = outcome.findings
    status = status_of(finding.verdict for finding in findings)
    telling = [f for f in findings if STATUSES.get(f.verdict) == status != "confirmed"]
    reason = f"{telling[0].id}: {telling[0].reason}" if telling else None
    if outcome.timed_out and status != "refuted":
        status, reason = "timed-out", "it did not reach its horizon within --timeout"
    geometry = outcome.track.setting.geometry
    return {
        "status": status,
        "reason": reason,
        "geometry": {
            "supports": len(geometry.supports),
            "gamma": decimal(geometry.gamma(), 8),
            "kappa": decimal(geometry.kappa(), 8),
        },
        "claims": [_claim(finding) for finding in findings],
    }


def _claim(finding: Finding) -> Json:
    """`resolved` is false if the measured side is zero, or too small to measure, throughout."""
    resolved = any(point.ratio is not None and point.ratio != 0 for point in finding.points)
    return {"id": finding.id, "status": status_of([finding.verdict]), "resolved": resolved}
