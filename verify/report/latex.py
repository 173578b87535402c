"""Blocks as ASCII LaTeX that needs only amsmath and amssymb, and fits an `article` page.

Widths are in digits of the font in use, as `linebreaks` estimates them.
"""

import re
from collections.abc import Iterator, Sequence
from math import ceil

from verify.report import blocks as b
from verify.report.linebreaks import breakable, width
from verify.report.typeset import math_latex, text_latex

LINE, UNBROKEN_IN_TEXT = 62, 40
TABLE_LINE, UNBROKEN_IN_CELL, BETWEEN_COLUMNS = 80, 18, 2
TABLE_HEIGHT = 32
"""Lines. A longer table goes on in another `tabular`, since one cannot cross a page."""
_DISPLAYED = r"\displaystyle "
_OPENING = r"\begingroup\tolerance=9999 \emergencystretch=8em"
_DECLARATION = r"\ifdefined\proposition\else\newtheorem{proposition}{Proposition}\fi"


def render_latex(blocks: Sequence[b.Block]) -> str:
    declared = [_DECLARATION] if any(isinstance(block, b.Proposition) for block in blocks) else []
    return "\n".join([*declared, _OPENING, _blocks(blocks), r"\par\endgroup", ""])


def _blocks(blocks: Sequence[b.Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: b.Block) -> str:
    match block:
        case b.Heading(content):
            title = rf"\par\medskip\noindent{{\bfseries {_inline(content)}}}"
            return title + r"\par\nopagebreak\smallskip"
        case b.Paragraph(content):
            return _inline(content)
        case b.Bullets(items) if items:
            lines = [rf"\item {_inline(item, style=_DISPLAYED)}" for item in items]
            return _environment("enumerate", r"\raggedright\lineskip=4pt", *lines)
        case b.Equation(latex):
            return _equation(math_latex(latex))
        case b.Table(header, rows) if rows:
            return _table(header, rows)
        case b.Proposition(standing, inner):
            return _environment("proposition", f"[{text_latex(standing)}]", _blocks(inner))
    return ""


def _environment(name: str, first: str, *lines: str) -> str:
    return "\n".join([rf"\begin{{{name}}}{first}", *lines, rf"\end{{{name}}}"])


def _equation(latex: str) -> str:
    if width(latex) <= LINE:
        return f"\\[ {latex} \\]"
    broken = breakable(latex, UNBROKEN_IN_TEXT)
    return _environment("center", r"\lineskip=4pt", f"${_DISPLAYED}{broken}$")


def _inline(content: b.Inline, limit: float = UNBROKEN_IN_TEXT, style: str = "") -> str:
    match content:
        case str():
            return text_latex(content)
        case b.Code(text):
            return rf"\texttt{{{text_latex(text)}}}"
        case b.Strong(text):
            return rf"\textbf{{{text_latex(text)}}}"
        case b.Math(latex):
            return f"${style}{breakable(math_latex(latex), limit) or '{}'}$"
        case b.Link(text):
            return text_latex(text)
    return "".join(_inline(part, limit, style) for part in content)


def _table(header: Sequence[b.Inline], rows: Sequence[Sequence[b.Inline]]) -> str:
    """A table that cannot fit the page becomes a list, with an item for each row."""
    columns = _column_widths([header, *rows])
    heights = [_height(row, columns) for row in rows] if columns else []
    if not columns or max(heights) > TABLE_HEIGHT:
        return _block(b.Bullets([_as_item(header, row) for row in rows]))
    parts: list[list[str]] = [[]]
    used = 0
    for row, height in zip(rows, heights, strict=True):
        if used + height > TABLE_HEIGHT:
            parts, used = [*parts, []], 0
        parts[-1].append(_row(row))
        used += height
    gap = r"@{\hspace{8pt}}"
    layout = gap.join(rf"p{{{each / TABLE_LINE:.3f}\linewidth}}" for each in columns)
    head = [_row(header), r"\hline"] if any(header) else []
    tables = (
        _environment("tabular", f"{{@{{}}{layout}@{{}}}}", r"\hline", *head, *part, r"\hline")
        for part in parts
    )
    style = r"\footnotesize\renewcommand{\arraystretch}{1.4}"
    return "\n".join(_environment("center", style, table) for table in tables)


def _row(cells: Sequence[b.Inline]) -> str:
    shown = (rf"\raggedright {_inline(cell, UNBROKEN_IN_CELL)}" for cell in cells)
    return " & ".join(shown) + r" \tabularnewline"


def _as_item(header: Sequence[b.Inline], row: Sequence[b.Inline]) -> b.Inline:
    pairs = enumerate(zip(header, row, strict=True))
    return [["; " if k else "", title, ": " if title else "", cell] for k, (title, cell) in pairs]


def _column_widths(rows: Sequence[Sequence[b.Inline]]) -> list[float]:
    """Each column gets its widest word, and a share of the rest. Empty if they do not fit."""
    columns = [[list(_words(cell)) for cell in column] for column in zip(*rows, strict=True)]
    least = [max(max(cell, default=1) for cell in column) for column in columns]
    wanted = [max(map(sum, column)) - low for column, low in zip(columns, least, strict=True)]
    spare = TABLE_LINE - 1 - BETWEEN_COLUMNS * (len(columns) - 1) - sum(least)
    share = min(1, spare / max(sum(wanted), 1))
    widths = [low + share * max(more, 0) for low, more in zip(least, wanted, strict=True)]
    return widths if spare >= 0 else []


def _height(row: Sequence[b.Inline], columns: Sequence[float]) -> int:
    return max(ceil(sum(_words(cell)) / size) for cell, size in zip(row, columns, strict=True))


def _words(cell: b.Inline) -> Iterator[float]:
    """The width of each part that cannot be broken, with the space after it."""
    for part in b.leaves(cell):
        if isinstance(part, b.Math):
            whole, rest = divmod(width(math_latex(part.latex)) + 1, UNBROKEN_IN_CELL + 5)
            yield from [UNBROKEN_IN_CELL + 5] * int(whole) + [rest]
        else:
            words = re.split(r" |\\allowbreak", _inline(part))
            bold = 1.1 if isinstance(part, b.Strong) else 1
            yield from (bold * width(re.sub("[{}_^]", " ", word)) + 1 for word in words if word)
