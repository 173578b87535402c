"""A formula with kinks, as a smooth one that is told which side of each it is on.

A kink is a choice between A, where a *switch* z is positive, and B, where it is negative, with
A = B at z = 0. It is written B + s·(A − B), and the *slope* s becomes an input.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from asymptotics.formula.arrays.analysis import has_kinks
from asymptotics.formula.arrays.derivative import gradients
from asymptotics.formula.arrays.graph import (
    Node,
    constant,
    contract,
    depending,
    entrywise,
    reshape,
    rewritten,
    spread,
    substituted,
    take,
    variable,
)

MOST_RIVALS = 32
"""Of a maximum over an axis, which becomes a chain of maxima of two."""


class Switch(NamedTuple):
    """Arrays of one shape, with an entry for each kink."""

    z: Node
    slope: Node
    probe: Node
    """An input that is 0. The derivative in it is F, where raising s adds F·∇z to the gradient."""


def switched(output: Node, sources: Sequence[Node]) -> tuple[Node, list[Switch]] | None:
    """None if it has a jump, or a kink of another form."""
    (output,), switches = rewritten([output], _as_chain), list[Switch]()
    varying = depending([output], sources)

    def change(old: Node, args: list[Node]) -> Node | None:
        if old not in varying or (parts := _parts(old, args)) is None:
            return None
        z, above, below, rise = parts
        slope, probe = (variable(f"{x} {len(switches)}", old.shape) for x in ("slope", "probe"))
        switches.append(Switch(spread(z, old.shape), slope, probe))
        return below + slope * (above - below) + probe * rise

    (smooth,) = rewritten([output], change)
    is_left = any(has_kinks(x, sources) for x in (smooth, *(each.z for each in switches)))
    return None if is_left else (smooth, switches)


def _parts(old: Node, args: list[Node]) -> tuple[Node, Node, Node, Node] | None:
    """z, A, B, and the derivative of A − B in z."""
    first, last = args[0] if args else old, args[-1] if args else old
    match old.op:
        case "Abs":
            return first, first, -first, constant(2)
        case "Max":
            return first - last, first, last, constant(1)
        case "Min":
            return first - last, last, first, constant(-1)
        case "ITE" if first.op in ("<", "<=") and first.shape == old.shape:
            low, high = first.args
            free, other = (high, low) if high.level >= low.level else (low, high)
            above, below = (spread(x, old.shape) for x in args[1:])
            if free.shape == old.shape and len({*substituted([above, below], {free: other})}) == 1:
                (rise,) = gradients(above - below, spread(1, old.shape), [free])
                return high - low, above, below, rise if free is high else -rise
    return None


def _as_chain(old: Node, args: list[Node]) -> Node | None:
    if old.op != "largest" or (count := args[0].size // old.size) > MOST_RIVALS:
        return None
    own, kept = old.detail
    rivals = contract((*(k for k in own if k not in kept), *kept), (args[0], own))
    rivals = reshape(rivals, (count, *old.shape))
    each = (reshape(take(rivals, range(k, k + 1)), old.shape) for k in range(count))
    return reduce(lambda a, b: entrywise("Max", a, b), each)
