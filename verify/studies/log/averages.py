"""A logged loss that is taken over several steps: since the row before, or a moving average."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asymptotics.numerics.precision import Floats
from verify.studies.log.conventions import LogReading

LENGTHS = (10, *range(2, 17), 20, 25, 30, 32, 40, 50, 64, 100, 128, 200, 250, 256, 500, 1000)
"""The usual numbers of steps in a moving average."""
DECAYS = (0.9, 0.95, 0.98, 0.99)
"""The usual ones of an exponential moving average."""
PERIODS = (
    "the steps since the row before",
    "the steps since the row before, even if that is empty",
    "the steps since a value was last due",
)
"""For each column of `LoggedColumn.before`."""


class Window(NamedTuple):
    """For each row, the times of the first and the last loss that it is taken over."""

    text: str
    firsts: Floats
    lasts: Floats
    is_period: bool
    """Whether it is begun anew at times. Then losses may be added up, or weighed by batch."""


def windows(reading: LogReading, times: Floats, before: Floats, origin: float) -> Iterator[Window]:
    """`before` has each row's predecessor in each of `PERIODS`, and the run began at `origin`.

    A loss is taken before each update, so from `origin`, or after it. A row that counts epochs
    stands for the end of one, and its last loss is that of the step before.
    """
    stride, epoch = reading.stride, reading.epoch
    lasts, before = (times - 1, before - 1) if stride > 1 else (times, before)
    spans = [(text, ends + 1, True) for text, ends in zip(PERIODS, before.T, strict=True)]
    if stride > 1:
        spans += [("the epoch", lasts - stride + 1, True), ("the epoch's last step", lasts, False)]
    elif epoch > 1:
        spans += [("the epoch so far", lasts - (lasts - origin) % epoch, True)]
    spans += [("all steps so far", np.full(len(lasts), -np.inf), False)]
    if reading.log.guesses_window:
        spans += [(f"the last {count:,} steps", lasts - count + 1, False) for count in LENGTHS]
    seen = {lasts.tobytes()} if stride == 1 else set()
    for text, firsts, is_period in spans:
        for earliest in (origin, origin + 1)[: 1 + (stride == 1)]:
            clipped = np.maximum(firsts, earliest)
            if (clipped <= lasts).all() and clipped.tobytes() not in seen:
                seen.add(clipped.tobytes())
                yield Window(text, clipped, lasts, is_period)


class LossAverages:
    """Of a loss and its usual and worst error, which have an entry for each step from 0.

    The partial sums run from the end, where a loss is least, so that late terms keep their digits.
    """

    def __init__(self, series: Sequence[Floats], sizes: Sequence[Floats], roundoff: float) -> None:
        """Each of `sizes` is another way to weigh the steps, by the size of their batches."""
        self.initial, self._roundoff, self._count = series[0][:1], roundoff, len(series[0])
        self._terms = np.column_stack([*series, np.ones(self._count)])
        terms = self._terms.astype(np.longdouble)
        weighed = [terms, *(terms * each[:, None] for each in sizes)]
        self._tails = [np.vstack([np.cumsum(x[::-1], axis=0)[::-1], [0] * 4]) for x in weighed]

    def over(self, window: Window) -> Iterator[tuple[str, Floats, Floats, Floats]]:
        """In each way, the loss and its errors; nan where the window is not within the series."""
        inside = ((window.firsts >= 0) & (window.lasts < self._count))[:, None]
        firsts, ends = np.clip([window.firsts, window.lasts + 1], 0, self._count).astype(int)
        length = (ends - firsts)[:, None]
        for k, tails in enumerate(self._tails if window.is_period else self._tails[:1]):
            sums = np.where(inside, (tails[firsts] - tails[ends]).astype(float), np.nan)
            value, usual, worst, total = sums.T[:, :, None]
            rounding = self._roundoff * np.abs(value)
            usual, worst = usual + rounding * np.sqrt(length), worst + rounding * length
            how = "averaged by batch size" if k else "averaged"
            yield f"{how} over {window.text}", value / total, usual / total, worst / total
            if window.is_period and not k:
                yield f"added up over {window.text}", value, usual, worst

    def smoothed(self, times: Floats) -> Iterator[tuple[str, Floats, Floats, Floats]]:
        """The same for exponential averages, begun at the first loss or corrected as in Adam."""
        inside = ((times >= 0) & (times < self._count))[:, None]
        at = np.clip(times, 0, self._count - 1).astype(int)
        for decay, sums in zip(DECAYS, self._decayed, strict=True):
            late = np.where(inside, sums[at], np.nan)
            left = decay ** (at[:, None] + 1.0)
            for terms in (late + left * self._terms[0], late / late[:, -1:]):
                value, usual, worst, _ = terms.T[:, :, None]
                rounding = self._roundoff * np.abs(value) / (1 - decay)
                yield f"smoothed with the decay {decay}", value, usual + rounding, worst + rounding

    @cached_property
    def _decayed(self) -> list[Floats]:
        """(1 − a)·Σ aᵏ·term[t − k] for each decay a, with the range of k doubled in each pass."""
        found = []
        for decay in DECAYS:
            sums, reach = (1 - decay) * self._terms, 1
            while reach < self._count and decay**reach:
                sums[reach:] += decay**reach * sums[:-reach]
                reach *= 2
            found.append(sums)
        return found
