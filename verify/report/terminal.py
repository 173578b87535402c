"""Blocks as text for a terminal, laid out by Rich."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from verify.report import blocks as b
from verify.schema.base import one_line

_COLOURS = {"confirmed": "green", "refuted": "red", "inconclusive": "yellow"}
_LONGEST_UNBROKEN = 40
"""A table is wider than the terminal before it breaks a number or a word of up to this length."""


def render_terminal(blocks: Sequence[b.Block], width: int | None, plain: bool = False) -> str:
    """`plain` text has no colours, wherever it is printed."""
    console = Console(width=width, force_jupyter=False, color_system=None if plain else "auto")
    with console.capture() as capture:
        for index, block in enumerate(blocks):
            match block:
                case b.Heading(content):
                    if index:
                        console.print()
                    console.print(Text.assemble(_inline(content), style="bold"))
                case b.Paragraph(content):
                    # A command on a line of its own is to be pasted, so it is not broken.
                    console.print(_inline(content), soft_wrap=isinstance(content, b.Code))
                case b.Bullets(items):
                    console.print(_grid([], [["-", item] for item in items]))
                case b.Table(header, rows):
                    console.print(_grid(header, rows), crop=False)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def _grid(header: Sequence[b.Inline], rows: Sequence[Sequence[b.Inline]]) -> Table:
    table = Table(box=None, show_header=any(header), header_style="underline", pad_edge=False)
    cells = [list(map(_inline, row)) for row in rows]
    for k, title in enumerate(header or ("", "")):
        words = (word for row in cells if header for word in row[k].plain.split())
        unbroken = min(max(map(len, words), default=0), _LONGEST_UNBROKEN)
        table.add_column(_inline(title), overflow="fold", min_width=unbroken)
    for row in cells:
        table.add_row(*row)
    return table


def _inline(content: b.Inline) -> Text:
    match content:
        case str():
            return Text(one_line(content))
        case b.Strong(text):
            return Text(one_line(text), style=f"bold {_COLOURS.get(text, '')}")
        case b.Code() | b.Math() | b.Link():
            return _inline(content.text)
    return Text.assemble(*map(_inline, content))
