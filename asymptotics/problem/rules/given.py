"""An update rule as it is given: an entry of the catalogue, a formula or a Python function, with
its settings."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Self

import sympy

from asymptotics.catalogue.long_run import (
    NewtonSteps,
    PenaltyPath,
)
from asymptotics.catalogue.rules import (
    BATCHES,
    RuleEntry,
    Settings,
    given,
)
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError
from asymptotics.formula.arrays.graph import constant
from asymptotics.formula.arrays.parser import ArrayFormula
from asymptotics.formula.arrays.symbolic import from_sympy
from asymptotics.numerics.precision import decimal
from asymptotics.problem.norms import (
    L2,
    PowerNorm,
    SteppingNorm,
)
from asymptotics.problem.rules.batches import UNIFORM, Batches, Batching
from asymptotics.problem.rules.own import StepFunction, called_update, update_of
from asymptotics.problem.rules.torch_step import TorchStep
from asymptotics.problem.rules.update import GIVEN, Update, read_update
from asymptotics.problem.training import Problem

OWN = "custom"
"""The name of a user's formula or function."""


@dataclass(frozen=True, eq=False)
class GivenRule:
    entry: RuleEntry
    settings: Settings = field(default_factory=dict)
    """Those of the entry's that have a value, in their types."""
    values: Mapping[str, sympy.Expr] = field(default_factory=dict)
    """Of the other names in its formula."""
    function: StepFunction | None = None
    batching: Batching = UNIFORM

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
    def reads_norm(self) -> bool:
        """Whether its steps depend on `--norm`."""
        return "steepest" in self._words or self.entry.norm != "l2"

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

    def with_settings(self, options: Mapping[str, Any]) -> Self:
        """With those of its entry's that are among these options."""
        asked = (name for name in self.entry.defaults if options.get(name) is not None)
        new = {name: SETTINGS[name].read(name.replace("_", "-"), options[name]) for name in asked}
        return replace(self, settings={**self.settings, **new})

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

    def _update(self, problem: Problem) -> Update | None:
        model = problem.model
        if isinstance(self.entry.stated, PenaltyPath | NewtonSteps):
            if not problem.objective.has_tail:
                raise InputError(
                    f"{self.name} needs a loss that falls for ever, and this one does not"
                )
            if not model.is_linear:
                raise InputError(f"{self.name} trains a linear model only")
        if isinstance(self.entry.stated, NewtonSteps) or not self.discrete:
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


def entry_of(text: str) -> RuleEntry:
    """It takes batches, and each setting whose numbers it names."""
    formula = _tokens(text)
    free = formula.names - set(formula.assigned)
    named = {name: None for name, each in SETTINGS.items() if free & set(each.symbols)}
    return RuleEntry(OWN, "", text, {**named, **BATCHES})
