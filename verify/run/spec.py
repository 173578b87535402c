"""From a plan and a dataset to a `RunSpec`: one run, known to make sense."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.data.validation import load_validation
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import FLOAT64, floats
from asymptotics.numerics.precision import balls, precision
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.overlap import Overlap, solve_limit
from asymptotics.predict.setting import Setting, margin_in
from asymptotics.problem.gradient import Evaluator
from asymptotics.problem.models import model_of
from asymptotics.problem.norms import L2, SteppingNorm
from asymptotics.problem.objectives import Loss, Objective, objective_of
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.torch_model import TorchModel
from asymptotics.problem.training import MOST_STEPS, Horizon, Problem
from asymptotics.simulate import limits
from verify.judge.claims.meanings import missing
from verify.run.plan import Plan, Scope

MANY_DIGITS, FEW_DIGITS = 15, 6
SMALL_DATA = 1000
"""Rows times parameters, or for a linear network times columns times layers cubed, up to which a
run gets many digits rather than few."""
SOLVING = "solving for the max margin"


@dataclass(frozen=True, eq=False)
class RunSpec:
    plan: Plan
    problem: Problem
    geometry: Geometry | None
    scale: Fraction
    """The factor by which the rows were rescaled."""
    overlap: Overlap | None = None
    validation: Objective | None = None

    def setting(self, problem: Problem) -> Setting:
        """For this problem, with its defaults filled in."""
        plan, limit = self.plan, (self.geometry, self.overlap)
        is_judged = plan.scope is not Scope.NOTHING
        return Setting(
            problem, plan.rule, plan.derivation, *limit, plan.terms, self.validation, is_judged
        )


def run_spec(plan: Plan, dataset: Dataset) -> RunSpec:
    """Checks the dataset, so that a bad one is refused before any run starts."""
    plan = plan.on(dataset)
    check_start(plan, dataset)
    if not dataset.matrix.lengths.any() and (dataset.nonseparable or "model" in plan.options):
        raise InputError(f"every row of {dataset.name} is zero, so there is nothing to train")
    problem, scale = _problem(plan, dataset)
    _check_model(plan, problem)
    if not problem.objective.has_tail:
        _check_formula_loss(plan, problem)
    geometry, overlap = (
        solve_limit(problem.objective) if problem.model.has_predictor else (None, None)
    )
    rule = plan.rule.on(problem, overlap is not None)
    own = rule.own_norm(problem)
    measured = problem.training.measured_norm if "norm" in plan.options else own
    problem = problem.trained_with(norm=own, other_norm=None if measured == own else measured)
    for each in {own, measured} if geometry else ():
        margin_in(geometry, each)  # now, while it can be stopped
    if rule.is_formula and rule.update and rule.update.reads_loss:
        _check_limit_of_loss(plan, problem)
    if plan.horizon and not rule.reaches_far(problem):
        limits.last_time(plan.horizon, rule)  # now, and not after the first checkpoints
    if not (problem.training.allows_floats or limits.steps_precisely(problem, rule)):
        raise InputError(f"{rule.name} cannot run in mpmath on this problem; drop --arithmetic")
    source, validation = plan.options.get("validation"), None
    if source is not None:
        points = load_validation(source, dataset, **plan.options)
        validation = objective_of(problem.tail, points.scaled(scale))
    problem = problem.trained_with(
        digits=plan.digits or _default_digits(problem, rule, plan.horizon)
    )
    plan = plan.with_rule(rule).with_own_limit(
        own is not L2 or rule.is_preconditioned, measured == own and not rule.is_preconditioned
    )
    spec = RunSpec(plan, problem, geometry, scale, overlap, validation)
    setting = spec.setting(problem)
    for claim in plan.conjectures:
        claim.check(setting)
    if plan.target_gap and (cause := missing(setting.gap.text, setting)):
        raise InputError(f"--target-gap: {cause.partition(';')[0]}")
    return spec


def check_start(plan: Plan, dataset: Dataset) -> None:
    start = plan.training.start
    if start is not None and len(start) != dataset.d:
        raise InputError(
            f"--w0 has {len(start)} entries, but {dataset.name} has {dataset.d} columns"
        )


def _problem(plan: Plan, dataset: Dataset) -> tuple[Problem, Fraction]:
    """With the factor on its rows. The paper's rules need rows of dual norm at most 1."""
    training = plan.training
    norm, measured = training.norm.on(dataset), training.measured_norm.on(dataset)
    is_rescaled = (
        plan.rule.entry.on_unit_rows and model_of(training.architecture, dataset).is_linear
    )
    scale = _unit_scale(dataset, norm) if is_rescaled else Fraction(1)
    objective = objective_of(_loss(plan, dataset), dataset if scale == 1 else dataset.scaled(scale))
    training = replace(training, norm=norm, other_norm=None if measured == norm else measured)
    return Problem(objective, training), scale


def _loss(plan: Plan, dataset: Dataset) -> Loss:
    """One outside the theory is taken from its formula if it is somewhere flat or rising; and on
    data that is not separable, where a row may cross a kink for ever, so that no step is
    skipped."""
    if plan.tail.loss is None or plan.derivation.kind != "outside":
        return plan.numeric_tail
    if (loss := plan.formula_loss) is None or plan.derivation.facts["decreasing"].holds:
        return plan.numeric_tail
    with precision(128):
        is_near = plan.horizon is None or not plan.horizon.log_t() > arb(MOST_STEPS).log()
    is_stepped = dataset.nonseparable and (plan.rule.discrete or loss.kinks) and is_near
    return loss if is_stepped or not loss.is_strictly_decreasing else plan.numeric_tail


def _check_model(plan: Plan, problem: Problem) -> None:
    model, architecture, options = problem.model, plan.training.architecture, plan.options
    if plan.scope is not Scope.NOTHING and (excess := model.too_large_to_skip):
        raise InputError(f"this model has {excess} for a check; verify simulate takes more")
    if "w0" in options and not model.is_linear:
        raise InputError("--w0 is the start of a linear model; give this one's with --start")
    is_drawn = problem.uses_default_start
    if "init_scale" in options and not (is_drawn or isinstance(architecture.source, TorchModel)):
        raise InputError(
            "--init-scale multiplies the default start, and here that is unused or zero"
        )
    if plan.seeds > 1 and not (plan.rule.is_random or problem.has_random_start):
        raise InputError(
            f"--seeds needs a random run, and nothing is random in {plan.rule.name} here"
        )
    if not model.has_predictor:
        for name in sorted(options.keys() & {"validation", "discover", "norm", "quantities"}):
            if options[name] is not False and str(options[name]) != "l2":
                raise InputError(
                    f"--{name} needs a model whose score is w·x, and this one's is not"
                )
    problem.start  # noqa: B018 (it checks the shapes in --start)
    if not (model.is_linear or np.isfinite(problem.start_margins).all()):
        raise InputError("a score of the model is not a number at the start; give another --start")


def _check_limit_of_loss(plan: Plan, problem: Problem) -> None:
    """The simulator has L as the integral of the tail, which leaves out a constant in the loss."""
    if not (problem.objective.has_tail and (formula := plan.formula_loss)):
        return
    with precision(256):
        for u in balls([max([Fraction(0), *formula.breaks]) + x for x in (1, 30)]):
            (value,) = formula.values(np.array([u.mid()]))
            if abs(value / problem.tail.log_loss(u.mid()).exp() - 1) > 1e-6:
                raise InputError(
                    "a rule's formula can read the loss only if that tends to 0; "
                    "take the constant out of the loss, and add it in the rule"
                )


def _check_formula_loss(plan: Plan, problem: Problem) -> None:
    if "validation" in plan.options or not problem.training.allows_floats:
        option = "--validation" if "validation" in plan.options else "--arithmetic mpmath"
        raise InputError(f"{option} needs a loss that falls for ever, and this one does not")
    with np.errstate(all="ignore"):
        start = Evaluator(problem, FLOAT64).at(floats([problem.start]))
        if not (start.gradient.any() or problem.start.any()):
            raise InputError("the loss has no gradient to follow at the start; give another --w0")


def _default_digits(problem: Problem, rule: Rule, horizon: Horizon | None) -> int:
    with precision(64):
        is_far = horizon is None or horizon.log_t() > arb(MOST_STEPS).log()
    model, dataset = problem.model, problem.dataset
    work = dataset.d * (model.degree or 1) ** 3 if model.is_product else model.size
    is_small = dataset.n * work <= SMALL_DATA
    is_costly = rule.follows_flow and (problem.tail.oscillates or model.has_kinks)
    is_costly = is_costly or (rule.is_reduced(problem) and is_far)
    digits = MANY_DIGITS if is_small and not is_costly else FEW_DIGITS
    return min(digits, limits.most_digits(problem, rule) or digits)


def _unit_scale(dataset: Dataset, norm: SteppingNorm) -> Fraction:
    """A short fraction that brings every row's dual norm to at most 1."""
    longest = norm.longest_row(dataset.matrix)
    if longest <= 1:
        return Fraction(1)
    bound = Fraction(f"{longest:.4g}")
    return 1 / (bound if bound >= longest else Fraction(f"{longest * 1.0006:.4g}"))
