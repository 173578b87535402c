"""The random choices of a generator. NumPy supplies them here, and hypothesis in `search`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import count

import numpy as np


class Draw(ABC):
    """Ranges include both ends. Hypothesis shrinks towards 0, False and the first option."""

    wide = False
    """Whether `exponent` uses its wider range."""

    @abstractmethod
    def integer(self, low: int, high: int) -> int: ...

    @abstractmethod
    def uniform(self, low: float, high: float) -> float: ...

    @abstractmethod
    def attempts(self) -> Iterable[int]:
        """For a loop that draws until a condition holds."""

    def choice(self, options: Sequence):
        return options[self.integer(0, len(options) - 1)]

    def in_turn(self, options: Sequence):
        """A choice that consecutive seeds make in rotation."""
        return self.choice(options)

    def one_in(self, n: int) -> bool:
        return self.integer(1, n) == n

    def tenths(self, low: int, high: int) -> Fraction:
        return Fraction(self.integer(low, high), 10)

    def exponent(self, usual: tuple[int, int], wide: tuple[int, int]) -> int:
        return self.integer(*(wide if self.wide else usual))

    def magnitude(self, usual: tuple[int, int], wide: tuple[int, int]) -> Fraction:
        """A digit times a power of ten, with the exponent in the range given."""
        return self.integer(1, 9) * Fraction(10) ** self.exponent(usual, wide)


class SeededDraw(Draw):
    def __init__(self, seed: int) -> None:
        self._seed, self._generator = seed, np.random.default_rng(seed)

    def integer(self, low: int, high: int) -> int:
        return int(self._generator.integers(low, high + 1))

    def uniform(self, low: float, high: float) -> float:
        return float(self._generator.uniform(low, high))

    def attempts(self) -> Iterable[int]:
        return count()

    def in_turn(self, options: Sequence):
        return options[self._seed % len(options)]
