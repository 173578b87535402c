"""Claims as users type them."""

import re
from types import SimpleNamespace

import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st

from asymptotics.errors import InputError
from asymptotics.numerics.precision import precision
from asymptotics.predict.claim import Kind
from asymptotics.predict.terms.of_run import RunFacts
from verify.judge import parse_claim


def claim_of(text, number=1, values=None):
    """A claim on a named quantity and t needs no run."""
    return parse_claim(text, number, values).on(RunFacts(None, ()))


def predicted(text, log_t, values=None):
    (clause,) = claim_of(text, 1, values).clauses
    with precision(600):
        return clause.right.of(SimpleNamespace(log_t=arb(log_t)))


@pytest.mark.parametrize(
    ("text", "observable", "kind", "at_100"),
    [
        ("margin_gap ~ 0.124/log(t)", "margin_gap", Kind.EQUIVALENT, 0.00124),
        ("Margin gap ∼ 0.124/ln(t)", "margin_gap", Kind.EQUIVALENT, 0.00124),
        ("angle = O(1/sqrt(log(t)))", "angle", Kind.BIG_O, 0.1),
        ("angle=o(1/log(t))", "angle", Kind.LITTLE_O, 0.01),
        ("1 - cos = Θ(1/log(t)^2)", "1-cos", Kind.THETA, 1e-4),
        ("gap ∈ Ω(1/log(t))", "margin_gap", Kind.OMEGA, 0.01),
        (r"distance = \Omega\left(\frac{1}{\log t}\right)", "distance", Kind.OMEGA, 0.01),
        ("norm(t) ~ Theta(log(t))", "norm", Kind.THETA, 100),
        ("loss = O(1/t)", "loss", Kind.BIG_O, 3.720075976e-44),
        ("margin_gap -> 0.111", "margin_gap", Kind.LIMIT, 0.111),
        ("angle → 0", "angle", Kind.LIMIT, 0),
        ("norm -> oo", "1/norm", Kind.LIMIT, 0),
    ],
)
def test_spellings(text, observable, kind, at_100):
    claim = claim_of(text, 3)
    (clause,) = claim.clauses
    assert (claim.id, clause.left.text, clause.kind) == ("claim-3", observable, kind)
    assert float(predicted(text, 100)) == pytest.approx(at_100, rel=1e-9, abs=0)


def test_parameters_take_the_values_set():
    assert float(predicted("gap ~ 1/(nu*log(t))", 10, {"nu": "5/2"})) == pytest.approx(0.04)


def test_the_far_future():
    assert float(predicted("gap ~ log(log(t))/log(t+1)", 1e100)) == pytest.approx(2.302585093e-98)
    assert float(predicted("loss ~ 3/t", 1e100).log()) == pytest.approx(-1e100)
    assert predicted("gap = O(exp(-t))", 1e100).abs_upper() < 1e-300


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("‖w − ŵ log t‖ = O(1)", "norm(w - w_hat*log(t)) = O(1)"),
        (r"$\|w(t) - \hat{w}\log t\| = \mathcal{O}(1)$", "norm(w - w_hat*log(t)) = O(1)"),
        ("w = w_hat*log(t) + O(1)", "||w - w_hat*log(t)|| = O(1)"),
        (r"\lVert w \rVert_\infty \geq t", "norm(w, inf) >= t"),
        ("w₁/w₂ → 2", "w1/w_2 -> 2"),
        (r"gap \sim \frac{\gamma\kappa}{g f'(g)}", "margin_gap ~ γ*κ/(g*f′(g))"),
        ("gap = (1 + O(1/t))/log(t)", "gap - 1/log(t) = O(1/(t*log(t)))"),
        ("margin(3) ≲ step*t", "margin_3 = O(eta*t)"),
    ],
)
def test_two_spellings_mean_the_same(typed, plain):
    def meaning(text):
        assertion = parse_claim(text, 1).assertion
        (each,) = assertion.comparisons
        return each.left.value, each.kind, each.right.value, assertion.reductions

    assert meaning(typed) == meaning(plain)


@pytest.mark.parametrize(
    "text",
    ["margin_gap ~ 1/(0.866405394481*log(t))", "loss = O(2.50e-7/t)", "angle = o(1/log(t)**2)"],
)
def test_a_claim_is_echoed_as_typed(text):
    assert claim_of(text).clauses[0].statement == text


def test_a_parameter_named_like_the_max_margin_is_never_taken_for_it():
    assert float(predicted("gap ~ 1/((gamma+1)*log(t))", 10, {"gamma": 3})) == pytest.approx(0.025)
    with pytest.raises(InputError, match="gamma_param"):
        parse_claim("gap ~ gamma*kappa/log(t)", 1, {"gamma": 3})
    both = parse_claim("gap ~ gamma_data*kappa/(gamma_param*log(t))", 1, defaults={"gamma": 3})
    assert both.names == {"margin_gap", "gamma", "kappa", "t"}


WORDS = "w w_1 w_hat x_2 gap C t g 0 2.5 norm dot O o log ( ) ( ) | , _ + - * / ^ oo f'(g) [ ]"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from(WORDS.split()), max_size=7).map(" ".join), min_size=2, max_size=2
    ),
    st.sampled_from(["~", "->", "=", "<=", ">"]),
)
def test_any_text_is_a_claim_or_gets_one_line(sides, relation):
    try:
        assert parse_claim(relation.join(sides), 1).assertion.comparisons
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "write it like"),
        ("margin ~ 1/log(t)", "which margin?"),
        ("gap = 1/log(t)", "comes O(...)"),
        ("gap ~", "empty"),
        ("gap ~ 1/lgo(t)", "log"),
        ("gap ~ c/log(t)", "c has no value"),
        ("gap ~ 1/log(u)", "u has no value"),
        ("gap ~ 0", "margin_gap -> 0"),
        ("gap -> 1/t", "cannot depend on t"),
        ("gap = O(1/t) + O(1)", "one O-term"),
        ("gap = exp(O(1/t))", "can only be added"),
        ("O(gap) = 1", "on the right"),
        ("gap <= O(1)", "goes with ="),
        ("gap ~ log(t)**C", "C must be a factor"),
        ("C*gap ~ 1/log(t)", "C must be a factor"),
        ("gap <= C/log(t)", "write O("),
        ("gap -> w_1", "cannot depend on w_1"),
        ("gap ~ 1/log(t) -> 0", "more than one relation"),
        ("w -> 2", "a vector with a number"),
        ("w <= w_hat", "no order"),
        ("norm(t + 1) -> 0", "takes vectors"),
        ("__import__('os') -> 0", "no meaning"),
        ("gap ~ sqrt(1-t)", "not a real number"),
        ("gap ~ " + "1+" * 600 + "t", "longer than"),
    ],
)
def test_bad_claims_name_the_cause_in_one_line(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as error:
        parse_claim(text, 1)
    assert "\n" not in str(error.value)
