"""The verdict on one claim, with its evidence."""

from dataclasses import dataclass
from typing import Any

from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict.claims.base import Hypothesis, Kind, Origin
from verify.schema.verdicts import Verdict

DIGITS = 10


@dataclass(frozen=True)
class Point:
    """A clause's two sides at one sample. `None` stands for a value with no known digit."""

    log_t: arb
    measured: arb | None
    predicted: arb | None
    ratio: arb | None

    def to_json(self) -> dict[str, str | None]:
        return {name: _text(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Finding:
    """The figures are those of the clause that decided the verdict."""

    id: str
    verdict: Verdict
    reason: str
    kind: Kind | None = None
    observable: str = ""
    origin: Origin | None = None
    source: str = ""
    statement: str = ""
    latex: str = ""
    hypotheses: tuple[Hypothesis, ...] = ()
    tight: bool | None = None
    note: str = ""
    ratio: arb | None = None
    """Measured over predicted, at the last sample that resolves it."""
    limit: arb | None = None
    """The ratio's extrapolated limit."""
    limit_error: arb | None = None
    onset_log_t: arb | None = None
    """From where the ratio stays within 1% of 1."""
    onset_10_log_t: arb | None = None
    needs_log_t: float | None = None
    """If inconclusive and more time would help: the horizon to try next."""
    needs_digits: bool = False
    """If inconclusive: whether more digits would help."""
    points: tuple[Point, ...] = ()
    parts: tuple["Finding", ...] = ()
    """A finding for each clause, if there are several."""

    def to_json(self) -> dict[str, Any]:
        figures = ("ratio", "limit", "limit_error", "onset_log_t", "onset_10_log_t", "needs_log_t")
        return {
            "id": self.id,
            "verdict": self.verdict.value,
            "kind": self.kind and self.kind.value,
            "observable": self.observable,
            "origin": self.origin and self.origin.value,
            "source": self.source,
            "statement": self.statement,
            "latex": self.latex,
            "hypotheses": [dict(vars(hypothesis)) for hypothesis in self.hypotheses],
            "tight": self.tight,
            "note": self.note,
            "reason": self.reason,
            **{name: _text(getattr(self, name)) for name in figures},
            "needs_digits": self.needs_digits,
            "points": [point.to_json() for point in self.points],
            "parts": [part.to_json() for part in self.parts],
        }


def _text(value: arb | float | None) -> str | None:
    return None if value is None else decimal(value, DIGITS)
