"""The parts of a rule that depend on t alone.

One that comes to a constant, exactly or like βᵗ, is replaced by it. Any other becomes a symbol, and
must turn out to be a factor on the step.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import sympy as sp
from flint import arb

from asymptotics.errors import InputError
from asymptotics.formula.arrays import graph
from asymptotics.formula.arrays.graph import FixedArray, Node
from asymptotics.formula.arrays.interpreter import Interpreter
from asymptotics.formula.arrays.symbolic import from_sympy, to_sympy
from asymptotics.formula.evaluate import compile_expr, value_of
from asymptotics.formula.pieces import split
from asymptotics.numerics.arithmetic import FLOAT64
from asymptotics.numerics.precision import decimal, precision
from asymptotics.problem import schedule
from asymptotics.problem.rules.reduction.entries import NoLaw, is_zero
from asymptotics.problem.rules.update import STEPS, Update
from asymptotics.problem.schedule import PowerLaw, StepSchedule

T = schedule.STEPS
LATEST = 10**7
"""The step by which a rule must have made its last change, so that real steps can pass it."""
NEGLIGIBLE = 1e-20
FIRST_STEP = graph.is_zero(STEPS)


@dataclass
class Timeless:
    """The rule's graphs from step `settles_from` on, with an input for each part that varies."""

    following: dict[Node, Node]
    varying: dict[Node, sp.Expr] = field(default_factory=dict)
    settles_from: float = 0

    @classmethod
    def of(cls, update: Update) -> "Timeless":
        following = dict(update.following)
        for old, new in update.following.items():
            if (formula := _closed_form(old, new)) is not None:
                del following[old]
                nexts = graph.substituted([*following.values()], {old: formula})
                following = dict(zip(following, nexts, strict=True))
        found, outputs = cls({}), [*following.values()]
        timed = graph.depending(outputs, [STEPS])
        others = (x for x in graph.ordered(outputs) if x.op == "input" and x is not STEPS)
        mixed = graph.depending(outputs, [*others, *(x for x in graph.ordered(outputs) if x.shape)])
        read = {*outputs, *(arg for each in mixed for arg in each.args)}
        parts = {x: found._part(x) for x in graph.ordered(outputs) if x in read & timed - mixed}
        parts |= _constant_arrays(outputs)
        found.following = dict(zip(following, graph.substituted(outputs, parts), strict=True))
        return found

    def _part(self, part: Node) -> Node:
        if FIRST_STEP in graph.ordered([part]):
            (part,) = graph.substituted([part], {FIRST_STEP: 0})
            self._wait(1)
        try:
            breaks, pieces = split(self._without_powers_of_zero(to_sympy(part, {STEPS: T})), T)
        except InputError:
            raise NoLaw("it depends on t in a way that does not settle") from None
        self._wait(max(breaks, default=Fraction(-1)) + 1)
        fading = {x for x in pieces[-1].atoms(sp.Pow, sp.exp) if _fades(x)}
        last = pieces[-1].xreplace(dict.fromkeys(fading, sp.S.Zero))
        if last.has(sp.zoo, sp.nan) or (fading and last == 0):
            raise NoLaw("a part of it falls or grows exponentially in t")
        for each in [*fading, pieces[-1] / last - 1] if fading else ():
            self._wait(_negligible_from(each))
        if last.is_number:
            return from_sympy(last, {})
        self.varying[variable := graph.variable(f"part {len(self.varying)}")] = last
        return variable

    def _without_powers_of_zero(self, formula: sp.Expr) -> sp.Expr:
        """βᵗ with β = 0 is 0 once its exponent is positive."""
        for power in [x for x in formula.atoms(sp.Pow) if x.base == 0]:
            rate, first = power.exp.diff(T), power.exp.subs(T, 0)
            if rate.is_number and rate.is_positive:
                self._wait(max(int(sp.floor(-first / rate)) + 1, 0))
                formula = formula.xreplace({power: sp.S.Zero})
        return formula

    def _wait(self, step: float | Fraction) -> None:
        if step > LATEST:
            raise NoLaw(f"it changes near step {decimal(step, 2)}, which real steps cannot reach")
        self.settles_from = max(self.settles_from, float(step))

    def schedule(self, factor: sp.Expr) -> StepSchedule:
        """From a factor on the step, as a formula in t."""
        if (lead := leading_power(factor, T)) is None or not lead[0].is_positive:
            raise NoLaw("the factor on its step does not end as a power of t")
        found = StepSchedule(factor, PowerLaw(fraction_of(lead[0]), lead[1] + 1))
        self._wait(found.smooth_from)
        return found


def leading_power(formula: sp.Expr, variable: sp.Symbol) -> tuple[sp.Expr, Fraction] | None:
    """c and k, if it is equivalent to c·xᵏ as its variable x grows."""
    small = sp.Dummy(positive=True)
    if formula.has(sp.sin, sp.cos, sp.tan, sp.floor):
        return None
    try:
        factor, exponent = formula.xreplace({variable: 1 / small}).leadterm(small)
    except (ValueError, NotImplementedError, sp.PoleError):
        return None
    is_power = factor.is_number and factor.is_nonzero and factor.is_real and exponent.is_Rational
    return (factor, -fraction_of(exponent)) if is_power else None


def fraction_of(number: sp.Expr) -> Fraction:
    """Exactly, or else to 40 digits."""
    return (
        Fraction(number.p, number.q)
        if number.is_Rational
        else Fraction(decimal(value_of(number), 40))
    )


def _closed_form(old: Node, new: Node) -> Node | None:
    """Of a memory that only counts or decays, x ← a·x + b, from step 1 on."""
    inputs = {x for x in graph.ordered([new]) if x.op in ("input", "outside") or x.shape}
    if not inputs <= {old, STEPS} or old.shape:
        return None
    x = sp.Dummy(real=True)
    first, later = (graph.substituted([new], {FIRST_STEP: k})[0] for k in (1, 0))
    if STEPS in graph.ordered([first, later]):
        return None
    start, step = to_sympy(first, {old: sp.S.Zero}), to_sympy(later, {old: x})
    a, b = step.diff(x), step.subs(x, 0)
    if not (a.is_positive and a.is_number and is_zero(step - a * x - b)):
        return None
    rest = 0 if a == 1 else b / (1 - a)
    return from_sympy(
        start + b * (T - 1) if a == 1 else rest + (start - rest) * a ** (T - 1), {T: STEPS}
    )


def _constant_arrays(outputs: list[Node]) -> dict[Node, Node]:
    """Those that are written out entry by entry, each as one constant."""
    nodes = graph.ordered(outputs)
    varying = graph.depending(outputs, [x for x in nodes if x.op == "input"])
    written = graph.depending(
        outputs, [x for x in nodes if x.op == "put" or isinstance(x.detail, FixedArray)]
    )
    arrays = [
        arg for each in varying for arg in each.args if arg in written - varying and arg.shape
    ]
    return {x: graph.constant(Interpreter([x], [], FLOAT64)()[0].reshape(x.shape)) for x in arrays}


def _fades(power: sp.Expr) -> bool:
    base, exponent = power.as_base_exp()
    if not (base.is_number and base.is_positive and exponent.has(T)):
        return False
    return bool((rate := exponent.diff(T)).is_number and (rate * sp.log(base)).is_negative)


def _negligible_from(formula: sp.Expr) -> float:
    value, last = compile_expr(formula, T), 0.0
    with precision(128):
        for k in (*range(26), *range(26, 340, 4)):
            if not abs(value(arb(2) ** k)) < NEGLIGIBLE:
                last = math.ldexp(2, k)
            elif k > 26 and formula.is_Pow:
                break
    return last
