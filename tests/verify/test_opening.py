"""The derivation and the table of rates with which a check opens."""

import re

import pytest

import verify


def summary(**options):
    return str(verify.check_tail("u", data="two-point", digits=6, **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "gamma", "gap"),
    [
        ({"depth": 2}, 2 / 5**0.5, "margin gap"),
        ({"norm": "l1"}, 2 / 5**0.5, "l2 gap"),
        ({"optimizer": "mirror"}, (1 + 1 / 8) ** (-1 / 3), "(l3) margin gap"),
    ],
)
def test_the_table_has_the_margin_from_which_its_gap_is_measured(options, gamma, gap):
    """In every norm the shortest w is (1, 1/2)."""
    row = re.search(r"two-point ([\d.]+) (.*? gap)", " ".join(summary(**options).split()))
    assert (float(row[1]), row[2]) == (pytest.approx(gamma, rel=1e-5), gap)


def test_under_a_schedule_the_growth_is_in_the_time_of_the_flow():
    said = " ".join(summary(schedule="1/sqrt(t+1)").split())
    assert "dg/dτ = exp(-g), in the flow's time τ. With s = log τ, g ~ s." in said
