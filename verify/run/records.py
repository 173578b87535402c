"""From an outcome to its record: one entry of a result's `runs`."""

from fractions import Fraction

import numpy as np
from flint import arb
from msgspec.structs import asdict

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import decimal
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from verify.judge import Finding
from verify.measure.digits import digits_of, time_text, written
from verify.measure.fits import discover
from verify.measure.headline import leading_law
from verify.measure.target import time_to_gap
from verify.run.data_records import geometry_record
from verify.run.execute import Outcome
from verify.schema import runs
from verify.schema.verdicts import Verdict

DIGITS = 10
"""Of a finding's figures."""
GAP_LAWS = ("margin-law", "limit-direction")
MOST_POINTS_DRAWN = 1000


def run_record(outcome: Outcome, fit: bool = False) -> runs.RunRecord:
    """With `fit`, a law is fitted even if the user did not ask for it."""
    run, plan, digits = outcome.trajectory, outcome.spec.plan, outcome.spec.problem.training.digits
    rows = [_row(sample, run.setting, digits) for sample in run.samples]
    columns = {
        key: [getattr(row, key) for row in rows] for key in runs.TrajectoryRecord.__struct_fields__
    }
    return runs.RunRecord(
        data=geometry_record(run.setting.geometry),
        training=_training(outcome),
        simulator=run.simulation.notes(),
        timed_out=outcome.timed_out,
        final=rows[-1] if rows else None,
        trajectory=runs.TrajectoryRecord(**columns),
        fits=discover(run.samples) if fit or plan.options.get("discover") else [],
        target=time_to_gap(run, _confirmed(outcome), plan.target_gap) if plan.target_gap else None,
        points=_planar_points(run.setting.dataset),
    )


def judged_record(outcome: Outcome, label: str | None = None) -> runs.JudgedRun:
    """Where no law for the gap applies, one is fitted."""
    applied = {f.id for f in outcome.findings if f.verdict is not Verdict.NOT_APPLICABLE}
    return runs.JudgedRun(
        **asdict(run_record(outcome, fit=applied.isdisjoint(GAP_LAWS))),
        verdict=outcome.verdict,
        leading_law=leading_law(outcome.trajectory, _confirmed(outcome)),
        claims=[finding_record(finding) for finding in outcome.findings],
        label=label,
    )


def finding_record(finding: Finding) -> runs.FindingRecord:
    figures = ("ratio", "limit", "limit_error", "onset_log_t", "onset_10_log_t", "needs_log_t")
    fields = {key: getattr(finding, key) for key in runs.FindingRecord.__struct_fields__}
    fields |= {key: _figure(fields[key]) for key in figures}
    fields |= {
        "kind": finding.kind and finding.kind.value,
        "origin": finding.origin and finding.origin.value,
        "hypotheses": [runs.HypothesisRecord(**vars(each)) for each in finding.hypotheses],
        "points": [
            runs.PointRecord(
                decimal(p.log_t, DIGITS), *map(_figure, (p.measured, p.predicted, p.ratio))
            )
            for p in finding.points
        ],
        "parts": [finding_record(part) for part in finding.parts],
    }
    return runs.FindingRecord(**fields)


def _figure(value: arb | float | None) -> str | None:
    return None if value is None else decimal(value, DIGITS)


def _confirmed(outcome: Outcome) -> dict[str, arb | None]:
    """The last ratio of each confirmed claim."""
    return {f.id: f.ratio for f in outcome.findings if f.verdict is Verdict.CONFIRMED}


def _training(outcome: Outcome) -> runs.TrainingRecord:
    setting, scale = outcome.trajectory.setting, outcome.spec.scale
    training = setting.training
    return runs.TrainingRecord(
        optimizer=setting.rule.name,
        step=_exact(training.step),
        w0=[decimal(x, 30) for x in setting.problem.start] if setting.model.is_linear else None,
        depth=training.depth,
        width=training.width,
        seed=training.seed,
        norm=training.norm.name,
        digits=outcome.spec.problem.training.digits,
        junction=_exact(setting.tail.junction),
        rescaled_by=_exact(scale) if scale != 1 else None,
    )


def _exact(number: Fraction | None) -> str | None:
    return None if number is None else decimal(number, 30)


def _row(sample: Sample, setting: Setting, wanted: int) -> runs.FinalRecord:
    digits, log_loss = min(digits_of(sample), wanted), sample.log_loss
    named = {"margin_gap": sample.margin_gap, "angle": sample.angle}
    named |= {f"w_{j}": entry for j, entry in enumerate(sample.w, start=1)}
    return runs.FinalRecord(
        log_t=decimal(sample.log_t.mid(), wanted + 2),
        norm=written(sample.norm, wanted),
        margin_gap=written(sample.margin_gap, wanted),
        angle=written(sample.angle, wanted),
        log_loss=written(log_loss, min(wanted, 10)) if log_loss.is_finite() else None,
        digits=digits,
        w=[written(entry, wanted) for entry in sample.w],
        t=time_text(sample.log_t, setting.rule.discrete, digits + 1),
        below={
            name: decimal(value.abs_upper() * 1.05, 2)
            for name, value in named.items()
            if value.contains(0) and value.is_finite() and not value.is_exact()
        },
    )


def _planar_points(dataset: Dataset) -> runs.PlanarPoints | None:
    if dataset.d != 2:
        return None
    labels = np.ones(dataset.n, int) if dataset.labels is None else dataset.labels
    shown = slice(None, None, -(-dataset.n // MOST_POINTS_DRAWN))
    points = (dataset.floats * labels[:, None])[shown]
    return runs.PlanarPoints(np.char.mod("%.6g", points).tolist(), labels[shown].tolist())
