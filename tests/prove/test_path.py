"""Lemmas 1 and 2, on poor paths whose true errors and defects are computed directly."""

import mpmath as mp
import pytest
from flint import arb, arb_poly, arb_series

from asymptotics.numerics.precision import precision, to_mpf
from asymptotics.prove import path
from asymptotics.prove.certificate import MOST_STEPS, PathPiece, ProposedPath, RealSteps
from asymptotics.prove.path import Arrival, Defect, follow
from tests.prove.helpers import (
    balls,
    between,
    dot,
    holds,
    near,
    number,
    refused,
    spans,
    system,
    vector,
)

ROWS, EXPONENTIAL = [["1", "1/2"], ["-1/4", "2"]], [("1", "1", "0")]
POOR = [["2", "1/2", "1/8"], ["1", "-1/4", "1/16"]]
PLACES = [-1, -0.75, 0, 0.5, 1]


def force(w, f=lambda u: mp.log(1 + mp.exp(u))):
    """−∇L."""
    return sum((mp.exp(-f(dot(x, w))) * x for x in map(vector, ROWS)), mp.zeros(2, 1))


def poor(s):
    return mp.matrix([mp.polyval(list(map(number, entry))[::-1], s) for entry in POOR])


def defect(trained, order, z=POOR, origin=0, resolution="1e-60"):
    polynomials = [arb_poly([arb(number(c)) for c in entry]) for entry in z]
    return Defect(trained, polynomials, arb(origin), order, arb(resolution))


def followed(trained, *segments, unit="2", resolution="1e-9"):
    return follow(trained, ProposedPath(unit, resolution, list(segments)), lambda: None)


def distance(arrival, w):
    return mp.norm(mp.matrix(list(map(to_mpf, arrival.w.entries()))) - w)


def test_real_steps_keep_their_rounding():
    w = vector(["1/3", "-1/7"])
    with precision(24):
        arrival = followed(system(ROWS, step="3/10", start=["1/3", "-1/7"]), RealSteps(9))
    for _ in range(9):
        w += number("3/10") * force(w)
    assert arrival.time == 9
    assert 1e-12 < distance(arrival, w) < arrival.error < 1e-4


def test_a_long_step_enlarges_the_error():
    trained = system([["2"]], EXPONENTIAL, step="3")
    arrival = path._step(trained, Arrival(arb(4), balls([0.25]), arb(0.125)))
    assert near(arrival.error, 0.125 * (3 * 4 * mp.exp(-0.25) - 1))


@pytest.mark.parametrize("step", [None, "3/10"])
def test_the_defect_is_its_chebyshev_sum(step):
    low, high, count = mp.mpf(3), mp.mpf(3.5), 12

    def true_defect(s):
        if step is None:
            velocity = (poor(s - 4 + 1) - poor(s - 4 - 1)) / 2  # exact for a quadratic
            return velocity - mp.exp(s) * force(poor(s - 4))
        moved = poor(mp.log(mp.exp(s) + 1) - 4) - poor(s - 4)
        return mp.exp(s) * (moved - number(step) * force(poor(s - 4)))

    angles = [mp.pi * (k + 0.5) / count for k in range(count)]
    values = [true_defect((low + high + (high - low) * mp.cos(a)) / 2) for a in angles]
    sums = [
        sum(
            abs(sum(v[i] * mp.cos(j * a) for v, a in zip(values, angles, strict=True)))
            * (2 if j else 1)
            for j in range(count)
        )
        / count
        for i in range(2)
    ]
    duration = high - low + (mp.exp(-low) if step else 0)
    added, width, margins = defect(system(ROWS, step=step), 12, origin=4).over(arb(3), arb(3.5))
    assert near(added, duration * mp.norm(sums))
    assert width < 1e-7
    for row, margin in zip(ROWS, margins, strict=True):
        assert all(holds(margin, dot(vector(row), poor(s - 4))) for s in (low, 3.25, high))


@pytest.mark.parametrize(("low", "count"), [(7, 1), (4, 2), (2.5, 3)])
def test_the_remainder_of_a_difference(low, count):
    """With z = (s − 1)², the q_j come from differentiating log(T)² itself."""

    def z(time):
        return (mp.log(time) - 1) ** 2

    time = mp.exp(low)
    ahead = mp.exp(low + 1 / time)
    q = [t ** (count + 1) * mp.diff(z, t, count + 1) for t in (time, ahead)]
    rest = max(map(abs, q)) / time**count / mp.factorial(count + 1)
    taylor = time * sum(mp.taylor(z, time, count)[1:])
    (model,) = defect(system(step="1"), 2, [["0", "0", "1"]], 1)._velocity(arb(low), arb(low))
    assert spans(model(arb(0)), taylor - rest, taylor + rest)
    assert holds(model(arb(0)), time * (z(time + 1) - z(time)))


def test_a_composition_has_lagranges_remainder():
    model = defect(system(), 3)._composed(arb_series.exp, arb_poly([0, 0.5]))
    rest = mp.exp(0.5) / 8 / 6
    assert spans(model[0], 1 - rest, 1 + rest, within=0.2)
    assert all(holds(model(arb(x)), mp.exp(mp.mpf(x) / 2)) for x in PLACES)


@pytest.mark.parametrize("short", [3, 4])
def test_a_series_that_loses_terms_is_refused(short):
    def function(series):
        return arb_series([1], series.prec - (series.prec == short))

    with refused("lost terms"):
        defect(system(), 3)._composed(function, arb_poly([0, 1]))


def test_a_shortened_model_keeps_what_it_drops():
    model = defect(system(), 2)._shortened(arb_poly([1, 2, -3, 4]))
    assert model.degree() == 1
    assert spans(model(arb(1)), -4, 10)
    assert spans(path._range(arb_poly([1, 2, -3])), -4, 6)


@pytest.mark.parametrize("order", [2, 8])
@pytest.mark.parametrize("centre", [-3, 2, 2.25, 5])
@pytest.mark.parametrize("negligible", [0, 1e9])
def test_a_weight_below_across_and_above_the_junction(order, centre, negligible):
    trained = system(tail=[("1/4", "2", "0")], junction="2")
    level, margin = arb_poly([1, 0.25]), arb_poly([centre, -0.5])
    span = between(centre - 0.5, centre + 0.5)
    model = defect(trained, order)._weight(level, margin, span, arb(negligible))
    for x in map(mp.mpf, PLACES):
        assert holds(model(arb(x)), mp.exp(1 + x / 4 - max(centre - x / 2, 2) ** 2 / 4))


@pytest.mark.parametrize(("negligible", "exponent"), [(1, -5.5), (0.002, -7.5)])
def test_a_tiny_weight_is_an_interval_from_zero(negligible, exponent):
    """exp(2 + x − (10 + 3x/2)), bounded from its two ranges or from the model of the exponent."""
    weight = defect(system(tail=EXPONENTIAL), 4)._weight
    model = weight(arb_poly([2, 1]), arb_poly([10, 1.5]), between(8.5, 11.5), arb(negligible))
    assert spans(model[0], 0, mp.exp(exponent))


def test_a_poor_path_of_the_flow():
    """w = log(1 + t), and z = 1 + (s − 3)/2. The defect 1/2 − exp(s − z) has one sign."""
    arrival = followed(system(tail=EXPONENTIAL), PathPiece("3", [["1", "0.5"]]))
    jump, start = abs(1 + (mp.log(2) - 3) / 2), mp.log(2)
    assert holds(arrival.time, mp.exp(3) - 2)
    assert near(arrival.w[0, 0], 1)
    assert distance(arrival, mp.matrix([mp.log(mp.exp(3) - 1)])) < arrival.error
    assert near(arrival.error, jump + (3 - start) * (mp.exp(2) - 0.5), 1e-6)


def test_a_poor_path_of_steps():
    """The error is carried in, and the defect is largest at the last step, from t = 18."""
    trained = system(tail=EXPONENTIAL, step="1/10")
    piece, at = PathPiece("3", [["0.5"]]), Arrival(arb(4), balls([0.25]), arb(0.125))
    proposed = ProposedPath("2", "1e-9", [piece])
    arrival = path._across(trained, proposed, piece, at, iter(range(9)), lambda: None)
    assert arrival.time == 19
    summed = (mp.log(20) - mp.log(6) + number("1/6")) * 20 * mp.exp(-0.5) / 10
    assert near(arrival.error, 0.125 + 0.25 + summed, 1e-6)


def test_a_piece_ends_at_the_next_whole_step():
    trained, piece = system(tail=EXPONENTIAL, step="1/10"), PathPiece("3", [["1", "0.4"]])
    arrival, w = followed(trained, RealSteps(10), piece), mp.mpf(0)
    for _ in range(19):
        w += mp.exp(-w) / 10
    assert near(arrival.w[0, 0], 1 + 0.4 * (mp.log(21) - 3))
    assert distance(arrival, mp.matrix([w])) < arrival.error


def test_halved_intervals_cover_the_piece_in_order(monkeypatch):
    seen = []

    def over(self, low, high):
        wide = high - low > 0.3
        seen.extend([] if wide else [to_mpf(low), to_mpf(high)])
        return arb(1), arb(int(wide)), []

    monkeypatch.setattr(Defect, "over", over)
    assert near(followed(system(), PathPiece("2", [["0"]]), unit="1").error, 8)
    assert [round(float(s), 9) for s in seen] == [k / 4 for j in range(8) for k in (j, j + 1)]


@pytest.mark.parametrize(("carried", "added"), [(0.3, 0.3), (0.3, 0.5), (0.5, 0.3)])
def test_a_piece_must_not_expand_with_the_error_at_its_end(carried, added, monkeypatch):
    """At the margin 0, with η = 1, the factor is 1 until the error reaches log 2."""
    monkeypatch.setattr(Defect, "over", lambda *_: (arb(added), arb(0), [arb(0)]))
    trained, piece = system(tail=EXPONENTIAL, step="1"), PathPiece("3", [[str(carried)]])
    if carried + added < mp.log(2):
        assert near(followed(trained, piece).error, carried + added)
    else:
        with refused("too long for the curvature"):
            followed(trained, piece)


def test_an_error_with_no_bound(monkeypatch):
    with refused("no bound"):
        followed(system(tail=EXPONENTIAL, step="1", start=["-1e999"]), RealSteps(1))
    calls = []
    monkeypatch.setattr(Defect, "over", lambda *_: calls.append(1) or (arb.nan(), arb.nan(), []))
    with refused("no bound"):
        followed(system(), PathPiece("3", [["0"]]))
    assert len(calls) == path.MOST_HALVINGS + 1


def test_the_work_is_limited(monkeypatch):
    def pause():
        pytest.fail("a step was taken")

    with refused("too many real steps"):
        follow(system(ROWS, step="1"), ProposedPath("1", "1", [RealSteps(MOST_STEPS)]), pause)
    monkeypatch.setattr(path, "MOST_INTERVALS", 1)
    with refused("too many intervals"):
        followed(system(), PathPiece("1", [["0"]]), PathPiece("2", [["0"]]))


def test_malformed_paths():
    with refused("takes no steps"):
        followed(system(), RealSteps(1))
    with refused("unit of time"):
        followed(system(), unit="0")
    with refused("wrong number of entries"):
        followed(system(), PathPiece("3", [["0"], ["0"]]))
    with refused("ends before it begins"):
        followed(system(), PathPiece("0.5", [["0"]]))
