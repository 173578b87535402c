"""Several tails, losses or optimizers on one dataset: which is faster, and by how much."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from verify.provenance import result_of
from verify.result import Result
from verify.run.subjects import Subject
from verify.studies.compare.entries import CompareOptions, listed, read_entries
from verify.studies.compare.study import run_comparison

if TYPE_CHECKING:
    from verify.api import Formula


def compare(
    *formulas: "Formula",
    tails: "Formula | Sequence[Formula]" = (),
    losses: "Formula | Sequence[Formula]" = (),
    **options: Unpack[CompareOptions],
) -> Result:
    """Rank every combination of these tails and losses with these optimizers, on one dataset.

    Each of `formulas` is a tail, unless it is the name of a loss.
    """
    subjects = [
        *(Subject.named_or_tail(each) for formula in formulas for each in listed(formula)),
        *(Subject(formula, is_loss=False) for formula in listed(tails)),
        *(Subject(formula, is_loss=True) for formula in listed(losses)),
    ]
    return result_of("compare", run_comparison(read_entries(subjects, options)))
