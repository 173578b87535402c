"""The models that have a name. A formula gives the score of a point x, or one for each class."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

Size: TypeAlias = int | str
"""A number, "d" for the columns, or "K" for the scores. With one score an axis "K?" is left out."""
Shapes: TypeAlias = Mapping[str, tuple[Size, ...]]


@dataclass(frozen=True)
class ModelEntry:
    name: str
    formula: Callable[[int], str]
    """From the depth."""
    shapes: Callable[[int, int], Shapes]
    """Of its parameters, from the depth and the width."""
    depth: int
    """By default, and at least."""
    width: int | None = None
    """By default, if it has hidden layers."""
    starts_at_ones: bool = False
    """Whether every entry starts at 1, and not at random."""


def _layers(depth: int, width: int) -> Shapes:
    if depth == 1:
        return {"w": ("K?", "d")}
    sizes: list[Size] = ["d", *[width] * (depth - 1), "K"]
    return {f"W{k}": (sizes[k], sizes[k - 1]) for k in range(1, depth + 1)}


def _product(depth: int) -> str:
    return " @ ".join([*reversed([*_layers(depth, 1)]), "x"])


def _network(activation: str) -> Callable[[int], str]:
    def formula(depth: int) -> str:
        return (
            "".join(f"W{k} @ {activation}(" for k in range(depth, 1, -1))
            + "W1 @ x"
            + ")" * (depth - 1)
        )

    return formula


def _filters(depth: int, _width: int) -> Shapes:
    return {**{f"w{k}": ("d",) for k in range(1, depth)}, f"w{depth}": ("K?", "d")}


def _convolutions(depth: int) -> str:
    """Each is circular, and as wide as the point."""
    return f"w{depth} @ {'conv(' * (depth - 1)}x" + "".join(f", w{k})" for k in range(1, depth))


LINEAR = ModelEntry("linear", _product, _layers, depth=1, width=3)
MODELS = {
    entry.name: entry
    for entry in (
        LINEAR,
        ModelEntry(
            "diagonal",
            lambda depth: f"(u**{depth} - v**{depth}) @ x",
            lambda *_: dict.fromkeys("uv", ("K?", "d")),
            depth=2,
            starts_at_ones=True,
        ),
        ModelEntry("convolution", _convolutions, _filters, depth=2),
        ModelEntry("relu", _network("relu"), _layers, depth=2, width=8),
        ModelEntry("leaky-relu", _network("leaky_relu"), _layers, depth=2, width=8),
    )
}
