"""The simulator in mpmath. Its reference trajectories are in `test_descent_reference.py`."""

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb

import verify
from asymptotics.formula.evaluate import Formulas
from asymptotics.formula.in_mpmath import mpmath_operations, values_at
from asymptotics.formula.operations import BALL_OPERATIONS
from asymptotics.formula.parser import U
from asymptotics.numerics.local_mpmath import local_context
from asymptotics.numerics.precision import precision
from asymptotics.problem.numeric.piece import NumericPiece
from asymptotics.simulate.collocation.solver import Collocation

mp = mpmath.mp.clone()
mp.dps = 60
CONTEXT = local_context(128)


def run(f=None, **options):
    return verify.simulate(f, arithmetic="mpmath", **{"data": "two-point", **options})["runs"][0]


def assert_close(got, truth, digits):
    assert max(abs(mp.mpf(a) / b - 1) for a, b in zip(got, truth, strict=True)) <= 10.0**-digits


@pytest.mark.slow
@pytest.mark.parametrize(("optimizer", "momentum"), [("gd", 0), ("heavy-ball", "0.5")])
def test_real_steps_and_the_bridge_are_those_of_a_plain_loop(optimizer, momentum):
    w, v, rows = [mp.zero] * 2, [mp.zero] * 2, (1, 2)
    for _ in range(40000):
        v = [mp.mpf(momentum) * a + x / (1 + mp.exp(x * b)) for a, b, x in zip(v, w, rows)]  # noqa: B905
        w = [b + a / 4 for a, b in zip(v, w, strict=True)]
    how = {"optimizer": optimizer, "momentum": momentum or None, "step": "1/4", "w0": "0,0"}
    got = run(loss="logistic", until=40000, digits=14, **how)
    assert_close(got["final"]["w"], w, 14)
    assert any("modified equation" in note for note in got["simulator"])
    assert got["training"]["arithmetic"] == "mpmath"


def test_normalized_steps_are_in_mpmath_at_any_digits():
    rows, w = (mp.mpf(1) / 2, mp.one), [mp.zero] * 2
    for t in range(50):
        weights = [mp.exp(-x * b) for x, b in zip(rows, w, strict=True)]
        w = [b + x * q / sum(weights) / mp.sqrt(t + 1) for b, x, q in zip(w, rows, weights)]  # noqa: B905
    got = run("u", optimizer="ngd", w0="0,0", until=50, digits=6)
    assert_close(got["final"]["w"], w, 6)
    assert any("in mpmath" in note for note in got["simulator"])


def test_softmax_on_three_symmetric_classes():
    """Each row's margin u obeys du/dt = 3/(exp(u) + 2), and W is u(I − 1/3)."""
    got = run(
        loss="logistic", data=(np.eye(3), [0, 1, 2]), classes="all", optimizer="flow", until=1000
    )
    u = mp.findroot(lambda u: mp.exp(u) + 2 * u - 1 - 3000, 8)
    assert_close(got["final"]["w"][:2], [2 * u / 3, -u / 3], 15)


def test_rows_that_overlap_come_to_rest():
    got = run(loss="logistic", data=(np.ones((3, 1)), [1, -1, 1]), nonseparable=True)
    assert_close(got["final"]["w"], [mp.log(2)], 15)


def test_the_state_and_the_tail_are_in_a_context_of_our_own(monkeypatch):
    seen, enter, precision_before = set(), Collocation._enter, mpmath.mp.prec
    move, in_balls, moving = Collocation._move, NumericPiece._balls, []

    def entered(self, state):
        seen.update(map(type, [*state.theta, *state.shadow]))
        enter(self, state)

    def moved(self, *arguments):
        moving.append(True)
        move(self, *arguments)
        moving.pop()

    def evaluated(self, points):
        assert not moving
        return in_balls(self, points)

    monkeypatch.setattr(Collocation, "_enter", entered)
    monkeypatch.setattr(Collocation, "_move", moved)
    monkeypatch.setattr(NumericPiece, "_balls", evaluated)
    run("sqrt(u)", digits=4, log_until=1000)
    assert seen
    assert all(isinstance(kind.context, mpmath.MPContext) for kind in seen)
    assert mpmath.mpf not in seen
    assert mpmath.mp.prec == precision_before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"loss": "logistic", "optimizer": "ngd"}, "ngd cannot run in mpmath"),
        ({"f": "u", "optimizer": "newton"}, "newton cannot run in mpmath"),
        ({"loss": "(1-u)**2"}, "--arithmetic mpmath needs a loss that falls"),
    ],
)
def test_what_cannot_run_in_mpmath_is_refused(options, cause):
    with pytest.raises(verify.InputError, match=cause):
        run(**options)


ARITY = {"ITE": 3, **dict.fromkeys(["pi", "E", "EulerGamma", "nan"], 0)}
BINARY = "add subtract multiply divide power atan2 Max Min And Or Heaviside < <= > >= == !="


@pytest.mark.parametrize("name", BALL_OPERATIONS)
def test_each_operation_agrees_with_flint(name):
    count = ARITY.get(name, 2 if name in BINARY.split() else 1)
    for x in (0.375, 9.5, -1.25):
        arguments = [2, x] if name == "polygamma" else [x, 0.75, 3][:count]
        arguments = [int(x > 0), *arguments[1:]] if name == "ITE" else arguments
        got = mpmath_operations(CONTEXT)[name](*map(CONTEXT.mpf, arguments))
        with precision(200):
            truth = BALL_OPERATIONS[name](*map(arb, arguments))
            if truth.is_finite():
                assert abs(arb(got) - truth) <= abs(truth).upper() * 1e-35
            else:
                assert CONTEXT.isnan(got) or name == "polygamma"


@pytest.mark.parametrize(
    ("formula", "x", "truth"),
    [
        ((sympy.exp(U) - 1 - U) / U**2, "1e-200", 0.5),
        (U * (sympy.sqrt(U**2 + 1) - U), "1e100", 0.5),
        (-sympy.log(sympy.log(1 + sympy.exp(-U))) / U, "1e50", 1),
    ],
)
def test_a_formula_that_cancels_keeps_its_digits(formula, x, truth):
    assert_close(values_at(Formulas([formula], U), CONTEXT.mpf(x)), [truth], 35)


def test_a_system_whose_rows_differ_in_scale():
    matrix = np.array([[0, 1e-100, 2e-100], [3e100, 1e100, 0], [1, 1, 1]])
    x = CONTEXT.solver(matrix)(CONTEXT.array(matrix) @ [1, -2, 3])
    assert_close(x, [1, -2, 3], 35)
    with pytest.raises(np.linalg.LinAlgError):
        CONTEXT.solver(np.ones((2, 2)))


CANCELLING = "1-exp(u)*log(1+exp(-u))"
"""It tends to exp(−u)/2, and its slope is the difference of two numbers near 1."""


@pytest.mark.slow
@pytest.mark.parametrize("arithmetic", ["flint", "mpmath"])
def test_a_row_is_not_dropped_where_the_formula_cancels(arithmetic):
    how = {"data": "two-point", "optimizer": "flow", "log_until": 600, "digits": 5}
    got = verify.simulate(loss=CANCELLING, arithmetic=arithmetic, **how)["runs"][0]["final"]
    assert_close(got["w"], [600 - mp.log(2), (600 + mp.log(2)) / 2], 5)


def test_a_margin_at_which_the_formula_has_no_digits_is_named():
    with pytest.raises(verify.InputError, match=r"cannot be evaluated at the margin"):
        verify.simulate(loss=CANCELLING, data="two-point", optimizer="flow", w0="1,1e5")
