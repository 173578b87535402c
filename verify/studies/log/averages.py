"""A logged loss that is taken over several steps: those since the row before, or the last few."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asymptotics.numerics.precision import Floats

LENGTHS = (10, 2, 3, 4, 5, 8, 16, 20, 25, 30, 32, 50, 64, 100, 200, 500, 1000)
"""The usual numbers of steps in a moving average."""


class Window(NamedTuple):
    """For each row, the times of the first and the last loss that it is taken over."""

    text: str
    firsts: Floats
    lasts: Floats
    may_be_summed: bool = False


def windows(times: Floats, before: Floats, stride: int, origin: float) -> Iterator[Window]:
    """`before` has the time of each row's predecessor, and the run began at `origin`.

    A loss is taken before each update, so from `origin`, or after it. A row that counts epochs
    stands for the end of one, and its last loss is that of the step before.
    """
    lasts, before = (times - 1, before - 1) if stride > 1 else (times, before)
    spans = [("the steps since the row before", before + 1, True)]
    if stride > 1:
        spans += [("the epoch", lasts - stride + 1, True), ("the epoch's last step", lasts, False)]
    spans += [(f"the last {count:,} steps", lasts - count + 1, False) for count in LENGTHS]
    spans += [("all steps so far", np.full(len(lasts), -np.inf), False)]
    seen = {lasts.tobytes()} if stride == 1 else set()
    for text, firsts, may_be_summed in spans:
        for earliest in (origin, origin + 1)[: 1 + (stride == 1)]:
            clipped = np.maximum(firsts, earliest)
            if (clipped <= lasts).all() and clipped.tobytes() not in seen:
                seen.add(clipped.tobytes())
                yield Window(text, clipped, lasts, may_be_summed)


class Averages:
    """Of a loss and its usual and worst error, which have an entry for each step from 0.

    The partial sums run from the end, where a loss is least, so that late terms keep their digits.
    """

    def __init__(self, series: Sequence[Floats], sizes: Sequence[Floats], roundoff: float) -> None:
        """Each of `sizes` is another way to weigh the steps, by the size of their batches."""
        self.initial, self._roundoff, self._count = series[0][:1], roundoff, len(series[0])
        terms = np.column_stack([*series, np.ones(self._count)]).astype(np.longdouble)
        weighed = [terms, *(terms * each[:, None] for each in sizes)]
        self._tails = [np.vstack([np.cumsum(x[::-1], axis=0)[::-1], [0] * 4]) for x in weighed]

    def over(self, window: Window) -> Iterator[tuple[str, Floats, Floats, Floats]]:
        """In each way, the loss and its errors; nan where the window is not within the series."""
        inside = ((window.firsts >= 0) & (window.lasts < self._count))[:, None]
        firsts, ends = np.clip([window.firsts, window.lasts + 1], 0, self._count).astype(int)
        length = (ends - firsts)[:, None]
        for k, tails in enumerate(self._tails):
            sums = np.where(inside, (tails[firsts] - tails[ends]).astype(float), np.nan)
            value, usual, worst, total = sums.T[:, :, None]
            rounding = self._roundoff * np.abs(value)
            usual, worst = usual + rounding * np.sqrt(length), worst + rounding * length
            how = "averaged by batch size" if k else "averaged"
            yield f"{how} over {window.text}", value / total, usual / total, worst / total
            if window.may_be_summed and not k:
                yield f"added up over {window.text}", value, usual, worst
