"""Sweeps over many classes, weights, offsets and overlaps."""

import json
import pickle
import shlex
from hashlib import sha256
from itertools import product

import numpy as np
import pytest
from flint import arb
from scipy.optimize import linprog

import verify
from asymptotics.errors import InputError
from asymptotics.numerics.precision import precision
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.tail import read_tail
from verify.cli import main
from verify.studies.sweep.datasets import Draw

RELEASED_DRAWS = "13d294ccce1a05e6"
"""Of the rows that the release before these options drew."""


def rows_of(table):
    """With many classes, (e_y − e_k) ⊗ x."""
    points, count = np.array(table.rows, float), max(table.labels) + 1
    if count == 2:
        return points * (1 - 2 * np.array(table.labels))[:, None]
    basis = np.eye(count)
    pairs = product(zip(points, table.labels, strict=True), range(count))
    return np.array([np.kron(basis[y] - basis[k], x) for (x, y), k in pairs if k != y])


def separable_count(rows):
    """The most rows that can have the margin 1 while none is negative."""
    n, d = rows.shape
    bounds = [(None, None)] * d + [(0, 1)] * n
    cost = np.r_[np.zeros(d), -np.ones(n)]
    return round(-linprog(cost, np.c_[-rows, np.eye(n)], np.zeros(n), bounds=bounds).fun)


def test_the_released_draws_are_unchanged():
    sizes = product((0, 7), (2, 8, 30), (1, 3, 10), range(8))
    text = str([[list(map(str, row)) for row in Draw(*size).table().rows] for size in sizes])
    assert sha256(text.encode()).hexdigest()[:16] == RELEASED_DRAWS


def test_weights_and_labels_change_no_row():
    plain, labelled = Draw(3, 8, 3, 1).table(), Draw(3, 8, 3, 1, 2, weighted=True).table()
    assert np.array_equal(rows_of(labelled), np.array(plain.rows, float))


@pytest.mark.parametrize(("classes", "overlap"), list(product((2, 3, 5), (False, True))))
def test_a_draw_is_separable_or_has_an_overlap_as_asked(classes, overlap):
    options = (("nonseparable", True),) * overlap
    for index, n in product(range(8), (classes + 2, 12)):
        table = Draw(0, n, 3, index, classes, options=options).table()
        rows = rows_of(table)
        assert set(table.labels) == set(range(classes))
        assert separable_count(rows) > 0
        assert (separable_count(rows) == len(rows)) != overlap


def test_the_laws_hold_in_all_the_settings_at_once():
    options = {"weights": "random", "class_offset": {0: 1}, "mean": True, "nonseparable": True}
    result = verify.sweep("logistic", classes=3, rows=6, count=1, jobs=1, **options)
    assert result["counts"]["confirmed"] == 1


@pytest.mark.slow
def test_the_printed_command_refutes_again(tmp_path, monkeypatch, capsys):
    claim = "margin_gap = O(1/log(t)**3)"
    options = {"weights": "random", "class_scale": "0=2", "class_weight": "1=3", "mean": True}
    sizes = {"rows": 2, "columns": 2, "count": 1, "jobs": 1, "digits": 6}
    found = verify.sweep("u", claims=claim, **sizes, **options)["counterexample"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / found["file"]).write_text(found["csv"])
    assert main([*shlex.split(found["command"])[1:], "--json"]) == 1
    [run] = json.loads(capsys.readouterr().out)["runs"]
    assert [c["id"] for c in run["claims"] if c["verdict"] == "refuted"] == [found["claim"]]
    assert run["data"]["mean"]
    assert (run["data"]["class_scale"], run["data"]["class_weight"]) == (["2", "1"], ["1", "3"])


def test_a_tail_that_has_been_evaluated_can_still_be_sent_to_a_worker():
    """Shrinking solves each overlap in the main process, and then sends the same plan away."""
    tail = NumericTail(read_tail("u"))
    with precision(64):
        assert tail.final_slope == 1  # a ball, which the tail keeps
        assert float(pickle.loads(pickle.dumps(tail)).log_loss(arb(3))) == pytest.approx(-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"classes": 4, "rows": 3}, "--rows 4"),
        ({"nonseparable": True, "columns": 1}, "--columns 2"),
        ({"weights": "column"}, "random"),
        ({"model": "diagonal", "seeds": 2}, "nothing is random"),
        ({"class_weight": "7=2"}, "7"),
    ],
)
def test_bad_settings_are_refused_before_any_job(options, cause):
    with pytest.raises(InputError, match=cause):
        verify.sweep("u", **options)
