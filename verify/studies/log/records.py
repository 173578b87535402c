"""From a log and its match to their records."""

import numpy as np

from asymptotics.numerics.precision import Floats, decimal
from verify.schema.logs import ColumnRecord, LogRecord, ReplayRecord
from verify.studies.log.columns import TrainingLog, spread
from verify.studies.log.matching import ColumnMatch, LogMatch

MOST_ROWS = 200
"""Of a column in the result."""


def log_record(log: TrainingLog) -> LogRecord:
    lists = list(log.ignored), list(log.notes)
    return LogRecord(log.name, log.format, log.rows, log.counter, *lists, log.arithmetic)


def replay_record(match: LogMatch) -> ReplayRecord:
    spec, start = match.replay.replayer.spec, match.start
    step, first = spec.problem.training.step, match.columns[0].column.steps[0]
    return ReplayRecord(
        optimizer=spec.plan.rule.name,
        step=None if step is None else decimal(step, 17),
        mean=spec.problem.dataset.reading.mean,
        w0=_texts(match.replay.w[0]),
        start_step=_text(first if start.lead else start.step) if start.is_logged else None,
        arithmetic=match.rounding.arithmetic,
        columns=[_column(each) for each in match.columns if each.compared.any()],
        failure=match.replay.failure,
        conventions=list(match.replay.replayer.conventions),
        start_fitted=bool(start.lead),
    )


def _column(match: ColumnMatch) -> ColumnRecord:
    column, compared = match.column, np.flatnonzero(match.compared)
    first = np.flatnonzero(match.departs[compared])[:1]
    around = np.append(first, np.maximum(first - 1, 0))
    kept = compared[np.union1d(spread(len(compared), MOST_ROWS), around)]
    arrays = [each[kept] for each in (column.values, match.expected, match.usual)]
    worst = np.argmax(np.abs(arrays[0] - arrays[1]) / arrays[2], axis=1)[:, None]
    logged, replayed, tolerance = (np.take_along_axis(x, worst, 1)[:, 0] for x in arrays)
    norms = [np.hypot.reduce(np.abs(each), axis=1) for each in arrays[:2]]
    sizes = list(zip(_if_finite(norms[0]), _texts(norms[1]), strict=True))
    return ColumnRecord(
        name=column.name,
        quantity=column.quantity,
        meaning=match.meaning,
        offset=match.offset,
        logged_steps=len(column.steps),
        departs_at=None if match.departure == np.inf else _text(match.departure),
        steps=_texts(column.steps[kept]),
        logged=_if_finite(logged),
        replayed=_texts(replayed),
        tolerance=[f"{x:.3g}" for x in np.fmin(tolerance, 1e300)],
        sizes=sizes if column.quantity == "weights" else None,
        compared_steps=len(compared),
    )


def _text(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _texts(values: Floats) -> list[str]:
    return list(map(_text, values))


def _if_finite(values: Floats) -> list[str | None]:
    return [_text(x) if np.isfinite(x) else None for x in values]
