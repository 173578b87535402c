"""Which problems can be proved, and how a certificate states them."""

from fractions import Fraction
from typing import Any

import sympy

from asymptotics.catalogue.long_run import StepForm
from asymptotics.formula.parser import U, bounded, formula_text
from asymptotics.numerics.precision import decimal
from asymptotics.predict.setting import Setting
from asymptotics.problem.tail import Tail, read_loss
from asymptotics.prove import certificate as c
from asymptotics.prove.certificate import PowerTerm, StatedProblem, require


def stated_problem(setting: Setting) -> StatedProblem:
    dataset, step, tail = setting.dataset, setting.training.step, setting.tail
    plain = setting.rule.follows_flow and setting.form == StepForm()
    require(dataset.pairs is None, "proofs cover two classes")
    require(setting.overlap is None, "proofs cover separable data")
    require(
        plain and setting.problem.objective.is_plain_sum,
        "proofs cover gd and flow on the plain sum of losses",
    )
    require(setting.model.is_linear, "proofs cover one layer")
    require(not setting.geometry.degenerate, "proofs need supports that are not degenerate")
    limits = f"proofs cover up to {c.MOST_ROWS:,} rows and {c.MOST_COLUMNS} columns"
    require(dataset.n <= c.MOST_ROWS and dataset.d <= c.MOST_COLUMNS, limits)
    require(len(tail.breaks) == (tail.junction is not None), "proofs cover no loss made of pieces")
    return StatedProblem(
        rows=[list(map(exact_text, row)) for row in dataset.exact().tolist()],
        start=list(map(exact_text, setting.problem.start)),
        step=exact_text(step) if setting.rule.discrete else None,
        tail=bounded(_stated_tail, tail.tail),
        junction=None if tail.junction is None else exact_text(tail.junction),
    )


def exact_text(number: object) -> str:
    """A rational as a decimal if that is short and exact, and otherwise as a fraction."""
    value = Fraction(str(number))
    short = decimal(value, 30)
    return short if Fraction(short) == value and 1e-300 < abs(value) < 1e300 else str(value)


def _stated_tail(tail: Tail) -> Any:
    u, log = sympy.Dummy(positive=True), sympy.Dummy(positive=True)
    f = sympy.expand(sympy.expand_log(sympy.S(tail.f).xreplace({U: u})))
    terms: dict[tuple[sympy.Expr, sympy.Expr], sympy.Expr] = {}
    for term in sympy.Add.make_args(f.xreplace({sympy.log(u): log})):
        coefficient, rest = term.as_independent(u, log, as_Add=False)
        powers = rest.as_powers_dict()
        a, b = sympy.S(powers.get(u, 0)), sympy.S(powers.get(log, 0))
        if rest != u**a * log**b or not (a.is_Rational and b.is_Rational):
            return _named(tail)
        terms[a, b] = terms.get((a, b), 0) + coefficient
    require(max(terms)[0] > 0, "proofs need a tail with a leading power u^a, a > 0")
    require(len(terms) <= c.MOST_TERMS, f"proofs cover up to {c.MOST_TERMS} terms of f")
    return [PowerTerm(formula_text(x), str(a), str(b)) for (a, b), x in sorted(terms.items())]


def _named(tail: Tail) -> str:
    for name in ("logistic", "probit"):
        f = read_loss(name).f
        if tail.f == f or (
            tail.name is None and sympy.simplify(sympy.exp(sympy.S(tail.f) - f)) == 1
        ):
            return name
    raise c.NotProved(
        "proofs cover the logistic and probit losses, and sums of c·u^a·log(u)^b with rational a, b"
    )
