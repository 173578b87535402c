"""A linear model whose w is a function of z, where z follows the gradient in w.

That is mirror descent. It is no gradient flow in z, so the force that a row exerts is not its
margin's gradient. θ is z and then one more entry s, which stays at 1: s^a·link(z/s) has the degree
a, whatever the link does before it ends as a power.

A fixed preconditioner B = C·Cᵀ is simpler: with w = C·θ, it is gradient flow in θ.
"""

from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
import sympy as sp
from flint import arb

from asymptotics.catalogue.long_run import OddLink
from asymptotics.formula.arrays import functions, graph
from asymptotics.formula.arrays.graph import Node, entrywise, variable
from asymptotics.formula.arrays.symbolic import from_sympy
from asymptotics.formula.evaluate import compile_expr
from asymptotics.numerics.arithmetic import floats
from asymptotics.numerics.precision import Array, Floats, ball
from asymptotics.problem.models import Model
from asymptotics.problem.rules.reduction.entries import SIZE

LEAST = Fraction(1, 10**60)
"""Of an entry of z, over their sum, for the link to have a finite slope."""
_compiled = lru_cache(maxsize=2)(partial(compile_expr, variable=SIZE))


class Reparametrised(Model):
    """A linear model, with this predictor of these parameters."""

    def __init__(self, model: Model, predictor: Node, inputs: list[Node]) -> None:
        vars(self).update(vars(model), _graphs={}, _interpreters={}, _predictor=predictor)
        self.inputs, self.shapes = inputs, {each.detail: each.shape for each in inputs}
        self.size = sum(each.size for each in inputs)
        self.is_linear = self.is_product = self.is_polynomial = False

    def theta_of(self, w: Floats) -> Floats:
        raise NotImplementedError

    def omitted(self, theta: Array) -> Array:
        """What the predictor lacks of w."""
        return 0 * self.predictor(theta)


class Preconditioned(Reparametrised):
    def __init__(self, model: Model, root: Floats, scale: float) -> None:
        """C, or its diagonal, is `root` over `scale`."""
        self._root: Floats = root / scale
        z, c = variable("z", (model.size,)), graph.constant(root) / Fraction(scale)
        super().__init__(model, z * c if root.ndim == 1 else functions.matmul(c, z), [z])

    def theta_of(self, w: Floats) -> Floats:
        return w / self._root if self._root.ndim == 1 else floats(np.linalg.solve(self._root, w))


class Linked(Reparametrised):
    is_gradient_flow = False

    def __init__(self, model: Model, link: OddLink) -> None:
        z, s = variable("z", (model.size,)), variable("s")
        self._link = link
        super().__init__(model, self._linked(z, s), [z, s])
        self.degree = link.power
        self.cusp = float(link.power) if link.is_power and link.power < 1 else None

    def _linked(self, z: Node, s: Node) -> Node:
        link = self._link
        sizes = entrywise("Abs", z)
        sizes = entrywise("Max", sizes, functions.total(sizes) * LEAST)
        if link.is_power:
            return z * from_sympy(link.formula / SIZE, {SIZE: sizes})
        slope = from_sympy(link.formula / SIZE, {SIZE: sizes / s})
        return z * slope * entrywise("power", s, link.power - 1)

    def omitted(self, theta: Array) -> Array:
        """Below `LEAST` the link is a straight line, which it should not be."""
        link, sizes = _compiled(self._link.formula), np.abs(z := theta[:-1])
        least = sizes.sum() * ball(LEAST)
        slope = link(least) / least
        pairs = zip(z, sizes, strict=True)
        return np.array([x * (link(a) / a - slope) if 0 < a < least else arb(0) for x, a in pairs])

    def theta_of(self, w: Floats) -> Floats:
        low, high = np.full((2, len(w)), [[-700.0], [700.0]])
        link = sp.lambdify(SIZE, self._link.formula)
        for _ in range(70):  # by bisection, in log |z|
            middle = (low + high) / 2
            is_short = link(np.exp(middle)) < np.abs(w)
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return np.append(np.sign(w) * np.exp(high), 1)

    def force(self, theta: Array, seed: Array, columns: Array | None = None) -> Array:
        return np.concatenate([seed, 0 * seed[..., :1]], axis=-1)

    def pull_back(self, theta: Array, seed: Array, columns: Array | None = None) -> Array:
        found = super().pull_back(theta, seed)
        return self.force(theta, found[..., :-1])

    def varied(
        self, theta: Floats, seed: Floats, change: Floats, columns: Floats | None = None
    ) -> list[Floats]:
        moved, bent = super().varied(theta, 0 * seed, change)
        return [moved, np.zeros(bent.shape)]
