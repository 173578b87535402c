"""The max margin in an ℓp norm. Any w bounds it below, and any shares of the rows above."""

from fractions import Fraction

import numpy as np
import pytest

from asymptotics.data.loading import load_dataset
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.predict.references.smooth import SmoothMargin
from asymptotics.problem.norms import PowerNorm


def badly_scaled(seed):
    random = np.random.default_rng(seed)
    x, normal = random.normal(size=(150, 12)), random.normal(size=12)
    x = x * np.sign(x @ normal)[:, None] + 0.1 * normal
    return (x * 10 ** random.uniform(-2, 1, 12)).round(6)


ROWS = {
    "symmetric": [[1, 2], [1, -2], [3, 0.5]],
    "uneven": [[1, 2.01], [1, -2], [3, 0.5]],
    "nearly symmetric": [[1, 2], [1.001, -2], [3, 0.5]],
    "a repeated column": [[1, 2, 2], [1, -2, -2], [3, 0.5, 0]],
    "tiny": [[1e-30, 0], [0, 2e-30]],
    "huge": [[1e30, 3e29], [0, 2e30]],
    "badly scaled": badly_scaled(0),
    "badly scaled again": badly_scaled(1),
}


@pytest.mark.parametrize("p", ["1.05", "8", "21"])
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
