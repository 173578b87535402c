"""The entry and the laws, each just inside and just outside what can be accepted."""

from contextlib import nullcontext

import mpmath as mp
import pytest
from flint import arb, fmpq
from msgspec.structs import replace

from asymptotics.prove.certificate import Proof, ProposedPath, ProposedTrap, RealSteps, StatedLaw
from asymptotics.prove.checker import _check_law, check, entered, over_rate
from asymptotics.prove.path import Arrival
from asymptotics.prove.terms import Tracked
from asymptotics.prove.trap import Region, Supports
from tests.prove.helpers import (
    ROWS,
    THREE_HALVES,
    W_HAT,
    ball,
    balls,
    between,
    near,
    problem,
    refused,
    system,
    text,
    vector,
    w_tilde,
)

G, SLOPE = 400, 15
ENTRY = ("399.999999999999", "400.000000000001")


def unless(accepted, reason):
    return nullcontext() if accepted else refused(reason)


def enter(away=0, error=0, rho=1.5, rho_radius="0.1", entry=ENTRY, rows=ROWS, radius="0.25"):
    """At g = 400, with y this far from w̃, and ρ = (0, 0, 1.5)."""
    guess = list(map(text, w_tilde()))
    trained = system(rows, THREE_HALVES, junction="1", start=["5", "6", "1.5"])
    w = G * vector(W_HAT) + (w_tilde() + mp.matrix([0, away, 0])) / SLOPE + mp.matrix([0, 0, 1.5])
    arrival = Arrival(ball(mp.exp(4000) / SLOPE), balls(w), arb(error))
    trap = ProposedTrap(W_HAT, guess, entry, radius, ["0", "0", str(rho)], rho_radius, [])
    return entered(Supports(trained, W_HAT, guess), arrival, trap)


@pytest.mark.parametrize("entry", [("400.1", "401"), ("399", "399.9"), ENTRY[::-1], ("-1", "401")])
def test_the_entry_holds_the_last_time(entry):
    with refused("within the trap's entry"):
        enter(entry=entry)


def test_an_entry_may_not_run_backwards():
    """log t falls with g near zero."""
    supports = Supports(system(tail=THREE_HALVES, junction="1"), ["1"], ["0"])
    trap = ProposedTrap(["1"], ["0"], ("3", "1e-9"), "0.25", ["0"], "0", [])
    with refused("within the trap's entry"):
        entered(supports, Arrival(arb(100), balls([3]), arb(0)), trap)


@pytest.mark.parametrize("error", [0.0099, 0.0101])
def test_y_begins_inside_with_the_error_of_the_path(error):
    with unless(0.1 + SLOPE * error < 0.25, "outside the trap"):
        enter(away=0.1, error=error)


@pytest.mark.parametrize("entry", [("399.9", ENTRY[1]), (ENTRY[0], "400.1")])
def test_y_begins_inside_for_every_g_of_the_entry(entry):
    with refused("outside the trap"):
        enter(entry=entry)


def test_the_error_of_the_path_is_scaled_by_the_largest_slope(monkeypatch):
    """y may be 2/3 of w̃, and so 0.33 away from it. The error adds 15·0.001."""
    monkeypatch.setattr("asymptotics.prove.checker.total", lambda *_: between(10, 15))
    with refused("outside the trap"):
        enter(rows=ROWS[:2], error=0.001, radius="0.344")
    enter(rows=ROWS[:2], error=0.001, radius="0.346")


@pytest.mark.parametrize("radius", ["0.0699", "0.0701", "-1"])
def test_rho_stays_inside_with_the_error_and_the_drift(radius, monkeypatch):
    monkeypatch.setattr(Region, "drift", arb(0.02))
    with unless(radius == "0.0701", "ρ may leave"):
        enter(error=0.01, rho=1.54, rho_radius=radius)


@pytest.mark.parametrize("radius", ["0.0399", "0.0401"])
def test_a_rho_that_nothing_moves(radius):
    with unless(radius == "0.0401", "ρ may leave"):
        region = enter(error=0.01, rho=1.54, rho_radius=radius, rows=ROWS[:2])
        assert (region.rho.entries(), region.rho_radius) == ([0, 0, 1.5], 0)


@pytest.mark.parametrize("push", [0.124, 0.126])
def test_the_pull_wins_on_the_edge(push, monkeypatch):
    monkeypatch.setattr(Region, "pull", arb(0.5))
    monkeypatch.setattr(Region, "push", arb(push))
    with unless(push < 0.5 * 0.25, "y may leave"):
        enter()


def test_the_rate():
    """log t ~ g^(3/2)/2, and log log t ~ (3/2)·log g."""
    region = enter()
    quantity = Tracked(region.since, arb(7), arb(7), (fmpq(3), fmpq(-3)))
    assert near(over_rate(region, quantity, fmpq(2), fmpq(-3)).limit, 7 * 4 * 1.5**3)
    with refused("grows faster"):
        over_rate(region, quantity, fmpq(2), fmpq(-4))


def test_a_rate_needs_a_late_time():
    supports = Supports(system(step="8"), ["1"], ["0"])
    region = Region(supports, arb(3), arb(0), balls([0]), arb(0))
    with refused("t is too small"):
        over_rate(region, region.g, fmpq(1), fmpq(0))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"ratio_bounds": ("0", "1.26")}, None),
        ({"from_log_t": "3997.2"}, "too early"),
        ({"ratio_bounds": ("0.76", "1.26")}, "within its bounds"),
        ({"ratio_bounds": ("0.74", "1.24")}, "within its bounds"),
        ({"constant": "-4", "ratio_bounds": ("0", "-2"), "error": None}, "within its bounds"),
        ({"error": "0.24"}, "the limit"),
        ({"constant": "4.6", "ratio_bounds": ("0", "2")}, "the limit"),
        ({"error": "4.1"}, "the limit"),
    ],
)
def test_a_law(change, reason):
    """The quantity is in [3, 5] from log t = 4000 − log 15, and tends to 4.25."""
    region = enter()
    vars(region)["quantities"] = {"norm": Tracked(region.since, between(3, 5), arb(4.25))}
    law = StatedLaw("norm", "4", "0.26", "0", "0", ("0.74", "1.26"), "3997.3", 0)
    with unless(reason is None, reason):
        _check_law(replace(law, **change), region)


def one_point(**changes):
    """w ← w + exp(−w), for which w/log t → 1. After 50 steps g = log 50."""
    law = StatedLaw("norm", "1", "1e-9", "1", "0", ("0.9999", "1.0001"), "41", 1)
    path = ProposedPath("1", "1", [RealSteps(50)])
    trap = ProposedTrap(["1"], ["0"], ("3.912", "3.913"), "0.5", ["0"], "0", ["20", "40"])
    stated = problem(tail=[("1", "1", "0")], step="1/1")
    return replace(Proof("", stated, [law], 128, path, trap), **changes)


def test_a_whole_proof():
    proof = one_point()
    check(proof)
    with refused("stage that is not there"):
        check(one_point(laws=[replace(proof.laws[0], stage=2)]))
    with refused("do not increase"):
        check(one_point(trap=replace(proof.trap, stages=["40", "20"])))
    with refused("within the trap's entry"):
        check(one_point(path=replace(proof.path, segments=[])))
    with refused("cannot be read"):
        check(one_point(problem=problem(tail=[("1/0", "1", "0")])))


def test_a_whole_proof_needs_convexity(monkeypatch):
    asked = []
    monkeypatch.setattr(type(system().tail), "require_convex_until", lambda _, g: asked.append(g))
    check(one_point())
    assert near(*asked, 3.912)
