"""The max margin in a smooth norm: an ℓp norm, or that of a preconditioner.

The shortest w with every xₙ·w ≥ 1 is link(z), where z = Σ αₙxₙ, α ≥ 0, and αₙ = 0 unless xₙ·w = 1.
An interior-point method finds the supports in floats, on a working set of rows. Newton's method
then solves their equations in balls. The signs of α and the other rows' margins are the
certificate.

For p > 2 the link is infinitely steep at 0, so an entry of z whose terms cancel says little of w's.
Such entries of w are unknowns beside α, and where they stall the interior-point method the first
guess comes from a conic program in w.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import TypeGuard

import numpy as np
from flint import arb, ctx

from asymptotics.errors import InputError
from asymptotics.numerics.arithmetic import Balls, floats, length
from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array, Floats, ball, balls, decimal, midpoints, precision
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.in_norm import MaxMargin
from asymptotics.problem.norms import PowerNorm, SmoothNorm, signed_power
from asymptotics.problem.objectives import Objective

BATCH, MOST_ROUNDS, MOST_STEPS = 300, 60, 400
BITS = 256
"""At which the supports are decided."""
TIED = 1e-40
"""A margin this near to 1 is a support's."""
SPARE_BITS = 40
PATIENCE = 12
"""Newton's method is given up if so many steps do not halve the miss."""
CANCELLED = 1e-3
"""An entry of z over the size of its terms."""
LEAST_SHARE = 1e-20
"""The same, for an entry that alone determines part of w."""
TINY = 1e-6
"""What a first guess cannot tell from 0, beside 1."""


class SmoothMargin(MaxMargin):
    is_unique = True
    excess: Floats
    """Of each row's margin over 1. It is 0 on the supports."""
    _guess: Floats
    """The latest estimate of w."""

    def __init__(self, geometry: Geometry, norm: SmoothNorm) -> None:
        vars(self).update(norm=norm)
        self._norm, self.dataset = norm, geometry.dataset
        # With w near 1, its powers stay in the range of floats.
        self._factor = Fraction(2) ** -round(float(geometry.gamma().log()) / np.log(2))
        self._scaled = self.dataset.scaled(self._factor)
        self._solutions: dict[int, tuple[Array, arb]] = {}
        order = np.argsort(geometry.excess, kind="stable")
        with precision(BITS), np.errstate(all="ignore"):
            self._find_supports(*self._in_floats(order[: 2 * len(geometry.supports) + BATCH]))

    def _in_floats(self, working: Array) -> tuple[Array, Floats]:
        matrix = self._scaled.matrix
        while True:
            rows = matrix.take(working).written_out()
            alpha, self._guess = _first_guess(rows, self._norm)
            margins = matrix.margins(self._guess[None])[0]
            short = np.setdiff1d(np.flatnonzero(margins < margins[working].min()), working)
            if not len(short):
                is_tight = alpha / alpha.sum() > margins[working] - 1
                return working[is_tight], alpha[is_tight]
            working = np.append(working, short[np.argsort(margins[short])[:BATCH]])

    def _find_supports(self, rows: Array, alpha: Array) -> None:
        """A row with a negative α leaves, and the one that is most short of 1 enters."""
        alpha = balls(alpha)
        for _ in range(MOST_ROUNDS if len(rows) else 0):
            rows, alpha = np.sort(rows), alpha[np.argsort(rows)]
            if (found := self._refined(rows, alpha)) is None:
                kept = np.arange(len(rows)) != floats(alpha).argmin()
            else:
                alpha, excess, self._guess = found[0], self._excess(found[1]), floats(found[1])
                kept = np.arange(len(rows)) != (
                    floats(alpha).argmin() if alpha.min() < -TIED * alpha.max() else -1
                )
                if kept.all() and excess.min() > -TIED:
                    self._rows, self._alpha, self.excess = (
                        rows,
                        alpha,
                        np.where(excess > TIED, excess, 0),
                    )
                    return
                if kept.all():
                    rows, alpha = np.append(rows, excess.argmin()), np.append(alpha, arb(0))
                    continue
            if not kept.any():
                break
            rows, alpha = rows[kept], alpha[kept]
        advice = "; try a p nearer to 2" if isinstance(self._norm, PowerNorm) else ""
        name = self.dataset.name
        raise InputError(
            f"the max margin of {name} in the {self.norm.name} norm was not found{advice}"
        )

    def _excess(self, w: Array) -> Floats:
        """Of each row's margin over 1."""
        matrix = self._scaled.matrix
        excess = matrix.margins(floats(w)[None])[0] - 1
        near = np.flatnonzero(excess < 1e-9 * matrix.sizes(floats(w)))
        excess[near] = floats(self._scaled.matrix_in(Balls(ctx.prec), near).margins(w[None])[0] - 1)
        return excess

    def _refined(self, rows: Array, alpha: Array) -> tuple[Array, Array, arb] | None:
        """α and w at which these rows have the margin 1, and a bound on the error of w.

        A power has no finite, positive slope at 0, so an entry that seems to vanish is first
        required to."""
        rough, shares = self._scaled.matrix.take(rows).written_out(), floats(alpha)
        sizes, none = np.abs(shares) @ np.abs(rough), np.zeros(rough.shape[1], bool)
        cancels = np.abs(shares @ rough) < CANCELLED * sizes
        tiny = (np.abs(self._guess) < TINY * np.abs(self._guess).max()) & (sizes > 0)
        tries = [(none, none)]
        if _is_steep(self._norm):
            tries = [(x, cancels & ~x) for x in (cancels & tiny, none, cancels)] + tries
        elif isinstance(self._norm, PowerNorm):
            tries = [(cancels, none), *tries, (cancels | tiny, none)]
        distinct = {np.array(each).tobytes(): each for each in tries}.values()
        return next(filter(None, (self._solved(rows, alpha, *each) for each in distinct)), None)

    def _solved(
        self, rows: Array, alpha: Array, is_zero: Array, is_free: Array
    ) -> tuple[Array, Array, arb] | None:
        """The entries of w that are free are unknowns. What the margins leave open of them, as
        with a repeated column, only their powers determine, and to fewer digits."""
        exact = self._scaled.matrix_in(Balls(ctx.prec), rows)
        rough = self._scaled.matrix.take(rows).written_out()
        free, apart, count = rough[:, is_free], is_zero | is_free, len(rows)
        sizes = np.abs(floats(alpha)) @ np.abs(rough[:, apart])
        power = self._norm.p - 1 if isinstance(self._norm, PowerNorm) else Fraction(1)
        is_open = _is_left_open(free)

        def state(unknowns: Array) -> tuple[Array, Array, Array]:
            z = midpoints(exact.combine(unknowns[None, :count])[0])
            w = midpoints(np.where(is_zero, arb(0), self._norm.link(z)))
            w[is_free] = unknowns[count:]
            off = (signed_power(w[apart], power) - z[apart]) / sizes
            return z, w, midpoints(np.append(1 - exact.margins(w[None])[0], off))

        z, w, miss = state(unknowns := np.append(alpha, balls(self._guess[is_free])))
        misses = []
        for _ in range(MOST_STEPS + ctx.prec // 8):
            check_time()
            if (size := length(miss)) < arb(2) ** (SPARE_BITS - ctx.prec):
                shares = np.abs(floats(w[is_free])) ** float(power) / sizes[is_free[apart]]
                least = shares[is_open].min(initial=1)
                error = (size + arb(2) ** -ctx.prec) * 2**20 * length(w) / least
                return (unknowns[:count], w, error) if least > LEAST_SHARE else None
            misses.append(size)
            if len(misses) > PATIENCE and size > misses[-PATIENCE] / 2:
                return None
            slopes = float(power) * np.abs(floats(w[is_free])) ** float(power - 1)
            matrix = np.block(
                [
                    [self._norm.bent(floats(z), rough * ~apart) @ rough.T, free],
                    [rough[:, apart].T, -np.eye(len(sizes))[:, is_free[apart]] * slopes],
                ]
            )
            matrix[count:] /= sizes[:, None]
            if not np.isfinite(matrix).all():
                return None
            factors, scales = _equilibrated(matrix)
            balanced = matrix * np.outer(factors, scales)
            step = scales * np.linalg.lstsq(balanced, factors * floats(miss / size), 1e-13)[0]
            for halvings in range(40):
                trial = midpoints(unknowns + balls(step) * (size / 2**halvings))
                if length((found := state(trial))[2]) < size * (1 - 0.1 / 2**halvings):
                    break
            else:
                return None
            unknowns, (z, w, miss) = trial, found
        return None

    def shortest(self) -> Array:
        """The w of least margin 1, at the current precision."""
        bits = max(ctx.prec, BITS) + 2 * SPARE_BITS
        if bits not in self._solutions:
            with precision(bits), np.errstate(all="ignore"):
                found = self._refined(self._rows, self._alpha)
            with precision(BITS), np.errstate(all="ignore"):
                found = found or self._refined(self._rows, self._alpha)
            assert found is not None
            self._solutions[bits] = found[1:]
        w, error = self._solutions[bits]
        return (w + arb(0, error)) * ball(self._factor)

    @cached_property
    def w(self) -> tuple[Fraction, ...]:
        with precision(BITS):
            return tuple(Fraction(decimal(x.mid(), 50)) for x in self.shortest())

    def gamma(self) -> arb:
        if ctx.prec not in self._gammas:
            self._gammas[ctx.prec] = 1 / self.norm.of(self.shortest())
        return self._gammas[ctx.prec]

    def direction(self) -> Array:
        return self.shortest() * self.gamma()

    @cached_property
    def supports(self) -> Array:
        return np.flatnonzero(self.excess == 0)

    @cached_property
    def weights(self) -> Mapping[int, Fraction]:
        shares = np.maximum(floats(self._alpha / self._alpha.sum()), 0)
        return {int(n): Fraction(p) for n, p in zip(self._rows, shares, strict=True) if p > TIED}

    @cached_property
    def rank(self) -> int:
        return int(np.linalg.matrix_rank(self._scaled.matrix.take(self.supports).written_out()))

    def dual(self, objective: Objective) -> tuple[Floats, arb] | None:
        """The supports' shares p of the gradient in the limit, and κ. Of all the p that give z, it
        is the one with log(p/c) linear in the rows, where c is the factor on a row's loss. None if
        a support has no share."""
        slope, zeros = float(objective.tail.final_slope or 0), np.zeros(len(self.supports))
        logs = -objective.weighted(objective.shifted(zeros, self.supports) * slope, self.supports)
        p = np.array([float(self.weights.get(n, 0)) for n in self.supports])
        if self.rank < len(p):
            p = _by_entropy(self._scaled.matrix.take(self.supports).written_out(), p, logs)
        if not p.min() > (TIED if self.rank == len(p) else 1e-9):
            return None
        spread = np.log(p) - logs
        kappa = float(p @ (spread.max() - spread))
        return p, arb(kappa if kappa > 1e-11 else 0)


def _is_steep(norm: SmoothNorm) -> TypeGuard[PowerNorm]:
    return isinstance(norm, PowerNorm) and norm.p > 2


def _is_left_open(columns: Floats) -> Array:
    """Whether each is a combination of the others."""
    if not columns.shape[1]:
        return np.zeros(0, bool)
    _, values, right = np.linalg.svd(columns / np.linalg.norm(columns, axis=0), False)
    return (right[values > TINY] ** 2).sum(axis=0) < 1 - TINY**2


def _equilibrated(matrix: Floats) -> tuple[Floats, Floats]:
    """Factors for the rows and for the columns, after which each has a largest entry of 1."""
    scales = 1 / np.abs(matrix).max(axis=0, initial=1e-300)
    return 1 / np.abs(matrix * scales).max(axis=1, initial=1e-300), scales


def _first_guess(rows: Floats, norm: SmoothNorm) -> tuple[Floats, Floats]:
    """α and w. The conic program does best with w near 1 if the columns differ in scale, and
    with the rows near 1 if the margin is thin, so each is tried until the margins bear one out."""

    def miss(guess: tuple[Floats, Floats]) -> float:
        excess = rows @ guess[1] - 1
        worst = np.maximum(-excess.min(), guess[0] @ excess / guess[0].sum())
        return float(np.nan_to_num(worst, nan=np.inf))

    alpha, largest = _interior(rows, norm), np.abs(rows).max()
    best = alpha, norm.link(alpha @ rows)
    for unit in (1, np.sqrt(largest), largest):
        if miss(best) > TINY and _is_steep(norm):
            best = min(best, _conic(rows, norm, unit), key=miss)
    return best


def _conic(rows: Floats, norm: PowerNorm, unit: float) -> tuple[Floats, Floats]:
    """The least r = Σ tⱼ for which every |wⱼ|ᵖ ≤ tⱼ·rᵖ⁻¹, which is ‖w‖; in r, t and w·unit."""
    import clarabel
    from scipy import sparse

    n, d = rows.shape
    picked = np.column_stack([1 + np.arange(d), np.zeros(d, int), 1 + d + np.arange(d)]).ravel()
    a = sparse.vstack(
        [
            sparse.csr_matrix(np.r_[1, -np.ones(d), np.zeros(d)]),
            sparse.hstack([sparse.csr_matrix((n, 1 + d)), -rows / unit]),
            -sparse.identity(1 + 2 * d, format="csr")[picked],
        ]
    )
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(n)]
    cones += [clarabel.PowerConeT(float(1 / norm.p))] * d
    settings, size = clarabel.DefaultSettings(), 1 + 2 * d
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    b, cost = np.r_[0, -np.ones(n), np.zeros(3 * d)], np.eye(1, size)[0]
    problem = sparse.csc_matrix((size, size)), cost, a.tocsc(), b, cones
    solution = clarabel.DefaultSolver(*problem, settings).solve()
    w, shares = np.array(solution.x[1 + d :]) / unit, np.array(solution.z[1 : 1 + n])
    return shares * ((np.abs(w) ** float(norm.p)).sum() / shares.sum()), w


def _interior(rows: Floats, norm: SmoothNorm) -> Floats:
    """α, by damped Newton steps on a barrier. The dual function's gradient is the margins less
    1."""

    def margins(alpha: Floats) -> Floats:
        return rows @ norm.link(alpha @ rows)

    alpha = np.ones(len(rows))
    degree = np.log2((alpha @ margins(2 * alpha)) / (alpha @ margins(alpha)))
    alpha *= (len(rows) / (alpha @ margins(alpha))) ** (1 / degree)
    slack = np.ones(len(rows))
    for _ in range(MOST_STEPS):
        check_time()
        barrier = 0.2 * alpha @ slack / len(rows)
        slope = margins(alpha) - 1 - barrier / alpha
        if barrier < 1e-14 * alpha.sum():
            break
        matrix = norm.bent(alpha @ rows, rows) @ rows.T + np.diag(slack / alpha)
        scales = np.diag(matrix) ** -0.5
        step = -scales * np.linalg.solve(
            matrix * np.outer(scales, scales) + 1e-15 * np.eye(len(rows)), scales * slope
        )
        share = _share(alpha, step)
        while (
            share > 1e-12
            and (margins(alpha + share * step) - 1 - barrier / (alpha + share * step)) @ step
            > -0.5 * slope @ step
        ):
            share /= 2
        change = (barrier - slack * step) / alpha - slack
        alpha, slack = alpha + share * step, slack + min(_share(slack, change), share) * change
    return alpha


def _share(values: Floats, step: Floats) -> float:
    """Of the step, that keeps the values positive."""
    return 1 / max(float((-step / values).max()) / 0.98, 1)


def _by_entropy(rows: Floats, p: Floats, logs: Floats) -> Floats:
    """The exp(logs − rows·v) that has the same sum of rows as p."""
    left, values, _ = np.linalg.svd(rows, full_matrices=False)
    basis = left[:, values > 1e-11 * values[0]]
    exponents = logs - basis @ (basis.T @ (logs + np.log(len(p))))
    for _ in range(MOST_ROUNDS):
        shares = np.exp(exponents)
        step = basis @ np.linalg.lstsq(basis.T * shares @ basis, basis.T @ (p - shares), 1e-15)[0]
        exponents = exponents + step / max(np.abs(step).max(), 1)
    return np.exp(exponents)
