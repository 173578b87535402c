"""Series against textbook expansions, and against mpmath at a large argument."""

import mpmath
import pytest
import sympy
from sympy import Rational, exp, log, pi, sqrt

from asymptotics.numerics.deadline import Deadline
from asymptotics.series.calculus import derivative, log_integral_of_exp
from asymptotics.series.errors import ChangesSign, NotReal, Shallow, Undecidable
from asymptotics.series.expansion import Expander
from asymptotics.series.series import Effort

x = sympy.Symbol("x", positive=True)


def expand(formula, terms=6):
    expander = Expander(x, Effort(terms), {})
    return expander(expander.eventual(sympy.sympify(formula, {"x": x})))


def value(formula, at):
    return sympy.lambdify(x, formula, "mpmath")(mpmath.mpf(at))


@pytest.mark.parametrize(
    ("formula", "terms", "error"),
    [
        ("x**(1+1/x)", x + log(x), log(x) ** 2 / x),
        ("sqrt(x**2+x) - x", Rational(1, 2) - 1 / (8 * x), x**-2),
        ("log(1+exp(x))", x + exp(-x), exp(-2 * x)),
        ("(1+1/x)**x", sympy.E - sympy.E / (2 * x), x**-2),
        ("atan(x)", pi / 2 - 1 / x, x**-3),
        ("(x+1)**sqrt(2)", x ** sqrt(2) + sqrt(2) * x ** (sqrt(2) - 1), x ** (sqrt(2) - 2)),
        ("loggamma(x)", x * log(x) - x, log(x)),
        ("Max(x, x**2/9) + Abs(3-x) + Piecewise((0, x<9), (1/x, True))", x**2 / 9 + x, 1),
    ],
)
def test_two_terms_are_the_textbook_ones(formula, terms, error):
    series = expand(formula).head(2)
    assert sympy.expand(series.to_sympy(x) - terms) == 0
    assert series.error.to_sympy(x) == error


@pytest.mark.parametrize(
    "formula",
    [
        *("erfc(x)", "erf(1+1/x)", "erfc(-x)", "erf(1/x)", "atan(2+1/x)", "atan(-x)"),
        *("gamma(x+1/2)/gamma(x)", "loggamma(3+1/x)", "gamma(1/x)", "digamma(x)"),
        *("polygamma(2, x)", "digamma(2+1/x)", "digamma(1/x)", "tanh(x)", "tanh(1/x)"),
        *("asinh(-x)", "acosh(x)", "atanh(1/x)", "log(cosh(x))", "sinh(1/x)", "tan(1/x)"),
        *("x*(sin(x+1/x)-sin(x))", "cos(2*x+1/x)", "exp(x+exp(-x))", "1/(x+log(x))"),
    ],
)
def test_what_is_left_out_is_within_the_o_term(formula):
    series = expand(formula)
    with mpmath.workdps(1200 if "erfc(-" in formula else 400):
        rest = value(sympy.sympify(formula, {"x": x}) - series.to_sympy(x), 40)
        assert abs(rest) <= 400 * value(series.error.to_sympy(x), 40)
        assert value(series.error.to_sympy(x) / series.size.to_sympy(x), 40) < 1e-4


def test_a_derivative_matches_sympy():
    formula = x**2 * exp(sqrt(x)) / log(log(x))
    assert sympy.expand(derivative(expand(formula)).to_sympy(x) - formula.diff(x)) == 0


def test_the_integral_of_a_gaussian_has_dawsons_series():
    series = log_integral_of_exp(expand("x**2")).head(4)
    assert series.to_sympy(x) == x**2 - log(x) - log(2) + 1 / (2 * x**2)


def test_cancellation_asks_for_more_terms():
    formula = "exp(1/x) - 1 - 1/x - 1/(2*x**2)"
    with pytest.raises(Shallow):
        expand(formula, terms=3).sign()
    assert expand(formula, terms=5).lead.to_sympy(x) == 1 / (6 * x**3)


def test_an_exponent_must_be_known_to_within_a_vanishing_error():
    with pytest.raises(Shallow):
        expand("exp(x**4/(x+1))", terms=3)


def test_constants_that_are_equal_cancel():
    assert expand("x*(log(6) - log(2) - log(3)) + 1").lead.to_sympy(x) == 1


def test_an_oscillating_coefficient_has_a_sign_only_if_it_keeps_it():
    assert expand("1 + sin(x)/2 + cos(2*x)/3").sign() == 1
    with pytest.raises(ChangesSign):
        expand("1 + 2*sin(x/7)").sign()


@pytest.mark.parametrize("formula", ["log(1-x)", "sqrt(1-x)"])
def test_a_formula_that_is_not_real_is_refused(formula):
    with pytest.raises(NotReal):
        expand(formula)


@pytest.mark.parametrize("formula", ["airyai(x)", "LambertW(x)/log(x)", "x**(2+sin(x))"])
def test_what_has_no_rule_is_refused(formula):
    with pytest.raises(Undecidable):
        expand(formula)


def test_work_stops_at_its_deadline():
    with pytest.raises(Undecidable, match="ran out of time"):
        Expander(x, Effort(4, Deadline(-1)), {})(log(1 + x))
