"""Other papers' results in the catalogue: their sources, and that each check can fail."""

import json
import math
import re
import shlex
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from flint import arb

import verify
from asymptotics.data.loading import load_dataset
from asymptotics.predict.claim import Claim, Origin
from asymptotics.predict.theorems.limit import LimitDirection
from asymptotics.predict.theorems.long_steps import LongSteps
from asymptotics.predict.theorems.set_length import SetLengthLimit, SetLengthOrder
from verify.cli import main
from verify.judge import ClaimEvaluator
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import clause_of, law, stated
from verify.studies.paper.item import catalogue, further_items, select
from verify.studies.paper.items import ji_telgarsky_2019 as risk
from verify.studies.paper.items import nacson_2018, wang_2021, wu_2024
from verify.studies.paper.items.soudry_2018 import corollary_6, theorem_4, theorem_7, theorem_13
from verify.studies.paper.items.soudry_2018.setting import on_exponential, on_logistic
from verify.studies.paper.run import POLYNOMIAL, Run

SOUDRY = [f"soudry-2018/{name}" for name in ("theorem-4", "corollary-6", "theorem-7", "theorem-13")]
RISK = "ji-telgarsky-2019/risk-bound"
TWO_POINT = on_exponential("two-point", step="0.1")
"""Its rows are (1, 0) and (0, 2), so ŵ = (1, 1/2) and α = (1, 1/4)."""
LOGISTIC = on_logistic("two-point", log_until="1e4")
SOFTMAX = on_logistic(theorem_7.THREE_CLASSES)
SEPARABLE = risk.on_mean_loss(risk.SEPARABLE, step="1", log_until="1e3")
QUASI_SEPARABLE = risk.on_mean_loss(risk.QUASI_SEPARABLE, step="0.5", log_until="200", digits=15)
performed = cache(Run.perform)


def setting_of(run):
    return performed(run).trajectory.setting


def checks(*parts):
    return [check for part in parts for check in part.examined(performed(part.run)).checks]


def measured(run, clause, stated_for=None):
    """The verdict at this run's own horizon, with no hypotheses and no look ahead."""
    trajectory = performed(run).trajectory
    claim = Claim("", Origin.PAPER, "", [], [clause(setting_of(stated_for or run))])
    evaluator = ClaimEvaluator(trajectory.setting, trajectory.samples, farthest=True)
    return evaluator.finding(claim).verdict


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An item of the paper, and Theorem 7 on one of its runs."""
    folder = tmp_path_factory.mktemp("published")
    own, other = select(["mnist", "soudry-2018/theorem-7"])
    items = [own, replace(other, parts=[replace(other.parts[0], run=SOFTMAX)])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("verify.studies.paper.item.select", lambda _: items)
        verify.check_paper().save(folder)
    return folder


# Selecting and reporting


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        (["soudry-2018"], SOUDRY),
        (["Ji Telgarsky 2019"], [RISK]),
        (["theorem-7"], ["theorem-7"]),
        (["Soudry 2018 Theorem 7", "theorem-7"], ["theorem-7", "soudry-2018/theorem-7"]),
        (["soudry-2018/theorem-4", "soudry-2018"], SOUDRY),
    ],
)
def test_a_source_or_one_of_its_results_can_be_named(typed, ids):
    assert [item.id for item in select(typed)] == ids


def test_other_sources_run_only_when_named():
    assert not any(item.source or "/" in item.id for item in select([]))


def test_an_unknown_result_is_answered_with_the_list(capsys):
    assert main(["paper", "soudry-2018/theorem-5", "--json"]) == 2
    assert ", ".join(SOUDRY) in capsys.readouterr().err


def test_every_data_file_has_its_own_name_and_holds_its_data(tmp_path):
    files = {data for item in (*catalogue(), *further_items()) for data in item.data_files}
    assert len({data.file for data in files}) == len(files)
    for data in files:
        (tmp_path / data.file).write_text(data.text())
        read = load_dataset(tmp_path / data.file, classes=data.classes, folded=data.is_folded)
        assert read.digest == data.dataset().digest


def test_the_json_names_the_source(folder):
    own, other = verify.load_result(folder)["items"]
    assert "source" not in own and other["verdict"] == "confirmed"
    expected = {"key": "soudry-2018", "result": "Theorem 7", "basis": "read"}
    assert expected.items() <= other["source"].items()


@pytest.mark.parametrize(("basis", "copies"), [("read", 1), ("second hand", 1), ("second hand", 3)])
def test_the_summary_and_the_pages_say_how_the_source_is_known(
    basis, copies, folder, tmp_path, capsys
):
    document = json.loads((folder / "result.json").read_text())
    document["items"][1]["source"]["basis"] = basis
    document["items"][1]["panels"] = []
    document["items"] *= copies
    (tmp_path / "result.json").write_text(json.dumps(document))
    capsys.readouterr()
    assert main(["report", str(tmp_path), "--out", str(tmp_path)]) == 0
    pages = [(tmp_path / name).read_text() for name in ("report.md", "soudry-2018-theorem-7.md")]
    for text in (" ".join(capsys.readouterr().out.split()), *pages):
        assert f"(JMLR 2018, arXiv 1710.10345). {basis.capitalize()}:" in text
        assert "depart" not in text


def test_an_id_with_a_slash_makes_no_folder_and_its_links_work(folder):
    pages = "".join(page.read_text() for page in folder.glob("*.md"))
    links = set(re.findall(r"\]\(([^)]+)\)", pages))
    files = {path.name for path in folder.iterdir() if path.is_file()}
    assert {"soudry-2018-theorem-7.md", "soudry-2018-theorem-7.png"} <= links <= files
    assert len(files) == len(list(folder.iterdir()))


def test_a_command_repeats_its_run(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)
    stored = verify.load_result(folder)["items"][1]["runs"][0]
    assert main([*shlex.split(stored["command"])[1:], "--json"]) == 0
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert (run["final"], run["data"]["digest"]) == (stored["final"], stored["data"]["digest"])


def test_a_result_stored_with_no_sources_is_of_the_paper_itself(tmp_path):
    verify.load_result(Path(__file__).parents[1] / "stored" / "1" / "paper").save(tmp_path)
    assert (tmp_path / "report.md").read_text().startswith("# The paper, as restated")


# Soudry et al.


def test_w_tilde_solves_its_equations():
    expected = [math.log(0.1 / 1), math.log(0.1 / 0.25) / 2]
    assert list(map(float, theorem_4.w_tilde(setting_of(TWO_POINT)))) == pytest.approx(expected)
    assert [c.verdict for c in checks(*theorem_4.residual_converges(TWO_POINT))] == 2 * [
        "confirmed"
    ]


def test_the_w_tilde_of_flow_time_is_refuted():
    in_flow_time = partial(theorem_4.tends_to, lambda _: np.array([arb(0), arb(2).log()]))
    (check,) = checks(law(TWO_POINT, "proved", in_flow_time))
    assert check.verdict == "refuted"


def test_a_w_tilde_that_is_off_in_the_ninth_digit_is_refuted():
    off = partial(theorem_4.tends_to, lambda setting: theorem_4.w_tilde(setting) + arb("1e-9"))
    assert measured(TWO_POINT, off) == "refuted"


def test_the_dual_equations_fail_with_another_step():
    other = replace(TWO_POINT, step="0.101", until="1")
    assert measured(TWO_POINT, theorem_4.gives_dual, other) == "refuted"


def test_the_validation_loss_has_the_constant_of_its_misclassified_points():
    wrong = DataFile.of_rows("wrong", [[1, -4], [-1, 1], [3, 1]])  # x·ŵ = −1, −1/2 and 7/2
    bound, sharp = checks(*corollary_6.validation_loss_grows(LOGISTIC, wrong))
    assert (bound.verdict, sharp.verdict) == ("confirmed", "confirmed")
    assert float(bound.figures["limit"]) == pytest.approx(1.5, rel=1e-3)
    assert measured(LOGISTIC, partial(corollary_6.vanishes, wrong)) == "refuted"

    other = on_logistic(DataFile.of_rows("other", [[1, 0], [0, 1.9]]), until="1")
    assert measured(LOGISTIC, partial(corollary_6.with_constant, wrong), other) == "refuted"


def test_the_validation_loss_does_not_grow_if_no_point_is_misclassified():
    right = DataFile.of_rows("right", [[1, -1], [3, 1]])
    assert measured(LOGISTIC, partial(corollary_6.vanishes, right)) == "confirmed"
    assert measured(LOGISTIC, partial(corollary_6.lower_bound, right)) == "refuted"
    bound, _ = checks(*corollary_6.validation_loss_grows(LOGISTIC, right))
    assert (bound.found, bound.verdict) == ("not-applicable", "inconclusive")


def test_the_softmax_residual_grows_with_the_max_margin_of_other_data():
    data = theorem_7.THREE_CLASSES
    other = on_logistic(DataFile.of("scaled", 1.01 * data.floats, data.labels), until="1")
    assert measured(SOFTMAX, theorem_7.softmax_residual, other) == "refuted"


@pytest.mark.parametrize("run", theorem_13.RUNS, ids=lambda run: run.data.name)
def test_the_residual_is_bounded_only_with_every_level(run):
    assert [c.verdict for c in checks(*theorem_13.needs_every_level(run))] == 2 * ["confirmed"]
    assert measured(run, partial(theorem_13.bounded, 1)) == "refuted"
    assert measured(run, partial(theorem_13.unbounded, 0)) == "refuted"


def test_the_two_level_residual_has_its_closed_form():
    """In flow time τ = ηt, exp(w₁) ~ τ and exp(w₂) ~ log τ, so ρ₂ → (log η, 0)."""
    bound, _ = checks(*theorem_13.needs_every_level(theorem_13.RUNS[0]))
    assert float(bound.figures["limit"]) == pytest.approx(1 / 0.25, rel=1e-4)


def test_theorem_4_does_not_speak_of_degenerate_data():
    found = checks(*theorem_4.residual_converges(theorem_13.RUNS[0]))
    assert [check.found for check in found] == 2 * ["not-applicable"]


# Ji and Telgarsky


def test_the_risk_is_bounded_on_data_that_is_partly_separable():
    found = checks(*risk.risk_is_bounded(QUASI_SEPARABLE), risk.rate_is_sharp(QUASI_SEPARABLE))
    assert [check.verdict for check in found] == 3 * ["confirmed"]


def test_the_risk_of_a_polynomial_tail_is_not_of_that_order():
    assert measured(POLYNOMIAL, risk.order, SEPARABLE) == "refuted"


def test_the_constants_of_a_longer_step_are_refuted():
    assert measured(SEPARABLE, risk.sharp_rate) == "confirmed"
    short = replace(SEPARABLE, step="0.01")
    assert measured(short, risk.with_constants, SEPARABLE) == "refuted"
    assert measured(short, risk.sharp_rate, SEPARABLE) == "refuted"


@pytest.mark.parametrize(
    ("change", "needed"),
    [
        ({"step": "2"}, "η ≤ 1"),
        ({"w0": "1,0"}, "w₀ = 0"),
        ({"mean": False}, "the mean"),
        ({"data": DataFile.of_rows("long", [[0.6, 0.8001], [0.9, 0]])}, "‖x‖ ≤ 1"),
    ],
)
def test_the_risk_bound_is_not_judged_outside_its_hypotheses(change, needed):
    run = replace(SEPARABLE, log_until=None, until="2", **change)
    for check in checks(*risk.risk_is_bounded(run)):
        assert check.found == "not-applicable" and needed in check.reason


# Optimizers


@pytest.mark.parametrize(
    ("run", "right", "wrong"),
    [
        (nacson_2018.RUNS[0], nacson_2018.RATES[0], "loss = O(1/(t*log(t)))"),
        (nacson_2018.RUNS[0], nacson_2018.RATES[1], "distance = O(1/log(t)**2)"),
        (wang_2021.RUNS[1], "angle -> 0", "angle -> 0.1"),
    ],
)
def test_a_stated_rate_holds_and_a_faster_one_does_not(run, right, wrong):
    assert [measured(run, partial(clause_of, text)) for text in (right, wrong)] == [
        "confirmed",
        "refuted",
    ]


def test_adam_without_eps_is_outside_the_result_on_momentum():
    run = replace(wang_2021.RUNS[1], eps="0", until="10")
    (check,) = checks(stated(run, "angle -> 0", wang_2021.CONDITIONS))
    assert check.found == "not-applicable" and "ε > 0" in check.reason


def test_the_paths_of_two_losses_have_different_limits():
    dwd, logistic = (Run(name, "generic", optimizer="path") for name in ("dwd", "logistic"))

    def limit_of(setting):
        return LimitDirection().clauses(setting, ())[0]

    assert [measured(dwd, limit_of, run) for run in (dwd, logistic)] == ["confirmed", "refuted"]


@pytest.mark.parametrize("theorem", [SetLengthLimit(), SetLengthOrder()], ids=lambda t: t.id)
def test_a_polynomial_tail_breaks_the_results_on_steps_of_a_set_length(theorem):
    run = Run("dwd", "generic", optimizer="muon")
    assert measured(run, lambda setting: theorem.clauses(setting, ())[0]) == "refuted"


def test_the_bound_for_a_much_shorter_step_is_refuted():
    long, short = (wu_2024.on_narrow(step=step, until="1e4") for step in ("3000", "1"))
    for k in (0, 1):
        assert measured(long, lambda s, k=k: LongSteps().clauses(s, ())[k]) == "confirmed"
        assert measured(long, lambda s, k=k: LongSteps().clauses(s, ())[k], short) == "refuted"
