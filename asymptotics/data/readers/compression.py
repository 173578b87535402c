"""Compressed files and zip archives, which are read to their last byte or refused.

`bz2.open` and `lzma.open` take a damaged later stream for trailing garbage and end without a word,
so their streams are followed here. `gzip.open` raises.
"""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from asymptotics.data.readers.table import MAX_BYTES, too_large, unreadable_as
from asymptotics.numerics.deadline import check_time

_BLOCK_BYTES, _PACKED_BYTES = 2**24, 2**16
_END_OF_ZIP, _MANY_MEMBERS = b"PK\5\6", 0xFFFF


def _gzip_blocks(data: bytes) -> Iterator[bytes]:
    with gzip.open(io.BytesIO(data)) as stream:
        yield from iter(partial(stream.read, _BLOCK_BYTES), b"")


def _stream_blocks(decompressor: Callable[[], Any], data: bytes) -> Iterator[bytes]:
    """Zero bytes may pad a stream. Whatever else follows it must be another stream."""
    file = io.BytesIO(data)
    while packed := file.read(_PACKED_BYTES):
        if not (packed := packed.lstrip(b"\0")):
            continue
        stream = decompressor()
        yield stream.decompress(packed, _BLOCK_BYTES)
        while not stream.eof:
            packed = file.read(_PACKED_BYTES) if stream.needs_input else b""
            if stream.needs_input and not packed:
                raise EOFError
            yield stream.decompress(packed, _BLOCK_BYTES)
        file.seek(-len(stream.unused_data), io.SEEK_CUR)


COMPRESSIONS: dict[str, Callable[[bytes], Iterator[bytes]]] = {
    ".gz": _gzip_blocks,
    ".bz2": partial(_stream_blocks, bz2.BZ2Decompressor),
    ".xz": partial(_stream_blocks, lzma.LZMADecompressor),
}


def decompressed(data: bytes, suffix: str) -> bytes:
    unpacked = io.BytesIO()
    advice = f"it is damaged, or is not compressed and should lose the ending {suffix}"
    with unreadable_as(suffix, advice):
        for block in COMPRESSIONS[suffix](data):
            check_time()
            unpacked.write(block)
            if unpacked.tell() > MAX_BYTES:
                raise too_large(f"over {MAX_BYTES // 10**6:,} MB unpacked")
    return unpacked.getvalue()


def check_archive(data: bytes) -> None:
    """A zip's directory has no checksum, and `zipfile` leaves out the members that a damaged entry
    hides. So their number and their names are compared with the archive's other records of them."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members, end = archive.infolist(), data.rindex(_END_OF_ZIP)
        count = int.from_bytes(data[end + 10 : end + 12], "little")
        follows_another = min((member.header_offset for member in members), default=0) > 0
        if count not in (len(members), _MANY_MEMBERS) or follows_another:
            raise zipfile.BadZipFile
        for member in members:
            archive.open(member).close()
