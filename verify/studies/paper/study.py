"""Doing the items' work on all cores, each run once, and gathering it into a result."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

from verify.run.plan import TIMEOUT
from verify.run.pool import worker_pool
from verify.schema.images import ImageOptions
from verify.schema.options import Progress
from verify.schema.results import PaperResult, provenance
from verify.schema.verdicts import Verdict, worst
from verify.studies.paper.images.study import image_jobs
from verify.studies.paper.item import Done, Examination, Item, Study, item_record
from verify.studies.paper.run import Run

Part = Examination | Study


def check_items(
    items: Sequence[Item], progress: Progress, **options: Unpack[ImageOptions]
) -> PaperResult:
    experiments = image_jobs(items, options)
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
    # Training takes all the cores, or the GPU, so it comes last and stays in this process.
    found = [
        experiments[item.id].run(item, progress)
        if item.experiment
        else item_record(item, [done[part] for part in item.parts])
        for item in items
    ]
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
    if not isinstance(first := parts[0], Examination):
        return [(first(), None)]
    outcome = first.run.perform()
    record = first.run.record(outcome)
    return [(part.examined(outcome), record) for part in parts]
