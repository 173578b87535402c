"""L and ∇L of a problem, at a batch of θ, in any number type. In float64 they may underflow."""

from functools import cached_property

from asymptotics.formula.arrays.rounding import Perturbation
from asymptotics.numerics.arithmetic import Arithmetic
from asymptotics.numerics.precision import Array
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.training import Problem


class Evaluator:
    """Make it, and use it, at the number type's precision."""

    def __init__(
        self, problem: Problem, number: Arithmetic, errors: Perturbation | None = None
    ) -> None:
        model = problem.model if errors is None else problem.model.with_errors(errors)
        self.objective, self.rows = problem.objective, ModelRows(model, problem.dataset, number)

    def at(self, thetas: Array, factors: Array | None = None) -> "Evaluation":
        """`factors` multiply the rows' losses, as a batch does."""
        return Evaluation(self, thetas, factors)


class Evaluation:
    """Each part is found when it is first asked for."""

    def __init__(self, evaluator: Evaluator, thetas: Array, factors: Array | None) -> None:
        self._evaluator, self._thetas, self._factors = evaluator, thetas, factors
        self.margins = evaluator.rows.margins(thetas)

    @cached_property
    def weights(self) -> Array:
        """−∂L/∂uₙ."""
        return self._used(self.unit_weights)

    @cached_property
    def gradient(self) -> Array:
        rows = self._evaluator.rows
        return -rows.number.exact(rows.descent(self._thetas, self.weights))

    @cached_property
    def losses(self) -> Array:
        """Each row's part of L."""
        return self._used(self._evaluator.objective.losses(self.margins, self.unit_weights))

    @cached_property
    def unit_weights(self) -> Array:
        """The weights without the factors."""
        return self._evaluator.objective.weights(self.margins)

    def _used(self, terms: Array) -> Array:
        return terms if self._factors is None else terms * self._factors
