"""How far a run goes, to how many digits, and what its steps cost."""

from decimal import Decimal

from flint import arb

from asymptotics.catalogue.long_run import Flow, NewtonSteps, PenaltyPath, StepForm
from asymptotics.errors import InputError
from asymptotics.numerics.precision import ball, precision, rounded_down
from asymptotics.problem.rules.rule import Rule
from asymptotics.problem.training import MOST_STEPS, Horizon, Problem

FLOAT_DIGITS = 12
"""What steps in float64 can be counted on to give."""
LONGEST_W = 1e14
"""Where a run with no horizon of the user's stops: under steep tails ‖w‖ grows very fast."""
LARGEST_THETA = 1e150
"""A run that passes it has diverged."""
FLOW_HORIZON = Horizon(Decimal("1e6"), logarithmic=True, max_norm=1e100)
NORMALIZED_LIMIT = Horizon(Decimal("1e100"))
FLOW_LIMIT = Horizon(Decimal("1e100"), logarithmic=True, max_norm=10**3000)
DEFAULT_WORK, MOST_WORK = 1e10, 1e11
"""Of a run that takes every step: about 3 s by default, and 30 s if it is extended."""
PYTHON_COST = 20_000
"""Of calling a user's function."""


def step_cost(problem: Problem, rule: Rule) -> float:
    """Of a compiled step, in units of about a multiplication."""
    model, update = problem.model, rule.update
    points = rule.settings.get("batch", len(problem.dataset.integers))
    own = 10 * model.size + 600
    if update is not None and update.function is not None:
        own += PYTHON_COST
    elif update is not None and any(
        x.op in ("polar", "contract") and x.shape for x in update.nodes
    ):
        own += 40 * model.outputs * model.size
    return points * (model.work + 100 * max(model.outputs - 1, 1)) + own


def cost_in_balls(problem: Problem) -> float:
    """Of one step. A unit is about one row of an exponential loss; any other costs ten."""
    n, model, objective = problem.dataset.n, problem.model, problem.objective
    is_cheap = objective.has_tail and objective.tail.exponential_form()
    products = n * model.work / 20 if model.has_predictor else n * model.work
    return n * (1 if is_cheap else 10) + products + model.size + 20


def default_horizon(problem: Problem, rule: Rule) -> Horizon:
    if rule.has_flow_time:
        return FLOW_HORIZON
    if not (rule.discrete and problem.objective.has_tail):
        return Horizon(Decimal(10**4))
    return Horizon(Decimal(_step_counts(problem, rule)[0]), max_norm=LONGEST_W)


def farthest_horizon(problem: Problem, rule: Rule) -> Horizon:
    """To which a run may be extended while a verdict is inconclusive."""
    if not rule.reaches_far(problem):
        return Horizon(Decimal(_step_counts(problem, rule)[1]), max_norm=LONGEST_W)
    return FLOW_LIMIT if FLOW_LIMIT.value < rule.last_log_t(problem) else NORMALIZED_LIMIT


def affordable_steps(problem: Problem, rule: Rule) -> int:
    return _step_counts(problem, rule)[1]


def _step_counts(problem: Problem, rule: Rule) -> tuple[int, int]:
    """By default, and at most."""
    match rule.long_run:
        case NewtonSteps():
            return 300, 10**4
        case StepForm(momentum=True):  # ‖w‖ grows like t², so float64 sets the limit
            return 10**6, 10**7
        case StepForm():
            return 10**6, 10**8
    is_called = rule.update is not None and rule.update.function is not None
    if is_called or isinstance(rule.declared, StepForm):
        return 10**5, 10**7
    cost = step_cost(problem, rule)
    default, most = (int(rounded_down(arb(work / cost), 1)) for work in (DEFAULT_WORK, MOST_WORK))
    return min(max(default, 1000), 10**6), min(max(most, 1000), 10**8)


def most_digits(problem: Problem, rule: Rule) -> int | None:
    """If its steps are mostly taken in float64: the digits beyond which a rerun gains nothing."""
    is_plain = rule.declared == Flow() and not problem.training.schedule
    is_exact = isinstance(rule.declared, StepForm) and rule.declared.is_exact
    is_precise = is_plain or is_exact or isinstance(rule.declared, PenaltyPath | NewtonSteps)
    chatters = problem.model.has_kinks and rule.discrete
    is_known = problem.model.is_linear or (rule.follows_flow and not chatters)
    return None if is_precise and is_known else FLOAT_DIGITS


def steps_precisely(problem: Problem, rule: Rule) -> bool:
    """Whether it can be run in any number type, to any number of digits."""
    if (update := rule.update) is None:
        return rule.follows_flow
    objective = problem.objective
    has_exact_loss = not objective.has_tail or objective.tail.exponential_form() is not None
    return (has_exact_loss or not update.reads_loss) and not update.needs_floats


def last_time(horizon: Horizon, rule: Rule) -> float:
    """A whole number, if it counts steps. It must be within the reach of real steps."""
    with precision(128 + 4 * len(horizon.value.as_tuple().digits)):
        if horizon.log_t() > arb(MOST_STEPS).log():
            raise InputError(
                f"this run takes every step, and the limit is {MOST_STEPS:,} steps; "
                "ask for an earlier horizon"
            )
        time = horizon.log_t().exp().mid() if horizon.logarithmic else ball(horizon.value)
        return int(time.mid().floor().unique_fmpz()) if rule.discrete else float(time)
