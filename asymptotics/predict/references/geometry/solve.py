"""From a dataset to its geometry."""

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Floats
from asymptotics.predict.references.geometry.dual import max_entropy_dual, transients
from asymptotics.predict.references.geometry.exact import IntegerRows, fraction
from asymptotics.predict.references.geometry.hull import nearest_point
from asymptotics.predict.references.geometry.result import Geometry
from asymptotics.predict.references.geometry.span import RowSpan
from asymptotics.predict.references.geometry.witness import not_separable

# IntegerRows whose float excesses are this close are put in order exactly.
_NEAR = 1e-8


def solve_geometry(dataset: Dataset) -> Geometry:
    """Raises `NotSeparableError`, with a witness, if no w gives every row a positive margin."""
    rows = IntegerRows(dataset)
    w, basic = nearest_point(rows)
    if w is None:
        raise not_separable(dataset, basic)
    excess = rows.excess(w)
    supports = np.flatnonzero(excess == 0).tolist()
    dual = max_entropy_dual(rows, supports, basic, w)
    span = (
        RowSpan(rows, tuple(rows.basis(supports))) if len(supports) > len(dual.alpha) else dual.span
    )
    data_rank = span.rank if span.rank == dataset.d else len(rows.basis(range(dataset.n)))
    others = np.argsort(excess, kind="stable")[len(supports) :].tolist()
    outside = span.first_outside(others) if span.rank < data_rank else None
    theta = theta_off_span = None
    if others:
        theta = fraction(_exact_neighbours(rows, w, excess, others[0])[0][0])
    if outside is not None:
        margin_of = {n: margin for margin, n in _exact_neighbours(rows, w, excess, outside)}
        first = span.first_outside(list(margin_of))
        theta_off_span = fraction(margin_of[outside if first is None else first])
    return Geometry(
        dataset=dataset,
        supports=tuple(supports),
        degenerate=tuple(n for n in supports if n not in dual.alpha),
        data_rank=data_rank,
        uniform=dual.uniform,
        theta=theta,
        theta_off_span=theta_off_span,
        excess=excess,
        transients=transients(dual),
        w_exact=tuple(map(fraction, w.entries())),
        multipliers={n: fraction(basic[n]) for n in sorted(basic)},
        dual=tuple(fraction(dual.alpha[n]) if n in dual.alpha else Fraction(0) for n in supports),
        span=span,
        dual_span=dual.span,
    )


def _exact_neighbours(
    rows: IntegerRows, w: fmpq_mat, excess: Floats, n: int
) -> list[tuple[fmpq, int]]:
    """(margin, row) in ascending order, for the rows that floats cannot tell from row n."""
    near = np.flatnonzero(np.isclose(excess, excess[n], rtol=_NEAR, atol=0)).tolist()
    margins, one = rows.margins(w, near)
    return [(fmpq(margin, one), m) for margin, m in sorted(zip(margins, near, strict=True))]
