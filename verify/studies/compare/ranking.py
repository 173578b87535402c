"""Which of two runs is faster, from how each stands to the same reference rates.

A run is *below* a reference rate r if it is O(r) and not Ω(r), *above* it if it is Ω(r) and not
O(r), and *level* with it if it is Θ(r). The comparator that judges claims decides each bound, with
its usual care about onsets and crossovers. One run is faster in order than another if some rate
separates them. They have the same order if both are level with one, and then the limits of their
ratios to it are the constants. If two reference rates disagree, or none decides, the pair is
undecided.

Two runs seldom share a useful stretch of time: a normalized method is done by step 1e9, long before
a fixed step becomes asymptotic. So no run is divided by another. Each is tested, up to its own
horizon, against reference rates that have a value at every t.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from itertools import product

import sympy
from flint import arb

from asymptotics.numerics.precision import ball, decimal, plus_minus, precision
from asymptotics.predict.claim import Claim, Kind, Origin, compare
from asymptotics.predict.derivation import GAMMA, S
from asymptotics.predict.laws import MARGIN_SCALE, Law
from asymptotics.predict.offsets import support_spread
from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L2, Norm
from verify.judge import ClaimEvaluator, Finding
from verify.measure.trajectory import Trajectory
from verify.schema.studies import UNDECIDED, PairOutcome
from verify.schema.verdicts import Verdict

T = sympy.Symbol("t", positive=True)


@dataclass(frozen=True, eq=False)
class ReferenceRate:
    form: sympy.Expr
    """Its leading term in t; or in g and f′(g), if that has no closed form."""
    of: Callable[[Sample], arb]

    @property
    def order(self) -> sympy.Expr:
        """The form without its constant factor."""
        return self.form.as_independent(*self.form.free_symbols, as_Add=False)[1]


def _power(of_t: str, of_log_t: int = 0, of_log_log_t: int = 0) -> ReferenceRate:
    a, s = sympy.Rational(of_t), sympy.log(T)

    def value(sample: Sample) -> arb:
        log_t = sample.log_t
        return (log_t * a.p / a.q).exp() * log_t**of_log_t * log_t.log() ** of_log_log_t

    return ReferenceRate(T**a * s**of_log_t * sympy.log(s) ** of_log_log_t, value)


CONSTANT = _power("0")
OVER_LOG_T = _power("0", -1)
POWERS_OF_T = (_power("-1/2"), _power("-1"), _power("-2"))
DIVIDERS = (_power("-3/2"), _power("-3/4"), _power("-1/2", 1), _power("-1/8"), OVER_LOG_T, CONSTANT)
"""Smallest first. They can separate two runs whose own orders are unknown."""


def reference_rates(setting: Setting, observable: str) -> list[ReferenceRate]:
    """The orders that this run's gap or angle may have. Only the measurement says which it has."""
    if setting.rule.has_flow_time and not setting.rule.follows_flow:
        return [CONSTANT, _in_span(setting), _power_of_g(setting, 1)]
    if not setting.rule.follows_flow:
        return [*POWERS_OF_T, OVER_LOG_T, CONSTANT]
    power = 2 if observable == "margin_gap" else 1
    if setting.is_general:
        modes = setting.point.open_modes[:1] if setting.point and not setting.point.is_left else []
        own = [_power_of_g(setting, (1 - x.eigenvalue) * power) for x in modes]
        return [*own, _in_span(setting), CONSTANT]
    own = [_power_of_g(setting, power), CONSTANT]
    if setting.derivation.kind == "polynomial":
        return own[::-1]
    if setting.training.other_norm and observable == "margin_gap":
        return [CONSTANT, _in_span(setting), _power_of_g(setting, 1)]
    offsets = (
        [_power_of_g(setting, setting.model.positive_degree)] if support_spread(setting) else []
    )
    degenerate = [_power("0", -power, power)] if setting.geometry.degenerate else []
    return [_in_span(setting), *offsets, *own, *degenerate]


def _in_span(setting: Setting) -> ReferenceRate:
    """In steps: a reference rate must not depend on the step size of the run that it measures."""
    scale = Law(MARGIN_SCALE, setting)
    unknown = 1 / (sympy.Symbol("g") * sympy.Symbol("f'(g)"))
    form = _in_t(setting, setting.derivation.margin_scale) or unknown
    return ReferenceRate(form, lambda s: scale.at(replace(s, log_flow_time=s.log_t)))


def _power_of_g(setting: Setting, power: Fraction | int) -> ReferenceRate:
    """1/‖θ‖ to this power."""
    g = _in_t(setting, setting.derivation.g) or sympy.Symbol("g")
    exponent = -power / setting.model.positive_degree
    return ReferenceRate(
        g ** sympy.Rational(exponent), lambda sample: setting.g(sample.log_t).g ** ball(exponent)
    )


def shown(rate: sympy.Expr) -> sympy.Expr:
    """With decimals for an exponent that is no simple fraction."""
    return rate.xreplace({x: x.evalf(7) for x in rate.atoms(sympy.Rational) if x.q > 100})


def _in_t(setting: Setting, term: sympy.Expr | None) -> sympy.Expr | None:
    if term is None:
        return None
    gamma = sympy.Float(decimal(_gamma(setting), 7), 7)
    return term.xreplace({S: sympy.log(T), GAMMA: gamma})


def _gamma(setting: Setting, norm: Norm = L2) -> arb:
    """A model's own, or the data's in this norm."""
    point = setting.point if setting.is_general else None
    return point.gamma if point else setting.max_margin_in(norm).gamma()


class Order(IntEnum):
    BELOW = -1
    LEVEL = 0
    ABOVE = 1


@dataclass(frozen=True)
class Position:
    """The sides of a reference that a run may be on."""

    lowest: Order
    highest: Order
    constant: arb | None
    """The limit of the ratio, with its error as the radius."""
    wants_time: bool
    objection: str
    """Why the side is not known, if it is not."""

    @property
    def level(self) -> bool:
        return self.lowest == self.highest == Order.LEVEL


@dataclass(frozen=True)
class Relation:
    outcome: PairOutcome
    reason: str
    first_is_faster: bool | None = None
    factor: arb | None = None
    """The larger constant over the smaller."""


class MeasuredRate:
    """One run's gap over γ, or its angle. Rescaling the data changes neither's meaning."""

    def __init__(self, trajectory: Trajectory, observable: str):
        self.trajectory, self._observable = trajectory, observable
        setting, is_gap = trajectory.setting, observable == "margin_gap"
        angle = OF_A_MODEL["limit_angle"] if setting.gap.of_parameters else OBSERVABLES["angle"]
        self._left = setting.gap if is_gap else angle
        self.candidates = reference_rates(trajectory.setting, observable)
        self._evaluator = ClaimEvaluator(trajectory.setting, trajectory.samples)
        self._positions: dict[ReferenceRate, Position] = {}

    @cached_property
    def reference(self) -> ReferenceRate | None:
        """The reference with which the run is level, if one is known."""
        return next((r for r in self.candidates if self.position(r).level), None)

    @property
    def bound(self) -> ReferenceRate | None:
        """The smallest divider that is known to bound the run."""
        return next((r for r in DIVIDERS if self.position(r).highest <= Order.LEVEL), None)

    @property
    def constant(self) -> arb | None:
        """C, where the run is equivalent to C times its reference's order."""
        if self.reference is None or (limit := self.position(self.reference).constant) is None:
            return None
        return limit * arb(str(sympy.N(self.reference.form / self.reference.order, 20)))

    @property
    def always_zero(self) -> bool:
        return all(self._left.of(s).contains(0) for s in self.trajectory.samples)

    def position(self, reference: ReferenceRate) -> Position:
        if reference not in self._positions:
            self._positions[reference] = _position(*map(self._finding, self.bounds(reference)))
        return self._positions[reference]

    def _finding(self, bound: Claim) -> Finding:
        """Offsets and an overlap add terms that may take over at any time, however late."""
        found, setting = self._evaluator.finding(bound), self.trajectory.setting
        shifted = setting.rule.follows_flow and not setting.is_general and support_spread(setting)
        if found.basis != "measured" or not (setting.overlap or shifted):
            return found
        cause = "an overlap" if setting.overlap else "these offsets"
        reason = f"no law is known for {setting.rule.name} with this loss and {cause}"
        return Finding(Verdict.INCONCLUSIVE, reason)

    def bounds(self, reference: ReferenceRate) -> list[Claim]:
        """That the run is O of the reference, and that it is Ω of it."""
        setting, relative = self.trajectory.setting, self._observable == "margin_gap"
        norm = setting.training.measured_norm

        def value(sample: Sample) -> arb:
            return reference.of(sample) * (_gamma(setting, norm).mid() if relative else 1)

        exact = {x: sympy.Rational(str(x)) for x in reference.form.atoms(sympy.Float)}
        form = reference.form.xreplace(exact)
        rates = [form.xreplace({T: sympy.exp(S)})] if form.free_symbols <= {T} else []
        right = Side(str(reference.form), "", value, rates=rates.copy)
        clauses = (compare(self._left, kind, right) for kind in (Kind.BIG_O, Kind.OMEGA))
        return [Claim("reference", Origin.USER, "", (), [clause]) for clause in clauses]


def relate(first: MeasuredRate, second: MeasuredRate, tolerance: float) -> Relation:
    if first.always_zero and second.always_zero:
        return Relation("tie", "both are zero at every checkpoint, to the digits measured")
    own = [r for r in dict.fromkeys((first.reference, second.reference)) if r is not None]
    found = [_by(r, first.position(r), second.position(r), tolerance) for r in own]
    # Two reference rates with one leading term may approach each other too slowly to measure.
    if len(own) == 2 and own[0].order == own[1].order and own[0].order.free_symbols <= {T}:
        found.insert(0, _by_constants(own[0], first.constant, second.constant, tolerance))
    if not any(found):
        found = [_by(r, first.position(r), second.position(r), tolerance) for r in DIVIDERS]
    if relations := list(filter(None, found)):
        return _agreed(relations)
    for reference, measured in product(own or first.candidates, (first, second)):
        if objection := measured.position(reference).objection:
            return Relation("undecided", f"against {shown(reference.form)}, {objection}")
    return Relation("undecided", "no reference rate separates them or fits both")


def _position(upper: Finding, lower: Finding) -> Position:
    lowest, highest, constant = Order.BELOW, Order.ABOVE, None
    if upper.verdict is Verdict.CONFIRMED:
        highest = Order.BELOW if lower.verdict is Verdict.REFUTED else Order.LEVEL
    if lower.verdict is Verdict.CONFIRMED:
        lowest = Order.ABOVE if upper.verdict is Verdict.REFUTED else Order.LEVEL
    if lowest == highest == Order.LEVEL and upper.limit is not None:
        constant = arb(upper.limit, upper.limit_error)
    open_ = [found for found in (upper, lower) if found.verdict is Verdict.INCONCLUSIVE]
    wants_time = any(found.needs_log_t or found.needs_digits for found in open_)
    return Position(lowest, highest, constant, wants_time, open_[0].reason if open_ else "")


def _by(reference: ReferenceRate, a: Position, b: Position, tolerance: float) -> Relation | None:
    if a.highest < b.lowest or b.highest < a.lowest:
        fast = a if a.highest < b.lowest else b
        bound = f"{'o' if fast.highest is Order.BELOW else 'O'}({shown(reference.order)})"
        return Relation("order", f"the faster is {bound} and the slower is not", fast is a)
    if a.level and b.level:
        return _by_constants(reference, a.constant, b.constant, tolerance)
    return None


def _by_constants(
    reference: ReferenceRate, a: arb | None, b: arb | None, tolerance: float
) -> Relation:
    both = f"both are Θ({shown(reference.order)})"
    if a is None or b is None:
        return Relation("same-order", f"{both}, but one has no limiting constant")
    with precision(64):
        first_is_faster = a.mid() < b.mid()
        factor = b / a if first_is_faster else a / b
        said = f"{both}, and their ratio is {plus_minus(factor, factor.rad(), 6)}"
        if abs(factor - 1) < tolerance:
            return Relation("tie", f"{said}, within {100 * tolerance:g}% of 1", None, factor)
        if factor > 1 + tolerance:
            return Relation("constant", said, first_is_faster, factor)
    return Relation("same-order", f"{said}; a later horizon may tell if it is a tie", None, factor)


def _agreed(relations: list[Relation]) -> Relation:
    in_order = {relation.outcome == "order" for relation in relations}
    answers = {(r.outcome, r.first_is_faster) for r in relations if r.outcome not in UNDECIDED}
    if len(in_order) > 1 or len(answers) > 1:
        return Relation("undecided", "two reference rates give different answers")
    return max(relations, key=lambda relation: relation.outcome not in UNDECIDED)
