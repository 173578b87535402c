"""Blocks as LaTeX that needs only amsmath and amssymb, to paste into a paper."""

import re
import unicodedata
from collections.abc import Sequence

from verify.report import blocks as b
from verify.schema.base import one_line

_SPECIAL = {
    **{character: rf"\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}
_SYMBOLS = {
    **{"′": "'", "″": "''", "−": "-", "∞": r"\infty", "→": r"\to", "≤": r"\le", "≥": r"\ge"},
    **{"≠": r"\ne", "≈": r"\approx", "±": r"\pm", "·": r"\cdot", "×": r"\times", "‖": r"\|"},
    **{"ℓ": r"\ell", "ŵ": r"\hat w", "⊥": r"\perp", "√": r"\surd", "∇": r"\nabla", "∫": r"\int"},
    **{"⁻": "^-", "⁺": "^+", "ġ": r"\dot g", "\u0303": r"\tilde{}"},
}


def render_latex(blocks: Sequence[b.Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: b.Block) -> str:
    match block:
        case b.Heading(content):
            return rf"\paragraph{{{_inline(content)}}}"
        case b.Paragraph(content):
            return _inline(content)
        case b.Bullets(items) if items:
            lines = [rf"\item {_inline(item)}" for item in items]
            return "\n".join([r"\begin{itemize}", *lines, r"\end{itemize}"])
        case b.Equation(latex):
            return f"\\[\n{latex}\n\\]"
        case b.Table(header, rows):
            head, *body = (" & ".join(map(_inline, row)) + r" \\" for row in (header, *rows))
            lines = [rf"\begin{{tabular}}{{{'l' * len(header)}}}", head, r"\hline"]
            return "\n".join([*lines, *body, r"\end{tabular}"])
    return ""


def _inline(content: b.Inline) -> str:
    match content:
        case str():
            return re.sub(r"^\*", "{*}", "".join(map(_character, one_line(content))))
        case b.Code(text):
            return rf"\texttt{{{_inline(text)}}}"
        case b.Strong(text):
            return rf"\textbf{{{_inline(text)}}}"
        case b.Math(latex):
            return f"${latex}$"
        case b.Link(text):
            return _inline(text)
    return "".join(map(_inline, content))


def _character(character: str) -> str:
    """pdfLaTeX reads accented letters as they are, but not Greek or mathematical signs."""
    name, plain = unicodedata.name(character, ""), unicodedata.normalize("NFKC", character)
    if character in _SYMBOLS:
        return f"${_SYMBOLS[character]}$"
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", name):
        letter = greek[2].lower().replace("lamda", "lambda")
        if greek[1] == "SMALL":
            return "o" if letter == "omicron" else f"$\\{letter}$"
        if character in "ΓΔΘΛΞΠΣΥΦΨΩ":
            return f"$\\{letter.title()}$"
    if plain.isalnum() and (script := re.search("SUPERSCRIPT|MODIFIER|SUBSCRIPT", name)):
        return f"${'_' if script[0] == 'SUBSCRIPT' else '^'}{plain}$"
    return _SPECIAL.get(character, character)
