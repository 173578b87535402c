"""Doing the items' work on all cores, each run once, and gathering it into a result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from verify.report.blocks import Json
from verify.schema.options import Progress
from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, Panel, StoredCurve
from verify.studies.paper.item import Examination, Item, Study
from verify.studies.paper.run import Run

Part = Examination | Study
Place = tuple[str, int]
"""An item's id, and the index of one of its parts."""


@dataclass(frozen=True)
class Done:
    evidence: Evidence
    run: Json | None = None


def check_items(items: Sequence[Item], progress: Progress) -> Json:
    """The body of a result."""
    done = dict(_work_through(items, progress))
    found = [_item(item, [done[item.id, k] for k in range(len(item.parts))]) for item in items]
    used = (p.data if isinstance(p, Study) else p.run.data for item in items for p in item.parts)
    return {
        "verdict": _worst([Verdict(item["verdict"]) for item in found]).value,
        "items": found,
        "datasets": {data.file: data.text() for data in used if isinstance(data, DataFile)},
    }


def _work_through(items: Sequence[Item], progress: Progress) -> Iterator[tuple[Place, Done]]:
    from joblib import Parallel, cpu_count, delayed

    jobs: dict[Run | Place, dict[Place, Part]] = {}
    for item in items:
        for index, part in enumerate(item.parts):
            place = item.id, index
            jobs.setdefault(part.run if isinstance(part, Examination) else place, {})[place] = part
    progress("starting", 0)
    workers = max(min(cpu_count(), len(jobs)), 1)
    with Parallel(workers, batch_size=1, return_as="generator_unordered") as parallel:
        for count, done in enumerate(parallel(map(delayed(_job), jobs.values())), start=1):
            progress(next(iter(done))[0], count / len(jobs))
            yield from done.items()


def _job(parts: Mapping[Place, Part]) -> dict[Place, Done]:
    """One study, or one run and all that examines it: an outcome stays in its own process."""
    done, outcome = {}, None
    for place, part in parts.items():
        if isinstance(part, Study):
            done[place] = Done(part.work())
        else:
            outcome = outcome or part.run.perform()
            done[place] = Done(part.examined(outcome), part.run.to_json(outcome))
    return done


def _item(item: Item, parts: Sequence[Done]) -> Json:
    runs = list({part.run["command"]: part.run for part in parts if part.run}.values())
    checks = [
        {**check.to_json(), "run": runs.index(part.run) if part.run else None}
        for part in parts
        for check in part.evidence.checks
    ]
    return {
        "id": item.id,
        "verdict": _worst([Verdict(check["verdict"]) for check in checks]).value,
        "title": item.title,
        "section": item.section,
        "status": item.status,
        "statement": item.statement,
        "hypotheses": list(item.hypotheses),
        "notes": list(item.notes),
        "command": f"verify paper {item.id}",
        "runs": runs,
        "checks": checks,
        "panels": _panels([curve for part in parts for curve in part.evidence.curves]),
    }


def _worst(verdicts: Sequence[Verdict]) -> Verdict:
    """Unlike a run, an item with nothing to judge is not outside the theory."""
    return min(verdicts, key=list(Verdict).index, default=Verdict.NOT_RUN)


def _panels(curves: Sequence[StoredCurve]) -> list[Json]:
    panels: dict[Panel, list[Json]] = {}
    for curve in curves:
        if curve.x:
            panels.setdefault(curve.panel, []).append(curve.to_json())
    return [{**vars(panel), "curves": drawn} for panel, drawn in panels.items()]
