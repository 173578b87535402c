"""Claims as users type them."""

import re
from types import SimpleNamespace

import pytest
from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.precision import precision
from asymptotics.predict.claim import Kind
from verify.judge import parse_claim


def predicted(text, log_t, values=None):
    (clause,) = parse_claim(text, 1, values).clauses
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
    claim = parse_claim(text, 3)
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
    ("text", "cause"),
    [
        ("", "write it like"),
        ("margin ~ 1/log(t)", "left side must be one of"),
        ("gap = 1/log(t)", "comes O(...)"),
        ("gap ~", "empty"),
        ("gap ~ 1/lgo(t)", "log"),
        ("gap ~ c/log(t)", "c has no value"),
        ("gap ~ 1/log(u)", "u has no value"),
        ("gap ~ 0", "margin_gap -> 0"),
        ("gap -> 1/t", "cannot depend on t"),
        ("gap = O(1/t) + (1)", "nothing may follow"),
        ("gap ~ sqrt(1-t)", "not a real number"),
        ("gap ~ " + "1+" * 600 + "t", "longer than"),
    ],
)
def test_bad_claims_name_the_cause_in_one_line(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)) as error:
        parse_claim(text, 1)
    assert "\n" not in str(error.value)
