"""An update rule with its settings: an entry of the catalogue, a formula, or a Python function."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import sympy
from flint import arb

from asymptotics.catalogue.long_run import (
    Averages,
    Divisor,
    Flow,
    LongRun,
    MirrorFlow,
    NewtonSteps,
    PenaltyPath,
    Resting,
    SetLength,
    StepForm,
    Unknown,
)
from asymptotics.catalogue.rules import (
    BATCHES,
    RuleEntry,
    Settings,
    all_rules,
    find_rule,
    given,
)
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError
from asymptotics.formula.arrays.graph import constant
from asymptotics.formula.arrays.parser import ArrayFormula
from asymptotics.formula.arrays.symbolic import from_sympy
from asymptotics.numerics.precision import ball, decimal
from asymptotics.problem.norms import (
    L2,
    NAMED_NORMS,
    PowerNorm,
    SteppingNorm,
    power_norm,
)
from asymptotics.problem.rules.batches import UNIFORM, Batches, Batching
from asymptotics.problem.rules.own import StepFunction, called_update, update_of
from asymptotics.problem.rules.reduction import ReducedRule, reduce
from asymptotics.problem.rules.scope import long_run_on
from asymptotics.problem.rules.torch_step import TorchStep, is_torch_optimizer, named_rule
from asymptotics.problem.rules.update import GIVEN, Update, read_update
from asymptotics.problem.schedule import INVERSE_ROOT, StepSchedule
from asymptotics.problem.training import MOST_STEPS, Problem

LATEST_LOG_T, LATEST_NORMALIZED_LOG_T = 1e200, 250
OWN = "custom"
"""The name of a user's formula or function."""


@dataclass(frozen=True, eq=False)
class Rule:
    """The last four fields are filled in by `on`, once the problem is known."""

    entry: RuleEntry
    settings: Settings = field(default_factory=dict)
    """Those of the entry's that have a value, in their types."""
    values: Mapping[str, sympy.Expr] = field(default_factory=dict)
    """Of the other names in its formula."""
    function: StepFunction | None = None
    batching: Batching = UNIFORM
    long_run: LongRun = field(default_factory=Unknown)
    reduction: ReducedRule = field(default_factory=lambda: ReducedRule(Unknown()))
    update: Update | None = None
    """None if the simulator solves an equation in its place."""
    points_per_step: int | None = None
    """None if every step uses all the points."""

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def is_formula(self) -> bool:
        """Whether the user gave it as one."""
        return self.name == OWN and not self.function

    @property
    def discrete(self) -> bool:
        """Whether t counts steps."""
        return self.entry.step is not None

    @property
    def declared(self) -> LongRun:
        """Its long run on a linear model, with a fixed step and all the points."""
        found = self.entry.stated or self.reduction.long_run
        return Flow(Averages()) if found == Flow() and "batch" in self.settings else found

    @property
    def reads_norm(self) -> bool:
        """Whether its steps depend on `--norm`."""
        return "steepest" in self._words or self.entry.norm != "l2"

    def own_norm(self, problem: Problem) -> SteppingNorm:
        """That of the max margin that it is to reach. With no law, that which it is measured in."""
        training, declared = problem.training, self.declared
        if isinstance(declared, SetLength):
            return NAMED_NORMS[declared.norm].on(problem.dataset)
        if isinstance(declared, MirrorFlow) and declared.link:
            return power_norm(1 + 1 / declared.link.power)
        return (
            training.measured_norm
            if isinstance(declared, Unknown | Resting) and not self.reads_norm
            else training.norm
        )

    def schedule(self, problem: Problem) -> StepSchedule | None:
        """All that multiplies η in the long run: `--schedule`, and a factor in the formula."""
        given, own = problem.training.schedule, self.reduction.factor
        return given * own if given and own else given or own

    def time_power(self, problem: Problem) -> Fraction:
        """p, if the sum of the first t steps ends as a multiple of t^p; otherwise 0."""
        if (schedule := self.schedule(problem)) is None:
            return Fraction(1)
        return schedule.law.power if schedule.law else Fraction(0)

    def is_as_published(self, problem: Problem) -> bool:
        """Whether it has the very steps of its `form` in the paper, on rows that are short
        enough."""
        form, factor = self.form, self.reduction.factor
        if form is None or self.follows_flow or self.entry.stated:
            return form is not None
        is_plain = form.is_exact and form.gain == 1 and problem.training.schedule is None
        is_short = problem.training.norm.longest_row(problem.dataset.matrix) <= 1 + 1e-12
        return is_plain and is_short and (factor is None or factor.formula == INVERSE_ROOT.formula)

    def formula(self, norm: SteppingNorm | None = None) -> str:
        text = given(self.entry.formula, self.settings)
        return text.replace("steepest(grad)", "grad") if norm is L2 else text

    @property
    def names(self) -> set[str]:
        """Those in its formula that could be given a value."""
        if not self.is_formula:
            return set()
        formula = _tokens(self.formula())
        return formula.names - {*GIVEN, *formula.assigned}

    @property
    def variables(self) -> set[str]:
        """The names in a user's formula that change from step to step."""
        return _tokens(self.formula()).names - self.names if self.is_formula else set()

    def takes(self, name: str) -> bool:
        """Whether this setting has an effect, beside the others."""
        if name not in self.entry.defaults:
            return False
        if name == "order":
            return "batch" in self.settings
        return not (symbols := SETTINGS[name].symbols) or bool(self._words & set(symbols))

    def with_settings(self, options: Mapping[str, Any]) -> "Rule":
        """With those of its entry's that are among these options."""
        asked = (name for name in self.entry.defaults if options.get(name) is not None)
        new = {name: SETTINGS[name].read(name.replace("_", "-"), options[name]) for name in asked}
        return replace(self, settings={**self.settings, **new})

    def configured(self, options: Mapping[str, Any]) -> "Rule":
        """The same, where every setting that is given must have an effect."""
        rule = self.with_settings(options)
        for name in (name for name in SETTINGS if name in options and not rule.takes(name)):
            flag = name.replace("_", "-")
            if name not in self.entry.defaults:
                users = sorted(k for k, other in all_rules().items() if name in other.defaults)
                users += ["any formula"] if name in BATCHES else []
                raise InputError(f"{self.name} takes no --{flag}; that is for {', '.join(users)}")
            if name == "order":
                raise InputError(
                    f"--order needs --batch: without it {self.name} uses all the points"
                )
            raise InputError(f"--{flag} is not in {self.name}'s formula here: {rule.formula()}")
        return replace(rule, long_run=rule.declared)

    def described(self) -> dict[str, str]:
        """The values of its settings, and of the other names in its formula."""

        def text(value: Any) -> str:
            if isinstance(value, tuple):
                return ",".join(map(text, value))
            return decimal(value, 30) if isinstance(value, Fraction) else str(value)

        used = (name for name in self.entry.defaults if name in self.settings and self.takes(name))
        return {name: text(self.settings[name]) for name in used} | {
            name: text(Fraction(x.p, x.q) if x.is_Rational else x)
            for name, x in self.values.items()
        }

    def on(self, problem: Problem, overlapping: bool = False) -> "Rule":
        """`overlapping` says that some rows cannot be separated."""
        batch, points = self.settings.get("batch"), len(problem.dataset.integers)
        if batch is not None and batch > points:
            name = problem.dataset.name
            raise InputError(f"--batch is {batch:,}, but {name} has {points:,} points")
        is_whole = batch == points and not self.with_replacement
        update, share = self._update(problem), None if is_whole else batch
        rule = replace(self, update=update, points_per_step=share)
        rule = replace(rule, reduction=rule._reduction(problem))
        return replace(rule, long_run=long_run_on(rule, problem, overlapping))

    def _reduction(self, problem: Problem) -> ReducedRule:
        """Steepest descent in a norm is read as gradient descent, which it is in the Euclidean
        one."""
        if self.entry.stated is not None or self.update is None:
            return ReducedRule(self.declared)
        training, update = problem.training, self.update
        is_steepest = "steepest" in self._words and training.norm is not L2
        update = (is_steepest and self._update(problem.trained_with(norm=L2))) or update
        step = training.step or (self.entry.step if isinstance(self.entry.step, Fraction) else None)
        found = reduce(update, step, training.schedule is not None, self.name == OWN)
        form = StepForm() if found.long_run == Flow() else found.long_run
        if not (is_steepest or self.entry.is_steepest):
            return found
        if not (
            isinstance(form, StepForm) and form.is_exact and form.divisor is not Divisor.GRADIENT
        ):
            return ReducedRule(Unknown("it is no plain steepest descent"))
        is_stated_so = self.entry.is_steepest or form.divisor is Divisor.NONE
        return replace(found, long_run=replace(form, steepest=is_stated_so))

    def _update(self, problem: Problem) -> Update | None:
        model = problem.model
        if isinstance(self.entry.stated, PenaltyPath | NewtonSteps):
            if not problem.objective.has_tail:
                raise InputError(
                    f"{self.name} needs a loss that falls for ever, and this one does not"
                )
            if not model.is_linear:
                raise InputError(f"{self.name} trains a linear model only")
        if isinstance(self.declared, NewtonSteps) or not self.discrete:
            return None
        if isinstance(self.function, TorchStep):
            step = TorchStep(self.function.source, math.prod(model.shape[:-1]))
            return called_update(step, problem, "it is an optimizer of torch.optim")
        if self.function is not None:
            return update_of(self.function, problem)
        if len(model.shapes) > 1 and self._words & {"polar", "newton_schulz"}:
            raise InputError(f"{self.name} needs w to be one matrix, and this model has several")
        values = {name: from_sympy(value, {}) for name, value in self.values.items()}
        for name, value in self.settings.items():
            values |= {k: constant(x) for k, x in SETTINGS[name].numbers(value).items()}
        if self.name != OWN and "p" in self._words:
            values["p"] = constant(_power_of(problem.training.norm, self.name))
        return read_update(_tokens(self.formula()), values, model.shape, problem.training.norm)

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.formula())) if self.name != OWN else self.names

    def batches(self, problem: Problem) -> Batches | None:
        size = self.settings.get("batch")
        return Batches(problem, size, self.settings["order"], self.batching) if size else None

    def batch_factor(self, problem: Problem) -> Fraction:
        """On the batch's part of L. A mean is over the batch, and not over all the points."""
        dataset, size = problem.dataset, self.settings.get("batch")
        return (
            Fraction(len(dataset.integers), size) if size and dataset.reading.mean else Fraction(1)
        )

    @property
    def with_replacement(self) -> bool:
        return self.settings.get("order") == "random"

    @property
    def is_random(self) -> bool:
        """Whether its steps may depend on the seed."""
        if self.function is not None:
            return not isinstance(self.function, TorchStep)
        return "batch" in self.settings and self.settings["order"] != "cyclic"

    @property
    def follows_flow(self) -> bool:
        """Whether it has the laws of gradient flow, on the clock of `pace`. Then it skips ahead."""
        return isinstance(self.long_run, Flow | PenaltyPath)

    @property
    def has_flow_time(self) -> bool:
        """Whether it follows that flow or another, so that its laws are in log t."""
        return self.follows_flow or isinstance(self.long_run, MirrorFlow)

    @property
    def is_preconditioned(self) -> bool:
        """By more than one number."""
        flow = self.long_run
        return bool(
            isinstance(flow, MirrorFlow) and flow.preconditioner and flow.preconditioner.shape
        )

    @property
    def is_the_flow(self) -> bool:
        """Whether it is gradient flow or plain gradient descent, from its first step."""
        return self.long_run == Flow()

    @property
    def shift(self) -> Fraction:
        return self.long_run.shift if isinstance(self.long_run, Flow) else Fraction(0)

    def is_reduced(self, problem: Problem) -> bool:
        """Whether the simulator skips ahead on a flow that its steps only tend to."""
        if isinstance(flow := self.long_run, Flow) and not self.is_the_flow:
            return not (flow.is_exact and problem.model.is_linear)
        return isinstance(flow, MirrorFlow)

    @property
    def penalised(self) -> bool:
        return isinstance(self.long_run, PenaltyPath)

    @property
    def scale_free(self) -> bool:
        return isinstance(self.long_run, SetLength)

    @property
    def second_order(self) -> bool:
        return isinstance(self.long_run, NewtonSteps)

    @property
    def form(self) -> StepForm | None:
        """None if its steps are of no form that the paper covers."""
        if self.long_run == Flow():
            return StepForm()
        return self.long_run if isinstance(self.long_run, StepForm) else None

    @property
    def averages(self) -> Averages:
        found = (
            self.declared.averages
            if isinstance(self.declared, Flow | MirrorFlow | SetLength)
            else None
        )
        return found or Averages()

    @property
    def adaptive_eps(self) -> Fraction | None:
        """ε, if a step is divided by ε plus the root mean square of recent gradients."""
        is_known = not isinstance(self.declared, Flow) or self.declared.is_exact
        is_known = is_known and not isinstance(self.declared, MirrorFlow)
        return self.averages.eps if is_known and self.averages.second is not None else None

    @property
    def keeps_span(self) -> bool:
        """Whether every step is known to lie in the span of the rows."""
        is_exact = isinstance(self.long_run, Flow | StepForm) and self.long_run.is_exact
        is_exact = is_exact and not self.reduction.starts_otherwise
        return (is_exact or self.penalised or self.second_order) and self.adaptive_eps is None

    def collocated_form(self, problem: Problem) -> StepForm | None:
        """That of normalized steps, if collocation can go on from them: under an exponential tail
        −∇L/L ends as a softmax average of the rows. And `steepest` is `gd`."""
        form = self.long_run
        if not isinstance(form, StepForm) or form.momentum or not form.is_exact:
            return None
        may_rest = form.divisor is not Divisor.NONE and problem.dataset.nonseparable
        is_plain = problem.training.norm is L2 and problem.tail.ends_exponential
        return form if is_plain and not may_rest else None

    def last_log_t(self, problem: Problem) -> float:
        """The latest horizon that may be asked for."""
        form = self.collocated_form(problem)
        is_far = self.has_flow_time or isinstance(self.long_run, Resting)
        if is_far or (form and form.divisor is Divisor.NONE):
            return LATEST_LOG_T
        return LATEST_NORMALIZED_LOG_T if form else math.floor(math.log(MOST_STEPS))

    def reaches_far(self, problem: Problem) -> bool:
        """Whether the simulator can go beyond the steps that could really be taken."""
        return self.last_log_t(problem) > math.log(MOST_STEPS)

    def step_length(self, problem: Problem) -> arb:
        """Of normalized steps or those of a set length: the factor before the schedule."""
        gain = self.long_run.gain if isinstance(self.long_run, StepForm) else self.averages.gain
        return ball((problem.training.step or 1) * gain)

    def pace(self, problem: Problem) -> Fraction:
        """If it follows the flow: the flow time in a unit of t, before the schedule."""
        points = len(problem.dataset.integers)
        share = Fraction(self.settings.get("batch", points), points) * self.batch_factor(problem)
        return (problem.training.step or Fraction(1)) * self.averages.gain * share


def rule_of(choice: Any) -> Rule:
    """From a name, a formula, a function of a `StepState` or an optimizer of `torch.optim`."""
    function = None
    if hasattr(choice, "param_groups") or (callable(choice) and is_torch_optimizer(choice)):
        choice = named_rule(choice) or choice
    if isinstance(choice, RuleEntry):
        entry = choice
    elif isinstance(choice, str):
        is_name = re.fullmatch(r"[\w -]*", choice)
        entry = find_rule(choice) if is_name else _entry_of(choice)
    elif callable(choice) or hasattr(choice, "param_groups"):
        function, entry = choice, RuleEntry(OWN, "", "")
        if is_torch_optimizer(choice):
            function = TorchStep(choice)
            entry = replace(entry, name=function.name, step=Fraction(repr(function.rate)))
    else:
        raise InputError(
            f"an optimizer is a name, a formula, a function or a torch optimizer, not {choice!r}"
        )
    defaults = {k: SETTINGS[k].read(k, x) for k, x in entry.defaults.items() if x is not None}
    return Rule(entry, defaults, function=function).configured({})


def _power_of(norm: SteppingNorm, name: str) -> Fraction:
    if not (norm is L2 or isinstance(norm, PowerNorm)):
        raise InputError(f"{name} needs a --norm such as l3 or l1.5, and {norm.name} has corners")
    return norm.p if isinstance(norm, PowerNorm) else Fraction(2)


@lru_cache(maxsize=64)
def _tokens(text: str) -> ArrayFormula:
    formula = ArrayFormula(text, "the rule")
    with formula.explained():
        if "w" not in formula.assigned or not formula.ends_in_assignment:
            raise InputError("it must be assignments that give the next w, as in w = w - eta*grad")
        if fixed := [name for name in formula.assigned if name in GIVEN]:
            raise InputError(f"{fixed[0]} is given to the rule; assign to another name")
    return formula


def _entry_of(text: str) -> RuleEntry:
    """It takes batches, and each setting whose numbers it names."""
    formula = _tokens(text)
    free = formula.names - set(formula.assigned)
    named = {name: None for name, each in SETTINGS.items() if free & set(each.symbols)}
    return RuleEntry(OWN, "", text, {**named, **BATCHES})
