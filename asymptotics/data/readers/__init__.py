"""Readers, a file a format. Each gives a `TextTable` of text, so all share one idea of a number."""

from pathlib import Path

from asymptotics.data.readers.arrays import read_npz
from asymptotics.data.readers.delimited import read_delimited
from asymptotics.data.readers.libsvm import is_libsvm, read_libsvm
from asymptotics.data.readers.table import MAX_BYTES, TextTable, too_large
from asymptotics.errors import InputError

_NOT_TEXT = "not UTF-8 text; save it as CSV UTF-8, or as .npz with arrays X and y"


def read_file(path: Path, folded: bool) -> TextTable:
    try:
        if not path.is_file():
            raise InputError("not a regular file")
        if path.stat().st_size > MAX_BYTES:
            raise too_large(f"{path.stat().st_size / 1e6:,.0f} MB")
        if path.suffix.lower() == ".npz":
            return read_npz(path)
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(_NOT_TEXT) from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise InputError(_NOT_TEXT)
    return read_libsvm(text) if is_libsvm(text) else read_delimited(text, folded)
