"""What examining a run gives: checks with their verdicts, and curves to draw."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from asymptotics.numerics.precision import ball, decimal
from verify.schema.verdicts import Verdict

MOST_POINTS = 36
PLOT_DIGITS = 5

Status = Literal["proved", "predicted", "closed form", "reading", "measured"]
"""Where a statement comes from. A reading is a way to take the paper that is put to the test."""


@dataclass(frozen=True)
class Check:
    """One statement against one measurement."""

    label: str
    status: Status
    statement: str
    found: Verdict
    """The verdict on the statement."""
    reason: str
    expected: Verdict = Verdict.CONFIRMED
    """What the item needs to be found: a counterexample needs a refutation."""
    latex: str = ""
    observable: str = ""
    figures: dict[str, str | None] | None = None

    @property
    def verdict(self) -> Verdict:
        """The verdict on the item, as far as this check goes."""
        if self.found is self.expected:
            return Verdict.CONFIRMED if self.found is Verdict.REFUTED else self.found
        decided = {self.found, self.expected} == {Verdict.CONFIRMED, Verdict.REFUTED}
        return Verdict.REFUTED if decided or self.found is Verdict.REFUTED else Verdict.INCONCLUSIVE

    def to_json(self) -> dict[str, Any]:
        verdicts = {name: getattr(self, name).value for name in ("found", "expected", "verdict")}
        return {**vars(self), **verdicts, "figures": self.figures or {}}


def observation(label: str, subject: str, reason: str, **figures: str | None) -> Check:
    """A measurement that no claim covers."""
    seen = Verdict.OBSERVED
    return Check(label, "measured", subject, seen, reason, expected=seen, figures=figures)


@dataclass(frozen=True)
class Panel:
    """One pair of axes. Panels with the same `picture` are drawn side by side."""

    title: str
    axes: Literal["time", "plane"] = "time"
    """Against time, x is log t and y is positive."""
    picture: str = ""


@dataclass(frozen=True)
class StoredCurve:
    panel: Panel
    label: str
    x: Sequence[str]
    y: Sequence[str]
    style: str = "-"
    """A Matplotlib line style or marker."""

    def to_json(self) -> dict[str, Any]:
        return {"label": self.label, "style": self.style, "x": list(self.x), "y": list(self.y)}


def curve(
    panel: Panel, label: str, points: Iterable[tuple[Any, Any]], style: str = "-"
) -> StoredCurve:
    """From (log t, value), thinned and rounded to what a plot can show."""
    shown = [(x, y) for x, y in points if y is not None and ball(y) > 0]
    count = min(len(shown), MOST_POINTS)
    chosen = [shown[round(k)] for k in np.linspace(0, len(shown) - 1, count)]
    x, y = ([decimal(point[k], PLOT_DIGITS) for point in chosen] for k in (0, 1))
    return StoredCurve(panel, label, x, y, style)


@dataclass(frozen=True)
class Evidence:
    checks: Sequence[Check] = ()
    curves: Sequence[StoredCurve] = ()
