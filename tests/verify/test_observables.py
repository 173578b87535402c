"""Samples against direct computation, on iterates made by hand."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import balls, precision, to_mpf
from asymptotics.predict.derivation import derive
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L1, L2
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.rules.rule import rule_of
from asymptotics.problem.tail import read_loss
from asymptotics.problem.training import Checkpoint, Problem, Training
from verify.measure.observables import observe

ROWS = [[1, 0, 0], [0, 2, 0], [2, 1, 1]]
"""ŵ = (1, 1/2, 0), with the first two rows as supports."""


def setting_of(loss, rows, rule="gd", norm=L2):
    tail, dataset = read_loss(loss), Dataset.from_rows(rows, name="rows")
    problem = Problem(Objective(NumericTail(tail), dataset), Training(Fraction(1, 4), norm=norm))
    return Setting(problem, rule_of(rule).on(problem), derive(tail), solve_geometry(dataset))


@pytest.fixture(scope="module")
def setting():
    return setting_of("exponential", ROWS)


def test_each_quantity(setting):
    w = np.array([3.0, 4.0, 12.0])
    sample = observe(Checkpoint(arb(5), w, w, 52), setting)
    expected = {
        "norm": 13,
        "margin_gap": 0.8**0.5 - 3 / 13,
        "angle": np.arccos(5 * 0.8**0.5 / 13),
        "along": 4,
        "across": 5**0.5,
        "off_span": 12,
        "least_margin": 3,
        "log_flow_time": 5 - np.log(4),
        "log_loss": np.log(np.exp([-3, -8, -22]).sum()),
    }
    assert {name: float(getattr(sample, name)) for name in expected} == pytest.approx(expected)
    assert sample.imbalance == pytest.approx(1 - 5 / (1 + np.exp(5)))  # it should have a fifth


def test_the_gap_is_in_the_norm_of_the_run():
    w = np.array([3.0, 4.0, 12.0])
    in_l1 = setting_of("exponential", ROWS, "steepest", L1)
    gap = observe(Checkpoint(arb(5), w, w, 52), in_l1).margin_gap
    assert float(gap) == pytest.approx(2 / 3 - 3 / 19)


def test_the_radius_reaches_the_shadow(setting):
    w, shadow = np.array([3.0, 4.0, 12.0]), np.array([3.001, 4.0, 11.99])
    sample, other = (observe(Checkpoint(arb(5), x, shadow, 52), setting) for x in (w, shadow))
    for name in ("norm", "margin_gap", "angle", "off_span", "log_loss"):
        assert getattr(sample, name).overlaps(getattr(other, name))
        assert getattr(sample, name).rad() < 0.03


def test_a_gap_below_rounding_has_no_digits(setting):
    w = np.array([2e20, 1e20, 0])
    gap = observe(Checkpoint(arb(2e20), w, w, 52), setting).margin_gap
    assert gap.contains(0)
    assert 1e-17 < gap.rad() < 1e-14


def test_a_tiny_gap_keeps_its_digits(setting):
    with precision(600):
        w = balls([2 * 10**100, 10**100 + 1, 0])
    sample = observe(Checkpoint(arb(2e100), w, w, 500), setting)
    with mpmath.workdps(200):
        truth = mpmath.sqrt(mpmath.mpf(4) / 5) - 2 * 10**100 / mpmath.hypot(
            2 * 10**100, 10**100 + 1
        )
        assert abs(to_mpf(sample.margin_gap) / truth - 1) < 1e-30
        assert abs(to_mpf(sample.log_loss) + 2 * 10**100 - mpmath.log1p(mpmath.exp(-2))) < 1e-8
    assert sample.margin_gap.rel_accuracy_bits() > 100


@pytest.mark.parametrize("scale", [0.1, 3, 200])
def test_the_loss_of_many_rows(scale):
    rows = np.random.default_rng(0).normal(0, 1, (200, 3)) + np.array([5, 0, 0])
    w = scale * np.array([1, 0.1, -0.2])
    sample = observe(Checkpoint(arb(5), w, w, 52), setting_of("logistic", rows.tolist()))
    truth = np.log(np.logaddexp(0, -rows @ w).sum())
    assert sample.log_loss.overlaps(arb(truth, 1e-12))
    assert sample.log_loss.rad() < (1e-6 if scale > 100 else 0.02)
