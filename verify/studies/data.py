"""`data`: a dataset's geometry, with no run."""

from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import load_dataset
from asymptotics.predict.references.geometry import solve_geometry
from verify.run.data_records import geometry_record
from verify.schema.options import DataOptions, refuse_unknown
from verify.schema.results import DataResult, provenance


def describe(data: Any, loss: Any, options: DataOptions) -> DataResult:
    refuse_unknown(options, DataOptions)
    dataset = load_dataset(data, **options)
    if loss is not None or dataset.offsets or dataset.nonseparable:
        return _with_loss(dataset, "logistic" if loss is None else loss)
    geometry = solve_geometry(dataset, dataset.by_row(dataset.weights))
    return DataResult(geometry_record(dataset, geometry), **provenance())


def _with_loss(dataset: Dataset, loss: Any) -> DataResult:
    """Only this needs SymPy, which is slow to import."""
    from asymptotics.predict.references.overlap import solve_limit
    from asymptotics.problem.numeric.tail import NumericTail
    from asymptotics.problem.objectives import objective_of
    from verify.run.arguments import Subject

    tail = Subject(loss, is_loss=True).read({})
    objective = objective_of(NumericTail(tail), dataset)
    record = geometry_record(dataset, *solve_limit(objective), objective.is_coupled)
    return DataResult(record, loss=tail.name or str(tail.loss), **provenance())
