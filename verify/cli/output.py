"""Running a command's work behind a progress bar, then showing and storing its result."""

import hashlib
import json
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from asymptotics.errors import InputError
from asymptotics.numerics.worker import Worker
from verify.report import pages
from verify.report.folder import check_replaceable
from verify.report.storage import check_plot_format, possible_names
from verify.result import WIDTH, Result, document_of, files_among, saved, with_command
from verify.schema.base import one_line
from verify.schema.options import Progress, check_writable, silent

_WORDS = {"**": " pow ", "^": " pow ", "+": " plus ", "/": " over "}
_PRESENTATION = re.compile(r"--(json|latex|table|panels|plot-format(=.*)?)|png|svg|pdf")


class Output:
    """What the user asked to have done with the result."""

    def __init__(self, arguments: list[str], options: dict[str, Any], home: str | None) -> None:
        """Remove the output options from `options`. `home` is the folder to use without --out."""
        self.arguments = arguments
        self.as_json, self.latex = options.pop("as_json", False), options.pop("latex", False)
        if self.as_json and self.latex:
            raise InputError("give --json or --latex, not both")
        self.table, self.panels = options.pop("table", False), options.pop("panels", False)
        if self.table and not self.latex:
            raise InputError("--table goes with --latex")
        out = options.pop("out", None if self.as_json or self.latex else home)
        self.folder = None if out is None else Path(out).expanduser()
        if self.folder is not None:
            check_writable(self.folder)
        elif self.panels:
            raise InputError("--panels writes files, so give --out FOLDER with it")
        self.plot_format = check_plot_format(options.pop("plot_format", "png").lower())

    def check_folder(self, command: str, arguments: Iterable[object], **contents: Any) -> None:
        """Refuse now what saving would refuse after the work. `contents` are as `possible_names`
        takes them, and any of the command's `arguments` may name an input."""
        if self.folder is not None:
            names = possible_names(command, self.plot_format, panels=self.panels, **contents)
            check_replaceable(self.folder, names, files_among(arguments))

    def deliver(self, work: Callable[[Progress], Result]) -> int:
        """Do the work, store and show the result, and give the exit status."""
        with _progress_bar() as show, ExitStack() as stack:
            worker, draws = None, self.folder and "matplotlib" not in sys.modules

            def progress(text: str, share: float) -> None:
                """Once a run is under way, another core can load Matplotlib."""
                nonlocal worker
                if draws and share and not worker:
                    worker = stack.enter_context(closing(Worker("verify.report.drawing")))
                show(text, share)

            result = with_command(work(progress), shlex.join(["verify", *self.arguments]))
            show("writing the report", 1)
            form = self.plot_format, self.panels
            report = self.folder and saved(result, self.folder, *form, worker)
        if self.as_json:
            print(json.dumps(result.to_json(), indent=1))
        elif self.latex:
            print(result.latex(table=self.table), end="")
        else:
            from verify.report.terminal import render_terminal

            summary = pages.summary(document_of(result))
            print(render_terminal(summary, width=None if sys.stdout.isatty() else WIDTH))
            if report:
                print("", one_line(f"Report: {report}"), sep="\n")
        return result.verdict.exit_code if result.verdict else 0


def default_folder(arguments: list[str], subject: str) -> str:
    """reports/<slug>: readable words, then a hash that tells different questions apart."""
    for symbol, word in _WORDS.items():
        subject = subject.replace(symbol, word)
    words = "-".join(re.findall("[a-z0-9]+", f"{arguments[0]} {subject}".lower()))[:60].strip("-")
    question = repr([word for word in arguments if not _PRESENTATION.fullmatch(word)])
    return f"reports/{words}-{hashlib.sha256(question.encode()).hexdigest()[:6]}"


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from rich import progress
    from rich.console import Console

    label = progress.TextColumn("{task.description}", markup=False)
    columns = label, progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("working", total=1.001)
        yield lambda text, share: bar.update(task, description=one_line(text), completed=share)
