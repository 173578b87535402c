"""What all records share. A record is a part of a result, and msgspec writes and validates it."""

import csv
import io
import re
from collections.abc import Iterable, Sized
from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

_REAL, _LONGEST = re.compile(r"^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]{1,400})?$"), 4000
Real: TypeAlias = Annotated[str, Meta(pattern=_REAL.pattern, max_length=_LONGEST)]
"""A decimal string, since these numbers outgrow floats."""
Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**62)]
Digits: TypeAlias = Annotated[int, Meta(ge=0, le=1000)]


class Record(Struct, frozen=True, omit_defaults=True):
    """A field that has its default is left out of the JSON.

    `__post_init__` checks what spans several fields, and its message names the key at fault.
    """


def is_real(value: object) -> bool:
    return isinstance(value, str) and len(value) <= _LONGEST and bool(_REAL.match(value))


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
