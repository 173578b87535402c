"""Lengths, eigenvalues and Lemma 1's factor."""

import mpmath as mp
import pytest
from flint import arb, arb_mat

from asymptotics.prove.system import length, plus_minus, size, spectral_bound
from tests.prove.helpers import between, near, number, refused, spans, system, vector

ROWS = [["3", "4"], ["-12", "5"]]


def test_lengths():
    entries = [between(-5, -3), between(4, 12), between(-1e-30, 1e-30)]
    assert near(size(entries), 13)
    assert spans(length(entries), 5, 13)
    assert spans(plus_minus(between(-3, 2)), -3, 3)


@pytest.mark.parametrize("lost", [arb.nan(), arb.pos_inf(), arb(0, arb.pos_inf())])
def test_a_lost_entry_gives_no_bound(lost):
    for bound in (
        size([lost]),
        length([lost]),
        plus_minus(lost),
        spectral_bound(arb_mat([[lost]])),
    ):
        assert not bound < arb.pos_inf()
    assert not system(ROWS, step="1").expansion([lost, arb(0)], arb(0)) < 2


def test_the_spectral_bound():
    """The eigenvalues are 3 and −2."""
    assert near(spectral_bound(arb_mat([[2, 2], [2, -1]])), mp.root(3**32 + 2**32, 32))


@pytest.mark.parametrize("step", ["1/1000", "1/60", "1/40", "1/10"])
def test_the_factor_of_a_step(step):
    """For the exponential loss ℓ″ is largest at the least margin within reach."""
    pairs = [(vector(ROWS[0]), mp.exp(0.5 + 5 / 8)), (vector(ROWS[1]), mp.exp(-2 + 13 / 8))]
    hessian = sum((c * x * x.T for x, c in pairs), mp.zeros(2))
    top = mp.root(sum(value**32 for value in mp.eigsy(hessian)[0]), 32)
    factor = system(ROWS, [("1", "1", "0")], step).expansion([arb(-0.5), arb(2)], arb(1) / 8)
    assert near(factor, max(1, number(step) * top - 1))


@pytest.mark.parametrize("step", ["0.0201", "0.03"])
def test_the_trace_is_trusted_only_below_two(step):
    """With one row the trace is the eigenvalue: here 100·ℓ″, and ℓ″ is 1."""
    factor = system([["6", "8"]], [("1", "1", "0")], step).expansion([arb(0)], arb(0))
    assert near(factor, 100 * number(step) - 1)


def test_malformed_problems():
    with refused("differ in length"):
        system([["1", "2"], ["1"]])
    with refused("wrong length"):
        system(ROWS).vector(["1"])
    for step in ("0", "-1"):
        with refused("not positive"):
            system(ROWS, step=step)
