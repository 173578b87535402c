"""The values of each option of `tail` and `loss`, and the problem that a choice of them makes.

A *factor* is an option, or options that need one another. Its first value is its default. A *row*
gives each factor the name of a value. Nothing here says which values the library accepts together.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from asymptotics.catalogue.rules import RULES
from benchmarks.calibration import point_sets, tails
from benchmarks.calibration.datasets import draw_data
from benchmarks.calibration.draw import Draw, SeededDraw
from benchmarks.calibration.kinds.rules import heavy_ball
from benchmarks.calibration.points import Points
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.tails import Tail
from benchmarks.consistency.groups import GROUPS
from benchmarks.consistency.quantities import FAMILIES, first_weight

Row = Mapping[str, str]
Values = dict[str, dict[str, Any]]
"""The options that each value of a factor sets, by the value's name."""

LEFT_OUT = {
    **dict.fromkeys(
        ("label", "label_file", "features", "drop", "drop_missing"),
        "it only says which cells of a file are the points",
    ),
    **dict.fromkeys(
        ("shape", "start", "init_scale"), "it only says where a model starts, as the seed does"
    ),
    "weights": "it is sample_weight, read from a column",
    "progress": "it only reports; the search for refusals uses it",
}
OPTIMIZERS = (
    *(entry.name for entry in RULES),
    "w = w - eta*grad(w + grad/(2*norm(grad)))",
    "z = z - eta*grad/loss; w = sign(z)*sqrt(abs(z))",
)
LOSSES = {
    "logistic": tails.LOGISTIC,
    "exponential": Tail("exp", is_loss=True),
    "square": tails.SQUARE,
    "square root": tails.SQUARE_ROOT,
    "polynomial": tails.INVERSE,
    "dying gradient": Tail("savage", is_loss=True),
    "oscillating": Tail("u + sin(u)/2"),
    "parameter": Tail("u**nu"),
    "no tail": Tail("hinge", is_loss=True),
}


def plain_descent(state: Any) -> np.ndarray:
    return state.w - state.step * state.gradient


def _two_classes(shape: Callable) -> Callable[[Draw], Points]:
    return lambda draw: point_sets.labelled(draw, shape(draw))


def _orthogonal(draw: Draw) -> Points:
    return Points(np.array([[draw.tenths(5, 15), 0], [0, -draw.tenths(16, 25)]]), [0, 1])


def _overlap(draw: Draw) -> Points:
    data = draw_data(draw, [Fraction(1), Fraction(2)], "spanning")
    return point_sets.labelled(draw, point_sets.with_overlap(draw, data))


def _complete_overlap(draw: Draw) -> Points:
    points = _orthogonal(draw)
    return points.with_point(np.array([draw.tenths(1, 9), -draw.tenths(1, 9)]) * [-1, 1], 0)


DATA: dict[str, Callable[[Draw], Points]] = {
    "generic": _two_classes(point_sets.two_classes),
    "orthogonal": _orthogonal,
    "folded": _two_classes(point_sets.two_classes),
    "tied": _two_classes(lambda draw: point_sets.two_classes(draw, tied=True)),
    "kappa zero": _two_classes(lambda draw: point_sets.two_classes(draw, equal=True)),
    "degenerate": _two_classes(point_sets.with_degenerate_rows),
    "many classes": point_sets.many_classes,
    "overlap": _overlap,
    "overlapping classes": point_sets.overlapping_classes,
    "complete overlap": _complete_overlap,
}


def _values(option: str, *values: Any) -> Values:
    return {"default": {}} | {str(value): {option: value} for value in values}


def _named(*names: str) -> Values:
    """For a factor that is not a fixed setting of options."""
    return {name: {} for name in names}


FACTORS: dict[str, Values] = {
    "optimizer": {
        **{name: {"optimizer": name} for name in OPTIMIZERS},
        "own descent": {"optimizer": plain_descent},
        "own heavy ball": {"optimizer": heavy_ball},
    },
    "loss": _named(*LOSSES) | {"parameter": {"values": {"nu": "3/2"}, "assume": "nu>1"}},
    "data": {name: {"nonseparable": True} if "overlap" in name else {} for name in DATA},
    "quantity": _named(*FAMILIES),
    "claims": _named(*GROUPS),
    "norm": _values("norm", "l2", "l1", "linf", "spectral"),
    "depth": _values("depth", 2)
    | {"3": {"depth": 3, "width": 2}}
    | _values("model", "diagonal", "convolution"),
    "prove": _values("prove", True),
    "horizon": _values("until", 100, 5000) | _values("log_until", 200),
    "step": _values("step", "1/3", "1/100", "4"),
    "start": _named("default", "near", "far"),
    "schedule": _values("schedule", "1/sqrt(t+1)", "1/(t+1)"),
    "momentum": _values("momentum", "0", "0.5"),
    "betas": _values("betas", "0.5,0.9"),
    "eps": _values("eps", "0", "0.1"),
    "alpha": _values("alpha", "0.5"),
    "weight_decay": _values("weight_decay", "0.1"),
    "radius": _values("radius", "0.3"),
    "batch": {
        **_values("batch", 1),
        "cyclic": {"batch": 1, "order": "cyclic"},
        "random": {"batch": 2, "order": "random"},
    },
    "polar": _values("polar", "newton-schulz"),
    "seed": _values("seed", 7) | _values("seeds", 2),
    "mean": _values("mean", True),
    "weights": _values("class_weight", "a=1,b=10", "balanced") | _named("by point"),
    "scale": _values("class_scale", "a=1,b=2"),
    "offset": _values("class_offset", "a=0,b=1", "a=-3,b=0"),
    "columns": {
        **_values("bias", True),
        "standardized": {"standardize": True, "bias": True},
    },
    "nonseparable": _values("nonseparable", True),
    "validation": _named("default", "separated", "misclassified"),
    "terms": _values("terms", 2),
    "target": _values("target_gap", "0.02", "1e-9"),
    "discover": _values("discover", True),
    "at": _values("at", "7,60"),
    "digits": _values("digits", 3, 10),
    "arithmetic": _values("arithmetic", "mpmath"),
    "tolerance": _values("tolerance", 0.001, 0.05),
    "own quantity": {"default": {}, "first": {"quantities": {"first": first_weight}}},
    "report": _named("default", "latex"),
}
DEFAULT_ROW: Row = {factor: next(iter(values)) for factor, values in FACTORS.items()}


def problem_of(row: Row, seed: int) -> Problem:
    """With no claims. The points depend only on the seed and on the kind of data."""
    draw = SeededDraw(seed)
    points, options = DATA[row["data"]](draw), {}
    for factor, value in row.items():
        options |= FACTORS[factor][value]
    values, labels = points.values, points.names()
    if row["data"] == "folded":
        values, labels = values * (1 - 2 * np.array(points.labels))[:, None], None
    else:
        options["classes"] = points.options()["classes"]
    if row["weights"] == "by point":
        options["sample_weight"] = [draw.tenths(1, 50) for _ in values]
    if row["start"] != "default":
        outputs = points.classes if points.classes > 2 else 1
        entries = range(outputs * (values.shape[1] + options.get("bias", 0)))
        size = 1 if row["start"] == "near" else 10
        options["w0"] = [size * draw.tenths(-3, 10) for _ in entries]
    if row["validation"] != "default":
        held_out = values.astype(float) * 1.5
        held_out[0] *= -1 if row["validation"] == "misclassified" else 1
        options["validation"] = held_out if labels is None else (held_out, np.array(labels))
    return Problem(LOSSES[row["loss"]], values, options, [], labels=labels)
