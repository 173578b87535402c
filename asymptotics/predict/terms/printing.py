"""A list of terms as formulas, as text and as LaTeX."""

from collections.abc import Sequence

import sympy

from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.terms.listing import Group, scale_of
from asymptotics.series.constants import Const, Symbolic, to_sympy

DIGITS = 7
LEFT_SIDES = {
    "w": ("w", "w"),
    "margin_gap": ("margin_gap", r"\mathrm{gap}"),
    "angle": ("angle", r"\mathrm{angle}"),
}
TYPESET = {
    "w_hat": r"\hat w",
    "w_tilde": r"\tilde w",
    "rho": r"\rho_\perp",
    "rho_perp": r"\Vert\rho_\perp\Vert",
}


def group_formula(group: Group, variable: sympy.Expr, in_decimals: bool = False) -> sympy.Expr:
    """A polynomial in the variable's logarithm, times what its terms have in common."""
    common = scale_of(group)
    factors = {
        name: sympy.Add(
            *(_number(c, in_decimals) * (m / common).to_sympy(variable) for c, m in terms)
        )
        for name, terms in group.items()
    }
    total = sympy.Add(*(c * (sympy.Symbol(name) if name else 1) for name, c in factors.items()))
    return total * common.to_sympy(variable)


def printed(formula: sympy.Expr) -> tuple[str, str]:
    formula = formula.xreplace({x: sympy.Float(x, DIGITS) for x in formula.atoms(sympy.Float)})
    names = {x: TYPESET[x.name] for x in formula.free_symbols if x.name in TYPESET}
    return sympy.sstr(formula, full_prec=False), latex(formula, names)


def equation(quantity: str, terms: Sequence[sympy.Expr], error: sympy.Expr) -> tuple[str, str]:
    """With the terms in their own order, which SymPy would not keep."""
    (texts, latexes), (rest, rest_latex) = zip(*map(printed, terms), strict=True), printed(error)
    left, left_latex = LEFT_SIDES[quantity]
    text = f"{left} = {' + '.join(texts)} + O({rest})"
    typeset = rf"{left_latex} = {' + '.join(latexes)} + O\left({rest_latex}\right)"
    return text.replace("+ -", "- "), typeset.replace("+ -", "- ")


def _number(c: Const, in_decimals: bool) -> sympy.Expr:
    if not (isinstance(c, Symbolic) and in_decimals):
        return to_sympy(c)
    return sympy.Float(c.value.str(DIGITS + 3, radius=False), DIGITS + 3)
