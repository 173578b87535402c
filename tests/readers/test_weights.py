from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from asymptotics.data.readers.points import read_points
from asymptotics.errors import InputError

X, Y = np.array([[0.5], [1.5], [-2.5]]), ["a", "a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "x,y,w / 0.5,a,0.1 / 1.5,a,2 / -2.5,b,3",
        "w,x,y / 0.1,0.5,a / 2,1.5,a / 3,-2.5,b",
        "x;W;y / 0,5;0,1;a / 1,5;2;a / -2,5;3;b",
    ],
)
def test_the_weights_are_neither_feature_nor_label(read, values, text):
    points = read(text, weights="w")
    assert values(points) == X.tolist()
    assert points.weights == (Fraction(1, 10), 2, 3)
    assert (points.reading.label, points.reading.weights.lower()) == ("y", "w")


def test_folded_rows_with_weights(read, values):
    points = read("1,0,5 / 0,2,7", weights=3, folded=True)
    assert (values(points), points.weights, points.labels) == ([[1, 0], [0, 2]], (5, 7), None)


def test_a_row_of_weight_zero_is_as_if_absent(read, values):
    points = read("x,y,w / NA,c,0 / 0.5,a,1 / -1,b,2", weights="w")
    assert (values(points), list(points.row_numbers)) == ([[0.5], [-1]], [3, 4])
    assert (points.weights, points.reading.classes) == ((1, 2), ("a", "b"))
    assert points.reading.notes == (
        "left out for a weight of zero: 1 row (row 2)",
        "classes that are left out, since none of their rows remains: 'c'",
    )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([0.1, 2, 3], ("1/10", 2, 3)),
        (np.float32([0.1, 2, 3]), ("1/10", 2, 3)),
        (pd.Series([1, 2, 3], index=[9, 8, 7]), (1, 2, 3)),
        ([Fraction(1, 3), 2, 0.5], ("1/3", 2, "1/2")),
        ([False, True, True], (1, 1)),
        (2.5, ("5/2",) * 3),
    ],
)
def test_sample_weight(given, expected):
    weights = read_points((X, Y), sample_weight=given).weights
    assert weights == tuple(map(Fraction, expected))
    assert all(type(weight) is Fraction for weight in weights)


def test_sample_weight_follows_its_rows_when_classes_are_left_out():
    points = read_points("iris", classes="setosa,virginica", sample_weight=range(1, 151))
    assert points.weights == (*range(1, 51), *range(101, 151))


@pytest.mark.parametrize(
    ("weight", "message"),
    [(-1, "negative weight"), (np.nan, "missing value"), (np.inf, "out of range"), ("x", "number")],
)
def test_bad_weights(read, weight, message):
    with pytest.raises(InputError, match=f"row 3, column 3 .*{message}"):
        read(f"x,y,w / 1,a,1 / 2,a,{weight} / 3,b,1", weights="w")
    with pytest.raises(InputError, match=rf"sample_weight\[1\].*{message}"):
        read_points((X, Y), sample_weight=[1, weight, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": [1, 2]}, "needs 3 numbers"),
        ({"sample_weight": [0, 0, 0]}, "every weight is zero"),
        ({"sample_weight": [1, 1, 0], "classes": "a,b"}, "every row of class 'b'"),
        ({"sample_weight": [1, 1, 0]}, "only one class.* left out"),
        ({"sample_weight": 1, "weights": 1}, "not both"),
        ({"weights": "y"}, "is the label"),
        ({"weights": "mass"}, "no column 'mass'; --weights"),
    ],
)
def test_refused_options(options, message):
    with pytest.raises(InputError, match=message):
        read_points((X, Y), **options)
