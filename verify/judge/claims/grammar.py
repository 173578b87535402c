"""The grammar of formulas, with vectors and an O-term added. Nothing typed is ever run.

A vector is a symbol like any other. `norm` and `dot` take sums of vectors times numbers, and give a
new symbol that stands for the result. Each side is read twice: once for its value, and once to be
shown, with its decimals as they were typed and its terms in their order.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from asymptotics.errors import InputError
from asymptotics.formula.functions import build, negate
from asymptotics.formula.scalar import Parser
from asymptotics.formula.tokens import Token, tokenize
from asymptotics.predict.claim import Kind, latex_number
from asymptotics.predict.symbolic.printing import Typesetter
from verify.judge.claims import names

ORDERS = {
    **dict.fromkeys(("Theta", "theta"), Kind.THETA),
    "O": Kind.BIG_O,
    "o": Kind.LITTLE_O,
    "Omega": Kind.OMEGA,
}
NORMS = {"1": "1", "2": "2", **dict.fromkeys(("inf", "infty", "infinity", "oo"), "inf")}
_SPELLINGS = [
    (r"ŵ|w\u0302|\\(?:wide)?hat\s*(?:\{\s*w\s*\}|w)", " w_hat"),
    (r"w\u0303|\\(?:wide)?tilde\s*(?:\{\s*w\s*\}|w)", " w_tilde"),
    (r"\\mathcal\s*\{O\}", " O"),
    (r"\\mathcal\s*\{L\}", " loss"),
    (r"‖|∥|\\\||\\[lr]?Vert(?![A-Za-z])|\|\|", "|"),
    (r"\bf\s*['′]\s*\(\s*g\s*\)", " f_prime "),
    (r"\b(?:np\.|numpy\.|torch\.)?linalg\.norm\b", "norm"),
    (r"\bmargin\s*\(\s*(\d+)\s*\)", r"margin_\1"),
    (r"∞", " inf "),
]


@dataclass(frozen=True)
class Reduction:
    """A number made of vectors: the norm of one sum, or the inner product of two."""

    sums: tuple[Mapping[str, sp.Expr], ...]
    """Each vector's coefficient."""
    norm: str = ""


@dataclass(frozen=True)
class Phrase:
    """An expression for its value, and one to be shown."""

    value: sp.Expr
    shown: sp.Expr


@dataclass
class Reader:
    """Reads the sides of one claim. `given` has the values of parameters, and the user's own
    quantities as symbols."""

    given: Mapping[str, sp.Expr]
    reductions: dict[sp.Symbol, Reduction] = field(default_factory=dict)
    typeset: dict[sp.Symbol, str] = field(default_factory=dict)
    order: tuple[Kind, Phrase, Phrase] | None = None
    """The kind of the O-term, its argument, and the symbol that stands for it."""

    def read(self, text: str) -> Phrase:
        whole = names.WHOLE_SIDES.get(_squeezed(text).removesuffix("(t)"))
        if whole and text.strip() not in self.given:
            return Phrase(*[self.symbol(whole)] * 2)
        for pattern, replacement in _SPELLINGS:
            text = re.sub(pattern, replacement, text)
        if len(tokens := tokenize(text)) == 1:
            raise InputError("a side is empty")
        exact, shown = _SideParser(tokens, self, False), _SideParser(tokens, self, True)
        try:
            term = Phrase(exact.formula(), shown.formula())
        except InputError:
            raise
        except (TypeError, ValueError, NotImplementedError):  # Max or < of what cannot be ordered
            raise InputError("it compares values that are not real numbers") from None
        if len(exact.orders) + bool(self.order) > 1:
            raise InputError("it may have one O-term only")
        for (kind, rate, symbol), (_, *typed) in zip(exact.orders, shown.orders, strict=True):
            self.order = kind, Phrase(rate, typed[0]), Phrase(symbol, typed[1])
        return term

    def symbol(self, name: str, latex: str | None = None) -> sp.Symbol:
        symbol = sp.Symbol(name, real=True)
        if latex := latex or names.latex_of(name):
            self.typeset[symbol] = latex
        return symbol

    def text(self, shown: sp.Expr) -> str:
        return _AsTyped({"order": "none"}).doprint(shown).replace("f_prime", "f'(g)")

    def latex(self, shown: sp.Expr) -> str:
        typeset = Typesetter({"order": "none", "symbol_names": self.typeset}).doprint(shown)
        return typeset.replace(r"\operatorname", r"\mathrm")

    def norm_of(self, v: Phrase) -> Phrase:
        return Phrase(self.norm(v.value, "2", False), self.norm(v.shown, "2", True))

    def norm(self, v: sp.Expr, which: str, shown: bool) -> sp.Expr:
        if v == self.symbol("w") and which == "2":
            return self.symbol("norm")
        if not shown:
            return self._reduced(Reduction((coefficients(v),), which))
        index = {"1": "_1", "2": "", "inf": r"_\infty"}[which]
        text = f"norm({self.text(v)}{f', {which}' * bool(index)})"
        return self.symbol(text, rf"\left\lVert {self.latex(v)} \right\rVert{index}")

    def dot(self, a: sp.Expr, b: sp.Expr, shown: bool) -> sp.Expr:
        if not shown:
            return self._reduced(Reduction((coefficients(a), coefficients(b))))
        latex = rf"\left\langle {self.latex(a)}, {self.latex(b)} \right\rangle"
        return self.symbol(f"dot({self.text(a)}, {self.text(b)})", latex)

    def _reduced(self, reduction: Reduction) -> sp.Symbol:
        known = next((x for x, other in self.reductions.items() if other == reduction), None)
        sign = {"nonnegative" if reduction.norm else "real": True}
        symbol = known or sp.Symbol(f"#{len(self.reductions)}", **sign)
        self.reductions[symbol] = reduction
        return symbol


class _AsTyped(StrPrinter):
    def _print_Pow(self, expr: sp.Expr, rational: bool = False) -> str:
        if expr.exp.is_Rational and expr.exp < -1:
            return f"1/{super()._print_Pow(sp.Pow(expr.base, -expr.exp, evaluate=False))}"
        return super()._print_Pow(expr, rational)


def vectors_in(expr: sp.Expr) -> list[sp.Symbol]:
    return sorted((x for x in expr.free_symbols if names.is_vector(x.name)), key=str)


def coefficients(v: sp.Expr) -> dict[str, sp.Expr]:
    vectors = vectors_in(v)
    found = {x.name: v.diff(x) for x in vectors}
    if v != 0 and not vectors:
        raise InputError("norm and dot take vectors, such as w - w_hat*log(t)")
    if any(map(vectors_in, found.values())) or v.xreplace(dict.fromkeys(vectors, 0)) != 0:
        raise InputError(
            "vectors can only be added, and multiplied by numbers; "
            "use norm(w), dot(w, w_hat) or an entry such as w_1"
        )
    return found


def _squeezed(text: str) -> str:
    return re.sub(r"[\s_$\\]", "", text).lower().replace("−", "-")


class _SideParser(Parser):
    def __init__(self, tokens: list[Token], reader: Reader, shown: bool) -> None:
        super().__init__(tokens, "t")
        self._reader, self._shown = reader, shown
        self.orders: list[tuple[Kind, sp.Expr, sp.Expr]] = []

    def formula(self) -> sp.Expr:
        expr = self._sum()
        self._expect("")
        return expr if self._shown else build(sp.Add, expr)

    def _sum(self) -> sp.Expr:
        if not self._shown:
            return super()._sum()
        terms = [self._product()]
        while sign := self._take("+", "-"):
            term = self._product()
            terms.append(term if sign == "+" else negate(term))
        return sp.Add(*terms, evaluate=False)

    def _ahead(self, *texts: str) -> bool:
        return [token.text for token in self._tokens[self._at : self._at + len(texts)]] == [*texts]

    def _atom(self) -> sp.Expr:
        word = self._next.text
        if self._shown and self._next.kind == "number" and not word.isdigit():
            super()._atom()
            return self._reader.symbol(word, latex_number(word.lower().replace("e+", "e")))
        if self._take("|"):
            return self._between_bars()
        if word in ORDERS and self._ahead(word, "("):
            self._at += 1
            return self._order(word)
        if word in ("norm", "dot") and self._ahead(word, "(") and not self._ahead(word, *"(t)"):
            self._at += 2
            return self._reduction(word)
        return super()._atom()

    def _between_bars(self) -> sp.Expr:
        outer, self._in_bars = self._in_bars, True
        value = self._sum()
        self._expect("|")
        self._in_bars = outer
        if not vectors_in(value):
            return build(sp.Abs, value)
        return self._reader.norm(value, self._which() if self._take("_") else "2", self._shown)

    def _which(self) -> str:
        braced = self._take("{")
        if (word := self._take(*NORMS)) is None:
            raise InputError("the norms are 1, 2 and inf, as in norm(w, inf)")
        if braced:
            self._expect("}")
        return NORMS[word]

    def _reduction(self, word: str) -> sp.Expr:
        outer, self._in_bars = self._in_bars, False
        first = self._sum()
        if word == "dot":
            self._expect(",")
            value = self._reader.dot(first, self._sum(), self._shown)
        else:
            value = self._reader.norm(first, self._which() if self._take(",") else "2", self._shown)
        self._expect(")")
        self._in_bars = outer
        return value

    def _order(self, word: str) -> sp.Expr:
        rate, reader = self._group(), self._reader
        if not isinstance(rate, sp.Expr):
            raise InputError(f"{word}(...) takes a formula, not a condition")
        kind = ORDERS[word]
        letter = kind.value if len(kind.value) == 1 else f"\\{kind.value}"
        latex = rf"{letter}\left({reader.latex(rate)}\right)"
        symbol = reader.symbol(f"{kind.value}({reader.text(rate)})", latex)
        self.orders.append((kind, rate, symbol))
        return symbol

    def _function(self) -> Any:
        return None if self._next.text in self._reader.given else super()._function()

    def _symbol(self, name: str) -> sp.Expr:
        given = self._reader.given
        known = name if name in given else names.canonical(name.removesuffix("_data"))
        if known is None:
            return super()._symbol(name)
        if self._ahead(*"(t)") and not (self._next.spaced or names.is_constant(known)):
            self._at += 3
        elif self._ahead("[") and names.is_vector(known):
            raise InputError(f"write an entry as {known}_1, counting from 1")
        elif self._ahead("(") and not self._next.spaced:
            raise InputError(f"{name} is not a function; for a product write {name}*(...)")
        if name in given:
            return given[name]
        return self._reader.symbol(known)
