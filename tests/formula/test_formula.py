import json
import pickle
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from asymptotics.errors import InputError
from asymptotics.formula.parser import U, formula_text, parse_formula
from asymptotics.formula.values import parse_number
from asymptotics.problem.tail import read_loss, read_tail

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/tails.json").read_text("utf-8"))


def meaning(text):
    names = {name: sp.Symbol(name, real=True) for name in ("u", "a", "nu", "gamma", "a_1")}
    return sp.sympify(text, names, rational=True)


@pytest.mark.parametrize(
    ("typed", "means"),
    [
        *((e["typed"], e["means"]) for e in REFERENCE["typed"] if e["means"][:2] not in "a an"),
        (r"\log^2 u", "log(u)**2"),
        (r"$\frac{u^2}{2}$", "u**2/2"),
        (r"\ell(z) = \log\left(1 + \mathrm{e}^{-z}\right)", "log(1+exp(-u))"),
        (r"\frac12 u \cdot \sqrt[3]{u}", "u**(4/3)/2"),
        (r"u \log u \log\log u", "u*log(u)*log(log(u))"),
        (r"\max\{0, 1-u\}^2", "Max(0,1-u)**2"),
        (r"\operatorname{erfc}(u) + \log_2 u", "erfc(u)+log(u)/log(2)"),
        (r"-\log\Phi(u)", "-log(erfc(-u/sqrt(2))/2)"),
        ("ℓ(m) = −ln σ(m)", "-log(1/(1+exp(-u)))"),
        ("2e-3u + 2e^u", "u/500+2*exp(u)"),
        ("log(u,2) + log10(u) + log1p(u)", "log(u)/log(2)+log(u)/log(10)+log(1+u)"),
        ("F.relu(1-x) + torch.expm1(x)", "Max(0,1-u)+exp(u)-1"),
        ("K.log(1 + K.exp(-x))", "log(1+exp(-u))"),
        ("tf.keras.backend.square(keras.ops.maximum(1. - x, 0.))", "Max(0,1-u)**2"),
        *(
            (text, "Max(0,1-u)")
            for text in (
                *("torch.clamp(1-x, min=0)", "torch.clamp(1-x, 0)", "torch.clamp_min(1-x, 0)"),
                *("(1-x).clamp(min=0.)", "(1-x).clamp(0)", "(1-x).clamp_min(0)", "(1-x).relu()"),
                *("np.clip(1-x, 0, None)", "np.clip(1-x, a_max=np.inf, a_min=0)"),
                *("(1-x).clip(0, float('inf'))", "jnp.clip(1-x, min=0, max=None)"),
            )
        ),
        *(
            (text, "Min(2,u)")
            for text in ("u.clamp(max=2)", "np.clip(u, None, 2)", "clip(u, -np.inf, 2)")
        ),
        ("tf.clip_by_value(u, clip_value_min=-a, clip_value_max=2)", "Min(2,Max(-a,u))"),
        ("K.clip(u, K.epsilon(), 1 - K.epsilon())", "Min(0.9999999,Max(0.0000001,u))"),
        ("np.clip(u, 3, 1) * u", "u"),
        ("-(1-u).clamp(min=0).pow(2) + u.neg().exp()**2", "-Max(0,1-u)**2+exp(-2*u)"),
        ("2**u.exp() + 2.exp(u)", "2**exp(u)+2*exp(u)"),
        ("½u² + γu + u^ν + e⁻ᵘ", "u**2/2+gamma*u+u**nu+exp(-u)"),
        ("-u^2^3 + 2^-u", "-u**8+2**(-u)"),
        ("u(u+1) + 2|u-|a||", "u*(u+1)+2*Abs(u-Abs(a))"),
        ("a₁ z + log 2z", "a_1*u+log(2*u)"),
        ("Piecewise((1-u, u<1), (0, u>=1))", "Piecewise((1-u,u<1),(0,True))"),
    ],
)
def test_spellings(typed, means):
    assert parse_formula(typed) == meaning(means)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("lgo(u)", "did you mean log"),
        ("-log(airyai(u))", "unknown function"),
        ("g(u)", "unknown function"),
        *((text, "ambiguous") for text in ("1/2u", "logu", "ulog(u)", "au", "u2", "sin^-1(u)")),
        *((text, "inside the power or root") for text in ("u^2u", "√2u")),
        *((text, "need a bound") for text in ("clamp(u)", "u.clip(None, None)")),
        *(
            (text, "then min and max")
            for text in ("clip(u, 0, 1, 2)", "clamp(u, 0, min=1)", "clamp(u, low=0)", "clip(min=0)")
        ),
        ("clip(u, inf, 1)", "cannot stand"),
        *((text, "without the library") for text in ("B.log(u)", "B.maximum(0, u)")),
        *((text, "unknown method") for text in ("u.exp().mean()", "u.max(0)")),
        ("u^1,5", "comma"),
        ("u 2", "operator is missing"),
        ("log(u", "missing"),
        ("u+", "ends too early"),
        (" ", "empty"),
        ("u!", "no meaning"),
        ("x+z", "variable"),
        ("u/0", "divides by zero"),
        ("u+sqrt(-1)", "not a real"),
        ("u<1", "condition"),
        ("Piecewise((u,u<1))", "gap"),
        ('__import__("math").pi*u', "no meaning"),
        ("u+9**9**9", "limit"),
        ("u+exp(exp(exp(30.0)))", "limit"),
        ("u+loggamma(10**9)", "limit"),
        ("(u+1)**10**9", "limit"),
        ("exp(10**9*log(9*u))", "limit"),
        ("1e999999999*u", "limit"),
        ("u+" * 600 + "u", "limit"),
        ("(" * 30 + "u" + ")" * 30, "nested"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals_name_their_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_formula(typed)


@pytest.mark.parametrize("name", ["lambda", "beta", "gamma", "S", "N", "E", "I", "eps", "nu"])
def test_any_parameter_survives_being_written(name):
    expr = parse_formula(f"{name}*u + e")
    assert expr == sp.Symbol(name, real=True) * U + sp.E
    assert sp.sympify(formula_text(expr)) == sp.Symbol(name) * sp.Symbol("u") + sp.E
    assert parse_formula(formula_text(expr)) == expr


def test_sympy_expressions_and_other_variables():
    x, t = sp.Symbol("x"), sp.Symbol("t", positive=True)
    assert parse_formula(0.1 * x**2) == U**2 / 10
    assert parse_formula("0.5/log(t)", t) == 1 / (2 * sp.log(t))
    with pytest.raises(InputError, match="airyai"):
        parse_formula(sp.airyai(x))


def test_numbers():
    assert parse_number(" −3/2") == Fraction(-3, 2)
    assert parse_number("1e-3") == Fraction(1, 1000)
    for text in ("1,5", "1/0", "nan", "1e99999999", ""):
        with pytest.raises(InputError):
            parse_number(text)


WORDS = r"u u 2 0 1e9 .5 e a log exp sqrt max gamma Piecewise True \frac √ ² ( ( ) ) { } | , < = _"


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*WORDS.split(), *"+-*/^ "]), max_size=12).map("".join) | st.text())
def test_any_text_is_read_or_refused_in_one_line(text):
    try:
        assert isinstance(parse_formula(text), sp.Expr)
    except InputError as error:
        assert len(str(error).splitlines()) == 1


FORMULAS = st.recursive(
    st.sampled_from(["u", "a", "2", "0.3"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}+{}", "{}-{}", "{}*{}", "{}/{}", "({})**-{}", "exp({})", "log({})"]),
        inner,
        inner,
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(FORMULAS)
def test_precedence_is_pythons(text):
    with suppress(InputError):
        assert sp.simplify(parse_formula(text) - meaning(text)) == 0


@pytest.mark.parametrize("entry", REFERENCE["losses"], ids=lambda entry: entry["name"])
def test_named_losses(entry):
    tail = read_loss(entry["name"].title() + " loss")
    assert tail.name == entry["name"]
    assert (tail.loss - meaning(entry["loss"].replace("max", "Max"))).expand() == 0
    assert (tail.f is None) == (entry["class"] == "outside")
    assert pickle.loads(pickle.dumps(tail)) == tail


def test_parameters():
    assert read_loss("focal", {"γ": 0}).loss == read_loss("logistic").loss
    assert read_tail("u^nu", {"nu": "3/2"}).f == U ** sp.Rational(3, 2)
    assert [p.name for p in read_tail("b u^a").parameters] == ["a", "b"]
    assert read_loss("Piecewise((1-u,u<a),(exp(-u),True))").f == U
    for read, text, values, cause in [
        (read_tail, "u^nu", {"mu": 1}, "parameters are nu"),
        (read_tail, "u^nu", {"nu": "1e9"}, "limit"),
        (read_tail, "3", {}, "does not depend"),
        (read_loss, "logistc", {}, "did you mean logistic"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(text, values)
