"""How far a logged run is from its asymptotic law, and what comes next."""

import math

from verify.report.axes import short
from verify.report.blocks import Block, Heading, Inline, Paragraph
from verify.report.sections import claims, runs
from verify.schema.logs import GapRecord, OutlookRecord
from verify.schema.results import LogResult
from verify.schema.runs import JudgedRun


def of_log(document: LogResult, level: int) -> list[Block]:
    title = Heading("What comes next", level)
    if document.outlook is None:
        return (
            [title, Paragraph(f"Not known: {document.no_outlook}.")] if document.no_outlook else []
        )
    outlook, run = document.outlook, document.runs[0]
    whose = "that fits" if document.fitting_replay else "as given"
    lines: list[Inline] = [f"This is for the recipe {whose}, continued in exact arithmetic."]
    lines += _gaps(outlook, run) if outlook.gaps else [runs.ending(run)]
    if outlook.float32_stalls_at:
        lines.append(
            f"In float32, most of each update is lost from about step {outlook.float32_stalls_at}."
        )
    return [title, *map(Paragraph, lines), *runs.provisos(run)]


def _gaps(outlook: OutlookRecord, run: JudgedRun) -> list[Inline]:
    now, *later = outlook.gaps
    name = "gap to its limit" if run.training.is_general else "margin gap"
    lines: list[Inline] = [
        f"At the log's end, step {now.t}, the {name} is {short(now.margin_gap, 4)}"
        f"{_against_law(now)}."
    ]
    law = claims.find(run, "margin-law")
    if law and (within := outlook.law_within_10_from_log_t):
        closer = outlook.law_within_1_from_log_t
        holds = f"It holds within 10% from about step {_step(within)}"
        holds += f", and within 1% from about step {_step(closer)}." if closer else "."
        lines.append(["The law is ", claims.statement(law), f". {holds}"])
    else:
        lines.append(f"No sharp law for this gap was confirmed. {runs.ending(run)}")
    if later:
        gaps = (f"{short(each.margin_gap, 3)} at step {each.t}" for each in later)
        lines.append(f"The gap will be {', '.join(gaps)}.")
    return lines


def _against_law(gap: GapRecord) -> str:
    if gap.law is None or not float(gap.law):
        return ""
    ratio = float(gap.margin_gap) / float(gap.law)
    return f", which is {ratio:.3g} times the {short(gap.law, 4)} of its asymptotic law"


def _step(log_t: str) -> str:
    digits = float(log_t) / math.log(10)
    return short(f"{10**digits:.1e}", 2) if digits < 15 else f"10^{short(f'{digits:.0f}', 3)}"
