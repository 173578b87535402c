"""A module of `torch.nn` as a model: its operations become a graph, and its weights the start.

PyTorch records the module as a list of its own basic operations, on one point with a batch axis of
length 1. Those that only move entries are run by PyTorch itself, on the entries' numbers.
"""

import copy
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from asymptotics.errors import InputError
from asymptotics.formula.arrays import functions, graph
from asymptotics.formula.arrays.graph import Node, constant, entrywise, rearranged, reshape, where
from asymptotics.formula.arrays.tracing import node_of

MOVES = {
    *("view", "_unsafe_view", "reshape", "t", "transpose", "permute", "squeeze", "unsqueeze"),
    *("expand", "slice", "select", "flip", "roll", "cat", "stack", "repeat", "unfold", "diagonal"),
    *("narrow", "clone", "detach", "alias", "copy", "slice_scatter", "select_scatter", "index"),
    *("constant_pad_nd", "index_select", "new_empty", "new_zeros", "zeros_like", "lift_fresh"),
    "empty_like",
}
AS_IN_A_FORMULA = (
    *("relu", "leaky_relu", "abs", "sqrt", "exp", "log", "tanh", "sigmoid", "sin", "cos", "pow"),
    "clamp",
)
JITTER, DIFFERENCE, AGREEMENT = 0.1, 1e-8, 1e-4
"""For the check against PyTorch: the move from the start, the step, and the relative tolerance."""
_OTHER_GRADIENT = (
    "the module's gradient is not that of its score, as with detach, no_grad or a hook; "
    "to hold a parameter fixed, use requires_grad_(False)"
)


def is_torch_module(value: Any) -> bool:
    return any(kind.__module__ == "torch.nn.modules.module" for kind in type(value).__mro__)


def has_gradient_hooks(tensors: Iterable[Any]) -> bool:
    return any(x._backward_hooks or x._post_accumulate_grad_hooks for x in tensors)


class TorchModel:
    """Of a copy of the module. What needs no gradient is a constant."""

    def __init__(self, module: Any) -> None:
        if has_gradient_hooks(module.parameters()):
            raise InputError(_OTHER_GRADIENT)  # a copy would lose them
        self._module = copy.deepcopy(module).cpu().double()
        self.start = {k: x.detach() for k, x in self._module.named_parameters() if x.requires_grad}
        if not self.start:
            raise InputError("the module has no parameter that needs a gradient")

    def graph(self, x: Node, parameters: Sequence[Node]) -> Node:
        recorded = self._recorded(x.size)
        inputs, values = iter([reshape(x, (1, x.size)), *parameters]), dict[Any, Any]()
        for step in recorded.graph.nodes:
            args, named = _resolved(step.args, values), _resolved(dict(step.kwargs), values)
            match step.op:
                case "placeholder":
                    values[step] = next(inputs)
                case "get_attr":
                    values[step] = getattr(recorded, step.target)
                case "call_function":
                    values[step] = _applied(step.target, args, named)
        if not isinstance(score := args[0], Node):
            raise InputError("the module must return one tensor that depends on the point")
        self._check_training(x.size)
        return score

    def _score(self, x: Any, *weights: Any) -> Any:
        import torch

        named = dict(zip(self.start, weights, strict=True))
        return torch.func.functional_call(self._module, named, (x,))

    def _check_training(self, width: int) -> None:
        """That PyTorch trains the function that was recorded, at random points and weights."""
        import torch

        draw = partial(torch.randn, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
        points, ways = draw(3, width), [draw(x.shape) for x in self.start.values()]
        weights = [x + JITTER * draw(x.shape) for x in self.start.values()]
        with torch.no_grad():
            alone = torch.cat([self._score(x[None], *weights).ravel() for x in points])
            try:
                together = self._score(points, *weights).reshape(alone.shape)
            except Exception:  # it takes one point at a time
                together = alone
        if not torch.allclose(together, alone, AGREEMENT, equal_nan=True):
            raise InputError("the module's score of a point depends on the rest of its batch")

        def along(step: Any) -> Any:
            moved = (x + step * way for x, way in zip(weights, ways, strict=True))
            return self._score(points[:1], *moved).ravel()

        slopes = torch.autograd.functional.jacobian(along, torch.zeros((), dtype=torch.float64))
        with torch.no_grad():  # a kink may lie on one side
            sides = torch.stack([(along(h) - along(0)) / h for h in (DIFFERENCE, -DIFFERENCE)])
        room = AGREEMENT * (sides.abs().max() + alone.abs().max())
        if ((sides - slopes).abs().amin(0) > room).any():
            raise InputError(_OTHER_GRADIENT)

    def _recorded(self, width: int) -> Any:
        import torch
        from torch.fx.experimental.proxy_tensor import make_fx

        def score(x: Any, *weights: Any) -> Any:  # make_fx would count `self` among the arguments
            return self._score(x, *weights)

        try:
            with torch.no_grad():
                point = torch.ones(1, width, dtype=torch.float64)
                inputs = point, *self.start.values()
                return make_fx(torch.func.functionalize(make_fx(score)(*inputs)))(*inputs)
        except Exception as error:
            cause = next(iter(str(error).splitlines()), type(error).__name__)
            cause = "it chooses by a value, as with if" if "data-dependent" in cause else cause
            raise InputError(
                f"the module cannot be traced on a batch of one point with {width} entries: {cause}"
            ) from None


def _resolved(value: Any, values: Mapping[Any, Any]) -> Any:
    from torch.fx.node import map_arg

    return map_arg(value, values.__getitem__)


def _applied(operation: Any, args: Sequence[Any], named: Mapping[str, Any]) -> Any:
    from torch import Tag
    from torch.utils._pytree import tree_leaves

    name = operation.__name__.partition(".")[0].removesuffix("_copy")
    is_random = Tag.nondeterministic_seeded in getattr(operation, "tags", ())
    if not (is_random or any(isinstance(x, Node) for x in tree_leaves((args, named)))):
        return operation(*args, **named)
    if name in MOVES:
        return _moved(operation, args, named)
    try:
        return _OPERATIONS[name](*map(_as_node, args), **named)
    except (KeyError, TypeError):
        advice = "; call its eval() first" if "dropout" in name or "bernoulli" in name else ""
        raise InputError(f"the module uses {name}, which a model cannot have{advice}") from None


def _as_node(value: Any) -> Any:
    return node_of(value.numpy()) if hasattr(value, "requires_grad") else value


def _moved(operation: Callable[..., Any], args: Sequence[Any], named: Mapping[str, Any]) -> Node:
    """The entries of all its arguments are numbered from 1, and 0 is a zero."""
    import torch
    from torch.utils._pytree import tree_map

    parts = [reshape(constant(0), (1,))]

    def numbered(value: Any) -> Any:
        if isinstance(value, torch.Tensor) and value.is_floating_point():
            value = _as_node(value)
        if isinstance(value, float) and value:
            raise InputError("the module pads with a number other than 0")
        if not isinstance(value, Node):
            return value
        first = sum(part.size for part in parts)
        parts.append(reshape(value, (value.size,)))
        return torch.arange(first, first + value.size, dtype=torch.float64).reshape(value.shape)

    found = operation(*tree_map(numbered, args), **tree_map(numbered, named))
    places = found.numpy().astype(int) * ("empty" not in operation.__name__)
    if len(parts) == 2 and places.all():
        return rearranged(parts[1], operator.itemgetter(places - 1))
    return rearranged(functions.concatenate(parts), operator.itemgetter(places))


def _convolution(
    x: Node, weight: Node, bias: Node | None, stride: Any, padding: Any, dilation: Any, *others: Any
) -> Node:
    from torch.nn.functional import unfold

    transposed, _, groups = others
    if transposed or groups > 1 or len(weight.shape) > 4:
        raise TypeError
    flat = len(weight.shape) == 3
    sizes = [
        (pad,) * flat + tuple(x)
        for pad, x in ((1, weight.shape[2:]), (1, dilation), (0, padding), (1, stride))
    ]
    image = reshape(x, (*x.shape[:2], 1, x.shape[2])) if flat else x
    patches = _moved(unfold, (image, *sizes), {})
    filters = reshape(weight, (weight.shape[0], patches.shape[1]))
    found = functions.matmul(filters, reshape(patches, patches.shape[1:]))
    found = found if bias is None else found + reshape(bias, (bias.size, 1))
    lengths = [
        (n + 2 * p - d * (k - 1) - 1) // s + 1
        for n, k, d, p, s in zip(image.shape[2:], *sizes, strict=True)
    ]
    return reshape(found, (1, weight.shape[0], *lengths[flat:]))


def _over(op: str, a: Node, axes: Any = None, keep: bool = False) -> Node:
    gone = {k % len(a.shape) for k in np.atleast_1d(axes)} if axes not in (None, []) else None
    found = graph.reduced(a, gone, op)
    kept = (1 if gone is None or k in gone else size for k, size in enumerate(a.shape))
    return reshape(found, tuple(kept)) if keep else found


def _mean(a: Node, axes: Any = None, keep: bool = False) -> Node:
    return (total := _over("contract", a, axes, keep)) * total.size / a.size


def _norm(a: Node, order: float = 2, axes: Any = None, keep: bool = False) -> Node:
    if order == 2:
        return entrywise("root", _over("contract", a * a, axes, keep))
    if order != 1:
        raise TypeError
    return _over("contract", entrywise("Abs", a), axes, keep)


def _named(name: str) -> Callable[..., Node]:
    return lambda *args: functions.FUNCTIONS[name].make(*map(_operand, args))


def _operand(value: Any) -> Any:
    return value if value is None or isinstance(value, Node) else node_of(value)


def _arithmetic(op: str) -> Callable[..., Node]:
    def applied(a: Any, b: Any, alpha: float = 1) -> Node:
        return entrywise(op, _operand(a), _operand(b) * node_of(alpha))

    return applied


def _softplus(a: Node, beta: float = 1, threshold: float = 20) -> Node:
    scaled = a * node_of(beta)
    return where(scaled > node_of(threshold), a, functions.softplus(scaled) / node_of(beta))


def _gelu(a: Node, approximate: str = "none") -> Node:
    if approximate == "none":
        return a * _named("ndtr")(a)
    inner = (a + a * a * a * node_of(0.044715)) * node_of((2 / np.pi) ** 0.5)
    return a * (_named("tanh")(inner) + 1) / 2


def _elu(a: Node, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Node:
    below = _named("expm1")(where(a > 0, 0, a) * node_of(input_scale)) * node_of(alpha)
    return where(a > 0, a, below) * node_of(scale)


_OPERATIONS: Mapping[str, Callable[..., Node]] = {
    **{name: _named(name) for name in AS_IN_A_FORMULA},
    **{"add": _arithmetic("add"), "sub": _arithmetic("subtract"), "neg": operator.neg},
    **{"mul": _arithmetic("multiply"), "div": _arithmetic("divide")},
    **dict.fromkeys(("mm", "mv", "dot"), functions.matmul),
    **dict.fromkeys(("addmm", "addmv"), lambda bias, a, b: functions.matmul(a, b) + bias),
    "bmm": lambda a, b: graph.contract((0, 1, 3), (a, (0, 1, 2)), (b, (0, 2, 3))),
    "rsub": lambda a, b: _operand(b) - a,
    "reciprocal": lambda a: constant(1) / a,
    "softplus": _softplus,
    "gelu": _gelu,
    "elu": _elu,
    "celu": lambda a, alpha=1: _elu(a, alpha, 1, 1 / alpha),
    "hardtanh": lambda a, low=-1, high=1: where(
        a > node_of(low), where(a < node_of(high), a, node_of(high)), node_of(low)
    ),
    "mish": lambda a: a * _named("tanh")(functions.softplus(a)),
    "_prelu_kernel": lambda a, slopes: where(a > 0, a, slopes * a),
    "silu": lambda a: a * functions.sigmoid(a),
    "maximum": partial(entrywise, "Max"),
    "minimum": partial(entrywise, "Min"),
    "sum": partial(_over, "contract"),
    "amax": partial(_over, "largest"),
    "mean": _mean,
    "linalg_vector_norm": _norm,
    "convolution": _convolution,
}
