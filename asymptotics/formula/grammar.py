"""The grammar of formulas, by recursive descent. Nothing typed is ever run.

    condition = sum {("<" | "<=" | ">" | ">=") sum}
    sum       = product {("+" | "-") product}
    product   = signed {("*" | "/") signed | power}
    signed    = {"+" | "-"} power
    power     = atom {"." function} ["^" signed]
    atom      = number | name | function | "(" sum ")" | "|" sum "|"

A product without a sign is refused where readers disagree about it: 1/2u, u^2u, √2u.
"""

import difflib
import re
from fractions import Fraction
from typing import Any

import sympy as sp

from asymptotics.errors import InputError
from asymptotics.formula import functions
from asymptotics.formula.functions import FUNCTIONS, build, call, divide, negate, piecewise
from asymptotics.formula.tokens import Token

MAX_NESTING = 20

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_RELATIONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_BOUNDS = {
    **dict.fromkeys(("min", "a_min", "x_min", "min_value", "clip_value_min"), "low"),
    **dict.fromkeys(("max", "a_max", "x_max", "max_value", "clip_value_max"), "high"),
}
"""The keywords of clip and clamp, in PyTorch, NumPy, Keras and TensorFlow."""
_NO_BOUND = {"low": (["None"], ["-", "inf"]), "high": (["None"], ["inf"], ["+", "inf"])}
_GREEK = re.compile(
    "alpha|beta|gamma|delta|eps|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|rho|sigma|tau"
    "|upsilon|phi|chi|psi|omega",
    re.IGNORECASE,
)
_NAMES = "|".join(sorted(FUNCTIONS, key=len, reverse=True))
# Words such as logu, ulogu, au, betau and u2, which are not meant as parameters.
_RUN_TOGETHER = re.compile(
    rf"[a-z]?(?:(?:{_NAMES})\d*[a-z]?){{1,3}}|(?:[A-Za-z]|{_GREEK.pattern})u|u[a-z]|[zx]e|[uzx]\d+"
)


def exact_decimal(text: str) -> Fraction:
    if abs(int(text.lower().partition("e")[2] or 0)) > functions.MAX_DIGITS:
        raise InputError(functions.TOO_LARGE)
    return Fraction(text)


class Parser:
    """One pass over the tokens of one formula."""

    def __init__(self, tokens: list[Token], variable: str) -> None:
        self._tokens = tokens
        self._variable = variable
        self._at = 0
        self._depth = 0
        self._in_bars = False
        self._open_ended = False  # the last factor ended in an exponent or root with no brackets

    def formula(self) -> sp.Expr:
        expr = self._condition()
        self._expect("")
        return build(sp.Add, expr)

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _take(self, *texts: str) -> str | None:
        text = self._next.text
        if text not in texts:
            return None
        self._at += 1
        return text

    def _expect(self, text: str) -> None:
        if self._take(text) is None:
            raise self._unexpected(text)

    def _unexpected(self, wanted: str = "") -> InputError:
        found = self._next.text
        if not found:
            return InputError(f"a {wanted!r} is missing" if wanted else "it ends too early")
        if found == ",":
            return InputError("a comma only separates arguments: write decimals as 1.5")
        place = f"after {self._tokens[self._at - 1].text!r}" if self._at else "at the start"
        return InputError(f"unexpected {found!r} {place}" + f", expected {wanted!r}" * bool(wanted))

    def _condition(self) -> Any:
        left = self._comparison()
        while joint := self._take("&", "and", "or"):
            right = self._comparison()
            if isinstance(left, sp.Expr) or isinstance(right, sp.Expr):
                raise InputError(f"{joint!r} joins conditions, such as (u>0) & (u<1)")
            left = sp.Or(left, right) if joint == "or" else sp.And(left, right)
        return left

    def _comparison(self) -> Any:
        if self._take("True", "true", "otherwise"):
            return sp.true
        left, links = self._sum(), []
        while relation := self._take(*_RELATIONS):
            right = self._sum()
            links.append(_RELATIONS[relation](build(sp.Add, left), build(sp.Add, right)))
            left = right
        return sp.And(*links) if links else left

    def _sum(self) -> sp.Expr:
        terms = [self._product()]
        while sign := self._take("+", "-"):
            term = self._product()
            terms.append(term if sign == "+" else negate(term))
        return build(sp.Add, *terms) if len(terms) > 1 else terms[0]

    def _product(self) -> sp.Expr:
        value, last = self._signed(), None
        while True:
            if sign := self._take("*", "/"):
                factor, last = self._signed(), sign
                value = build(sp.Mul, value, factor) if sign == "*" else divide(value, factor)
            elif self._factor_follows():
                if last == "/":
                    raise InputError("a/b c is ambiguous: write a/(b*c) or (a/b)*c")
                value = build(sp.Mul, value, self._adjacent_factor())
            else:
                return value

    def _factor_follows(self) -> bool:
        token = self._next
        if token.kind == "sign":
            return token.text in (*_CLOSERS, "√") or (token.text == "|" and not self._in_bars)
        return token.kind != "end" and token.text not in ("and", "or")

    def _adjacent_factor(self) -> sp.Expr:
        token = self._next
        if token.kind == "number":
            raise InputError(f"an operator is missing before {token.text}")
        if self._open_ended and token.kind == "name" and not (token.spaced or self._function()):
            raise InputError(
                f"is {token.text} inside the power or root before it? Add brackets or a *"
            )
        return self._power()

    def _signed(self) -> sp.Expr:
        negative = False
        while sign := self._take("+", "-"):
            negative ^= sign == "-"
        value = self._power()
        return negate(value) if negative else value

    def _power(self) -> sp.Expr:
        self._depth += 1
        if self._depth > MAX_NESTING + 1:
            raise InputError(f"it is nested more than {MAX_NESTING} deep")
        rooted = self._next.text == "√"
        value = self._atom()
        while self._take("."):
            value = self._method(value)
        raised = self._take("^")
        if raised:
            value = build(sp.Pow, value, self._signed())
        self._open_ended = bool(raised or rooted) and self._tokens[self._at - 1].kind != "sign"
        self._depth -= 1
        return value

    def _atom(self) -> sp.Expr:
        token = self._next
        if token.text in _CLOSERS:
            return self._group()
        if self._take("√"):
            return call("sqrt", [self._power() if self._next.text == "√" else self._atom()])
        if self._take("|"):
            outer, self._in_bars = self._in_bars, True
            value = self._sum()
            self._expect("|")
            self._in_bars = outer
            return build(sp.Abs, value)
        if token.kind not in ("number", "name"):
            raise self._unexpected()
        function = self._function()
        self._at += 1
        if token.kind == "number":
            return build(sp.Add, sp.Rational(exact_decimal(token.text)))
        if token.text == "frac" and self._next.text == "{":
            return divide(self._group(), self._power_free())
        if token.text.lower() == "piecewise":
            return piecewise(*self._listed(self._pair))
        return self._application(function) if function else self._symbol(token.text)

    def _power_free(self) -> sp.Expr:
        """A bracket, a number or a letter: a base, an index or a denominator."""
        token = self._next
        if token.text in _CLOSERS or token.kind == "number":
            return self._atom()
        if token.kind != "name":
            raise self._unexpected()
        self._at += 1
        return sp.E if token.text == "e" else sp.Symbol(token.text, real=True)

    def _listed(self, item: Any) -> list[Any]:
        """Items between brackets, separated by commas."""
        opener = self._take(*_CLOSERS)
        if opener is None:
            raise self._unexpected("(")
        outer, self._in_bars = self._in_bars, False
        items = [item()]
        while self._take(","):
            items.append(item())
        self._expect(_CLOSERS[opener])
        self._in_bars = outer
        return items

    def _group(self) -> sp.Expr:
        items = self._listed(self._condition)
        if len(items) > 1:
            raise InputError("a comma only separates arguments: write decimals as 1.5")
        return items[0]

    def _pair(self) -> tuple[Any, ...]:
        items = self._listed(self._condition)
        if len(items) != 2:
            raise InputError(functions.NOT_PAIRS)
        return tuple(items)

    def _function(self) -> str | None:
        """The function that the next token names. Without a bracket, gamma is a parameter."""
        word = self._next.text
        if _GREEK.fullmatch(word) and self._tokens[self._at + 1].text != "(":
            return None
        return functions.function_name(word)

    def _application(self, name: str) -> sp.Expr:
        """log(u), log u, log^2 u, log_2 u, sqrt[3]{u}."""
        base = [self._power_free()] if name == "log" and self._take("_") else []
        if name == "sqrt" and self._next.text == "[":
            index = self._group()
            if self._next.text not in _CLOSERS:
                return call(name, [index])
            return build(sp.Pow, self._group(), divide(sp.S.One, index))
        exponent = sp.S.One
        if self._take("^"):
            exponent = negate(self._power_free()) if self._take("-") else self._power_free()
            if exponent == -1:
                raise InputError(
                    f"{name}^-1 is ambiguous: write 1/{name}(...), or name the inverse"
                )
        if name in functions.CLIPS:
            return build(sp.Pow, self._clipped(name), exponent)
        bracketed = self._next.text in _CLOSERS
        args = self._listed(self._sum) if bracketed else [self._bare_argument()]
        return build(sp.Pow, call(name, args + base), exponent)

    def _method(self, value: sp.Expr) -> sp.Expr:
        """x.exp() and x.pow(2). A library that is not known, as in B.log(u), is no value."""
        word = self._next.text
        name = functions.function_name(word)
        if name is None or name in ("max", "min"):  # as methods, these reduce an axis
            raise InputError(f"unknown method {word!r}; give the loss of one point")
        self._at += 1
        if name in functions.CLIPS:
            return self._clipped(name, value)
        count = FUNCTIONS[name][0][0] - 1
        if self._tokens[self._at + 1].text == ")":
            self._at += 2
            return call(name, [value])
        if len(args := self._listed(self._sum)) != count:
            raise InputError(f"write {word}(...) without the library or the '.' before it")
        return call(name, [value, *args])

    def _clipped(self, name: str, *receiver: sp.Expr) -> sp.Expr:
        """clip(x, 0, 1), clip(x, 0, None), clamp(x, min=0) and x.clamp(max=1)."""
        given: dict[str, Any] = {"x": receiver[0]} if receiver else {}

        def argument() -> None:
            role = next((each for each in ("x", "low", "high") if each not in given), None)
            if self._next.kind == "name" and self._tokens[self._at + 1].text == "=":
                role = _BOUNDS.get(self._next.text) if given else None
                self._at += 2
            if role is None or role in given:
                raise InputError(f"{name} takes a value, then min and max, as in {name}(u, 0, 1)")
            given[role] = None if self._no_bound(role) else self._sum()

        self._listed(argument)
        return functions.clip(**given)

    def _no_bound(self, role: str) -> bool:
        """Take None, or the infinity that bounds nothing, if it comes next."""
        for words in _NO_BOUND.get(role, ()):
            if [token.text for token in self._tokens[self._at :][: len(words)]] == words:
                self._at += len(words)
                return True
        return False

    def _bare_argument(self) -> sp.Expr:
        """As in print, log 2u is log(2u), and log u log u is a product of two logarithms."""
        value = self._signed()
        while self._next.kind == "name" and self._factor_follows() and not self._function():
            if self._next.spaced and not value.is_number:
                raise InputError(
                    f"is {self._next.text} inside the function before it? Add brackets"
                )
            value = build(sp.Mul, value, self._adjacent_factor())
        return value

    def _symbol(self, name: str) -> sp.Expr:
        if name == "e" or (name == "E" and self._next.text == "^"):
            return sp.E
        if name in ("pi", "Pi"):
            return sp.pi
        if name.lower() in ("inf", "infty", "infinity", "oo", "nan", "true", "false", "if", "else"):
            raise InputError(f"{name!r} cannot stand in a formula here")
        if name != self._variable:
            self._check_parameter(name)
        return sp.Symbol(name, real=True)

    def _check_parameter(self, name: str) -> None:
        greek = _GREEK.fullmatch(name)
        if not greek and _RUN_TOGETHER.fullmatch(name):
            raise InputError(f"{name!r} is ambiguous: separate its parts with *, ^ or brackets")
        letter = len(name.partition("_")[0].rstrip("0123456789")) == 1 or greek
        if letter:
            if self._next.text == "(" and not self._next.spaced and name not in ("z", "x"):
                raise InputError(f"unknown function {name!r}; for a product write {name}*(...)")
        elif self._next.kind in ("name", "number") or self._next.text in _CLOSERS:
            anagrams = [known for known in FUNCTIONS if sorted(known) == sorted(name.lower())]
            close = anagrams or difflib.get_close_matches(name.lower(), FUNCTIONS, 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise InputError(f"unknown function {name!r}{hint}")
