"""A loss or a tail as a Python function gives what its typed formula gives."""

import math

import numpy as np
import pytest
from scipy import special

import verify
from asymptotics.formula.arrays.losses import formula_of
from asymptotics.formula.parser import U, parse_formula
from verify.run.arguments import Subject
from verify.run.plan import read_plan


@pytest.mark.parametrize(
    ("function", "typed"),
    [
        (lambda u: np.logaddexp(0, -u), "log(1 + exp(-u))"),
        (lambda m: np.logaddexp(-m, 0).mean(), "log(1 + exp(-u))"),
        (lambda u: np.log1p(np.exp(-u)), "log(1 + exp(-u))"),
        (lambda u: -special.log_expit(u), "log(1 + exp(-u))"),
        (lambda u: special.expit(-u) ** 2, "1/(1 + exp(u))**2"),
        (lambda u: -np.log(special.erfc(-u / np.sqrt(2)) / 2), "-log(erfc(-u/sqrt(2))/2)"),
        (lambda u: -special.log_ndtr(u), "-log(Phi(u))"),
        (lambda u: -np.log(0.5 + np.arctan(u) / np.pi), "-log(1/2 + atan(u)/pi)"),
        (lambda u: np.maximum(0, 1 - u) ** 2, "max(0, 1 - u)**2"),
        (lambda u: np.where(u <= 0.5, 1 - u, 0.25 / u), "Piecewise((1-u, u<=1/2), (1/(4u), True))"),
        (lambda u: u ** (4 / 3) + 0.1 * np.e**u, "u**(4/3) + 0.1*exp(u)"),
        (lambda x, nu, scale=2: scale * x**nu, "2*u**nu"),
        (lambda u, *, gamma: np.exp(-gamma * u), "exp(-gamma*u)"),
        (np.square, "u**2"),
    ],
)
def test_a_function_is_its_typed_formula(function, typed):
    assert parse_formula(formula_of(function)) == parse_formula(typed)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda u: math.exp(-u), "np.exp can be traced"),
        (lambda u: max(0, 1 - u), "np.where can be traced"),
        (lambda u: np.exp(-u) * np.ones(2), "one number"),
        (lambda u: u**2 + isinstance(u, float), "another value"),
        (lambda u: u + np.random.normal(), "another value"),
        (lambda u: np.floor(u), "uses floor"),
        (lambda u, e: u * e, "another value"),
        (lambda: 1, "TypeError"),
    ],
)
def test_one_that_cannot_be_traced_gets_one_line(function, cause):
    with pytest.raises(verify.InputError, match=cause) as error:
        verify.derive(loss=function)
    assert "\n" not in str(error.value)


def test_the_result_and_its_command_are_those_of_the_formula():
    options = {"data": "two-point", "optimizer": "flow", "until": 100, "values": {"nu": 2}}
    (traced,), (typed,) = (
        verify.simulate(f, **options)["runs"] for f in (lambda u, nu: u**nu, "u**nu")
    )
    assert traced["final"] == typed["final"]
    plan = read_plan(Subject(lambda u, nu: u**nu, is_loss=False), options)
    assert plan.command("two-point", {}).startswith("verify tail 'u**nu' --set nu=2")


@pytest.mark.parametrize("margin", [-40, -3, 0, 2, 40])
def test_a_condition_on_a_choice_is_written_so_that_it_reads_back(margin):
    def loss(u):
        return -np.log(np.clip(1 / (1 + np.exp(-u)), 0.1, 0.8))

    found = parse_formula(formula_of(loss)).subs(U, margin)
    assert float(found) == pytest.approx(loss(margin), rel=1e-14)
