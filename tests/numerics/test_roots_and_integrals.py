"""The one root finder and the one quadrature, against closed forms."""

import math

import numpy as np
import pytest
from flint import arb

from asymptotics.numerics.arithmetic import FLOAT64, Balls
from asymptotics.numerics.integral import log_integral
from asymptotics.numerics.precision import precision
from asymptotics.numerics.roots import Bracket, Estimate, find_root, to_bits

OPEN = Bracket(arb(0), arb.pos_inf())


def test_each_kind_of_step_finds_the_root():
    with precision(200):
        truth, ends = arb(1000).log(), Bracket(arb(0), arb(20))
        residuals = tuple(x.exp() - 1000 for x in ends)
        found = [
            find_root(lambda x: Estimate(x.exp(), x.exp()), OPEN, 1000, accuracy=1e-30),
            find_root(
                lambda x: Estimate(x.exp()), ends, 1000, residuals=residuals, adjust=to_bits(60)
            ),
            find_root(lambda x: bool(x.exp() > 1000), OPEN, adjust=to_bits(100)),
        ]
        assert all(root.ball.contains(truth) and root.ball.rad() < 1e-16 for root in found)


def test_a_function_that_never_reaches_its_target_has_no_root():
    assert not find_root(lambda x: Estimate(x.tanh(), x.cosh() ** -2), OPEN, 2).ball.is_finite()


@pytest.mark.parametrize(
    ("h", "options", "area"),
    [
        (lambda y: -y, {"straight": True}, 1),
        (lambda y: -y * y, {"straight": True}, math.sqrt(math.pi) / 2),
        (lambda y: -2 * np.log1p(y), {}, 1),
        (lambda y: y, {"end": arb(3)}, math.expm1(3)),
        (lambda y: np.maximum(-y, -abs(y - 500)), {"marks": [arb(250), arb(500)]}, 3),
    ],
)
def test_integrals_in_floats(h, options, area):
    found = log_integral(h, FLOAT64, 1e-11, **options)
    assert float(found.value) == pytest.approx(math.log(area), abs=1e-10)


def test_an_integral_to_a_hundred_digits():
    with precision(400):
        found = log_integral(lambda y: -y * y, Balls(400), 1e-100)
        assert abs(found.value - (arb.pi().sqrt() / 2).log()) < 1e-99


def test_a_divergent_integral():
    assert log_integral(lambda y: -np.log1p(y), FLOAT64, 1e-9).value == arb.pos_inf()
