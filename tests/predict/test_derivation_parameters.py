"""Parameters named like symbols of the laws, and assumptions on a named loss's parameter."""

import pytest
import sympy

import verify
from asymptotics.predict.laws import LEAD, NOTATION
from asymptotics.predict.symbolic.printing import distinct_names
from asymptotics.problem.tail import read_tail
from verify.cli import main

s, gamma, gamma_data = sympy.symbols("s gamma gamma_data")


@pytest.mark.parametrize(
    "name",
    [
        *(x.name for x in NOTATION if x != LEAD),
        "rho",
        "w",
        "L",
        "q",
        "θ",
        "alpha",
        "eta",
        "Γ",
        "what",
    ],
)
def test_a_name_from_the_laws_is_changed(name):
    tail = read_tail(f"u**2 + u*{name}")
    (typed,) = tail.parameters
    assert distinct_names(tail) == {typed.name: f"{typed}_param"}


def test_other_names_stay_and_no_two_become_the_same():
    assert distinct_names(read_tail("a*u**nu + gamma_1*u")) == {}
    assert distinct_names(read_tail("g*u + g_param*u**2")) == {"g": "g_param_param"}


@pytest.mark.parametrize(("name", "typeset"), [("gamma", r"\gamma"), ("g", "g")])
def test_a_reader_can_tell_the_parameter_from_the_symbol(name, typeset, capsys, tmp_path):
    assert main(["derive", f"u**{name}", "--assume", f"{name}>2", "--out", str(tmp_path)]) == 0
    for text in (capsys.readouterr().out, (tmp_path / "report.md").read_text(encoding="utf-8")):
        assert f"s**(1/{name}_param)" in text
    result = verify.load_result(tmp_path)
    assert rf"\frac{{\gamma \kappa}}{{{typeset}_{{param}} s}}" in result.latex()
    assert result["tail"]["renamed"] == {name: f"{name}_param"}
    assert sympy.sympify(result["rates"]["g"]) == s ** (1 / sympy.Symbol(name))
    assert sympy.sympify(result["cases"][0]["condition"]) == (sympy.Symbol(name) > 2)


def test_in_json_a_name_has_one_meaning_in_every_formula():
    theorems = verify.derive("u + gamma/u", assume="gamma>0")["theorems"]
    loss = next(sympy.sympify(t["rate"]) for t in theorems if t["id"] == "loss-law")
    assert loss == sympy.exp(-s) / gamma_data**2


def test_an_assumption_frees_a_default():
    result = verify.derive(loss="focal", assume="γ>0")  # ℓ ~ exp(−(1 + γ)u)
    assert sympy.sympify(result["rates"]["g"]) == s / (gamma + 1)
    assert verify.derive(loss="poly1", assume="eps>0")["cases"][0]["when"] == "epsilon > 0"


def test_an_assumption_is_checked_against_a_value_and_shows_it():
    result = verify.derive(loss="focal", assume="gamma>0", values={"gamma": 3})
    assert result["rates"]["g"] == "s/4"
    assert "gamma = 3" in result["tail"]["conditions"][-1]
    run = verify.check_loss("focal", assume="gamma>0", data="two-point", until=10)
    assert "gamma = 2" in run["tail"]["conditions"][-1]
    with pytest.raises(verify.InputError, match="never true with gamma = 2"):
        verify.check_loss("focal", assume="gamma>2")
