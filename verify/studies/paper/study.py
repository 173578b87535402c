"""Doing the items' work on all cores, each run once, and gathering it into a result."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from verify.run.pool import worker_pool
from verify.run.spec import TIMEOUT
from verify.schema.options import Progress
from verify.schema.results import PaperResult, provenance
from verify.schema.studies import CurveRecord, ItemRecord, ItemRun, PanelRecord
from verify.schema.verdicts import Verdict, worst
from verify.studies.paper.evidence import Evidence, Panel
from verify.studies.paper.item import Examination, Item, Study
from verify.studies.paper.run import Run

Part = Examination | Study
Done = tuple[Evidence, ItemRun | None]
"""What a part found, and on which run."""


def check_items(items: Sequence[Item], progress: Progress) -> PaperResult:
    jobs = shared_work(items)
    calls = {k: partial(_job, list(parts)) for k, parts in enumerate(jobs)}
    done: dict[Part, Done] = {}
    progress("starting", 0)
    with worker_pool() as pool:
        for count, (k, answer) in enumerate(pool.map(calls, 10 * TIMEOUT), start=1):
            if isinstance(answer, Exception):
                raise answer
            progress(next(iter(jobs[k].values())), count / len(calls))
            done.update(zip(jobs[k], answer, strict=True))
    found = [_item(item, [done[part] for part in item.parts]) for item in items]
    datasets = {data.file: data.text() for item in items for data in item.data_files}
    verdict = worst((item.verdict for item in found), Verdict.NOT_RUN)
    return PaperResult(verdict, found, datasets, **provenance())


def shared_work(items: Sequence[Item]) -> list[dict[Part, str]]:
    """Each study alone, and each run with all that examines it. Each part has its item's id."""
    jobs: dict[Run | Study, dict[Part, str]] = {}
    for item in items:
        for part in item.parts:
            jobs.setdefault(part.run if isinstance(part, Examination) else part, {})[part] = item.id
    return list(jobs.values())


def _job(parts: Sequence[Any]) -> list[Done]:
    """An outcome stays in its own process."""
    if isinstance(first := parts[0], Study):
        return [(first.work(), None)]
    outcome = first.run.perform()
    record = first.run.record(outcome)
    return [(part.examined(outcome), record) for part in parts]


def _item(item: Item, parts: Sequence[Done]) -> ItemRecord:
    runs = list({run.command: run for _, run in parts if run}.values())
    checks = [
        replace(check, run=runs.index(run) if run else None)
        for evidence, run in parts
        for check in evidence.checks
    ]
    panels: dict[Panel, list[CurveRecord]] = {}
    for panel, curve in (each for evidence, _ in parts for each in evidence.curves if each[1].x):
        panels.setdefault(panel, []).append(curve)
    return ItemRecord(
        id=item.id,
        verdict=worst((check.verdict for check in checks), Verdict.NOT_RUN),
        title=item.title,
        section=item.section,
        status=item.status,
        statement=item.statement,
        hypotheses=list(item.hypotheses),
        notes=list(item.notes),
        command=f"verify paper {item.id}",
        runs=runs,
        checks=checks,
        panels=[PanelRecord(**vars(panel), curves=drawn) for panel, drawn in panels.items()],
        source=item.source,
    )
