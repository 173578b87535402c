import bz2
import gzip
import io
import lzma
import struct
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy import sparse
from scipy.io import savemat

import verify
from asymptotics.data.readers.points import read_points
from asymptotics.errors import InputError

X = [[5.1, 0.3], [4.9, -3.0], [0.0, 1200.25], [-6.4, 0.0]]
Y = [1, 1, 0, 0]
WORDS = ["yes", "yes", "no", "no"]
TABLE = np.column_stack([X, Y])
BODY = "5.1,0.3,1\n4.9,-3,1\n0,1200.25,0\n-6.4,0,0\n"
CSV = "a,b,y\n" + BODY
ARFF = (
    "% Comment, with 1 number\n\n@RELATION 'a b'\n@ATTRIBUTE 'a, in mm' REAL\n"
    "@attribute\tb numeric % note\n@attribute class {'não é', q}\n@DATA\n"
)


def written(write, *arguments, **options):
    buffer = io.BytesIO()
    write(buffer, *arguments, **options)
    return buffer.getvalue()


def idx(array, code=0x08, dtype=">u1"):
    array = np.asarray(array, dtype)
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


FRAME = pd.DataFrame(np.float32(X), columns=["a", "b"], index=[7, 3, 9, 4])
RECORDS = np.rec.fromarrays([*np.transpose(X), WORDS], names="a,b,y")
FILES = {
    "text.csv.gz": gzip.compress(CSV.encode()),
    "text.CSV.BZ2": bz2.compress(CSV.encode()),
    "libsvm.xz": lzma.compress(b"1 1:5.1 2:.3\n1 1:4.9 2:-3\n0 2:1200.25\n0 1:-6.4\n"),
    "table.npy": written(np.save, TABLE),
    "table.npy.gz": gzip.compress(written(np.save, np.float32(TABLE))),
    "records.npy": written(np.save, RECORDS),
    "one.npz": written(np.savez, data=TABLE),
    "rows.npz": written(sparse.save_npz, sparse.csr_array(TABLE)),
    "entries.npz": written(sparse.save_npz, sparse.coo_matrix(TABLE)),
    "pair.mat": written(savemat, {"X": X, "y": Y, "other": {"a": 1}}, do_compression=True),
    "sparse.mat": written(savemat, {"X": sparse.csc_matrix(X), "Y": WORDS}),
    "cells.mat": written(savemat, {"X": X, "y": np.array(WORDS, object)}),
    "version4.mat": written(savemat, {"data": TABLE}, format="4"),
    "ascii.mat": written(np.savetxt, TABLE),
    "frame.parquet": FRAME.assign(y=pd.Categorical(WORDS)).to_parquet(),
    "truth.parquet": FRAME.assign(y=np.array(Y, bool)).to_parquet(index=False),
    "dense.arff": ARFF + "5.1,0.3,q\n% x\n4.9, -3, q % y\n0\t1200.25\t'não é'\n-6.4,0,\"não é\"",
    "sparse.arff": ARFF + "{0 5.1,1 0.3,2 q}\n{0 4.9, 1 -3, 2 q}\n{1 1200.25}\n{0 -6.4}",
    "title.csv": "Exported 14:05\n" + CSV,
    "title-no-header.csv": "Exported 14:05\n" + BODY,
    "title.tsv": "Exported 14:05\nPrinted 14:06\n" + CSV.replace(",", "\t"),
    "scikit-learn.csv": "4,2,no,yes\n" + BODY,
    "scikit-learn-title.csv": "sep=,\n4,2,no,yes\n" + BODY.replace(",1\n", ",1.0\n"),
    "scikit-learn-3.csv": "4,2,no,yes,maybe\n" + BODY,
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_points(read, values, name):
    points = read(FILES[name], name)
    assert (values(points), points.class_indices.tolist()) == (X, [0, 0, 1, 1])
    assert points.name == name.partition(".")[0]


@pytest.mark.parametrize(
    "name", [n for n in FILES if isinstance(FILES[n], bytes) and n != "ascii.mat"]
)
def test_a_truncated_binary_file_is_refused_in_one_line(read, name):
    with pytest.raises(InputError, match=r"^[^\n]*$"):
        read(FILES[name][: len(FILES[name]) // 3], name)


@pytest.mark.parametrize("header", ["4,4,no,yes", "150,4,setosa,versicolor,virginica"])
def test_the_header_of_scikit_learn_is_skipped_with_a_note(read, header):
    points = read(f"{header} / 1,2,1,3,0 / 2,2,1,3,0 / 1,-2,1,3,1 / 1,-2,0,3,1")
    assert list(points.row_numbers) == [2, 3, 4, 5]
    assert points.reading.features[0] == "column 1"
    assert "scikit-learn" in points.reading.notes[0]


def test_a_row_of_units_with_gaps_is_not_the_header(read):
    points = read("mass,count,size,y / ,,mm,- / 3750,2,0.5,a / 4500,2,1.5,b")
    assert points.reading.features == ("mass", "count", "size")


def test_arff_names_its_columns_and_its_missing_values(read):
    points = read(ARFF + "1,2,q\n?,2,q\n3,4,'não é'", drop_missing=True)
    assert (points.reading.features, points.reading.label) == (("a, in mm", "b"), "class")
    assert (points.reading.classes, list(points.row_numbers)) == (("q", "não é"), [8, 10])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "1,2 1:1 2:1 / 3 2:-2", "row 1 .* multi-label"),
        ("a.txt", "1,2 1:1 2:1 / 3,1,2 2:-2", "multi-label"),
        ("a.csv", "colour,size,y / red,big,p / blue,small,q", "need encoding"),
        ("a.csv", "colour,size,y / red,big,1 / blue,small,0 / red,big,2", "need encoding"),
        ("a.arff", ARFF + "1,2", "row 8: 2 values, where 3"),
        ("a.arff", ARFF + "1,2,q,7", "row 8: 4 values"),
        ("a.arff", ARFF + "1,2,q,{7}", "row 8: .*--weights"),
        ("a.arff", ARFF + "{3 1}", "row 8: .* index from 0 to 2"),
        ("a.arff", ARFF + "{0 1, 0 2}", "given twice"),
        ("a.arff", ARFF, "then rows"),
        ("a.gz", CSV, "not a readable .gz"),
        ("a.npy", written(np.save, TABLE.astype(object)), "pickled"),
        ("a.npy", written(np.save, np.zeros((2, 2, 2))), "rows and columns"),
        ("a.mat", written(savemat, {"A": X, "b": Y}), "X and y, but has 'A', 'b'"),
        ("a.mat", written(savemat, {"X": {"a": 1}, "y": Y}), "struct"),
        ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400), "-v7"),
        ("a-images", idx(np.zeros((4, 2, 2))), "a-labels.*--label-file"),
        ("a-labels", idx(Y), "give the images"),
        ("a-images", idx(np.zeros((4, 2, 2)))[:-1], "length"),
        ("a.zip", b"PK\3\4\0\0", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_small_files_that_unpack_past_the_limits(read, monkeypatch):
    monkeypatch.setattr("asymptotics.data.readers.compression.MAX_BYTES", 10**7)
    monkeypatch.setattr("asymptotics.data.readers.table.MAX_CELLS", 10**5)
    zeros = np.zeros((300, 400), np.uint8)
    # These two are read in another process, where the limits are the true ones.
    wide, long = np.zeros((4, 100_001), np.uint8), pa.table({"a": pa.nulls(60_000_001)})
    for name, content in {
        "a.csv.gz": gzip.compress(bytes(10**6)) * 11,
        "a.mat": written(savemat, {"X": wide, "y": Y}, do_compression=True),
        "a.parquet": written(lambda file: parquet.write_table(long, file)),
        "a.npz": written(sparse.save_npz, sparse.csr_array(zeros + 1)),
    }.items():
        with pytest.raises(InputError, match="too large"):
            read(content, name)


def test_a_sparse_file_with_an_index_out_of_range(read):
    parts = {"format": "csr", "shape": (2, 2), "data": [1, 1], "indptr": [0, 1, 2]}
    with pytest.raises(InputError, match="not a readable"):
        read(written(np.savez, indices=[0, 10**9], **parts), "a.npz")


def test_parquet_without_pyarrow(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="pip install pyarrow"):
        read(FILES["frame.parquet"], "a.parquet")


def test_idx_images_find_their_labels(read, values, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (4, 2, 3))
    (tmp_path / "t10k-labels-idx1-ubyte").write_bytes(idx([7, 2, 1, 7]))
    points = read(gzip.compress(idx(images)), "t10k-images-idx3-ubyte.gz", classes="1,7")
    assert values(points) == images[[0, 2, 3]].reshape(3, 6).tolist()
    assert points.class_indices.tolist() == [1, 0, 1]


def test_the_limit_on_idx_counts_the_rows_that_are_kept(read, tmp_path, monkeypatch):
    monkeypatch.setattr("asymptotics.data.readers.table.MAX_CELLS", 10**6)
    (tmp_path / "labels").write_bytes(idx([0, 1] + [2] * 3998))
    images = idx(np.zeros((4000, 28, 28)))
    assert read(images, "images", classes="0,1").integers.shape == (2, 784)
    with pytest.raises(InputError, match=r"too large at 4,000 rows.*--classes"):
        read(images, "images", classes="all")


@pytest.mark.parametrize(
    ("name", "content", "label"),
    [
        ("y.npy", written(np.save, Y), None),
        ("y.mat", written(savemat, {"y": Y}), None),
        ("y.idx", idx(Y, 0x0C, ">i4"), None),
        ("y.txt", b"big cat\nbig cat\ndog\ndog\n", None),
        ("y.csv", pd.Series(Y).to_csv(index=False).encode(), None),
        ("y.csv", pd.Series(WORDS, name="kind").to_csv().encode(), "kind"),
    ],
    ids=range(6),
)
def test_labels_from_another_file(read, values, tmp_path, name, content, label):
    (tmp_path / name).write_bytes(content)
    options = {"label_file": tmp_path / name, "label": label}
    for points in [
        read(written(np.save, X), "X.npy", **options),
        read(pd.DataFrame(X).to_csv(), **options),
        read(idx(X, 0x0E, ">f8"), "X.idx", **options),
        read_points(np.array(X), **options),
    ]:
        assert (values(points), points.class_indices.tolist()) == (X, [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb\nb", "3 labels, for 4 rows"),
        ("a\na\nb\nb\nb", "5 labels, for 4 rows"),
        ("1,0\n1,0\n0,1\n0,1", "2 columns.*--label"),
        ("", "empty"),
        (None, "labels in .*y.txt: no such file"),
    ],
)
def test_refused_label_files(tmp_path, text, message):
    if text is not None:
        (tmp_path / "y.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_points(np.array(X), label_file=tmp_path / "y.txt")


def test_reading_text_imports_no_large_library():
    code = (
        "import sys\n"
        "from asymptotics.data.readers.points import read_points\n"
        "read_points('iris', classes='all')\n"
        "sys.exit(bool({'scipy', 'pandas', 'pyarrow'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_file_of_labels_costs_no_column_of_whole_numbers(tmp_path):
    (tmp_path / "x.csv").write_text("1.5,0\n5,5\n3,2\n")
    (tmp_path / "y.txt").write_text("a\nb\na\n")
    found = verify.describe_data(tmp_path / "x.csv", label_file=tmp_path / "y.txt")["data"]
    assert found["d"] == 2


def test_a_header_of_numbers_is_pointed_out(tmp_path):
    (tmp_path / "x.csv").write_text("400,500,class\n1,2,a\n-1,1,b\n2,3,a\n")
    found = verify.describe_data(tmp_path / "x.csv", classes="all", nonseparable=True)["data"]
    assert any("if it is a header" in note for note in found["notes"])
