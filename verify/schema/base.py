"""What all records share. A record is a part of a result, and msgspec writes and validates it."""

import csv
import io
from collections.abc import Iterable, Sized
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

Real: TypeAlias = Annotated[
    str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,400})?$", max_length=4000)
]
"""A decimal string, since these numbers outgrow floats."""
Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**62)]
Digits: TypeAlias = Annotated[int, Meta(ge=0, le=1000)]


class Record(Struct, frozen=True, omit_defaults=True):
    """A field that has its default is left out of the JSON.

    `__post_init__` checks what spans several fields, and its message names the key at fault.
    """


def require(holds: object, key: str, what: str) -> None:
    if not holds:
        raise ValueError(f"`{key}` must {what}")


def require_length(values: Sized, length: int, key: str) -> None:
    require(len(values) == length, key, f"have {length} entries, not {len(values)}")


def require_index(index: int | None, record: Record, listed: str, key: str) -> None:
    holds = index is None or index < len(getattr(record, listed))
    require(holds, key, f"be an index into `{listed}`")


def one_line(text: str) -> str:
    """Without line breaks or control characters, which no format should be made to obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
