"""Tails and losses with parameters."""

import msgspec
import pytest
import sympy

from asymptotics.errors import InputError
from asymptotics.formula.parser import U
from asymptotics.predict.derivation import S, derive
from asymptotics.problem.tail import read_loss, read_tail
from verify.run.theory_records import theory_fields

a, nu = sympy.symbols("a nu", real=True)


def as_json(derivation):
    return msgspec.to_builtins(theory_fields(derivation))


def cases(tail, *assume):
    return {case.text: case.derivation for case in derive(tail, assume=assume).cases}


def test_a_power_splits_where_the_theorems_and_the_laws_change():
    result = derive(read_tail("u**nu"), assume=["nu>0"])
    assert (result.g, result.margin_scale) == (S ** (1 / nu), 1 / (nu * S))
    assert [case.text for case in result.cases] == [
        *("0 < nu <= 1/4", "1/4 < nu < 1", "nu = 1", "1 < nu < 2", "nu = 2", "nu > 2")
    ]


def test_the_slower_exponential_sets_the_slope():
    found = cases(read_loss("exp(-u)+exp(-a*u)"), "a>0")
    assert {text: case.slope for text, case in found.items()} == {"0 < a < 1": a, "a >= 1": 1}


def test_the_larger_power_leads():
    result = derive(read_tail("u**nu+u"), assume=["nu>1"])
    assert sympy.simplify(U * result.slope.diff(U) / result.slope) == nu - 1
    assert cases(read_tail("u**nu+u"), "0<nu≤1")["nu = 1"].g == S / 2


def test_with_no_assumption_every_value_has_its_case():
    result = derive(read_tail("q*log(u)"))
    assert result.kind == "undecided"
    conditions = [(sympy.sympify(c["condition"]), c["tail"]) for c in as_json(result)["cases"]]
    for value in (-2, 0, sympy.Rational(1, 2), 1, 3):
        (tail,) = [tail for condition, tail in conditions if condition.subs("q", value)]
        assert tail["class"] == ("polynomial" if value > 1 else "outside")
    assert conditions[-1][1]["q"] == "q"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("f", "assume", "values"),
    [
        ("log(u)**eps", "eps>0", [{"eps": v} for v in ("1", "3/2", "7/4", "2", "5/2")]),
        ("a*u**nu", "a>0, nu>0", [{"a": "3", "nu": "1/2"}, {"a": "1/5", "nu": "2"}]),
        ("u + a*sin(u)", "a>0", [{"a": "1/2"}, {"a": "2"}]),
        ("u + a*sin(u) - sin(u)", "a>0", [{"a": "1/2"}, {"a": "1"}]),
        ("Max(a*u, u**b)", "a>1 and b>0", [{"a": "2", "b": v} for v in ("1/2", "1", "3")]),
    ],
)
def test_a_case_agrees_with_setting_the_parameters(f, assume, values):
    result = derive(read_tail(f), assume=[assume])
    for setting in values:
        direct = derive(read_tail(f, setting))
        numbers = {name: sympy.Rational(value) for name, value in setting.items()}
        (case,) = [c.derivation for c in result.cases if sympy.sympify(c.condition).subs(numbers)]
        assert case.kind == direct.kind
        at = {p: numbers[p.name] for p in result.tail.parameters} | {S: 50}
        for general, special in ((case.g, direct.g), (case.margin_scale, direct.margin_scale)):
            assert (general is None) == (special is None)
            assert general is None or abs((general / special).subs(at).n() - 1) < 1e-12


def test_names_that_sympy_reserves_still_parse():
    g = as_json(derive(read_tail("beta*u"), assume=["beta>1"]))["rates"]["g"]
    assert sympy.sympify(g) == sympy.Symbol("s") / sympy.Symbol("beta")


def test_a_parameter_is_not_confused_with_a_constant_of_the_data():
    theorems = as_json(derive(read_tail("u**gamma"), assume=["gamma>2"]))["theorems"]
    law = next(sympy.sympify(t["rate"]) for t in theorems if t["id"] == "margin-law")
    assert {"gamma", "gamma_data"} <= set(map(str, law.free_symbols))
    with pytest.raises(InputError, match="s stands for log t"):
        derive(read_tail("u**s"))


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        (["nu"], "cannot read"),
        (["nu>"], "cannot read"),
        (["mu>0"], 'no parameter "mu"'),
        (["nu>2", "nu<1"], "no value"),
        (["1>2"], "never true"),
    ],
)
def test_a_bad_assumption_is_named(assume, message):
    with pytest.raises(InputError, match=message):
        derive(read_tail("u**nu"), assume=assume)
