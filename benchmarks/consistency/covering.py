"""Rows in which every pair of values occurs, unless the library refuses it.

The design is greedy. A row starts from a pair that has not occurred, and each further factor takes
the value that adds the most new pairs. A tie goes to the default, so late rows are nearly plain. A
row that is refused covers nothing: the values that cause the refusal are learnt, and later rows
avoid them. The first factor should be the one on which most refusals depend.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import combinations, product

from benchmarks.calibration.draw import Draw

Value = tuple[str, str]
"""A factor, and the name of one of its values."""
Values = frozenset[Value]
ATTEMPTS = 20
"""At a row for a pair, that avoids all known refusals."""


def pairs_of(row: Mapping[str, str]) -> set[Values]:
    return set(map(frozenset, combinations(row.items(), 2)))


def all_pairs(factors: Mapping[str, Collection[str]]) -> list[Values]:
    columns = [[(factor, name) for name in names] for factor, names in factors.items()]
    return [frozenset(pair) for two in combinations(columns, 2) for pair in product(*two)]


class Design:
    def __init__(
        self,
        factors: Mapping[str, Collection[str]],
        draw: Draw,
        cause_of_refusal: Callable[[dict[str, str]], Values | None],
    ) -> None:
        self._factors, self._draw, self._cause_of_refusal = factors, draw, cause_of_refusal
        self._refused_with: dict[Value, set[Values]] = defaultdict(set)
        self.refused_pairs: set[Values] = set()

    def rows(self) -> Iterator[dict[str, str]]:
        """Accepted rows, until each pair has occurred or is in `refused_pairs`."""
        pairs = all_pairs(self._factors)  # those of the first factors go first
        missing = set(pairs) - self.refused_pairs
        for pair in pairs:
            while pair in missing:
                attempts = (self._row_with(pair, missing) for _ in range(ATTEMPTS))
                row = next(filter(None, attempts), None)
                if row and (cause := self._cause_of_refusal(row)):
                    self._learn(cause)
                elif row := row or self._plain_row_with(pair):
                    missing -= pairs_of(row)
                    yield row
                else:
                    self.refused_pairs.add(pair)
                missing -= self.refused_pairs

    def _plain_row_with(self, pair: Values) -> dict[str, str] | None:
        """What was learnt is set aside, since the pair itself may lift a refusal."""
        defaults = {factor: next(iter(names)) for factor, names in self._factors.items()}
        first = next(iter(self._factors))
        rows = (defaults | {first: name} | dict(pair) for name in self._factors[first])
        return next((row for row in rows if not self._cause_of_refusal(row)), None)

    def _learn(self, cause: Values) -> None:
        if len(cause) == 2:
            self.refused_pairs.add(cause)
        for value in cause:
            self._refused_with[value].add(cause - {value})

    def _allows(self, value: Value, chosen: set[Value]) -> bool:
        return not any(others <= chosen for others in self._refused_with[value])

    def _row_with(self, pair: Values, missing: set[Values]) -> dict[str, str] | None:
        chosen = set(pair)
        if not all(self._allows(value, chosen) for value in pair):
            return None
        first, *rest = self._factors
        rest.sort(key=lambda _: self._draw.uniform(0, 1))
        for factor in (each for each in (first, *rest) if each not in dict(pair)):
            values = [(factor, name) for name in self._factors[factor]]
            if not (allowed := [value for value in values if self._allows(value, chosen)]):
                return None
            gains = [sum(frozenset((x, y)) in missing for y in chosen) for x in allowed]
            best = [value for value, gain in zip(allowed, gains, strict=True) if gain == max(gains)]
            chosen.add(best[0] if best[0] == values[0] else self._draw.choice(best))
        return {factor: dict(chosen)[factor] for factor in self._factors}
