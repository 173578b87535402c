"""Lemma 3, against closed forms and sampled functions."""

import mpmath as mp
import pytest
from flint import arb, fmpq

from asymptotics.prove.terms import Tracked
from tests.prove.helpers import between, ends, holds, near, number, refused, spans


def tracked(low, high, a=0, b=0, since=5, limit=None):
    limit = between(low, high) if limit is None else arb(limit)
    return Tracked(arb(since), between(low, high), limit, (fmpq(a), fmpq(b)))


def log(x):
    return x.log() if isinstance(x, Tracked) else mp.log(x)


def exp(x):
    return x.exp() if isinstance(x, Tracked) else mp.exp(x)


@pytest.mark.parametrize(
    ("function", "order", "limit"),
    [
        (lambda g: 3 * g**2 - 2 * g + 7, (2, 0), 3),
        (lambda g: (5 - g) * (g + log(g)), (2, 0), -1),
        (lambda g: (g * log(g) ** 2 + g) / (2 * g**3 * log(g) + 1) * 6, (-2, 1), 3),
        (lambda g: log(7 * g**2 * log(g) ** 3), (0, 1), 2),
        (lambda g: log(g**3 / log(g)), (0, 1), 3),
        (lambda g: (g * log(g) + 4) ** -2, (-2, -2), 1),
        (lambda g: exp(log(g) ** 3 / g) * 4, (0, 0), 4),
        (lambda g: abs(9 - 2 * g), (1, 0), 2),
        (lambda g: g**4 * 0 + 2 * g + g**3 * 0, (1, 0), 2),
    ],
)
def test_a_function_stays_in_its_enclosure(function, order, limit):
    result = function(Tracked.variable(arb(3)))
    assert result.order == order
    assert spans(result.limit, limit, limit)
    for step in range(40):
        g = mp.mpf(3) ** (1.15**step)
        assert holds(result.range, function(g) / (g ** order[0] * mp.log(g) ** order[1]))


@pytest.mark.parametrize(
    ("a", "b", "peak"), [(-2, 0, None), (-2, 1, None), (-2, -3, None), (0, -2, None), (-2, 6, 3)]
)
def test_a_falling_monomial_is_largest_at_its_peak(a, b, peak):
    x, log_g = tracked(2, 3, a, b), peak or mp.log(5)
    assert spans(x.bounded().range, 0, 3 * mp.exp(a * log_g) * log_g**b)
    assert x.bounded().limit.is_zero()


@pytest.mark.parametrize("order", [(1, -9), (0, 1)])
def test_a_growing_monomial_has_no_bound_unless_it_is_zero(order):
    with refused("grows faster"):
        tracked(2, 3, *order).most()
    assert tracked(0, 0, *order).most().is_zero()


def test_the_arithmetic_of_ranges_and_limits():
    x, y = tracked(2, 3, limit=2.5), tracked(-5, 7, limit=-4)
    for result, low, high, limit in [
        (x + y, -3, 10, -1.5),
        (x - y, -5, 8, 6.5),
        (9 - x, 6, 7, 6.5),
        (x * y, -15, 21, -10),
        (y / x, -2.5, 3.5, number("-8/5")),
        (abs(y), 0, 7, 4),
        (x.exp(), mp.exp(2), mp.exp(3), mp.exp(2.5)),
        (x ** fmpq(3, 2), mp.sqrt(8), mp.sqrt(27), mp.mpf(2.5) ** 1.5),
        (tracked(-1, 4, limit=1) ** fmpq(1, 2), 0, 2, 1),
    ]:
        assert spans(result.range, low, high)
        assert spans(result.limit, limit, limit)
    assert near(x.least(), 2)
    assert near(x.most(), 3)


def test_a_sum_takes_the_share_of_its_smaller_term():
    total = tracked(2, 2, 1, -1) + tracked(7, 7, 3, 2)
    assert total.order == (3, 2)
    assert spans(total.range, 7, 7 + 2 / (25 * mp.log(5) ** 3))


@pytest.mark.parametrize("since", [5, 100])
def test_a_logarithm(since):
    share = 1 / mp.e if since < mp.e**mp.e else mp.log(mp.log(since)) / mp.log(since)
    result = tracked(7, 7, 2, 3, since).log()
    assert spans(result.range, 2, 2 + 3 * share + mp.log(7) / mp.log(since))


@pytest.mark.parametrize("b", [-2, 0, 3])
def test_a_decay_is_largest_at_the_start(b):
    decay = tracked(3, 4, 2, b).decay()
    assert decay.order == (-2, 0)
    assert decay.limit.is_zero()
    assert near(decay.most(), mp.exp(-3 * 25 * mp.log(5) ** b), 1e-6)
    assert ends(decay.range)[0] <= 0


@pytest.mark.parametrize("b", [-2, 0, 3])
def test_a_decay_must_have_begun(b):
    least = float(2 / (2 + min(b, 0) / mp.log(5)) / (25 * mp.log(5) ** b))
    tracked(1.001 * least, 1, 2, b).decay()
    with refused("has not begun to fall"):
        tracked(0.999 * least, 1, 2, b).decay()


@pytest.mark.parametrize("arguments", [(-1e6, -1e6, 1, -9), (-90, -80, -1), (80, 90, 0, 2)])
def test_what_is_not_a_decay(arguments):
    with refused("has not begun to fall"):
        tracked(*arguments).decay()


def test_arguments_out_of_their_domain():
    with refused("below 3"):
        Tracked.variable(arb(2.9))
    with refused("divisor"):
        tracked(-1, 2) ** -1
    with refused("logarithm"):
        tracked(-1, 2).log()


@pytest.mark.parametrize("lost", [arb.nan(), arb(0, arb.pos_inf())])
def test_a_lost_range_never_becomes_a_bound(lost):
    x = Tracked(arb(5), lost, lost, (fmpq(-1), fmpq(0)))
    for result in (x, x * 0, x + 1, abs(x), x**2, x.exp()):
        assert not result.most() < arb.pos_inf()
