"""What can be read from a graph without running it."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from fractions import Fraction

from asymptotics.formula.arrays.graph import MOST_PRODUCTS, RELATIONS, Node, depending, ordered

MODERATE = Fraction(10**50)
"""A few products of numbers between this and its inverse stay within the range of float64."""
NEAR_IDENTITY = frozenset(
    {"sin", "tan", "atan", "sinh", "tanh", "asinh", "atanh", "expm1", "log1p"}
)
"""The functions that are x to first order."""

LINEAR = {"add", "subtract", "negate", "copy", "reshape", "take", "put"}
_OF_DEGREE_ONE = {*LINEAR, "Abs", "Max", "Min", "largest", "top"}
_KINKED = {"Abs", "Max", "Min", "largest", "sign", "floor", *RELATIONS}


def degree(output: Node, sources: Iterable[Node]) -> Fraction | None:
    """L, if multiplying all the sources by c > 0 multiplies the output by c^L."""
    found: dict[Node, Fraction | None] = dict.fromkeys(sources, Fraction(1))
    for each in ordered([output]):
        if each not in found:
            found[each] = _degree(each, found)
    return found[output]


def _degree(result: Node, known: Mapping[Node, Fraction | None]) -> Fraction | None:
    degrees = [d for arg in result.args if (d := known[arg]) is not None]
    if len(degrees) < len(result.args):
        return None
    if not any(degrees):
        return Fraction(0)
    terms = result.args[1:] if result.op == "ITE" else result.args
    common, *others = {known[arg] for arg in terms if arg.number != 0}  # zero has every degree
    match result.op:
        case "multiply" | "contract":
            return sum(degrees, Fraction(0))
        case "divide" | "quotient":
            return degrees[0] - degrees[1]
        case "sqrt" | "root":
            return degrees[0] / 2
        case "power" if (exponent := result.args[1].number) is not None:
            return degrees[0] * exponent
    if others:
        return None
    if result.op in ("sign", "polar", *RELATIONS):
        return Fraction(0)
    return common if result.op in (*_OF_DEGREE_ONE, "ITE") else None


def is_polynomial(output: Node, sources: Iterable[Node], others: Iterable[Node] = ()) -> bool:
    """Whether it is made from the sources, and from some `others` of its parts, by sums and
    products alone."""
    leaves = {*sources, *others}
    varying, found = depending([output], leaves), set(leaves)
    for each in ordered([output]):
        exponent = each.args[1].number if each.op == "power" else None
        is_product = each.op in ("multiply", "contract") or (
            exponent is not None and exponent >= 0 and exponent.denominator == 1
        )
        is_scaled = each.op == "divide" and each.args[1] not in varying
        if each not in varying or (
            (each.op in LINEAR or is_product or is_scaled) and found.issuperset(each.args)
        ):
            found.add(each)
    return output in found


def norms_of_linear_maps(output: Node, sources: Sequence[Node]) -> list[Node]:
    """Its parts that are roots of sums of squares of what is linear in the sources."""

    def is_norm(root: Node) -> bool:
        square = root.args[0]
        if square.op == "contract" and len(square.args) == 1:
            square = square.args[0]
        is_inner = square.op == "contract" and square.detail[0] == square.detail[1]
        is_square = (is_inner or square.op == "multiply") and square.args[0] is square.args[1]
        return is_square and degree(root, sources) == 1 and is_polynomial(square, sources)

    return [x for x in ordered([output]) if x.op in ("root", "sqrt") and is_norm(x)]


def has_kinks(output: Node, sources: Iterable[Node]) -> bool:
    """Whether it may fail to be smooth in the sources, other than where a norm is zero."""
    return any(each.op in _KINKED for each in depending([output], sources))


def vanishing(outputs: Iterable[Node], sources: Iterable[Node]) -> set[Node]:
    """The parts that may be too small for float64 if the sources are. A part that can stay at
    exactly zero counts, since a sum with it is as small as its other term."""
    found = set(sources)
    for each in ordered(outputs):
        small = [arg in found for arg in each.args]
        if _may_stay_zero(each):
            vanishes = True
        elif each.op in ("multiply", "contract", "Min", "ITE"):
            vanishes = any(small[each.op == "ITE" :])
        elif each.op in ("divide", "quotient", "power", "sqrt", "root", "erf", *NEAR_IDENTITY):
            vanishes = small[0]
        elif each.op == "Max":
            vanishes = any(small) and all(x in found or (x.number or 0) <= 0 for x in each.args)
        elif each.op in _OF_DEGREE_ONE:
            vanishes = all(arg in found or arg.number == 0 for arg in each.args)
        else:
            vanishes = each.op == "exp" or 0 < _size(each) < 1 / MODERATE
        if vanishes:
            found.add(each)
    return found


def _may_stay_zero(a: Node) -> bool:
    if a.op in ("ITE", "Max", "Min"):
        return any(arg.number == 0 for arg in a.args)
    return a.op == "floor"


def _size(a: Node) -> Fraction:
    """Of a constant; 0 for anything else."""
    return abs(a.number) if a.number else Fraction(0)


class Magnified(IntEnum):
    """How much of a vanishing array a formula can make large again."""

    NOTHING = 0
    WHOLE = 1
    """Its largest entries, as in v/norm(v)."""
    ENTRIES = 2
    """Each entry, however small beside the others, as in sign(v)."""


def magnified(outputs: Iterable[Node], small: set[Node]) -> Magnified:
    """`small` are the parts that are `vanishing`."""
    return max(_magnified(each, small) for each in ordered(outputs))


def _may_be_huge(a: Node) -> bool:
    """Whether it may pass the range of float64 while w and t are within it."""
    if a.op == "power":
        base, exponent = (arg.number for arg in a.args)
        return abs(exponent) > MOST_PRODUCTS if exponent else base is None or abs(base) > 1
    return a.op in ("exp", "expm1", "sinh", "cosh")


def _magnified(result: Node, small: set[Node]) -> Magnified:
    op, args = result.op, result.args
    if _size(result) > MODERATE or (op == "polar" and args[0] in small):
        return Magnified.WHOLE
    if _may_be_huge(result):
        return Magnified.ENTRIES if result.size > 1 else Magnified.WHOLE
    if op in RELATIONS and all(arg in small or arg.number == 0 for arg in args):
        decisive = min((arg for arg in args if arg in small), key=lambda arg: arg.size)
    elif op in ("divide", "quotient"):
        decisive = args[1]
    elif op in ("sign", "log", "ITE") or (op == "power" and (args[1].number or 0) < 0.5):
        decisive = args[0]
    else:
        return Magnified.NOTHING
    if decisive not in small:
        return Magnified.NOTHING
    return Magnified.ENTRIES if decisive.size > 1 else Magnified.WHOLE
