"""The update rules that have a name. Conventions and defaults are those of `torch.optim`.

A plugin adds one by defining `RULE`, a `RuleEntry`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

from asymptotics.catalogue.long_run import (
    Averages,
    Divisor,
    Flow,
    LongRun,
    NewtonSteps,
    PenaltyPath,
    SetLength,
    StepForm,
    Unknown,
)
from asymptotics.catalogue.settings import SETTINGS
from asymptotics.errors import InputError
from asymptotics.registry import plugins

T = TypeVar("T")
Settings: TypeAlias = Mapping[str, Any]
BySettings: TypeAlias = T | Callable[[Settings], T]

BATCHES = {"batch": None, "order": "shuffle"}
EVERY_NORM = ("l2", "l1", "linf", "spectral")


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
    long_run: BySettings[LongRun] = field(default_factory=Unknown)
    norms: BySettings[tuple[str, ...]] = ("l2",)
    """Those in which it can step. If it has no choice, that of the max margin that is its own."""
    compared_norms: tuple[str, ...] = ()
    """Those whose margin gaps its report shows together."""


def given(value: BySettings[Any], settings: Settings) -> Any:
    return value(settings) if callable(value) else value


def _with_momentum(name: str, title: str, defaults: Settings, nesterov: bool = False) -> RuleEntry:
    move = "(grad + momentum*b)" if nesterov else "b"
    return RuleEntry(
        name,
        title,
        f"b = momentum*b + grad; w = w - eta*{move}",
        {"momentum": "0.9", **BATCHES, **defaults},
        DefaultStep.SMOOTHNESS,
        lambda s: Flow(Averages(s["momentum"], nesterov and s["momentum"] > 0)),
    )


def _adam(settings: Settings) -> LongRun:
    """While √v ≫ ε it moves like sign descent. Once √v ≪ ε it is heavy ball with the step η/ε."""
    first, second = settings["betas"]
    averages = Averages(first, second=second, eps=settings["eps"])
    return Flow(averages) if averages.eps else SetLength(averages)


def _muon(settings: Settings) -> str:
    is_exact = settings["polar"] == "exact"
    direction = "polar(u)" if is_exact else "newton_schulz(u/max(norm(u), eps))"
    return (
        "b = momentum*b + (1 - momentum)*grad; u = momentum*b + (1 - momentum)*grad; "
        f"w = w - eta*sqrt(max(1, rows(w)/columns(w)))*{direction}"
    )


def _normalized(name: str) -> tuple[str, str]:
    return name, f"normalized gradient descent ({name})"


_NORMALIZED = "w = w - eta*steepest(grad)/(loss*sqrt(t + 1))"
RULES = (
    RuleEntry("gd", "gradient descent", "w = w - eta*grad", {}, DefaultStep.SMOOTHNESS, Flow()),
    RuleEntry("flow", "gradient flow", "dw/dt = -grad", step=None, long_run=Flow()),
    _with_momentum("sgd", "stochastic gradient descent", {"momentum": "0", "batch": 1}),
    _with_momentum("heavy-ball", "heavy-ball momentum", {}),
    _with_momentum("nesterov", "Nesterov's momentum", {}, nesterov=True),
    RuleEntry(
        "adam",
        "Adam",
        "m = beta1*m + (1 - beta1)*grad; v = beta2*v + (1 - beta2)*grad**2; "
        "w = w - eta/(1 - beta1**(t + 1))*m/(sqrt(v/(1 - beta2**(t + 1))) + eps)",
        {"betas": "0.9,0.999", "eps": "1e-8", **BATCHES},
        Fraction("0.001"),
        _adam,
        norms=lambda s: ("l2",) if s["eps"] else ("linf",),
        compared_norms=("linf", "l2"),
    ),
    RuleEntry(
        "adagrad",
        "AdaGrad",
        "v = v + grad**2; w = w - eta*grad/(sqrt(v) + eps)",
        {"eps": "1e-10", **BATCHES},
        Fraction("0.01"),
    ),
    RuleEntry(
        "sign",
        "sign descent",
        "b = momentum*b + (1 - momentum)*grad; w = w - eta*sign(b)",
        {"momentum": "0", **BATCHES},
        DefaultStep.UNIT_MARGIN,
        lambda s: SetLength(Averages(s["momentum"])),
        norms=("linf",),
    ),
    RuleEntry(
        "muon",
        "Muon",
        _muon,
        {"momentum": "0.95", "polar": "exact", "eps": "1e-7", **BATCHES},
        DefaultStep.UNIT_MARGIN,
        lambda s: (
            SetLength(Averages(s["momentum"], nesterov=s["momentum"] > 0))
            if s["polar"] == "exact"
            else Unknown()
        ),
        norms=("spectral",),
    ),
    RuleEntry("newton", "Newton's method", "w = w - eta*solve(H, grad)", long_run=NewtonSteps()),
    RuleEntry(
        "path", "the penalty path", "w = argmin(loss + norm(w)**2/(2*t))", {}, None, PenaltyPath()
    ),
    # The paper's equations 11 and 10.
    RuleEntry(
        *_normalized("ngd"),
        _NORMALIZED,
        long_run=StepForm(Divisor.LOSS, decaying=True),
        norms=EVERY_NORM,
    ),
    RuleEntry(
        *_normalized("ngd-unit"),
        "w = w - eta*grad/(norm(grad)*sqrt(t + 1))",
        long_run=StepForm(Divisor.GRADIENT, decaying=True),
    ),
    # Ji and Telgarsky, arXiv 1906.04540; Ji, Srebro and Telgarsky, arXiv 2107.00595.
    RuleEntry(
        *_normalized("ngd-constant"), "w = w - eta*grad/loss", long_run=StepForm(Divisor.LOSS)
    ),
    RuleEntry(
        "momentum",
        "normalized gradient descent with momentum",
        "v = eta*grad/loss; m = t/(t + 1)*(m + v); w = w - m - v",
        long_run=StepForm(Divisor.LOSS, momentum=True),
    ),
    # The paper's Theorems 7 and 8.
    RuleEntry(
        "steepest",
        "steepest descent",
        "w = w - eta*steepest(grad)",
        step=DefaultStep.IN_NORM,
        long_run=StepForm(steepest=True),
        norms=EVERY_NORM,
    ),
    RuleEntry(
        "steepest-normalized",
        "normalized steepest descent",
        _NORMALIZED,
        long_run=StepForm(Divisor.LOSS, decaying=True, steepest=True),
        norms=EVERY_NORM,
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


def setting_help(name: str) -> str:
    """With the rules that take it, by their defaults."""
    users: dict[Any, list[str]] = {}
    for entry in RULES:
        if name in entry.defaults:
            users.setdefault(entry.defaults[name] or "all", []).append(entry.name)
    listed = (f"{value} for {', '.join(names)}" for value, names in users.items())
    return f"{SETTINGS[name].help} Default: {'; '.join(listed)}."
