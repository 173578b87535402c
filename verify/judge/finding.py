"""The verdict on one claim, with its evidence."""

from dataclasses import dataclass

from flint import arb

from asymptotics.predict.claim import Hypothesis, Kind, Origin
from verify.schema.verdicts import Verdict


@dataclass(frozen=True)
class SidesAt:
    """A clause's two sides at one sample. `None` stands for a value with no known digit."""

    log_t: arb
    measured: arb | None
    predicted: arb | None
    ratio: arb | None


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
    points: tuple[SidesAt, ...] = ()
    parts: tuple["Finding", ...] = ()
    """A finding for each clause, if there are several."""
