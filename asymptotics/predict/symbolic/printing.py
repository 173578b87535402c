"""Formulas as text that SymPy reads back, and as LaTeX; and names that cannot be confused.

A parameter may be named like a symbol of the laws. In what people read it is then gamma_param. In
what SymPy reads it keeps the name that was typed, and a constant of the data becomes gamma_data.
"""

import re
from collections.abc import Collection

import sympy
from sympy.printing.latex import LatexPrinter

from asymptotics.formula.parser import formula_text as readable_text
from asymptotics.problem.tail import Tail

_LETTERS = "alpha beta gamma eta theta kappa rho Gamma Theta Omega ell c f g o q s t u w L O P S"
_NAMES = "rho_perp w_tilde w_hat f_prime f_inverse angle P_S"
"""The notation of the laws: letters, which may carry an accent, and whole names."""


class Typesetter(LatexPrinter):
    """SymPy sets the square of log(x) as log(x)², which can be read as the log of x²."""

    def _print_Float(self, expr: sympy.Float) -> str:
        return re.sub(r"\.0\b", "", super()._print_Float(expr))

    def _print_log(self, expr: sympy.log, exp: str | None = None) -> str:
        text: str = super()._print_log(expr)
        return text if exp is None else text.replace(r"\log", rf"\log^{{{exp}}}", 1)


def distinct_names(tail: Tail) -> dict[str, str]:
    """A new name for each parameter that is written or typeset like a symbol of the laws."""
    names = {x.name: sympy.latex(x) for x in tail.parameters}

    def clashes(name: str) -> bool:
        letters = [] if "_" in names[name] else re.findall("[A-Za-z]+", names[name])
        return name in _NAMES.split() or not set(letters).isdisjoint(_LETTERS.split())

    return {name: _unused(name, "_param", names) for name in names if clashes(name)}


def _unused(name: str, suffix: str, taken: Collection[str]) -> str:
    return _unused(name + suffix, suffix, taken) if name in taken else name


def formula_text(formula: sympy.Basic | None, tail: Tail) -> str | None:
    if formula is None:
        return None
    typed = {shown: name for name, shown in tail.renamed}
    taken = {typed.get(x.name, x.name) for x in tail.parameters}
    names = {
        x: _unused(x.name, "_data", taken) if x.is_positive else typed.get(x.name, x.name)
        for x in formula.free_symbols
    }
    changed = {x: sympy.Symbol(name, real=True) for x, name in names.items() if name != x.name}
    return readable_text(formula.xreplace(changed))


def latex(formula: sympy.Basic, names: dict[sympy.Symbol, str] | None = None) -> str:
    """LaTeX that GitHub renders too: it does not allow \\operatorname."""
    # With a symbol known to be positive, printing exp(-s) would call simplify.
    plain = {x: sympy.Symbol(x.name) for x in formula.free_symbols if x.is_positive}
    spelled = {plain.get(x, x): name for x, name in (names or {}).items()}
    text = Typesetter({"symbol_names": spelled}).doprint(formula.xreplace(plain))
    return text.replace(r"\operatorname", r"\mathrm")
