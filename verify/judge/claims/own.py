"""A user's function of w: its graph if it can be traced, and otherwise its value in float64."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.graph import FixedArray, Node, variable
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.formula.arrays.tracing import (
    Traced,
    Untraceable,
    is_rounded,
    node_of,
    surroundings,
    tracing,
)
from asymptotics.numerics.arithmetic import FLOAT64, floats
from asymptotics.numerics.precision import Array
from verify.judge.claims.arrays import require_enclosable

Function: TypeAlias = Callable[[Any], Any]
PROBES, SAFETY = 4, 4
"""A function that is not traced is also called at so many points within the error of w, and its
own error is taken to be so many times the largest change."""
ROUNDING, ROUNDING_ERROR = variable("rounding"), 2.0**-50
"""A factor on each rounded constant, and the radius of its ball around 1: a few roundings."""


def traced(function: Function, w: Node) -> Node:
    """It must change nothing, and agree with its trace on a few vectors."""
    normal = np.random.default_rng(0).normal(size=(2, *w.shape))
    points = np.concatenate([normal, np.abs(normal), 30 * np.abs(normal)])
    with tracing(), np.errstate(all="ignore"):
        before, answers = surroundings(function), []
        for point in points:
            answers.append(function(point.copy()))
            if surroundings(function) != before:
                raise Untraceable("it changes something outside itself")
        output = graph.reshape(node_of(function(Traced(w))), ())
        require_enclosable([output])
        (found,), truth = Interpreter([output], [w], FLOAT64)(points), floats(answers).ravel()
        if not np.allclose(found, truth, rtol=1e-9, atol=1e-12, equal_nan=True):
            raise Untraceable("its trace gives other values than it does")
    rounded = (x for x in graph.ordered([output]) if any(map(is_rounded, numbers_of(x))))
    return graph.substituted([output], {x: x * ROUNDING for x in rounded})[0]


def numbers_of(a: Node) -> list[Fraction]:
    """Those of a constant; none of anything else."""
    if a.op != "constant":
        return []
    if isinstance(a.detail, FixedArray):
        return [Fraction(repr(x)) for x in np.unique(a.detail.array).tolist()]
    return [a.detail]


def called(name: str, function: Function, w: Array) -> arb:
    """It gets w in float64, so it has no value once w is past that range."""
    middle = floats(w)
    radii = np.array([float(x.rad()) for x in w]) + 2 * np.spacing(np.abs(middle))
    if not np.isfinite(radii).all():
        return arb.nan()
    signs = np.random.default_rng(0).choice([-1, 1], (PROBES, len(w)))
    values = []
    for point in (middle, *(middle + radii * signs)):
        try:
            with np.errstate(all="ignore"):
                answer = np.asarray(function(point))
        except (ArithmeticError, ValueError):  # math.exp and math.log, outside their ranges
            return arb.nan()
        if answer.size != 1 or answer.dtype.kind not in "fiub":
            raise InputError(f"the quantity {name} must give one real number, not {answer!r:.60}")
        values.append(float(answer.item()))
    if not np.isfinite(values).all():
        return arb.nan()
    return arb(values[0], SAFETY * float(np.ptp(values)) + 2 * math.ulp(values[0]))
