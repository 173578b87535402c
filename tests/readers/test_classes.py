import numpy as np
import pytest

from asymptotics.data.readers.points import read_points
from asymptotics.errors import InputError

PETS = "x1,x2,y / 3,1,cat / 1,0.2,{} / -3,-1,dog / -2,-2,dog"


def test_all_classes_of_iris():
    points = read_points("iris", classes="all")
    assert points.reading.classes == ("setosa", "versicolor", "virginica")
    assert points.class_indices.tolist() == [0] * 50 + [1] * 50 + [2] * 50
    assert points.reading.notes == ()


@pytest.mark.parametrize("choices", [[10, 9, -1, 2], ["pear", "Fig", "apple"]])
def test_all_classes_are_sorted_as_numpy_sorts_them(choices):
    y = np.random.default_rng(0).choice(choices, 30)
    names, indices = np.unique(y, return_inverse=True)
    points = read_points((np.ones((30, 1)), y), classes="all")
    assert points.reading.classes == tuple(map(str, names))
    assert points.class_indices.tolist() == indices.tolist()


@pytest.mark.parametrize("classes", ["3,1,2", [3, 1, 2], np.array([3.0, 1.0, 2.0])])
def test_named_classes_keep_their_order(classes):
    points = read_points((np.eye(5), [1, 2, 3, 4, 1]), classes=classes)
    assert points.reading.classes == ("3", "1", "2")
    assert points.class_indices.tolist() == [1, 2, 0, 1]
    assert list(points.row_numbers) == [1, 2, 3, 5]
    assert points.reading.notes == ("labels left out by --classes: '4' (1 row)",)


@pytest.mark.parametrize(("y", "order"), [([0, 1], ("1", "0")), (["b", "a"], ("b", "a"))])
def test_all_of_two_classes_is_the_default(y, order):
    for classes in (None, "all"):
        assert read_points((np.eye(2), y), classes=classes).reading.classes == order


@pytest.mark.parametrize("spelling", ["Cat", "c at", "cat.", "'cat'", "cät"])
def test_a_near_miss_is_pointed_out(read, spelling):
    text, near = PETS.format(spelling), f"{spelling!r} resembles 'cat'"
    assert read(text, classes="cat,dog").reading.notes == (
        f"labels left out by --classes: {spelling!r} (1 row)",
        f"{near}, but was left out",
    )
    assert read(text, classes="all").reading.notes == (f"{near}, but is a class of its own",)
    with pytest.raises(InputError, match=f"{near}.*--classes all"):
        read(text)


def test_a_rare_typo_is_a_near_miss_and_a_common_neighbour_is_not():
    y = ["group A"] * 4 + ["group B"] * 4 + ["group C"] * 4 + ["gruop A"]
    notes = read_points((np.eye(13), y), classes="group A,group B").reading.notes
    assert notes[1:] == ("'gruop A' resembles 'group A', but was left out",)


def test_spellings_of_one_number_are_one_class(read):
    points = read("a,y / 0.5,1 / 2,1.0 / 3,0", classes="1,0")
    assert points.class_indices.tolist() == [0, 0, 1]
    assert points.reading.notes == ("the labels '1', '1.0' were read as one class",)


@pytest.mark.parametrize(
    ("count", "classes", "message"),
    [
        (101, "all", "101 classes.* 100"),
        (101, range(101), "101 classes.* 100"),
        (3, None, "--classes all"),
        (3, "0,1,1.0", "different classes"),
        (3, 1, "different classes"),
        (3, "", "different classes"),
        (3, "0,1,7", "no class '7'"),
        (1, "all", "only one class"),
    ],
)
def test_refused_classes(count, classes, message):
    with pytest.raises(InputError, match=message):
        read_points((np.ones((count, 1)), range(count)), classes=classes)


def test_a_hundred_classes_are_read():
    assert len(read_points((np.ones((100, 1)), range(100)), classes="all").reading.classes) == 100
