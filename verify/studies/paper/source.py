"""Another paper, whose results are items of the catalogue, such as soudry-2018/theorem-4.

An item's hypotheses are conditions: the page lists them, and `law` tests them on the run. It
judges a clause about any function of the iterate.

A check is `proved` only if the source states it, and `derived` if it follows as the item's notes
say. For each check, `tests/verify/test_published.py` has a wrong version that is refuted.
"""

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
    basis: SourceBasis = "second hand"

    def item(
        self,
        result: str,
        title: str,
        statement: str,
        conditions: Sequence[Condition | str],
        parts: Sequence[Examination | Study],
        notes: Sequence[str] = (),
        *,
        files: Sequence[DataFile] = (),
    ) -> Item:
        """`result` names it, by its number in the source if that is known, and ends its id."""
        name = f"{self.key}/{result.lower().replace(' ', '-')}"
        record = SourceRecord(result=result, **vars(self))
        stated = [each if isinstance(each, str) else each.stated for each in conditions]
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


@condition("the mean of the points' losses, with no weights or offsets")
def plain_mean(setting: Setting, _: Samples) -> Outcome:
    dataset = setting.dataset
    return dataset.divisor == dataset.n and not (dataset.weights or dataset.offsets), ""


@condition("rows with ‖x‖ ≤ 1")
def short_rows(setting: Setting, _: Samples) -> Outcome:
    longest = max(sum(x * x for x in row) for row in setting.dataset.exact().tolist())
    return longest <= 1, f"the longest has {float(longest) ** 0.5:.4g}"


def trained_by(*names: str) -> Condition:
    text = f"the optimizer {' or '.join(names)}"
    return Condition(text, lambda setting, _: (setting.rule.name in names, ""))
