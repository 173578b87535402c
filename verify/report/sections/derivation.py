"""The opening of a check: from the tail to the paper's rates, and those against the runs."""

import re
from collections.abc import Sequence

from verify.report.axes import short
from verify.report.blocks import Block, Formula, Inline, Math, Paragraph, Strong, Table
from verify.report.sections import claims, theory
from verify.report.typeset import prose
from verify.schema.findings import FindingRecord
from verify.schema.results import CheckResult
from verify.schema.runs import JudgedRun
from verify.schema.verdicts import Verdict, worst

THEOREMS = ("theorem-3", "theorem-9", "theorem-11")
DEFINED = ("$u$", "$ℓ$", "$g$", "$s$", "$f$", "flow time")
"""The symbols that `of_tail` explains."""
_RATES = ("margin-law", "angle-law")


def of_tail(document: CheckResult) -> list[Block]:
    """For runs of one layer that keep to the path of gradient flow."""
    tail, runs = document.tail, document.runs
    is_plain = not (tail.depth or tail.of_model or any(run.training.own_norm for run in runs))
    if not (tail.f and is_plain and runs and all(map(_follows_flow, runs))):
        return []
    exponent = theory.shown(
        f"-({tail.f})" if re.search(r" [+-] |^-", tail.f) else f"-{tail.f}", tail
    )
    slope = Formula(f"−ℓ′(u) = exp({exponent})")
    # Under a schedule, log t in steps is not the logarithm of the flow's time.
    is_scheduled = any(run.training.schedule for run in runs)
    time, meaning = ("τ", ", in the flow's time τ") if is_scheduled else ("t", "")
    ode = Formula(f"dg/d{time} = exp({re.sub(r'(?<![A-Za-z_])u(?![A-Za-z_(])', 'g', exponent)})")
    law = theory.solution(document)
    solved: Inline = [f". With s = log {time}, ", law] if law else ""
    return [
        Paragraph(["At a large margin u, the loss ℓ has the slope ", slope, "."]),
        Paragraph(
            ["So under gradient flow the margins grow like g, where ", ode, meaning, solved, "."]
        ),
        *_theorems(document),
    ]


def rates(runs: Sequence[JudgedRun], names: Sequence[Inline]) -> list[Block]:
    rows: list[list[Inline]] = []
    for run, name in zip(runs, names, strict=True):
        is_of_predictor = run.training.model and not run.training.is_general
        gamma = short((run.limit and not is_of_predictor and run.limit.gamma) or run.data.gamma)
        norm = run.training.limit_norm
        if norm != "l2" and not run.training.is_general:
            gamma += f" ({'own norm' if norm == 'limit' else norm})"
        laws = [c for c in claims.built_in(run) if c.id in _RATES and c.in_t and c.points]
        for k, law in enumerate(laws):
            rows.append([*([name, gamma] if not k else ["", ""]), *_compared(law)])
    header = ["Dataset", "Max margin", "Quantity", "Predicted rate", "Predicted", "Measured"]
    after = "The values are at the end of each run. The ratio is the limit of measured/predicted."
    return [Table([*header, "Ratio", "Verdict"], rows), Paragraph(after)] if rows else []


def is_descent(run: JudgedRun) -> bool:
    """Gradient descent or its flow, with no penalty or schedule that changes where it ends."""
    found = run.training.long_run
    return run.training.optimizer in ("gd", "flow") and (found is None or found.kind == "flow")


def _follows_flow(run: JudgedRun) -> bool:
    return bool((is_descent(run) or run.training.clock) and run.data.supports)


def _theorems(document: CheckResult) -> list[Block]:
    """A rate keeps its condition on the data, and a verdict says if it is of some runs only."""
    rows: list[list[Inline]] = []
    is_tested, count = False, len(document.runs)
    for each in (t for t in document.theorems if t.id in THEOREMS and t.applies):
        tested = [
            c.verdict for run in document.runs for c in claims.built_in(run) if c.id == each.id
        ]
        rate, _, case = each.text.partition("; ")
        condition = prose("".join(case.partition(", for ")[1:]))
        share = f" on {len(tested)} of {count} datasets" if len(tested) < count else ""
        said: Inline = [Strong(worst(tested)), share] if tested else Verdict.NOT_APPLICABLE.value
        rows.append([each.title, [Math(each.latex, rate), condition], said])
        is_tested |= bool(tested)
    return [Table([claims.PAPER, "Rate", "Verdict"], rows)] if is_tested else []


def _compared(law: FindingRecord) -> list[Inline]:
    assert law.in_t is not None
    last = law.points[-1]
    values = short(last.predicted), short(last.measured)
    rate = Math(law.in_t.latex, law.in_t.statement)
    quantity = law.statement.partition(" ~ ")[0].replace("_", " ")
    return [quantity, rate, *values, claims.ratio(law), claims.verdict(law)]
