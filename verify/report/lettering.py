"""Text that fits a given width: wrapped if it is plain, and typeset if it is a formula.

Matplotlib's mathtext knows only part of LaTeX, so every formula comes with a plain form.
"""

import re
import textwrap
from functools import cache
from typing import TYPE_CHECKING

from verify.report.style import DPI, FONT_SIZE
from verify.schema.base import one_line

if TYPE_CHECKING:
    from matplotlib.backends.backend_agg import RendererAgg

MOST_CHARACTERS = 160
_MATHTEXT = {
    r"\\[lr]Vert(?![a-zA-Z])": r"\\Vert",
    r"\\[lr]vert(?![a-zA-Z])": "|",
    r"\\([lg]e)(?![a-zA-Z])": r"\\\1q",
    r"(?<=\w) \\log": r"\\,\\log",
    r"\\log\{\\left\((\w) \\right\)\}(?!\^)": r"\\log\\,\1",
    r"\\log (?=\w)": r"\\log\\,",
    r"\\lt(?![a-zA-Z])": "<",
    r"\\gt(?![a-zA-Z])": ">",
    r"\\sqrt (\w)": r"\\sqrt{\1}",
    r"'": r"\\hspace{0.15}′",
}
"""What mathtext lacks, or spaces badly, and what it is given instead."""
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*"
_WHOLE_SIDE = re.compile(
    rf"((?:\\sim|\\to|\\[lg]eq|[<>=]|\\left\() *)\\frac\{{([\d.]+|C)\}}\{{({_BRACED})\}}"
    r"(?= *(?:\$|\\right\)))"
)
"""A constant over something, which is all of a right side or of a bracket."""
_ONE_FACTOR = re.compile(rf"\\sqrt\{{{_BRACED}\}}|\\log\\,\w|[a-z](\^\{{{_BRACED}\}})?")


@cache
def renderer() -> "RendererAgg":
    """For measuring. It remembers the formulas that it has parsed, which is the slow part."""
    from matplotlib.backends.backend_agg import RendererAgg

    return RendererAgg(1, 1, DPI)


def inches(text: str, size: float = FONT_SIZE, *, math: bool = False) -> float:
    """The width of the longest line."""
    from matplotlib.font_manager import FontProperties

    font, measure = FontProperties(size=size), renderer().get_text_width_height_descent
    return max(measure(line, font, math)[0] for line in text.split("\n")) / DPI


def wrapped(text: str, width: float, size: float = FONT_SIZE, most: int = MOST_CHARACTERS) -> str:
    text = one_line(text)
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    lines, count = text, len(text)
    while count > 1 and (needed := inches(lines, size)) > width:
        count = min(count - 1, int(count * width / needed) + 2)
        lines = textwrap.fill(text, count)
    return lines


def typeset(text: str, width: float) -> str | None:
    """Text with LaTeX between dollar signs as mathtext, unless that fails or is too wide."""
    if not (text.isascii() and text.isprintable()):
        return None
    for pattern, replacement in _MATHTEXT.items():
        text = re.sub(pattern, replacement, text)
    text = _full_size_fractions(_WHOLE_SIDE.sub(_on_one_line, text))
    try:
        return text if inches(text, math=True) <= width else None
    except (ValueError, RecursionError):
        return None


def _on_one_line(fraction: re.Match[str]) -> str:
    before, number, below = fraction.groups()
    return f"{before}{number}/{below if _ONE_FACTOR.fullmatch(below) else f'({below})'}"


def _full_size_fractions(latex: str) -> str:
    """Except in exponents. Mathtext sets \\frac at 70%, which is too small to print."""
    in_script, parts = [False], []
    for part in re.split(r"([\^_]?\{|\}|\\frac)", latex):
        if part in ("{", "^{", "_{"):
            in_script.append(in_script[-1] or part != "{")
        elif part == "}":
            in_script = in_script[:-1] or [False]
        parts.append(r"\dfrac" if part == r"\frac" and not in_script[-1] else part)
    return "".join(parts)
