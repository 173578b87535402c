"""`--prove` and `verify proof`, end to end. The true paths are closed forms, or real steps."""

import copy
import json
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

import verify
from asymptotics.numerics.deadline import NEVER
from benchmarks import proofs as benchmark
from verify.cli import main
from verify.proof.settle import Contradiction, settled
from verify.run.arguments import Subject
from verify.run.datasets import read_datasets
from verify.run.execute import execute
from verify.run.plan import read_plan
from verify.run.spec import run_spec

LAWS = ("max-margin", "limit-direction", "growth", "margin-law", "angle-law", "loss-law")
STORED = Path(__file__).parents[1] / "certificates" / "1.json"


@cache
def proved(formula, data="two-point", **options):
    if not isinstance(data, str):
        data, options = np.array(data, dtype=object), {"folded": True, **options}
    check = verify.check_loss if formula in ("logistic", "probit", "focal") else verify.check_tail
    return check(formula, data=data, prove=True, **{"digits": 6, "log_until": 3, **options})


def statuses(result, *names):
    return [result.claims()[name]["proof"]["status"] for name in names]


def laws_of(result):
    return {law["quantity"]: law for law in result["runs"][0]["certificate"]["laws"]}


def assert_contains(law, value_at):
    """From the very time that is stated, out to log t = 1e100 and far beyond."""
    first = mp.mpf(law["from_log_t"])
    low, high = map(mp.mpf, law["ratio_bounds"])
    for s in (first, 1.01 * first, 3 * first, first**2, first + mp.mpf("1e100")):
        rate = s ** mp.mpf(law["power"]) * mp.log(s) ** mp.mpf(law["log_power"])
        assert low <= value_at(s) / (mp.mpf(law["constant"]) * rate) <= high
    assert abs(value_at(s) / rate - mp.mpf(law["constant"])) <= mp.mpf(law["error"])


@pytest.mark.parametrize(
    ("formula", "big_f", "inverse"),
    [
        ("u", lambda u: u, lambda x: x),
        ("u**2 + log(2*u)", lambda u: u**2, mp.sqrt),
        ("sqrt(u) - log(2*sqrt(u))", mp.sqrt, lambda x: x**2),
    ],
)
def test_the_bounds_contain_the_closed_forms_of_h1_and_h3(formula, big_f, inverse):
    """f = F + log F′ makes exp(F(u)) linear in t."""
    laws = laws_of(proved(formula, optimizer="flow", w0="4,4"))

    def w(s):
        first = inverse(s + mp.log1p(mp.exp(big_f(mp.mpf(4)) - s)))
        return first, inverse(s + mp.log(4 + mp.exp(big_f(mp.mpf(8)) - s))) / 2

    def gap(s):
        return 2 / mp.sqrt(5) - min(w(s)[0], 2 * w(s)[1]) / mp.hypot(*w(s))

    with mp.workdps(250):
        assert_contains(laws["margin_gap"], gap)
        assert_contains(laws["angle"], lambda s: mp.atan2(*w(s)[::-1]) - mp.atan(mp.mpf(1) / 2))
        assert_contains(laws["norm"], lambda s: mp.hypot(*w(s)))
        if formula == "u":
            terms = ((1, 4), (4, 8))
            assert_contains(
                laws["t*loss"], lambda s: sum(1 / (k + mp.exp(u - s)) for k, u in terms)
            )


def test_the_bounds_contain_the_closed_form_of_h4():
    result = proved("u**2 + log(2*u)", "one-point", optimizer="flow", w0="1,3")
    trap = result["runs"][0]["certificate"]["trap"]
    assert (trap["rho"], trap["rho_radius"]) == (["0", "3"], "0")

    def angle(s):
        return mp.atan(3 / mp.sqrt(s + mp.log1p(mp.exp(1 - s))))

    with mp.workdps(250):
        assert_contains(laws_of(result)["angle"], angle)
        assert_contains(laws_of(result)["margin_gap"], lambda s: 1 - mp.cos(angle(s)))


def test_the_enclosure_of_rho_contains_that_of_real_steps():
    """The second row's weight falls like 1/t³, so ρ has 1e-9 left to go after 30,000 steps."""
    rows, w = np.array([[1.0, 0], [3, 1]]), np.zeros(2)
    for _ in range(30_000):
        w = w + 0.1 * np.exp(-rows @ w) @ rows
    trap = proved("u", ((1, 0), (3, 1)), step="0.1")["runs"][0]["certificate"]["trap"]
    assert abs(float(trap["rho"][1]) - w[1]) < float(trap["rho_radius"]) + 1e-7 < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("seed", [8, 18, 19, 25, 34, 51])
def test_generated_problems_against_their_truth_and_a_run_to_the_far_future(seed):
    problem = benchmark.seeded_problem(benchmark.kind_of(seed), seed)
    assert benchmark.trial(problem) == ("proved", "")


def test_a_trajectory_outside_the_bounds_would_be_seen():
    laws = list(laws_of(proved("u**2", "generic")).values())
    same, other = (
        verify.simulate("u**2", data="generic", w0=w0, log_until="1e20").trajectory(exact=True)
        for w0 in (None, "1,1,0.6")
    )
    broken, compared = benchmark.violations(laws, same)
    assert (broken, compared > 50) == ([], True)
    assert benchmark.violations(laws, other)[0]


@pytest.mark.parametrize(
    ("formula", "data"),
    [
        ("logistic", "generic"),
        ("probit", "generic"),
        ("u*log(u)", "two-point"),
        ("u", ((1, 0), (1, 1), (1, -3))),
        ("sqrt(u)", "one-point"),
    ],
)
def test_a_proof_settles_what_a_short_run_leaves_open(formula, data):
    result = proved(formula, data)
    assert statuses(result, *LAWS) == ["proved"] * 6
    assert {result.claims()[name]["verdict"] for name in LAWS} == {"confirmed"}
    low, high = map(float, result.claims()["margin-law"]["proof"]["ratio_bounds"])
    assert 0.99 < low < 1 < high < 1.01


def test_the_leading_law_of_a_short_run_has_the_proofs_constant():
    short = proved("u**2+u", "generic", log_until=8)["runs"][0]["leading_law"]["margin_gap"]
    far = verify.check_tail("u**2+u", data="generic")["runs"][0]["leading_law"]["margin_gap"]
    constants = (float(law.removesuffix("/log(t)")) for law in (short, far))
    assert next(constants) == pytest.approx(next(constants), rel=1e-5)


def test_users_claims():
    """On two points, f = u² has gap ~ γκ/(2 log t) = 0.12399/log t."""
    truth = {
        "margin_gap ~ 0.1245/log(t)": "proved",
        "margin_gap ~ 0.126/log(t)": "disproved",
        "margin_gap ~ 0.124/log(t) + 1e-300": "disproved",
        "margin_gap = O(1/log(t)**1.0001)": "disproved",
        "1-cos = Theta(1/log(t)**2)": "proved",
        "loss = o(1/t)": "proved",
        "norm -> oo": "proved",
        "margin_gap = O(sin(t)/log(t))": "not-proved",
    }
    result = proved("u**2", claims=tuple(truth))
    assert statuses(result, *(f"claim-{k + 1}" for k in range(len(truth)))) == [*truth.values()]
    low, high = map(float, result.claims()["claim-1"]["proof"]["ratio_bounds"])
    assert 0.99 <= low < 0.1239939 / 0.1245 < high <= 1.01
    assert result.verdict == "refuted"


def test_a_proof_is_of_the_euclidean_gap_in_any_norm(tmp_path):
    """In the max-norm the gap of ŵ is 0.0615."""
    claims = "margin_gap -> 0", "l2_gap -> 0", "linf_gap = o(1)"
    result = proved("logistic", "generic", norm="linf", claims=claims)
    names = "claim-1", "claim-2", "claim-3", "other-norm", "max-margin"
    assert statuses(result, *names) == ["not-proved", "proved", *["not-proved"] * 2, "proved"]
    assert "l2" in result.save(tmp_path).read_text().partition("Proved here")[2][:200]
    assert proved("logistic", "generic", norm="linf", log_until=None).verdict == "confirmed"


EXACT_STEPS = {
    "loss = o(t**(-3*eta))": "disproved",
    "loss = Theta(exp(-3*eta*log(t)))": "proved",
    "loss = O(t**(-3*eta - 1e-40))": "disproved",
    "norm = O(log(t)**(gamma*norm(w_hat)))": "proved",
    "norm = o(log(t)**(dot(x_2, w_hat)*norm(w_hat, inf)))": "disproved",
    "norm = O(log(t)**(5*kappa/log(4)))": "not-proved",
    "norm = O(log(t)**(5*kappa/log(4) + 1e-20))": "proved",
    "margin_gap ~ -C**2/log(t)": "disproved",
    "-margin_gap ~ sqrt(C)/log(t)": "disproved",
    "-margin_gap ~ C**3/log(t)": "proved",
    "margin_gap -> C**2": "proved",
    "margin_gap -> 1/C": "disproved",
    "margin_gap*norm -> kappa": "proved",
    "margin_gap <= gamma*kappa/log(t)": "not-proved",
    "margin_gap < 1e-300": "proved",
    "1e-300*norm - 1e300 -> oo": "proved",
    "margin_gap = O(exp(-sqrt(log(t))))": "disproved",
    "norm ~ g/gamma": "proved",
}


@pytest.mark.parametrize(("k", "text"), list(enumerate(EXACT_STEPS, start=1)))
def test_a_claim_is_reached_by_exact_steps(k, text):
    """Here η = 1/3, ŵ = (1, 1/2), κ = log(4)/5, gap ~ γκ/log t and loss ~ 3.75/t."""
    result = proved("logistic", step="1/3", claims=tuple(EXACT_STEPS))
    assert statuses(result, f"claim-{k}") == [EXACT_STEPS[text]]


def test_a_constant_that_may_be_zero_gives_an_upper_bound_only():
    claims = "margin_gap = o(1/log(t))", "margin_gap = Theta(1/log(t)**2)"
    result = proved("u", (("0.5", "1.5"), ("1.5", "0.5")), w0="1,-1", claims=claims)
    assert statuses(result, "claim-1", "claim-2", "growth") == ["proved", "not-proved", "proved"]


def test_the_bounds_follow_the_tolerance():
    bounds = proved("u**2", tolerance=1e-6).claims()["margin-law"]["proof"]["ratio_bounds"]
    assert max(abs(float(bound) - 1) for bound in bounds) < 1e-6


@pytest.mark.parametrize(
    ("formula", "data", "options", "cause"),
    [
        ("u", "two-point", {"depth": 2}, "one layer"),
        ("u", "two-point", {"optimizer": "ngd"}, "gd and flow"),
        ("u", ((1, 0), (1, 1)), {}, "degenerate"),
        ("log(u)**3", "two-point", {}, "leading power"),
        ("focal", "two-point", {}, "sums of"),
        ("u", "two-point", {"timeout": 1e-9}, "time ran out"),
    ],
)
def test_outside_the_scope_the_measurement_stands(formula, data, options, cause, tmp_path):
    result = proved(formula, data, **options)
    for claim in result.claims().values():
        assert (claim["proof"]["status"], cause in claim["proof"]["reason"]) == ("not-proved", True)
    assert result.verdict == "inconclusive"
    result.save(tmp_path)
    assert not (tmp_path / "certificate.json").exists()


def test_a_proof_against_a_measured_verdict_is_reported_as_a_bug():
    options = {"data": "two-point", "digits": 6}
    found = execute(run_spec(read_plan(Subject("u", False), options), *read_datasets(options)))
    wrong = [replace(found.finding("margin-law"), verdict=verify.Verdict.REFUTED)]
    with pytest.raises(Contradiction, match="bug"):
        settled(found.trajectory.setting, wrong, 0.01, NEVER)


def exit_status(tmp_path, certificate):
    (tmp_path / "certificate.json").write_text(json.dumps(certificate))
    return main(["proof", str(tmp_path)])


def test_a_report_has_a_certificate_that_holds_and_says_who_proved_what(tmp_path):
    report = proved("u**2", "generic").save(tmp_path).read_text()
    assert main(["proof", str(tmp_path / "certificate.json")]) == 0
    assert "proved in the paper" in report
    assert "**confirmed**, proved here" in report
    assert verify.load_result(tmp_path) == proved("u**2", "generic")


def test_a_stored_certificate_holds_without_the_simulator_or_the_predictor():
    script = (
        f"import sys, verify; print(verify.check_proof({str(STORED)!r}).verdict); "
        "print([m for m in sys.modules if '.simulate' in m or '.predict' in m])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["confirmed", "[]"]


def scaled(factor):
    return lambda text: repr(float(text) * factor).replace("e+", "e")


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (("laws", 0, "constant"), scaled(1.00001)),
        (("laws", 0, "error"), scaled(0.01)),
        (("laws", 0, "power"), lambda _: "-1001/1000"),
        (("laws", 0, "power"), lambda _: "-999/1000"),
        (("laws", 0, "log_power"), lambda _: "1"),
        (("laws", 0, "from_log_t"), scaled(0.8)),
        (("laws", 0, "ratio_bounds", 0), lambda _: "0.9999"),
        (("laws", 0, "stage"), lambda _: 0),
        (("problem", "rows", 0, 0), scaled(1.000001)),
        (("problem", "rows", 2, 2), scaled(1.001)),
        (("problem", "start", 2), scaled(1.001)),
        (("problem", "step"), scaled(1.0001)),
        (("problem", "step"), lambda _: None),
        (("problem", "tail", 0, "c"), lambda _: "1.0001"),
        (("problem", "junction"), lambda _: "2"),
        (("path", "segments", 0, "count"), lambda count: count + 1000),
        (("path", "segments", 2, "w", 0, 0), scaled(1.000001)),
        (("path", "segments", 2, "end"), scaled(1.000001)),
        (("path", "segments"), lambda segments: segments[:-1]),
        (("trap", "radius"), scaled(1e-3)),
        (("trap", "radius"), scaled(100)),
        (("trap", "rho_radius"), scaled(0.5)),
        (("trap", "rho", 2), scaled(1.00001)),
        (("trap", "w_tilde", 0), scaled(1.001)),
        (("trap", "entry", 0), scaled(1.001)),
    ],
    ids=lambda value: "-".join(map(str, value)) if isinstance(value, tuple) else "",
)
def test_a_changed_certificate_fails(place, change, tmp_path):
    certificate = json.loads(STORED.read_text())
    changed = part = copy.deepcopy(certificate["proofs"][0])
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = change(part[place[-1]])
    certificate["proofs"].append(changed)
    assert exit_status(tmp_path, certificate) == 1


@pytest.mark.parametrize("size", ["1e1000000", "1e999999999", "1e-999999999", "0", "-1e999999999"])
@pytest.mark.parametrize("key", ["low", "high", "both", "constant", "error", "from_log_t"])
def test_any_number_in_a_law_gets_a_verdict(key, size, tmp_path):
    certificate = json.loads(STORED.read_text())
    law = certificate["proofs"][0]["laws"][0]
    bounds = {"low": [size, "2"], "high": ["0.5", size], "both": [f"-{size.lstrip('-')}", size]}
    law |= {"ratio_bounds": bounds[key]} if key in bounds else {key: size}
    weaker = key in ("high", "both", "from_log_t") and size in ("1e1000000", "1e999999999")
    weaker |= key == "low" and size != "1e1000000" and size != "1e999999999"
    (tmp_path / "certificate.json").write_text(json.dumps(certificate))
    assert main(["proof", str(tmp_path), "--out", str(tmp_path / "out")]) == (0 if weaker else 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda c: [c],
        lambda c: c | {"format": 2},
        lambda c: c | {"proofs": []},
        lambda c: c | {"proofs": [c["proofs"][0] | {"laws": []}]},
        lambda c: c | {"proofs": [c["proofs"][0] | {"bits": 10**9}]},
    ],
)
def test_what_is_no_certificate_is_bad_input(change, tmp_path, capsys):
    assert exit_status(tmp_path, change(json.loads(STORED.read_text()))) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.slow
def test_a_sweep_ends_with_a_counterexample_whose_certificate_holds(tmp_path):
    claim = ["--claim", "margin_gap = Omega(1/log(t))", "--prove", "--out", str(tmp_path)]
    sizes = ["--count", "2", "--rows", "4", "--columns", "2", "--jobs", "1"]
    assert main(["sweep", "sqrt(u)", *claim, *sizes]) == 1
    assert statuses(verify.load_result(tmp_path), "claim-1") == ["disproved"]
    assert main(["proof", str(tmp_path)]) == 0


@pytest.mark.parametrize("divisor", ["1.0099999999999999", "(0.99+1e-17)", "1.01"])
def test_a_constant_at_the_edge_of_the_tolerance_is_not_disproved(divisor):
    result = proved("u", "one-point", claims=f"norm ~ log(t)/{divisor}")
    assert statuses(result, "claim-1") == ["not-proved"]


def test_a_small_tolerance_is_met_or_named():
    assert statuses(proved("u**2", "generic", tolerance=1e-9), "margin-law") == ["proved"]
    reason = proved("u", tolerance=1e-30).claims()["growth"]["proof"]["reason"]
    assert "--tolerance" in reason
