"""f, its derivatives and its convexity, against the losses' definitions."""

import mpmath as mp
import pytest
from flint import arb, ctx

from asymptotics.prove.tail import ConvexTail, total
from tests.prove.helpers import between, holds, near, problem, refused

MIXED = [("3", "5/2", "2"), ("-2", "1", "-1/2"), ("pi", "3", "0"), ("7", "0", "0")]
NAMED = {
    "logistic": lambda u: -mp.log(1 / (1 + mp.exp(u))),
    "probit": lambda u: -mp.log(mp.npdf(u) / mp.ncdf(u)),
}


def tail(terms, junction=None):
    return ConvexTail(problem(tail=terms, junction=junction))


def mixed(u):
    return 3 * u**2.5 * mp.log(u) ** 2 - 2 * u / mp.sqrt(mp.log(u)) + mp.pi * u**3 + 7


def test_a_sum_of_terms_and_its_derivatives():
    f = tail(MIXED, "2")
    for order, terms in enumerate([f.terms, f.slope, f.bend]):
        assert near(total(terms, arb(5)), mp.diff(mixed, 5, order))
    assert f.power == 3


def test_f_is_constant_below_the_junction():
    f = tail(MIXED, "2")
    assert near(f.f(arb(-3)), mixed(mp.mpf(2)))
    assert near(f.f(arb(3)), mixed(mp.mpf(3)))
    assert f.curvature(between(-3, 1.9)).is_zero()


def test_a_whole_power_of_a_ball_around_zero():
    value = tail([("2", "5", "0")]).f(between(-2, 2))
    assert holds(value, -64)
    assert holds(value, 64)


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("u", [-3, 0.5, 2, 5])
def test_a_named_loss_and_its_rest(name, u):
    f = tail(name)
    assert near(f.f(arb(u)), NAMED[name](u))
    assert u < 2 or abs(f.f(arb(u)) - total(f.terms, arb(u))) < arb(-u).exp()


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("series_length", [1, 10])
def test_the_curvature_of_a_named_loss(name, series_length, monkeypatch):
    monkeypatch.setattr(ctx, "cap", series_length)
    f = NAMED[name]
    assert near(tail(name).curvature(between(-1, 2)), mp.diff(f, 2) * mp.exp(-f(-1)))


def test_the_curvature_across_the_junction():
    f = tail([("3", "1/2", "0")], "4")
    assert 1 <= f.curvature(between(-9, 4.01)) / arb(0.75 * mp.exp(-6)) < 1.01
    f = tail([("1/2", "2", "0")], "2")
    assert near(f.curvature(between(-9, 5)), 5 * mp.exp(-2), 1e-6)


@pytest.mark.parametrize(
    "terms",
    [
        [],
        [("100", "0", "1")],
        [("0", "1", "0"), ("100", "0", "1")],  # for which y does not tend to w̃
        [("-1", "1", "1"), ("9", "1", "0")],
    ],
)
def test_a_leading_power_is_needed(terms):
    with refused("no leading"):
        tail(terms, "1")


def test_terms_may_not_cancel():
    with refused("same order"):
        tail([("-1", "1", "0"), ("1", "2/2", "0"), ("100", "0", "1")], "1")


@pytest.mark.parametrize(
    "term", [("1", "2", "0"), ("-1", "1", "0"), ("1", "3/2", "0"), ("-1", "-1", "0")]
)
def test_with_no_junction_the_slope_has_positive_even_powers(term):
    tail([("1", "3", "0"), ("1", "1", "0"), ("-5", "0", "0")])
    with refused("convex"):
        tail([("1", "3", "0"), term])


@pytest.mark.parametrize("term", [("1", "1/3", "0"), ("1", "1", "1")])
def test_with_no_junction_f_is_a_polynomial(term):
    with refused("convex"):
        tail([("1", "3", "0"), term])


def test_a_narrow_dip_of_the_slope_is_found():
    def cubic(least):  # P′ = (u − 7)² − 49 + least
        return tail([("1/3", "3", "0"), ("-7", "2", "0"), (least, "1", "0")], "1")

    cubic("50").require_convex_until(arb(100))
    cubic("48.9").require_convex_until(arb(6))
    with refused("convex"):
        cubic("48.9").require_convex_until(arb(100))


def test_a_slope_that_rises_at_first_may_dip_later():
    """P′ = u·(u − 5)·(u − 6)."""
    f = tail([("1/4", "4", "0"), ("-11/3", "3", "0"), ("15", "2", "0")], "1")
    with refused("convex"):
        f.require_convex_until(arb(9))


def test_a_rising_slope_may_start_from_zero_but_not_below():
    terms = [("1", "2", "0"), ("-4", "1", "0")]
    tail(terms, "2").require_convex_until(arb(9))
    with refused("convex"):
        tail(terms, "1.9").require_convex_until(arb(9))


@pytest.mark.parametrize(
    ("terms", "junction", "reason"),
    [
        ("logistic", "2", "junction"),
        (MIXED, "1/2", "junction"),
        ([("1", "101", "0")], "2", "too large"),
        ([("1", "1", "-101")], "2", "too large"),
        ([("u", "1", "0")], "2", "not a number"),
    ],
)
def test_tails_out_of_scope(terms, junction, reason):
    with refused(reason):
        tail(terms, junction)
