"""A file with checksums gives the numbers that were saved, or one line. None ends the process."""

import bz2
import gzip
import io
import lzma
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

import verify
from asymptotics.data.readers.native import read_apart
from asymptotics.errors import InputError
from verify.cli import main

pytestmark = pytest.mark.slow

X, Y = [[1.0, 2.0], [3.0, 4.0], [-1.0, 2.0], [5.0, 4.0]], [1, 0, 1, 0]
HALVES = b"1,2,1\n3,4,0\n", b"-1,2,1\n5,4,0\n"
PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
each_compression = pytest.mark.parametrize("ending", PACKERS)


def written(write, *arguments, **options):
    write(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def flipped(data, place, bits=0xFF):
    return data[:place] + bytes([data[place] ^ bits]) + data[place + 1 :]


CHECKED = {
    **{f"a.csv.{ending}": b"".join(map(pack, HALVES)) for ending, pack in PACKERS.items()},
    "plain.npz": written(np.savez, X=X, y=Y),
    "packed.npz": written(np.savez_compressed, X=X, y=Y),
    "sparse.npz": written(sparse.save_npz, sparse.csr_array(np.column_stack([X, Y]))),
}


@pytest.mark.parametrize("name", CHECKED)
def test_no_changed_byte_changes_the_data(name, read, values):
    for place in range(len(CHECKED[name])):
        try:
            points = read(flipped(CHECKED[name], place), name)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert (values(points), list(points.class_indices)) == (X, [0, 1, 0, 1]), place


@each_compression
def test_a_stream_that_is_cut_or_followed_by_garbage(ending, read):
    first, second = map(PACKERS[ending], HALVES)
    for rest in (*(second[:k] for k in range(1, len(second))), b"x", b"\0\0\0\0garbage"):
        with pytest.raises(InputError, match="damaged"):
            read(first + rest, f"a.csv.{ending}")


@each_compression
def test_streams_may_be_long_empty_or_padded(ending, read, values, monkeypatch):
    monkeypatch.setattr("asymptotics.data.readers.compression._BLOCK_BYTES", 5)
    monkeypatch.setattr("asymptotics.data.readers.compression._PACKED_BYTES", 7)
    streams = map(PACKERS[ending], (HALVES[0], b"", HALVES[1]))
    assert values(read(b"".join(each + bytes(8) for each in streams), f"a.csv.{ending}")) == X


@each_compression
def test_a_log_is_held_to_the_same(ending, tmp_path):
    first, second = map(PACKERS[ending], (b"step,loss\n0,0.5\n1,0.4\n", b"2,0.3\n"))
    (file := tmp_path / f"log.csv.{ending}").write_bytes(first + flipped(second, 1))
    with pytest.raises(InputError, match="damaged"):
        verify.check_log(file, "u", data="two-point")


def test_a_damaged_shape_does_not_drop_rows(read):
    table = np.tile(np.column_stack([X, Y]), (500, 1))
    for name, write in {"a.npy": np.save, "a.npz": np.savez}.items():
        with pytest.raises(InputError, match="damaged"):
            read(written(write, table).replace(b"(2000,", b"(1000,"), name)


def test_arrays_saved_one_after_another(read):
    with pytest.raises(InputError, match="several arrays"):
        read(written(np.save, X) + written(np.save, Y), "a.npy")
    with pytest.raises(InputError, match="damaged"):
        read(CHECKED["plain.npz"] * 2, "a.npz")


def test_a_mat_file_that_crashes_scipy(tmp_path, capfd):
    type_of_numbers = 176
    content = flipped(written(savemat, {"X": X, "y": Y}), type_of_numbers + 1, 1)
    (file := tmp_path / "a.mat").write_bytes(content)
    assert main(["data", str(file)]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "not a readable .mat file" in line


def test_a_damaged_length_does_not_hide_the_labels(read):
    length_of_x = 132
    with pytest.raises(InputError, match="damaged"):
        read(flipped(written(savemat, {"X": X, "y": Y}), length_of_x + 1), "a.mat")


def test_parquets_checksums_are_compared(read):
    frame = pd.DataFrame({"a": [1.5, 2.5], "y": [0, 1]})
    content = frame.to_parquet(compression=None, write_page_checksum=True)
    with pytest.raises(InputError, match="not a readable Parquet"):
        read(flipped(content, content.index(np.float64(1.5).tobytes())), "a.parquet")


def test_a_native_reader_has_a_process_of_its_own():
    first, second = (read_apart(lambda _: os.getpid(), b"") for _ in range(2))
    assert len({first, second, os.getpid()}) == 3


@pytest.mark.parametrize("name", ["a.xlsx", "a.XLS", "a.ods"])
def test_a_workbook_must_be_saved_as_csv(name, read, values):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    with pytest.raises(InputError, match=r"workbook .* as CSV"):
        read(buffer.getvalue(), name)
    assert values(read(b"".join(HALVES), name)) == X  # instruments give text these endings
