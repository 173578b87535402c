"""Problems, and comparisons of balls with values that mpmath has computed."""

import re
from fractions import Fraction

import mpmath as mp
import pytest
from flint import arb

from asymptotics.numerics.precision import to_mpf
from asymptotics.prove.certificate import NotProved, PowerTerm, StatedProblem
from asymptotics.prove.system import TrainingSystem, column

# Two supports that span a plane, with α = 21/72 and 5/72, and two rows beyond them.
ROWS = [["1", "3/2", "0"], ["3", "-3/2", "0"], ["4", "1", "2"], ["1", "9/4", "-1"]]
W_HAT = ["1/2", "1/3", "0"]
THREE_HALVES = [("1/2", "3/2", "0")]


def problem(rows=(("1",),), tail="logistic", step=None, junction=None, start=None):
    terms = tail if isinstance(tail, str) else [PowerTerm(*term) for term in tail]
    return StatedProblem(rows, start or ["0"] * len(rows[0]), step, terms, junction)


def system(*args, **options):
    return TrainingSystem(problem(*args, **options))


def number(text):
    value = Fraction(text)
    return mp.mpf(value.numerator) / value.denominator


def vector(texts):
    return mp.matrix(list(map(number, texts)))


def dot(x, y):
    return (x.T * y)[0]


def text(value):
    return mp.nstr(value, 45).replace("e+", "e")


def ball(value):
    return arb(mp.mpf(value))


def balls(values):
    return column(list(map(ball, values)))


def between(low, high):
    return arb(low).union(arb(high))


def w_tilde():
    """Of ROWS."""
    supports = mp.matrix([list(vector(row[:2])) for row in ROWS[:2]])
    return mp.matrix([*mp.lu_solve(supports, [mp.log(number(x)) for x in ("72/21", "72/5")]), 0])


def ends(x):
    assert x.is_finite()
    return to_mpf(x.lower()), to_mpf(x.upper())


def holds(x, value):
    """But for the rounding of `value`."""
    (low, high), slack = ends(x), abs(value) * 1e-40
    return low - slack <= value <= high + slack


def spans(x, low, high, within=1e-6):
    """The ball is this interval, and hardly more."""
    (least, most), slack = ends(x), within * (high - low) + 1e-30 * max(abs(low), abs(high))
    return holds(x, low) and holds(x, high) and low - slack <= least and most <= high + slack


def near(x, value, within=1e-7):
    return all(abs(end - value) <= within * abs(value) for end in ends(x))


def refused(reason):
    return pytest.raises(NotProved, match=re.escape(reason))
