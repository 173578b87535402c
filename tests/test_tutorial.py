"""docs/tutorial.md, typed into a shell, gives what it shows and what SciPy's solver predicts."""

import csv
import doctest
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import nnls

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")
COMMAND_AND_OUTPUT = r"^\$ ([^\n]*<<END\n.*?\nEND|(?:[^\n]*\\\n)*[^\n]*)\n(.*?)(?=^\$ |^```)"
SHOWN = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def follow_the_page(folder):
    """Run each command, compare its output with the page's, and yield its exit status."""
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1"}
    for command, shown in re.findall(COMMAND_AND_OUTPUT, PAGE, re.M | re.S):
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
        )
        assert doctest.OutputChecker().check_output(shown, done.stdout, SHOWN), done
        yield done.returncode


def max_margin_and_gap_constant(file, class_weight):
    """ŵ and γκ, from the hard-margin problem as a least-distance program (Lawson and Hanson)."""
    _, *points = csv.reader(file.read_text().splitlines())
    one_hot = dict(zip(sorted(class_weight), np.eye(3), strict=True))
    pairs = [(point, rival) for point in points for rival in one_hot if rival != point[2]]
    rows = np.array([np.kron(one_hot[p[2]] - one_hot[k], np.array(p[:2], float)) for p, k in pairs])
    weights = np.array([class_weight[point[2]] for point, _ in pairs])
    dual, _ = nnls(np.vstack([rows.T, np.ones(len(rows))]), np.eye(7)[-1])
    alpha = dual / (1 - dual.sum())
    w_hat, supports = alpha @ rows, alpha > 1e-9
    logs = np.log(alpha[supports] / weights[supports])
    kappa = logs.max() - np.average(logs, weights=alpha[supports])
    return w_hat, kappa / np.linalg.norm(w_hat)


def stored_run(folder):
    (run,) = json.loads((folder / "result.json").read_bytes())["runs"]
    return run, [claim for claim in run["claims"] if claim["origin"] == "user"]


def test_the_tutorial(tmp_path):
    assert list(follow_the_page(tmp_path)) == [0, 0, 0, 1, 0, 0]
    w_hat, constant = max_margin_and_gap_constant(
        tmp_path / "points.csv", {"cat": 1, "dog": 1, "fox": 3}
    )

    _, (halved, free) = stored_run(tmp_path / "first")
    assert (halved["verdict"], free["verdict"]) == ("refuted", "confirmed")
    assert float(halved["limit"]) == pytest.approx(2, rel=1e-4)
    assert float(free["constants"]["C"]["value"]) == pytest.approx(constant, rel=1e-5)

    run, claims = stored_run(tmp_path / "squared")
    assert [claim["verdict"] for claim in claims] == ["confirmed", "confirmed"]
    log_t = float(run["final"]["log_t"])
    assert float(run["final"]["margin_gap"]) * log_t == pytest.approx(constant, rel=1e-4)
    assert np.array(run["final"]["w"], float) == pytest.approx(w_hat * log_t / 2, abs=3)

    proposition = (tmp_path / "proposition.tex").read_text(encoding="ascii")
    assert r"\begin{proposition}[confirmed numerically, not proved]" in proposition
    gamma = 1 / np.linalg.norm(w_hat)
    assert all(f"{value:.6f}" in proposition for value in (gamma, constant / gamma))
    figure = (tmp_path / "squared/run-1-rates.pdf").read_bytes()
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", figure)[1]) == pytest.approx(3.3 * 72)

    if not shutil.which("pdflatex"):
        pytest.skip("all but the last step passed, and that needs pdflatex")
    (tmp_path / "paper.tex").write_text(re.search(r"```latex\n(.*?)```", PAGE, re.S)[1])
    command = ["pdflatex", "-interaction=nonstopmode", "paper"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert b"Overfull" not in (tmp_path / "paper.log").read_bytes()
