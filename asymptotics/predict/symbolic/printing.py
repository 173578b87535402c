"""Formulas as text that SymPy reads back, and as LaTeX."""

import sympy

from asymptotics.formula.parser import formula_text as readable_text


def _distinct(formula: sympy.Basic) -> sympy.Basic:
    """A constant of the data, such as gamma, is renamed where a parameter has its name."""
    taken = {x.name for x in formula.free_symbols if not x.is_positive}
    clashes = [x for x in formula.free_symbols if x.is_positive and x.name in taken]
    return formula.xreplace({x: sympy.Symbol(f"{x}_data") for x in clashes})


def formula_text(formula: sympy.Basic | None) -> str | None:
    return None if formula is None else readable_text(_distinct(formula))


def latex(formula: sympy.Basic, names: dict[sympy.Symbol, str] | None = None) -> str:
    """LaTeX that GitHub renders too: it does not allow \\operatorname."""
    formula = _distinct(formula)
    # With a symbol known to be positive, printing exp(-s) would call simplify.
    plain = {x: sympy.Symbol(x.name) for x in formula.free_symbols if x.is_positive}
    spelled = {plain.get(x, x): name for x, name in (names or {}).items()}
    text = sympy.latex(formula.xreplace(plain), symbol_names=spelled)
    return text.replace(r"\operatorname", r"\mathrm")
