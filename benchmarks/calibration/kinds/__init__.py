"""The kinds of problem. To add one, write a function from a `Draw` to a `Problem` and list it here.

Seeds come in rounds. The first 2,000 of a round go to the paper's setting and the rest to the other
settings, so a new setting leaves the earlier seeds their problems. The shares are per cent of a
group's seeds. `momentum`, `other-norm`, `own-rule` and `ngd-unit` take every step, so they cannot
reach the horizons at which some of their claims are decided.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.draw import Draw, SeededDraw
from benchmarks.calibration.kinds import (
    data,
    losses,
    original,
    rules,
    settings,
    target_gap,
    training,
)
from benchmarks.calibration.problem import Problem


class Kind(NamedTuple):
    generate: Callable[[Draw], Problem]
    share: int


PAPER_KINDS = {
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
SETTING_KINDS = {
    "softmax": Kind(settings.softmax, 8),
    "class-pairs": Kind(settings.class_pairs, 7),
    "weighted": Kind(settings.weighted, 10),
    "scale-offset": Kind(settings.scale_offset, 10),
    "mean": Kind(settings.mean, 5),
    "overlap": Kind(settings.overlap, 9),
    "class-overlap": Kind(settings.class_overlap, 9),
    "complete-overlap": Kind(settings.complete_overlap, 7),
    "second-level": Kind(settings.second_level, 7),
    "combined": Kind(settings.combined, 12),
    "weighted-normalized": Kind(settings.weighted_normalized, 6),
    "weighted-depth": Kind(settings.weighted_depth, 5),
    "weighted-target": Kind(settings.weighted_target, 5),
}
KINDS = PAPER_KINDS | SETTING_KINDS
PAPER_SEEDS, ROUND = 2000, 2600


def kind_of(seed: int) -> str:
    """From a random stream of its own, so that a seed's problem is the same under `--only`."""
    kinds = PAPER_KINDS if seed % ROUND < PAPER_SEEDS else SETTING_KINDS
    shares = np.array([kind.share for kind in kinds.values()])
    return str(np.random.default_rng([seed, 1]).choice(list(kinds), p=shares / shares.sum()))


def seeded_problem(kind: str, seed: int) -> Problem:
    return KINDS[kind].generate(SeededDraw(seed))
