"""The proof that a dataset is not separable."""

from collections.abc import Mapping
from fractions import Fraction

from asymptotics.data.dataset import Dataset
from asymptotics.errors import InputError
from asymptotics.numerics.precision import decimal
from asymptotics.predict.references.geometry.exact import IntegerRows, fraction
from asymptotics.predict.references.geometry.hull import Weights, nearest_point

_ROWS_SHOWN = 12
_SHORT_DENOMINATOR = 10**8


class NotSeparableError(InputError):
    """`witness` maps row numbers, as in the file, to convex weights that sum those rows to zero.

    `bias_separates` is None where there is a bias already, or no labels to add one with.
    """

    def __init__(
        self, name: str, witness: Mapping[int, Fraction], bias_separates: bool | None
    ) -> None:
        super().__init__(name, witness, bias_separates)
        self.name, self.witness, self.bias_separates = name, witness, bias_separates

    def __str__(self) -> str:
        advice = {
            True: "; --bias would separate it",
            False: "; --bias would not separate it either",
            None: "",
        }
        return f"{self.name} is not separable: {self._proof()}{advice[self.bias_separates]}"

    def _proof(self) -> str:
        rows = ", ".join(map(str, self.witness))
        if len(self.witness) == 1:
            return f"row {rows} is zero"
        proof = f"with labels folded in, the convex hull of rows {rows} holds the origin"
        weights = self.witness.values()
        if len(weights) > _ROWS_SHOWN:
            return proof
        if all(weight.denominator < _SHORT_DENOMINATOR for weight in weights):
            return f"{proof} (weights {', '.join(map(str, weights))})"
        return f"{proof} (weights about {', '.join(decimal(weight, 4) for weight in weights)})"


def not_separable(dataset: Dataset, weights: Weights) -> NotSeparableError:
    bias_separates = None
    if dataset.labels is not None and not dataset.reading.bias:
        bias_separates = nearest_point(IntegerRows(dataset.with_bias())).w is not None
    witness = {dataset.row_numbers[n]: fraction(weights[n]) for n in sorted(weights)}
    return NotSeparableError(dataset.name, witness, bias_separates)
