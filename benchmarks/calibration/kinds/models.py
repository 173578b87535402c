"""Smooth homogeneous models whose limit is known without running them.

A diagonal network of depth 2 reaches the ℓ1 max margin of the columns that it does not start at
zero. With p the dual solution, a is the largest |Σ pₙxₙ|/γ in a column that the solution leaves
out. The gap is then γκ/(g f′) + C·g^(a−1), where g f′ ~ ν·log t and g ~ (log t)^(1/ν).
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.optimize import linprog, minimize

from benchmarks.calibration import tails
from benchmarks.calibration.claims import law_and_mutants, value_and_mutants
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import Law, in_log_t
from benchmarks.calibration.problem import Problem, flow_options
from benchmarks.calibration.solvers import max_margin

TAILS = (tails.LOGISTIC, tails.EXPONENTIAL, tails.SQUARE, tails.SQUARE_ROOT, tails.THREE_HALVES)
FAST_TAILS = tuple(tail for tail in TAILS if tail.nu >= 1)
CLEAR = 1e-4
"""A weight, an entry or a margin's excess is above this or is zero."""
LARGEST_EIGENVALUE = 0.97
TIMEOUT = 30


@dataclass(frozen=True)
class Vertex:
    """The one solution of a linear program."""

    gamma: float
    w: np.ndarray
    p: np.ndarray
    eigenvalue: float


def l1_margin(x: np.ndarray) -> Vertex | None:
    """None if it or its dual is not clearly unique, or it uses every column."""
    n, d = x.shape
    found = linprog(np.ones(2 * d), -np.hstack([x, -x]), -np.ones(n))
    if not found.success or found.fun > 20:
        return None
    gamma, w, p = 1 / found.fun, found.x[:d] - found.x[d:], -found.ineqlin.marginals / found.fun
    live, held = np.abs(w) > CLEAR, p > CLEAR
    if live.all() or live.sum() != held.sum() or (x @ w)[~held].min(initial=2) < 1 + 100 * CLEAR:
        return None
    eigenvalue = float(np.abs(p @ x)[~live].max() / gamma)
    return Vertex(gamma, w, p, eigenvalue) if eigenvalue < LARGEST_EIGENVALUE else None


def kappa_of(p: np.ndarray, weights: np.ndarray | float = 1) -> float:
    held = p > CLEAR
    logs = np.log((p / weights)[held])
    return float(p[held] @ (logs.max() - logs))


def gap_law(tail: tails.PowerTail, exponent: float, gamma: float = 0, kappa: float = 0) -> Law:
    """`exponent` is that of 1/g in the term from the eigenvalue."""
    power = Fraction(f"{float(exponent / tail.nu):.10g}")
    if kappa > CLEAR and power > 1:
        return in_log_t("limit_gap", gamma * kappa / tail.nu, -1)
    return in_log_t("limit_gap", None, -power)


def _rows(draw: Draw, n: int, d: int) -> np.ndarray:
    """Tenths, on one side of a plane."""
    x = np.array([[draw.integer(-20, 20) for _ in range(d)] for _ in range(n)]) / 10
    normal = [draw.uniform(-1, 1) for _ in range(d)]
    return x * np.where(x @ normal < 0, -1, 1)[:, None]


def _with_vertex(
    draw: Draw, change: Callable[[np.ndarray, Vertex], np.ndarray] = lambda x, _: x
) -> tuple[np.ndarray, Vertex]:
    for _ in draw.attempts():
        x = _rows(draw, draw.integer(2, 6), draw.integer(2, 5))
        if (first := l1_margin(x)) and (vertex := l1_margin(x := change(x, first))):
            return x, vertex
    raise AssertionError


def _problem(draw, tail, x, options, law=None, limit=None, labels=None) -> Problem:
    sign, limit = draw.choice([1, -1]), limit or {}
    claims = law_and_mutants(law, sign) if law else []
    if "gamma" in limit:
        claims += value_and_mutants("normalized_margin", limit["gamma"], sign)
    rows = [[Fraction(repr(entry)) for entry in row] for row in x.tolist()]
    options = {**flow_options(draw), "timeout": TIMEOUT, **options}
    return Problem(tail, rows, options, claims, law, labels=labels, limit=limit)


def _diagonal(draw, x, vertex, weights=None, kind="global", **options) -> Problem:
    tail, kappa = draw.choice(TAILS), kappa_of(vertex.p, 1 if weights is None else weights)
    law = gap_law(tail, 1 - vertex.eigenvalue, vertex.gamma, kappa)
    limit = {"kind": kind, "gamma": vertex.gamma, "kappa": kappa}
    limit |= {"eigenvalue": vertex.eigenvalue} if kind == "global" else {}
    return _problem(draw, tail, x, {"model": "diagonal", **options}, law, limit)


def diagonal(draw: Draw) -> Problem:
    x, vertex = _with_vertex(draw)
    if not draw.one_in(3):
        return _diagonal(draw, x, vertex, init_scale=draw.choice(["0.01", "0.3", "1", "5"]))
    weights = np.array([draw.integer(1, 9) for _ in x])
    return _diagonal(draw, x, vertex, weights, sample_weight=list(map(Fraction, weights.tolist())))


def near_eigenvalues(draw: Draw) -> Problem:
    """One more column, whose eigenvalue is a little above or below the largest."""

    def with_column(x: np.ndarray, vertex: Vertex) -> np.ndarray:
        column = np.array([draw.uniform(-1, 1) for _ in x])
        wanted = vertex.eigenvalue + draw.choice([-1, 1]) * 10 ** draw.uniform(-4, -1)
        return np.c_[x, (column + wanted * vertex.gamma - vertex.p @ column).round(6)]

    return _diagonal(draw, *_with_vertex(draw, with_column))


def _start_with(x: np.ndarray, vertex: Vertex, size: str) -> dict:
    """The solution's least entry starts at this size."""
    start = ["1"] * x.shape[1]
    start[_least_entry(vertex)] = size
    return {"u": start, "v": start}


def _least_entry(vertex: Vertex) -> int:
    return int(np.where(np.abs(vertex.w) > CLEAR, np.abs(vertex.w), np.inf).argmin())


def near_saddle(draw: Draw) -> Problem:
    x, vertex = _with_vertex(draw)
    start = _start_with(x, vertex, f"1e-{draw.exponent((2, 9), wide=(2, 80))}")
    return _diagonal(draw, x, vertex, start=start)


def exact_zero(draw: Draw) -> Problem:
    for _ in draw.attempts():
        x, vertex = _with_vertex(draw)
        if x.shape[1] > 2 and (rest := l1_margin(np.delete(x, _least_entry(vertex), axis=1))):
            return _diagonal(draw, x, rest, kind="saddle", start=_start_with(x, vertex, "0"))
    raise AssertionError


def symmetric_start(draw: Draw) -> Problem:
    """A column twice, two parameters that start equal, or data with a mirror image."""
    match draw.choice(["column", "parameters", "mirror"]):
        case "column":
            x, vertex = _with_vertex(draw)
            return _diagonal(draw, np.c_[x, x[:, _least_entry(vertex)]], vertex)
        case "parameters":
            x, vertex = _with_vertex(draw)
            start = dict.fromkeys("uvz", ["1"] * x.shape[1])
            return _diagonal(draw, x, vertex, model="(u**2 + z**2 - v**2) @ x", start=start)
    a, b, c = draw.integer(11, 20) / 10, draw.integer(-9, 0) / 10, draw.integer(1, 9) / 10
    x = np.array([[a, b, round(c * (a + b) / 2, 3)], [b, a, round(c * (a + b) / 2, 3)]])
    return _diagonal(draw, x, Vertex((a + b) / 2, np.ones(3), np.ones(2) / 2, c))


def deep_diagonal(draw: Draw) -> Problem:
    """The limit depends on the path, and a is 0 at each."""
    (x, _), depth, tail = _with_vertex(draw), draw.integer(3, 4), draw.choice(FAST_TAILS)
    options = {"model": "diagonal", "depth": depth, "init_scale": draw.choice(["0.3", "1"])}
    return _problem(draw, tail, x, options, gap_law(tail, 2 / depth), {"eigenvalue": 0})


def _euclidean(draw: Draw) -> tuple[np.ndarray, float, float]:
    """Rows, γ and κ > 0. The supports do not span the space."""
    for _ in draw.attempts():
        x, _ = _with_vertex(draw)
        w = max_margin(x)
        held = x @ w < 1 + 100 * CLEAR
        alpha = np.linalg.lstsq(x[held].T, w)[0]
        if (
            1 < held.sum() < x.shape[1]
            and alpha.min() > CLEAR
            and np.ptp(alpha) > 0.01 * alpha.max()
        ):
            return x, 1 / float(np.linalg.norm(w)), kappa_of(alpha / alpha.sum())
    raise AssertionError


def adversarial(draw: Draw) -> Problem:
    (x, gamma, kappa), tail = _euclidean(draw), draw.choice(TAILS)
    radius = float(f"{draw.uniform(0.05, 0.7) * gamma:.2g}")
    gamma -= radius
    law = gap_law(tail, 2 + 2 * radius / gamma, gamma, kappa)
    limit = {"kind": "global", "gamma": gamma, "kappa": kappa, "eigenvalue": -radius / gamma}
    return _problem(draw, tail, x, {"model": f"w @ x - {radius}*y*norm(w)"}, law, limit)


def factorised(draw: Draw) -> Problem:
    """A linear network, as a formula."""
    (x, gamma, kappa), tail, depth = _euclidean(draw), draw.choice(TAILS), draw.integer(2, 3)
    model = "a @ (W @ x)" if depth == 2 else "a @ (V @ (W @ x))"
    shape = {"a": 2, "W": "2,d"} | ({"V": "2,2"} if depth == 3 else {})
    gamma *= depth ** (-depth / 2)
    options = {"model": model, "shape": shape, "seed": draw.integer(0, 99)}
    limit = {"gamma": gamma, "kappa": kappa, "eigenvalue": 0}
    return _problem(draw, tail, x, options, gap_law(tail, 2 / depth, gamma, kappa), limit)


def collapse(draw: Draw) -> Problem:
    classes, each, tail = draw.integer(3, 4), draw.integer(1, 3), draw.choice(TAILS)
    labels = [str(k % classes) for k in range(classes * each)]
    options = {"classes": "all", "depth": 2, "width": classes, "seed": draw.integer(0, 99)}
    limit = {"kind": "global", "gamma": 1 / (2 * (classes - 1) * each**0.5), "kappa": 0}
    return _problem(draw, tail, np.eye(len(labels)), options, gap_law(tail, 1), limit, labels)


def _best_margin(margins: Callable[[np.ndarray], np.ndarray], size: int) -> float | None:
    """Of a model of degree 2 with no other local maxima, if two searches agree."""
    found = []
    for start in np.random.default_rng(0).normal(size=(2, size)):
        constraint = {"type": "ineq", "fun": lambda theta: margins(theta) - 1}
        options = {"maxiter": 2000, "ftol": 1e-13}
        best = minimize(
            lambda v: v @ v, start, method="SLSQP", constraints=constraint, options=options
        )
        found.append(margins(best.x).min() / (best.x @ best.x))
    return max(found) if min(found) > 0.02 and np.ptp(found) < 1e-7 else None


def convolution(draw: Draw) -> Problem:
    for _ in draw.attempts():
        x, _ = _with_vertex(draw)

        def margins(theta: np.ndarray, x: np.ndarray = x) -> np.ndarray:
            first, second = np.split(theta, 2)
            return np.fft.ifft(np.fft.fft(x) * np.fft.fft(first)).real @ second

        if gamma := _best_margin(margins, 2 * x.shape[1]):
            options = {"model": "convolution", "seed": draw.integer(0, 99)}
            return _problem(
                draw, draw.choice(TAILS), x, options, None, {"kind": "global", "gamma": gamma}
            )
    raise AssertionError


def nuclear(draw: Draw) -> Problem:
    """Two layers and three classes."""
    for _ in draw.attempts():
        x = _rows(draw, n := draw.integer(3, 6), d := draw.integer(3, 4))
        y = np.arange(n) % 3

        def margins(
            theta: np.ndarray, x: np.ndarray = x, y: np.ndarray = y, d: int = d
        ) -> np.ndarray:
            scores = x @ theta[9:].reshape(3, d).T @ theta[:9].reshape(3, 3).T
            return (scores[np.arange(len(y)), y, None] - scores)[np.arange(3) != y[:, None]]

        if gamma := _best_margin(margins, 9 + 3 * d):
            options = {"classes": "all", "depth": 2, "seed": draw.integer(0, 99)}
            limit, labels = {"kind": "global", "gamma": gamma}, list(map(str, y))
            return _problem(draw, draw.choice(TAILS), x, options, None, limit, labels)
    raise AssertionError
