"""How far a model's run is from its limit along each eigenvector of A, and what that foretells.

A displacement δ of θ/‖θ‖ that keeps the supports' margins equal obeys dδ/d log‖θ‖ = (A − 1)δ, and
costs Lγ·δᵀ(1 − A)δ/2 of the normalized margin. So an eigenvalue a < 1 adds C·g^(−2(1−a)/L) to the
gap, and one above 1 ends the stay at a saddle. C depends on the path. It is read from δ well before
the samples that test the law, and never from the gap.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb

from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.references.stationary.point import KKTPoint, Mode
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

EARLY = 0.7
"""A constant is read no later than this power of the last log t; or, if the run came near its limit
late, than halfway from there in log log t."""
RESOLVED_BITS = 14
LEAKED = 1e-13
"""The share of δ that an eigenvector in float64 may take from the others."""
SAFETY = 2
"""The error of C over its later change, if that were in proportion to δ."""
NEAR = 0.25
"""The angle within which a run is near a point."""
MOST_NAMED = 3


class GapTerm(NamedTuple):
    """C·g^(−exponent). The constant is 0 if it was too small to read."""

    exponent: Fraction
    constant: arb
    error: arb
    ceiling: arb
    """What C would be if the whole last displacement were this term's."""
    read_at: arb | None = None


class Departure(NamedTuple):
    """From a saddle."""

    entries: list[str]
    """Those of θ that move most."""
    log_t: arb | None
    """None if the displacement is too small to resolve."""


def amplitude(mode: Mode, sample: Sample) -> arb:
    if (place := sample.to_limit) is None:
        return arb.nan()
    ours, shadow = place.offsets @ mode.vectors.T
    error = np.linalg.norm(ours - shadow) + LEAKED * np.linalg.norm(place.offsets[0])
    return place.scale * arb(float(np.linalg.norm(ours)), float(error))


def gap_term(point: KKTPoint, mode: Mode, samples: Sequence[Sample]) -> GapTerm:
    exponent = point.exponent(mode)
    factor = point.gamma * ball(point.degree * (1 - mode.eigenvalue) / 2)

    def constant(sample: Sample) -> arb:
        size = amplitude(mode, sample)
        return factor * size * size * sample.least_margin.mid() ** ball(exponent)

    late = [each for each in samples if each.least_margin > 1 and each.log_t > 1]
    late = [each for each in late if is_near(each)] or late[-1:]
    ceiling = constant(samples[-1]).abs_upper()
    sharp = [each for each in late if amplitude(mode, each).rel_accuracy_bits() > RESOLVED_BITS]
    if len(sharp) < 2:
        return GapTerm(exponent, arb(0), ceiling, ceiling)
    latest = (sharp[-1].log_t ** EARLY).max((sharp[0].log_t * sharp[-1].log_t).sqrt())
    early = [each for each in sharp if each.log_t < latest]
    read, last = (early or sharp[:1])[-1], sharp[-1]
    fallen = (last.least_margin / read.least_margin).mid() ** ball(-point.slowest)
    error = SAFETY * abs(constant(read) - constant(last)) / (1 - fallen)
    return GapTerm(exponent, constant(read).mid(), error.abs_upper(), ceiling, read.log_t)


def is_near(sample: Sample) -> bool:
    place = sample.to_limit
    return place is not None and not place.turned and bool(place.angle < NEAR)


def departure(setting: Setting, last: Sample) -> Departure | None:
    """If the run is near a saddle that it is free to leave."""
    if (point := setting.point) is None or not point.is_left or not is_near(last):
        return None
    assert last.to_limit is not None
    times = {}
    rising = [mode for mode in point.open_modes if mode.eigenvalue > 1]
    with precision(64):
        for mode in rising:
            if (size := amplitude(mode, last)) > 0:
                growth = 2 * size.mid().log() / ball(point.exponent(mode))
                times[mode] = setting.log_t_at(last.least_margin.mid().log() + growth).mid()
    first = min(times, key=times.__getitem__, default=rising[0])
    parts = first.vectors @ last.to_limit.offsets[0] if first in times else np.ones(1)
    moves = np.abs(parts @ first.vectors[: len(parts)])
    largest = [j for j in np.argsort(-moves)[:MOST_NAMED] if moves[j] > moves.max() / 3]
    return Departure([setting.model.entry_names[j] for j in largest], times.get(first))


def unsettled(setting: Setting, last: Sample) -> tuple[str, float] | None:
    """Why the run's limit is not yet known, if it is not; and by what factor log t must grow."""
    point = setting.point
    if leaves := departure(setting, last):
        along = f"the run is at a saddle, which it will leave along {', '.join(leaves.entries)}"
        if leaves.log_t is None:
            return f"{along} unless it lies exactly on the way in", 1
        factor = float((leaves.log_t / last.log_t).min(1e300))
        return f"{along} near log t = {decimal(leaves.log_t, 1)}", max(factor, 1)
    if point is None or point.is_left:
        return "the run is not yet near a KKT point that could be solved for", 1
    if point.drifts:
        return "the run still drifts along a set of limits whose supports' weights differ", 1
    if not point.is_isolated:
        return "at the limit A has the eigenvalue 1 in a direction that is not flat", 1
    return None
