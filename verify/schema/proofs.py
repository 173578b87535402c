"""What a proof says: of one claim, and of a certificate that was checked."""

from decimal import MAX_EMAX, MIN_EMIN, ROUND_UP, Context, Decimal, Inexact
from typing import Literal

from asymptotics.prove.certificate import StatedLaw, StatedProblem
from verify.schema.base import Real, Record

CERTIFICATE = "certificate.json"


class ProofRecord(Record, frozen=True):
    """From `from_log_t` on, the left side of `statement` over its right is within the bounds."""

    status: Literal["proved", "disproved", "not-proved"]
    reason: str
    statement: str | None
    from_log_t: Real | None
    ratio_bounds: list[Real] | None


class CheckedProof(Record, frozen=True):
    name: str
    holds: bool
    reason: str | None
    problem: StatedProblem
    laws: list[StatedLaw]


def observable_of(law: StatedLaw, gap: str = "margin_gap") -> str:
    """A certificate's gap is Euclidean, which a run in another norm calls `gap`."""
    return gap if law.quantity == "margin_gap" else law.quantity.removeprefix("t*")


def rate_text(law: StatedLaw) -> str:
    """The constant times the rate, as `--claim` takes it."""
    above, below = [law.constant], ["t"] if law.quantity == "t*loss" else []
    for base, exponent in (("log(t)", law.power), ("log(log(t))", law.log_power)):
        size = exponent.removeprefix("-")
        power = "" if size == "1" else f"**({size})" if "/" in size else f"**{size}"
        (above if size == exponent else below).extend([base + power] if size != "0" else [])
    divisor = "*".join(below)
    return "*".join(above) + (f"/({divisor})" if len(below) > 1 else f"/{divisor}" * len(below))


def _rounded_up(error: str, constant: str) -> Decimal:
    context = Context(1, ROUND_UP, MIN_EMIN, MAX_EMAX, traps=[])
    return context.divide(Decimal(error), Decimal(constant))


def _percent(low: str, high: str) -> Decimal | None:
    """p, if the bounds are exactly 1 ± p%, and p is short."""
    context = Context(Emin=-100, Emax=100, traps=[])
    below, above = context.subtract(1, Decimal(low)), context.subtract(Decimal(high), 1)
    percent = context.multiply(100, below).normalize(context)
    return percent if below == above and not context.flags[Inexact] else None


def in_words(law: StatedLaw, gap: str = "margin_gap") -> tuple[str, str, str]:
    """The whole statement: what comes before its formula, the formula, and what comes after."""
    before = f"for log t ≥ {law.from_log_t}, {observable_of(law, gap)} is "
    low, high = law.ratio_bounds
    if law.error is None and (low, high) == ("0", "1"):
        return f"{before}at most ", rate_text(law), ""
    limit = ""
    if law.error is not None:
        limit = f"; the ratio tends to 1 ± {_rounded_up(law.error, law.constant):.0e}"
    if (percent := _percent(low, high)) is not None:
        return f"{before}within {percent:f}% of ", rate_text(law), limit
    return f"{before}between {low} and {high} times ", rate_text(law), limit
