"""From options as users give them to a `RunSpec`: one run, parsed once and known to make sense."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import DEFAULT_DATASETS, load_dataset
from asymptotics.data.validation import load_validation
from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import PRECISE
from asymptotics.numerics.deadline import NEVER, Deadline
from asymptotics.predict.claim import Claim
from asymptotics.predict.derivation import MAX_TERMS, Derivation, derive
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.overlap import Overlap, solve_limit
from asymptotics.predict.setting import margin_in
from asymptotics.problem.norms import NORMS, Norm
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective, objective_of
from asymptotics.problem.tail import Tail
from asymptotics.problem.training import MOST_DIGITS, Horizon, Problem, Training
from asymptotics.simulate.base import UpdateRule
from asymptotics.simulate.steps.driver import last_step
from verify.judge import Conjecture, parse_claim
from verify.run import arguments
from verify.run.arguments import Subject, as_list, horizon_of, positive, start_of, whole
from verify.run.settings import SETTINGS, choice, configured, rule_of, schedule_of
from verify.run.stops import Stops
from verify.schema.options import CheckOptions, DataOptions, refuse_unknown

MANY_DIGITS, FEW_DIGITS = 15, 6
SMALL_DATA = 1000
"""Rows times columns times depth cubed, up to which a run gets many digits rather than few."""
MOST_SEEDS = 100
TIMEOUT, TOLERANCE = 300, 0.01
SOLVING = "solving for the max margin"
RUN_OPTIONS = (
    *("optimizer", "norm", "depth", "width", "seed", "step", "w0", "schedule"),
    *SETTINGS,
    *("until", "log_until", "digits", "arithmetic", "timeout", "tolerance"),
)
"""Those that are one word and one value on a command line."""


class Scope(Enum):
    """What is judged, and so what can extend a run."""

    NOTHING = "nothing"
    OWN_CLAIMS = "the user's claims"
    EVERYTHING = "the user's claims and the theory's"


@dataclass(frozen=True, eq=False)
class Plan:
    """All of a run but its dataset."""

    subject: Subject
    options: Mapping[str, Any]
    """As they were given, less the data."""
    scope: Scope
    tail: Tail
    rule: UpdateRule
    training: Training
    digits: int | None
    horizon: Horizon | None
    """None for the rule's own, extended while a verdict is inconclusive."""
    timeout: float
    tolerance: float
    target_gap: Fraction | None
    claims: tuple[Claim | Conjecture, ...]
    seeds: int
    stops: Stops
    terms: int

    @cached_property
    def derivation(self) -> Derivation:
        """A plain simulation needs one only of a loss, to tell whether that has a tail at all."""
        if self.scope is Scope.NOTHING and self.tail.loss is None:
            return Derivation(self.tail, self.training.depth)
        assume = tuple(as_list(self.options.get("assume")))
        return _derived(self.tail, self.tail.values, assume, self.training.depth, self.terms)

    @cached_property
    def numeric_tail(self) -> NumericTail:
        return NumericTail(self.tail)

    @property
    def can_run(self) -> bool:
        """Outside the theory only a tail can be simulated, and only if it is real and smooth."""
        try:
            inside = self.derivation.kind != "outside"
            return inside or bool(self.tail.loss is None and self.numeric_tail)
        except InputError:
            return False

    @property
    def conjectures(self) -> list[Conjecture]:
        return [claim for claim in self.claims if isinstance(claim, Conjecture)]

    def whole_deadline(self) -> Deadline:
        """From now. A timeout that the user gave is for all the work; the default, for each run."""
        return Deadline(self.timeout) if "timeout" in self.options else NEVER

    def check_start(self, dataset: Dataset) -> None:
        start = self.training.start
        if start is not None and len(start) != dataset.d:
            raise InputError(
                f"--w0 has {len(start)} entries, but {dataset.name} has {dataset.d} columns"
            )

    def on(self, dataset: Dataset) -> "RunSpec":
        """Checks the dataset, so that a bad one is refused before any run starts."""
        self.check_start(dataset)
        if dataset.nonseparable and not dataset.matrix.lengths.any():
            raise InputError(f"every row of {dataset.name} is zero, so there is nothing to train")
        if dataset.pairs is not None and self.training.depth > 1:
            raise InputError("--depth trains a network with one output, for two classes only")
        small = dataset.n * dataset.d * self.training.depth**3 <= SMALL_DATA
        costly = self.rule.follows_flow and self.numeric_tail.oscillates
        digits = self.digits or (MANY_DIGITS if small and not costly else FEW_DIGITS)
        digits = self.digits or min(digits, self.rule.most_digits or digits)
        norm, measured = self.training.norm.on(dataset), self.training.measured_norm.on(dataset)
        scale = _unit_scale(dataset, norm) if self.rule.unit_rows else Fraction(1)
        scaled = dataset if scale == 1 else dataset.scaled(scale)
        objective = objective_of(self.numeric_tail, scaled)
        other = None if measured == norm else measured
        training = replace(self.training, digits=digits, norm=norm, other_norm=other)
        problem = Problem(objective, training)
        problem = problem.trained_with(width=problem.model.width)
        geometry, overlap = solve_limit(objective)
        if overlap is not None and self.training.depth > 1:
            raise InputError(f"--depth needs separable data, and {dataset.name} is not")
        if geometry is None and (asked := self._about_margin()):
            raise InputError(f"{asked} needs a margin, and no row of {dataset.name} is separable")
        for each in {norm, measured} if geometry else ():
            margin_in(geometry, each)  # now, while it can be stopped
        rule = self.rule.on(problem, overlap is not None)
        if self.horizon and not rule.reaches_far(problem):
            last_step(self.horizon)  # now, and not after the first checkpoints
        if not (training.allows_floats or rule.steps_precisely(problem)):
            raise InputError(f"{rule.name} cannot run in mpmath on this problem; drop --arithmetic")
        plan = self if rule is self.rule else self._with_rule(rule)
        source, validation = self.options.get("validation"), None
        for claim in self.conjectures:
            has_growth = rule.follows_flow and self.derivation.kind != "outside"
            claim.check(dataset, source is not None, has_growth, (norm.name, measured.name))
        if source is not None:
            points = load_validation(source, dataset, **self.options)
            validation = objective_of(self.numeric_tail, points.scaled(scale))
        return RunSpec(plan, problem, geometry, scale, overlap, validation)

    def _with_rule(self, rule: UpdateRule) -> "Plan":
        plan = replace(self, rule=rule)
        vars(plan)["numeric_tail"] = self.numeric_tail
        return plan

    def _about_margin(self) -> str:
        named = list(filter(None, (claim.about_margin() for claim in self.conjectures)))
        return f"a claim on {named[0]}" if named else "--target-gap" * bool(self.target_gap)

    def command(self, *data: str) -> str:
        """The command line for this plan, given the words that name its data."""
        subject, options = self.subject, dict(self.options)
        words = ["loss" if subject.is_loss else "tail"]
        if self.scope is Scope.NOTHING:
            words = ["simulate", *["--loss"] * subject.is_loss]
        words += [str(subject.formula)]
        for name, value in options.get("values", {}).items():
            words += ["--set", f"{name}={value}"]
        words += ["--data", *data]
        if self.training.start and not isinstance(options["w0"], str):
            options["w0"] = ",".join(map(str, options["w0"]))
        if not isinstance(options.get("betas", ""), str):
            options["betas"] = ",".join(map(str, options["betas"]))
        for name in filter(options.__contains__, RUN_OPTIONS):
            words += [f"--{name.replace('_', '-')}", str(options[name])]
        words += [word for claim in as_list(options.get("claims")) for word in ("--claim", claim)]
        return shlex.join(["verify", *words, *["--prove"] * bool(options.get("prove"))])


@dataclass(frozen=True, eq=False)
class RunSpec:
    plan: Plan
    problem: Problem
    geometry: Geometry | None
    scale: Fraction
    """The factor by which the rows were rescaled."""
    overlap: Overlap | None = None
    validation: Objective | None = None


def read_plan(
    subject: Subject, options: Mapping[str, Any], scope: Scope = Scope.EVERYTHING
) -> Plan:
    """Checks all the input but the data, and does no long work."""
    refuse_unknown(options, CheckOptions)
    given = {k: v for k, v in options.items() if v is not None and k not in ("data", "progress")}
    values = given.get("values", {})
    tail, rule = subject.read(values), configured(rule_of(given.get("optimizer", "gd")), given)
    horizon = horizon_of(given.get("until"), given.get("log_until"), steps=rule.discrete)
    tolerance = float(positive("tolerance", given.get("tolerance", TOLERANCE)))
    if tolerance >= 1:
        raise InputError("--tolerance is a fraction below 1: 0.05 means 5%")
    own = given.get("quantities", {})
    texts = enumerate(as_list(given.get("claims")), start=1)
    plan = Plan(
        subject,
        given,
        scope,
        tail,
        rule,
        _training(rule, given, horizon),
        whole("digits", given["digits"], 1, MOST_DIGITS) if "digits" in given else None,
        horizon,
        float(positive("timeout", given.get("timeout", TIMEOUT))),
        tolerance,
        positive("target-gap", given["target_gap"]) if "target_gap" in given else None,
        tuple(parse_claim(text, number, values, own, dict(tail.values)) for number, text in texts),
        whole("seeds", given.get("seeds", 1), 1, MOST_SEEDS),
        Stops.read(given["at"], horizon, rule.discrete) if "at" in given else Stops(),
        whole("terms", given.get("terms", 1), 1, MAX_TERMS),
    )
    if plan.seeds > 1 and not (rule.is_random or plan.training.depth > 1):
        raise InputError(f"--seeds needs a random run, and nothing is random in {rule.name} here")
    tail.require_values()
    return plan


def read_datasets(options: Mapping[str, Any]) -> list[Dataset]:
    data = options.get("data")
    sources = list(DEFAULT_DATASETS if data is None else data if _is_several(data) else [data])
    reading = {k: v for k, v in options.items() if k in DataOptions.__optional_keys__}
    if options.get("validation") is not None and len(sources) > 1:
        raise InputError("--validation goes with one dataset; give --data once")
    examples = [isinstance(source, str) and source in DEFAULT_DATASETS for source in sources]
    if not sources:
        raise InputError("the list of datasets is empty")
    # Beside a file, the options about columns are meant for the file.
    return [
        load_dataset(source, **({} if example and not all(examples) else reading))
        for source, example in zip(sources, examples, strict=True)
    ]


def _is_several(data: Any) -> bool:
    """Whether this is a list of datasets, rather than the rows of one or its (X, y)."""

    def is_source(item: Any) -> bool:
        pair = isinstance(item, tuple) and len(item) == 2 and np.ndim(item[0]) == 2
        return pair or isinstance(item, str | os.PathLike | Dataset) or hasattr(item, "columns")

    return isinstance(data, list | tuple) and all(map(is_source, data))


@lru_cache(maxsize=128)
def _derived(
    tail: Tail, _values: object, assume: tuple[str, ...], depth: int, terms: int
) -> Derivation:
    """Plans share it. The values are part of the key, since equal tails may differ in them."""
    return derive(tail, assume=assume, depth=depth, terms=terms)


def _training(rule: UpdateRule, given: dict[str, Any], horizon: Horizon | None) -> Training:
    training = Training(
        positive("step", given["step"]) if "step" in given else None,
        start_of(given["w0"]) if "w0" in given else None,
        whole("depth", given.get("depth", 1), 1, arguments.MOST_DEPTH),
        whole("width", given["width"], 1, 10**6) if "width" in given else None,
        whole("seed", given.get("seed", 0), 0, 2**64),
    )
    name, deep, stepped = rule.name, training.depth > 1, given.keys() & {"step", "schedule"}
    for broken, cause in (
        (
            not rule.discrete and stepped,
            f"{name} has no step; drop --{max(stepped, default='')} or use gd",
        ),
        (deep and "schedule" in given, "--schedule is for one layer; drop it or --depth"),
        (deep and not rule.deep, f"{name} trains one layer only; use gd or flow with --depth"),
        (deep and "w0" in given, "a deep network starts at random; drop --w0 and use --seed"),
        (rule.penalised and "w0" in given, f"{name} has no start; drop --w0"),
        (not deep and "width" in given, "--width needs --depth 2 or more"),
    ):
        if broken:
            raise InputError(cause)
    norms = {each.name: each for each in NORMS}
    measured = norms[choice("norm", tuple(norms), given.get("norm", rule.norms[0].name))]
    own = measured if measured in rule.norms else rule.norms[0]
    schedule = schedule_of(given["schedule"], horizon) if "schedule" in given else None
    arithmetic = choice("arithmetic", tuple(PRECISE), given.get("arithmetic", training.arithmetic))
    return replace(
        training, norm=own, other_norm=measured, schedule=schedule, arithmetic=arithmetic
    )


def _unit_scale(dataset: Dataset, norm: Norm) -> Fraction:
    """A short fraction that brings every row's dual norm to at most 1."""
    longest = norm.longest_row(dataset.matrix)
    if longest <= 1:
        return Fraction(1)
    bound = Fraction(f"{longest:.4g}")
    return 1 / (bound if bound >= longest else Fraction(f"{longest * 1.0006:.4g}"))
