"""The records of a dataset and of its geometry."""

from fractions import Fraction
from typing import Any

from msgspec.structs import asdict

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.references.geometry import Geometry
from asymptotics.predict.references.geometry.exact import rational
from verify.schema.runs import CertificateRecord, DatasetRecord, GeometryRecord

DIGITS, FLOAT_DIGITS = 20, 8


def dataset_record(dataset: Dataset) -> DatasetRecord:
    read: dict[str, Any] = {
        k: list(v) if isinstance(v, tuple) else v for k, v in vars(dataset.reading).items()
    }
    read |= {"n": dataset.n, "d": dataset.d, "rows": dataset.n}
    folded = dataset.labels is None
    return DatasetRecord(name=dataset.name, folded=folded, digest=dataset.digest, **read)


def geometry_record(geometry: Geometry) -> GeometryRecord:
    numbers, multipliers = geometry.dataset.row_numbers, geometry.multipliers
    with precision(160):
        return GeometryRecord(
            **asdict(dataset_record(geometry.dataset)),
            separable=True,
            supports=len(geometry.supports),
            support_rows=[numbers[n] for n in geometry.supports],
            degenerate_rows=[numbers[n] for n in geometry.degenerate],
            w_hat=[decimal(x, DIGITS) for x in geometry.w_hat()],
            gamma=decimal(geometry.gamma(), DIGITS),
            alpha=[decimal(x, DIGITS) for x in geometry.alpha()],
            kappa=decimal(geometry.kappa(), DIGITS),
            theta=_above_one(geometry.theta),
            theta_off_span=_above_one(geometry.theta_off_span),
            support_rank=geometry.support_rank,
            data_rank=geometry.data_rank,
            slowest_transient=decimal(geometry.slowest, FLOAT_DIGITS),
            certificate=CertificateRecord(
                "KKT",
                "exact",
                [numbers[n] for n in multipliers],
                [str(rational(x)) for x in multipliers.values()],
            ),
        )


def _above_one(theta: Fraction | None) -> str | None:
    """With enough digits to show θ - 1."""
    if theta is None:
        return None
    zeros = (theta.denominator.bit_length() - (theta - 1).numerator.bit_length()) // 3
    return decimal(theta, DIGITS + max(zeros, 0))
