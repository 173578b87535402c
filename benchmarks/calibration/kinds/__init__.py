"""The kinds of problem. To add one, write a function from a `Draw` to a `Problem` and list it here.

The shares are per cent of the seeds. `momentum`, `other-norm`, `own-rule` and `ngd-unit` take every
step, so they cannot reach the horizons at which some of their claims are decided.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.draw import Draw, SeededDraw
from benchmarks.calibration.kinds import data, losses, original, rules, target_gap, training
from benchmarks.calibration.problem import Problem


class Kind(NamedTuple):
    generate: Callable[[Draw], Problem]
    share: int


KINDS = {
    "original": Kind(original.original, 20),
    "polynomial": Kind(losses.polynomial, 10),
    "late-term": Kind(losses.late_term, 8),
    "irregular-tail": Kind(losses.irregular_tail, 2),
    "degenerate": Kind(data.degenerate, 5),
    "tied": Kind(data.tied, 4),
    "kappa-zero": Kind(data.kappa_zero, 4),
    "kappa-tiny": Kind(data.kappa_tiny, 4),
    "badly-scaled": Kind(data.badly_scaled, 5),
    "depth": Kind(training.depth, 8),
    "far-start": Kind(training.far_start, 6),
    "extreme-step": Kind(training.extreme_step, 5),
    "target-gap": Kind(target_gap.target_gap, 8),
    "normalized": Kind(rules.normalized, 6),
    "momentum": Kind(rules.momentum, 1),
    "steepest": Kind(rules.steepest, 1),
    "other-norm": Kind(rules.other_norm, 2),
    "own-rule": Kind(rules.own_rule, 1),
}


def kind_of(seed: int) -> str:
    """From a random stream of its own, so that a seed's problem is the same under `--only`."""
    shares = np.array([kind.share for kind in KINDS.values()])
    return str(np.random.default_rng([seed, 1]).choice(list(KINDS), p=shares / shares.sum()))


def seeded_problem(kind: str, seed: int) -> Problem:
    return KINDS[kind].generate(SeededDraw(seed))
