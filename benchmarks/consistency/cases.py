"""A problem with related claims, and its variants, which all have the same truth."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from benchmarks.calibration.claims import Claim
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.problem import Problem
from benchmarks.consistency.groups import GROUPS, Subject
from benchmarks.consistency.options import Row, plain_descent
from benchmarks.consistency.quantities import Quantity, quantities
from benchmarks.consistency.spelling import Speller
from benchmarks.consistency.statements import Rate, Statement, read

TIMEOUT, STEPWISE_TIMEOUT = 3, 1
"""Seconds. A rule that takes every step uses all its time if one claim is undecided."""
SKIPPING = ("gd", "flow", "path", "heavy-ball", "nesterov", "sgd")
STEADY = ("gd", "flow", "path")
"""On separable data and a smooth tail, no quantity oscillates under these."""
PROVABLE = ("gd", "flow")
SHORT_HORIZONS = (30, 100, 3000)
TARGETS = ("0.1", "0.05", "0.02", "0.005", "1e-4")


@dataclass(frozen=True)
class Case:
    variants: Sequence[Problem]
    """They have the same claims."""
    meanings: Mapping[str, Statement] = field(default_factory=dict)
    """Of the claims that were drawn, by their text."""
    known: Problem | None = None
    """The calibration's problem, if it is one."""
    row: Row | None = None
    """If it is one of the covering design."""
    draws: str = ""
    """Nothing, "latex", or "report" for that and the whole report with its plots."""

    @property
    def tolerance(self) -> Fraction:
        return Fraction(str(self.variants[0].options.get("tolerance", "0.01")))

    @property
    def is_steady(self) -> bool:
        problem = self.variants[0]
        is_plain = not any(map(problem.options.get, ("nonseparable", "schedule")))
        return _optimizer(problem) in STEADY and is_plain and "sin" not in problem.tail.formula


def _optimizer(problem: Problem) -> Any:
    return problem.options.get("optimizer", "gd")


def _changed(problem: Problem, **options: Any) -> Problem:
    """An option that is given as None is dropped."""
    merged = {**problem.options, **options}
    return replace(problem, options={k: v for k, v in merged.items() if v is not None})


def with_claims(
    draw: Draw, problem: Problem, family: str, group: str, has_margin: bool
) -> tuple[Problem, dict[str, Statement]]:
    """With a group of claims in place of its own. A true one among those gives the group's rate."""
    families = quantities(problem.options)
    group = group if has_margin or group != "onset" else "limit and bounds"
    candidates = families["gap" if group == "onset" else family]
    candidates = [each for each in candidates if has_margin or not each.needs_margin]
    quantity = draw.choice(candidates or families["norm"])
    target = problem.options.get("target_gap") or draw.choice(TARGETS)
    speller = Speller(draw, quantity, _ones(problem, has_margin))
    subject = Subject(draw, speller, _likely_rate(draw, quantity, problem), Fraction(target))
    meanings = GROUPS[group](subject)
    timeout = TIMEOUT if _optimizer(problem) in SKIPPING else STEPWISE_TIMEOUT
    problem = _changed(
        problem, timeout=timeout, **{"target_gap": target} if group == "onset" else {}
    )
    return replace(problem, claims=[Claim(group, text, None) for text in meanings]), meanings


def true_laws(problem: Problem) -> list[Statement]:
    statements = (read(claim.text) for claim in problem.claims if claim.true)
    return [each for each in statements if each and each.relation in ("~", "Theta")]


def _likely_rate(draw: Draw, quantity: Quantity, problem: Problem) -> Rate:
    laws = (each.rate for each in true_laws(problem) if each.quantity == quantity.name)
    return next(laws, None) or draw.choice(quantity.rates).times(draw.choice([1, 1, "0.25", 2]))


def _ones(problem: Problem, has_margin: bool) -> list[str]:
    ones = ["gamma*norm(w_hat)"] if has_margin else []
    if step := 1 if _optimizer(problem) == "flow" else problem.options.get("step"):
        ones.append(f"({1 / Fraction(step)})*eta")
    return ones


def other_variants(draw: Draw, problem: Problem) -> list[Problem]:
    """One other way to ask the same, in which as much as possible changes at once."""
    rule, options = _optimizer(problem), problem.options
    if rule is plain_descent:
        twin = {"optimizer": "gd", "step": options.get("step", 1), "seeds": None}
        return [_changed(problem, **twin, **_NO_HORIZON, timeout=TIMEOUT)]
    short = {**_NO_HORIZON, "until": draw.choice(SHORT_HORIZONS[1 if "at" in options else 0 :])}
    if (
        rule == "gd"
        and "step" in options
        and not {"depth", "model"} & set(options)
        and draw.one_in(3)
    ):
        twin = {"optimizer": plain_descent, "arithmetic": None, "prove": None}
        return [_changed(problem, **short, **twin)]
    horizon = _NO_HORIZON if problem.is_short else short
    if rule not in PROVABLE:
        return [_changed(problem, **horizon)]
    prove = None if options.get("prove") else True
    return [_changed(problem, prove=prove, **({} if draw.one_in(4) else horizon))]


_NO_HORIZON = {"until": None, "log_until": None}
