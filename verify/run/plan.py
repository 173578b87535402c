"""From options as users give them to a `Plan`: all of a run but its data, parsed once."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from asymptotics.catalogue.settings import SETTINGS
from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.formula.values import positive, whole
from asymptotics.numerics.deadline import NEVER, Deadline
from asymptotics.numerics.precision import decimal
from asymptotics.predict.claim import Claim
from asymptotics.predict.derivation import MAX_TERMS, Derivation, derive
from asymptotics.problem.models import Model, model_of
from asymptotics.problem.numeric.formula import FormulaLoss
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.rules.rule import Rule, rule_of
from asymptotics.problem.tail import Tail
from asymptotics.problem.training import MOST_DIGITS, Horizon, Training
from verify.judge import Conjecture, parse_claim
from verify.run.arguments import Subject, as_list, as_words, horizon_of
from verify.run.stops import Stops
from verify.run.training import init_scales, read_training, values_among
from verify.schema.options import CheckOptions, refuse_unknown

MOST_SEEDS = 100
TIMEOUT, TOLERANCE = 300, 0.01
RUN_OPTIONS = (
    *(
        "model",
        "init_scale",
        "start",
        "optimizer",
        "norm",
        "depth",
        "width",
        "seed",
        "step",
        "w0",
        "schedule",
    ),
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
    rule: Rule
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

    model: Model | None = None
    """Once the data is known, unless it is linear."""

    def at_each_scale(self) -> list["Plan"]:
        """One for each `--init-scale`."""
        if len(scales := init_scales(self.options)) == 1:
            return [self]
        return [
            read_plan(self.subject, {**self.options, "init_scale": x}, self.scope) for x in scales
        ]

    def on(self, dataset: Dataset) -> "Plan":
        """With its model, whose degree the derivation needs and whose parameters claims name."""
        if self.training.architecture.is_one_layer:
            return self
        model = model_of(self.training.architecture, dataset)
        if model is self.model:
            return self
        if self.model and _outline(model) == _outline(self.model):
            return self._with(model=model)
        return replace(self, model=model, claims=_claims(self.options, self.tail, model))

    @cached_property
    def derivation(self) -> Derivation:
        """A plain simulation needs one only of a loss, to tell whether that has a tail at all."""
        model = self.model
        degree = model.positive_degree if model and model.is_homogeneous else 1
        is_general = model is not None and model.is_general
        if self.scope is Scope.NOTHING and self.tail.loss is None:
            return Derivation(self.tail, degree, is_general)
        assume = tuple(as_list(self.options.get("assume")))
        found = _derived(self.tail, self.tail.values, assume, degree, is_general, self.terms)
        if model and not model.is_homogeneous:
            rates: dict[str, Any] = dict.fromkeys(("g", "log_g", "margin_scale", "g_expansion"))
            return replace(found, steps=found.steps[:1], notes=(), **rates)
        return found

    @cached_property
    def numeric_tail(self) -> NumericTail:
        return NumericTail(self.tail)

    @cached_property
    def formula_loss(self) -> FormulaLoss | None:
        """None if only the tail was given."""
        return None if self.tail.loss is None else FormulaLoss(self.tail.loss)

    def with_rule(self, rule: Rule, **options: Any) -> "Plan":
        """With the options that changed it."""
        return self._with(rule=rule, options={**self.options, **options})

    def with_own_limit(self, is_other: bool, is_measured: bool) -> "Plan":
        """If the limit of a linear model is other than ŵ, its claims' limit_angle is to that. So is
        their limit_gap, unless it is the gap that is measured."""
        if not (is_other and self.conjectures) or (self.model and not self.model.is_linear):
            return self
        kept = ["limit_angle"] if is_measured else ["limit_angle", "limit_gap"]
        others = (claim for claim in self.claims if not isinstance(claim, Conjecture))
        return self._with(claims=(*_claims(self.options, self.tail, self.model, kept), *others))

    def with_seed(self, seed: int) -> "Plan":
        if seed == self.training.seed:
            return self
        return self._with(
            training=replace(self.training, seed=seed), options={**self.options, "seed": seed}
        )

    def _with(self, **changes: Any) -> "Plan":
        """It keeps what has been worked out of the loss."""
        plan = replace(self, **changes)
        vars(plan).update(vars(self) | vars(plan))
        return plan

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

    def _as_named(self) -> dict[str, str]:
        """The options that give a rule which came from PyTorch."""
        step = self.training.step or self.rule.entry.step
        return {"optimizer": self.rule.name, "step": decimal(step, 30), **self.rule.described()}

    def command(self, data: str, reading: Mapping[str, Any]) -> str:
        """The command line for this plan, given the name of its data and how that is read."""
        subject, options = self.subject, dict(self.options)
        words = ["loss" if subject.is_loss else "tail"]
        if self.scope is Scope.NOTHING:
            words = ["simulate", "--loss"] if subject.is_loss else ["simulate"]
        words += [str(subject.formula)]
        for name, value in options.get("values", {}).items():
            words += ["--set", f"{name}={value}"]
        for name, sizes in options.get("shape", {}).items():
            words += ["--shape", f"{name}={','.join(map(str, as_list(sizes)))}"]
        words += ["--data", data, *as_words(reading)]
        if self.training.start and not isinstance(options["w0"], str):
            options["w0"] = ",".join(map(str, np.ravel(np.array(options["w0"], object))))
        for name in (name for name in SETTINGS if np.ndim(options.get(name, 0))):
            options[name] = ",".join(map(str, options[name]))
        if not isinstance(options.get("optimizer", ""), str):
            options |= {"optimizer": "YOUR_FORMULA"} if self.rule.function else self._as_named()
        words += as_words({name: options.get(name) for name in RUN_OPTIONS})
        words += [word for claim in as_list(options.get("claims")) for word in ("--claim", claim)]
        if options.get("prove"):
            words.append("--prove")
        return shlex.join(["verify", *words])


def read_plan(
    subject: Subject, options: Mapping[str, Any], scope: Scope = Scope.EVERYTHING
) -> Plan:
    """Checks all the input but the data, and does no long work."""
    refuse_unknown(options, CheckOptions)
    given = {k: v for k, v in options.items() if v is not None and k not in ("data", "progress")}
    values, rule = given.get("values", {}), rule_of(given.get("optimizer", "gd"))
    if clashes := values_among(rule.variables, values):
        raise InputError(f"--set cannot fix {min(clashes)}, which is a variable of the rule")
    rule = replace(rule, values=values_among(rule.names, values)).configured(given)
    horizon = horizon_of(given.get("until"), given.get("log_until"), steps=rule.discrete)
    training = read_training(rule, given, horizon)
    elsewhere = {*rule.values, *training.architecture.values}
    shared = subject.own(values) if elsewhere else {}
    tail = subject.read(
        {k: x for k, x in values.items() if k in shared or not values_among(elsewhere, {k: x})}
    )
    tolerance = float(positive("tolerance", given.get("tolerance", TOLERANCE)))
    if tolerance >= 1:
        raise InputError("--tolerance is a fraction below 1: 0.05 means 5%")
    plan = Plan(
        subject,
        given,
        scope,
        tail,
        rule,
        training,
        whole("digits", given["digits"], 1, MOST_DIGITS) if "digits" in given else None,
        horizon,
        float(positive("timeout", given.get("timeout", TIMEOUT))),
        tolerance,
        positive("target-gap", given["target_gap"]) if "target_gap" in given else None,
        _claims(given, tail, None) if training.architecture.is_one_layer else (),
        whole("seeds", given.get("seeds", 1), 1, MOST_SEEDS),
        Stops.read(given["at"], horizon, rule.discrete) if "at" in given else Stops(),
        whole("terms", given.get("terms", 1), 1, MAX_TERMS),
    )
    tail.require_values()
    return plan


def _outline(model: Model) -> tuple[object, ...]:
    """All of it that the claims and the derivation depend on."""
    ranks = {name: len(shape) for name, shape in model.shapes.items()}
    return ranks, model.degree, model.is_linear, model.is_general, model.has_predictor


def _claims(
    options: Mapping[str, Any], tail: Tail, model: Model | None, kept: Sequence[str] = ()
) -> tuple[Conjecture, ...]:
    known = options.get("values", {}), options.get("quantities", {}), dict(tail.values), model
    texts = enumerate(as_list(options.get("claims")), start=1)
    return tuple(parse_claim(text, number, *known, kept) for number, text in texts)


@lru_cache(maxsize=128)
def _derived(
    tail: Tail,
    _values: object,
    assume: tuple[str, ...],
    depth: Fraction | int,
    of_model: bool,
    terms: int,
) -> Derivation:
    """Plans share it. The values are part of the key, since equal tails may differ in them."""
    return derive(tail, assume=assume, depth=depth, of_model=of_model, terms=terms)
