"""The records of a model that is not linear, and of its parameters."""

from typing import Any

import numpy as np
from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict.sample import ModelSample
from asymptotics.problem.models import Model
from asymptotics.problem.training import Problem
from verify.measure.digits import written
from verify.schema.runs import ModelRecord, entry_name


def model_record(problem: Problem) -> ModelRecord | None:
    model, architecture = problem.model, problem.training.architecture
    if model.is_linear:
        return None
    return ModelRecord(
        name=architecture.entry.name if architecture.entry else None,
        formula=architecture.formula,
        shapes={name: list(shape) for name, shape in model.shapes.items()},
        values={name: str(value) for name, value in architecture.values.items()},
        degree=None if model.degree is None else decimal(model.degree, 15),
        has_predictor=model.has_predictor,
        default_start="gaussian" if problem.starts_at_random else "ones",
        init_scale=decimal(architecture.init_scale, 30),
        given=[name for name in model.shapes if name in architecture.start],
    )


def named_entries(sample: ModelSample | None, model: Model) -> dict[str, arb]:
    parts = model.parameters(sample.theta).items() if sample else ()
    return {entry_name(name, k): x for name, part in parts for k, x in np.ndenumerate(part)}


def model_fields(sample: ModelSample | None, model: Model, digits: int) -> dict[str, Any]:
    """Those of a `FinalRecord`."""
    if sample is None:
        return {}
    theta, *numbers = sample
    entries = np.array([written(x, digits) for x in theta], object)
    texts = (written(x, digits) if x.is_finite() else None for x in numbers)
    parameters = {name: part.tolist() for name, part in model.parameters(entries).items()}
    return {"parameters": parameters, **dict(zip(sample._fields[1:], texts, strict=True))}
