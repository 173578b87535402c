"""The exponential losses, for which −∇L/L is a softmax average of the rows."""

from flint import arb

from asymptotics.formula.parser import U
from asymptotics.numerics.precision import Array, balls
from asymptotics.problem.numeric.tail import NumericTail


def exponential_form(tail: NumericTail) -> tuple[arb, arb] | None:
    """(a, c), at the current precision, if f(u) = a·u + c on the whole line with a > 0."""
    f = tail.tail.f
    if f is None or tail.breaks or f.diff(U).has(U):
        return None
    offset, rate = tail.evaluate(balls([0]))
    return (rate[0], offset[0]) if rate[0] > 0 else None


def exponential_loss(tail: NumericTail, rows: Array, w: Array) -> arb | None:
    """L(w) at the current precision if ℓ is a constant times exp(−u), and otherwise None."""
    form = exponential_form(tail)
    if form is None or form[0] != 1:
        return None
    return sum(((-form[1] - margin).exp() for margin in balls(rows @ w)), arb(0))
