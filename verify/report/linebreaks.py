r"""Rewriting a wide formula so that TeX can break it across lines.

TeX breaks a formula only after an operator that is outside every brace, fraction, root and
\left...\right. Those that are too wide are therefore written with plain parentheses instead.
Widths are estimates, in digits, and err on the wide side.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(r"\\[A-Za-z]+\s*|\\.|\s+|.")
_OPERATORS = {"+", "-", "=", "<", ">", r"\sim", r"\to", r"\le", r"\ge", r"\cdot", r"\pm"}
_WIDTHS = {
    **dict.fromkeys(_OPERATORS, 2.7),
    **dict.fromkeys((r"\log", r"\exp", r"\cos", r"\arg", r"\min", r"\max", r"\sum", r"\quad"), 3.5),
    **dict.fromkeys((r"\mathrm", r"\mathcal", r"\text", r"\hat", r"\tilde", r"\bar", r"\dot"), 0),
    **dict.fromkeys((r"\textbf", r"\texttt", r"\mathtt", r"\allowbreak", "", "$"), 0),
    **{r"\qquad": 4.5, "W": 2.3, "M": 2.1},
}
SCRIPT_SIZE = 0.85


class Atom(NamedTuple):
    """What TeX will not break."""

    latex: str
    width: float


def width(latex: str) -> float:
    return _joined(_Breaker(latex, float("inf")).atoms()).width


def breakable(latex: str, limit: float) -> str:
    """The same formula, with a place to break at least every `limit` digits."""
    if width(latex) <= limit:
        return latex
    parts, unbroken = [], 0.0
    for atom in _Breaker(latex, limit).atoms():
        if unbroken and unbroken + atom.width > limit and atom.latex.strip() not in _OPERATORS:
            parts.append(r"\allowbreak ")
            unbroken = 0
        parts.append(atom.latex + (r"\allowbreak " if atom.latex.strip() == "," else ""))
        unbroken = 0 if atom.latex.strip() in {*_OPERATORS, ","} else unbroken + atom.width
    return "".join(parts)


class _Breaker:
    def __init__(self, latex: str, limit: float) -> None:
        self.tokens: Iterator[str] = iter(_TOKEN.findall(latex))
        self.limit = limit

    def atoms(self, end: str | None = None) -> list[Atom]:
        found: list[Atom] = []
        for token in self.tokens:
            match token.strip():
                case name if name == end:
                    break
                case "{":
                    found += self._group()
                case r"\left":
                    found += self._fence()
                case r"\frac":
                    found += self._fraction()
                case r"\sqrt":
                    found += self._root()
                case "^" | "_":
                    found[-1:] = self._script(_joined(found[-1:]), token)
                case "" | "'":
                    found[-1:] = [_joined([*found[-1:], _atom(token)])]
                case _:
                    found.append(_atom(token))
            if len(found) > 1 and _is_prefix(found[-2]):
                found[-2:] = [_joined(found[-2:])]
        return found

    def _next(self) -> str:
        return next((token for token in self.tokens if token.strip()), "")

    def _argument(self, first: str) -> list[Atom]:
        return self.atoms("}") if first == "{" else [_atom(first)]

    def _group(self) -> list[Atom]:
        inner = self.atoms("}")
        opened = inner and inner[0].latex.startswith(r"\bigl")
        return inner if opened else [_wrapped("{", inner, "}", 0)]

    def _fence(self) -> list[Atom]:
        left, inner, right = self._next(), self.atoms(r"\right"), self._next()
        whole = _wrapped(rf"\left{left}", inner, rf"\right{right}", 3)
        return [whole] if whole.width <= self.limit else _opened(inner, left, right)

    def _fraction(self) -> list[Atom]:
        top, bottom = self._argument(self._next()), self._argument(self._next())
        above, below = _joined(top), _joined(bottom)
        size = max(above.width, below.width) + 1
        if size <= self.limit:
            return [Atom(rf"\frac{{{above.latex}}}{{{below.latex}}}", size)]
        if below.width + 1 <= self.limit:
            return [_wrapped(r"\frac{1}{", bottom, "}", 1), *_opened(top)]
        return [*_opened(top), *_opened(bottom, right=")^{-1}")]

    def _root(self) -> list[Atom]:
        first, degree = self._next(), ""
        if first == "[":
            degree, first = _joined(self.atoms("]")).latex, self._next()
        inner = self._argument(first)
        whole = _wrapped(rf"\sqrt[{degree}]{{" if degree else r"\sqrt{", inner, "}", 2.5)
        power = f")^{{1/({degree})}}" if degree else ")^{1/2}"
        return [whole] if whole.width <= self.limit else _opened(inner, right=power)

    def _script(self, base: Atom, mark: str) -> list[Atom]:
        inner = self._argument(self._next())
        size = SCRIPT_SIZE * _joined(inner).width
        if size <= self.limit or mark == "_":
            return [Atom(f"{base.latex}{mark}{{{_joined(inner).latex}}}", base.width + size)]
        if base.latex == "e":
            return [_atom(r"\exp"), *_opened(inner)]
        return [base, Atom(r"\mathbin{\hat{}}", 2), *_opened(inner)]


def _atom(token: str) -> Atom:
    name = token.strip()
    wide = name.startswith("\\") or name.isupper() or name in ("m", "w")
    return Atom(token, _WIDTHS.get(name, 1.7 if wide else 1.1 if name.isalpha() else 1))


def _is_prefix(atom: Atom) -> bool:
    """Whether it is a font or an accent, which nothing may part from its argument."""
    return not atom.width or atom.latex.strip() in (r"\operatorname", r"\begin", r"\end")


def _joined(atoms: list[Atom]) -> Atom:
    return Atom("".join(atom.latex for atom in atoms), sum(atom.width for atom in atoms))


def _wrapped(before: str, inner: list[Atom], after: str, more: float) -> Atom:
    return _joined([Atom(before, more), *inner, Atom(after, 0)])


def _opened(inner: list[Atom], left: str = "(", right: str = ")") -> list[Atom]:
    return [Atom(rf"\bigl{left}", 1), *inner, Atom(rf"\bigr{right}", 1 + len(right) // 2)]
