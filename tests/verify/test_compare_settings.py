"""Comparisons with weights, offsets, many classes and an overlap, against closed forms.

The rows (1, 0) and (0, 2) have α = (1, 1/4), so the shares of the gradient are 4/5 and 1/5.
"""

from math import log

import numpy as np
import pytest

import verify
from verify.cli import main

X, Y = np.array([[1, 0], [0, -2]]), np.array([1, -1])


def gaps(*tails, **options):
    result = verify.compare(*tails, digits=6, **options)
    return [entry["margin_gap"] for entry in result["entries"]]


def ranks(found):
    return [each["rank"] for each in found]


def constants(found):
    return [float(each["constant"]) for each in found]


def test_weights_change_the_constants_and_the_mean_does_not():
    found = gaps("u", "u**2", data=(X, Y), class_weight={-1: 4}, mean=True)
    assert ranks(found) == [2, 1]
    assert constants(found) == pytest.approx([log(16) / 5, log(16) / 10], rel=0.01)


def test_offsets_slow_a_steep_tail_down():
    """Under f = u**2 the margins stay a distance 1 apart, and g is the root of log t."""
    found = gaps("u", "u**2", data=(X, Y), class_offset={-1: -1})
    assert ranks(found) == [1, 2]
    assert constants(found) == pytest.approx([(1 + log(4)) / 5, 1 / 5], rel=0.01)


def test_an_overlap_leaves_the_law_of_the_separable_rows():
    rows = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, 0, 2]])
    found = gaps("u", "u+u**3", data=rows, folded=True, nonseparable=True)
    assert ranks(found) == [2, 1]
    assert constants(found) == pytest.approx([log(4) / 5, log(4) / 15], rel=0.01)


def test_softmax_ties_with_the_exponential_loss():
    data = np.array([[1, 0.2], [-0.5, 1], [-0.3, -2]]), np.array([0, 1, 2])
    found = gaps("u", "logistic", "2*log(u)", data=data, classes="all", class_weight={0: 3})
    assert ranks(found) == [1, 1, 3]


def test_with_no_separable_row_there_is_nothing_to_rank(tmp_path, capsys):
    data = ["--data", "iris", "--classes", "versicolor,virginica", "--nonseparable"]
    assert main(["compare", "u", "logistic", *data, "--out", str(tmp_path / "out")]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert "no row of iris is separable" in line
    assert not (tmp_path / "out").exists()
