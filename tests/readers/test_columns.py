import pandas as pd
import pytest

from asymptotics.data.readers.points import read_points
from asymptotics.errors import InputError

TABLE = 'a,b,"c, in mm",y,z / 0.5,1.5,2.5,p,u / -0.5,-1.5,-2.5,q,v'
BIRDS = (
    "species,island,bill,mass,sex / Adelie,Dream,39.1,3750,male / Adelie,Dream,NA,NA,NA / "
    "Gentoo,Biscoe,46.1,4500,NA / Gentoo,Biscoe,?,5700,male / Chinstrap,Dream,46.5,,female"
)


@pytest.mark.parametrize(
    ("options", "first_row", "label"),
    [
        ({"features": "b,a", "label": "y"}, [1.5, 0.5], "y"),
        ({"features": [3, "A"]}, [2.5, 0.5], "z"),
        ({"features": "c, in mm"}, [2.5], "z"),
        ({"features": '"c, in mm",1'}, [2.5, 0.5], "z"),
        ({"drop": "z"}, [0.5, 1.5, 2.5], "y"),
        ({"drop": ["c, in mm", "a,y"]}, [1.5], "z"),
        ({"features": "a,b", "drop": 1}, [1.5], "z"),
        ({"drop": (-1, -2), "folded": True}, [0.5, 1.5, 2.5], None),
    ],
)
def test_choosing_columns(read, values, options, first_row, label):
    points = read(TABLE, **options)
    assert (values(points)[0], points.reading.label) == (first_row, label)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": "a,e"}, "no column 'e'; --features takes one of 'a', 'b'"),
        ({"features": ""}, "no column ''"),
        ({"drop": 6}, "no column '6'; --drop"),
        ({"drop": "y", "label": "y"}, "is the label.*--drop"),
        ({"features": "a,b", "weights": "b"}, "holds the weights.*--features"),
        ({"drop": "1,2,3,4"}, "no column of features"),
        ({"features": "1,2,3,4,5"}, "no column is left for the label"),
    ],
)
def test_refused_choices(read, options, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, **options)


def test_a_named_feature_is_never_dropped(read, values):
    points = read("id,x,y / 1,0.5,a / 2,1.5,a / 3,-1,b", features="id,x")
    assert (values(points), points.reading.notes) == ([[1, 0.5], [2, 1.5], [3, -1]], ())


def test_each_error_on_text_and_missing_cells_names_the_way_on(read, values):
    options = {"label": "species", "classes": "Adelie,Gentoo"}
    with pytest.raises(InputError, match=r"'island'.*'sex'.*--drop 2,5.*--features"):
        read(BIRDS, **options)
    with pytest.raises(InputError, match=r"row 3, column 3 .*missing value.*--drop-missing"):
        read(BIRDS, drop="2,5", **options)
    points = read(BIRDS, drop="2,5", drop_missing=True, **options)
    assert values(points) == [[39.1, 3750], [46.1, 4500]]
    assert points.reading.dropped_columns == ("island", "sex")
    assert "left out for a missing value: 2 rows (rows 3, 5)" in points.reading.notes


def test_drop_missing_agrees_with_pandas(values):
    frame = pd.DataFrame(
        {
            "a": pd.array([1, None, 3, 4, 5], "Int64"),
            "w": [1, 1, 2, None, 3],
            "y": ["p", "p", None, "q", "q"],
        }
    )
    points = read_points(frame, weights="w", drop_missing=True)
    assert values(points) == frame.dropna()[["a"]].to_numpy(float).tolist()
    assert points.weights == (1, 3)


def test_a_class_may_be_named_na(read):
    points = read("x,y / 0.5,NA / 2,EU / 3,?", classes="NA,EU", drop_missing=True)
    assert list(points.row_numbers) == [2, 3]


def test_no_complete_row(read):
    with pytest.raises(InputError, match=r"every row has a missing value; column 2 .*--drop"):
        read("a,b,y / 1,NA,p / 2,NA,q", drop_missing=True)


def test_a_note_on_distinct_whole_numbers(read):
    text = "ID_Number,x,y / 90417,1,a / 90533,-1,a / 10288,1,b / 10764,-1,b"
    (note,) = read(text).reading.notes
    assert "'ID_Number'" in note and "--drop 1" in note
    assert read(text, drop="1").reading.notes == ()


@pytest.mark.parametrize("text", ["1,5,a / 2,7,a / 3,0,b", "4,5,a / 2,7,a / 9,0,b / 0,1,b"])
def test_a_few_small_whole_numbers_get_no_note(read, text):
    assert read(text).reading.notes == ()


@pytest.mark.parametrize(
    ("header", "options"),
    [("label,a,b,flag / ", {}), ("kind,a,b,y / ", {"classes": "1,0"}), ("", {})],
)
def test_a_note_on_another_possible_label(read, header, options):
    text = header + "1,2.5,1,1 / 1,3,-1,0 / 0,-2,1.5,1 / 0,-3,-2,0"
    (note,) = read(text, **options).reading.notes
    assert "--label 1" in note
    assert read(text, label=4, **options).reading.notes == ()


def test_classes_that_are_in_another_column(read):
    with pytest.raises(InputError, match=r"no class 'cat'.*--label 1"):
        read("kind,a,flag / cat,2.5,1 / dog,3,0", classes="cat,dog")
