"""The quantities that claims can name, and the lengths from which they are made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from flint import arb

from asymptotics.numerics.precision import Array
from asymptotics.predict.sample import Sample

Quantity: TypeAlias = Callable[[Sample], arb]
"""Called at the sample's own precision. May return nan where it is not defined."""


@dataclass(frozen=True)
class Term:
    """One side of a clause, as text, as LaTeX and as a number."""

    text: str
    latex: str
    of: Quantity
    parts: tuple[Quantity, ...] = ()
    """What comes from outside the supports' span and from inside; the whole is about the larger."""


def length(vector: Array | list[arb]) -> arb:
    """The Euclidean length of a vector of balls, which may all hold zero."""
    square = sum((entry * entry for entry in vector), arb(0))
    if square.rel_accuracy_bits() > 4:
        return square.sqrt()
    upper = square.upper().sqrt().upper()
    return arb(upper / 2, upper / 2)


def _half_square(x: arb) -> arb:
    return x * x / 2


def _distance(sample: Sample) -> arb:
    return 2 * (sample.angle / 2).sin()


def _gap_from_outside(sample: Sample) -> arb:
    """The margin lost to the part of w outside the span, which only adds to the norm."""
    norm, outside = sample.norm, sample.off_span * sample.off_span
    inside = (norm * norm - outside).sqrt()
    return sample.least_margin * outside / (norm * inside * (norm + inside))


_GAPS = (_gap_from_outside, lambda s: s.margin_gap - _gap_from_outside(s))
_SINES = (lambda s: s.off_span / s.norm, lambda s: s.across / s.norm)
_VERSINES = (lambda s: _half_square(_SINES[0](s)), lambda s: _half_square(_SINES[1](s)))

OBSERVABLES: Mapping[str, Term] = {
    term.text: term
    for term in (
        Term("margin_gap", r"\mathrm{gap}", lambda s: s.margin_gap, _GAPS),
        Term("angle", r"\mathrm{angle}", lambda s: s.angle, _SINES),
        Term("distance", r"\mathrm{distance}", _distance, _SINES),
        Term("1-cos", r"1 - \cos(\mathrm{angle})", lambda s: _half_square(_distance(s)), _VERSINES),
        Term("loss", r"\mathcal{L}", lambda s: s.log_loss.exp()),
        Term("norm", r"\lVert w \rVert", lambda s: s.norm),
    )
}
