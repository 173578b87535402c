"""A table of whole numbers is read at once, and its rank found without its rare columns."""

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from asymptotics.data.integers import Integers
from asymptotics.data.rank import rank
from asymptotics.data.readers.delimited import read_delimited

CELLS = ["0", "7", "-12", "255", "007", "-0", "+1", "2147483647", "-2147483648", "9" * 12]


@given(
    st.lists(st.lists(st.sampled_from(CELLS[:4] * 9 + CELLS), min_size=3, max_size=3), min_size=2),
    st.sampled_from(",;\t "),
    st.sampled_from([1, 2]),
)
def test_every_cell_and_row_number_is_kept(rows, delimiter, breaks):
    text = ("\n" * breaks).join(map(delimiter.join, [["a", "b", "y"], *rows])) + "\n"
    table = read_delimited(text, label_last=True)
    assert [list(row) for row in zip(*table.columns, strict=True)] == rows
    assert list(table.row_numbers) == [1 + breaks * k for k in range(1, len(rows) + 1)]


@pytest.mark.parametrize("doubled", [False, True])
@pytest.mark.parametrize("turned", [False, True])
def test_the_rank_with_rare_columns(doubled, turned):
    rng = np.random.default_rng(0)
    common, rare = rng.integers(0, 256, (90, 42)), np.zeros((90, 9), int)
    rare[:4, :8] = rng.integers(0, 3, (4, 8))
    x = np.hstack([rare, common, common[:, : int(doubled)] * 2])
    assert rank(Integers(x.T if turned else x)) == 42 + sympy.Matrix(rare[:4]).rank()
