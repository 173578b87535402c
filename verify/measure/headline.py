"""A run's law for the gap in plain terms: its leading term in t, with this dataset's constant."""

import math
import re

import sympy
from flint import arb

from asymptotics.predict.asymptote import asymptote
from asymptotics.predict.claim import Clause, Kind, compare
from asymptotics.predict.laws import DIGITS
from asymptotics.predict.sample import Side
from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.theorems.model_rates import SIMPLE
from asymptotics.prove.certificate import StatedLaw
from verify.schema.proofs import rate_text


def leading_side(law: Clause) -> Side | None:
    """With the digits on which the two ends of a fitted constant's range agree."""
    leads = [asymptote(rate) for rate in law.right.rates()]
    first, last = (leads[0], leads[-1]) if leads else (None, None)
    if not (first and last and first.coefficient and last.coefficient) or first.scale != last.scale:
        return None
    spread = float(abs(last.coefficient / first.coefficient - 1)) + 0.1 ** (DIGITS + 1)
    digits = min(math.floor(-math.log10(spread)), DIGITS)
    scale = first.scale.xreplace({S: sympy.log(sympy.Symbol("t"))})
    if law.kind is Kind.EQUIVALENT and digits < 1:
        return None
    longest = SIMPLE if law.left.of_parameters else 1000
    scale = scale.xreplace(
        {x: x.evalf(DIGITS) for x in scale.atoms(sympy.Rational) if x.q > longest}
    )
    term = first.coefficient.evalf(digits) * scale if law.kind is Kind.EQUIVALENT else scale
    text = re.sub(r"\.0\b|\.0(?=e)|(?<=\de)\+", "", sympy.sstr(term, full_prec=False))
    return Side(text, latex(term), law.right.of)


def proved_side(law: StatedLaw) -> Side:
    """To be shown only."""
    text = rate_text(law)
    return Side(text, latex(sympy.sympify(text)), lambda _: arb.nan())


def in_plain_terms(law: Clause) -> Clause:
    """The law itself, if it is a limit or its leading term is not known."""
    side = law.kind is not Kind.LIMIT and leading_side(law)
    return compare(law.left, law.kind, side) if side else law
