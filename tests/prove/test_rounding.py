"""With few bits, or wide balls, each bound must still lie on its own side of the truth."""

import mpmath as mp
import pytest
from flint import arb, arb_mat, arb_poly, fmpq

from asymptotics.numerics.precision import precision
from asymptotics.prove import path
from asymptotics.prove.certificate import PathPiece, ProposedPath
from asymptotics.prove.system import length, size, spectral_bound
from asymptotics.prove.terms import Tracked
from asymptotics.prove.trap import Supports
from tests.prove.helpers import balls, between, ends, holds, refused, system

EXPONENTIAL = [("1", "1", "0")]


def test_lengths_and_eigenvalues():
    trained = system([["1"]], EXPONENTIAL, step="3")
    supports = Supports(trained, ["1"], ["0"])
    for k in range(1, 200):
        with precision(8):
            entries = [arb(k), arb(7)]
            most, enclosure = size(entries), length(entries)
            top, least = spectral_bound(arb_mat([[k]])), supports._least_eigenvalue([arb(k)])
            curvature = trained.tail.curvature(arb(-k) / 64)
        assert most >= arb(k * k + 49).sqrt()
        assert holds(enclosure, mp.sqrt(k * k + 49))
        assert least <= k <= top
        assert curvature >= (arb(k) / 64).exp()


def test_the_least_eigenvalue(monkeypatch):
    monkeypatch.setattr("asymptotics.prove.trap.spectral_bound", lambda _: between(1, 2))
    assert Supports(system(), ["1"], ["0"]).eigenvalue <= 0.5


def test_the_factor_of_a_step():
    trained = system([["1"]], EXPONENTIAL)
    trained.step = between(3, 4)
    assert trained.expansion([arb(0)], arb(0)) >= 3


def test_a_decay():
    x = Tracked(between(5, 5.5), arb(3), arb(3), (fmpq(1), fmpq(0)))
    assert holds(x.decay().range, 25 * mp.exp(-15))


def test_convexity_is_checked_to_both_ends():
    """P′ = (u − 7)² − 1/10."""
    tail = system(tail=[("1/3", "3", "0"), ("-7", "2", "0"), ("48.9", "1", "0")], junction="1").tail
    with refused("convex"):
        tail.require_convex_until(between(6, 8))
    tail.junction = between(6, 8)
    with refused("convex"):
        tail.require_convex_until(arb(9))


def test_the_error_of_a_path():
    assert path._rounded(arb(0), balls([0]), between(1, 2)).error >= 2


def test_the_defect_of_every_member():
    """For a constant z it integrates to (e − 1)·exp(−z)."""
    z = [arb_poly([between(-0.125, 0.125)])]
    added, _, _ = path.Defect(system(tail=EXPONENTIAL), z, arb(0), 8, arb(0)).over(arb(0), arb(1))
    assert ends(added)[0] > mp.e * mp.exp(0.125)


@pytest.mark.parametrize("end", ["2.1", "3.3"])
def test_the_interval_of_a_piece(end, monkeypatch):
    seen = []
    monkeypatch.setattr(path.Defect, "over", lambda _, *s: seen.extend(s) or (arb(1), arb(0), []))
    with precision(20):
        path.follow(system(), ProposedPath("3", "1", [PathPiece(end, [["0"]])]), lambda: None)
    assert seen[0] < arb(3).log() < arb(end) < seen[1]
