"""Lemmas 4 to 8. Each bound is compared with its lemma's formula at one g, where the inputs are
points; and whole regions are compared with the dynamics at sampled g, y and ρ."""

import random

import mpmath as mp
import numpy as np
import pytest
from flint import arb

from asymptotics.numerics.precision import to_mpf
from asymptotics.prove.terms import Tracked
from asymptotics.prove.trap import Region, Supports
from tests.prove.helpers import (
    ROWS,
    THREE_HALVES,
    W_HAT,
    ball,
    balls,
    between,
    dot,
    ends,
    holds,
    near,
    number,
    refused,
    spans,
    system,
    text,
    vector,
    w_tilde,
)

G, R, D, STEP, RHO = 20, 0.25, 0.125, "1/4", [0, 0, 1.5]
XI, REST, Z, THETA, OTHER = 21, -0.125, [-0.5, 2.5], 1.25, 0.0625
EVEN = [["2", "3", "0"], ["2", "-3", "0"], ["4", "1", "2"]]
"""Both supports have α = 1/8, and λ = 1."""


def power(u):
    return mp.mpf(u) ** 1.5 / 2


def slope(u):
    return 3 * mp.sqrt(u) / 4


def bend(u):
    return 3 / mp.sqrt(u) / 8


def epsilon(u):
    return bend(u) / slope(u) ** 2


def norms(rows=ROWS):
    return [mp.norm(vector(row)) for row in rows]


def supports(rows=ROWS, tail=THREE_HALVES, step=STEP, junction="1"):
    trained = system(rows, tail, step, junction)
    if rows[0] == EVEN[0]:
        return Supports(trained, ["1/2", "0", "0"], [text(mp.log(8) / 2), "0", "0"])
    return Supports(trained, W_HAT, list(map(text, w_tilde())))


def point(value):
    return Tracked(arb(G), ball(value), ball(value))


def region(since=G, radius=R, rho=RHO, rho_radius=D, across=None, **options):
    return Region(supports(**options), arb(since), arb(radius), balls(rho), arb(rho_radius), across)


def given(made, **bounds):
    """The region at the one g of `since`, with these bounds in place of its own."""
    vars(made).update({"g": Tracked(made.since, made.since, made.since)} | bounds)
    return made


@pytest.fixture
def at_points(monkeypatch):
    monkeypatch.setattr(Tracked, "decay", lambda self: (0 - self).exp())

    def make(**options):
        inputs = {"xi": point(XI), "rest": point(REST), "other_weight": point(OTHER)}
        return given(region(**options), z=list(map(point, Z)), theta=arb(THETA), **inputs)

    return make


def lemma_5(rows=ROWS, discrete=True):
    """The table, at those points."""
    h, eps, x = 1 / slope(G), epsilon(G), norms(rows)
    betas = [h**2 * z**2 * bend(XI) / 2 for z in Z]
    weights = [mp.exp(-z - beta) for z, beta in zip(Z, betas, strict=True)]
    own, others = mp.fdot(weights, x[:2]), OTHER * sum(x[2:])
    gradient = own * mp.exp(abs(REST)) + others
    shift = 4 * max(x) * gradient / (h * mp.exp(power(G)) / number(STEP)) if discrete else 0
    errors = [mp.exp(-Z[n]) * abs((1 - eps) * mp.exp(-betas[n]) - 1) for n in range(2)]
    slow = mp.fdot(errors, x[:2]) + abs(eps) * (mp.norm(w_tilde()) + R)

    def fast(shift):
        c = shift * h * slope(XI) + abs(REST)
        return (1 - eps) * (c * mp.exp(c) * own + others)

    return weights, gradient, shift, fast, slow


def least_eigenvalue(y):
    gram = sum((mp.exp(-dot(x, y)) * x * x.T for x in map(vector, ROWS[:2])), mp.zeros(3))
    return min(mp.eigsy(gram[:2, :2])[0])


def test_the_supports():
    s = supports()
    assert (s.inside, s.outside, s.uniform) == ([0, 1], [2, 3], False)
    assert supports(EVEN).uniform
    assert near(s.gamma, 1 / mp.norm(vector(W_HAT)))
    assert near(s.longest, norms()[1])
    assert near(s.reach, 3)
    assert 0.99 < s.eigenvalue / ball(least_eigenvalue(w_tilde())) < 1
    assert all(near(z, dot(vector(x), w_tilde())) for z, x in zip(s.z, ROWS, strict=True))
    assert near(s.log_t(arb(G)), mp.log(mp.exp(power(G)) / slope(G) / number(STEP)))


def test_the_part_of_the_start_that_the_supports_cannot_move():
    s = Supports(system([["1", "1"]], start=["3", "1"]), ["1/2", "1/2"], ["0.35", "0.35"])
    assert s.off_start.entries() == [1, -1]


def test_the_eigenvalue_is_that_on_the_span():
    """With these weights the Gram matrix is 12·I on the span, and 0 off it."""
    rows = [["1", "0", "0"], ["0", "1", "0"]]
    s = Supports(system(rows), ["1", "1", "0"], ["0", "0", "0"])
    assert 0.95 < s._least_eigenvalue([arb(12), arb(12)]) / 12 < 1


@pytest.mark.parametrize("offset", [0.01, 0.06])
def test_a_poor_guess_of_w_tilde(offset):
    guess = w_tilde() + mp.matrix([offset, 0, 0])
    pushed = sum((mp.exp(-dot(x, guess)) * x for x in map(vector, ROWS[:2])), -vector(W_HAT))
    d = 4 * mp.norm(pushed) / least_eigenvalue(guess)
    texts = [*map(text, guess[:2, 0]), "7"]
    if d * norms()[1] > 1:
        with refused("not near"):
            Supports(system(ROWS), W_HAT, texts)
        return
    s = Supports(system(ROWS), W_HAT, texts)
    for entry, centre, true in zip(s.w_tilde.entries(), guess, w_tilde(), strict=True):
        assert spans(entry, centre - d, centre + d, within=0.01)
        assert holds(entry, true)


@pytest.mark.parametrize(
    ("w_hat", "guess", "reason"),
    [
        (["1/2", "1/3"], "0", "wrong length"),
        (["1", "2/3", "0"], "0", "least margin"),
        (["1/2", "1/3", "1/10"], "0", "not in the span"),
        (W_HAT, "1e30", "too near to dependent"),
    ],
)
def test_a_wrong_solution(w_hat, guess, reason):
    with refused(reason):
        Supports(system(ROWS), w_hat, [guess] * 3)


def test_a_solution_with_a_negative_multiplier():
    with refused("not near"):
        Supports(system([["1", "1"], ["1", "2"]]), ["1", "0"], ["-1", "1"])


def test_the_clock():
    made = given(region())
    assert near(made.h.range, 1 / slope(G))
    assert near(made.epsilon.range, epsilon(G))
    assert near(made.log_t.range, mp.log(mp.exp(power(G)) / slope(G) / number(STEP)))


def test_the_margins_of_the_supports():
    made, reach = given(region()), []
    for z, x in zip(made.z, map(vector, ROWS), strict=False):
        centre, radius = dot(x, w_tilde()), mp.norm(x) * R
        assert spans(z.range, centre - radius, centre + radius)
        assert near(z.limit, centre)
        reach.append((centre + radius + 1) / slope(G))
    assert spans(made.xi.range, G - max(reach), G + max(reach))


def test_the_margins_must_be_large():
    least = G - (dot(vector(ROWS[1]), w_tilde()) + norms()[1] * R + 1) / slope(G)
    assert region(junction=text(least - 0.01)).xi
    with refused("too small"):
        assert region(junction=text(least + 0.01)).xi
    assert region(6.6, tail="logistic", junction=None).xi
    with refused("too small"):
        assert region(6.4, tail="logistic", junction=None).xi


def test_epsilon_must_be_small_at_g_and_at_the_margins():
    """For P = √u it is −1/√u."""
    options = {"tail": [("1", "1/2", "0")]}
    assert region(4.1, **options).epsilon
    with refused("not yet small"):
        assert region(3.9, **options).epsilon
    made = given(region(**options), h=point(16.5), z=[point(0)])
    with refused("not yet small"):
        assert made.xi


def test_the_rest():
    made = region(tail="logistic", junction=None)
    bound = mp.exp(-(G - dot(vector(ROWS[1]), w_tilde()) - norms()[1] * R - 1))
    assert spans(made.rest.bounded().range, -bound, bound)
    assert region().rest.range.is_zero()


@pytest.mark.parametrize(("radius", "rho"), [(R, 1.5), (R, -1.5), (0.01, 1.5)])
def test_theta(radius, rho):
    x, centre = vector(ROWS[3]), [0, 0, rho]
    inside = min(dot(x, w_tilde()) - mp.norm(x) * radius - 1, 0) / slope(G)
    off = min(-rho - mp.norm(x) * D, 0)
    assert near(region(radius=radius, rho=centre).theta, 1.25 + (inside + off) / G)


def test_theta_is_capped_and_above_the_supports():
    assert near(region(rows=ROWS[:3]).theta, 1.4)
    with refused("still too near"):
        assert region(rho=[0, 0, 4]).theta


def test_the_weight_of_the_other_rows(at_points):
    made = at_points()
    del vars(made)["other_weight"]
    bounds = [mp.exp(-slope(u) * (THETA - 1) * G + abs(REST)) for u in (THETA * G, G)]
    assert spans(made.other_weight.range, *bounds)
    assert region(rows=ROWS[:2]).other_weight.range.is_zero()


@pytest.mark.parametrize("step", [None, STEP])
def test_the_table_of_lemma_5(at_points, step):
    made = at_points(step=step)
    weights, gradient, shift, fast, slow = lemma_5(discrete=bool(step))
    assert all(near(w.range, value) for w, value in zip(made.weights, weights, strict=True))
    assert near(made.gradient, gradient)
    assert near(made.shift.range, shift)
    vars(made)["shift"] = point(0.375)
    assert near(made.fast_push.range, fast(0.375))
    assert near(made.push, slow + fast(0.375))
    assert near(made.pull, to_mpf(made.supports.eigenvalue) * mp.exp(-norms()[1] * R))
    assert near(made.drift, G**2 * (1 - epsilon(G)) * OTHER * 3 / G)


def test_a_step_must_move_no_margin_by_h(at_points):
    _, gradient, shift, _, _ = lemma_5()
    assert given(at_points(), gradient=ball(0.99 * gradient / shift)).shift
    with refused("too far"):
        assert given(at_points(), gradient=ball(1.01 * gradient / shift)).shift


@pytest.mark.parametrize("push", [0.01, 5])
def test_a_stage(at_points, push):
    made = given(at_points(), push=arb(push), pull=arb(0.375))
    later = made.narrowed(arb(21), arb(22))
    bound = push / 0.375 + R * mp.exp(-0.375 * (power(22) - power(21)))
    assert near(later.radius, min(bound, R))
    assert (later.since, later.across) == (22, None)
    with refused("do not increase"):
        made.narrowed(arb(21), arb(21))


def test_every_stage_keeps_the_gradient_of_the_entry():
    first = region(400)
    last = first.narrowed(arb(400), arb(500)).narrowed(arb(500), arb(600))
    assert last.radius < R / 10
    assert last.gradient == first.gradient


def test_lemma_7(at_points):
    made, h = given(at_points(rows=EVEN), fast_push=point(0.001)), 1 / slope(G)
    vars(made.supports)["eigenvalue"] = arb(0.75)
    nu = (1 - epsilon(G)) * h * slope(XI) * min(lemma_5(EVEN)[0]) * 0.75 * 8 - h / G
    first = 21 / slope(21) * R
    bound = G * h * 0.001 / nu + first * mp.exp(-nu * (power(22) - power(21)))
    assert near(made.narrowed(arb(21), arb(22)).across, bound)
    assert given(made, weights=[point(0.001)]).narrowed(arb(21), arb(22)).across is None


def wide(low, high):
    return Tracked(arb(G), between(low, high), between(low, high))


def test_a_negative_epsilon_pushes_too(at_points):
    made = given(at_points(), epsilon=point(-0.25), bends=[point(0)] * 2, fast_push=wide(0, 1))
    slow = mp.fdot([mp.exp(-z) / 4 for z in Z], norms()[:2]) + (mp.norm(w_tilde()) + R) / 4
    assert near(made.push, slow + 1)


def test_each_bound_takes_the_worse_end_of_its_inputs(at_points):
    assert near(
        given(at_points(), other_force=wide(0, OTHER * sum(norms()[2:]))).gradient, lemma_5()[1]
    )
    with refused("too far"):
        assert given(at_points(), log_t=wide(0, 99)).shift
    made = region()
    made.supports.eigenvalue, made.supports.z[3] = between(1, 2), between(-3, 0)
    assert near(made.pull, mp.exp(-norms()[1] * R))
    inside, off = (-3 - norms()[3] * R - 1) / slope(G), -RHO[2] - norms()[3] * D
    assert near(made.theta, 1.25 + (inside + off) / G)
    made = given(region(between(10, 20)), g=point(1), epsilon=point(0), other_weight=point(1))
    assert near(made.drift, 0.3)


def test_a_stage_takes_the_worse_end_of_its_inputs(at_points):
    made, h = at_points(rows=EVEN, radius=between(R / 2, R)), 1 / slope(G)
    vars(made.supports)["eigenvalue"] = arb(1)
    given(made, push=arb(0), pull=arb(1), fast_push=wide(0, 0.5), slope_ratio=wide(0.5, 1))
    later = given(made, weights=[wide(0.125, 1)] * 2).narrowed(arb(21), arb(22))
    nu, elapsed = (1 - epsilon(G)) * 0.5 * 0.125 * 8 - h / G, power(22) - power(21)
    assert near(later.radius, R * mp.exp(-elapsed))
    assert near(later.across, G * h * 0.5 / nu + 21 / slope(21) * R * mp.exp(-nu * elapsed))


def geometry(w, rows=ROWS, w_hat=W_HAT):
    w_hat = vector(w_hat)
    return {
        "margin_gap": 1 / mp.norm(w_hat) - min(dot(vector(x), w) for x in rows) / mp.norm(w),
        "angle": mp.acos(dot(w, w_hat) / mp.norm(w) / mp.norm(w_hat)),
        "norm": mp.norm(w),
    }


def test_the_quantities_at_a_point(at_points):
    true = geometry(G * vector(W_HAT) + w_tilde() / slope(G) + mp.matrix(RHO))
    found = at_points(radius=0, rho_radius=0).quantities
    assert near(found["margin_gap"].range, true["margin_gap"])
    assert near(found["norm"].range, true["norm"])
    tau = mp.tan(true["angle"])
    assert spans(found["angle"].range, tau / (1 + tau**2), tau)

    def factor(u):
        return mp.exp(-REST) / (1 + epsilon(u)) * slope(G) / slope(u)

    total = sum(lemma_5()[0]) * factor(XI) + 2 * OTHER * factor(THETA * G)
    assert near(found["t*loss"].range, total / slope(G) ** 2 / number(STEP))


def test_the_widths_of_the_quantities(at_points):
    """At so large a g, each is its leading term."""
    g, w_hat, radius = 10**12, vector(W_HAT), 0.0625
    gamma, h = 1 / mp.norm(w_hat), 1 / slope(g)
    mean = gamma**2 * dot(w_hat, w_tilde())
    kappa, sideways = mean - dot(vector(ROWS[0]), w_tilde()), mp.norm(w_tilde() - mean * w_hat)

    def agrees(x, centre, radius):
        return abs(x.mid() - ball(centre)) < ball(radius / 1e5) and near(x.rad(), radius, 1e-5)

    found = at_points(since=g, radius=radius, rho=[0, 0, 0], rho_radius=0).quantities
    assert agrees(found["margin_gap"].range / ball(gamma * h / g), kappa, norms()[1] * radius)
    assert agrees(found["angle"].range / ball(gamma * h / g), sideways, radius)
    assert agrees((found["norm"].range * ball(gamma) - g) / ball(h), mean, gamma * radius)
    assert agrees(at_points(since=g).quantities["angle"].range / ball(gamma / g), RHO[2], D)

    options = {"rho": [0, 0, 0], "rho_radius": 0, "rows": EVEN[:2]}
    found = region(g, across=arb(3), **options).quantities
    for name, most in (("angle", 2 * 3), ("margin_gap", 2 * 3 * mp.sqrt(13))):
        assert found[name].order == (-2, 0)
        assert found[name].limit.is_zero()
        assert agrees(found[name].range, most / 2, most / 2)


LOSSES = {
    "logistic": (
        {"tail": "logistic", "junction": None},
        (lambda u: u, lambda u: 1, lambda u: 0),
        (lambda u: u + mp.log1p(mp.exp(-u)), lambda u: mp.log1p(mp.exp(-u))),
    ),
    "root": (
        {"tail": [("8", "1/2", "0")]},
        (lambda u: 8 * mp.sqrt(u), lambda u: 4 / mp.sqrt(u), lambda u: -2 / u**1.5),
        (lambda u: 8 * mp.sqrt(u), lambda u: (8 * mp.sqrt(u) + 1) * mp.exp(-8 * mp.sqrt(u)) / 32),
    ),
    "square": (
        {"tail": [("1/64", "2", "0")]},
        (lambda u: u**2 / 64, lambda u: u / 32, lambda u: number("1/32")),
        (lambda u: u**2 / 64, lambda u: 4 * mp.sqrt(mp.pi) * mp.erfc(u / 8)),
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_a_region_holds_for_the_flow_on_its_edge(name):
    options, (p, p1, p2), (f, loss) = LOSSES[name]
    made, rng = region(100, step=None, **options), random.Random(1)
    rows, w_hat = list(map(vector, ROWS)), vector(W_HAT)
    for g in map(mp.mpf, [100] * 8 + [130, 1000, 10**5]):
        turn, h, eps = rng.uniform(0, 7), 1 / p1(g), p2(g) / p1(g) ** 2
        delta = R * mp.matrix([mp.cos(turn), mp.sin(turn), 0])
        w = g * w_hat + h * (w_tilde() + delta) + mp.matrix([0, 0, RHO[2] + rng.choice([-D, D])])
        force = sum((mp.exp(p(g) - f(dot(x, w))) * x for x in rows), mp.zeros(3, 1)) * (1 - eps)
        speed = force - w_hat + eps * (w_tilde() + delta)
        assert dot(delta, speed) / R < ends(made.push - made.pull * R)[1]
        assert g**2 * abs(force[2]) < ends(made.drift * 100)[1]
        late_loss = h * mp.exp(p(g)) * sum(loss(dot(x, w)) for x in rows)
        for quantity, value in (geometry(w) | {"t*loss": late_loss}).items():
            found = made.quantities[quantity]
            assert holds(found.range, value / g ** number(str(found.order[0])))


@pytest.mark.parametrize(("rows", "w_hat"), [(ROWS[:2], W_HAT), (EVEN[:2], ["1/2", "0", "0"])])
def test_real_steps_stay_within_a_later_stage(rows, w_hat):
    """For the exponential loss g = log t, and y = w − g·ŵ."""
    options = {"rows": rows, "tail": [("1", "1", "0")], "step": "1", "junction": None}
    made = region(8, 0.125, [0, 0, 0], 0, **options)
    assert made.pull * 0.125 > made.push
    later = made.narrowed(arb(8), arb(9))
    centre = list(map(to_mpf, made.supports.w_tilde.entries()))
    x, time = np.array([list(vector(row)) for row in rows], float), 2981
    w = mp.log(time) * vector(w_hat) + mp.matrix(centre) + mp.matrix([0.07, -0.1, 0])
    w = np.array(list(w), float)
    for _ in range(time, 8104):
        w += np.exp(-x @ w) @ x
    w, g = mp.matrix(w.tolist()), mp.log(8104)
    assert mp.norm(w - g * vector(w_hat) - mp.matrix(centre)) < ends(later.radius)[0] < 0.11
    assert (later.across is None) == (rows != EVEN[:2])
    for quantity, value in geometry(w, rows, w_hat).items():
        found = later.quantities[quantity]
        assert holds(found.range, value / g ** int(found.order[0]))
