"""The functions behind the commands. Bad input raises `InputError`; nothing prints or writes.

Each function imports what only it needs, which keeps `verify derive` and `verify data` quick.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from asymptotics.errors import InputError
from asymptotics.numerics.worker import start_worker
from verify.result import Result, files_among
from verify.schema import options as o
from verify.schema.images import ImageOptions
from verify.schema.results import DeriveResult, provenance
from verify.schema.verdicts import Verdict

if TYPE_CHECKING:
    from sympy import Expr

    from verify.run.arguments import Subject

Formula: TypeAlias = "str | Expr | Callable[..., Any]"
"""Text, a SymPy expression, or a function of the margin in NumPy, which is traced."""


def check_tail(f: Formula, **options: Unpack[o.CheckOptions]) -> Result:
    """Derive the laws of the tail f(u), where −ℓ′(u) = exp(−f(u)); simulate; compare."""
    subject = _subject(f, None)
    from verify.studies.check import check

    return Result(check(subject, options), files_among(options.values()))


def check_loss(loss: Formula, **options: Unpack[o.CheckOptions]) -> Result:
    """The same from a loss: a formula in the margin, or a name such as "logistic"."""
    subject = _subject(None, loss)
    from verify.studies.check import check

    return Result(check(subject, options), files_among(options.values()))


def simulate(
    f: "Formula | None" = None,
    *,
    loss: "Formula | None" = None,
    **options: Unpack[o.SimulationOptions],
) -> Result:
    """Train to exactly the time asked, and judge nothing."""
    subject = _subject(f, loss)
    from verify.studies.check import simulate

    return Result(simulate(subject, options), files_among(options.values()))


def check_log(
    log: Any,
    f: "Formula | None" = None,
    *,
    loss: "Formula | None" = None,
    **options: Unpack[o.LogOptions],
) -> Result:
    """Replay a recorded run: the verdict is `confirmed` if it follows this recipe.

    `log` is a path, a data frame, a dict of columns or a list of dicts. Where the names of its
    columns do not say what they hold, `column` does: {"step": "updates", "loss": "Value"}.
    """
    subject = _subject(f, loss)
    from verify.studies.log.study import check_log

    return Result(check_log(log, subject, options), files_among([log, *options.values()]))


def derive(
    f: "Formula | None" = None,
    *,
    loss: "Formula | None" = None,
    values: Mapping[str, o.Number] | None = None,
    assume: str | Sequence[str] | None = None,
    terms: int = 1,
    depth: int = 1,
    timeout: float = 20,
    optimizer: Any = None,
    **of_rule: Any,
) -> Result:
    """The symbolic layer alone. Parameters may stay free, within the ranges that you assume.

    With an `optimizer`, and any of its settings, it also says what that becomes in the long run.
    The loss is then the logistic loss unless one is given.
    """
    subject = _subject(f, "logistic" if f is None and loss is None and optimizer else loss)
    from asymptotics.formula.values import positive, whole
    from asymptotics.predict import derivation
    from asymptotics.predict.symbolic.cases import assumed_names
    from verify.run.arguments import MOST_DEPTH, as_list
    from verify.run.theory_records import theory_fields

    long_run, values = None, values or {}
    if optimizer is not None or of_rule:
        from verify.studies.rule import long_run_of

        long_run, values = long_run_of(subject, optimizer, values, of_rule)
    found = derivation.derive(
        subject.read(values, free=assumed_names(as_list(assume))),
        assume=as_list(assume),
        terms=whole("terms", terms, 1, derivation.MAX_TERMS),
        depth=whole("depth", depth, 1, MOST_DEPTH),
        seconds=float(positive("timeout", timeout)),
    )
    undecided = None if found.cases else Verdict.INCONCLUSIVE
    verdict = {"outside": Verdict.OUTSIDE_THEORY, "undecided": undecided}.get(found.kind)
    verdict = verdict or (Verdict.INCONCLUSIVE if long_run and long_run.kind == "unknown" else None)
    return Result(
        DeriveResult(verdict=verdict, long_run=long_run, **theory_fields(found), **provenance())
    )


def describe_data(
    data: Any, *, loss: "Formula | None" = None, **options: Unpack[o.DataOptions]
) -> Result:
    """A dataset's exact max-margin geometry. Data that is not separable raises, with a witness.

    With `nonseparable` it is split instead. What then depends on the loss, and what offsets do, is
    for `loss`, by default the logistic loss or cross-entropy.
    """
    from verify.studies.data import describe

    return Result(describe(data, loss, options), files_among([data, *options.values()]))


def check_proof(path: str | os.PathLike[str]) -> Result:
    """Decide a `certificate.json` from that file alone. The verdict is `refuted` if it fails."""
    from verify.studies.proof import certificate_file, check_certificate

    return Result(check_certificate(path), files_among([certificate_file(path)]))


def check_paper(
    items: str | Sequence[str] = (),
    *,
    progress: o.Progress | None = None,
    **options: Unpack[ImageOptions],
) -> Result:
    """Check these items of the paper, such as "theorem-3" or "H.1"; by default all of them.

    "mnist" and "cifar-10" are run only from a folder of `images`, and need PyTorch.
    """
    from verify.run.arguments import as_list
    from verify.studies.paper.item import select
    from verify.studies.paper.study import check_items

    return Result(check_items(select(as_list(items)), progress or o.silent, **options))


def compare(
    *formulas: Formula,
    tails: "Formula | Sequence[Formula]" = (),
    losses: "Formula | Sequence[Formula]" = (),
    **options: Unpack[o.CompareOptions],
) -> Result:
    """Rank every combination of these tails and losses with these optimizers, on one dataset.

    Each of `formulas` is a tail, unless it is the name of a loss.
    """
    from verify.run.arguments import Subject
    from verify.studies.compare.study import listed, run_comparison

    subjects = [
        *(Subject.named_or_tail(each) for formula in formulas for each in listed(formula)),
        *(Subject(formula, is_loss=False) for formula in listed(tails)),
        *(Subject(formula, is_loss=True) for formula in listed(losses)),
    ]
    return Result(run_comparison(subjects, options), files_among(options.values()))


def sweep(
    f: "Formula | None" = None, *, loss: "Formula | None" = None, **options: Unpack[o.SweepOptions]
) -> Result:
    """Test your claims, or else the built-in ones, on random datasets.

    A counterexample is shrunk, and `Result.save` writes it as `counterexample.csv`.
    """
    subject = _subject(f, loss)
    from verify.studies.sweep.study import run_sweep

    return Result(run_sweep(subject if subject.is_loss else subject.named_or_tail(f), options))


def _subject(f: "Formula | None", loss: "Formula | None") -> "Subject":
    if (f is None) == (loss is None):
        raise InputError("give either a tail or a --loss")
    start_worker()
    from verify.run.arguments import Subject

    return Subject(f if loss is None else loss, is_loss=loss is not None)
