"""From an outcome to its record: one entry of a result's `runs`."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from flint import arb
from msgspec.structs import asdict
from msgspec.structs import replace as changed

from asymptotics.numerics.precision import ball, ball_length, decimal, precision
from asymptotics.predict.claim import FREE, GAP, Claim, Kind, Origin
from asymptotics.predict.laws import LawSide
from asymptotics.predict.limits import limit_of
from asymptotics.predict.references.in_norm import MaxMargin
from asymptotics.predict.references.spectral import SpectralMargin
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L2, Norm
from verify.judge.finding import Finding, Sides
from verify.measure.digits import (
    bounds_of_unresolved,
    digits_of,
    digits_of_parameters,
    time_text,
    written,
)
from verify.measure.fits import discover
from verify.measure.headline import in_plain_terms, leading_side, proved_side
from verify.measure.observables import followed_norms
from verify.measure.target import time_to_gap
from verify.measure.validation import validated
from verify.run.data_records import geometry_record
from verify.run.execute import Outcome
from verify.run.model_records import limit_record, model_fields, model_record, named_entries
from verify.run.plane_records import network_plane, planar_points
from verify.run.rule_records import limit_digits, long_run_record, own_limit_record
from verify.schema.findings import (
    ConstantRecord,
    FindingRecord,
    HypothesisRecord,
    PointRecord,
    Prediction,
)
from verify.schema.runs import (
    MODEL_NUMBERS,
    FinalRecord,
    GapsRecord,
    JudgedRun,
    LeadingLaw,
    RunRecord,
    TargetRecord,
    TrajectoryRecord,
    ValidationRecord,
)
from verify.schema.training import ClockRecord, TrainingRecord
from verify.schema.verdicts import Verdict

DIGITS = 10
"""Of a finding's figures."""
RATE_LAWS = ("growth", "margin-law", "angle-law", "loss-law")
GAP_LAWS = ("margin-law", "limit-direction", "minimiser")


def run_record(outcome: Outcome, fit: bool = False) -> RunRecord:
    """With `fit`, a law is fitted even if the user did not ask for it."""
    run, plan, digits = outcome.trajectory, outcome.spec.plan, outcome.spec.problem.training.digits
    samples = [sample.reported for sample in run.samples]
    rows = [_row(sample, run.setting, digits) for sample in samples]
    last = samples[-1] if samples else None
    branched = last.branched_at if last else None
    return RunRecord(
        data=geometry_record(
            run.setting.dataset,
            run.setting.separable_geometry,
            run.setting.overlap,
            run.setting.problem.objective.is_coupled,
            is_solved=run.setting.model.has_predictor,
        ),
        training=_training(outcome),
        simulator=run.simulation.notes(),
        timed_out=outcome.timed_out,
        solver_failure=run.failure,
        final=rows[-1] if rows else None,
        trajectory=_trajectory(rows, run.setting),
        fits=discover(run.samples) if fit or plan.options.get("discover") else [],
        target=_target(outcome.longer or outcome, plan.target_gap) if plan.target_gap else None,
        points=planar_points(run.setting.problem),
        network=network_plane(run.setting.problem, samples),
        branched_at=None if branched is None else decimal(branched, 4),
        validation=_validation(run.samples, run.setting, digits),
        at=plan.stops.among([sample.log_t for sample in samples]),
        gaps=_gaps(samples, run.setting, digits),
        last_rise=last.losses.last_rise if last and last.losses else None,
        limit=limit_record(run.setting, samples, digits)
        or own_limit_record(run.setting, run.samples, digits),
        eps_from=_eps_from(last) if last else None,
    )


def judged_record(outcome: Outcome, label: str | None = None) -> JudgedRun:
    """Where no law for the gap applies, one is fitted."""
    upper = (c for law in outcome.laws for c in law.clauses if c.kind is not Kind.OMEGA)
    gaps = [clause for clause in upper if clause.left.text == outcome.trajectory.setting.gap.text]
    predicted = in_plain_terms(gaps[0]) if gaps else None
    leading, gap = _leading_law(outcome), outcome.trajectory.setting.gap.text
    has_no_law = not any(map(outcome.finding, GAP_LAWS))
    return JudgedRun(
        **asdict(run_record(outcome, fit=has_no_law and outcome.spec.problem.model.has_predictor)),
        verdict=outcome.verdict,
        leading_law=LeadingLaw(latex=leading.latex, **{gap: leading.text}) if leading else None,
        claims=list(map(_with_leading_term, outcome.findings)),
        label=label,
        prediction=Prediction(predicted.statement, predicted.latex) if predicted else None,
        limit_direction=_limit_direction(outcome),
        certificate=outcome.proof,
    )


def finding_record(finding: Finding, whole: bool = True) -> FindingRecord:
    """Unless `whole`, it is of one clause, and repeats nothing of the claim."""
    finding, claim, clause = _with_constant(finding), finding.claim, finding.clause
    about = (
        claim
        if claim and whole
        else Claim(finding.id, Origin.USER, "", (), [clause] if clause else [])
    )
    kind: Any = clause.kind.value if clause else None
    figures = ("ratio", "limit", "limit_error", "onset_log_t", "onset_10_log_t", "needs_log_t")
    statement, latex = about.statement or (
        "; ".join(each.statement for each in about.clauses),
        r",\quad ".join(each.latex for each in about.clauses),
    )
    return FindingRecord(
        id=finding.id,
        verdict=finding.verdict,
        kind=kind,
        observable=clause.left.text if clause else "" if claim else GAP.text,
        origin=about.origin.value if about is claim else None,
        source=about.source,
        statement=statement,
        latex=latex,
        hypotheses=[HypothesisRecord(**vars(each)) for each in about.hypotheses],
        tight=about.tight,
        note=about.note,
        reason=finding.reason,
        needs_digits=finding.needs_digits,
        points=list(map(_point, finding.points)),
        parts=[finding_record(part, whole=False) for part in finding.parts],
        basis=finding.basis,
        reconstructed=about.reconstructed,
        proof=finding.proof,
        so_far=finding.so_far,
        constants={} if finding.constant is None else {FREE: _constant(finding.constant)},
        vectors={name: [written(x, 19) for x in v] for name, v in about.constants.items()},
        **{key: _figure(getattr(finding, key)) for key in figures},
    )


def _with_leading_term(finding: Finding) -> FindingRecord:
    record, clause = finding_record(finding), finding.clause
    is_law = record.origin == Origin.SHARP_LAW.value and finding.points and not finding.parts
    if is_law and clause and clause.kind is Kind.EQUIVALENT and finding.id in RATE_LAWS:
        side = leading_side(clause)
        return changed(record, in_t=side and Prediction(side.text, side.latex))
    return record


def _with_constant(finding: Finding) -> Finding:
    """A right side is measured with 1 for its free constant, and shown with the one found."""
    if finding.constant is None or not (factor := finding.limit):
        return finding
    with precision(128):
        points = tuple(
            replace(x, predicted=x.predicted * factor, ratio=x.ratio / factor)
            for x in finding.points
        )
        ratio = finding.ratio and finding.ratio / factor
        error = finding.limit_error and finding.limit_error / abs(factor)
        return replace(finding, points=points, limit=arb(1), limit_error=error, ratio=ratio)


def _validation(samples: list[Sample], setting: Setting, digits: int) -> ValidationRecord | None:
    if setting.validation is None:
        return None
    dataset = setting.validation.dataset
    found = [validated(setting, sample, reported=True) for sample in samples]
    losses = [written(x.val_loss, digits) if _is_known(x.val_loss) else None for x in found]
    errors = [decimal(x.val_error, 6) if x.val_error.rad() < 1e-12 else None for x in found]
    return ValidationRecord(dataset.name, len(dataset.integers), losses, errors)


def _constant(value: arb) -> ConstantRecord:
    """The error covers the rounding of the value."""
    error = value.rad() + abs(value.mid()) * 10.0 ** (1 - DIGITS)
    return ConstantRecord(decimal(value, DIGITS), decimal(error * 1.05, 2))


def _point(sides: Sides) -> PointRecord:
    values = (sides.measured, sides.predicted, sides.ratio)
    known = (value if _can_be_written(value) else None for value in values)
    return PointRecord(decimal(sides.log_t, DIGITS), *map(_figure, known))


def _can_be_written(value: arb) -> bool:
    return value.rel_accuracy_bits() > 3 and _is_known(value)


def _is_known(value: arb) -> bool:
    """Unlike exp(−t) at a late time, it has an exponent that is a float."""
    return value.is_finite() and abs(int(value.abs_upper().man_exp()[1])) < 1e300


def _figure(value: arb | float | None) -> Any:
    return None if value is None else decimal(value, DIGITS)


def _confirmed(outcome: Outcome, claim_id: str) -> Finding | None:
    found = outcome.finding(claim_id)
    return found if found and found.verdict is Verdict.CONFIRMED else None


def _margin_law(outcome: Outcome) -> Finding | None:
    """If it is confirmed, and of the gap that is measured."""
    setting = outcome.trajectory.setting
    is_other = setting.own_norm != setting.training.measured_norm and not setting.is_general
    return None if is_other else _confirmed(outcome, "margin-law")


def _leading_law(outcome: Outcome) -> Side | None:
    """A proof knows the constant better than a fit does."""
    if (
        not (sharp := _margin_law(outcome))
        or not sharp.clause
        or sharp.clause.kind is not Kind.EQUIVALENT
    ):
        return None
    laws = outcome.proof.laws if outcome.proof else ()
    proved = [law for law in laws if law.quantity == GAP.text and law.error]
    return proved_side(proved[0]) if proved else leading_side(sharp.clause)


def _gaps(samples: list[Sample], setting: Setting, digits: int) -> list[GapsRecord]:
    norms = followed_norms(setting) if setting.has_margin else []
    with precision(128):
        return [
            GapsRecord(
                norm.name,
                written(setting.max_margin_in(norm).gamma(), 19),
                [written(_gap_in(norm, sample, setting), digits) for sample in samples],
            )
            for norm in (norms if len(norms) > 1 else [])
        ]


def _gap_in(norm: Norm, sample: Sample, setting: Setting) -> arb:
    own = sample.to_limit if norm == setting.preconditioner else None
    return own.gap if own else sample.gaps[norm]


def _eps_from(last: Sample) -> int | None:
    below = last.monitors.get("root_over_eps", 1) < 1
    return int(last.monitors["last_above_eps"]) + 1 if below else None


def _target(outcome: Outcome, gap: Fraction) -> TargetRecord:
    other = outcome.trajectory.setting.own_norm != outcome.spec.problem.training.measured_norm
    own = "limit-direction" if outcome.trajectory.setting.is_general else "max-margin"
    limit, sharp = outcome.finding("other-norm" if other else own), _margin_law(outcome)
    is_sharp = sharp and sharp.clause and sharp.clause.kind is Kind.EQUIVALENT
    right = sharp.clause.right if is_sharp and sharp and sharp.clause else None
    law, ratio = right.law if isinstance(right, LawSide) else None, sharp and sharp.ratio
    return time_to_gap(
        outcome.trajectory,
        gap,
        outcome.stays_below_target,
        limit.verdict is Verdict.CONFIRMED if limit else None,
        law,
        ratio,
    )


def _limit_direction(outcome: Outcome) -> list[str] | None:
    """With Euclidean length 1. In another norm it need not be unique."""
    setting, samples = outcome.trajectory.setting, outcome.trajectory.samples
    known = setting.derivation.kind in ("polynomial", "super-polynomial")
    limit = limit_of(setting, samples) if known and outcome.finding("max-margin") else None
    if limit is None or (isinstance(limit, MaxMargin) and not limit.is_unique):
        return None
    with precision(128):
        direction, digits = limit.direction(), limit_digits(samples[-1])
        return [written(entry, digits + 1) for entry in direction / ball_length(direction)]


def _training(outcome: Outcome) -> TrainingRecord:
    setting, scale = outcome.trajectory.setting, outcome.spec.scale
    training, norm = setting.training, setting.training.measured_norm
    best = setting.max_margin_in(norm) if setting.has_margin and norm is not L2 else None
    with precision(128):
        gamma = written(best.gamma(), 19) if best else None
        pace = decimal(setting.pace() * ball(setting.dataset.divisor), 15)
    bounds = [decimal(x, 17) for x in best.bounds] if isinstance(best, SpectralMargin) else None
    on_own_clock = setting.rule.follows_flow and setting.rule.discrete and not setting.rule.form
    return TrainingRecord(
        optimizer=setting.rule.name,
        step=_exact(training.step),
        w0=[decimal(x, 30) for x in setting.problem.start] if setting.model.is_linear else None,
        depth=training.architecture.depth,
        width=training.architecture.width,
        seed=training.seed,
        norm=norm.name,
        digits=outcome.spec.problem.training.digits,
        junction=_exact(setting.tail.junction) if setting.problem.objective.has_tail else None,
        rescaled_by=_exact(scale) if scale != 1 else None,
        gamma_in_norm=gamma,
        gamma_bounds=bounds,
        own_norm=setting.own_norm.name if setting.own_norm != norm else None,
        schedule=str(training.schedule) if training.schedule else None,
        settings=setting.rule.described(),
        clock=ClockRecord(pace, decimal(setting.schedule_law.power, 15)) if on_own_clock else None,
        arithmetic=training.arithmetic,
        formula=setting.rule.formula(training.norm) or None,
        model=model_record(setting.problem),
        long_run=long_run_record(setting.rule, setting.problem),
    )


def _exact(number: Fraction | None) -> str | None:
    return None if number is None else decimal(number, 30)


def _row(sample: Sample, setting: Setting, wanted: int) -> FinalRecord:
    digits, log_loss = min(digits_of(sample), wanted), sample.log_loss
    if sample.model and not setting.model.is_product:
        digits = min(digits, digits_of_parameters(sample.model))
    named = {"margin_gap": sample.margin_gap, "angle": sample.angle}
    rest = {"excess_loss": sample.excess_loss, "minimiser_distance": sample.minimiser_distance}
    of_overlap = {
        k: x for k, x in rest.items() if setting.overlap and x is not None and _is_known(x)
    }
    named |= of_overlap
    named |= {f"w_{j}": entry for j, entry in enumerate(sample.w, start=1)}
    loss = sample.loss if sample.loss is not None and sample.loss.is_finite() else None
    named |= {} if loss is None else {"loss": loss}
    has_direction = setting.has_margin and not all(x.mid().is_zero() for x in sample.w)
    others = model_fields(sample.model, setting.model, wanted)
    others |= {name: written(value, min(wanted, 10)) for name, value in of_overlap.items()}
    return FinalRecord(
        loss=None if loss is None else written(loss, wanted),
        log_t=decimal(sample.log_t.mid(), wanted + 2),
        norm=written(sample.norm, wanted) if setting.model.has_predictor else None,
        margin_gap=written(sample.margin_gap, wanted) if has_direction else None,
        angle=written(sample.angle, wanted) if has_direction else None,
        log_loss=written(log_loss, min(wanted, 10)) if log_loss.is_finite() else None,
        digits=digits,
        w=[written(entry, wanted) for entry in sample.w],
        t=time_text(sample.log_t, setting.rule.discrete, digits + 1),
        below=bounds_of_unresolved(named | named_entries(sample.model, setting.model)),
        **others,
    )


def _trajectory(rows: list[FinalRecord], setting: Setting) -> TrajectoryRecord:
    keys = set(TrajectoryRecord.__struct_fields__) - {"parameters"}
    if setting.model.is_linear:
        keys -= set(MODEL_NUMBERS)
    columns: dict[str, Any] = {key: [getattr(row, key) for row in rows] for key in keys}
    if not setting.model.is_linear:
        names = setting.model.shapes
        columns["parameters"] = {k: [(row.parameters or {})[k] for row in rows] for k in names}
    return TrajectoryRecord(**columns)
