"""Parquet, through the optional pyarrow."""

from importlib.util import find_spec
from typing import Any

from asymptotics.data.readers.arrays import check_shape
from asymptotics.data.readers.native import read_apart
from asymptotics.data.readers.storage import packed
from asymptotics.data.readers.table import TextTable, check_bytes, unreadable_as
from asymptotics.errors import InputError


def read_parquet(data: bytes) -> TextTable:
    if find_spec("pyarrow") is None:
        raise InputError(
            "reading Parquet needs pyarrow, which is not installed; "
            'run pip install pyarrow, or install the extra "parquet"'
        )
    with unreadable_as("Parquet", "write it again, or save it as CSV"):
        return read_apart(_table, data)


def _table(data: bytes) -> TextTable:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data), page_checksum_verification=True)
    groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
    n = file.metadata.num_rows
    check_shape(n, file.metadata.num_columns)
    check_bytes(sum(group.total_byte_size for group in groups), " unpacked")
    table = file.read(use_threads=False)
    if {n} != {table.num_rows, sum(group.num_rows for group in groups)}:
        raise ValueError("its counts of rows differ")
    # As in a data frame, the index is not a column. pandas stores it last.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    kept = [j for j, name in enumerate(table.column_names) if name not in index]
    check_shape(n, len(kept))
    columns = [packed(_cells(table.column(j))) for j in kept]
    names = [table.column_names[j].strip() for j in kept]
    return TextTable("Parquet", columns, range(1, n + 1), names)


def _cells(column: Any) -> list[str]:
    from pyarrow import types

    # Arrow prints a float32 as its own shortest decimal, which a Python float would lose.
    values = column.cast("string") if types.is_floating(column.type) else column
    return ["" if value is None else str(value).strip() for value in values.to_pylist()]
