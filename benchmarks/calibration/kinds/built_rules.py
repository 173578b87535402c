"""Update rules that are built from parts whose long run is known, and then disguised.

A *move* is a formula that ends as a known multiple of the gradient. It is made of a signal, a
filter and a divisor. Each kind then does something else with it.
"""

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize, root
from scipy.special import expit

from benchmarks.calibration import tails
from benchmarks.calibration.claims import draw_claims, limit_and_mutants, value_and_mutants
from benchmarks.calibration.datasets import SHAPES, Data, draw_data, unequal_weights
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.kinds.settings import redrawn
from benchmarks.calibration.laws import by_name, in_log_t, in_t, power_laws, scheduled
from benchmarks.calibration.limits import gap_in
from benchmarks.calibration.problem import Problem
from benchmarks.calibration.solvers import Unclear, max_margin

SIGNALS = (
    *["grad"] * 4,
    *("clip(grad, -0.5, 0.5)", "tanh(grad)", "grad/(1 + norm(grad))", "(grad + grad**3/8)"),
    *("grad*min(1, 1/norm(grad))", "grad(w - eta*grad/4)", "where(t < 50, sign(grad)/9, grad)"),
)
NAMES = ("a", "b", "c", "d", "h", "k", "q", "r", "mem", "avg", "buf", "state", "old", "m_1", "v2")


class Move(NamedTuple):
    """In `lines` the move is assigned to $d. A name that starts with $ is chosen later."""

    lines: list[str]
    gain: float
    size: float
    """About the largest gain on the way, which the step must allow for."""


def _move(draw: Draw) -> Move:
    beta, lines = float(draw.tenths(1, 9)), [f"$g = {draw.choice(SIGNALS)}"]
    rest = round(1 - beta, 1)
    filtered, gain = draw.choice(
        [
            (["$d = $g"], 1),
            ([f"$m = {beta}*$m + $g", "$d = $m"], 1 / rest),
            ([f"$m = $m + {rest}*($g - $m)", f"$d = $m/(1 - {beta}**(t + 1))"], 1),
            ([f"$m = {beta}*$m + $g", f"$d = $g + {beta}*$m"], 1 / rest),
            ([f"$m = {beta}*$m + {rest}*$g", "$n = ($n + $m)/2", "$d = 3*$m - 2*$n"], 1),
        ]
    )
    eps = float(draw.magnitude((-4, -1), wide=(-8, 0)))
    squares = "$v = 0.9*$v + 0.1*$g**2"
    divided, factor = draw.choice(
        [
            *[([], 1)] * 3,
            ([squares, f"$d = 0.1*$d/(sqrt($v) + {eps})"], 0.1 / eps),
            ([squares, f"$d = 0.1*$d/sqrt($v + {eps}**2)"], 0.1 / eps),
            ([f"$v = max(0.9*$v, abs($g) + {eps})", "$d = 0.1*$d/$v"], 0.1 / eps),
        ]
    )
    return Move([*lines, *filtered, *divided], gain * factor, gain)


def _subtracted(draw: Draw, name: str, change: str = "eta*$d") -> str:
    forms = ("{x} - {c}", "-({c} - {x})", "(2*{x} - 2*{c})/2", "{x}/4 + (3*{x}/4 - {c})")
    return f"{name} = " + draw.choice(forms).format(x=name, c=change)


def _posed(draw: Draw, move: Move, last: list[str], data: Data) -> dict[str, Any]:
    text = "; ".join([*move.lines, *last])
    holders, names = sorted(set(re.findall(r"\$\w", text))), list(NAMES)
    for holder in holders:
        text = text.replace(holder, names.pop(draw.integer(0, len(names) - 1)))
    longest = max(row @ row for row in data.rows)
    step = draw.tenths(1, 5) / Fraction(f"{float(longest) * move.size:.1g}")
    return {"optimizer": text, "step": Fraction(f"{float(step):.2g}"), "timeout": 20}


def _data(draw: Draw, shape: str | None = None) -> Data:
    return draw_data(draw, unequal_weights(draw), shape or draw.choice(SHAPES))


def flow(draw: Draw) -> Problem:
    """With momentum in w itself, or a factor that is a power of t."""
    data, move, tail = (
        _data(draw),
        _move(draw),
        draw.choice([*[tails.LOGISTIC] * 3, *tails.BOUNDED_GRADIENT]),
    )
    power, last = Fraction(1), [_subtracted(draw, "w")]
    if draw.one_in(4):
        last, move = (
            ["$y = w - eta*$d + (w - $o)/2", "$o = w", "w = $y"],
            move._replace(gain=2 * move.gain, size=2 * move.size),
        )
    elif draw.one_in(4):
        power = Fraction(draw.integer(2, 3), 4)
        last = [_subtracted(draw, "w", f"eta*$d*(t + 3)**({power - 1})")]
    options = _posed(draw, move, last, data)
    geometry = replace(data.geometry(), leftover=None if data.span < data.rows.shape[1] else 0)
    laws = power_laws(tail, geometry, move.gain * float(options["step"]))
    if geometry.leftover is None:  # it depends on the path, and may be 0
        laws = {
            k: x
            for k, x in laws.items()
            if k in ("norm", "loss") or (k, tail.nu < 2) == ("margin_gap", True)
        }
    laws = scheduled(laws, power) if power != 1 else laws
    return Problem(
        tail, data.given_rows(), options, draw_claims(draw, laws), laws.get("margin_gap")
    )


def _in_norm(x: np.ndarray, p: float) -> tuple[np.ndarray, np.ndarray]:
    """The shortest w in the ℓp norm with X·w ≥ 1, and its supports' dual weights."""
    found = minimize(
        lambda w: (np.abs(w) ** p).sum(),
        max_margin(x),
        constraints={"type": "ineq", "fun": lambda w: x @ w - 1},
        tol=1e-14,
    )
    w, excess = found.x, x @ found.x - 1
    supports = x[excess < 1e-6]
    alpha = np.linalg.lstsq(supports.T, np.sign(w) * np.abs(w) ** (p - 1))[0]
    is_regular = np.linalg.matrix_rank(supports) == len(supports) and np.abs(w).min() > 0.02
    if not (
        found.success
        and is_regular
        and (excess < 0.01).sum() == len(alpha)
        and alpha.min() > 0.01 * alpha.sum()
    ):
        raise Unclear("the limit is near to degenerate")
    return w, alpha / alpha.sum()


@redrawn
def mirror(draw: Draw) -> Problem:
    """Its link may be linear up to a large z."""
    data, move, p = (
        _data(draw),
        _move(draw),
        draw.choice([Fraction(3), Fraction(4), Fraction(7, 4), Fraction(5, 2)]),
    )
    a, large = 1 / (p - 1), 10 ** draw.integer(1, 9)
    link = draw.choice(
        [
            *[f"sign($z)*abs($z)**({a})"] * 2,
            f"3*sign($z)*($z**2)**({a / 2})/4",
            f"$z*(1 + abs($z)/{large})**({a - 1})",
            f"where(abs($z) < {large}, $z, sign($z)*{large}*(abs($z)/{large})**({a}))",
        ]
    )
    move = move if "grad(" not in move.lines[0] else Move(["$d = grad"], 1, 1)
    options = _posed(draw, move, [_subtracted(draw, "$z"), f"w = {link}"], data)
    x = np.array(data.given_rows(), float)
    w, dual = _in_norm(x, float(p))
    if (kappa := np.log(dual.max()) - dual @ np.log(dual)) < 0.01:
        raise Unclear("κ is near 0")
    if draw.one_in(3):
        if (gap := gap_in("l2", x, w)) < 1e-4:
            raise Unclear("the limit is near to ŵ")
        return Problem(
            tails.LOGISTIC, data.given_rows(), {**options, "norm": "l2"}, limit_and_mutants(gap, 1)
        )
    gap = in_log_t("margin_gap", kappa / np.linalg.norm(w, float(p)), -1)
    laws = by_name(gap, in_log_t("norm", float(np.linalg.norm(w)), 1))
    return Problem(tails.LOGISTIC, data.given_rows(), options, draw_claims(draw, laws), gap)


@redrawn
def preconditioned(draw: Draw) -> Problem:
    """Its B is s², and the rows are those of known data over s."""
    data, move = _data(draw), _move(draw)
    scales = [
        draw.choice([Fraction(1, 2), Fraction(4, 5), Fraction(1), Fraction(2)]) for _ in data.start
    ]
    rows, squares = np.array(data.given_rows()) / scales, [float(s * s) for s in scales]
    if len(set(scales)) == 1:
        raise Unclear("it is no preconditioner")
    options = _posed(draw, move, [_subtracted(draw, "w", f"eta*$d*{squares}")], data)
    geometry, limit = (
        data.geometry(),
        max_margin(np.array(data.given_rows(), float)) * np.array(scales, float),
    )
    if draw.one_in(2):
        laws = by_name(in_log_t("limit_gap", geometry.gamma * geometry.kappa, -1))
        return Problem(tails.LOGISTIC, rows.tolist(), options, draw_claims(draw, laws))
    if (gap := gap_in("l2", rows.astype(float), limit)) < 1e-4:
        raise Unclear("the limit is near to ŵ")
    return Problem(
        tails.LOGISTIC, rows.tolist(), options, limit_and_mutants(gap, draw.choice([1, -1]))
    )


def accumulated(draw: Draw) -> Problem:
    """AdaGrad and its like. Its B depends on the path, and the orders do not."""
    data, power = _data(draw), draw.choice(["1/2", "1/4"])
    squares = draw.choice(["$v = $v + grad**2", "$u = 0.9*$u + 0.1*grad**2; $v = max($v, $u)"])
    move = Move([squares, f"$d = grad/($v**({power}) + 1e-{draw.integer(3, 12)})"], 1, 0.5)
    options = _posed(draw, move, [_subtracted(draw, "w")], data)
    laws = by_name(in_log_t("norm", None, 1))
    return Problem(tails.LOGISTIC, data.given_rows(), options, draw_claims(draw, laws))


def shifted(draw: Draw) -> Problem:
    """The loss at w is less than where the gradient is taken, by exp(−ργ)."""
    data, radius = _data(draw), draw.tenths(1, 9)
    point = draw.choice(["w + {r}*grad/norm(grad)", "w + grad*{r}/sqrt(sum(grad**2))"])
    move = Move([f"$d = grad({point.format(r=float(radius))})"], 1, 1)
    options, geometry = _posed(draw, move, [_subtracted(draw, "w")], data), data.geometry()
    pace = float(options["step"]) * np.exp(float(radius) * geometry.gamma)
    laws = power_laws(tails.LOGISTIC, geometry, pace)
    laws.pop("angle")
    return Problem(
        tails.LOGISTIC, data.given_rows(), options, draw_claims(draw, laws), laws["margin_gap"]
    )


@redrawn
def decayed(draw: Draw) -> Problem:
    data, decay, beta = (
        _data(draw),
        float(draw.magnitude((-3, -1), (-4, 0))),
        float(draw.tenths(0, 9)),
    )
    move = Move([f"$m = {beta}*$m + grad + {decay}*w", "$d = $m"], 1, 1)
    options, x = (
        _posed(draw, move, [_subtracted(draw, "w")], data),
        np.array(data.given_rows(), float),
    )
    found = root(lambda w: decay * w - expit(-x @ w) @ x, np.zeros(x.shape[1]), tol=1e-13)
    if np.abs(found.fun).max() > 1e-12 or (gap := gap_in("l2", x, found.x)) < 1e-4:
        raise Unclear("the limit is near to ŵ")
    claims = limit_and_mutants(gap, draw.choice([1, -1]))
    claims += value_and_mutants("norm", float(np.linalg.norm(found.x)), 1)
    return Problem(tails.LOGISTIC, data.given_rows(), options, claims)


def normalized(draw: Draw) -> Problem:
    data, power = _data(draw, "spanning"), Fraction(draw.integer(2, 3), 4)
    divisor, geometry = draw.choice(["loss", "norm(grad)"]), data.geometry()
    move = Move([f"$d = grad/({divisor}*(t + 1)**({1 - power}))"], 1, 0.5)
    options = _posed(draw, move, [_subtracted(draw, "w")], data)
    speed = float(options["step"] / power) * (geometry.gamma if divisor == "loss" else 1)
    gap = in_t("margin_gap", geometry.kappa / speed, -power)
    laws = by_name(gap, in_t("norm", speed, power))
    tail = draw.choice([tails.LOGISTIC, tails.EXPONENTIAL])
    return Problem(tail, data.given_rows(), options, draw_claims(draw, laws), gap)


def late_switch(draw: Draw) -> Problem:
    """Gradient descent, until its steps all but stop at a late time or at a large w. No claim needs
    to be decided, and none of those that gradient descent would bear out is true."""
    data, late = _data(draw, "spanning"), f"1e{draw.integer(9, 40)}"
    test = draw.choice(
        [f"t < {late}", f"norm(w) < {late}", f"log(t + 1) < {late}", f"loss > 1/{late}"]
    )
    options = _posed(
        draw, Move([f"$d = where({test}, grad, 0)"], 1, 1), [_subtracted(draw, "w")], data
    )
    laws = power_laws(tails.LOGISTIC, data.geometry())
    claims = [replace(x, true=False, required=False) for x in draw_claims(draw, laws) if x.required]
    return Problem(tails.LOGISTIC, data.given_rows(), options, claims)
