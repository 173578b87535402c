"""The simulator's moves as a certificate's path."""

from collections.abc import Sequence

from flint import arb, arb_poly

from asymptotics.numerics.precision import decimal
from asymptotics.prove.certificate import MOST_DEGREE, PathPiece, ProposedPath, RealSteps
from asymptotics.simulate.collocation.solver import Leg

END_DIGITS = 30
"""Of a piece's end, beyond those that its polynomials are given."""


def path_of(
    legs: Sequence[Leg], unit: arb, discrete: bool, digits: int, resolution: arb
) -> ProposedPath:
    """Each stretch is interpolated at Chebyshev points. A degree gains about 0.8 digits."""
    unit_text, degree = decimal(unit, 6), min(digits + 2, MOST_DEGREE)
    segments: list[RealSteps | PathPiece] = []
    for leg in legs:
        if leg.path is not None:
            segments.append(_piece(leg, arb(unit_text), discrete, degree))
            continue
        count = round(float(leg.end - leg.start))
        if segments and isinstance(last := segments[-1], RealSteps):
            segments[-1] = RealSteps(last.count + count)
        else:
            segments.append(RealSteps(count))
    return ProposedPath(unit_text, decimal(resolution, 1), segments)


def _piece(leg: Leg, unit: arb, discrete: bool, degree: int) -> PathPiece:
    assert leg.path is not None
    low, high = ((time + unit).log().mid() for time in (leg.start, leg.end))
    # The checker rounds a piece's end up to a whole step.
    end = decimal((leg.end + unit - (0.5 if discrete else 0)).log(), degree + END_DIGITS)
    shares = ((1 - (arb(k) / degree).cos_pi()) / 2 for k in range(degree + 1))
    places = [(low + (high - low) * share).mid() for share in shares]
    values = leg.path([(s.exp() - unit).mid() for s in places])
    nodes = [(s - arb(end)).mid() for s in places]
    polynomials = (arb_poly.interpolate(nodes, [x.mid() for x in entry]) for entry in values.T)
    entries = (each.coeffs() or [arb(0)] for each in polynomials)
    return PathPiece(end, [[decimal(x, degree + 10) for x in entry] for entry in entries])
