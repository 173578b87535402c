"""Sweeps: their answers, their counterexamples, and what they survive."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from fractions import Fraction

import joblib
import numpy as np
import pytest
from scipy.optimize import linprog

import verify
from verify.cli import main
from verify.run import pool
from verify.run.arguments import Subject
from verify.run.plan import read_plan
from verify.studies.sweep import jobs
from verify.studies.sweep.counterexample import shrink
from verify.studies.sweep.datasets import Draw
from verify.studies.sweep.table import PointTable

LOWER_BOUND = "margin_gap = Omega(1/log(t))"
QUICK = {"claims": "gap = O(1/log(t))", "count": 3, "rows": 3, "columns": 2, "log_until": "1e4"}


@pytest.fixture(scope="module")
def serial():
    return verify.sweep("u", jobs=1, **QUICK)


def quick(**options):
    return verify.sweep("u", **{"jobs": 1, **QUICK, **options})


@pytest.mark.parametrize(("n", "d"), [(2, 1), (8, 3), (200, 2), (5, 40)])
def test_every_dataset_is_separable(n, d):
    for index in range(8):
        rows = np.array(Draw(0, n, d, index).table().rows, float)
        assert rows.shape == (n, d)
        assert linprog(np.zeros(d), -rows, -np.ones(n), bounds=(None, None)).success
    assert Draw(0, n, d, 0).table() != Draw(1, n, d, 0).table()


@pytest.mark.slow
def test_the_one_support_counterexample_is_found_and_reproduced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sizes = ["--count", "2", "--rows", "4", "--columns", "2", "--digits", "6", "--jobs", "1"]
    assert main(["sweep", "sqrt(u)", "--claim", LOWER_BOUND, *sizes, "--out", "."]) == 1
    result = verify.load_result(".")
    for each in result["jobs"]:
        assert each["status"] == ("refuted" if each["geometry"]["supports"] == 1 else "confirmed")
    found = result["counterexample"]
    first, second = rows = np.array(found["rows"], int)
    assert abs(rows).max() <= 3
    assert first @ second > first @ first  # the second row lies beyond the first one's margin
    assert found["command"] in capsys.readouterr().out
    assert main([*shlex.split(found["command"])[1:], "--json"]) == 1
    (run,) = json.loads(capsys.readouterr().out)["runs"]
    assert run["claims"][-1]["verdict"] == "refuted"
    assert float(run["final"]["margin_gap"]) > 0


def test_shrinking_brings_in_no_symmetry():
    """Every dataset "refutes" here, and (1, 0), (0, 1) would be smaller, but has κ = 0."""
    rows = tuple(tuple(map(Fraction, row)) for row in (("1.1", "0.1"), ("0.2", "2.3"), (4, 4)))
    plan = read_plan(Subject("u", is_loss=False), {})
    small = np.array(shrink(PointTable(rows), lambda _: True, plan)[-1].rows, float)
    dual = np.linalg.solve(small @ small.T, np.ones(2))
    assert dual.min() > 0
    assert dual[0] != pytest.approx(dual[1])
    assert abs(small).max() <= 2


def test_a_grid_reaches_the_formula_and_the_claim():
    """The norm grows like log(t)**(1/nu), so it tends to infinity at least as fast as k says."""
    result = verify.sweep(
        "u**nu",
        **{**QUICK, "count": 1, "claims": "norm = Omega(log(t)**(k/nu))"},
        grid={"nu": "1,2", "k": [1, "1/2"]},
        jobs=1,
    )
    assert [point["values"]["k"] for point in result["points"]] == ["1", "1/2"] * 2
    assert [cell["counts"]["confirmed"] for cell in result["cells"]] == [1] * 4


def test_a_loss_outside_the_theory_runs_no_job():
    result = verify.sweep("hinge", count=2)
    assert (result.verdict, result["shares"]["not-applicable"]) == ("outside-theory", "1")


@pytest.mark.slow
def test_a_script_with_no_guard_gets_the_same_jobs_from_two_workers(serial, tmp_path):
    script = tmp_path / "script.py"
    call = f"verify.sweep('u', jobs=2, **{QUICK})"
    script.write_text(f"import json, verify\nprint(json.dumps({call}['jobs']))")
    output = subprocess.run([sys.executable, script], capture_output=True, check=True).stdout
    assert json.loads(output) == serial["jobs"]


@pytest.mark.optional
def test_an_enclosing_dask_backend_does_the_jobs(serial):
    distributed = pytest.importorskip("distributed")
    with (
        pool.local_cluster(2) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as stream,
        joblib.parallel_config("dask"),
    ):
        assert quick(jobs=None)["jobs"] == serial["jobs"]
    assert stream.data


def test_an_interrupted_sweep_resumes(serial, tmp_path):
    def interrupt(label, share):
        if label.startswith("2 of"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        quick(journal=tmp_path, progress=interrupt)
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    resumed = quick(journal=tmp_path)
    assert (resumed["resumed"], resumed["jobs"]) == (1, serial["jobs"])
    assert quick(journal=tmp_path)["resumed"] == 3
    for change in ({"seed": 1}, {"step": "0.01"}, {"claims": "gap = O(1)"}):
        assert quick(journal=tmp_path, count=1, **change)["resumed"] == 0


@pytest.mark.slow
def test_jobs_that_raise_die_or_hang_cost_only_themselves(monkeypatch, tmp_path):
    def faulty(each):
        if each.data.index == 0:
            raise ZeroDivisionError("as arranged")
        if each.data.index == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(60)

    monkeypatch.setattr(jobs, "perform", faulty)
    monkeypatch.setattr(jobs, "GRACE", 4)
    result = quick(timeout=1)
    assert [each["status"] for each in result["jobs"]] == ["failed", "failed", "timed-out"]
    assert result.verdict == "inconclusive"
    assert "ZeroDivisionError: as arranged" in result.save(tmp_path).read_text()


def test_jobs_that_joblib_loses_are_tried_again(serial, monkeypatch):
    lost, answer = [], pool._answer

    def once(number, *rest):
        if number == 1 and not lost:
            lost.append(number)
            raise BrokenExecutor
        return answer(number, *rest)

    monkeypatch.setattr(pool, "_answer", once)
    assert (quick()["jobs"], lost) == (serial["jobs"], [1])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--count", "10001"], "from 1 to 10000"),
        (["--rows", "5,1001"], "from 2 to 1000"),
        (["--columns", "two"], "--columns must be a whole number"),
        (["--count", "10000", "--rows", "2,3,4,5", "--columns", "2,3,4"], "120,000 jobs"),
        (["--grid", "nu=1,2"], "parameter 'nu'"),
        (["--w0", "1,1"], "needs --columns 2"),
        (["--claim", "gap ~ c/log(t)"], "c has no value"),
        (["--jobs", "0"], "--jobs"),
        (["--backend", "spark"], "--backend is one of"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause, capsys):
    assert main(["sweep", "u", *arguments, "--json"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
