"""`verify log`."""

from functools import partial

from verify.report.axes import MISSING, short, vector
from verify.report.blocks import (
    Block,
    Code,
    Folded,
    Heading,
    Inline,
    Paragraph,
    Picture,
    Strong,
    Table,
    joined,
)
from verify.report.figures.log import draw_log
from verify.report.pages.check import run_in_full
from verify.report.sections import dataset, outlook
from verify.schema.logs import ColumnRecord, ReplayRecord
from verify.schema.results import LogResult

_ANSWERS = {"confirmed": "follows the recipe", "refuted": "departs from the recipe"}
_CAUSES = {
    "mean": "the run used the mean loss, not the sum. Replayed with --mean, the log follows",
    "sum": "the run used the summed loss, not the mean. Replayed without --mean, the log follows",
    "step": "the run used another step. Replayed with --step {value}, the log follows",
    "momentum": "the run used another momentum. Replayed with --momentum {value}, the log follows",
    "eps": "the run used another ε. Replayed with --eps {value}, the log follows",
    "zero-start": "the run started from zero. Replayed with a --w0 of zeros, the log follows",
    "start": "the run did not start from --w0. Replayed without it, the log follows",
    "updates-lost": "{arithmetic} ran out. From about step {value} most of each update is below "
    "half the spacing of {arithmetic} numbers near w, so adding it changes nothing",
    "loss-lost": "{arithmetic} ran out. From about step {value} a point's loss is below its "
    "own rounding error, so the loss and its gradient lose their digits or round to 0",
}
_OFFSETS = {-1: "step − 1", 0: "step", 1: "step + 1"}
CAPTION = (
    "The log against its replay. A value departs where its difference is above the tolerance, "
    "which allows for the printed digits, rounding and the replay's own error"
)


def summary(document: LogResult) -> list[Block]:
    blocks = [*_answer(document, 3), *_comparison(document), Paragraph(_what_was_read(document))]
    return [*blocks, *outlook.of_log(document, 4)]


def report(document: LogResult) -> list[Block]:
    blocks, replay = _answer(document, 1), document.replay
    if replay and replay.columns:
        blocks += [Picture("log", CAPTION, partial(draw_log, replay, document.fitting_replay))]
    blocks += [*outlook.of_log(document, 2), Heading("The comparison"), *_comparison(document)]
    blocks += [Paragraph(_what_was_read(document)), dataset.described(document.data)]
    for run in document.runs:
        blocks += [Folded("The continued run, and its laws", run_in_full(run))]
    return blocks


def latex(document: LogResult) -> list[Block]:
    return [*_answer(document, 2), *outlook.of_log(document, 2)]


def latex_table(document: LogResult) -> list[Block]:
    return [*_answer(document, 2), *_comparison(document)]


def _answer(document: LogResult, level: int) -> list[Block]:
    answer = _ANSWERS.get(document.verdict, "cannot be told to follow or to depart")
    lines: list[Inline] = []
    if replay := document.replay:
        lines += [["The recipe is ", _recipe(document, replay), "."]]
        if conventions := (document.fitting_replay or replay).conventions:
            lines.append(f"It was replayed with {'; '.join(conventions)}.")
        lines += [f"The replay stopped early: {replay.failure}."] if replay.failure else []
        lines += _departure(replay) if document.verdict == "refuted" else []
        arithmetic = (document.fitting_replay or replay).arithmetic
        for k, cause in enumerate(document.causes):
            text = _CAUSES[cause.kind].format(value=short(cause.value, 16), arithmetic=arithmetic)
            at_first = " at first" if k + 1 < len(document.causes) else ""
            lines.append(f"{'Then' if k else 'A cause that fits:'} {text}{at_first}.")
    if reason := document.reason:
        lines.append(f"{reason[0].upper()}{reason[1:]}.")
    name = document.log.name
    title = Heading([f"{name} {answer}: ", Strong(document.verdict)], level)
    return [title, *map(Paragraph, lines)]


def _recipe(document: LogResult, replay: ReplayRecord) -> Inline:
    step = f" with step {short(replay.step, 16)}" if replay.step else ""
    start = vector(replay.w0) if any(map(float, replay.w0)) else "zero"
    if replay.start_step is not None:
        source = "which leads to the" if replay.start_fitted else "the"
        start += f", {source} log's weights at step {replay.start_step}"
    loss: Inline = [f"the {'mean' if replay.mean else 'sum'} of ", Code(document.tail.understood)]
    return [
        f"{replay.optimizer}{step} for ",
        loss,
        [" on ", dataset.title(document.data), f", from {start}"],
    ]


def _departure(replay: ReplayRecord) -> list[Inline]:
    if not (departing := [column for column in replay.columns if column.departs_at]):
        return []
    column = min(departing, key=lambda each: float(each.departs_at or 0))
    k = max(
        (k for k, step in enumerate(column.steps) if step == column.departs_at),
        key=lambda k: abs(float(column.logged[k] or "inf") - float(column.replayed[k])),
    )
    logged, replayed, tolerance = column.logged[k], column.replayed[k], column.tolerance[k]
    digits = next((n for n in range(4, 17) if short(logged, n - 1) != short(replayed, n - 1)), 17)
    lead = f"follows up to step {column.steps[k - 1]} and " if k > 1 else ""
    what = "an entry of w" if column.sizes else f"the {column.quantity}"
    value = "not finite" if logged is None else short(logged, digits)
    return [
        f"The log {lead}departs at step {column.departs_at}, where {what} is {value} and "
        f"should be {short(replayed, digits)} ± {short(tolerance, 2)}."
    ]


def _comparison(document: LogResult) -> list[Block]:
    replay = document.fitting_replay or document.replay
    if replay is None or not replay.columns:
        return []
    header = ["Column", "Read as", "Updates made", "Steps compared", "Last tolerance", "Within it"]
    shown = document.log.arithmetic == replay.arithmetic
    lead = "With the recipe that fits, the" if document.fitting_replay else "The"
    note = (
        f"{lead} columns compare as follows. The tolerance is from the printed digits and "
        f"{replay.arithmetic} rounding; the digits "
        f"{'show that' if shown else 'do not show whether'} the run was in {replay.arithmetic}."
    )
    return [Paragraph(note), Table(header, list(map(_row, replay.columns)))]


def _row(column: ColumnRecord) -> list[Inline]:
    count, logged = column.compared_steps or len(column.steps), column.logged_steps
    return [
        Code(column.name),
        column.meaning,
        _OFFSETS.get(column.offset, MISSING),
        f"{count:,} of {logged:,}",
        short(column.tolerance[-1], 2),
        f"not at step {column.departs_at}" if column.departs_at else "yes",
    ]


def _what_was_read(document: LogResult) -> Inline:
    log = document.log
    parts: list[Inline] = [f"The log has {dataset.counted(log.rows, 'row')} ({log.format})"]
    parts += [[", counted by ", Code(log.step_column)]] if log.step_column else []
    if log.ignored_columns:
        parts.append([". Ignored: ", joined(list(map(Code, log.ignored_columns)))])
    return [*parts, ".", *(f" {note[:1].upper()}{note[1:]}." for note in log.notes)]
