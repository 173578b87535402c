"""From a late time on. With h = 1/P′(g), let g be given by ηt = h·exp(P(g)), and write

    w = g·ŵ + h·y + ρ,     y in the supports' span, ρ orthogonal to it.

On the clock σ = P(g), the distance of y from w̃ shrinks at a rate `pull`, and is driven by at most
`push` (Lemma 5). So y never leaves a ball on whose edge the first wins, and ρ, which only the other
rows move, drifts by a finite amount (Lemma 6). The gap, the angle, the norm and the loss are
explicit in y and ρ (Lemma 8).
"""

from dataclasses import dataclass
from functools import cached_property, reduce

from flint import arb, arb_mat, fmpq, fmpq_mat

from asymptotics.prove.certificate import Quantity, require
from asymptotics.prove.system import (
    TrainingSystem,
    column,
    length,
    plus_minus,
    size,
    spectral_bound,
)
from asymptotics.prove.tail import exact, total
from asymptotics.prove.terms import Tracked

HALF = fmpq(1, 2)


class Supports:
    """Lemma 4: ŵ is the max-margin solution, and w̃ exists and is near the vector proposed."""

    def __init__(self, system: TrainingSystem, w_hat: list[str], w_tilde: list[str]) -> None:
        require(len(w_hat) == system.d, "ŵ has the wrong length")
        self.system, rows = system, system.exact_rows.tolist()
        solution = fmpq_mat(system.d, 1, list(map(exact, w_hat)))
        self.thetas = (system.exact_rows * solution).entries()
        require(min(self.thetas) == 1, "the least margin of ŵ is not 1")
        self.inside = [n for n, theta in enumerate(self.thetas) if theta == 1]
        self.outside = [n for n, theta in enumerate(self.thetas) if theta != 1]
        supports = fmpq_mat([rows[n] for n in self.inside])
        echelon, rank = supports.rref()
        basis = fmpq_mat(echelon.tolist()[:rank])
        onto = basis.transpose() * (basis * basis.transpose()).solve(basis)
        off = onto**0 - onto
        require(onto * solution == solution, "ŵ is not in the span of its supports")
        mean = supports.transpose() * fmpq_mat(len(self.inside), 1, [1] * len(self.inside))
        self.uniform = fmpq_mat([mean.entries(), solution.entries()]).rank() == 1
        self.onto, self.off, self.w_hat = arb_mat(onto), arb_mat(off), arb_mat(solution)
        self.off_start = arb_mat(off * system.exact_start)
        self.reach = sum((size(row) for row in arb_mat(system.exact_rows * off).tolist()), arb(0))
        self.gamma = 1 / length(self.w_hat.entries())
        self.longest = reduce(arb.max, (system.lengths[n] for n in self.inside))

        guess = self.onto * system.vector(w_tilde)
        alpha = self._dual(guess)
        residual = size((system.columns * column(alpha) - self.w_hat).entries())
        radius = 4 * residual / self._least_eigenvalue(alpha)
        require(self.longest * radius < 1, "w̃ is not near the vector given")
        self.w_tilde = guess + column([plus_minus(radius)] * system.d)
        self.z = (system.rows * self.w_tilde).entries()
        self.eigenvalue = self._least_eigenvalue(self._dual(self.w_tilde))
        self.mean = (self.w_hat.transpose() * self.w_tilde)[0, 0] * self.gamma**2
        self.kappa = self.mean - reduce(arb.min, (self.z[n] for n in self.inside))

    def _dual(self, y: arb_mat) -> list[arb]:
        pairs = zip((self.system.rows * y).entries(), self.thetas, strict=True)
        return [(-z).exp() if theta == 1 else arb(0) for z, theta in pairs]

    def _least_eigenvalue(self, alpha: list[arb]) -> arb:
        """A lower bound for Σ αₙxₙxₙᵀ on the supports' span."""
        gram = self.system.gram(alpha)
        inverse = (gram + self.off * gram.trace().upper()).inv(nonstop=True)
        least = (1 / spectral_bound(inverse)).lower()
        require(least > 0, "the supports are too near to dependent for this precision")
        return least

    def log_t(self, g: arb) -> arb:
        tail = self.system.tail
        return total(tail.terms, g) - total(tail.slope, g).log() - self.system.step.log()


@dataclass(frozen=True)
class Region:
    """Bounds for all g ≥ `since` at which ‖y − w̃‖ ≤ `radius` and ‖ρ − `rho`‖ ≤ `rho_radius`.

    `across` bounds g times the part of h·y that is orthogonal to ŵ, if Lemma 7 has given that.
    `first_gradient` is the `gradient` of the region at the entry, if this is a later one.
    """

    supports: Supports
    since: arb
    radius: arb
    rho: arb_mat
    rho_radius: arb
    across: arb | None = None
    first_gradient: arb | None = None

    @cached_property
    def g(self) -> Tracked:
        return Tracked.variable(self.since)

    @cached_property
    def h(self) -> Tracked:
        return total(self.supports.system.tail.slope, self.g) ** -1

    @cached_property
    def epsilon(self) -> Tracked:
        return self._epsilon_at(self.g)

    @cached_property
    def log_t(self) -> Tracked:
        system = self.supports.system
        return total(system.tail.terms, self.g) + self.h.log() - system.step.log()

    def _epsilon_at(self, u: Tracked) -> Tracked:
        """P″/P′². Its use shows too that P′ > 0 there."""
        tail = self.supports.system.tail
        epsilon = total(tail.bend, u) * total(tail.slope, u) ** -2
        require(abs(epsilon).most() < HALF, "f″/f′² is not yet small")
        return epsilon

    @cached_property
    def z(self) -> list[Tracked]:
        """xₙ·y for each support."""
        s, lengths = self.supports, self.supports.system.lengths
        return [self._near(s.z[n], lengths[n] * self.radius) for n in s.inside]

    def _near(self, limit: arb, radius: arb) -> Tracked:
        return self.g.number(limit + plus_minus(radius), limit)

    @cached_property
    def xi(self) -> Tracked:
        """Any point between g and a support's margin, which a step may have moved by up to h."""
        farthest = reduce(arb.max, (z.range.abs_upper() for z in self.z)) + 1
        xi, junction = self.g + self.h * plus_minus(farthest), self.supports.system.tail.junction
        least = (xi / self.g).least() * self.since
        require(least > 2 and (junction is None or least > junction), "the margins are too small")
        self._epsilon_at(xi)
        return xi

    @cached_property
    def rest(self) -> Tracked:
        """r(u) = f(u) − P(u), at that point or any larger one."""
        return self.xi.decay() * arb(0, 1) if self.supports.system.tail.name else self.g * 0

    @cached_property
    def slope_ratio(self) -> Tracked:
        """P′(ξ)/P′(g)."""
        return total(self.supports.system.tail.slope, self.xi) * self.h

    @cached_property
    def bends(self) -> list[Tracked]:
        """P(g + h·z) − P(g) − z for each support."""
        half = total(self.supports.system.tail.bend, self.xi) * self.h**2 * arb(HALF)
        return [half * abs(z) ** 2 for z in self.z]

    @cached_property
    def weights(self) -> list[Tracked]:
        """exp(P(g) − P(g + h·z)) for each support."""
        return [(0 - z - bend).exp() for z, bend in zip(self.z, self.bends, strict=True)]

    @cached_property
    def theta(self) -> arb:
        """A lower bound on the other rows' margins over g. Its cap keeps P′ tame up to there."""
        s, system = self.supports, self.supports.system
        small, moved = (self.h / self.g).most(), (system.rows * self.rho).entries()
        theta = arb(1 + 1 / (1 + system.tail.power))
        for n in s.outside:
            inside = (s.z[n] - system.lengths[n] * self.radius - 1).min(0) * small
            off = (moved[n] - system.lengths[n] * self.rho_radius).min(0) / self.since
            theta = theta.min(inside + off + s.thetas[n])
        require(theta > (self.xi / self.g).most(), "a row beyond the margin is still too near")
        return theta.lower()

    @cached_property
    def other_weight(self) -> Tracked:
        """An upper bound on exp(P(g) − f(u)) for each of the other rows."""
        if not self.supports.outside:
            return self.g * 0
        slope = total(self.supports.system.tail.slope, self.g * self.theta.union(1))
        return (slope * self.g * (self.theta - 1)).decay() * abs(self.rest).exp()

    def _force(self, weights: list[Tracked]) -> Tracked:
        """Σ weightₙ·‖xₙ‖ over the supports."""
        s = self.supports
        terms = (abs(w) * s.system.lengths[n] for w, n in zip(weights, s.inside, strict=True))
        return sum(terms, self.g * 0)

    @cached_property
    def other_force(self) -> Tracked:
        s = self.supports
        return self.other_weight * sum((s.system.lengths[n] for n in s.outside), arb(0))

    @cached_property
    def gradient(self) -> arb:
        """N. The last iterate may come before `since`, so every stage keeps the entry's bound."""
        if self.first_gradient is not None:
            return self.first_gradient
        return (self._force(self.weights) * abs(self.rest).exp() + self.other_force).most()

    @cached_property
    def shift(self) -> Tracked:
        """How far a margin has moved since the last iterate, over h."""
        system = self.supports.system
        if not system.discrete:
            return self.g * 0
        shift = self.log_t.decay() * self.gradient * 4 * reduce(arb.max, system.lengths)
        require(shift.most() < 1, "a step still moves the margins too far")
        return shift

    @cached_property
    def fast_push(self) -> Tracked:
        """What r, the steps and the other rows add to Σ eₙxₙ. It is exponentially small."""
        change = self.shift * self.slope_ratio + abs(self.rest)
        own = self._force(self.weights) * change * change.exp()
        return (own + self.other_force) * (1 - self.epsilon)

    @cached_property
    def push(self) -> arb:
        pairs = zip(self.z, self.bends, strict=True)
        errors = [(0 - z).exp() * ((1 - self.epsilon) * (0 - b).exp() - 1) for z, b in pairs]
        y = size(self.supports.w_tilde.entries()) + self.radius
        return (self._force(errors) + abs(self.epsilon) * y + self.fast_push).most()

    @cached_property
    def pull(self) -> arb:
        return (self.supports.eigenvalue * (-self.supports.longest * self.radius).exp()).lower()

    @cached_property
    def drift(self) -> arb:
        """The most that ρ moves in all: ∫ k/g² dg from `since` is k/`since`."""
        speed = self.other_weight * (1 - self.epsilon) * self.supports.reach
        return ((speed * self.g**2).most() / self.since).upper()

    def narrowed(self, now: arb, later: arb) -> "Region":
        """If the iterate is in this region for all g ≥ `now`, where it is for all g ≥ `later`."""
        s, tail = self.supports, self.supports.system.tail
        require(later > now, "the stages do not increase")
        elapsed = total(tail.terms, later) - total(tail.terms, now)
        radius = self.push / self.pull + self.radius * (-self.pull * elapsed).exp()
        across = None
        if s.uniform and (pull := self._pull_across()) > 0:
            push = (self.fast_push * self.g * self.h).most()
            first = now / total(tail.slope, now) * self.radius
            across = (push / pull + first * (-pull * elapsed).exp()).upper()
        radius = radius.min(self.radius).upper()
        return Region(s, later, radius, self.rho, self.rho_radius, across, self.gradient)

    def _pull_across(self) -> arb:
        """Lemma 7. Every support has the same α."""
        s = self.supports
        weight = reduce(arb.min, (each.least() for each in self.weights)).max(0)
        pull = (
            (1 - self.epsilon) * self.slope_ratio * weight * s.eigenvalue * s.z[s.inside[0]].exp()
        )
        return (pull - self.h / self.g).least()

    @cached_property
    def quantities(self) -> dict[Quantity, Tracked]:
        s, g, h = self.supports, self.g, self.h
        along = g + h * self._near(s.mean, s.gamma * self.radius)
        if self.across is None:
            sideways = length((s.w_tilde - s.w_hat * s.mean).entries())
            across = h * self._near(sideways, self.radius)
            shortfall = h * self._near(s.kappa, s.longest * self.radius)
        else:
            across = g.number(self.across.union(0), arb(0)) / g
            shortfall = across * s.longest
        rho = g.number(length(self.rho.entries()) + plus_minus(self.rho_radius))
        square = (across**2 + rho**2) * along**-2 * s.gamma**2
        cosine = (1 + square) ** -HALF
        # x/(1 + x²) ≤ arctan x ≤ x
        angle = square**HALF * g.number((cosine**2).range.union(1), arb(1))
        gap = (cosine * shortfall / along + square * cosine**2 / (1 + cosine)) * s.gamma
        norm = along / cosine * (1 / s.gamma)
        return {"margin_gap": gap, "angle": angle, "norm": norm, "t*loss": self._loss()}

    def _loss(self) -> Tracked:
        s, tail = self.supports, self.supports.system.tail

        def factor(u: Tracked) -> Tracked:
            """ℓ(u)·exp(P(u))/h."""
            correction = (0 - self.rest).exp() / (1 + self._epsilon_at(u))
            return correction / (total(tail.slope, u) * self.h)

        loss = sum(self.weights, self.g * 0) * factor(self.xi)
        if s.outside:
            loss += self.other_weight * factor(self.g * self.theta) * len(s.outside)
        return loss * self.h**2 * (1 / s.system.step)
