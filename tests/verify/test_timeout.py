"""A `--timeout` covers the whole command."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import log_ndtr

import verify
from asymptotics.numerics import deadline
from asymptotics.numerics.deadline import Deadline
from asymptotics.problem.numeric.piece import NumericPiece
from verify.cli import main
from verify.measure import validation
from verify.measure.trajectory import Trajectory
from verify.run.datasets import read_datasets

ROWS = np.random.default_rng(0).integers(1, 100, (40, 50))
MISCLASSIFIED = {"data": [[1, 0], [0, 2]], "validation": [[1, 1], [-1, -1]], "folded": True}


@pytest.fixture(autouse=True)
def no_allowance_for_small_data(monkeypatch):
    monkeypatch.setattr(deadline, "SHORT_WORK", -1)


@pytest.mark.parametrize("command", ["tail", "simulate"])
def test_time_runs_out_while_reading(command, tmp_path, capsys):
    np.savetxt(file := tmp_path / "rows.csv", ROWS, "%d", ",")
    out, words = (
        tmp_path / "out",
        [command, "u", "--data", str(file), "--folded", "--timeout", "1e-9"],
    )
    assert main([*words, "--out", str(out)]) == 3
    assert "time ran out while reading the data" in " ".join(capsys.readouterr().out.split())
    assert "time ran out while reading the data" in (out / "report.md").read_text().lower()
    stored = verify.load_result(out)
    assert (stored["verdict"], stored["runs"]) == ("inconclusive", [])


def test_time_runs_out_in_the_geometry(monkeypatch):
    monkeypatch.setattr("verify.studies.check._read", lambda options, _: read_datasets(options))
    result = verify.check_tail("u", data=ROWS, folded=True, timeout=1e-9)
    assert result["verdict"] == "inconclusive"
    assert "max margin" in result["unfinished"]


def test_time_runs_out_in_the_search_for_a_target(monkeypatch):
    monkeypatch.setattr(
        "verify.run.execute.Trajectory",
        lambda *run, deadline: Trajectory(*run, deadline=Deadline(-1)),
    )
    claims = ["margin_gap <= 1/100"]
    run = verify.check_tail("u", data="two-point", target_gap=0.01, claims=claims)["runs"][0]
    assert (run["target"]["method"], run["verdict"]) == ("unknown", "confirmed")
    assert "time ran out" in run["target"]["reason"]
    assert "time ran out" in run["claims"][-1]["reason"]


@pytest.mark.parametrize("overlap", [False, True])
def test_geometry_in_another_process_is_the_same(overlap):
    x = np.random.default_rng(0).integers(1, 9, (2000, 6))
    x[:2] = [[1, -1, 0, 0, 0, 0], [-2, 2, 0, 0, 0, 0]] if overlap else x[:2]
    options = {"data": x, "folded": True, "nonseparable": overlap, "until": 3}
    here, there = (verify.simulate("u", **options, **more) for more in ({}, {"timeout": 600}))
    assert here["runs"] == there["runs"]


def test_the_loss_of_a_misclassified_point_needs_few_balls(monkeypatch):
    """Under probit f′ cancels at very negative margins, and the loss has no need of it."""
    refine, points = NumericPiece._refined, []
    monkeypatch.setattr(NumericPiece, "_refined", lambda *a: points.append(a[1]) or refine(*a))
    result = verify.simulate(loss="probit", log_until=1e20, digits=6, **MISCLASSIFIED)
    margins = result.trajectory()["w"].sum(axis=1)
    losses = np.array(result["runs"][0]["validation"]["val_loss"], float)
    assert losses == pytest.approx(-log_ndtr(margins) - log_ndtr(-margins), rel=1e-4)
    assert len(points) < 2000


def test_validation_counts_in_the_time_of_a_run(monkeypatch):
    """By a clock on which only the validation loss takes time: 10 seconds at each checkpoint."""
    loss, calls = validation._loss, []
    monkeypatch.setattr(validation, "_loss", lambda *a: calls.append(1) or loss(*a))
    clock = Deadline(45, lambda: 10 * len(calls))
    monkeypatch.setattr("verify.studies.check._share", lambda *_: clock)
    result = verify.check_loss("logistic", claims="val_loss >= 0", **MISCLASSIFIED)
    assert (result.verdict, result["runs"][0]["timed_out"]) == ("inconclusive", True)
    assert len(calls) == len(result["runs"][0]["validation"]["val_loss"]) == 5


@pytest.mark.slow
def test_time_runs_out_within_one_long_step():
    """The loss would have to be tabulated over 1e8 periods."""
    options = {
        "data": "two-point",
        "optimizer": lambda state: state.w + 1e9 - state.gradient,
        "timeout": 2,
    }
    assert verify.simulate("u + sin(u)/2", **options)["runs"][0]["timed_out"]


def test_the_allowance_counts_steps_that_are_taken_in_another_thread(monkeypatch):
    def work():
        while time.thread_time() < 0.1:
            pass

    monkeypatch.setattr(deadline, "SHORT_WORK", 0.05)
    with pytest.raises(deadline.TimeIsUp), deadline.stopped_at(Deadline(-1), "stepping"):
        with ThreadPoolExecutor() as pool:
            pool.submit(work).result()
        deadline.check_time()
