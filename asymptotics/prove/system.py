"""The rows of a problem, and bounds on vectors and matrices."""

from collections.abc import Iterable, Sequence

from flint import arb, arb_mat, fmpq_mat

from asymptotics.prove.certificate import StatedProblem, require
from asymptotics.prove.tail import ConvexTail, exact

SQUARINGS = 4


def size(entries: Iterable[arb]) -> arb:
    """An upper bound on a Euclidean length."""
    return sum((entry.abs_upper() ** 2 for entry in entries), arb(0)).upper().sqrt().upper()


def length(entries: Sequence[arb]) -> arb:
    """An enclosure of it."""
    least = sum((entry.abs_lower() ** 2 for entry in entries), arb(0))
    return least.lower().max(0).sqrt().union(size(entries))


def plus_minus(radius: arb) -> arb:
    return arb(0, radius.abs_upper()) if radius.is_finite() else arb.nan()


def spectral_bound(matrix: arb_mat) -> arb:
    """For a symmetric A, ‖A‖ = ‖Aᵏ‖^(1/k), and the Frobenius norm bounds ‖Aᵏ‖."""
    for _ in range(SQUARINGS):
        matrix = matrix * matrix
    return size(matrix.entries()).root(2**SQUARINGS).upper()


def column(entries: Sequence[arb]) -> arb_mat:
    return arb_mat(len(entries), 1, list(entries))


class TrainingSystem:
    """`step` is η, or 1 for the flow."""

    def __init__(self, problem: StatedProblem) -> None:
        self.n, self.d = len(problem.rows), len(problem.start)
        require(all(len(row) == self.d for row in problem.rows), "the rows differ in length")
        self.exact_rows = fmpq_mat([list(map(exact, row)) for row in problem.rows])
        self.exact_start = fmpq_mat(self.d, 1, list(map(exact, problem.start)))
        self.rows, self.tail = arb_mat(self.exact_rows), ConvexTail(problem)
        self.columns = self.rows.transpose()
        self.lengths = [size(row) for row in self.rows.tolist()]
        self.discrete = problem.step is not None
        self.step = arb(exact(problem.step or "1"))
        require(self.step > 0, "the step is not positive")

    def vector(self, texts: Sequence[str]) -> arb_mat:
        require(len(texts) == self.d, "a vector has the wrong length")
        return column(list(map(arb, texts)))

    def gram(self, weights: Sequence[arb]) -> arb_mat:
        """Σ weightₙ·xₙxₙᵀ."""
        rows = zip(weights, self.rows.tolist(), strict=True)
        return self.columns * arb_mat([[weight * x for x in row] for weight, row in rows])

    def expansion(self, margins: Sequence[arb], radius: arb) -> arb:
        """Lemma 1: the Lipschitz constant of a step, within `radius` of these margins' points."""
        pairs = list(zip(margins, self.lengths, strict=True))
        curvatures = [self.tail.curvature(u + plus_minus(x * radius)) for u, x in pairs]
        top = sum((c * x * x for c, x in zip(curvatures, self.lengths, strict=True)), arb(0))
        if not self.step * top < 2:
            top = spectral_bound(self.gram(curvatures))
        return (self.step * top - 1).upper().max(1)
