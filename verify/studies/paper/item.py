"""What an item of the catalogue is, and how the items are found and chosen."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from msgspec.structs import replace

from asymptotics.errors import InputError
from asymptotics.registry import registered
from verify.run.execute import Outcome
from verify.schema.studies import CurveRecord, ItemRecord, ItemRun, PanelRecord, SourceRecord
from verify.schema.verdicts import Verdict, worst
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, Panel, check
from verify.studies.paper.images.experiment import Experiment
from verify.studies.paper.run import Run

PROVED = "proved in the paper"


@dataclass(frozen=True)
class Examination:
    """What to read from one run."""

    run: Run
    examine: Callable[[Run, Outcome], Evidence]

    def examined(self, outcome: Outcome) -> Evidence:
        """A run that was cut short is not the run that the item describes."""
        if not outcome.stopped:
            return self.examine(self.run, outcome)
        reason = "the run was out of time" if outcome.timed_out else outcome.stopped
        return Evidence([check(self.run.label, "measured", "", Verdict.INCONCLUSIVE, reason)])


Study: TypeAlias = Callable[[], Evidence]
"""Work that is not a run of the simulator."""
Done: TypeAlias = tuple[Evidence, ItemRun | None]
"""What a part found, and on which run."""


@dataclass(frozen=True)
class Item:
    """An item has no verdict of its own: it gets the worst of its checks, or `not-run`."""

    id: str
    title: str
    section: str
    """Where the paper has it, as "3.2" or "H.1"; empty if it is not the paper's."""
    status: str
    """What kind of statement it is: proved, an experiment, ..."""
    statement: str
    hypotheses: Sequence[str] = ()
    parts: Sequence[Examination | Study] = ()
    notes: Sequence[str] = ()
    """The choices that were made here."""
    rank: int = 0
    """Its order within the section."""
    aliases: Sequence[str] = ()
    source: SourceRecord | None = None
    """The other paper that states it."""
    files: Sequence[DataFile] = ()
    """Data that its parts use and no `Run` trains on."""
    experiment: Experiment | None = None
    """One on the user's images, in place of parts."""

    @property
    def data_files(self) -> list[DataFile]:
        used = (part.run.data for part in self.parts if isinstance(part, Examination))
        return [*(data for data in used if isinstance(data, DataFile)), *self.files]


def item_record(item: Item, parts: Sequence[Done]) -> ItemRecord:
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


def catalogue() -> list[Item]:
    """The paper's items in its order, and then the counterexamples to it."""
    own = (item for item in _registered() if item.source is None)
    return sorted(own, key=lambda item: (not item.section, item.section, item.rank))


def further_items() -> list[Item]:
    """The results of other papers, by source, each in the order of its file."""
    found = (item for item in _registered() if item.source)
    return sorted(found, key=lambda item: item.id.partition("/")[0])


def select(names: Sequence[str]) -> list[Item]:
    """The items with these ids or sources, whatever their case and punctuation.

    With no name, those of the paper itself.
    """
    if not names:
        return catalogue()
    every = [*catalogue(), *further_items()]
    names = [part for name in names for part in name.strip(", ").split(",")]
    for name in names:
        if not any(_key(name) in _keys(item) for item in every):
            known = ", ".join(item.id for item in every)
            raise InputError(f"the catalogue has no item {name!r}; choose from {known}")
    return [item for item in every if _keys(item) & set(map(_key, names))]


def _registered() -> list[Item]:
    return [item for items in registered(f"{__package__}.items", "items") for item in items()]


def _keys(item: Item) -> set[str]:
    return set(map(_key, (item.id, *item.aliases, *([item.source.key] if item.source else []))))


def _key(name: str) -> str:
    """Words and numbers: `Theorem 3` is theorem-3, but `theorem 1.1` is not theorem-11."""
    return "-".join(re.findall(r"[^\W\d_]+|\d+", name.lower()))
