"""How far a logged run is from its asymptotic law, and what comes next: the judged run."""

import math
from dataclasses import replace
from decimal import Decimal

import numpy as np

from asymptotics.numerics.precision import Array, Floats, decimal
from asymptotics.problem.training import Horizon
from asymptotics.simulate.limits import default_horizon
from verify.run.execute import execute
from verify.run.plan import Plan
from verify.run.records import judged_record
from verify.run.stops import Stops
from verify.schema.findings import FindingRecord
from verify.schema.logs import GapRecord, OutlookRecord
from verify.schema.runs import JudgedRun
from verify.schema.verdicts import Verdict
from verify.studies.log.replay import Replayer
from verify.studies.log.rounding import stall_time

LATER = (10, 10**3, 10**6, 10**12)
"""Multiples of the log's last step at which the gap is given."""
DIGITS = 6
LATEST_STALL = 100
"""In log t."""


def judged_run(replayer: Replayer, asked: Plan, last: float) -> JudgedRun:
    """`asked` has the user's horizon, checkpoints and digits."""
    spec, now = replayer.spec, Decimal(repr(last))
    end = float((asked.horizon or default_horizon(spec.problem, spec.plan.rule)).log_t())
    later = [Decimal(f"{now * factor:.0e}") for factor in LATER]
    own = (stop.value for stop in asked.stops.times if stop.value > now)
    times = {now, *(t for t in later if math.log(t) <= end), *own}
    stops = Stops(tuple(map(Horizon, sorted(times))))
    plan = replace(
        spec.plan, stops=stops, horizon=asked.horizon and stops.covered_by(asked.horizon)
    )
    problem = spec.problem.trained_with(digits=asked.digits or DIGITS)
    return judged_record(execute(replace(spec, plan=plan, problem=problem), replayer.progress))


def outlook_of(run: JudgedRun, last: float, in_float32: bool) -> OutlookRecord:
    confirmed = (c for c in run.claims if c.verdict is Verdict.CONFIRMED)
    name, path, limit = "margin_gap", run.trajectory, run.limit
    measured, w = path.margin_gap, np.array(path.w, object)
    if run.training.is_general:
        name, measured = "limit_gap", limit.limit_gap if limit and limit.gamma else [None] * len(w)
        parts = (np.array(x, object).reshape(len(w), -1) for x in (path.parameters or {}).values())
        w = np.hstack(list(parts))
    law = next((c for c in confirmed if (c.id, c.observable) == ("margin-law", name)), None)
    log_times = np.array(path.log_t, float)
    gaps = [
        GapRecord(_time(log_times[k]), gap, _law_at(law, log_times[k]))
        for k in run.at
        if (gap := measured[k]) and log_times[k] > math.log(last) - 1e-6
    ]
    onsets = (law.onset_10_log_t, law.onset_log_t) if law else (None, None)
    stalls = in_float32 and len(log_times) > 1
    return OutlookRecord(gaps, *onsets, _stall(log_times, w) if stalls else None)


def _time(log_t: float) -> str:
    return decimal(Decimal(log_t).exp(), DIGITS)


def _law_at(law: FindingRecord | None, log_t: float) -> str | None:
    points = law.points if law else []
    return next((p.predicted for p in points if abs(float(p.log_t) - log_t) < 1e-5), None)


def _stall(log_times: Floats, w: Array) -> str | None:
    early = log_times <= max(LATEST_STALL, log_times[0])
    found = stall_time(np.exp(log_times[early]), w[early].astype(float), "float32", 0.5)
    return None if found is None else decimal(found, 1)
