"""Which of two runs is faster, from how each stands to the same reference rates.

A run is *below* a yardstick r if it is O(r) and not Ω(r), *above* it if it is Ω(r) and not O(r),
and *level* with it if it is Θ(r). The comparator that judges claims decides each bound, with its
usual care about onsets and crossovers. One run is faster in order than another if some yardstick
parts them. They have the same order if both are level with one, and then the limits of their ratios
to it are the constants. If two reference rates disagree, or none decides, the pair is undecided.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import product

from flint import arb

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.terms import compare
from asymptotics.predict.quantities import OBSERVABLES, Quantity, Term
from verify.judge import ClaimEvaluator, Finding
from verify.run.execute import Track
from verify.schema.verdicts import Verdict
from verify.studies.compare.rates import DIVIDERS, ReferenceRate, T, reference_rates


class Side(IntEnum):
    BELOW = -1
    LEVEL = 0
    ABOVE = 1


@dataclass(frozen=True)
class Position:
    """The sides of a yardstick that a run may be on."""

    lowest: Side
    highest: Side
    constant: arb | None
    """The limit of the ratio, with its error as the radius."""
    wants_time: bool
    doubt: str
    """Why the side is not known, if it is not."""

    @property
    def level(self) -> bool:
        return self.lowest == self.highest == Side.LEVEL


@dataclass(frozen=True)
class Relation:
    outcome: str
    """One of "order", "constant", "tie", "same-order" (constants undecided) and "undecided"."""
    reason: str
    first_is_faster: bool | None = None
    factor: arb | None = None
    """The larger constant over the smaller."""

    @property
    def decided(self) -> bool:
        return self.outcome not in ("same-order", "undecided")


class MeasuredRate:
    """One run's gap over γ, or its angle. Rescaling the data changes neither's meaning."""

    def __init__(self, track: Track, observable: str):
        self.track, self._observable = track, observable
        self.candidates = reference_rates(track.setting, observable)
        self._evaluator = ClaimEvaluator(track.setting, track.samples)
        self._positions: dict[ReferenceRate, Position] = {}

    @cached_property
    def yardstick(self) -> ReferenceRate | None:
        """The yardstick with which the run is level, if one is known."""
        return next((r for r in self.candidates if self.position(r).level), None)

    @property
    def bound(self) -> ReferenceRate | None:
        """The smallest divider that is known to bound the run."""
        return next((r for r in DIVIDERS if self.position(r).highest <= Side.LEVEL), None)

    @property
    def constant(self) -> arb | None:
        """C, where the run is equivalent to C times its yardstick's order."""
        if self.yardstick is None or (limit := self.position(self.yardstick).constant) is None:
            return None
        return limit * self.yardstick.coefficient

    @property
    def always_zero(self) -> bool:
        return all(getattr(s, self._observable).contains(0) for s in self.track.samples)

    def position(self, yardstick: ReferenceRate) -> Position:
        if yardstick not in self._positions:
            upper, lower = (self._evaluator.finding(claim) for claim in self.bounds(yardstick))
            self._positions[yardstick] = _position(upper, lower)
        return self._positions[yardstick]

    def bounds(self, yardstick: ReferenceRate) -> list[Claim]:
        """That the run is O of the yardstick, and that it is Ω of it."""
        right = Term(str(yardstick.form), "", yardstick.of)
        return [
            Claim("yardstick", Origin.USER, "", (), [compare(self._measured, kind, right)])
            for kind in (Kind.BIG_O, Kind.OMEGA)
        ]

    @cached_property
    def _measured(self) -> Term:
        term, geometry = OBSERVABLES[self._observable], self.track.setting.geometry
        if self._observable == "angle":
            return term

        def relative(quantity: Quantity) -> Quantity:
            return lambda sample: quantity(sample) / geometry.gamma()

        return Term(term.text, term.latex, relative(term.of), tuple(map(relative, term.parts)))


def relate(first: MeasuredRate, second: MeasuredRate, tolerance: float) -> Relation:
    if first.always_zero and second.always_zero:
        return Relation("tie", "both are zero at every checkpoint, to the digits measured")
    own = [r for r in dict.fromkeys((first.yardstick, second.yardstick)) if r is not None]
    found = [_by(r, first.position(r), second.position(r), tolerance) for r in own]
    # Two reference rates with one leading term may approach each other too slowly to measure.
    if len(own) == 2 and own[0].order == own[1].order and own[0].order.free_symbols <= {T}:
        found.insert(0, _by_constants(own[0], first.constant, second.constant, tolerance))
    if not any(found):
        found = [_by(r, first.position(r), second.position(r), tolerance) for r in DIVIDERS]
    if relations := list(filter(None, found)):
        return _agreed(relations)
    for yardstick, measured in product(own or first.candidates, (first, second)):
        if doubt := measured.position(yardstick).doubt:
            return Relation("undecided", f"against {yardstick.form}, {doubt}")
    return Relation("undecided", "no yardstick parts them or fits both")


def _position(upper: Finding, lower: Finding) -> Position:
    lowest, highest, constant = Side.BELOW, Side.ABOVE, None
    if upper.verdict is Verdict.CONFIRMED:
        highest = Side.BELOW if lower.verdict is Verdict.REFUTED else Side.LEVEL
    if lower.verdict is Verdict.CONFIRMED:
        lowest = Side.ABOVE if upper.verdict is Verdict.REFUTED else Side.LEVEL
    if lowest == highest == Side.LEVEL and upper.limit is not None:
        constant = arb(upper.limit, upper.limit_error)
    open_ = [found for found in (upper, lower) if found.verdict is Verdict.INCONCLUSIVE]
    wants_time = any(found.needs_log_t or found.needs_digits for found in open_)
    return Position(lowest, highest, constant, wants_time, open_[0].reason if open_ else "")


def _by(yardstick: ReferenceRate, a: Position, b: Position, tolerance: float) -> Relation | None:
    if a.highest < b.lowest or b.highest < a.lowest:
        fast = a if a.highest < b.lowest else b
        bound = f"{'o' if fast.highest is Side.BELOW else 'O'}({yardstick.order})"
        return Relation("order", f"the faster is {bound} and the slower is not", fast is a)
    if a.level and b.level:
        return _by_constants(yardstick, a.constant, b.constant, tolerance)
    return None


def _by_constants(
    yardstick: ReferenceRate, a: arb | None, b: arb | None, tolerance: float
) -> Relation:
    both = f"both are Θ({yardstick.order})"
    if a is None or b is None:
        return Relation("same-order", f"{both}, but one has no limiting constant")
    with precision(64):
        first_is_faster = a.mid() < b.mid()
        factor = b / a if first_is_faster else a / b
        said = f"{both}, and their ratio is {decimal(factor.mid(), 6)} ± {decimal(factor.rad(), 1)}"
        if abs(factor - 1) < tolerance:
            return Relation("tie", f"{said}, within {100 * tolerance:g}% of 1", None, factor)
        if factor > 1 + tolerance:
            return Relation("constant", said, first_is_faster, factor)
    return Relation("same-order", f"{said}; a later horizon may tell if it is a tie", None, factor)


def _agreed(relations: list[Relation]) -> Relation:
    in_order = {relation.outcome == "order" for relation in relations}
    answers = {(r.outcome, r.first_is_faster) for r in relations if r.decided}
    if len(in_order) > 1 or len(answers) > 1:
        return Relation("undecided", "two reference rates give different answers")
    return max(relations, key=lambda relation: relation.decided)
