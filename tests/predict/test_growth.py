"""g against closed forms and against mpmath's quadrature."""

import mpmath
import pytest
from flint import arb

from asymptotics.numerics.precision import precision, to_mpf
from asymptotics.predict.growth import Growth
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.tail import read_tail


def growth_of(formula: str, depth: int = 1) -> Growth:
    return Growth(NumericTail(read_tail(formula)), depth)


@pytest.mark.parametrize("s", [-30, -2, 0.5, 7, 40, 230.26, 1e6, 1e100])
def test_exponential_tail_gives_log_of_t_plus_e(s):
    found = growth_of("u").at(arb(s))
    with precision(600):
        truth = (arb(s).exp() + arb(1).exp()).log()
        assert found.g.overlaps(truth)
        assert found.g.rad() < 1e-6
        assert found.slope == 1


@pytest.mark.parametrize("s", [3, 60, 700, 1e6, 1e100])
def test_polynomial_tail_gives_a_root_of_t(s):
    g = growth_of("2*log(u)").at(arb(s)).g
    with precision(900):
        assert abs(g.log() - (3 * arb(s).exp() + 1).log() / 3) < 1e-6


@pytest.mark.parametrize(
    ("formula", "f", "depth", "s"),
    [
        ("u**2", lambda u: u**2, 1, 50),
        ("sqrt(u)", mpmath.sqrt, 1, 12),
        ("sqrt(u)", mpmath.sqrt, 1, 400),
        ("exp(u)", mpmath.exp, 1, 90),
        ("log(u)**3", lambda u: mpmath.log(u) ** 3, 1, 300),
        ("u+sin(u)/2", lambda u: u + mpmath.sin(u) / 2, 1, 77),
        ("u", lambda u: u, 3, 25),
        ("u**2", lambda u: u**2, 6, 60),
    ],
)
def test_time_is_the_integral_up_to_g(formula, f, depth, s):
    g = to_mpf(growth_of(formula, depth).at(arb(s)).g)
    with mpmath.workdps(20):
        power = mpmath.mpf(2) / depth - 2
        edges = [1, *(g - (g - 1) / 1.5**k for k in range(1, 22)), g]
        share = mpmath.quad(lambda u: mpmath.exp(f(u) - s) * u**power, edges)
    assert abs(share - 1) < 1e-6


@pytest.mark.parametrize(("formula", "log_g"), [("log(u)**4", 1e25), ("u**2", 115.12925465)])
def test_far_times_in_any_order(formula, log_g):
    growth = growth_of(formula)
    early = growth.at(arb(20)).g
    assert float(growth.at(arb(1e100)).g.log()) == pytest.approx(log_g, rel=1e-9)
    assert abs(growth.at(arb(20) + 1e-12).g / early - 1) < 1e-7


def test_the_root_is_on_the_growing_branch():
    assert float(growth_of("u**2").at(arb(50)).g) == pytest.approx(7.26, abs=0.005)


def test_inverse_f():
    growth = growth_of("u**3+u")
    assert float(growth.inverse_f(arb(1010))) == pytest.approx(10, rel=1e-10)
    assert growth.inverse_f(arb(1)).is_nan()
