"""Another paper, whose results are items of the catalogue, such as soudry-2018/theorem-4."""

from collections.abc import Sequence
from dataclasses import dataclass

from asymptotics.predict.hypotheses import Condition, Outcome, Samples, condition
from asymptotics.predict.setting import Setting
from verify.schema.studies import SourceBasis, SourceRecord
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.item import Examination, Item, Study

PUBLISHED = "a published result"


@dataclass(frozen=True)
class Source:
    key: str
    """It starts each id, and alone it selects them all."""
    authors: str
    title: str
    published: str
    basis: SourceBasis

    def item(
        self,
        result: str,
        title: str,
        statement: str,
        conditions: Sequence[Condition],
        parts: Sequence[Examination | Study],
        notes: Sequence[str] = (),
        *,
        files: Sequence[DataFile] = (),
    ) -> Item:
        """`result` names it, by its number in the source if that is known, and ends its id."""
        name = f"{self.key}/{result.lower().replace(' ', '-')}"
        record = SourceRecord(
            self.key, self.authors, self.title, self.published, result, self.basis
        )
        stated = [each.stated for each in conditions]
        return Item(
            name, title, "", PUBLISHED, statement, stated, parts, notes, source=record, files=files
        )


@condition("gradient descent on a linear model")
def gradient_descent(setting: Setting, _: Samples) -> Outcome:
    return setting.rule.name == "gd" and setting.model.is_linear, ""


@condition("separable data")
def separable(setting: Setting, _: Samples) -> Outcome:
    return setting.overlap is None, ""


@condition("the logistic loss")
def logistic(setting: Setting, _: Samples) -> Outcome:
    return setting.tail.tail.name == "logistic" and not setting.problem.objective.is_coupled, ""
