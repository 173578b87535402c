"""Which findings cannot all hold.

Rates are totally ordered by their values at large t. A quantity's *behaviour* is a pair of levels
in that order, between which it moves for ever: its lower and its upper limit. Each finding leaves a
set of behaviours possible, and a contradiction is a group of findings whose sets do not intersect.

The findings name finitely many rates, which cut the order into finitely many intervals. One level
from each interval is enough, so the sets are finite. A statement may be neither true nor false of a
behaviour, as at the edge of the tolerance; that behaviour is then possible under both verdicts.

Quantities are taken one at a time, so no contradiction between two of them is seen.
"""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement, pairwise, product
from typing import NamedTuple

from benchmarks.consistency.statements import BOUNDS, Rate, Statement

INSIDE, OUTSIDE = Fraction(1, 2), Fraction(3, 2)
"""Times the tolerance. Between them `~` may have either verdict, since a limit has an error."""
_COMPARISONS = dict(zip(BOUNDS, (operator.le, operator.lt, operator.ge, operator.gt), strict=True))


@dataclass(frozen=True)
class Finding:
    meaning: Statement | str
    """Or the text of a claim that is not understood, which can contradict only itself."""
    holds: bool
    words: str
    variant: int | None = None
    """The variant of the problem that gave it. None if it is known beforehand."""


class Level(NamedTuple):
    """A rate, or what is just above or below one. Levels compare as their values do at large t."""

    sign: int
    signed_order: tuple[Fraction | int, ...]
    constant: Fraction
    offset: int

    @classmethod
    def of(cls, constant: Fraction, order: Sequence[Fraction | int], offset: int = 0) -> "Level":
        sign = (constant > 0) - (constant < 0)
        return cls(sign, tuple(sign * power for power in order), constant, offset)

    @property
    def order(self) -> tuple[Fraction | int, ...]:
        """Of its size. That of zero is empty, and so below every other."""
        return tuple(self.sign * power for power in self.signed_order) if self.sign else ()


def _order(rate: Rate, offset: int = 0) -> tuple[Fraction | int, ...]:
    """The last entry is the power of a factor that is slower than any in a rate."""
    return (*rate.powers, offset)


def truth(statement: Statement, low: Level, high: Level, tolerance: Fraction) -> bool | None:
    """Of a quantity that moves between these levels. None if either answer is possible."""
    relation, rate, order = statement.relation, statement.rate, _order(statement.rate)
    if relation in BOUNDS:
        bound = Level.of(rate.constant, order)
        return all(_COMPARISONS[relation](level, bound) for level in (low, high))
    least, most = sorted((low.order, high.order))
    if relation in ("O", "o"):
        return most <= order if relation == "O" else most < order
    if relation in ("Omega", "Theta"):
        if least < order or (relation == "Theta" and most > order):
            return False
        return True if low.sign == high.sign else None  # it may jump across zero
    if relation == "grows":
        return least > order and all(level.sign * rate.constant > 0 for level in (low, high))
    if relation == "free" and rate.is_constant and most < order:
        return None  # a limit of 0, for which C = 0 may count
    if not (least == most == order and low.sign == high.sign):
        return False
    if relation == "free":
        return low.sign in statement.signs and (low.constant == high.constant or None)
    error = max(abs(level.constant / rate.constant - 1) for level in (low, high))
    return error <= INSIDE * tolerance or (error <= OUTSIDE * tolerance and None)


def _levels(statements: Iterable[Statement], tolerance: Fraction) -> list[Level]:
    """At least one from each interval in which no statement changes its truth."""
    levels, sizes = {Level.of(Fraction(0), (0, 0, 0, 0))}, defaultdict(set)
    for each in statements:
        size = abs(each.rate.constant) or Fraction(1)
        edges = (-OUTSIDE, -INSIDE, INSIDE, OUTSIDE) if each.relation == "~" else ()
        sizes[_order(each.rate)] |= {size, *(size * (1 + edge * tolerance) for edge in edges)}
        for sign, side in product((1, -1), repeat=2):
            levels.add(Level.of(sign * size, _order(each.rate), side))
            levels.add(Level.of(Fraction(sign), _order(each.rate, side)))
    for order, named in sizes.items():
        ends = [0, *sorted(named), 2 * max(named)]
        between = ((a + b) / 2 for a, b in pairwise(ends))
        levels |= {Level.of(sign * x, order) for x in (*named, *between) for sign in (1, -1)}
    return sorted(levels)


def _possible(findings: Sequence[Finding], tolerance: Fraction, steady: bool) -> list[set]:
    """For each finding on one quantity, the behaviours that it leaves."""
    if isinstance(findings[0].meaning, str):
        return [{each.holds} for each in findings]
    levels = _levels((each.meaning for each in findings), tolerance)
    pairs = zip(levels, levels, strict=True) if steady else combinations_with_replacement(levels, 2)
    behaviours = list(enumerate(pairs))
    return [
        {k for k, pair in behaviours if truth(each.meaning, *pair, tolerance) in (each.holds, None)}
        for each in findings
    ]


def _smallest_conflict(possible: dict[Finding, set]) -> list[Finding]:
    """A group with no common behaviour, of which each finding is needed. Earlier ones go first."""
    kept = dict(possible)
    for finding in possible:
        others = [left for other, left in kept.items() if other != finding]
        if others and not set.intersection(*others):
            del kept[finding]
    return list(kept)


def contradictions(
    findings: Iterable[Finding], tolerance: Fraction, steady: bool
) -> Iterator[list[Finding]]:
    """`steady` says that no quantity oscillates, so its lower and upper limits are one level."""
    groups: dict[str, dict] = defaultdict(dict)
    for each in findings:
        subject = each.meaning if isinstance(each.meaning, str) else each.meaning.quantity
        groups[subject].setdefault((each.meaning, each.holds), each)
    for group in (list(distinct.values()) for distinct in groups.values()):
        left = _possible(group, tolerance, steady=True)
        if not (steady or set.intersection(*left)):  # the larger sets are seldom needed
            left = _possible(group, tolerance, steady=False)
        possible = dict(zip(group, left, strict=True))
        while possible and not set.intersection(*possible.values()):
            yield (conflict := _smallest_conflict(possible))
            for each in [x for x in conflict if x.variant is not None] or conflict:
                del possible[each]
