"""What an item of the catalogue is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Check, Evidence
from verify.studies.paper.run import Run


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
        return Evidence([Check(self.run.label, "measured", "", Verdict.INCONCLUSIVE, reason)])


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
