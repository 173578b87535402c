"""The step that is left of a rule in the long run, and which kind of `LongRun` it is."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import sympy as sp

from asymptotics.catalogue.long_run import (
    Averages,
    Divisor,
    Flow,
    LongRun,
    MirrorFlow,
    SetLength,
    StepForm,
)
from asymptotics.formula.arrays.graph import Node, variable
from asymptotics.formula.arrays.symbolic import from_sympy
from asymptotics.problem.rules.reduction.clock import fraction_of
from asymptotics.problem.rules.reduction.entries import (
    ETA,
    GRAD,
    LOSS,
    SHIFTED,
    ArrayEntry,
    NoLaw,
    Polar,
    Product,
    Sign,
    Total,
    constant_of,
    is_zero,
)
from asymptotics.problem.rules.reduction.expansion import Order, Terms
from asymptotics.problem.rules.reduction.filters import exact_averages
from asymptotics.problem.rules.reduction.lengths import require_no_longer
from asymptotics.problem.rules.reduction.links import integrated, link_of
from asymptotics.problem.rules.reduction.memory import Memory, NeedsStep, linear_part, numbers
from asymptotics.problem.rules.reduction.remainder import (
    require_free_of_w,
    require_in_proportion_to_step,
)
from asymptotics.problem.rules.reduction.zeros import checked_at_zeros, is_smooth
from asymptotics.problem.schedule import StepSchedule

_LENGTH = sp.sqrt(Total(GRAD**2))
_NO_KIND = "its steps end as no multiple of the gradient, its direction or its signs"


class StepAtRest(NamedTuple):
    """One entry's step, in the `symbols` of w, of the memory, of the gradient and of η."""

    symbols: tuple[sp.Symbol, ...]
    nexts: list[sp.Expr]
    steady: list[sp.Expr]
    """w, and the memory that a steady w and gradient leave."""


@dataclass(frozen=True)
class ReducedRule:
    long_run: LongRun
    factor: StepSchedule | None = None
    """On the step, from the rule's own formula."""
    _: KW_ONLY
    settles_from: float = 0
    """The step after which nothing else depends on t."""
    log_below: float = math.inf
    """The log of the size of the gradient below which its first terms lead."""
    fading: Order = 1
    """The power of the gradient by which the terms that are left out fall beside those."""
    needs_exponential_tail: bool = False
    """Whether it compares the gradient with the loss, or takes it at a distance."""
    has_resting_memory: bool = False
    starts_otherwise: bool = False
    """Whether its first steps differ from the later ones, if only as a copy of w starts at 0."""
    squares: Node = variable("none")  # noqa: RUF009
    """The memory that averages the gradient's squares."""
    at_rest: StepAtRest | None = None
    """Of a `Resting` rule, unless its memory at rest depends on the way there."""


class SteadyStep:
    """With the memory sorted."""

    def __init__(self, memory: Memory, is_scheduled: bool) -> None:
        self._memory, self._is_scheduled = memory, is_scheduled
        self._expansion = expansion = memory.expansion()
        self._nexts = {x: expansion[memory.rule.following[x]] for x in memory.positions}
        memory.check(expansion)
        if min(each.order for each in self._nexts.values()) < 0:
            raise NoLaw("its steps grow as the gradient falls")
        self._w, self._link = memory.symbols[memory.w], None
        reads_w = any(self._w in memory.whole.symbols(memory.formulas[x]) for x in self._nexts)
        if not reads_w and len(self._nexts) > 1 and self._matrix() is None:
            self._link = self._nexts.pop(memory.w).at(0)
        self._symbols = [memory.symbols[x] for x in self._nexts]
        if (matrix := self._matrix()) is None:
            raise NoLaw("the part of its step that outlasts the gradient is no fixed multiple of w")
        self._kept, weights, self._decay = _kept_direction(matrix)
        kept = matrix * sp.Matrix(self._symbols)
        pushes = [x - Terms.single(y) for x, y in zip(self._nexts.values(), kept, strict=True)]
        self._order: Order = min(each.order for each in pushes)
        if self._order == math.inf:
            raise NoLaw("it does not move w")
        self._leading = sp.Add(
            *(a * x.at(self._order) for a, x in zip(weights, pushes, strict=True))
        )
        self._steady = -memory.followed(self._leading, expansion)

    def _matrix(self) -> sp.Matrix | None:
        symbols = [self._memory.symbols[x] for x in self._nexts]
        matrix = linear_part([each.at(0) for each in self._nexts.values()], symbols)
        return None if matrix is None or numbers(matrix) is None else matrix

    def reduction(self) -> ReducedRule:
        memory, factor, shift = self._memory, self._factor(), self._shift()
        steady = self._steady / memory.step
        if factor != 1:
            steady = steady.xreplace(dict.fromkeys(factor.free_symbols, sp.S.One))
        if (steady := constant_of(steady, ETA)) is None:
            raise NeedsStep
        times = {memory.symbols[x]: formula for x, formula in memory.rule.varying.items()}
        schedule = None if factor == 1 else memory.rule.schedule(factor.xreplace(times))
        if self._order == 1:
            long_run = self._flow(steady.xreplace({SHIFTED: GRAD}) if shift else steady, shift)
        elif self._order == 0 and not (shift or self._link):
            long_run = self._scale_free(steady)
        else:
            raise NoLaw(f"its steps end as the power {self._order} of the gradient")
        if not (isinstance(long_run, Flow) and long_run.is_exact):
            kept = dict(zip(self._symbols, self._kept, strict=True))
            require_free_of_w(memory, kept, steady / GRAD)
            if (self._is_scheduled or schedule) and memory.step is ETA:
                require_in_proportion_to_step(memory, kept)
        long_run = checked_at_zeros(memory, long_run, None if self._link is None else memory.w)
        reads_loss = any(x.has(LOSS) for x in memory.formulas.values())
        squares = (x for x, own in memory.values.items() if own.order == 2)
        return ReducedRule(
            long_run,
            schedule,
            settles_from=memory.rule.settles_from,
            log_below=self._expansion.log_below,
            fading=self._expansion.least_gap,
            needs_exponential_tail=bool(shift) or reads_loss,
            squares=next(squares, ReducedRule.squares),
            has_resting_memory=bool(memory.resting),
            starts_otherwise=bool(memory.rule.settles_from) or memory.positions != [memory.w],
        )

    def _factor(self) -> sp.Expr:
        """That on the step which the parts that vary with t make, if they do nothing else."""
        memory = self._memory
        if not (parts := dict.fromkeys((memory.symbols[x] for x in memory.rule.varying), sp.S.One)):
            return sp.S.One
        ratio = self._steady / self._steady.xreplace(parts)
        factor = constant_of(ratio, *(ratio.free_symbols - {*parts}))

        def scales(x: Node, formula: sp.Expr) -> bool:
            fixed, old = formula.xreplace(parts), memory.symbols[x]
            if self._link is not None and x is memory.w:
                return True
            by_step = is_zero(formula - fixed.xreplace({ETA: ETA * factor}))
            return by_step or (x in self._nexts and is_zero(formula - old - factor * (fixed - old)))

        hidden = any(own & {*parts} for own in memory.whole.hidden.values())
        if factor is None or hidden or not all(scales(*pair) for pair in memory.formulas.items()):
            raise NoLaw("it depends on t other than by a factor on its step")
        return factor

    def _shift(self) -> Fraction:
        """ρ, if the gradient is taken at w + ρ·G/‖G‖."""
        found, steady = set[sp.Expr](), self._on_the_path
        here = steady(self._w if self._link is None else self._link)
        for point in self._expansion.points:
            point = point if self._link is None else point.xreplace({self._w: self._link})
            away = steady(self._memory.followed(point, self._expansion)) - here
            if is_zero(away):
                continue
            radius = away * _LENGTH / GRAD
            found.add(
                constant_of(radius, *(radius.free_symbols - {ETA})) if point.has(GRAD) else None
            )
        if not found:
            return Fraction(0)
        if None in found or len(found) > 1 or self._link is not None or self._steady.has(GRAD):
            raise NoLaw("it takes the gradient at a distance from w that is not along the gradient")
        if (radius := found.pop()).has(ETA):
            raise NeedsStep
        if not radius.is_number:
            raise NoLaw("it takes the gradient at a distance from w that varies")
        return fraction_of(radius)

    def _on_the_path(self, value: sp.Expr) -> sp.Expr:
        """With the positions in the proportions that they keep."""
        first = next(x for x, share in zip(self._symbols, self._kept, strict=True) if share)
        return value.xreplace(
            {x: share * first for x, share in zip(self._symbols, self._kept, strict=True)}
        )

    def _averages(self, gain: sp.Expr) -> Averages:
        """With the longest memories."""
        if not gain.is_positive:
            raise NoLaw("it steps up the gradient" if gain.is_negative else _NO_KIND)
        memory, first, second = self._memory, [self._decay], list[Fraction]()
        for x, decay in memory.decays.items():
            is_square = x in memory.values and memory.values[x].order == 2
            (second if is_square else first).append(fraction_of(decay))
        return Averages(max(first), second=max(second, default=None), gain=fraction_of(gain))

    def _flow(self, steady: sp.Expr, shift: Fraction) -> LongRun:
        memory, matrices = self._memory, steady.atoms(Product)
        direction = next(iter(matrices)) if len(matrices) == 1 else GRAD
        if direction.has(Product) and direction.args[1] != GRAD:
            raise NoLaw(_NO_KIND)
        if (gain := constant_of(steady / direction, GRAD, SHIFTED, LOSS)) is None:
            raise NoLaw(_NO_KIND)
        if self._link is not None or gain.has(*self._symbols) or matrices or not gain.is_number:
            if shift:
                raise NoLaw("it takes the gradient at a distance from w, and scales it")
            return self._mirror(gain, direction)
        averages = self._averages(gain)
        varies = self._is_scheduled or memory.rule.varying
        holds_step = any(
            f.has(ETA, *(memory.symbols[x] for x in memory.rule.varying))
            for x, f in memory.formulas.items()
            if x is not memory.w
        )
        exact = None
        if is_smooth(memory) and not (self._expansion.points or (varies and holds_step)):
            exact = exact_averages(memory, -self._steady / GRAD, self._leading)
        if exact is None:
            return Flow(averages, is_exact=False, shift=shift)
        averages = replace(exact, gain=averages.gain)
        is_timeless = not (memory.rule.varying or memory.rule.settles_from)
        is_plain = averages == Averages() and len(memory.formulas) == 1 and is_timeless
        return Flow(None if is_plain else averages)

    def _mirror(self, gain: sp.Expr, direction: sp.Expr) -> MirrorFlow:
        """z follows the gradient, and w is a function of z."""
        first = next(x for x, share in zip(self._symbols, self._kept, strict=True) if share)
        link = None if self._link is None else self._on_the_path(self._link)
        if link is None and gain.has(*self._symbols):
            gain, link = integrated(self._on_the_path(gain), first)
        if link is not None and (slope := constant_of(link / first, first)) is not None:
            gain, link = gain * slope, None
        if link is not None:
            if direction != GRAD or link.free_symbols != {first}:
                raise NoLaw("its link from z to w differs from entry to entry")
            return MirrorFlow(self._averages(gain), link_of(link, first))
        known = {self._memory.symbols[x]: x for x in self._memory.resting} | self._expansion.arrays
        if not gain.free_symbols <= known.keys() or gain.has(Total, Polar, Sign):
            raise NoLaw(_NO_KIND)
        arrays = {
            x: self._expansion.arrays[x].detail.array
            for x in gain.free_symbols & self._expansion.arrays.keys()
        }
        values = sp.lambdify([*gain.free_symbols], gain)(
            *(arrays.get(x, 1.0) for x in gain.free_symbols)
        )
        if direction != GRAD:
            matrix = self._expansion.arrays[direction.args[0]]
            values = np.linalg.eigvalsh(matrix.detail.array)
        sizes = {x: sp.Dummy(positive=True) for x, own in arrays.items() if own.min() > 0}
        if not np.min(values) > 0 or (
            self._memory.resting and not sp.factor_terms(gain.xreplace(sizes)).is_positive
        ):
            raise NoLaw("its preconditioner need not be positive")
        if direction != GRAD:
            return MirrorFlow(self._averages(gain), preconditioner=matrix, is_matrix=True)
        scale, rest = gain.as_independent(*gain.free_symbols, as_Add=False)
        scale, rest = (scale, rest) if scale.is_positive else (-scale, -rest)
        return MirrorFlow(self._averages(scale), preconditioner=_as_graph(rest, known))

    def _scale_free(self, steady: sp.Expr) -> LongRun:
        memory = self._memory
        kinds = {Divisor.LOSS: GRAD / LOSS, Divisor.GRADIENT: GRAD / _LENGTH}
        kinds |= {"linf": GRAD / abs(GRAD), "spectral": Polar(GRAD)}  # type: ignore[dict-item]
        for kind, direction in kinds.items():
            ratio = steady / direction
            if (gain := constant_of(ratio, *ratio.free_symbols)) is None:
                continue
            averages = self._averages(gain)
            if isinstance(kind, str):
                require_no_longer(memory, self._expansion, self._leading, gain)
                return SetLength(replace(averages, nesterov=self._looks_ahead()), kind)
            move = memory.formulas[memory.w] - self._w
            is_exact = len(memory.formulas) == 1 and is_zero(move + self._steady)
            return StepForm(
                kind, gain=averages.gain, is_exact=is_exact and not self._expansion.points
            )
        raise NoLaw(_NO_KIND)

    def _looks_ahead(self) -> bool:
        """Whether a step reads the gradient other than through the next value of one average."""
        memory = self._memory
        firsts = [x for x in memory.decays if x not in memory.values or memory.values[x].order != 2]
        if len(firsts) != 1 or len(self._nexts) > 1:
            return bool(firsts) or len(self._nexts) > 1
        old, new = memory.symbols[firsts[0]], memory.formulas[firsts[0]]
        if (line := linear_part([new], [old, GRAD])) is None:
            return True
        emptied = -GRAD * line[1] / line[0]  # then the step is odd in what is added to it
        added = ArrayEntry(real=True, nonzero=True)
        up, down = (self._leading.xreplace({old: emptied + x}) for x in (added, -added))
        return not is_zero(up + down)


def _kept_direction(matrix: sp.Matrix) -> tuple[sp.Matrix, sp.Matrix, Fraction]:
    """The right and left eigenvectors for 1, and the largest other eigenvalue in size."""
    change = matrix - sp.eye(matrix.rows)
    right, left = change.nullspace(), change.T.nullspace()
    sizes = np.sort(np.abs(np.linalg.eigvals(np.array(matrix.tolist(), float))))
    decay = float(sizes[-2]) if len(sizes) > 1 else 0
    if len(right) > 1:
        raise NoLaw("more than one part of it keeps all that it is given")
    if not right or sizes[-1] > 1 + 1e-9 or decay > 1 - 1e-9 or not left[0].dot(right[0]):
        raise NoLaw("without a gradient, w does not come to rest wherever it is")
    kept = right[0] / next(x for x in right[0] if x)
    return kept, left[0] / left[0].dot(kept), Fraction(f"{decay:.12g}")


def _as_graph(value: sp.Expr, nodes: dict[sp.Expr, Node]) -> Node:
    used = {x: sp.Symbol(f"x{k}", real=True) for k, x in enumerate(value.free_symbols)}
    return from_sympy(value.xreplace(used), {symbol: nodes[x] for x, symbol in used.items()})
