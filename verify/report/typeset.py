"""Unicode text as ASCII LaTeX. A character that pdfLaTeX has no font for becomes its code point."""

import re
import unicodedata
from itertools import groupby

from verify.report.blocks import Inline, Math
from verify.schema.base import one_line

LONGEST_WORD = 14
"""Characters. A longer word may break, since a name or a formula has no hyphenation."""
_SPECIAL = {
    **{character: rf"\{character}" for character in "#%&_{}"},
    **{character: f"{{{character}}}" for character in "[]"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", '"': r"\texttt{\char34}"},
    **{"`": "{`}", "‘": "{`}", "’": "'", "“": "{``}", "”": "''", "–": "{--}", "—": "{---}"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "œ": r"\oe{}", "ø": r"\o{}", "ł": r"\l{}", "ı": r"\i{}"},
    **{"Æ": r"\AE{}", "Œ": r"\OE{}", "Ø": r"\O{}", "Ł": r"\L{}"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_SIGNS = {
    **{"′": "'", "″": "''", "−": "-", "∞": r"\infty", "→": r"\to", "≤": r"\le", "≥": r"\ge"},
    **{"≠": r"\ne", "≈": r"\approx", "±": r"\pm", "·": r"\cdot", "×": r"\times", "‖": r"\Vert"},
    **{"ℓ": r"\ell", "⊥": r"_\perp", "√": r"\surd", "∇": r"\nabla", "∫": r"\int", "∈": r"\in"},
    **{"ŵ": r"\hat w", "Ŵ": r"\hat W", "w̃": r"\tilde w", "v̄": r"\bar v", "v̂": r"\hat v"},
    **{"γ̃": r"\tilde\gamma"},
    **{"ġ": r"\dot g", "ẇ": r"\dot w", "←": r"\gets", "…": r"\dots", "½": r"\tfrac12"},
    **{"~": r"\sim", "<": "<", ">": ">", "|": "|", "$": r"\$", "ς": r"\varsigma", "µ": r"\mu"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", [*(rf"\mathrm {x}" for x in "ABEZHIKMNOPTX"), "o"], strict=True)),
}
_SCRIPTS = {"^": "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿᵏᵀ", "_": "₀₁₂₃₄₅₆₇₈₉₊₋ₙₖⱼᵢₜ"}
_LETTER = re.compile(f"[{_SCRIPTS['^']}]+|[{_SCRIPTS['_']}]+|.[\u0300-\u036f]*")
"""A character with its accents, or a whole superscript or subscript."""
_FUNCTIONS = ("log", "exp", "min", "max", "cos")


def text_latex(text: str) -> str:
    words = unicodedata.normalize("NFC", one_line(text)).split(" ")
    return re.sub(
        r"^\*", "{*}", re.sub("(?<=-)(?=-)(?<!{-)(?<!{--)", "{}", " ".join(map(_word, words)))
    )


def math_latex(latex: str) -> str:
    """Mathematics that may hold characters outside ASCII."""
    return _LETTER.sub(lambda found: _in_math(found[0]), one_line(latex))


def formula(text: str) -> Math:
    """A formula that is written as it is read, such as `γ = 1/‖ŵ‖`."""
    latex = re.sub(r"[A-Za-z]{3,}", lambda found: _name(found[0]), text)
    latex = re.sub(r"_(\d+)", r"_{\1}", latex)
    latex = re.sub("L(?![₀ₖ])", r"\\mathcal{L}", latex)
    latex = re.sub(r"(?<=\d)e(-?\d+)", r" \\cdot 10^{\1}", latex)
    latex = re.sub(r"(?<![\d.])1 \\cdot 10", "10", latex)
    latex = re.sub(r"‖([^‖]+)‖", r"\\lVert \1\\rVert ", latex).replace("Σ", r"\sum")
    return Math(math_latex(latex.replace("~", r"\sim ").replace("*", "^*")).strip(), text)


def prose(text: str) -> list[Inline]:
    """A sentence of ours, with each `formula` between dollar signs. Never a user's text."""
    return [formula(part) if k % 2 else part for k, part in enumerate(text.split("$"))]


def with_numbers(text: str) -> list[Inline]:
    """A sentence of ours, with its times and its powers of ten as formulas."""
    number = r"(?:(?:log )?t = |\d[\d.]*(?:e-?\d+)? ± )[\d.]*\d(?:e-?\d+)?|\d[\d.]*e-?\d+|L − L\*"
    return prose(re.sub(number, r"$\g<0>$", text))


def _name(word: str) -> str:
    return rf"\{word}" if word in _FUNCTIONS else rf"\mathrm{{{word}}}"


def _word(word: str) -> str:
    letters = _LETTER.findall(word)
    pieces: list[list[str]] = [[]]
    for letter in letters:
        pieces[-1].append(letter)
        if len(letters) > LONGEST_WORD and (letter in "/_,+=" or len(pieces[-1]) == LONGEST_WORD):
            pieces.append([])
    return r"\allowbreak{}".join(_piece(piece) for piece in pieces if piece)


def _piece(letters: list[str]) -> str:
    runs = groupby(letters, lambda letter: bool(_sign(letter)))
    return "".join(
        f"${'{}'.join(map(_sign, run))}$" if in_math else "".join(map(_in_text, run))
        for in_math, run in runs
    )


def _sign(letter: str) -> str:
    """The letter in mathematics, if text has no such character; or else nothing."""
    if letter in _SIGNS:
        return _SIGNS[letter]
    for mark, characters in _SCRIPTS.items():
        if letter[0] in characters:
            return f"{mark}{{{unicodedata.normalize('NFKC', letter).replace('−', '-')}}}"
    base = unicodedata.normalize("NFD", letter)[0]
    if not ("α" <= base <= "ω" or "Α" <= base <= "Ω") or base in _SIGNS:
        return _SIGNS.get(base, "")
    name = unicodedata.name(base, "- ").split(" ")[-1].lower().replace("lamda", "lambda")
    return name and "\\" + (name.title() if base.isupper() else name)


def _in_text(letter: str) -> str:
    if letter.isascii() or letter in _SPECIAL:
        return _SPECIAL.get(letter, letter)
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    return "".join(rf"{{[U+{ord(character):04X}]}}\allowbreak{{}}" for character in letter)


def _in_math(letter: str) -> str:
    if letter.isascii():
        return letter
    sign = _sign(letter) or rf"\text{{{_in_text(letter)}}}"
    return sign + (" " if sign[-1].isalpha() else "")
