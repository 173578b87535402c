"""The catalogue: its quick items end to end, and that each verdict can come out otherwise."""

import json
import math
import re
import shlex
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy
from joblib import parallel_config

import verify
from asymptotics.data.loading import load_dataset
from verify.cli import main
from verify.schema.options import silent
from verify.schema.verdicts import Verdict
from verify.studies.paper.closed_form import A1, A2, C1, T
from verify.studies.paper.examine import claim, conjectures
from verify.studies.paper.item import Examination, Item, catalogue, select
from verify.studies.paper.items import counterexamples, descent_lemma, equation_12, examples, rosset
from verify.studies.paper.run import EXPONENTIAL, POLYNOMIAL, Run
from verify.studies.paper.study import check_items, shared_work

QUICK = ["counterexample-1", "H.1", "figure-1", "mnist"]
performed = cache(Run.perform)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    assert main(["paper", *QUICK, "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def items(folder):
    return {item["id"]: item for item in verify.load_result(folder)["items"]}


def verdicts(*parts):
    found = (
        part.examined(performed(part.run)) if isinstance(part, Examination) else part()
        for part in parts
    )
    return [check.verdict for evidence in found for check in evidence.checks]


def test_the_catalogue_is_in_the_papers_order():
    expected = """theorem-1 theorem-2 theorem-3 corollary-1 theorem-4 theorem-5 figure-1 figure-2
        mnist cifar-10 equation-12 rosset theorem-6 theorem-7 theorem-8 theorem-9 theorem-10
        H.1 H.2 H.3 H.4 theorem-11 table-1 descent-lemma
        counterexample-1 counterexample-2 counterexample-3 counterexample-4 newton"""
    assert [item.id for item in catalogue()] == expected.split()


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        (["h.3"], ["H.3"]),
        (["H3", "Theorem 1", "h.3"], ["theorem-1", "H.3"]),
        (["THEOREM-11,table_1,"], ["theorem-11", "table-1"]),
        (["figure-6"], ["figure-2"]),
    ],
)
def test_ids_are_read_as_people_type_them(typed, ids):
    assert [item.id for item in select(typed)] == ids


@pytest.mark.parametrize("name", ["theorem-12", "theorem-1.1", "", "H\n.5"])
def test_an_unknown_id_is_one_line_with_the_list(name, capsys):
    assert main(["paper", "H.1", name, "--json"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "theorem-1, theorem-2" in line and "counterexample-4" in line


def test_the_quick_items_have_their_verdicts(items):
    assert {name: item["verdict"] for name, item in items.items()} == {
        **dict.fromkeys(QUICK, "confirmed"),
        "mnist": "not-run",
    }
    gap = float(items["H.1"]["runs"][0]["final"]["margin_gap"])
    assert gap == pytest.approx(2 / 5**0.5 - (1 + 2 ** (-2 / 3)) ** -0.5, rel=1e-12)
    plain, *normalized = (float(run["final"]["margin_gap"]) for run in items["figure-1"]["runs"])
    assert max(normalized) < plain / 100


@pytest.mark.parametrize("name", ["counterexample-1", "figure-1"])
def test_each_command_repeats_its_run(name, items, folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    for stored in items[name]["runs"]:
        status = main([*shlex.split(stored["command"])[1:], "--json"])
        (run,) = json.loads(capsys.readouterr().out)["runs"]
        assert (run["final"], run["data"]["digest"]) == (stored["final"], stored["data"]["digest"])
        assert status == (1 if stored["verdict"] == "refuted" else 0)


def test_every_data_file_holds_its_runs_data(tmp_path):
    runs = [p.run for item in catalogue() for p in item.parts if isinstance(p, Examination)]
    files = {run.data for run in runs if not isinstance(run.data, str)}
    assert len({data.file for data in files}) == len(files) > 1
    for data in files:
        (tmp_path / data.file).write_text(data.text())
        assert load_dataset(tmp_path / data.file).digest == data.dataset().digest


def test_the_report_is_drawn_from_the_json_alone(folder, tmp_path):
    verify.load_result(folder).save(tmp_path)
    for file in folder.iterdir():
        assert (tmp_path / file.name).read_bytes() == file.read_bytes()
    pages = "".join(page.read_text() for page in folder.glob("*.md"))
    links = set(re.findall(r"\]\(([^)]+)\)", pages))
    assert {"H.1.md", "H.1.png"} <= links <= {file.name for file in folder.iterdir()}
    assert "as restated" in (folder / "report.md").read_text()


def test_an_edited_result_writes_only_inside_its_folder(folder, tmp_path):
    document = verify.load_result(folder).to_json()
    edited = {**document, "items": [], "datasets": {"../escaped.csv": "1"}}
    verify.Result(edited).save(tmp_path / "inside")
    assert [path.name for path in tmp_path.iterdir()] == ["inside"]


def test_a_selection_never_replaces_the_whole_index(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["paper", "mnist"]) == 0
    (written,) = (tmp_path / "reports").iterdir()
    assert written.name.startswith("paper-mnist")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "sequential"])
def test_every_backend_gives_the_same_result(items, backend):
    shares = []
    with parallel_config(backend=backend):
        result = verify.check_paper("H.1", progress=lambda _, share: shares.append(share))
    assert result["items"] == [items["H.1"]]
    assert shares == sorted(shares) and shares[-1] == 1


def test_items_share_a_run():
    both = [
        Item(name, "", "", "", "", parts=[claim(EXPONENTIAL, name)])
        for name in ("theorem-1", "theorem-6")
    ]
    assert len(shared_work(both)) == 1
    assert check_items(both, silent).verdict == "confirmed"


@pytest.mark.parametrize("form", ["CUBE_ROOTS", "LOGARITHMS", "LOG_POWERS", "POWERS", "ONE_POINT"])
def test_sympy_tells_a_solution_from_one_that_runs_too_fast(form):
    right = getattr(examples, form)
    wrong = replace(right, w=[entry.subs(T, 2 * T) for entry in right.w])
    assert verdicts(right.solves_ode, wrong.solves_ode) == ["confirmed", "refuted"]


def test_a_closed_form_that_is_off_in_the_28th_digit_is_refuted():
    right = examples.CUBE_ROOTS
    off = replace(right, w=[sympy.cbrt((3 + sympy.Rational(1, 10**27)) * T + C1), right.w[1]])
    late = replace(right, constants=(A1**3 + 1, A2**3))
    for form, expected in ((right, "confirmed"), (off, "refuted"), (late, "refuted")):
        against_the_form, against_flint = verdicts(form.matches(right.run()))
        assert (against_the_form, against_flint) == (expected, "confirmed")


def test_a_wrong_limit_is_refuted():
    assert verdicts(examples.ratio_tends_to(examples.CUBE_ROOTS.run(), sympy.S(2))) == ["refuted"]


def test_a_wrong_rate_and_a_departure_that_is_not_there_are_refuted():
    parts = conjectures(
        EXPONENTIAL,
        ("margin_gap = Theta(1/log(t)**2)", "predicted", Verdict.CONFIRMED),
        ("margin_gap = Theta(1/log(t))", "reading", Verdict.REFUTED),
        ("margin_gap = Theta(1/log(t)**2)", "reading", Verdict.REFUTED),
    )
    assert verdicts(*parts) == ["refuted", "refuted", "confirmed"]


def test_a_run_that_does_not_test_its_claim_is_inconclusive():
    short = replace(EXPONENTIAL, until="10")
    assert verdicts(
        claim(POLYNOMIAL, "theorem-2"),
        claim(EXPONENTIAL, "theorem-5"),
        claim(short, "theorem-2", Verdict.REFUTED),
        rosset.condition_holds(POLYNOMIAL),
    ) == 4 * ["inconclusive"]


def test_a_run_out_of_time_decides_nothing():
    late = replace(performed(EXPONENTIAL), timed_out=True)
    (check,) = claim(EXPONENTIAL, "theorem-1").examined(late).checks
    assert check.verdict == "inconclusive"


def test_the_descent_lemma_fails_for_too_long_a_step():
    run = Run("u", "two-point", judged=False, w0="0,0", until="20")
    assert verdicts(descent_lemma.every_step(run)) == ["confirmed", "confirmed"]
    assert verdicts(descent_lemma.every_step(replace(run, step="3")))[0] == "refuted"


def test_the_descent_lemma_measures_the_loss_and_the_gradient():
    problem = performed(Run("logistic", "two-point", step="2", until="1")).spec.problem
    losses, squares = descent_lemma.measured(problem, 1)
    rows, w = np.array([[1, 0], [0, 2]]), np.ones(2)
    for loss, square in zip(losses, squares, strict=True):
        descent = 1 / (1 + np.exp(rows @ w)) @ rows
        assert float(loss) == pytest.approx(np.logaddexp(0, -rows @ w).sum())
        assert float(square) == pytest.approx(descent @ descent)
        w = w + 2 * descent


def test_the_least_loss_at_a_norm_matches_a_search_of_the_circle():
    rows, angles = np.array([[1, 0], [0.2, 0.6], [0.5, 0.5]]), np.linspace(0, math.pi / 2, 200001)
    circle = 20 * np.array([np.cos(angles), np.sin(angles)])
    searched = np.log(np.exp(-rows @ circle).sum(axis=0)).min()
    low, high = equation_12.least_log_loss(rows, np.array([20.0, 0]))
    assert low <= searched and (low, high) == pytest.approx((searched, searched), abs=1e-7)


def test_there_is_one_support_when_every_other_row_lies_beyond_the_shortest():
    samples = np.random.default_rng(5).normal((4, 0), 1, (30, 20, 2)).round(4)
    shortest = [rows[np.linalg.norm(rows, axis=1).argmin()] for rows in samples]
    alone = [
        np.sort(rows @ x)[0] >= x @ x - 1e-12 for rows, x in zip(samples, shortest, strict=True)
    ]
    assert [counterexamples.supports_of(rows) == 1 for rows in samples] == alone
    assert 0 < sum(alone) < 30
    assert counterexamples.supports_of(np.array([[1.0, 0], [-1, 0]])) == 0


@pytest.mark.slow
def test_the_linear_networks_of_figure_2_turn_to_the_max_margin():
    """As deep linear networks do (Ji and Telgarsky, 2019), and fast under normalized steps."""
    (item,) = verify.check_paper(["figure-2"])["items"]
    angles = {check["label"]: float(check["figures"]["angle"]) for check in item["checks"]}
    assert all(angles[f"linear, depth {depth}, normalized GD"] < 1e-2 for depth in (1, 2, 3))
    assert max(angles.values()) < 0.2
