"""A formula of arrays, as a graph. Shapes broadcast as in NumPy, and constants are exact.

Equal nodes are one object, so `is` compares formulas and a shared part is computed once. There are
few operations, and every function of the language is made of them:

    input, constant     a named array; a Fraction or a `FixedArray`
    those of ENTRYWISE  entry by entry, under the names that `operations.py` uses
    reshape             the same entries, in C order
    contract, largest   a sum of products, or a maximum, over the axes that the result lacks
    take, put           out[i] = a[index[i]], and its transpose
    polar, top          a matrix's polar factor, and its largest singular value
    outside             a value that the caller supplies from the arguments, such as a gradient
"""

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

Shape: TypeAlias = tuple[int, ...]
Labels: TypeAlias = tuple[int, ...]
"""A number for each axis of an array. Axes with the same number run together."""
Operand: TypeAlias = "Node | Fraction | int"

MOST_NODES, MOST_LEVELS = 2000, 200
"""Of a user's formula: its operations, and the longest chain of them."""
MOST_ENTRIES, MOST_AXES = 64_000_000, 6
"""Of one array."""
MOST_MOVED = 4_000_000
"""Of the entries of an array that is indexed, since each gets a place in a table."""
MOST_BITS = 3400
"""Of a constant's numerator or denominator: about a thousand digits."""
MOST_PRODUCTS = 16
"""The largest whole power that is written as products."""

SMOOTH = frozenset({
    "exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh",
    "asinh", "acosh", "atanh", "erf", "erfc", "softplus", "gamma", "loggamma",
})  # fmt: skip
RELATIONS = frozenset({"<", "<=", "=="})
ENTRYWISE = frozenset({
    *SMOOTH, *RELATIONS, "add", "subtract", "multiply", "divide", "negate", "power", "Abs", "Max",
    "Min", "sign", "floor", "ITE", "copy", "quotient", "root", "shifted", "excess",
})  # fmt: skip
"""`quotient` is a division with 0/0 = 0, and `root` a square root with the slope 0 at 0. The last
two belong to `ranges.py`."""

_EXACT: Mapping[str, Callable[..., Any]] = {
    **{"add": operator.add, "subtract": operator.sub, "multiply": operator.mul},
    **{"divide": operator.truediv, "negate": operator.neg, "Abs": abs, "Max": max, "Min": min},
    **{"<": operator.lt, "<=": operator.le, "==": operator.eq, "floor": math.floor},
    "sign": lambda x: (x > 0) - (x < 0),
}
_ZERO_AT_ZERO = {"sqrt", "root", "negate", "Abs", "sign", "copy"}


class ShapeError(InputError):
    """The arguments of an operation do not fit it."""


class FixedArray:
    """An array that is part of a formula. Two with equal entries are equal."""

    def __init__(self, array: Array) -> None:
        self.array = np.array(array)
        self._key = self.array.shape, self.array.dtype.str, self.array.tobytes()

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FixedArray) and self._key == other._key


class Node:
    """Made only by the functions of this module."""

    __slots__ = ("__weakref__", "args", "detail", "level", "op", "shape")

    def __init__(self, op: str, args: tuple["Node", ...], shape: Shape, detail: Any) -> None:
        self.op, self.args, self.shape, self.detail = op, args, shape, detail
        self.level: int = 1 + max((arg.level for arg in args), default=0)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def number(self) -> Fraction | None:
        """The value of all its entries, if that is a constant."""
        source = self.args[0] if self.op == "copy" else self
        return source.detail if isinstance(source.detail, Fraction) else None

    def __reduce__(self) -> tuple[Any, ...]:
        return node, (self.op, self.args, self.shape, self.detail)

    def __add__(self, other: Operand) -> "Node":
        return entrywise("add", self, other)

    def __sub__(self, other: Operand) -> "Node":
        return entrywise("subtract", self, other)

    def __mul__(self, other: Operand) -> "Node":
        return entrywise("multiply", self, other)

    def __truediv__(self, other: Operand) -> "Node":
        return entrywise("divide", self, other)

    def __neg__(self) -> "Node":
        return entrywise("negate", self)

    def __lt__(self, other: Operand) -> "Node":
        return entrywise("<", self, other)

    def __gt__(self, other: Operand) -> "Node":
        return entrywise("<", other, self)


_NODES: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


def node(op: str, args: Sequence[Node], shape: Sequence[int], detail: Hashable = None) -> Node:
    made = Node(op, tuple(args), tuple(map(int, shape)), detail)
    if made.size > MOST_ENTRIES or len(made.shape) > MOST_AXES:
        raise ShapeError(
            f"an array has the shape {shown(made.shape)}, and the limits are "
            f"{MOST_ENTRIES:,} entries and {MOST_AXES} axes"
        )
    return _NODES.setdefault((op, tuple(map(id, args)), made.shape, detail), made)


def shown(shape: Shape) -> str:
    return " × ".join(map(str, shape)) or "one number"


def variable(name: str, shape: Shape = ()) -> Node:
    return node("input", (), shape, name)


def constant(value: "Operand | Array") -> Node:
    """An array's floats stand for the decimals that they print as."""
    if isinstance(value, Node):
        return value
    if isinstance(value, np.ndarray):
        if not (value.size and np.isfinite(value).all()):
            raise InputError("a constant is empty, or is not finite")
        if (value == value.flat[0]).all():
            return spread(Fraction(repr(float(value.flat[0]))), value.shape)
        return node("constant", (), value.shape, FixedArray(value.astype(float)))
    number = Fraction(value)
    if max(number.numerator.bit_length(), number.denominator.bit_length()) > MOST_BITS:
        raise InputError("a constant has more than 1,000 digits")
    return node("constant", (), (), number)


def spread(value: Operand, shape: Shape) -> Node:
    """Repeated to fill a shape."""
    if (a := constant(value)).shape == shape:
        return a
    if _common_shape([a.shape, shape]) != shape:
        raise ShapeError(f"an array of shape {shown(a.shape)} does not fit in {shown(shape)}")
    return node("copy", (a if a.number is None else constant(a.number),), shape)


def entrywise(op: str, *operands: Operand) -> Node:
    args = [constant(each) for each in operands]
    shape = _common_shape([arg.shape for arg in args])
    if (simpler := _simplified(op, args)) is not None:
        return spread(simpler, shape)
    return node(op, args, shape)


def _common_shape(shapes: list[Shape]) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(dict.fromkeys(shown(shape) for shape in shapes if shape))
        raise ShapeError(f"the shapes {listed} do not fit together") from None


def _simplified(op: str, args: list[Node]) -> "Operand | None":
    numbers = [arg.number for arg in args]
    first, last = numbers[0], numbers[-1]
    if first == 0 and (op in _ZERO_AT_ZERO or op == "quotient"):
        return 0
    if op in ("divide", "quotient") and last == 0:
        raise InputError("it divides by zero")
    if op in _EXACT and None not in numbers:
        return Fraction(_EXACT[op](*numbers))
    match op:
        case "add" | "subtract" if last == 0:
            return args[0]
        case "add" | "subtract" if first == 0:
            return args[1] if op == "add" else -args[1]
        case "multiply" | "divide" if first == 0 or last == 0:
            return 0
        case "multiply" | "divide" | "quotient" if last == 1:
            return args[0]
        case "multiply" if first == 1:
            return args[1]
        case "negate" if args[0].op == "negate":
            return args[0].args[0]
        case "sqrt" | "power" if first == 1:
            return 1
        case "ITE" if first is not None or args[1] is args[2]:
            return args[1] if first else args[2]
        case "power" if last is not None:
            return _power(args[0], last)
        case "power" if args[0].op == "exp" and args[0].args[0].number == 1:
            return entrywise("exp", args[1])
    return None


def _power(base: Node, exponent: Fraction) -> "Operand | None":
    if exponent < 0:
        return constant(1) / entrywise("power", base, -exponent)
    if exponent == Fraction(1, 2):
        return entrywise("sqrt", base)
    if exponent.denominator > 1 or exponent > (MOST_PRODUCTS if base.number is None else 1000):
        return None
    if base.number is not None and abs(base.number) in (0, 1):
        return base.number ** int(exponent)
    if exponent < 2:
        return base if exponent else 1
    half = exponent // 2
    lower = entrywise("power", base, half)
    return lower * (entrywise("power", base, half + 1) if exponent % 2 else lower)


def where(condition: Node, then: Operand, otherwise: Operand) -> Node:
    return entrywise("ITE", condition, then, otherwise)


def is_zero(a: Node) -> Node:
    return entrywise("==", a, 0)


def reshape(a: Node, shape: Shape) -> Node:
    if math.prod(shape) != a.size:
        raise ShapeError(f"an array of shape {shown(a.shape)} cannot take the shape {shown(shape)}")
    if a.number is not None:
        return spread(a.number, shape)
    a = a.args[0] if a.op == "reshape" else a
    return a if a.shape == shape else node("reshape", (a,), shape)


def contract(result: Labels, *terms: tuple[Node, Labels], op: str = "contract") -> Node:
    """Of one array or of two, as `numpy.einsum`. No array has a label twice."""
    args, labels = zip(*terms, strict=True)
    sizes = {k: size for arg, own in terms for k, size in zip(own, arg.shape, strict=True)}
    shape = tuple(sizes[k] for k in result)
    if any(arg.number == 0 for arg in args):
        return spread(0, shape)
    if labels == (result,):
        return args[0]
    if len(terms) == 2 and not all(labels):
        (factor, _), other = sorted(terms, key=lambda term: len(term[1]))
        return contract(result, other) * factor
    renamed = {k: place for place, k in enumerate(sizes)}
    detail = tuple(tuple(renamed[k] for k in each) for each in (*labels, result))
    return node(op, args, shape, detail)


def reduced(a: Node, axes: Iterable[int] | None = None, op: str = "contract") -> Node:
    """The sum over these axes, by default all; or with the `op` "largest" the maximum."""
    every = tuple(range(len(a.shape)))
    axes = every if axes is None else tuple(axes)
    if wrong := [axis for axis in axes if not -len(every) <= axis < len(every)]:
        raise ShapeError(f"an array of shape {shown(a.shape)} has no axis {wrong[0]}")
    gone = {every[axis] for axis in axes}
    return contract(tuple(k for k in every if k not in gone), (a, every), op=op)


def take(a: Node, indices: range | FixedArray) -> Node:
    """Along the first axis. A range has the step 1."""
    if indices == range(a.shape[0]):
        return a
    count = len(indices if isinstance(indices, range) else indices.array)
    if a.number is not None:
        return spread(a.number, (count, *a.shape[1:]))
    return node("take", (a,), (count, *a.shape[1:]), indices)


def put(a: Node, indices: range | FixedArray, length: int) -> Node:
    """Zeros of this length, with a[i] added at indices[i]."""
    if a.number == 0:
        return spread(0, (length, *a.shape[1:]))
    return a if indices == range(length) else node("put", (a,), (length, *a.shape[1:]), indices)


def require_movable(count: int) -> None:
    if count > MOST_MOVED:
        raise ShapeError(f"it picks among {count:,} entries, and the limit is {MOST_MOVED:,}")


def rearranged(a: Node, move: Callable[[Array], Any]) -> Node:
    """The entries of `a`, placed as a NumPy function that only moves entries places them."""
    require_movable(a.size)
    try:
        places = np.asarray(move(np.arange(a.size).reshape(a.shape)))
    except (IndexError, ValueError) as error:
        raise ShapeError(f"on an array of shape {shown(a.shape)}, {error}") from None
    if not (flat := places.ravel()).size:
        raise ShapeError("it takes no entry of an array")
    in_order = (np.diff(flat) == 1).all()
    indices = range(flat[0], flat[-1] + 1) if in_order else FixedArray(flat)
    return reshape(take(reshape(a, (a.size,)), indices), places.shape)


def outside(name: str, args: Sequence[Node], shape: Shape) -> Node:
    return node("outside", args, shape, name)


def ordered(outputs: Iterable[Node]) -> list[Node]:
    """Every node that these are made of, each after its arguments."""
    found: dict[Node, None] = {}
    waiting = list(outputs)[::-1]
    while waiting:
        if missing := [arg for arg in waiting[-1].args if arg not in found]:
            waiting += reversed(missing)
        else:
            found[waiting.pop()] = None
    return list(found)


def depending(outputs: Iterable[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those parts of the outputs that are made from them."""
    found = set(sources)
    for each in ordered(outputs):
        if not found.isdisjoint(each.args):
            found.add(each)
    return found


def with_args(a: Node, args: Sequence[Node]) -> Node:
    """The same operation on other arguments of the same shapes."""
    if tuple(args) == a.args:
        return a
    if a.op == "copy":  # one with a detail is a mark, and stays
        return node("copy", args, a.shape, a.detail) if a.detail else spread(args[0], a.shape)
    if a.op in ENTRYWISE:
        return entrywise(a.op, *args)
    if a.op == "reshape":
        return reshape(args[0], a.shape)
    if a.op != "outside" and any(arg.number == 0 for arg in args):
        return spread(0, a.shape)
    return node(a.op, args, a.shape, a.detail)


def rewritten(
    outputs: Sequence[Node], change: Callable[[Node, list[Node]], Node | None]
) -> list[Node]:
    """`change` is given each node with its new arguments, and gives None to leave it as it is."""
    new: dict[Node, Node] = {}
    for each in ordered(outputs):
        args = [new[arg] for arg in each.args]
        new[each] = change(each, args) or with_args(each, args)
    return [new[each] for each in outputs]


def substituted(outputs: Sequence[Node], values: Mapping[Node, Operand]) -> list[Node]:
    def change(old: Node, _: list[Node]) -> Node | None:
        return spread(values[old], old.shape) if old in values else None

    return rewritten(outputs, change)


def within_limits(outputs: Iterable[Node]) -> None:
    nodes = ordered(outputs)
    if len(nodes) > MOST_NODES or max(each.level for each in nodes) > MOST_LEVELS:
        raise InputError(
            f"it is past the limits of {MOST_NODES:,} operations, and {MOST_LEVELS} in a chain"
        )
