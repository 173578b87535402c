"""Examples H.1 to H.4: flows that can be solved in closed form."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import sympy
from sympy import Expr, Rational, exp, log, sqrt

from asymptotics.formula.evaluate import value_of
from asymptotics.predict.claim import Clause, Kind, compare
from asymptotics.predict.laws import INVERSE, Law
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from verify.studies.paper.closed_form import A1, A2, C1, C2, ClosedForm, T, agrees_with_flint
from verify.studies.paper.examine import claim, law
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run, gap_law

EXAMPLE = "solved in the paper"
TWO_POINTS = "Gradient flow on x₁ = (1, 0) and x₂ = (0, 2), where ŵ = (1, ½)."
EPS, NU = sympy.symbols("epsilon nu", positive=True)
RATIO = Side("w1/w2", "w_1/w_2", lambda sample: sample.w[0] / sample.w[1])


def _decoupled(
    tail: str, rise: Callable[[Expr], Expr], inverse: Callable[[Expr], Expr]
) -> ClosedForm:
    """For f = F + log F′, where F is `rise`, exp(F(xₙ·w)) grows at the rate ‖xₙ‖²."""
    w = inverse(log(T + C1)), inverse(log(4 * T + C2)) / 2
    return ClosedForm(tail, "two-point", w, (exp(rise(A1)), exp(rise(2 * A2))))


CUBE_ROOTS = ClosedForm(
    "2*log(u)", "two-point", (sympy.cbrt(3 * T + C1), sympy.cbrt(3 * T / 2 + C2)), (A1**3, A2**3)
)
LOGARITHMS = _decoupled("u", lambda u: u, lambda s: s)
LOG_POWERS = _decoupled(
    "log(u)**epsilon + log(epsilon*log(u)**(epsilon-1)/u)",
    lambda u: log(u) ** EPS,
    lambda s: exp(s ** (1 / EPS)),
)
POWERS = _decoupled("u**nu + log(nu*u**(nu-1))", lambda u: u**NU, lambda s: s ** (1 / NU))
ONE_POINT = ClosedForm("u**2 + log(2*u)", "one-point", (sqrt(log(T + C1)), C2), (exp(A1**2), A2))


def items() -> Iterator[Item]:
    yield from (_polynomial(), _log_powers(), _powers(), _one_point())


def ratio_tends_to(run: Run, limit: Expr) -> Examination:
    target = Side(str(limit), sympy.latex(limit), lambda _: value_of(limit))
    return law(run, "closed form", lambda _: compare(RATIO, Kind.LIMIT, target))


def _polynomial() -> Item:
    heavy, light = CUBE_ROOTS.run(), LOGARITHMS.run()
    return Item(
        "H.1",
        "A polynomial tail misses the max margin",
        "H.1",
        EXAMPLE,
        "For ℓ = 1/u, w₁ = (3t + C₁)^(1/3) and w₂ = (1.5t + C₂)^(1/3), so w₁/w₂ → 2^(1/3), not 2. "
        "For ℓ = exp(−u), w₁ = log(t + C₁) and w₂ = ½ log(4t + C₂), so w₁/w₂ → 2.",
        [TWO_POINTS, "ℓ = 1/u above 1 and 2 − u below, that is f = 2 log u; then f = u."],
        [
            CUBE_ROOTS.solves_ode,
            CUBE_ROOTS.matches(heavy),
            ratio_tends_to(heavy, sympy.cbrt(2)),
            claim(heavy, "max-margin"),
            LOGARITHMS.solves_ode,
            LOGARITHMS.matches(light),
            ratio_tends_to(light, Rational(2)),
        ],
    )


def _log_powers() -> Item:
    cases = [("2", "1e4", Rational(2)), ("1", "1000", Rational(1, 2)), ("1/2", "10", Rational(0))]
    runs = [
        (replace(LOG_POWERS.run(epsilon=eps), judged=False, w0="4,2", log_until=horizon), limit)
        for eps, horizon, limit in cases
    ]
    return Item(
        "H.2",
        "Tails just lighter than any polynomial reach it",
        "H.2",
        EXAMPLE,
        "With F = log(u)^ε, w₁ = F⁻¹(log(t + C₁)) and w₂ = ½F⁻¹(log(4t + C₂)). So w₁/w₂ tends to "
        "2 for ε > 1, to ½ for ε = 1 and to 0 for ε < 1. Only the first is the max margin.",
        [TWO_POINTS, "f = F + log F′, with ε > 0."],
        [
            LOG_POWERS.solves_ode,
            *(LOG_POWERS.matches(run) for run, _ in runs),
            *(ratio_tends_to(run, limit) for run, limit in runs),
        ],
        [
            "The runs start at (4, 2), where both margins are in the range of the tail's formula.",
            "For ε ≤ 1 the loss has no lower bound, so no theorem applies; the closed form does.",
        ],
    )


def _powers() -> Item:
    laws = {nu: gap_law("two-point", nu) for nu in ("3/2", "2", "3")}
    runs = [replace(POWERS.run(nu=nu), claims=(text,)) for nu, text in laws.items()]
    return Item(
        "H.3",
        "Theorem 3's upper bound is not always attained",
        "H.3",
        EXAMPLE,
        "With F = u^ν, w₁ = F⁻¹(log(t + C₁)) and w₂ = ½F⁻¹(log(4t + C₂)). The margin gap is "
        "γκ/(ν log t) to leading order: the exponential loss's order, with a better constant.",
        [TWO_POINTS, "f = F + log F′, with ν > 1."],
        [POWERS.solves_ode, *map(POWERS.matches, runs), *(claim(run, "claim-1") for run in runs)],
    )


def _one_point() -> Item:
    def reaches_inverse(setting: Setting) -> Clause:
        right = Law(INVERSE, setting).side()
        return compare(Side("w1", "w_1", lambda sample: sample.w[0]), Kind.EQUIVALENT, right)

    plain = [Run(f, "one-point", optimizer="flow", arithmetic="mpmath") for f in ("u**2", "exp(u)")]
    runs = [ONE_POINT.run(), *plain]
    return Item(
        "H.4",
        "Theorem 3's upper bound is attained, by the angle",
        "H.4",
        EXAMPLE,
        "w₂ stays where it starts and w₁ ~ f⁻¹(log t), so the angle is of order 1/f⁻¹(log t).",
        ["Gradient flow on the one point (1, 0), with w₂(0) ≠ 0.", "f′ → ∞."],
        [
            ONE_POINT.solves_ode,
            ONE_POINT.matches(runs[0]),
            *map(agrees_with_flint, plain),
            *(law(run, "proved", reaches_inverse) for run in runs),
            *(claim(run, "angle-law") for run in runs),
        ],
        [
            "The example is for any such f. The closed form is that of f = F + log F′ with F = u².",
            "Counterexample 1 concerns the margin gap on this point.",
        ],
    )
