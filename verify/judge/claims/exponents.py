"""A model's exponents come from eigenvalues, so a claim can only give them rounded.

An exponent that is typed with at least three significant digits stands for one of the run's laws',
if it is that one rounded or cut at its last digit. If an eigenvalue is within 0.001 of a simple
fraction without being one, or a number has over 11 digits, a claim with no law is decided only by a
clear power of log t.
"""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from functools import cache, partial

import sympy as sp

from asymptotics.numerics.precision import decimal
from asymptotics.predict.asymptote import asymptote
from asymptotics.predict.laws import G, LawSide
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.terms.of_run import RunFacts
from verify.judge.claims.statement import Comparison

FEWEST_DIGITS = 3
ACCURACY = Fraction(1, 10**10)
"""Of an exponent of the laws."""


def with_exponents_of(
    run: RunFacts, comparisons: Sequence[Comparison]
) -> tuple[list[Comparison], list[str]]:
    """With a sentence for each exponent that was read so."""
    known, read = cache(partial(_exponents, run)), dict[Fraction, Fraction]()

    def exact(power: sp.Expr) -> sp.Expr:
        typed = abs(Fraction(power.exp.p, power.exp.q))
        unit = _last_place(typed)
        nearest = min(known() if unit else (), key=lambda each: abs(each - typed), default=typed)
        if not 0 < abs(nearest - typed) < unit:
            return power
        read[typed] = nearest
        return power.base ** (sp.sign(power.exp) * sp.Rational(nearest))

    def with_exact(comparison: Comparison) -> Comparison:
        left, right = (
            replace(side, value=side.value.replace(_is_power, exact))
            for side in (comparison.left, comparison.right)
        )
        return replace(comparison, left=left, right=right)

    found = list(map(with_exact, comparisons))
    return found, [
        f"The exponent {decimal(typed, 15)} is taken for the law's, {decimal(own, 12)}, rounded."
        for typed, own in read.items()
    ]


def _is_power(expr: sp.Basic) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Rational and expr.base.free_symbols)


def _exponents(run: RunFacts) -> set[Fraction]:
    """Of g and of log t, in the laws of a model's parameters."""
    of_model = (
        c for law in run.laws for c in law.clauses if run.setting.is_general or c.left.of_parameters
    )
    sides = [c.right for c in of_model if isinstance(c.right, LawSide)]
    terms = (x for side in sides for rate in side.rates()[:1] for x in sp.Add.make_args(rate))
    scales = (lead.scale for lead in map(asymptote, terms) if lead)
    formulas = sp.Tuple(*(side.law.with_exponents for side in sides), *scales)
    powers = (x.exp for x in formulas.atoms(sp.Pow) if x.base in (G, S) and x.exp.is_Rational)
    return {abs(Fraction(x.p, x.q)) for x in powers}


def _last_place(typed: Fraction) -> Fraction:
    """The unit of its last digit; 0 if it is no decimal, or has too few."""
    written = Decimal(decimal(typed, 40))
    _, digits, exponent = written.normalize().as_tuple()
    if Fraction(written) != typed or len(digits) < FEWEST_DIGITS:
        return Fraction(0)
    return max(Fraction(10) ** int(exponent), ACCURACY)
