"""The stages at which a trap is narrowed, and the laws that hold from each."""

import math
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal

from flint import arb, fmpq

from asymptotics.numerics.precision import decimal
from asymptotics.prove.certificate import MOST_STAGES, NotProved, Quantity, StatedLaw
from asymptotics.prove.checker import over_rate
from asymptotics.prove.trap import Region
from verify.measure.digits import correct_digits

DIGITS = 7
CLOSE_STAGES = 24
"""So many stages raise f(g) by about half each. The later ones raise log g by a quarter."""
LAST_LOG_G = 10**7


def read_laws(
    region: Region, now: str, tolerances: Mapping[Quantity, float]
) -> tuple[list[str], list[StatedLaw]]:
    """For each quantity, its law from the first stage at which that is within the tolerance. One
    whose leading constant may be zero gets an upper bound instead."""
    stages: list[str] = []
    laws: dict[Quantity, StatedLaw] = {}
    power, waiting = region.supports.system.tail.power, dict(tolerances)
    while waiting and len(stages) < MOST_STAGES and arb(now).log() < LAST_LOG_G:
        close = len(stages) < CLOSE_STAGES
        later = arb(now) * arb(1.5) ** (1 / power) if close else (arb(now).log() * 1.25).exp()
        stages.append(decimal(later, 8))
        region, now = region.narrowed(arb(now), arb(stages[-1])), stages[-1]
        if region.supports.uniform and region.across is None:
            continue
        for name, tolerance in list(waiting.items()):
            with suppress(NotProved):
                laws[name] = law = _law(region, name, tolerance, len(stages) - 1)
                if law.error is not None or not _limit(region, name) > 0:
                    del waiting[name]
    stated = [laws[name] for name in tolerances if name in laws]
    return stages[: 1 + max((law.stage for law in stated), default=0)], stated


def _limit(region: Region, name: Quantity) -> arb:
    return region.quantities[name].limit


def _law(region: Region, name: Quantity, tolerance: float, stage: int) -> StatedLaw:
    quantity, (a, b) = region.quantities[name], region.log_t.order
    power: fmpq = quantity.order[0] / a
    rate = power, quantity.order[1] - b * power
    ratio, exponents = over_rate(region, quantity, *rate), (str(rate[0]), str(rate[1]))
    since = _above(region.supports.log_t(region.since), 2)
    wanted = max(DIGITS, 4 - math.floor(math.log10(tolerance)))
    if ratio.limit > 0 and (digits := min(correct_digits(ratio.limit) + 1, wanted)) > 1:
        constant = decimal(ratio.limit, digits)
        bounds = [str(1 + side * Decimal(f"{0.99 * tolerance:.3g}")) for side in (-1, 1)]
        if arb(bounds[0]) < ratio.range / arb(constant) < arb(bounds[1]):
            error = _above(abs(ratio.limit - arb(constant)).max(ratio.limit / 10**15), 1)
            return StatedLaw(name, constant, error, *exponents, bounds, since, stage)
    most = _above(ratio.range, 2) if ratio.range.upper() > 0 else "1"
    return StatedLaw(name, most, None, *exponents, ["0", "1"], since, stage)


def _above(value: arb, digits: int) -> str:
    """A short decimal that is surely larger."""
    return decimal(value.upper() * (1 + 6 * 0.1**digits), digits)
