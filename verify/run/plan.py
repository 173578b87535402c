"""From options as users give them to a `Plan`: all of a run but its data, parsed once."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from asymptotics.catalogue.long_run import Flow
from asymptotics.catalogue.models import LINEAR
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError
from asymptotics.formula.values import positive, whole
from asymptotics.numerics.deadline import NEVER, Deadline
from asymptotics.predict.claim import Claim
from asymptotics.predict.derivation import MAX_TERMS, Derivation, derive
from asymptotics.problem.numeric.formula import FormulaLoss
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.rules.rule import Rule, rule_of
from asymptotics.problem.tail import Tail
from asymptotics.problem.training import MOST_DIGITS, Horizon, Training
from verify.judge import Conjecture, parse_claim
from verify.run.arguments import Subject, as_list, horizon_of
from verify.run.stops import Stops
from verify.run.training import read_training, values_among
from verify.schema.options import CheckOptions, ModelOptions, refuse_unknown

MOST_SEEDS = 100
TIMEOUT, TOLERANCE = 300, 0.01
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

    @property
    def layers(self) -> int:
        """Of a linear network; 1 for any other model."""
        architecture = self.training.architecture
        return architecture.depth if architecture.source is LINEAR else 1

    @cached_property
    def derivation(self) -> Derivation:
        """A plain simulation needs one only of a loss, to tell whether that has a tail at all."""
        if self.scope is Scope.NOTHING and self.tail.loss is None:
            return Derivation(self.tail, self.layers)
        assume = tuple(as_list(self.options.get("assume")))
        return _derived(self.tail, self.tail.values, assume, self.layers, self.terms)

    @cached_property
    def numeric_tail(self) -> NumericTail:
        return NumericTail(self.tail)

    @cached_property
    def formula_loss(self) -> FormulaLoss | None:
        """None if only the tail was given."""
        return None if self.tail.loss is None else FormulaLoss(self.tail.loss)

    def with_rule(self, rule: Rule, **options: Any) -> "Plan":
        """With the options that changed it. It keeps what has been worked out of the loss."""
        plan = replace(self, rule=rule, options={**self.options, **options})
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

    def command(self, *data: str) -> str:
        """The command line for this plan, given the words that name its data."""
        subject, options = self.subject, dict(self.options)
        words = ["loss" if subject.is_loss else "tail"]
        if self.scope is Scope.NOTHING:
            words = ["simulate", "--loss"] if subject.is_loss else ["simulate"]
        words += [str(subject.formula)]
        for name, value in options.get("values", {}).items():
            words += ["--set", f"{name}={value}"]
        words += ["--data", *data]
        if self.training.start and not isinstance(options["w0"], str):
            options["w0"] = ",".join(map(str, np.ravel(np.array(options["w0"], object))))
        for name in (name for name in SETTINGS if np.ndim(options.get(name, 0))):
            options[name] = ",".join(map(str, options[name]))
        for name in filter(options.__contains__, RUN_OPTIONS):
            words += [f"--{name.replace('_', '-')}", str(options[name])]
        words += [word for claim in as_list(options.get("claims")) for word in ("--claim", claim)]
        if options.get("prove"):
            words.append("--prove")
        return shlex.join(["verify", *words])


def read_plan(
    subject: Subject, options: Mapping[str, Any], scope: Scope = Scope.EVERYTHING
) -> Plan:
    """Checks all the input but the data, and does no long work."""
    refuse_unknown(options, CheckOptions, ModelOptions)
    given = {k: v for k, v in options.items() if v is not None and k not in ("data", "progress")}
    values, rule = given.get("values", {}), rule_of(given.get("optimizer", "gd"))
    if clashes := values_among(rule.variables, values):
        raise InputError(f"--set cannot fix {min(clashes)}, which is a variable of the rule")
    rule = replace(rule, values=values_among(rule.names, values)).configured(given)
    horizon = horizon_of(given.get("until"), given.get("log_until"), steps=rule.discrete)
    training = read_training(rule, given, horizon)
    if scope is not Scope.NOTHING:
        _require_laws(training, rule, given)
    elsewhere = {*rule.values, *training.architecture.values}
    shared = subject.own(values) if elsewhere else {}
    tail = subject.read(
        {k: x for k, x in values.items() if k in shared or not values_among(elsewhere, {k: x})}
    )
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
        training,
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
    tail.require_values()
    return plan


def _require_laws(training: Training, rule: Rule, given: Mapping[str, Any]) -> None:
    """Of the models, the theory here covers the linear ones."""
    if asked := given.keys() & ModelOptions.__optional_keys__:
        raise InputError(f"--{min(asked).replace('_', '-')} is for verify simulate only")
    if training.architecture.depth == 1:
        return
    if training.schedule:
        raise InputError(
            "a deep network has no law with --schedule; drop it, or use verify simulate"
        )
    if rule.declared != Flow():
        raise InputError(
            f"{rule.name} has laws for one layer only; use gd or flow with --depth, "
            "or else verify simulate"
        )


@lru_cache(maxsize=128)
def _derived(
    tail: Tail, _values: object, assume: tuple[str, ...], depth: int, terms: int
) -> Derivation:
    """Plans share it. The values are part of the key, since equal tails may differ in them."""
    return derive(tail, assume=assume, depth=depth, terms=terms)
