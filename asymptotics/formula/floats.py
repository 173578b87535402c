"""A compiled formula on float64 arrays, with a running bound on its rounding error.

Each step adds its own rounding to its arguments' errors times its derivatives. Errors are counted
in units of 2⁻⁵³, to first order. Overflow, and an operation that has no rule here, make the error
infinite or nan, which tells the caller to use balls for that entry.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from asymptotics.formula.program import Program
from asymptotics.numerics.precision import Floats

Estimate = tuple[Any, Any]  # a value and its error
_UNDERFLOW = 2.0**-1000  # covers the spacing of subnormals, and is not one itself


def _special(name: str) -> Callable[..., Any]:
    return lambda *args: getattr(import_module("scipy.special"), name)(*args)


def _ratio(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda x: np.where(x == 0, 1.0, function(x) / x)


def _gaussian(x: Any, _: Any) -> Any:
    return 2 / math.sqrt(math.pi) * np.exp(-x * x)


# Each function with a bound on its derivative, from the argument x and the value y.
_UNARY: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Any], Any]]] = {
    "exp": (np.exp, lambda x, y: y),
    "expm1": (np.expm1, lambda x, y: y + 1),
    "log": (np.log, lambda x, y: 1 / x),
    "log1p": (np.log1p, lambda x, y: 1 / (1 + x)),
    "sqrt": (np.sqrt, lambda x, y: 0.5 / y),
    "sin": (np.sin, lambda x, y: 1),
    "cos": (np.cos, lambda x, y: 1),
    "tan": (np.tan, lambda x, y: 1 + y * y),
    "atan": (np.arctan, lambda x, y: 1 / (1 + x * x)),
    "sinh": (np.sinh, lambda x, y: abs(y) + 1),
    "cosh": (np.cosh, lambda x, y: y),
    "tanh": (np.tanh, lambda x, y: np.cosh(x) ** -2),
    "asinh": (np.arcsinh, lambda x, y: 1 / np.hypot(1, x)),
    "acosh": (np.arccosh, lambda x, y: 1 / np.sinh(y)),
    "atanh": (np.arctanh, lambda x, y: 1 / (1 - x * x)),
    "erf": (_special("erf"), _gaussian),
    "erfc": (_special("erfc"), _gaussian),
    "erfcx": (_special("erfcx"), lambda x, y: y * np.where(x > 0, 2 / (1 + x), 2 - 2 * x)),
    "gamma": (_special("gamma"), lambda x, y: y * _special("digamma")(x)),
    "loggamma": (_special("loggamma"), lambda x, y: abs(np.log(x)) + 1 / x),
    "expm1_ratio": (_ratio(np.expm1), lambda x, y: y),
    "log1p_ratio": (_ratio(np.log1p), lambda x, y: y / (1 + x)),
    "atan_ratio": (_ratio(np.arctan), lambda x, y: y),
    "if_positive": (lambda x: np.where(x > 0, x, np.nan), lambda x, y: 1),
}


def _carried(error: Any, derivative: Callable[[], Any]) -> Any:
    """Exact arguments are common, and cost nothing."""
    return 0 if isinstance(error, int) else error * abs(derivative())


def _step(name: str, x: Any, dx: Any, z: Any = 0, dz: Any = 0, *_: Any) -> Estimate:
    if name == "negate":
        return -x, dx
    if name in ("add", "subtract"):
        y = x + z if name == "add" else x - z
        return y, abs(y) + dx + dz
    if name == "multiply":
        y = x * z
        carried = _carried(dx, lambda: z) + _carried(dz, lambda: x)
    elif name == "divide":
        y = x / z
        carried = (dx + _carried(dz, lambda: y)) / abs(z)
    elif name == "power":
        y = x**z
        carried = _carried(dx, lambda: z * y / x) + _carried(dz, lambda: y * np.log(x))
    elif name == "polygamma" and x == 0:
        y = _special("digamma")(z)
        carried = 1 + dz * (1 + np.where(z > 0, z, np.nan)) / (z * z)
    elif name in _UNARY:
        function, derivative = _UNARY[name]
        y = function(x)
        carried = _carried(dx, lambda: derivative(x, y))
    else:
        return np.nan, np.nan
    return y, abs(y) + (carried + _UNDERFLOW)


@lru_cache(maxsize=256)
def _constants(program: Program) -> dict[int, Estimate]:
    estimates: dict[int, Estimate] = {}
    for slot, exact in program.constants(128).items():
        value = np.float64(float(exact))
        error = float((exact - float(value)).abs_upper() * 2**53) + _UNDERFLOW
        estimates[slot] = (value, 0 if exact == float(value) else error)
    return estimates


def run_floats(program: Program, points: Floats) -> list[tuple[Floats, Any]]:
    """Each output, in an array of its own, with its error. Silence NumPy's warnings around it."""
    slots: dict[int, Estimate] = {0: (points, 0), **_constants(program)}
    for slot, name, reads in program.steps:
        slots[slot] = _step(name, *[part for k in reads for part in slots[k]])
    return [(np.full(points.shape, slots[k][0]), slots[k][1]) for k in program.outputs]
