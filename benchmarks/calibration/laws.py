"""The true laws, written out here and not taken from the library. docs/mathematics.md derives them.

With s = log t and g the solution of ġ = exp(−f(g)), a super-polynomial tail has

    ‖w‖ ~ g/γ                                    loss ~ 1/(γ²ηt·f′(g)²)
    gap ~ γκ/(g f′(g)) + γ³‖ρ⊥‖²/(2g²)           angle² ~ γ²‖Pw̃‖²/(g f′(g))² + γ²‖ρ⊥‖²/g²

and for f ~ a·u^ν, g ~ (s/a)^(1/ν) and g f′(g) ~ νs. The step η changes only the law of the loss.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from benchmarks.calibration.datasets import Data, Geometry, minimize, mp, to_matrix, to_mp
from benchmarks.calibration.tails import LogPowerTail, PolynomialTail, PowerTail

SCALES = ("t", "log(t)", "log(log(t))")
NUMERICAL_ZERO = 1e-90
"""A limit gap is computed to 100 digits, and those that are not zero are far above this."""


@dataclass(frozen=True)
class Law:
    """observable ~ constant·t^a·log(t)^b·log(log(t))^c, where t counts steps."""

    observable: str
    constant: float | None
    """None if only the order is known."""
    powers: tuple[Fraction | int, Fraction | int, Fraction | int]
    scale: int = 1
    """The index in SCALES of the factor whose exponent the mutants change."""

    def text(self) -> str:
        factors = [f"{x}**({p})" for x, p in zip(SCALES, self.powers, strict=True) if p]
        return "*".join([f"{self.constant or 1:.10g}", *factors])


def in_log_t(observable: str, constant: float | None, power: Fraction | int) -> Law:
    return Law(observable, constant, (0, power, 0))


def in_t(observable: str, constant: float | None, power: Fraction | int) -> Law:
    return Law(observable, constant, (power, 0, 0), scale=0)


def by_name(*laws: Law | None) -> dict[str, Law]:
    return {law.observable: law for law in laws if law}


def power_laws(tail: PowerTail, geometry: Geometry, step: float | None = None) -> dict[str, Law]:
    """For one layer. With κ = 0 and ρ⊥ = 0, the gap and the angle have no law of this form."""
    gamma, nu = geometry.gamma, tail.nu
    root = tail.a ** float(1 / nu)  # 1/g ~ root·s^(−1/ν)
    gap, angle = [], []
    if geometry.kappa:
        gap.append((gamma * geometry.kappa / nu, -1))
        angle.append((gamma * geometry.residual_across / nu, -1))
    if geometry.leftover != 0:
        off_span = geometry.leftover and gamma * geometry.leftover * root
        gap.append((off_span and gamma * off_span**2 / 2, -2 / nu))
        angle.append((off_span, -1 / nu))
    return by_name(
        in_log_t("norm", 1 / (gamma * root), 1 / nu),
        _leading("margin_gap", gap, sum),
        _leading("angle", angle, lambda sizes: math.hypot(*sizes)),
        step and Law("loss", 1 / (step * (gamma * nu * root) ** 2), (-1, 2 / nu - 2, 0)),
    )


def path_laws(tail: PowerTail, geometry: Geometry) -> dict[str, Law]:
    """The penalty takes ρ⊥ to zero, and −∇L = w/t gives loss ~ g/(γ²t·f′(g))."""
    constant = 1 / (tail.nu * geometry.gamma**2 * tail.a ** float(2 / tail.nu))
    loss = Law("loss", float(constant), (-1, 2 / tail.nu - 1, 0))
    return power_laws(tail, replace(geometry, leftover=0)) | by_name(loss)


def scheduled(laws: Mapping[str, Law], p: Fraction) -> dict[str, Law]:
    """With t^p/p in the place of t."""

    def moved(law: Law) -> Law:
        a, b, c = law.powers
        constant = law.constant and law.constant * float(p) ** float(b - a)
        return replace(law, constant=constant, powers=(a * p, b, c))

    return by_name(*map(moved, laws.values()))


def _leading(observable: str, terms: list, combine) -> Law | None:
    """The terms (constant, power of log t) of the highest order, combined."""
    if not terms:
        return None
    lead = max(power for _, power in terms)
    sizes = [constant for constant, power in terms if power == lead]
    return in_log_t(observable, None if None in sizes else combine(sizes), lead)


def log_power_laws(tail: LogPowerTail, geometry: Geometry) -> dict[str, Law]:
    """g f′(g) ~ ν·s^(1−1/ν), and 1/g is below every power of s."""
    if not geometry.kappa:
        return {}
    factor, power = geometry.gamma / tail.nu, 1 / tail.nu - 1
    return by_name(
        in_log_t("margin_gap", factor * geometry.kappa, power),
        in_log_t("angle", factor * geometry.residual_across, power),
    )


def polynomial_limit(tail: PolynomialTail, data: Data) -> tuple[float, float]:
    """The limit of the gap, and A = Σ (xₙ·v)^(1−q) for the limit direction v."""
    x, q, gamma = to_matrix(data.rows), to_mp(tail.q), to_mp(data.gamma)
    v = limit_direction(tail, x, [1] * x.rows, mp.matrix(mp.unitvector(x.cols, 1)) / gamma)
    gap = float(gamma - min(x * v))
    return gap * (gap > NUMERICAL_ZERO), float(sum(u ** (1 - q) for u in x * v))


def limit_direction(tail: PolynomialTail, x, weights: Sequence[float], start):
    """The unit vector v, from mpmath matrices. `start` must separate the rows.

    v is parallel to Σ cₙ(xₙ·v)^(−q)·xₙ, so to the minimiser of ‖w‖²/2 + Σ cₙ(xₙ·w)^(1−q)/(q−1).
    """
    q = to_mp(tail.q)

    def powers(w, exponent):
        return mp.matrix([c * u**exponent for c, u in zip(weights, x * w, strict=True)])

    def value(w):
        return mp.norm(w) ** 2 / 2 + sum(powers(w, 1 - q)) / (q - 1) if min(x * w) > 0 else mp.inf

    def derivatives(w):
        return w - x.T * powers(w, -q), mp.eye(x.cols) + q * x.T * mp.diag(powers(w, -q - 1)) * x

    w = minimize(value, derivatives, start)
    return w / mp.norm(w)


def polynomial_laws(tail: PolynomialTail, total: float, step: float | None) -> dict[str, Law]:
    """d‖w‖/dt ~ ηcA‖w‖^(−q), and loss ~ cA‖w‖^(1−q)/(q−1), where A is `total`."""
    if tail.c is None:
        return {}
    q, power = tail.q, 1 / (tail.q + 1)
    norm = step and ((q + 1) * step * tail.c * total) ** power
    loss = step and tail.c * total * norm ** (1 - q) / (q - 1)
    return by_name(in_t("norm", norm, power), in_t("loss", loss, (1 - q) * power))


def normalized_laws(rule: str, geometry: Geometry, step: float) -> dict[str, Law]:
    """Under the exponential loss gap ~ κ/‖w‖, and ‖w‖ is the sum of the steps' lengths.

    ‖∇L‖/L tends to γ. The momentum m grows like t/2 times the gradient step.
    """
    gamma = geometry.gamma
    constant, power = {
        "ngd": (2 * step * gamma, Fraction(1, 2)),
        "steepest-normalized": (2 * step * gamma, Fraction(1, 2)),
        "ngd-unit": (2 * step, Fraction(1, 2)),
        "ngd-constant": (step * gamma, 1),
        "momentum": (step * gamma / 4, 2),
    }[rule]
    has_gap_law = geometry.kappa and rule != "momentum"
    gap = in_t("margin_gap", geometry.kappa / constant, -power) if has_gap_law else None
    return by_name(in_t("norm", constant, power), gap)
