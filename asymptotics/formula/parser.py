"""Formulas and numbers as people type them, read into exact SymPy expressions and written back."""

import builtins
import keyword
from collections.abc import Callable
from typing import Any, TypeVar

import sympy as sp
from sympy.printing.str import StrPrinter

from asymptotics.errors import InputError
from asymptotics.formula.functions import rebuild
from asymptotics.formula.scalar import Parser
from asymptotics.formula.tokens import Token, tokenize
from asymptotics.formula.values import quoted
from asymptotics.numerics.worker import WorkerStopped, run_in_worker

Result = TypeVar("Result")

U = sp.Symbol("u", real=True)
SECONDS = 5

_FEW_TOKENS = 8  # too few to make SymPy slow, so not worth a process
_MARGIN_NAMES = ("U", "t", "m", "y", "v", "s", "r", "w", "margin")


def parse_formula(text: str | sp.Expr, variable: sp.Symbol = U) -> sp.Expr:
    """The formula in `variable`, with exact numbers and real parameters.

    A formula that lacks `variable` may use z or x for it, or declare a name: "f(m) = m^2".
    """
    try:
        if not isinstance(text, str):
            return bounded(_adopt, text, variable)
        tokens = tokenize(text)
        if len(tokens) <= _FEW_TOKENS:
            return _parse(tokens, variable)
        return bounded(_parse, tokens, variable)
    except InputError as error:
        shown = quoted(text) if isinstance(text, str) else "the expression"
        raise InputError(f"cannot read {shown}: {error}") from None


def formula_text(expr: sp.Expr) -> str:
    """Text for `sympify`, in which a parameter such as lambda or beta is Symbol('lambda')."""
    return _Printer().doprint(expr)


def bounded(function: Callable[..., Result], *args: Any) -> Result:
    """Symbolic work on a user's formula, which is refused if the work does not end soon."""
    try:
        return run_in_worker(function, *args, seconds=SECONDS)
    except WorkerStopped as error:
        raise InputError(f"the formula is too involved to work with ({error})") from None
    except RecursionError:
        raise InputError("the formula is nested too deeply to work with") from None


class _Printer(StrPrinter):
    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        name = symbol.name
        taken = keyword.iskeyword(name) or name in sp.__all__ or hasattr(builtins, name)
        return name if name.isidentifier() and not taken else f"Symbol({name!r})"

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "exp(1)"  # a bare E is read as a parameter


def _parse(tokens: list[Token], variable: sp.Symbol) -> sp.Expr:
    declared, body = _split_heading(tokens)
    if len(body) == 1:
        raise InputError("it is empty")
    expr = Parser(body, declared or variable.name).formula()
    return _in_variable(expr, variable, declared)


def _split_heading(tokens: list[Token]) -> tuple[str | None, list[Token]]:
    """The variable that "f(z) =" declares, and what follows it."""
    shape = "".join("n" if token.kind == "name" else token.text[-1:] for token in tokens[:5])
    if shape == "n(n)=" and tokens[4].text in ("=", ":="):
        return tokens[2].text, tokens[5:]
    if shape.startswith("n") and tokens[1].text in ("=", ":="):
        return None, tokens[2:]
    return None, tokens


def _adopt(expr: Any, variable: sp.Symbol) -> sp.Expr:
    if not isinstance(expr, sp.Expr):
        raise InputError(f"a formula is text or a SymPy expression, not {type(expr).__name__}")
    return _in_variable(rebuild(expr, {}), variable, None)


def _in_variable(expr: sp.Expr, variable: sp.Symbol, declared: str | None) -> sp.Expr:
    names = {symbol.name for symbol in expr.free_symbols}
    if declared and declared != variable.name and variable.name in names:
        raise InputError(f"it is declared in {declared} but uses {variable.name}")
    if declared or variable.name in names:
        found = {declared or variable.name}
    else:
        found = names & {"z", "x"} or names & set(_MARGIN_NAMES if variable == U else "u")
    if len(found) > 1:
        listed = " or ".join(sorted(found))
        raise InputError(f"is the variable {listed}? Write it as {variable.name}")
    if not found or (found == {variable.name} and variable == U):
        return expr
    return rebuild(expr, {found.pop(): variable})
