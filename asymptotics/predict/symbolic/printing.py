"""Formulas as text that SymPy reads back, and as LaTeX."""

import keyword

import sympy
from sympy.printing.str import StrPrinter


class _Printer(StrPrinter):
    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        # SymPy would read a bare gamma or beta as its function, and lambda not at all.
        reserved = symbol.name in sympy.__all__ or keyword.iskeyword(symbol.name)
        return f"Symbol('{symbol.name}')" if reserved else symbol.name


def formula_text(formula: sympy.Basic | None) -> str | None:
    return None if formula is None else _Printer().doprint(formula)


def latex(formula: sympy.Basic, names: dict[sympy.Symbol, str] | None = None) -> str:
    """LaTeX that GitHub renders too: it does not allow \\operatorname."""
    return sympy.latex(formula, symbol_names=names or {}).replace(r"\operatorname", r"\mathrm")
