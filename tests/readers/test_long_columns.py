"""Long columns are read all at once, and sparse ones are never written out."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from asymptotics.data.loading import load_dataset
from asymptotics.data.readers.plain import read_plain
from asymptotics.data.validation import load_validation
from asymptotics.errors import InputError

DECIMALS = st.from_regex(r"[+-]?[0-9]{1,21}(\.[0-9]{0,8})?([eE][+-]?[0-9]{1,2})?", fullmatch=True)


@settings(max_examples=60)
@given(st.lists(DECIMALS, min_size=1, max_size=4))
def test_a_column_read_at_once_has_the_values_of_its_cells_or_is_declined(cells):
    if found := read_plain("\0".join(cells), len(cells)):
        column, unit = found
        assert [int(x) * unit for x in column.whole(len(cells))] == list(map(Fraction, cells))


@pytest.mark.parametrize(
    "odd",
    ["-0.250", "1E-7", "+3.", ".5", "9223372036854775809", "0.1234567890123456789012", "1e99"],
)
def test_one_cell_of_any_spelling_in_a_long_file(read, odd):
    cells = [f"{k}.25" for k in range(600)]
    cells[411] = odd
    points = read(" / ".join(f"{cell},{k % 2}" for k, cell in enumerate(cells)))
    found = points.integers.written_out()[:, 0] * points.labels * points.units[0]
    assert found.tolist() == list(map(Fraction, cells))


@pytest.mark.parametrize("bad", ["", "1e", "1.2.3", "--1", "1e100", "1 2"])
def test_a_fault_in_a_long_file_is_named_by_its_row(read, bad):
    cells = [f"{k}.25" for k in range(600)]
    cells[411] = bad
    with pytest.raises(InputError, match="row 412"):
        read(" / ".join(f"{cell},{k % 2}" for k, cell in enumerate(cells)))


def test_sparse_data_past_the_limit_on_dense_cells_takes_little_memory():
    count, width = 20_000, 5_000
    x = sparse.csr_array((np.full(count, 0.5), (np.arange(count), np.arange(count) % width)))
    tracemalloc.start()
    dataset = load_dataset((x, np.arange(count) % 2))
    margins = dataset.matrix.margins(np.ones((1, width)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert margins[0].tolist() == [-0.5, 0.5] * (count // 2)
    assert peak < count * width / 4


def test_a_sparse_data_frame_of_float32_is_read_as_it_prints():
    frame = pd.DataFrame([[0.1, 0], [0, 0.7]], dtype=pd.SparseDtype("float32", 0))
    assert load_dataset(frame, folded=True).floats.tolist() == [[0.1, 0], [0, 0.7]]


@pytest.mark.parametrize("first", [0, 1])
def test_features_that_a_libsvm_validation_file_never_gives_are_zero(tmp_path, first):
    (tmp_path / "train").write_text(f"1 {first}:1 {first + 1}:1\n-1 {first + 2}:4\n")
    (tmp_path / "held").write_text(f"1 {first + 1}:2\n-1 {first + 1}:3\n")
    held = load_validation(tmp_path / "held", load_dataset(tmp_path / "train"))
    assert held.floats.tolist() == [[0, 2, 0], [0, -3, 0]]
