"""The settings of update rules. Each makes its own option, and checks its own values.

A new setting is a `RuleSetting` here, and a key of `RunOptions`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from asymptotics.errors import InputError
from asymptotics.formula.values import choice, number_of, positive, whole

LARGEST_DECAY = 1 - Fraction(1, 10**7)
"""Of an average. With a longer memory its start is not forgotten in the steps that can be taken."""


@dataclass(frozen=True)
class RuleSetting:
    name: str
    metavar: str
    help: str
    read: Callable[[str, Any], Any]
    """From the name, and the value as it was given."""
    symbols: tuple[str, ...] = ()
    """The names of its numbers in a rule's formula."""

    def numbers(self, value: Any) -> dict[str, Fraction]:
        return dict(zip(self.symbols, value if isinstance(value, tuple) else [value], strict=False))


def _decay(option: str, value: Any) -> Fraction:
    if not 0 <= (number := number_of(option, value)) < 1:
        raise InputError(f"--{option} must be at least 0 and below 1, not {value}")
    if number > LARGEST_DECAY:
        raise InputError(f"the limit on --{option} is {float(LARGEST_DECAY)}, not {value}")
    return number


def _two_decays(option: str, value: Any) -> tuple[Fraction, ...]:
    if isinstance(value, str):
        value = value.strip().strip("()[]").replace(",", " ").split()
    if not hasattr(value, "__len__") or len(value) != 2:
        raise InputError(f"--{option} takes two numbers, as in 0.9,0.999")
    return tuple(_decay(option, each) for each in value)


def _size(option: str, value: Any) -> Fraction:
    if (number := number_of(option, value)) < 0:
        raise InputError(f"--{option} must be 0 or more, not {value}")
    return number and positive(option, value)


def _one_of(name: str, words: tuple[str, ...], help: str) -> RuleSetting:
    return RuleSetting(name, "|".join(words), help, lambda option, x: choice(option, words, x))


SETTINGS: Mapping[str, RuleSetting] = {
    each.name: each
    for each in (
        RuleSetting("momentum", "B", "The share of the past that is kept.", _decay, ("momentum",)),
        RuleSetting(
            "betas", "B1,B2", "The same, for two averages.", _two_decays, ("beta1", "beta2")
        ),
        RuleSetting("eps", "E", "What keeps a divisor from 0.", _size, ("eps",)),
        RuleSetting("alpha", "A", "The share of past squares that is kept.", _decay, ("alpha",)),
        RuleSetting("weight_decay", "LAMBDA", "The factor on w.", _size, ("weight_decay",)),
        RuleSetting("radius", "RHO", "Of the step up the gradient.", _size, ("radius",)),
        RuleSetting("batch", "N", "The points in a step.", partial(whole, least=1, most=10**9)),
        _one_of("order", ("shuffle", "random", "cyclic"), "Of the points in batches."),
        _one_of("polar", ("exact", "newton-schulz"), "How the polar factor is found."),
    )
}
