"""What an item of the catalogue is, and how the items are found and chosen."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from asymptotics.errors import InputError
from asymptotics.predict.theorem import Theorem
from asymptotics.registry import registered
from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, check
from verify.studies.paper.run import Run

PROVED = "proved in the paper"
RECONSTRUCTED = "a reconstruction from the remarks around it, as its statement was not at hand"


@dataclass(frozen=True)
class Examination:
    """What to read from one run."""

    run: Run
    examine: Callable[[Outcome], Evidence]

    def examined(self, outcome: Outcome) -> Evidence:
        """A run that was cut short is not the run that the item describes."""
        if not outcome.timed_out:
            return self.examine(outcome)
        reason = "the run was out of time"
        return Evidence([check(self.run.label, "measured", "", Verdict.INCONCLUSIVE, reason)])


@dataclass(frozen=True)
class Study:
    """Work that is not a run of the simulator, and the data that it uses."""

    work: Callable[[], Evidence]
    data: DataFile | None = None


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
    """The choices that were made here; for an item with no parts, why it is not run."""
    rank: int = 0
    """Its order within the section."""
    aliases: Sequence[str] = ()


def theorem_item(
    theorem: Theorem,
    title: str,
    section: str,
    parts: Sequence[Examination | Study],
    notes: Sequence[str] = (),
    *,
    also: Sequence[str] = (),
    rank: int = 0,
) -> Item:
    """With the theorem's own statement and conditions; `also` hold for only some of its cases."""
    hypotheses = [*(condition.stated for condition in theorem.conditions), *also]
    status = RECONSTRUCTED if theorem.reconstructed else PROVED
    return Item(theorem.id, title, section, status, theorem.summary, hypotheses, parts, notes, rank)


def catalogue() -> list[Item]:
    """Every item, in the paper's order; those that are not in the paper come last."""
    found = [item for items in registered(f"{__package__}.items", "items") for item in items()]
    return sorted(found, key=lambda item: (not item.section, item.section, item.rank))


def select(names: Sequence[str]) -> list[Item]:
    """The items with these ids, whatever their case and punctuation; all if there is no name."""
    every = catalogue()
    ids = {_key(name): item.id for item in every for name in (item.id, *item.aliases)}
    names = [part for name in names for part in name.strip(", ").split(",")]
    for name in names:
        if _key(name) not in ids:
            known = ", ".join(item.id for item in every)
            raise InputError(f"the paper has no item {name!r}; choose from {known}")
    chosen = {ids[_key(name)] for name in names}
    return [item for item in every if item.id in chosen or not names]


def _key(name: str) -> str:
    """Words and numbers: `Theorem 3` is theorem-3, but `theorem 1.1` is not theorem-11."""
    return "-".join(re.findall(r"[^\W\d_]+|\d+", name.lower()))
