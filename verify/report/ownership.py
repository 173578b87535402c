"""Which files of a folder this program wrote, and whether they are still as it wrote them.

`result.json` holds the SHA-256 of each file of its report, and of its own content. It is believed
only if it is a whole, valid result, so nothing is deleted on the word of another program's file.

Release 0.1.0 recorded names alone. Of those, only the names that the result itself gives rise to
count. A table or a certificate must be the one that the result gives, byte for byte. A page or a
plot may have been drawn otherwise then. If it differs from today's, it has changed if it is younger
than `result.json`, which was written last, or if `report.md` no longer ends with its provenance.
Otherwise that cannot be told, and the file is moved into a new folder `earlier-report-*`, with
`result.json`. That is kept there too if it is much younger than the rest.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from asymptotics.errors import InputError
from verify.report.blocks import pictures_in
from verify.report.pages import report
from verify.report.storage import PLOT_FORMATS, REPORT, RESULT, data_files, page_files, plot_files
from verify.schema.results import Document, from_json, to_json

COPYING_SECONDS = 2
"""By which a file may be younger than `result.json`, since copying a folder takes any order."""
_WHOLE_REPORT = re.compile(
    rb"# .*\n## Provenance\s+(- (Command:|Made through|Versions:|Seed:|SHA-256 of) [^\n]*\n)+",
    re.DOTALL,
)


def result_json(document: Document, files: Mapping[str, bytes]) -> bytes:
    digests = {name: _digest(files[name]) for name in sorted(files)}
    stored = {**to_json(document), "files": sorted(files), "digests": digests}
    digests[RESULT] = _own_digest(stored)
    return f"{json.dumps(stored, indent=1, ensure_ascii=False)}\n".encode(errors="backslashreplace")


def earlier_report(folder: Path, replacement: Document | None = None) -> dict[str, bool | None]:
    """The names of its files that are still there, each with whether it is unchanged, if known.

    A `result.json` that holds nothing but the `replacement` counts as unchanged, whoever wrote it.
    """
    if not _is_plain(folder / RESULT):
        return {}
    try:
        stored = json.loads((folder / RESULT).read_bytes())
        document = from_json(stored, RESULT)
    except (ValueError, RecursionError, InputError):
        return {}
    listed, digests = stored.get("files"), stored.get("digests")
    content = {key: value for key, value in stored.items() if key not in ("files", "digests")}
    found: dict[str, bool | None] = {}
    if isinstance(digests, dict):
        paths = (path for path in folder.iterdir() if path.name in digests)
        found = {p.name: _is_plain(p) and _digest(p.read_bytes()) == digests[p.name] for p in paths}
        found[RESULT] = _own_digest(stored) == digests.get(RESULT)
    elif isinstance(listed, list):
        found = _without_digests([p for p in folder.iterdir() if p.name in listed], document)
        changed = (folder / RESULT).stat().st_mtime - COPYING_SECONDS
        is_uncertain = None in found.values() or any(
            (folder / x).lstat().st_mtime < changed for x in found
        )
        found[RESULT] = content == _as_stored(document) and (None if is_uncertain else True)
    if replacement and not found.get(RESULT):
        again = _as_stored(replacement)
        if content in (again, again | {"command": None}):
            found[RESULT] = True
    return found


def _without_digests(paths: list[Path], document: Document) -> dict[str, bool | None]:
    blocks, data = report(document), data_files(document)
    pictures = pictures_in(blocks)
    formats = [each for each in PLOT_FORMATS if any(p.suffix == f".{each}" for p in paths)]
    plot_format = formats[0] if formats else PLOT_FORMATS[0]
    pages, found = page_files(blocks, plot_format), dict[str, bool | None]()
    for path in paths:
        name = path.name
        sources = [
            picture
            for picture in pictures
            if re.fullmatch(rf"{re.escape(picture.name)}(-[a-z]+)?\.{plot_format}", name)
        ]
        if not (name in data or name in pages or sources):
            continue
        if not _is_plain(path):
            found[name] = False
        elif name in data:
            found[name] = path.read_bytes() == data[name]
        elif name in pages:
            text = path.read_bytes()
            is_whole = _WHOLE_REPORT.fullmatch(text) if name == REPORT else text.startswith(b"# ")
            found[name] = text == pages[name] or (None if is_whole and _is_old(path) else False)
        else:
            drawn = (plot_files([each], plot_format, path.stem != each.name) for each in sources)
            is_same = any(x.get(name) == path.read_bytes() for x in drawn)
            found[name] = is_same or (None if _is_old(path) else False)
    return found


def _is_old(path: Path) -> bool:
    """A file that was moved here keeps its mtime, but not its ctime."""
    own, result = path.stat(), path.with_name(RESULT).stat()
    return max(own.st_mtime - result.st_mtime, own.st_ctime - result.st_ctime) <= COPYING_SECONDS


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _as_stored(document: Document) -> dict[str, Any]:
    """With lists for tuples, as JSON gives it back."""
    return json.loads(json.dumps(to_json(document)))


def _own_digest(stored: dict[str, Any]) -> str:
    others = {name: digest for name, digest in stored["digests"].items() if name != RESULT}
    return _digest(json.dumps(stored | {"digests": others}, sort_keys=True).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
