"""The quantities that claims can name, and the lengths from which they are made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from flint import arb

from asymptotics.predict.sample import Sample
from asymptotics.problem.precision import Array


@dataclass(frozen=True)
class Observable:
    latex: str
    of: Callable[[Sample], arb]


def length(vector: Array | list[arb]) -> arb:
    """The Euclidean length of a vector of balls, which may all hold zero."""
    square = sum((entry * entry for entry in vector), arb(0))
    if square.rel_accuracy_bits() > 4:
        return square.sqrt()
    upper = square.upper().sqrt().upper()
    return arb(upper / 2, upper / 2)


def _versine(sample: Sample) -> arb:
    sine = (sample.angle / 2).sin()
    return 2 * sine * sine


OBSERVABLES: Mapping[str, Observable] = {
    "margin_gap": Observable(r"\mathrm{gap}", lambda sample: sample.margin_gap),
    "angle": Observable(r"\mathrm{angle}", lambda sample: sample.angle),
    "distance": Observable(r"\mathrm{distance}", lambda sample: 2 * (sample.angle / 2).sin()),
    "1-cos": Observable(r"1 - \cos(\mathrm{angle})", _versine),
    "loss": Observable(r"\mathcal{L}", lambda sample: sample.log_loss.exp()),
    "norm": Observable(r"\lVert w \rVert", lambda sample: sample.norm),
}
