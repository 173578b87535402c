"""The max margin in an ℓp norm. Any w bounds it below, and any shares of the rows above."""

from fractions import Fraction

import numpy as np
import pytest

from asymptotics.data.loading import load_dataset
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.predict.references.smooth import SmoothMargin
from asymptotics.problem.norms import PowerNorm


def badly_scaled(seed, powers=(-2, 1)):
    random = np.random.default_rng(seed)
    x, normal = random.normal(size=(150, 12)), random.normal(size=12)
    x = x * np.sign(x @ normal)[:, None] + 0.1 * normal
    return (x * 10 ** random.uniform(*powers, 12)).round(6)


ROWS = {
    "symmetric": [[1, 2], [1, -2], [3, 0.5]],
    "uneven": [[1, 2.01], [1, -2], [3, 0.5]],
    "nearly symmetric": [[1, 2], [1.001, -2], [3, 0.5]],
    "a repeated column": [[1, 2, 2], [1, -2, -2], [3, 0.5, 0]],
    "tiny": [[1e-30, 0], [0, 2e-30]],
    "huge": [[1e30, 3e29], [0, 2e30]],
    "badly scaled": badly_scaled(0),
    "badly scaled again": badly_scaled(1),
    **{f"scales far apart, {seed}": badly_scaled(seed, (-3, 3)) for seed in (2, 3)},
}


@pytest.mark.parametrize("p", ["1.05", "3", "8", "21"])
@pytest.mark.parametrize("name", ROWS)
def test_the_two_bounds_meet_where_entries_nearly_cancel(name, p):
    rows, p = np.array(ROWS[name], float), Fraction(p)
    found = SmoothMargin(solve_geometry(load_dataset(rows, folded=True)), PowerNorm(p))
    w = np.array(found.w, float)
    z = sum(float(share) * rows[n] for n, share in found.weights.items())
    w, size = w / np.abs(w).max(), np.abs(z).max()
    lower = (rows @ w).min() / np.linalg.norm(w, float(p))
    upper = size * np.linalg.norm(z / size, float(p / (p - 1)))
    assert [lower, upper] == pytest.approx([float(found.gamma())] * 2, rel=1e-11, abs=0)


@pytest.mark.parametrize("p", [3, 8])
def test_symmetric_classes_with_a_bias_have_the_closed_form(p):
    """Each of six points gives its own class the weight a and the others −b, with a + b = 1. The
    least aᵖ + 5bᵖ has a/b = 5^(1/(p − 1)). A bias is of no use."""
    data = load_dataset((np.eye(6), np.arange(6)), classes="all", bias=True)
    b = 1 / (1 + 5 ** (1 / (p - 1)))
    found = SmoothMargin(solve_geometry(data), PowerNorm(Fraction(p)))
    assert float(found.gamma()) == pytest.approx((6 * ((1 - b) ** p + 5 * b**p)) ** (-1 / p), 1e-12)


def test_a_repeated_column_has_equal_weights():
    data = load_dataset(badly_scaled(3, (0, 0))[:40, [*range(12), 0]], folded=True)
    w = SmoothMargin(solve_geometry(data), PowerNorm(Fraction(21))).w
    assert abs(w[0] / w[-1] - 1) < 1e-45
