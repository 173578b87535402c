"""The kinds of problem. To add one, write a function from a `Draw` to a `Problem` and list it here.

Seeds come in rounds, and each group of kinds has its own part of a round, so a new group leaves the
earlier seeds their problems. The shares are per cent of a group's seeds. A rule that takes every
step cannot reach the horizons at which some of its claims are decided.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.calibration.draw import Draw, SeededDraw
from benchmarks.calibration.kinds import (
    built_rules,
    data,
    formulas,
    losses,
    models,
    optimizers,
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
OPTIMIZER_KINDS = {
    "heavy-ball": Kind(optimizers.heavy_ball, 10),
    "sgd": Kind(optimizers.sgd, 10),
    "adam": Kind(optimizers.adam, 10),
    "path": Kind(optimizers.path, 8),
    "schedule": Kind(optimizers.schedule, 8),
    "optimizer-polynomial": Kind(optimizers.optimizer_polynomial, 8),
    "optimizer-setting": Kind(optimizers.optimizer_setting, 12),
    "measured-norm": Kind(optimizers.measured_norm, 6),
    "sign": Kind(optimizers.sign, 9),
    "muon": Kind(optimizers.muon, 8),
    "newton": Kind(optimizers.newton, 7),
    "long-step": Kind(optimizers.long_step, 4),
}
CLAIM_KINDS = {
    "formula": Kind(formulas.formula, 35),
    "bound": Kind(formulas.bound, 35),
    "remainder": Kind(formulas.remainder, 30),
}
MODEL_KINDS = {
    "diagonal": Kind(models.diagonal, 18),
    "near-eigenvalues": Kind(models.near_eigenvalues, 10),
    "near-saddle": Kind(models.near_saddle, 10),
    "exact-zero": Kind(models.exact_zero, 8),
    "symmetric-start": Kind(models.symmetric_start, 10),
    "deep-diagonal": Kind(models.deep_diagonal, 10),
    "adversarial": Kind(models.adversarial, 8),
    "factorised": Kind(models.factorised, 8),
    "collapse": Kind(models.collapse, 6),
    "convolution": Kind(models.convolution, 6),
    "nuclear": Kind(models.nuclear, 6),
}
RULE_KINDS = {
    "built-flow": Kind(built_rules.flow, 34),
    "built-mirror": Kind(built_rules.mirror, 22),
    "built-preconditioner": Kind(built_rules.preconditioned, 12),
    "built-adagrad": Kind(built_rules.accumulated, 8),
    "built-shift": Kind(built_rules.shifted, 7),
    "built-decay": Kind(built_rules.decayed, 7),
    "built-normalized": Kind(built_rules.normalized, 7),
    "late-switch": Kind(built_rules.late_switch, 3),
}
KINDS = PAPER_KINDS | SETTING_KINDS | OPTIMIZER_KINDS | CLAIM_KINDS | MODEL_KINDS | RULE_KINDS
GROUPS = {
    2000: PAPER_KINDS,
    2600: SETTING_KINDS,
    3100: OPTIMIZER_KINDS,
    3300: CLAIM_KINDS,
    3800: MODEL_KINDS,
    4300: RULE_KINDS,
}
"""By the first seed that is past each."""
ROUND = max(GROUPS)


def kind_of(seed: int) -> str:
    """From a random stream of its own, so that a seed's problem is the same under `--only`."""
    kinds = next(kinds for end, kinds in GROUPS.items() if seed % ROUND < end)
    shares = np.array([kind.share for kind in kinds.values()])
    return str(np.random.default_rng([seed, 1]).choice(list(kinds), p=shares / shares.sum()))


def seeded_problem(kind: str, seed: int) -> Problem:
    return KINDS[kind].generate(SeededDraw(seed))
