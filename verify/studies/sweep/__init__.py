"""Claims tested on many random datasets, over a grid of parameters."""

from typing import TYPE_CHECKING, Unpack

from asymptotics.errors import InputError
from verify.provenance import result_of
from verify.result import Result
from verify.run.subjects import Subject
from verify.studies.sweep.design import SweepOptions
from verify.studies.sweep.study import survey

if TYPE_CHECKING:
    from verify.api import Formula


def sweep(
    f: "Formula | None" = None, *, loss: "Formula | None" = None, **options: Unpack[SweepOptions]
) -> Result:
    """Test your claims, or else the built-in ones, on random separable datasets.

    A counterexample is shrunk, and `Result.save` writes it as `counterexample.csv`.
    """
    if (f is None) == (loss is None):
        raise InputError("give either a tail or a --loss")
    subject = Subject.named_or_tail(f) if loss is None else Subject(loss, is_loss=True)
    return result_of("sweep", survey(subject, options))
