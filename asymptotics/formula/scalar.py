"""Formulas of single numbers, read into exact SymPy expressions."""

import re
from fractions import Fraction
from typing import Any

import sympy as sp

from asymptotics.errors import InputError
from asymptotics.formula import functions
from asymptotics.formula.functions import FUNCTIONS, build, call, divide, negate
from asymptotics.formula.grammar import CLOSERS, GREEK, RESERVED, Grammar, unknown_function
from asymptotics.formula.tokens import Token

_RELATIONS = {"<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_HEADS = {"+": sp.Add, "*": sp.Mul, "": sp.Mul, "^": sp.Pow, "|": sp.Abs}
_NAMES = "|".join(sorted(FUNCTIONS, key=len, reverse=True))
# Words such as logu, ulogu, au, betau and u2, which are not meant as parameters.
_RUN_TOGETHER = re.compile(
    rf"[a-z]?(?:(?:{_NAMES})\d*[a-z]?){{1,3}}|(?:[A-Za-z]|{GREEK.pattern})u|u[a-z]|[zx]e|[uzx]\d+"
)


class Parser(Grammar):
    _outermost = Grammar._condition
    """The rule that a whole formula follows."""
    _clip = staticmethod(functions.clip)
    _piecewise = staticmethod(functions.piecewise)

    def __init__(self, tokens: list[Token], variable: str) -> None:
        super().__init__(tokens)
        self._variable = variable

    def formula(self) -> sp.Expr:
        try:
            expr = self._outermost()
        except InputError:
            raise
        except (TypeError, ValueError, NotImplementedError):  # Max or < of what SymPy cannot order
            raise InputError("it compares values that are not real numbers") from None
        self._expect("")
        return self._operator("+", expr)

    def _number(self, value: Fraction) -> sp.Expr:
        return build(sp.Add, sp.Rational(value))

    def _is_number(self, value: sp.Expr) -> bool:
        return bool(value.is_number)

    def _operator(self, sign: str, *args: Any) -> Any:
        if sign in _HEADS:
            return build(_HEADS[sign], *args)
        if sign in _RELATIONS:
            return _RELATIONS[sign](*(build(sp.Add, arg) for arg in args))
        if sign in ("-", "/"):
            return negate(*args) if sign == "-" else divide(*args)
        if any(isinstance(arg, sp.Expr) for arg in args):
            raise InputError(f"{sign!r} joins conditions, such as (u>0) & (u<1)")
        return sp.Or(*args) if sign == "or" else sp.And(*args)

    def _call(self, name: str, *args: sp.Expr) -> sp.Expr:
        return call(name, list(args))

    def _letter(self, name: str) -> sp.Expr:
        return sp.E if name == "e" else sp.Symbol(name, real=True)

    def _method(self, value: sp.Expr) -> sp.Expr:
        """A library that is not known, as in B.log(u), is no value."""
        word = self._next.text
        name = functions.function_name(word)
        if name is None or name in ("max", "min"):  # as methods, these reduce an axis
            raise InputError(f"unknown method {word!r}; give the loss of one point")
        self._at += 1
        if name in functions.CLIPS:
            return self._clipped(name, value)
        count = FUNCTIONS[name][0][0] - 1
        if self._take_run("(", ")"):
            return call(name, [value])
        if len(args := self._listed(self._sum)) != count:
            raise InputError(f"write {word}(...) without the library or the '.' before it")
        return call(name, [value, *args])

    def _symbol(self, name: str) -> sp.Expr:
        if name == "e" or (name == "E" and self._next.text == "^"):
            return sp.E
        if name in ("pi", "Pi"):
            return sp.pi
        if name.lower() in RESERVED:
            raise InputError(f"{name!r} cannot stand in a formula here")
        if name != self._variable:
            self._check_parameter(name)
        return sp.Symbol(name, real=True)

    def _check_parameter(self, name: str) -> None:
        greek = GREEK.fullmatch(name)
        if not greek and _RUN_TOGETHER.fullmatch(name):
            raise InputError(f"{name!r} is ambiguous: separate its parts with *, ^ or brackets")
        letter = len(name.partition("_")[0].rstrip("0123456789")) == 1 or greek
        if letter:
            if self._next.text == "(" and not self._next.spaced and name not in ("z", "x"):
                raise InputError(f"unknown function {name!r}; for a product write {name}*(...)")
        elif self._next.kind in ("name", "number") or self._next.text in CLOSERS:
            raise unknown_function(name, FUNCTIONS)
