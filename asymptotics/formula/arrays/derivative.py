"""Gradients in reverse mode, and one formula on many points at once. Both give new graphs."""

from collections.abc import Mapping, Sequence

from asymptotics.errors import InputError
from asymptotics.formula.arrays.functions import sigmoid
from asymptotics.formula.arrays.graph import (
    ENTRYWISE,
    RELATIONS,
    SMOOTH,
    Node,
    contract,
    depending,
    entrywise,
    is_zero,
    ordered,
    put,
    reduced,
    reshape,
    rewritten,
    spread,
    take,
    where,
)
from asymptotics.formula.arrays.symbolic import X, from_sympy, slope_of

_LEVEL = {*RELATIONS, "sign", "floor"}
"""The operations whose slope is 0 wherever they have one."""
_POINTS = -1
"""The label of the axis that runs over the points."""


def gradients(output: Node, weights: Node, sources: Sequence[Node]) -> list[Node]:
    """Of the sum of `weights` times `output`, in each source, with the weights held fixed."""
    varying, found = depending([output], sources), {output: weights}
    for each in reversed(ordered([output])):
        if each not in found or each in sources or each.op in _LEVEL:
            continue
        for k, arg in enumerate(each.args):
            if arg in varying and not (each.op == "ITE" and k == 0):
                part = _pulled_back(each, k, found[each])
                found[arg] = found[arg] + part if arg in found else part
    return [found.get(source) or spread(0, source.shape) for source in sources]


def _pulled_back(result: Node, k: int, weights: Node) -> Node:
    """The weights of argument k, from those of the result."""
    arg = result.args[k]
    if result.op in ENTRYWISE:
        return _summed_to(spread(_times_slope(result, k, weights), result.shape), arg)
    match result.op:
        case "reshape":
            return reshape(weights, arg.shape)
        case "take":
            return put(weights, result.detail, arg.shape[0])
        case "put":
            return take(weights, result.detail)
        case "contract":
            return _restored(result, k, weights)
        case "largest":
            own, kept = result.detail
            attains = entrywise("==", arg, _restored(result, 0, result))
            return attains * _restored(result, 0, weights / contract(kept, (attains, own)))
    name = "the spectral norm" if result.op == "top" else result.op
    raise InputError(f"it needs the derivative of {name}, which is not available")


def _times_slope(result: Node, k: int, weights: Node) -> Node:
    arg, first, last = result.args[k], result.args[0], result.args[-1]
    other = first if k else last
    match result.op:
        case "add" | "copy":
            return weights
        case "subtract":
            return -weights if k else weights
        case "negate":
            return -weights
        case "multiply":
            return weights * other
        case "divide" | "quotient":
            return entrywise(result.op, -(weights * result) if k else weights, last)
        case "power" if k:
            return weights * result * entrywise("log", first)
        case "power":
            return weights * last * entrywise("power", first, last - 1)
        case "root":
            return where(is_zero(arg), 0, weights / (result * 2))
        case "Abs":
            return weights * entrywise("sign", arg)
        case "Max" | "Min":
            wins = arg > other if result.op == "Max" else arg < other
            return weights * (wins + entrywise("==", arg, other) / 2)
        case "ITE":
            return where(first, weights, 0) if k == 1 else where(first, 0, weights)
        case "softplus":
            return weights * sigmoid(arg)
    assert result.op in SMOOTH
    return weights * from_sympy(slope_of(result.op), {X: arg})


def _summed_to(weights: Node, arg: Node) -> Node:
    """Over the axes along which the argument was repeated."""
    padded = (1,) * (len(weights.shape) - len(arg.shape)) + arg.shape
    repeated = [k for k, size in enumerate(padded) if size != weights.shape[k]]
    return reshape(reduced(weights, repeated), arg.shape)


def _restored(result: Node, k: int, weights: Node) -> Node:
    """The weights, times the other argument if there is one, on the axes of argument k."""
    *labels, kept = result.detail
    others = [pair for j, pair in enumerate(zip(result.args, labels, strict=True)) if j != k]
    present = {*kept, *(label for _, own in others for label in own)}
    found = contract(tuple(x for x in labels[k] if x in present), (weights, kept), *others)
    shape = result.args[k].shape
    sizes = (size if x in present else 1 for x, size in zip(labels[k], shape, strict=True))
    return spread(reshape(found, tuple(sizes)), shape)


def on_many(output: Node, many: Mapping[Node, Node]) -> Node:
    """The output where each key takes many values: those along the last axis of its entry in
    `many`. The result has that axis too. It comes last so that the innermost loops are long."""
    count, varying = next(iter(many.values())).shape[-1], depending([output], many)

    def change(old: Node, args: list[Node]) -> Node | None:
        if old in many or old not in varying:
            return many.get(old)
        varies = [arg in varying for arg in old.args]
        match old.op:
            case "copy":
                return spread(args[0], (*old.shape, count))
            case "reshape":
                return reshape(args[0], (*old.shape, count))
            case "take":
                return take(args[0], old.detail)
            case "put":
                return put(args[0], old.detail, old.shape[0])
            case "contract" | "largest":
                *labels, kept = old.detail
                labels = [(*x, _POINTS) if v else x for x, v in zip(labels, varies, strict=True)]
                return contract((*kept, _POINTS), *zip(args, labels, strict=True), op=old.op)
        if old.op not in ENTRYWISE:
            raise InputError(f"{old.op} cannot be taken of what depends on the point")
        pairs = zip(args, varies, strict=True)
        return entrywise(old.op, *(x if v or not x.shape else _padded(x) for x, v in pairs))

    (found,) = rewritten([output], change)
    return found if output in varying else spread(_padded(found), (*output.shape, count))


def _padded(a: Node) -> Node:
    return reshape(a, (*a.shape, 1))
