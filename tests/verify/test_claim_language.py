"""Claims on any formula in a run's quantities, against closed forms.

On the rows (1, 0) and (0, 2), the flow of the exponential loss from zero has
w₁ = log(t + 1) and w₂ = log(4t + 1)/2. So ŵ = (1, 1/2) and w̃ = (0, log 2).
"""

import math

import mpmath
import numpy as np
import pytest
import sympy
from scipy.optimize import brentq

import verify

ROWS = np.array([[1, 0], [0, 2]])
VALIDATION = np.array([[1, -4], [-1, 1], [3, 1]])
"""Their x·ŵ are −1, −1/2 and 7/2."""
s, x = sympy.symbols("s x", positive=True)
GAP = 2 / sympy.sqrt(5) - s / sympy.sqrt(s**2 + (s / 2 + sympy.log(2)) ** 2)
_, FIRST, SECOND, THIRD = map(
    float, sympy.Poly(GAP.subs(s, 1 / x).simplify().series(x, 0, 4).removeO(), x).all_coeffs()[::-1]
)


def check(*claims, loss="logistic", data=ROWS, **options):
    options = {"optimizer": "flow", "folded": isinstance(data, np.ndarray), **options}
    return verify.check_loss(loss, data=data, claims=claims, **options)


def verdicts(result):
    return [c["verdict"] for name, c in result.claims().items() if name.startswith("claim")]


TWINS = [
    ("w_1/w_2 -> 2", "w_1/w_2 -> 2.1"),
    ("norm(w - w_hat*log(t)) = O(1)", "norm(w - w_hat*log(t)) = o(1)"),
    ("margin_gap ~ gamma*kappa/log(t)", "margin_gap ~ kappa/log(t)"),
    ("margin_gap ~ C/log(t)", "margin_gap ~ C/sqrt(log(t))"),
    (
        "margin_gap = gamma*kappa/log(t) + O(1/log(t)**2)",
        "margin_gap = gamma*kappa/log(t) + o(1/log(t)**2)",
    ),
    (
        "margin_gap - gamma*kappa/log(t) ~ C/log(t)**2",
        "margin_gap - gamma*kappa/log(t) ~ C/log(t)**3",
    ),
    ("margin_gap <= 1/log(t)", "margin_gap <= gamma*kappa/log(t)"),
    ("val_loss = Omega(log(t))", "val_loss = O(1)"),
    ("val_error -> 2/3", "val_error -> 1/3"),
    ("w - w_hat*log(t) -> w_tilde", "w - w_hat*log(t) -> 0"),
    ("w_1 - 3*w_2 -> -oo", "w_1 - 3*w_2 -> oo"),
    ("margin_1 - margin_2 -> -log(4)", "margin_1 - margin_2 -> log(4)"),
    ("norm(w, 1) ~ 1.5*g", "norm(w, inf) ~ 1.5*g"),
    ("0.24/log(t) < margin_gap < 0.25/log(t)", "0.25/log(t) < margin_gap < 0.26/log(t)"),
    ("dot(x_2, w) - min_margin -> log(4)", "dot(x_1, w) - min_margin = Omega(1)"),
    ("t*loss -> 1/gamma**2", "t*loss -> 1/gamma"),
    (
        "margin_gap = 0.2479879/log(t) + O(1/log(t))",
        "margin_gap = 0.2479879/log(t) + O(1/log(t)**2)",
    ),
]


@pytest.fixture(scope="module")
def twins():
    return check(*(text for pair in TWINS for text in pair), validation=VALIDATION)


@pytest.mark.parametrize("k", range(len(TWINS)), ids=[true for true, _ in TWINS])
def test_a_true_claim_is_confirmed_and_its_twin_refuted(twins, k):
    assert verdicts(twins)[2 * k : 2 * k + 2] == ["confirmed", "refuted"]


@pytest.mark.parametrize(("claim", "truth"), [("claim-7", FIRST), ("claim-11", SECOND)])
def test_a_free_constant_is_found_within_its_error(twins, claim, truth):
    value, error = map(float, twins.claims()[claim]["constants"]["C"].values())
    assert abs(value - truth) <= error < 1e-5 * truth


def test_a_difference_that_cancels_raises_the_digits():
    second = "gamma**3*(norm(w_tilde)**2 - (gamma*dot(w_tilde, w_hat))**2)/2"
    second += " - gamma**3*kappa*dot(w_tilde, w_hat)"
    claim = f"margin_gap - gamma*kappa/log(t) - ({second})/log(t)**2 ~ C/log(t)**3"
    found = check(claim, digits=3).claims()["claim-1"]
    assert float(found["constants"]["C"]["value"]) == pytest.approx(THIRD, rel=1e-3)


def test_a_bound_says_from_when():
    def room(log_t):
        w = math.log1p(math.exp(log_t)), math.log1p(4 * math.exp(log_t)) / 2
        return 0.25 / log_t - (2 / 5**0.5 - w[0] / math.hypot(*w))

    found = check("margin_gap <= 0.25/log(t)", loss="exp(-u)").claims()["claim-1"]
    assert float(found["onset_log_t"]) == pytest.approx(brentq(room, 10, 100), rel=1e-5)


def test_a_bound_that_fails_only_past_the_horizon_is_not_confirmed():
    late = "margin_gap >= 0.1/log(t) + 1e-30"
    assert verdicts(check(late, log_until="1e6")) == ["refuted"]
    assert verdicts(check(late)) == ["refuted"]


def test_a_right_side_that_is_zero_on_this_dataset_does_not_apply():
    result = check("margin_gap ~ gamma*kappa/log(t)", data="one-point")
    assert verdicts(result) == ["not-applicable"]


def test_a_polynomial_tail_has_its_own_ratio():
    """For ℓ = 1/u, w₁³ ~ 3t and w₂³ ~ 3t/2."""
    claims = "w_1/w_2 -> 2**(1/3)", "w_1/w_2 -> 2"
    result = verify.check_tail("2*log(u)", data="two-point", claims=claims)
    assert verdicts(result) == ["confirmed", "refuted"]


def test_a_quantity_may_be_a_function_of_w():
    own = {"slope": lambda w: np.arctan2(w[1], w[0])}
    result = check("slope -> atan(1/2)", "slope -> 0.5", quantities=own, digits=6)
    assert verdicts(result) == ["confirmed", "refuted"]
    with pytest.raises(verify.InputError, match="one real number"):
        check("both -> 0", quantities={"both": lambda w: w}, until=10)


def test_one_conjecture_is_swept_over_datasets():
    claims = ["margin_gap ~ gamma*kappa/log(t)", "margin_gap ~ 2*gamma*kappa/log(t)"]
    result = verify.sweep("u", claims=claims, count=2, rows=4, columns=2, optimizer="flow", jobs=1)
    true, false = (claim["counts"] for claim in result["claims"])
    assert true["confirmed"] == false["refuted"] > 0 == true["refuted"]


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ("w_3 -> 0", "2 entries"),
        ("margin_9 -> oo", "from 1 to 2"),
        ("val_loss -> 0", "--validation"),
    ],
)
def test_a_name_that_the_run_lacks_is_refused(claim, cause):
    with pytest.raises(verify.InputError, match=cause):
        check(claim)


# Validation data


def test_validation_points_get_the_training_datas_classes_columns_and_statistics(tmp_path):
    train = np.array([[1, 10], [2, 14], [4, 11], [6, 19], [7, 12.0]])
    rows = [f"{a},{b},{label}" for (a, b), label in zip(train, "ppqqq", strict=True)]
    (tmp_path / "train.csv").write_text("\n".join(["a,b,y", *rows]))
    (tmp_path / "held.csv").write_text("b,a,y\n12,1,q\n15,8,q\n")
    options = {"standardize": True, "bias": True, "mean": True, "until": 50}
    files = {"data": tmp_path / "train.csv", "validation": tmp_path / "held.csv"}
    (run,) = verify.simulate(loss="logistic", **files, **options)["runs"]
    held = (np.array([[1, 12], [8, 15]]) - train.mean(axis=0)) / train.std(axis=0)
    margins = -np.c_[held, [1, 1]] @ np.array(run["final"]["w"], float)
    found = run["validation"]
    assert float(found["val_loss"][-1]) == pytest.approx(np.logaddexp(0, -margins).mean(), rel=1e-9)
    assert float(found["val_error"][-1]) == (margins <= 0).mean() == 0.5


def test_the_validation_loss_of_many_classes_is_the_cross_entropy():
    points = np.array([[2, 0.3], [-0.4, 1.5], [-0.7, -1.3], [1, 1], [-1, 0]])
    data, held = (points[:3], np.arange(3)), (points[3:], np.array([1, 2]))
    options = {"data": data, "validation": held, "classes": "all", "until": 50}
    (run,) = verify.simulate(loss="cross-entropy", **options)["runs"]
    scores = held[0] @ np.array(run["final"]["w"], float).reshape(3, 2).T
    truth = (np.logaddexp.reduce(scores, axis=1) - scores[[0, 1], held[1]]).sum()
    assert float(run["validation"]["val_loss"][-1]) == pytest.approx(truth, rel=1e-9)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,y\n1,2,p\n3,4,r\n", "no class 'r'"),
        ("a,c,y\n1,2,p\n", "'b'"),
        ("1,p\n2,q\n", "1 features"),
    ],
)
def test_validation_data_that_does_not_match_is_refused(text, cause, tmp_path):
    (tmp_path / "train.csv").write_text("a,b,y\n1,2,p\n-1,-3,q\n")
    (tmp_path / "held.csv").write_text(text)
    with pytest.raises(verify.InputError, match=f"--validation.*{cause}"):
        verify.simulate("u", data=tmp_path / "train.csv", validation=tmp_path / "held.csv")


# More terms


def series_of(finding):
    """As a function of log t, without its O-term."""
    text = finding["statement"].split(" = ")[1].rpartition(" + O(")[0]
    return sympy.sympify(text).subs(sympy.Symbol("t"), sympy.exp(s)).expand(log=True)


def test_the_terms_of_the_gap_are_those_of_the_closed_form():
    found = check(loss="exp(-u)", terms=3).claims()["gap-terms"]
    assert found["verdict"] == "confirmed"
    coefficients = [float(series_of(found).coeff(s, -k)) for k in (1, 2, 3)]
    assert coefficients == pytest.approx([FIRST, SECOND, THIRD], rel=1e-6)


def exact_square_flow(log_t):
    """For f = u², each margin has ∫ exp(u²) du = ‖x‖²t. This gives w, with mpmath."""

    def margin(square):
        def miss(u):
            return mpmath.log(mpmath.erfi(u) * mpmath.sqrt(mpmath.pi) / 2 / square) - log_t

        return mpmath.findroot(miss, mpmath.sqrt(log_t))

    return margin(1), margin(4) / 2


def test_the_terms_for_a_square_tail_match_quadrature():
    found = verify.check_tail("u**2", data=ROWS, folded=True, optimizer="flow", terms=3).claims()
    assert {found[f"{name}-terms"]["verdict"] for name in ("iterate", "gap", "angle")} == {
        "confirmed"
    }
    with mpmath.workdps(40):
        w = exact_square_flow(300)
        truths = {
            "gap-terms": 2 / mpmath.sqrt(5) - w[0] / mpmath.hypot(*w),
            "angle-terms": mpmath.atan2(w[1], w[0]) - mpmath.atan(0.5),
        }
    for name, truth in truths.items():  # the third term is 5e-5 of the first
        assert float(series_of(found[name]).subs(s, 300)) == pytest.approx(float(truth), rel=3e-6)
    entries = {name: float(v[1]) for name, v in found["iterate-terms"]["vectors"].items()}
    second = series_of(found["iterate-terms"]).subs({**entries, s: 300})
    assert float(second) == pytest.approx(float(w[1]), abs=3e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("f", "options"),
    [("sqrt(u)", {}), ("u**3", {"optimizer": "heavy-ball"}), ("u**2", {"optimizer": "path"})],
)
def test_each_term_is_confirmed_by_the_run(f, options):
    found = verify.check_tail(f, data="generic", terms=3, **options).claims()
    assert [found[f"{name}-terms"]["verdict"] for name in ("iterate", "gap", "angle")] == 3 * [
        "confirmed"
    ]


def test_a_wrong_correction_is_not_confirmed(monkeypatch):
    from asymptotics.predict.terms.corrections import Corrections

    monkeypatch.setattr(Corrections, "_drive", lambda *_: ())
    found = verify.check_tail("u**2", data="two-point", terms=2, log_until="1e8").claims()
    assert found["gap-terms"]["verdict"] != "confirmed"


def test_derive_gives_the_terms_with_symbols_for_the_data():
    terms = verify.derive("u", terms=2)["rates"]["expansions"]["margin_gap"]["terms"]
    a, p = 0.8 * math.log(2) / 2, math.log(2) ** 2 * 0.8  # γ²·ŵ·w̃, and ‖Pw̃‖²
    values = {"gamma": 0.8**0.5, "kappa": a, "a_0": a, "p_00": p, "rho_perp": 0, "s": 1}
    found = [
        sympy.sympify(term).subs({sympy.Symbol(k): v for k, v in values.items()}) for term in terms
    ]
    assert list(map(float, found)) == pytest.approx([FIRST, SECOND])


@pytest.mark.slow
def test_the_least_margin_counts_the_rows_that_overlap():
    """w₁ → log 2, so the second row's margin tends to −log 2."""
    rows = np.array([[1, 0], [-1, 0], [1, 0], [0.5, 1]])
    result = check("min_margin -> -log(2)", "min_margin > 0", data=rows, nonseparable=True)
    assert verdicts(result) == ["confirmed", "refuted"]


def test_what_lies_between_checkpoints_is_not_vouched_for():
    claims = "sin(w_1) <= 0.999", "(w_1 - 1000)**2 > 1", "w_1 - 2*w_2 -> C"
    result = check(*claims, loss="exp")
    assert verdicts(result) == ["inconclusive", "confirmed", "confirmed"]
    assert 1001 <= float(result.claims()["claim-2"]["onset_log_t"]) < 2000
    shown, error = result.claims()["claim-3"]["reason"].removeprefix("C = ").split(" ± ")
    assert abs(float(shown) + math.log(4)) <= float(error) < 1e-6


def test_a_free_constant_is_drawn_with_its_value():
    last = check("margin_gap ~ C/log(t)", loss="exp").claims()["claim-1"]["points"][-1]
    assert float(last["predicted"]) * float(last["log_t"]) == pytest.approx(FIRST, rel=1e-5)


def test_a_validation_point_on_the_boundary_has_no_error_of_one_half():
    """Its margin is log((t + e)/(t + 1)), which is positive and soon below any rounding."""
    result = check(loss="exp", data=np.eye(2), w0="1,0", validation=np.array([[1, -1]]))
    errors = result["runs"][0]["validation"]["val_error"]
    assert (errors[0], set(errors) - {None}) == ("0", {"0"})
