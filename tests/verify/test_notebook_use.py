"""A result as numbers, as a frame and as text; and the help."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import verify
from verify.cli import main

ROWS = np.array([[1.0, 0.0], [0.0, -2.0]])


@pytest.fixture(scope="module")
def result():
    bunch = SimpleNamespace(data=ROWS, target=np.array([1, 0]), feature_names=["a", "b"])
    return verify.check_tail("u", data=bunch, digits=6)


def test_the_geometry_of_two_orthogonal_points(result):
    """ŵ = (1, 1/2), and the dual weights are 1 and 1/4."""
    assert result.w_hat == pytest.approx([1, 0.5])
    assert result.gamma == pytest.approx(2 / math.sqrt(5))
    assert result.kappa == pytest.approx(0.2 * math.log(4))


def test_the_max_margin_is_in_the_norm_of_the_gap():
    """The weights (1, 1/2) have the 1-norm 3/2."""
    found = verify.simulate("u", data=(ROWS, [1, 0]), norm="l1", until=10)
    assert found.gamma == pytest.approx(2 / 3)


def test_a_derivation_has_no_geometry():
    derived = verify.derive("u")
    assert (derived.gamma, derived.kappa, derived.w_hat) == (None, None, None)


def test_the_frame_is_the_trajectory_file(result, tmp_path):
    pandas = pytest.importorskip("pandas")
    stored = pandas.read_csv(result.save(tmp_path).with_name("trajectory.csv"))
    frame = result.frame()
    for name in ("log_t", "margin_gap", "w_1"):
        assert frame[name].to_numpy() == pytest.approx(stored[name].to_numpy(), nan_ok=True)


def test_printing_shows_the_answer(result):
    assert "reaches the max margin, 0.894427" in " ".join(str(result).split())


def test_the_help_groups_the_options(capsys):
    assert main(["tail", "--help"]) == 0
    sections = {x.split(":")[0]: x for x in capsys.readouterr().out.split("\n\n")}
    assert "--classes" in sections["Data"]
    assert "--momentum" in sections["Optimizer"]
    assert "--claim" in sections["Questions"]
