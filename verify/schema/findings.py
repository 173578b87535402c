"""The verdict on a claim, with its evidence; and a rate that was fitted."""

from typing import Literal

from msgspec import field

from verify.schema.base import Real, Record, require
from verify.schema.proofs import ProofRecord
from verify.schema.verdicts import SoFar, Verdict


class HypothesisRecord(Record, frozen=True):
    text: str
    holds: bool | None
    detail: str


class PointRecord(Record, frozen=True):
    """A clause's two sides at one sample. `None` stands for a value with no known digit."""

    log_t: Real
    measured: Real | None
    predicted: Real | None
    ratio: Real | None


class ConstantRecord(Record, frozen=True):
    value: Real
    error: Real


class Prediction(Record, frozen=True):
    statement: str
    latex: str


class FindingRecord(Record, frozen=True):
    """A claim with its verdict. An `inequality` holds at every step. `ratio` is measured over
    predicted at the last sample, and `limit` in the limit. It holds for good within 1% from
    `onset_log_t`, and within 10% from `onset_10_log_t`. `needs_log_t` and `needs_digits` say what
    may decide it, and `parts` has a finding for each clause.
    A bound that may still fail past the horizon has no onset."""

    id: str
    verdict: Verdict
    kind: (
        Literal[
            "limit",
            "equivalence",
            "Theta",
            "O",
            "o",
            "Omega",
            "inequality",
            "upper bound",
            "lower bound",
        ]
        | None
    )
    observable: str
    origin: Literal["paper", "sharp law", "user"] | None
    source: str
    statement: str
    latex: str
    hypotheses: list[HypothesisRecord]
    tight: bool | None
    note: str
    reason: str
    ratio: Real | None
    limit: Real | None
    limit_error: Real | None
    onset_log_t: Real | None
    onset_10_log_t: Real | None
    needs_log_t: Real | None
    needs_digits: bool
    points: list[PointRecord]
    parts: list["FindingRecord"]
    basis: Literal["predicted", "fitted", "measured"] | None = None
    reconstructed: bool = False
    proof: ProofRecord | None = None
    constants: dict[str, ConstantRecord] = field(default_factory=dict)
    """A free constant, as it was measured."""
    vectors: dict[str, list[Real]] = field(default_factory=dict)
    """Those that the statement names."""
    in_t: Prediction | None = None
    """Of a law with a constant: the leading term of its right side, in t."""
    so_far: SoFar | None = None
    """Up to the last step, if it is left open for want of a law and a far horizon."""

    def __post_init__(self) -> None:
        shown = self.ratio is None or any(point.ratio for point in self.points)
        require(shown, "points", "hold the sample that `ratio` is from")


class Exponents(Record, frozen=True):
    C: Real
    a: Real
    b: Real
    c: Real


class LocalExponent(Record, frozen=True):
    log_t: Real
    of_t: Real
    of_log_t: Real


class FitRecord(Record, frozen=True):
    """C·t^a·log(t)^b·log(log(t))^c, or why there is no fit."""

    observable: Literal["margin_gap", "angle", "norm"]
    formula: str | None
    reason: str | None = None
    C: Real | None = None
    a: Real | None = None
    b: Real | None = None
    c: Real | None = None
    errors: Exponents | None = None
    from_log_t: Real | None = None
    local_exponents: list[LocalExponent] = field(default_factory=list)

    def __post_init__(self) -> None:
        for key in ("errors", "local_exponents") if self.formula else ("reason",):
            require(getattr(self, key), key, "be given with this `formula`")
