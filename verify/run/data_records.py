"""The records of a dataset and of its geometry."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb, fmpq
from msgspec.structs import asdict

from asymptotics.data.dataset import Dataset, Indices
from asymptotics.numerics.precision import Array, ball_length, decimal, precision
from asymptotics.predict.references.geometry import Geometry, solve_geometry
from verify.schema.datasets import CertificateRecord, DatasetRecord, GeometryRecord

if TYPE_CHECKING:
    from asymptotics.predict.references.overlap import Overlap

DIGITS, FLOAT_DIGITS, LOSS_DIGITS = 20, 8, 12
ROUNDED_DIGITS = 60
"""Of multipliers that are enclosed, not exact."""
NOISE = 1e-32
"""An entry of w̃ or v̄ that changes no margin by this much is written as 0."""


def dataset_record(dataset: Dataset) -> DatasetRecord:
    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return list(map(plain, value))
        return decimal(value, DIGITS) if isinstance(value, Fraction) else value

    read = {key: plain(value) for key, value in vars(dataset.reading).items()}
    points = len(dataset.integers)
    read |= {"n": points, "d": dataset.d, "rows": points, "nonseparable": dataset.nonseparable}
    folded = dataset.labels is None and dataset.pairs is None
    return DatasetRecord(name=dataset.name, folded=folded, digest=dataset.digest, **read)


def geometry_record(
    dataset: Dataset,
    geometry: Geometry | None,
    overlap: "Overlap | None" = None,
    coupled: bool | None = None,
    is_solved: bool = True,
) -> GeometryRecord:
    """The geometry is not solved for a model that has no predictor."""
    separable = np.arange(dataset.n) if overlap is None else overlap.span.outside
    fields: dict[str, Any] = asdict(dataset_record(dataset)) | {
        "separable": overlap is None if is_solved else None
    }
    with precision(160):
        fields |= _no_margin(dataset) if geometry is None else _margin(dataset, geometry, separable)
        if dataset.nonseparable and is_solved:
            levels = [level.signs() for level in geometry.levels] if geometry else [[0] * dataset.d]
            leads = (next(filter(None, entries), 0) for entries in zip(*levels, strict=True))
            fields |= _overlap(dataset, overlap)
            if overlap is None or overlap.minimiser is not None:
                fields["diverging"] = list(leads)
            fields["separable_rows"] = _numbers(dataset, separable)
            fields["separable_pairs"] = _pairs(dataset, separable)
    return GeometryRecord(**fields, softmax=None if dataset.pairs is None else coupled)


def _margin(dataset: Dataset, geometry: Geometry, rows: Array) -> dict[str, Any]:
    """`rows` says which of the dataset's rows the geometry is of."""
    supports, plain = rows[list(geometry.supports)], geometry.unweighted()
    multipliers = {int(rows[n]): x for n, x in geometry.multipliers.items()}
    return {
        "supports": len(supports),
        "support_rows": _numbers(dataset, supports),
        "support_pairs": _pairs(dataset, supports),
        "degenerate_rows": _numbers(dataset, rows[list(geometry.degenerate)]),
        "w_hat": _decimals(geometry.w_hat()),
        "gamma": decimal(geometry.gamma(), DIGITS),
        "alpha": _decimals(geometry.alpha()),
        "kappa": decimal(geometry.kappa(), DIGITS),
        "unweighted_kappa": None if plain is geometry else decimal(plain.kappa(), DIGITS),
        "turned_by_scales": _turned_by_scales(dataset, geometry, rows),
        "w_tilde": _without_noise(dataset, geometry.w_tilde()),
        "later_levels": [_decimals(level.w_hat()) for level in geometry.levels[1:]],
        "theta": _above_one(geometry.theta),
        "theta_off_span": _above_one(geometry.theta_off_span),
        "support_rank": geometry.support_rank,
        "data_rank": geometry.data_rank if len(rows) == dataset.n else dataset.rank,
        "slowest_transient": decimal(geometry.slowest, FLOAT_DIGITS),
        "certificate": _certificate("KKT", dataset, multipliers, geometry.error),
    }


def _turned_by_scales(dataset: Dataset, geometry: Geometry, rows: Array) -> str | None:
    if (scales := dataset.reading.class_scale) is None:
        return None
    points = dataset.owners[rows] if len(rows) < dataset.n else slice(None)
    undone = [1 / scales[k] for k in dataset.class_indices[points]]
    plain = solve_geometry(geometry.dataset.with_scales(undone))
    with precision(2000):
        a, b = (each.w_hat() * each.gamma() for each in (geometry, plain))
        angle = 2 * arb.atan2(ball_length(a - b), ball_length(a + b))
    return decimal(0 if angle.contains(0) else angle, FLOAT_DIGITS)


def _no_margin(dataset: Dataset) -> dict[str, Any]:
    absent = ("gamma", "kappa", "theta", "theta_off_span", "slowest_transient", "certificate")
    return {
        **dict.fromkeys(absent),
        **{key: [] for key in ("support_rows", "degenerate_rows", "alpha")},
        **{"supports": 0, "support_rank": 0, "data_rank": dataset.rank},
        "w_hat": ["0"] * dataset.d,
    }


def _overlap(dataset: Dataset, overlap: "Overlap | None") -> dict[str, Any]:
    if overlap is None:
        return {"overlap_rank": 0, "minimiser": ["0"] * dataset.d, "least_loss": "0"}
    minimiser, loss = overlap.minimiser, overlap.least_loss
    return {
        "overlap_rank": overlap.span.rank,
        "witness": _certificate("zero sum", dataset, dict(sorted(overlap.witness.items()))),
        "minimiser": None if minimiser is None else _without_noise(dataset, minimiser),
        "least_loss": decimal(loss.mid(), LOSS_DIGITS) if loss.is_finite() else None,
    }


def _certificate(
    name: str, dataset: Dataset, weights: Mapping[int, Any], error: float = 0
) -> CertificateRecord:
    rows, exact = (
        list(weights),
        [fmpq(int(x.numerator), int(x.denominator)) for x in weights.values()],
    )
    texts = [decimal(x, ROUNDED_DIGITS) if error else str(x) for x in exact]
    arithmetic = "interval" if error else "exact"
    return CertificateRecord(
        name, arithmetic, _numbers(dataset, rows), texts, _pairs(dataset, rows)
    )


def _numbers(dataset: Dataset, rows: Indices) -> list[int]:
    return [dataset.row_numbers[point] for point in dataset.owners[rows].tolist()]


def _pairs(dataset: Dataset, rows: Indices) -> list[list[int]] | None:
    pairs = dataset.pairs
    return None if pairs is None else np.column_stack([pairs.own, pairs.rival])[rows].tolist()


def _decimals(values: Iterable[Any]) -> list[str]:
    return [decimal(x, DIGITS) for x in values]


def _without_noise(dataset: Dataset, w: Array) -> list[str]:
    sizes = dataset.matrix.column_sizes()
    return _decimals(
        x.mid() if abs(x) * size > NOISE else 0 for x, size in zip(w, sizes, strict=True)
    )


def _above_one(theta: Fraction | None) -> str | None:
    """With enough digits to show θ - 1."""
    if theta is None:
        return None
    zeros = (theta.denominator.bit_length() - (theta - 1).numerator.bit_length()) // 3
    return decimal(theta, DIGITS + max(zeros, 0))
