"""From a Python function to a graph, by calling it on stand-ins that record what NumPy is asked.

A stand-in has a shape and no value. So whatever needs a value, such as `if` or `math.exp`, ends the
trace with `Untraceable`. So does anything whose meaning a graph cannot keep, such as a change to an
array that shares its memory with another.
"""

import inspect
import math
import operator
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import partial, reduce
from numbers import Real
from typing import Any, NoReturn

import cloudpickle
import numpy as np

from asymptotics.errors import InputError
from asymptotics.formula.arrays import functions
from asymptotics.formula.arrays.graph import (
    MOST_LEVELS,
    Node,
    Shape,
    constant,
    entrywise,
    is_zero,
    rearranged,
    reshape,
    spread,
    where,
)
from asymptotics.formula.arrays.symbolic import operation
from asymptotics.numerics.exact import significant_parts

_MADE: ContextVar[list[weakref.ref["Traced"]]] = ContextVar("made")
MOST_TYPED_DIGITS = 10
MOST_STEPS = 100_000
"""Of NumPy in one trace."""


class Untraceable(BaseException):
    """Its text says why. It is no `Exception`, so that the function being traced cannot hide it."""


@contextmanager
def tracing() -> Iterator[None]:
    """Any error in the block is `Untraceable`, and so is a stand-in that outlives it."""
    token = _MADE.set(made := list[weakref.ref[Traced]]())
    try:
        yield
    except InputError as error:
        raise Untraceable(str(error)) from None
    except Exception as error:
        raise Untraceable(f"it raised {type(error).__name__}: {error}".splitlines()[0]) from None
    finally:
        _MADE.reset(token)
    if any(each() is not None for each in made):
        raise Untraceable("it keeps an array after it has returned")


def node_of(value: Any) -> Node:
    """A float stands for the decimal that it prints as."""
    if isinstance(value, Traced):
        return value.node
    if isinstance(value, list | tuple) and value:
        return functions.stack(list(map(node_of, value)))
    if isinstance(value, Fraction | int):
        return constant(Fraction(value))
    if isinstance(value, Real | np.ndarray | np.generic) and np.asarray(value).dtype.kind in "fiub":
        return constant(np.asarray(value, float))
    raise Untraceable(f"it uses a value of the type {type(value).__name__}")


def is_rounded(number: Fraction) -> bool:
    """Whether a traced constant has so many digits that it stands for another, as 1/3 does."""
    return math.prod(significant_parts(number)) > 10**MOST_TYPED_DIGITS


def surroundings(function: Any) -> bytes:
    """The values that it can reach, other than through its arguments."""
    if isinstance(function, partial):
        return cloudpickle.dumps((function.args, function.keywords)) + surroundings(function.func)
    if not inspect.isfunction(function):
        return cloudpickle.dumps(function)
    reached = inspect.getclosurevars(function)
    own = function.__defaults__, function.__kwdefaults__, vars(function)
    return cloudpickle.dumps((own, reached.nonlocals, reached.globals))


def _refuse(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any) -> NoReturn:
        raise Untraceable(what)

    return refuse


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """Stands for an array of floats, or for one float."""

    dtype = np.dtype(float)

    def __init__(self, node: Node, writeable: bool = True, is_condition: bool = False) -> None:
        self.node, self.writeable, self.is_condition = node, writeable, is_condition
        made = _MADE.get(None)
        if made is None or node.level > MOST_LEVELS or len(made) > MOST_STEPS:
            raise Untraceable("it takes too many operations")
        made.append(weakref.ref(self))

    @property
    def shape(self) -> Shape:
        return self.node.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self.node.size

    @property
    def T(self) -> "Traced":
        return self._view(functions.transpose(self.node))

    __bool__ = _refuse("it chooses by a value, as with if, max or min; np.where can be traced")
    __float__ = __int__ = __index__ = __complex__ = __round__ = item = tolist = _refuse(
        "it needs a Python number, as float and math.exp do; np.exp can be traced"
    )
    __array__ = _refuse("it converts to a plain array, or calls a function that does")
    __str__ = __repr__ = __format__ = _refuse("it prints a value")
    __hash__ = _refuse("it uses a value as a key")

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Traced"]:
        return (self[k] for k in range(len(self)))

    def __getitem__(self, key: Any) -> "Traced":
        return self._view(rearranged(self.node, operator.itemgetter(key)))

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, Traced) and key.shape == self.shape and not node_of(value).shape:
            return self._become(where(key.node, node_of(value), self.node))
        places = np.arange(self.size).reshape(self.shape)
        new = reshape(spread(node_of(value), np.shape(places[key])), (np.size(places[key]),))
        places[key] = self.size + np.arange(new.size).reshape(np.shape(places[key]))
        both = functions.concatenate([reshape(self.node, (self.size,)), new])
        return self._become(rearranged(both, operator.itemgetter(places)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _METHODS:
            raise Untraceable(f"it uses the attribute {name} of an array")
        return partial(_applied, name, _METHODS[name], self)

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **named: Any) -> "Traced":
        (out,), name = named.pop("out", (None,)), ufunc.__name__
        if method != "__call__" or named or name not in {*_UFUNCS, *_LOGICAL, *functions.FUNCTIONS}:
            raise Untraceable(f"it calls {name} in a way that cannot be traced")
        conditions = all(map(_is_condition, args))
        name = (
            {"add": "logical_or", "multiply": "logical_and"}.get(name, name) if conditions else name
        )
        if conditions != (name in _LOGICAL) and name not in _COMPARISONS:
            raise Untraceable(f"it takes {name} of {'conditions' if conditions else 'numbers'}")
        make = _LOGICAL.get(name) or _UFUNCS.get(name) or functions.FUNCTIONS[name].make
        made, is_condition = make(*map(node_of, args)), name in (*_LOGICAL, *_COMPARISONS)
        if out is None or (isinstance(out, Traced) and not out.shape):  # a number is not changed
            return Traced(made, is_condition=is_condition)
        if not isinstance(out, Traced):
            raise Untraceable("it changes in place an array that it made with no help from w")
        out._become(made, is_condition)
        return out

    def __array_function__(self, function: Any, _: Any, args: Any, named: Any) -> Any:
        if function.__name__ not in _FUNCTIONS:
            raise Untraceable(f"it calls {function.__module__}.{function.__name__}")
        return _applied(function.__name__, _FUNCTIONS[function.__name__], *args, **named)

    def _view(self, node: Node) -> "Traced":
        """In NumPy the two may share their memory, so from here neither may be changed."""
        self.writeable = self.writeable and not node.shape
        return Traced(node, False, self.is_condition)

    def _become(self, node: Node, is_condition: bool = False) -> None:
        if self.is_condition and not is_condition:
            raise Untraceable("it puts numbers in an array of conditions")
        if not self.writeable:
            raise Untraceable("it changes in place an array that is read-only or has a view")
        self.node = spread(node, self.shape)


def _is_condition(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_condition, value))
    return value.is_condition if isinstance(value, Traced) else np.asarray(value).dtype == bool


def _applied(name: str, function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
    """Of conditions most functions give conditions, which NumPy adds as `or`."""
    if name not in _OF_CONDITIONS and _is_condition(args[1:] if name == "where" else args):
        raise Untraceable(f"it takes {name} of conditions")
    return function(*args, **named)


_MOVES = ("reshape", "ravel", "transpose", "roll", "flip", "squeeze", "expand_dims")
_OF_CONDITIONS = {*_MOVES, "sum", "mean", "copy", "astype", "shape", "size", "ndim"}
_COMPARISONS = {
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"equal": "==", "not_equal": "!="},
}
_LOGICAL: Mapping[str, Callable[..., Node]] = {
    **dict.fromkeys(("logical_and", "bitwise_and"), partial(operation, "And")),
    **dict.fromkeys(("logical_or", "bitwise_or"), partial(operation, "Or")),
    **dict.fromkeys(("logical_not", "invert"), is_zero),
}
_UFUNCS: Mapping[str, Callable[..., Node]] = {
    **{name: partial(operation, sign) for name, sign in _COMPARISONS.items()},
    **{name: partial(entrywise, name) for name in ("add", "subtract", "multiply", "divide")},
    "absolute": partial(entrywise, "Abs"),
    "positive": lambda a: a,
    "reciprocal": lambda a: constant(1) / a,
    "floor_divide": lambda a, b: entrywise("floor", a / b),
    "ceil": lambda a: -entrywise("floor", -a),
    "hypot": lambda a, b: entrywise("root", a * a + b * b),
    "exp2": lambda a: entrywise("power", 2, a),
    "log_ndtr": lambda a: entrywise("log", functions.FUNCTIONS["ndtr"].make(a)),
}


def _of_nodes(make: Callable[..., Node]) -> Callable[..., Traced]:
    return lambda *args: Traced(make(*(None if x is None else node_of(x) for x in args)))


def _reducing(make: Callable[[Node, Any], Node]) -> Callable[..., Traced]:
    """`make` takes the array and its axes, or None for all."""

    def function(a: Any, axis: Any = None, keepdims: bool = False) -> Traced:
        array = node_of(a)
        found = make(array, axes := None if axis is None else np.atleast_1d(axis).tolist())
        gone = {k % len(array.shape) for k in (range(a.ndim) if axes is None else axes)}
        kept = tuple(1 if k in gone else size for k, size in enumerate(array.shape))
        return Traced(reshape(found, kept) if keepdims else found)

    return function


def _norm(x: Any, ord: Any = None, axis: int | None = None, keepdims: bool = False) -> Traced:
    if ord not in (None, "fro") and axis is None and node_of(x).shape[1:]:
        raise Untraceable("it takes a norm of a matrix other than Frobenius's")
    order = None if ord in (None, "fro") else functions.INFINITY if ord == np.inf else ord
    along = None if axis is None else constant(axis)
    make = partial(functions.norm, order=None if order is None else node_of(order), axis=along)
    return _reducing(lambda a, _: make(a))(x, axis, keepdims)


def _moving(function: Callable[..., Any]) -> Callable[..., Traced]:
    def moved(a: Traced, *args: Any, **named: Any) -> Traced:
        return a._view(rearranged(a.node, lambda entries: function(entries, *args, **named)))

    return moved


def _filled(value: int) -> Callable[..., Traced]:
    return lambda a, dtype=float: _as_floats(Traced(spread(value, a.shape)), dtype)


def _clip(a: Any, min: Any = None, max: Any = None, **named: Any) -> Traced:
    return _of_nodes(functions.clip)(a, named.pop("a_min", min), named.pop("a_max", max), *named)


def _dot(a: Node, b: Node) -> Node:
    return functions.matmul(a, b) if a.shape and b.shape else a * b


def _as_floats(a: Traced, dtype: Any = float) -> Traced:
    if np.dtype(dtype) != np.float64:
        raise Untraceable(f"it converts to {np.dtype(dtype)}")
    return Traced(a.node)


_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "sum": _reducing(functions.total),
    "mean": _reducing(functions.mean),
    **dict.fromkeys(("max", "amax"), _reducing(functions.largest)),
    **dict.fromkeys(("min", "amin"), _reducing(functions.smallest)),
    "prod": lambda a: reduce(operator.mul, np.ravel(a)),
    "norm": _norm,
    "dot": _of_nodes(_dot),
    "vdot": _of_nodes(functions.inner),
    "outer": _of_nodes(functions.outer),
    "diag": _of_nodes(functions.diagonal),
    "where": _of_nodes(where),
    "clip": _clip,
    "copy": lambda a: Traced(a.node, is_condition=a.is_condition),
    "zeros_like": _filled(0),
    "ones_like": _filled(1),
    "shape": operator.attrgetter("shape"),
    "size": operator.attrgetter("size"),
    "ndim": operator.attrgetter("ndim"),
    "concatenate": lambda parts: Traced(functions.concatenate(list(map(node_of, parts)))),
    "stack": lambda parts: Traced(node_of(parts)),
    **{name: _moving(getattr(np, name)) for name in _MOVES},
}
_METHODS: Mapping[str, Callable[..., Any]] = {
    **{name: _FUNCTIONS[name] for name in ("sum", "mean", "max", "min", "dot", "clip", "copy")},
    **{name: _moving(getattr(np.ndarray, name)) for name in ("reshape", "ravel", "transpose")},
    "flatten": lambda a: Traced(reshape(a.node, (a.size,))),
    "astype": _as_floats,
}
