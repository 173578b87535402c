"""A model that is not linear: its formula, what is trained, and where that ended."""

import numpy as np

from verify.report.axes import short, vector
from verify.report.blocks import Block, Code, Inline, Paragraph, joined
from verify.schema.runs import FinalRecord
from verify.schema.training import ModelRecord, TrainingRecord

MODEL_NAMES = {
    "min_margin": "least margin",
    "theta_norm": "norm of the parameters",
    "normalized_margin": "normalized margin",
}


def in_words(training: TrainingRecord) -> str:
    """What is trained, and from where."""
    model = training.model
    if model is None or model.name == "linear":
        subject = f"{training.depth} layers of width {training.width}"
    else:
        subject = f"a {model.name} network of depth {training.depth}" if model.name else "the model"
    if model is None:
        return f"on {subject} from a Gaussian start with seed {training.seed}"
    if len(model.given) == len(model.shapes):
        return f"on {subject} from the start given"
    if model.default_start == "ones":
        start = f"{model.init_scale} in every entry"
    else:
        factor = "" if model.init_scale == "1" else f" times {model.init_scale}"
        start = f"a Gaussian start with seed {training.seed}{factor}"
    return f"on {subject} from {start}{', where none is given' if model.given else ''}"


def description(model: ModelRecord | None) -> list[Block]:
    if model is None:
        return []
    score: Inline = Code(model.formula) if model.formula else "given by a function"
    shapes = ((name, " × ".join(map(str, shape))) for name, shape in model.shapes.items())
    trained: list[Inline] = [[Code(name), f" ({shape or 'one number'})"] for name, shape in shapes]
    fixed: list[Inline] = [[Code(name), f" is {value}"] for name, value in model.values.items()]
    degree = "As written, it is not homogeneous in them."
    if model.degree is not None:
        degree = (
            f"It is homogeneous of degree {short(model.degree)}: the normalized margin is the "
            "least margin over the norm of all the parameters to that power."
        )
    lead: Inline = ["A point's score is ", score, [[", where ", joined(fixed)] if fixed else ""]]
    return [Paragraph([lead, ". Trained: ", joined(trained), ". ", degree])]


def final_rows(final: FinalRecord, digits: int) -> list[list[Inline]]:
    parameters = (final.parameters or {}).items()
    rows: list[list[Inline]] = [
        [[Code(k), ", row by row" if np.ndim(x) > 1 else ""], vector(np.ravel(x).tolist(), digits)]
        for k, x in parameters
    ]
    values = ((label, getattr(final, key)) for key, label in MODEL_NAMES.items())
    return rows + [[label, short(value, digits)] for label, value in values if value]
