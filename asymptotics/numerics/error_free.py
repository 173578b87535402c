"""Sums and products in float64, with what their rounding loses. Compiled."""

from asymptotics.numerics.jit import compiled


@compiled()
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum and its rounding error (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@compiled()
def two_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product and its rounding error (Dekker)."""
    big_a, big_b = a * (2.0**27 + 1), b * (2.0**27 + 1)
    a1, b1 = big_a - (big_a - a), big_b - (big_b - b)
    a2, b2 = a - a1, b - b1
    return a * b, ((a1 * b1 - a * b) + a1 * b2 + a2 * b1) + a2 * b2
