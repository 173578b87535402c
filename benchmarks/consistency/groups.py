"""Groups of related claims. To add one, write a function like these and list it in GROUPS.

Each is drawn around one rate: the quantity's true rate where that is known, and otherwise a guess.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from benchmarks.calibration.draw import Draw
from benchmarks.consistency.spelling import Speller
from benchmarks.consistency.statements import BOUNDS, ONE, ORDERS, ZERO, Rate, Statement

SMALL = ("1e-4", "1e-14", "1e-300")
LARGE = ("300", "1000", "1e14", "1e300")
NEGATIONS = {"<=": ">", "<": ">=", ">=": "<", ">": "<="}

Claims = dict[str, Statement]
"""The meaning of each text."""


@dataclass(frozen=True)
class Subject:
    draw: Draw
    speller: Speller
    rate: Rate
    target: Fraction
    """The problem's `target_gap`, if it is to have one."""

    def says(self, relation: str, rate: Rate, signs: tuple[int, ...] = (1, -1)) -> Statement:
        return Statement(self.speller.quantity.name, relation, rate, signs)

    def written(self, *statements: Statement) -> Claims:
        """Most in the usual way."""
        plain, reworded = self.speller.plain, self.speller.reworded
        return {(reworded if self.draw.one_in(5) else plain)(each): each for each in statements}

    def near(self) -> Rate:
        return self.rate.times(self.draw.choice(["0.5", "0.97", "1.03", "2"]))

    def next_order(self) -> Rate:
        scale = self.draw.choice([1, 1, 2, 0])
        step = Fraction(1, 20) if self.draw.one_in(3) or scale == 0 else 1
        return self.rate.unit().shifted(scale, self.draw.choice([step, -step]))


def negations(subject: Subject) -> Claims:
    says, draw, rate = subject.says, subject.draw, subject.rate
    bound, edge = draw.choice(BOUNDS), subject.near()
    order = draw.choice([rate.unit(), subject.next_order()])
    return subject.written(
        *(says(bound, edge), says(NEGATIONS[bound], edge)),
        *(says("O", order), says("grows", order)),
        *(says("~", rate), says("~", subject.near())),
    )


def limit_and_bounds(subject: Subject) -> Claims:
    """Limits of 0 and ±∞, beside bounds that a run may never be seen to cross."""
    says, draw = subject.says, subject.draw
    small, large = ONE.times(draw.choice(SMALL)), ONE.times(draw.choice(LARGE))
    falling = [says("o", ONE), says(">=", small), says("<=", ONE.times(draw.choice(SMALL)))]
    growing = [says("grows", ONE), says("<=", large), says(">", ONE.times(draw.choice(LARGE)))]
    sinking = [says("grows", ONE.times(-1)), says(">=", large.times(-1))]
    if subject.rate.powers < ONE.powers:
        return subject.written(*falling, says(">", ZERO))
    if subject.rate.is_constant and not subject.speller.quantity.terms:
        return subject.written(*falling[:2], *growing[:2], says("~", subject.rate))
    return subject.written(*growing, *sinking)


def law_and_bounds(subject: Subject) -> Claims:
    says, draw, rate = subject.says, subject.draw, subject.rate
    far = subject.next_order().times(draw.choice([*SMALL[:2], *LARGE[:3]]))
    bounds = (says(draw.choice(BOUNDS), edge) for edge in (subject.near(), subject.near(), far))
    return subject.written(says("~", rate), says("free", rate.unit()), *bounds)


def orders(subject: Subject) -> Claims:
    says, draw, order = subject.says, subject.draw, subject.rate.unit()
    others = (says(draw.choice(ORDERS), each) for each in (subject.next_order(), ONE))
    return subject.written(*(says(relation, order) for relation in ORDERS), *others)


def free_constants(subject: Subject) -> Claims:
    says, order = subject.says, subject.rate.unit()
    free = (says("free", order, signs) for signs in ((1, -1), (1,), (-1,)))
    return subject.written(*free, says("Theta", order), says(">", ZERO))


def _twice(subject: Subject, other: Callable[[Statement], str]) -> Claims:
    says, draw, order = subject.says, subject.draw, subject.rate.unit()
    statements = [says(draw.choice(["O", "Theta"]), order), says(draw.choice(ORDERS[1:3]), order)]
    statements.append(says(draw.choice(["~", *BOUNDS]), subject.near()))
    return {spell(each): each for each in statements for spell in (subject.speller.plain, other)}


def named_constants(subject: Subject) -> Claims:
    return _twice(subject, subject.speller.with_named_constant)


def spellings(subject: Subject) -> Claims:
    return _twice(subject, subject.speller.reworded)


def onset(subject: Subject) -> Claims:
    """The bound that `--target-gap` asks about, and another."""
    target, other = Rate(subject.target), Rate(subject.draw.magnitude((-3, 1), wide=(-3, 1)))
    says = subject.says
    return subject.written(says("<=", target), says(">", target), says(">=", other))


GROUPS: dict[str, Callable[[Subject], Claims]] = {
    "negations": negations,
    "limit and bounds": limit_and_bounds,
    "law and bounds": law_and_bounds,
    "orders": orders,
    "free constants": free_constants,
    "named constants": named_constants,
    "spellings": spellings,
    "onset": onset,
}
