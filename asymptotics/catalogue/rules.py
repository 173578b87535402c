"""The update rules that have a name. Conventions and defaults are those of `torch.optim`.

A plugin adds one by defining `RULE`, a `RuleEntry`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

from asymptotics.catalogue.long_run import (
    Divisor,
    Flow,
    LongRun,
    NewtonSteps,
    PenaltyPath,
    StepForm,
)
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError
from asymptotics.registry import plugins

T = TypeVar("T")
Settings: TypeAlias = Mapping[str, Any]
BySettings: TypeAlias = T | Callable[[Settings], T]

BATCHES = {"batch": None, "order": "shuffle"}
DECAY = {"weight_decay": None}


class DefaultStep(Enum):
    SMOOTHNESS = "1/β"
    IN_NORM = "just under 1/β, on rows of dual norm at most 1"
    UNIT_MARGIN = "that which moves no margin by more than 1, times 1/√(t+1)"


@dataclass(frozen=True, eq=False)
class RuleEntry:
    name: str
    title: str
    formula: BySettings[str]
    """As `--optimizer` takes it, unless the simulator solves an equation in its place."""
    defaults: Settings = field(default_factory=dict)
    """Of the settings that it takes."""
    step: Fraction | DefaultStep | None = Fraction(1)
    """None if its time is continuous."""
    stated: LongRun | None = None
    """The form in which an equation or a cited theorem has it. Any other's is derived."""
    on_unit_rows: bool = False
    """Whether the rows are rescaled to a dual norm of at most 1, as the paper needs."""
    is_steepest: bool = False
    """Whether the paper states it as steepest descent, in the Euclidean norm too."""
    norm: str = "l2"
    """The default, if its formula has `steepest` or the p of that norm."""
    compared_norms: tuple[str, ...] = ()
    """Those whose margin gaps its report shows together."""


def given(value: BySettings[Any], settings: Settings) -> Any:
    return value(settings) if callable(value) else value


def _decayed(formula: str) -> Callable[[Settings], str]:
    """With `weight_decay` added to the gradient, if it is given."""
    added = "g = grad + weight_decay*w; " + formula.replace("grad", "g")
    return lambda settings: added if "weight_decay" in settings else formula


def _with_momentum(name: str, title: str, defaults: Settings, nesterov: bool = False) -> RuleEntry:
    move = "(grad + momentum*b)" if nesterov else "b"
    formula = _decayed(f"b = momentum*b + grad; w = w - eta*{move}")
    defaults = {"momentum": "0.9", **DECAY, **BATCHES, **defaults}
    return RuleEntry(name, title, formula, defaults, DefaultStep.SMOOTHNESS)


def _muon(settings: Settings) -> str:
    is_exact = settings["polar"] == "exact"
    direction = "polar(u)" if is_exact else "newton_schulz(u/max(norm(u), eps))"
    kept = "(1 - eta*weight_decay)*w" if "weight_decay" in settings else "w"
    return (
        "b = momentum*b + (1 - momentum)*grad; u = momentum*b + (1 - momentum)*grad; "
        f"w = {kept} - eta*sqrt(max(1, rows(w)/columns(w)))*{direction}"
    )


def _normalized(name: str, formula: str) -> RuleEntry:
    return RuleEntry(name, f"normalized gradient descent ({name})", formula, on_unit_rows=True)


_NORMALIZED = "w = w - eta*steepest(grad)/(loss*sqrt(t + 1))"
_ADAM = (
    "m = beta1*m + (1 - beta1)*grad; v = beta2*v + (1 - beta2)*grad**2; "
    "w = {} - eta/(1 - beta1**(t + 1))*m/(sqrt(v/(1 - beta2**(t + 1))) + eps)"
)
_OF_ADAM = {"betas": "0.9,0.999", "eps": "1e-8", **DECAY, **BATCHES}
RULES = (
    RuleEntry(
        "gd", "gradient descent", _decayed("w = w - eta*grad"), DECAY, DefaultStep.SMOOTHNESS
    ),
    RuleEntry("flow", "gradient flow", "dw/dt = -grad", step=None, stated=Flow()),
    _with_momentum("sgd", "stochastic gradient descent", {"momentum": "0", "batch": 1}),
    _with_momentum("heavy-ball", "heavy-ball momentum", {}),
    _with_momentum("nesterov", "Nesterov's momentum", {}, nesterov=True),
    RuleEntry(
        "adam",
        "Adam",
        _decayed(_ADAM.format("w")),
        _OF_ADAM,
        Fraction("0.001"),
        compared_norms=("linf", "l2"),
    ),
    RuleEntry(
        "adamw",
        "AdamW",
        _ADAM.format("(1 - eta*weight_decay)*w"),
        {**_OF_ADAM, "weight_decay": "0.01"},
        Fraction("0.001"),
    ),
    RuleEntry(
        "adagrad",
        "AdaGrad",
        _decayed("v = v + grad**2; w = w - eta*grad/(sqrt(v) + eps)"),
        {"eps": "1e-10", **DECAY, **BATCHES},
        Fraction("0.01"),
    ),
    RuleEntry(
        "rmsprop",
        "RMSProp",
        _decayed(
            "v = alpha*v + (1 - alpha)*grad**2; b = momentum*b + grad/(sqrt(v) + eps); "
            "w = w - eta*b"
        ),
        {"alpha": "0.99", "eps": "1e-8", "momentum": "0", **DECAY, **BATCHES},
        Fraction("0.01"),
    ),
    RuleEntry(
        "mirror",
        "mirror descent",
        "z = sign(w)*abs(w)**(p - 1) - eta*grad; w = sign(z)*abs(z)**(1/(p - 1))",
        BATCHES,
        DefaultStep.SMOOTHNESS,
        norm="l3",
    ),
    RuleEntry(
        "sam",
        "sharpness-aware minimisation",
        "w = w - eta*grad(w + radius*grad/norm(grad))",
        {"radius": "0.05", **BATCHES},
        DefaultStep.SMOOTHNESS,
    ),
    RuleEntry(
        "sign",
        "sign descent",
        "b = momentum*b + (1 - momentum)*grad; w = w - eta*sign(b)",
        {"momentum": "0", **BATCHES},
        DefaultStep.UNIT_MARGIN,
    ),
    RuleEntry(
        "muon",
        "Muon",
        _muon,
        {"momentum": "0.95", "polar": "exact", "eps": "1e-7", **DECAY, **BATCHES},
        DefaultStep.UNIT_MARGIN,
    ),
    RuleEntry("newton", "Newton's method", "w = w - eta*solve(H, grad)", stated=NewtonSteps()),
    RuleEntry(
        "path", "the penalty path", "w = argmin(loss + norm(w)**2/(2*t))", {}, None, PenaltyPath()
    ),
    # The paper's equations 11 and 10.
    _normalized("ngd", _NORMALIZED),
    _normalized("ngd-unit", "w = w - eta*grad/(norm(grad)*sqrt(t + 1))"),
    # Ji and Telgarsky, arXiv 1906.04540; Ji, Srebro and Telgarsky, arXiv 2107.00595.
    _normalized("ngd-constant", "w = w - eta*grad/loss"),
    RuleEntry(
        "momentum",
        "normalized gradient descent with momentum",
        "v = eta*grad/loss; m = t/(t + 1)*(m + v); w = w - m - v",
        stated=StepForm(Divisor.LOSS, momentum=True),
        on_unit_rows=True,
    ),
    # The paper's Theorems 7 and 8.
    RuleEntry(
        "steepest",
        "steepest descent",
        "w = w - eta*steepest(grad)",
        step=DefaultStep.IN_NORM,
        on_unit_rows=True,
        is_steepest=True,
    ),
    RuleEntry(
        "steepest-normalized",
        "normalized steepest descent",
        _NORMALIZED,
        on_unit_rows=True,
        is_steepest=True,
    ),
)


def all_rules() -> dict[str, RuleEntry]:
    return {entry.name: entry for entry in (*RULES, *plugins("RULE"))}


def find_rule(name: str) -> RuleEntry:
    if name not in (rules := all_rules()):
        raise InputError(
            f'unknown optimizer {name!r}; give a formula such as "w = w - eta*grad", '
            f"or one of {', '.join(sorted(rules))}"
        )
    return rules[name]


def with_default_power(choice: Any) -> Any:
    """A named rule whose formula has the p of its norm, with that p fixed at its default."""
    entry = all_rules().get(choice) if isinstance(choice, str) else None
    if entry is None or not isinstance(entry.formula, str):
        return choice
    formula, count = re.subn(r"\bp\b", entry.norm.removeprefix("l"), entry.formula)
    return replace(entry, formula=formula) if count else choice


def setting_help(name: str) -> str:
    """With the rules that take it, by their defaults."""
    users: dict[Any, list[str]] = {}
    for entry in RULES:
        if name in entry.defaults:
            users.setdefault(entry.defaults[name] or ("all" if name == "batch" else 0), []).append(
                entry.name
            )
    listed = (f"{value} for {', '.join(names)}" for value, names in users.items())
    return f"{SETTINGS[name].help} Default: {'; '.join(listed)}."
