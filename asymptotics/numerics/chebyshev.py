"""Chebyshev series, compiled."""

from asymptotics.numerics.jit import compiled
from asymptotics.numerics.precision import Floats


@compiled(fastmath={"contract"})
def clenshaw(coefficients: Floats, k: int, x: float) -> tuple[float, float]:
    """The two series of panel k at x. The coefficients are indexed by panel, degree and series."""
    f = f_before = r = r_before = 0.0
    for degree in range(coefficients.shape[1] - 1, 0, -1):
        f, f_before = 2 * x * f + (coefficients[k, degree, 0] - f_before), f
        r, r_before = 2 * x * r + (coefficients[k, degree, 1] - r_before), r
    return x * f - f_before + coefficients[k, 0, 0], x * r - r_before + coefficients[k, 0, 1]
