"""The hypotheses that several claims share."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.claims.base import Hypothesis
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

PATIENCE = 100
"""The log t by which a run whose gradient dies at −∞ is taken to have separated the data or not."""


def facts(setting: Setting, *keys: str) -> list[Hypothesis]:
    """Properties of the tail, as the symbolic layer found them."""
    found = [setting.derivation.facts[key] for key in keys]
    return [Hypothesis(fact.statement, fact.holds, fact.detail) for fact in found]


def tail_class(setting: Setting, *kinds: str) -> Hypothesis:
    derivation = setting.derivation
    holds = None if derivation.kind == "undecided" else derivation.kind in kinds
    detail = "" if holds else derivation.reason or f"it is {derivation.kind}"
    return Hypothesis(f"a {' or '.join(kinds)} tail", holds, detail)


def separation(setting: Setting, samples: Sequence[Sample]) -> list[Hypothesis]:
    """What the sharp laws need in place of Definition 1's clause at −∞, if that is in doubt."""
    if setting.derivation.facts["gradient-at-minus-infinity"].holds:
        return []
    text, last = "a run that separates the data, as the gradient may die at −∞", samples[-1]
    if last.separated:
        return [Hypothesis(text, True)]
    detail = f"a row is still misclassified at log t = {decimal(last.log_t, 3)}"
    return [Hypothesis(text, False if last.log_t > PATIENCE else None, detail)]


def laws_hold(setting: Setting, samples: Sequence[Sample]) -> list[Hypothesis]:
    """For the laws of the max margin itself, which any polynomial or faster tail has."""
    return [tail_class(setting, "super-polynomial", "polynomial"), *separation(setting, samples)]


def sharp_laws_hold(setting: Setting, samples: Sequence[Sample]) -> list[Hypothesis]:
    steady = facts(setting, "sharp-laws")
    return [tail_class(setting, "super-polynomial"), *steady, *separation(setting, samples)]


def one_layer(setting: Setting) -> Hypothesis:
    return Hypothesis("one layer", setting.training.depth == 1)


def uneven_dual(setting: Setting) -> Hypothesis:
    uniform = setting.geometry.uniform
    detail = "the dual weights are all equal, a case that the paper sets aside" if uniform else ""
    return Hypothesis("κ > 0", not uniform, detail)


def non_degenerate(setting: Setting) -> Hypothesis:
    count = len(setting.geometry.degenerate)
    detail = f"{count} with α = 0 in every dual, which can add a factor log log t" if count else ""
    return Hypothesis("non-degenerate supports", not count, detail)


def supports_span_data(setting: Setting) -> Hypothesis:
    geometry = setting.geometry
    ranks = f"rank {geometry.support_rank} of {geometry.data_rank}"
    return Hypothesis(
        "supports that span the data", geometry.support_rank == geometry.data_rank, ranks
    )


@lru_cache(maxsize=2)
def small_step(setting: Setting) -> Hypothesis:
    """η < 2/β, with β = σ_max(X)² times the largest |ℓ″| that descent from the start can meet."""
    training, rows = setting.training, setting.dataset.floats
    if training.optimizer == "flow" or training.step is None or training.start is None:
        return Hypothesis("a step η < 2/β", training.optimizer == "flow" or None)
    with precision(64):
        curvature = setting.tail.curvature(rows @ np.array(training.start, float))
        product = curvature * float(np.linalg.norm(rows, 2)) ** 2 * ball(training.step)
        if not product.is_finite():
            return Hypothesis("a step η < 2/β", False, "the loss is not β-smooth")
        return Hypothesis("a step η < 2/β", bool(product < 2), f"ηβ = {decimal(product, 3)}")


def theorem_3_holds(setting: Setting) -> list[Hypothesis]:
    tail = facts(setting, "assumption-1", "assumption-2", "slope-condition")
    return [one_layer(setting), *tail, small_step(setting)]
