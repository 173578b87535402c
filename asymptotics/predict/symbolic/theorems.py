"""What the paper's theorems, as restated, and the sharp laws say of one tail, with rates in s."""

from collections.abc import Iterator

import sympy

from asymptotics.predict.symbolic.assumptions import all_hold
from asymptotics.predict.symbolic.printing import latex
from asymptotics.predict.symbolic.result import GAMMA, Conclusion, Derivation, S

KAPPA = sympy.Symbol("kappa", positive=True)
RHO = sympy.Symbol("rho_perp", positive=True)
"""‖ρ⊥‖, the length of the part of w outside the span of the supports."""
W_TILDE = sympy.Symbol("w_tilde", positive=True)
"""‖Pw̃‖, the length of the part of w̃ across ŵ."""
_G = sympy.Symbol("g", positive=True)
_SLOPE = sympy.Symbol("f_prime", positive=True)
_INVERSE = sympy.Symbol("f_inverse", positive=True)
_LONGEST_G = 6  # operations
_OPEN = (_G, _SLOPE, _INVERSE)
_NAMES = {
    GAMMA: ("γ", r"\gamma"),
    KAPPA: ("κ", r"\kappa"),
    RHO: ("‖ρ⊥‖", r"\Vert\rho_\perp\Vert"),
    W_TILDE: ("‖Pw̃‖", r"\Vert P\tilde w\Vert"),
    _SLOPE: ("f′(g)", "f'(g)"),
    _INVERSE: ("f⁻¹(s)", "f^{-1}(s)"),
}
_GAP = ("margin gap", r"\text{margin gap}")
_RHO = ("‖w − g ŵ‖", r"\Vert w - g\hat w\Vert")
_ASSUMPTION_1 = ("decreasing", "vanishes", "super-polynomial", "increasing", "non-oscillatory")
_THEOREM_3 = (*_ASSUMPTION_1, "assumption-2", "slope-condition")


class _Writer:
    """Conclusions about one derivation. Their text says g where its formula is long or unknown."""

    def __init__(self, derivation: Derivation) -> None:
        self.derivation = derivation
        is_short = derivation.g is not None and sympy.count_ops(derivation.g) <= _LONGEST_G
        self.g: sympy.Expr = derivation.g if is_short else _G
        scale = derivation.margin_scale
        self.scale = 1 / (_G * _SLOPE) if scale is None else scale

    def holds(self, key: str) -> bool:
        return bool(self.derivation.facts[key].holds)

    def state(
        self,
        name: str,
        needs: tuple[str, ...],
        left: tuple[str, str] = ("", ""),
        kind: str = "",
        rate: sympy.Expr | None = None,
        remark: str = "",
    ) -> Conclusion:
        """`left` (text, LaTeX), then ~, O, Ω or Θ of the rate, then the remark."""
        title = name.replace("-", " ").capitalize()
        applies, why = all_hold(self.derivation.facts, needs)
        if not applies:
            return Conclusion(name, title, applies, f"a hypothesis {why.replace('un', 'is un', 1)}")
        text, tex = left
        if rate is not None:
            if kind != "~":
                rate = rate.as_independent(S, *_OPEN, as_Add=False)[1]
            plain, typeset = _render(rate)
            command = {"Ω": r"\Omega", "Θ": r"\Theta"}.get(kind, kind)
            text += f" ~ {plain}" if kind == "~" else f" = {kind}({plain})"
            tex += rf" \sim {typeset}" if kind == "~" else rf" = {command}\left({typeset}\right)"
        text = "; ".join(part for part in (text, remark) if part)
        if name.startswith("theorem") and not self.holds("gradient-at-minus-infinity"):
            text += "; but Definition 1's clause at −∞ is not met, so this is not proved"
            applies = self.derivation.facts["gradient-at-minus-infinity"].holds
        if rate is not None and self.derivation.g is not None:
            rate = rate.xreplace({_G: self.derivation.g})
        closed = rate is not None and not rate.has(*_OPEN)
        return Conclusion(name, title, applies, text, tex, rate if closed else None)


def _render(rate: sympy.Expr) -> tuple[str, str]:
    plain = rate.xreplace({x: sympy.Symbol(names[0], positive=True) for x, names in _NAMES.items()})
    return str(plain), latex(rate, {x: names[1] for x, names in _NAMES.items()})


def conclusions(derivation: Derivation) -> tuple[Conclusion, ...]:
    w = _Writer(derivation)
    if derivation.q is not None:
        return (_theorem_2(w), _limit_direction(derivation.q))
    if derivation.kind != "super-polynomial":
        return ()
    return tuple(_one_layer(w) if derivation.depth == 1 else _deep(w))


def _one_layer(w: _Writer) -> Iterator[Conclusion]:
    yield w.state("theorem-1", (*_ASSUMPTION_1, "tight-exponential"), _RHO, "O", sympy.S.One)
    yield _theorem_2(w)
    yield _theorem_3(w)
    yield _theorem_9(w)
    yield w.state("theorem-10", _THEOREM_3, ("‖ρ⊥‖", _NAMES[RHO][1]), "O", sympy.S.One)
    yield _theorem_11(w)
    yield _growth(w)
    yield _margin_law(w)
    yield _angle_law(w)
    loss = sympy.exp(-S) * (w.g * w.scale / GAMMA) ** 2
    yield w.state("loss-law", ("sharp-laws",), ("loss", r"\mathcal{L}(w)"), "~", loss)


def _deep(w: _Writer) -> Iterator[Conclusion]:
    yield _theorem_2(w)
    kind, rate = ("O", 1 / w.g) if w.holds("slope-to-infinity") else ("Θ", w.scale)
    needs = (*_ASSUMPTION_1, "assumption-2")
    yield w.state("theorem-4", needs, _GAP, kind, rate, "if the supports span the data")
    yield _theorem_9(w)
    yield _growth(w)
    remark = "if the supports span the whole space; if not, add γ·angle²/2"
    yield w.state("margin-law", ("sharp-laws",), _GAP, "~", GAMMA * KAPPA * w.scale, remark)
    angle = w.g ** sympy.Rational(-1, w.derivation.depth)
    remark = "if the supports do not span the whole space, from a generic start"
    yield w.state("angle-law", ("sharp-laws",), ("angle", r"\text{angle}"), "Θ", angle, remark)


def _theorem_2(w: _Writer) -> Conclusion:
    left = ("w/‖w‖ → ŵ/‖ŵ‖", r"\frac{w}{\Vert w\Vert} \to \frac{\hat w}{\Vert\hat w\Vert}")
    return w.state("theorem-2", _ASSUMPTION_1, left)


def _theorem_3(w: _Writer) -> Conclusion:
    if w.holds("slope-to-infinity"):
        inverse = _INVERSE if w.derivation.inverse_f is None else w.derivation.inverse_f
        return w.state("theorem-3", _THEOREM_3, _GAP, "O", 1 / inverse, "case 1, f′ → ∞")
    if w.holds("slope-to-zero"):
        needs = (*_THEOREM_3, "concave")
        return w.state("theorem-3", needs, _GAP, "Ω", 1 / S, "case 2, f′ → 0, for κ > 0")
    needs = (*_THEOREM_3, "slope-to-constant")
    return w.state("theorem-3", needs, _GAP, "O", 1 / S, "f′ tends to a constant")


def _theorem_9(w: _Writer) -> Conclusion:
    left = ("w = g ŵ + ρ with ρ = o(g), and ρ inside span(S)", r"\Vert P_S(w - g\hat w)\Vert")
    return w.state("theorem-9", (*_ASSUMPTION_1, "assumption-2"), left, "O", w.g * w.scale)


def _theorem_11(w: _Writer) -> Conclusion:
    nu = w.derivation.nu
    if nu is None or not w.derivation.in_theorem_11:
        why = "f is not u^ν up to an exponentially small error" if nu is None else "ν ≤ 1/4"
        return Conclusion("theorem-11", "Theorem 11", False, f"a hypothesis fails: {why}")
    fast = w.holds("slope-to-infinity")
    rate = sympy.S.One if fast else S ** (1 / nu - 1)
    remark = f"ν = {nu}, the case ν {'>' if fast else '≤'} 1"
    return w.state("theorem-11", _ASSUMPTION_1, _RHO, "O", rate, remark)


def _growth(w: _Writer) -> Conclusion:
    left = ("γ‖w‖", r"\gamma\Vert w\Vert")
    return w.state("growth", ("super-polynomial",), left, "~", w.g)


def _margin_law(w: _Writer) -> Conclusion:
    if w.holds("slope-bounded") and w.derivation.facts["sharp-laws"].holds is False:
        remark = "f′ oscillates, so there is no constant"
        return w.state("margin-law", ("slope-bounded",), _GAP, "Θ", 1 / S, remark)
    rate = GAMMA * KAPPA * w.scale + GAMMA**3 * RHO**2 / (2 * w.g**2)
    remark = _ranking(w.derivation.curvature_order, "κ")
    return w.state("margin-law", ("sharp-laws",), _GAP, "~", rate, remark)


def _angle_law(w: _Writer) -> Conclusion:
    rate = GAMMA * sympy.sqrt((W_TILDE * w.scale) ** 2 + (RHO / w.g) ** 2)
    orders = {"slope-to-zero": -1, "slope-bounded": 0, "slope-to-infinity": 1}
    order = next((value for key, value in orders.items() if w.holds(key)), None)
    left = ("angle", r"\text{angle}")
    return w.state("angle-law", ("sharp-laws",), left, "~", rate, _ranking(order, "w̃"))


def _ranking(order: int | None, first: str) -> str:
    if order is None:
        return ""
    if order == 0:
        return "the two terms have the same order"
    return f"the term in {first if order < 0 else 'ρ⊥'} leads unless it is zero"


def _limit_direction(q: sympy.Expr) -> Conclusion:
    power = 1 - q
    text = f"w/‖w‖ tends to the unit v that minimises Σ (x·v)^({power}), in general not ŵ/‖ŵ‖"
    tex = (
        r"\frac{w}{\Vert w\Vert} \to \arg\min_{\Vert v\Vert = 1} "
        rf"\sum_n (x_n\cdot v)^{{{latex(power)}}}"
    )
    return Conclusion("limit-direction", "Limit direction", True, text, tex)
