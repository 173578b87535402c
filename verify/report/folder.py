"""Writing a report's folder, whole or not at all, and without the loss of anyone's file.

A file is replaced or deleted only if `ownership` shows that this program wrote it as it now is,
and it is not an input. Where that cannot be told, the file is kept in a folder of its own. Any
other file in the way stops the command.
"""

import os
import re
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from asymptotics.errors import InputError
from verify.report.ownership import earlier_report, result_json
from verify.report.storage import RESULT
from verify.schema.base import one_line
from verify.schema.results import Document

KEPT = "earlier-report-"
_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if name in dir(signal)]


def check_replaceable(folder: Path, names: re.Pattern[str], inputs: Sequence[Path]) -> None:
    """Refuse a folder in which `store` might have to refuse files with such names."""
    with _writing_to(folder):
        if folder.is_dir():
            _displaced(folder, filter(names.fullmatch, os.listdir(folder)), inputs)


def store(
    folder: Path, document: Document, files: Mapping[str, bytes], inputs: Sequence[Path] = ()
) -> None:
    """Write everything aside, then move it into the place of the earlier report."""
    files = {**files, RESULT: result_json(document, files)}
    with _writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        displaced = _displaced(folder, files, inputs, document)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as aside:
            new, old = Path(aside, "new"), Path(aside, "old")
            new.mkdir()
            old.mkdir()
            for name, content in files.items():
                (new / name).write_bytes(content)
            kept = old
            if not all(displaced.values()):
                kept = Path(tempfile.mkdtemp(prefix=KEPT, dir=folder))
            moves = [(folder / x, (old if same else kept) / x) for x, same in displaced.items()]
            _move_all([*moves, *((new / name, folder / name) for name in files)])


def _displaced(
    folder: Path, names: Iterable[str], inputs: Sequence[Path], document: Document | None = None
) -> dict[str, bool | None]:
    """The files that must go: those with these names, and the rest of the earlier report. Each
    has whether it is known to be unchanged."""
    unchanged = earlier_report(folder, document)
    present = {name for name in (*names, *unchanged) if os.path.lexists(folder / name)}
    ordered = sorted(present, key=lambda name: (name != RESULT, name))
    for name in ordered:
        path = folder / name
        is_input = path.exists() and any(each.exists() and path.samefile(each) for each in inputs)
        if path.is_dir():
            fault = "is a folder"
        # A result that is drawn again is read from `result.json`, and written back as it was.
        elif is_input and not (name == RESULT and unchanged.get(name) and document):
            fault = "is an input, and would be lost"
        elif name not in unchanged:
            fault = "is not part of a report that verify wrote there, and would be replaced"
        elif unchanged[name] is False:
            fault = "has changed since verify wrote it, and would be lost"
        else:
            continue
        advice = "move it, or choose another folder"
        raise InputError(one_line(f"cannot write to {folder}: {name} {fault}; {advice}"))
    return {name: unchanged[name] for name in ordered}


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """If one fails, those before it are undone."""
    with _uninterrupted(), ExitStack() as undo:
        for source, target in moves:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C, `kill` and a hang-up back until the block ends."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    stops = [stop for stop in _STOPS if signal.getsignal(stop) is not None]  # None: set from C
    before = {stop: signal.signal(stop, lambda number, _: held.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)
