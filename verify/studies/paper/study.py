"""Doing the items' work on all cores, each run once, and gathering it into a result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from verify.run.pool import worker_pool
from verify.run.spec import TIMEOUT
from verify.schema.options import Progress
from verify.schema.results import PaperResult, provenance
from verify.schema.studies import CurveRecord, ItemRecord, ItemRun, PanelRecord
from verify.schema.verdicts import Verdict, worst
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, Panel
from verify.studies.paper.item import Examination, Item, Study
from verify.studies.paper.run import Run

Part = Examination | Study
Place = tuple[str, int]
"""An item's id, and the index of one of its parts."""


@dataclass(frozen=True)
class Done:
    evidence: Evidence
    run: ItemRun | None = None


def check_items(items: Sequence[Item], progress: Progress) -> PaperResult:
    done = dict(_work_through(items, progress))
    found = [_item(item, [done[item.id, k] for k in range(len(item.parts))]) for item in items]
    used = (p.data if isinstance(p, Study) else p.run.data for item in items for p in item.parts)
    datasets = {data.file: data.text() for data in used if isinstance(data, DataFile)}
    verdict = worst((item.verdict for item in found), Verdict.NOT_RUN)
    return PaperResult(verdict, found, datasets, **provenance())


def shared_work(items: Sequence[Item]) -> list[dict[Place, Part]]:
    """Each study alone, and each run with all that examines it."""
    jobs: dict[Run | Place, dict[Place, Part]] = {}
    for item in items:
        for index, part in enumerate(item.parts):
            place = item.id, index
            jobs.setdefault(part.run if isinstance(part, Examination) else place, {})[place] = part
    return list(jobs.values())


def _work_through(items: Sequence[Item], progress: Progress) -> Iterator[tuple[Place, Done]]:
    calls = {k: partial(_job, parts) for k, parts in enumerate(shared_work(items))}
    progress("starting", 0)
    with worker_pool() as pool:
        for count, (_, done) in enumerate(pool.map(calls, 10 * TIMEOUT), start=1):
            if isinstance(done, Exception):
                raise done
            progress(next(iter(done))[0], count / len(calls))
            yield from done.items()


def _job(parts: Mapping[Place, Part]) -> dict[Place, Done]:
    """An outcome stays in its own process."""
    done, outcome, record = {}, None, None
    for place, part in parts.items():
        if isinstance(part, Study):
            done[place] = Done(part.work())
        else:
            outcome = outcome or part.run.perform()
            record = record or part.run.record(outcome)
            done[place] = Done(part.examined(outcome), record)
    return done


def _item(item: Item, parts: Sequence[Done]) -> ItemRecord:
    runs = list({part.run.command: part.run for part in parts if part.run}.values())
    checks = [
        replace(check, run=runs.index(p.run) if p.run else None)
        for p in parts
        for check in p.evidence.checks
    ]
    panels: dict[Panel, list[CurveRecord]] = {}
    for panel, curve in (each for part in parts for each in part.evidence.curves if each[1].x):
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
    )
