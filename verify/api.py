"""The functions behind the commands. Bad input raises `InputError`; nothing prints or writes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from asymptotics.errors import InputError
from verify.provenance import result_of
from verify.result import Result
from verify.schema.options import CheckOptions, DataOptions, Number, SimulationOptions

if TYPE_CHECKING:
    from sympy import Expr

    from asymptotics.problem.tail import Tail

Formula: TypeAlias = "str | Expr"

# Each function imports what only it needs, which keeps `verify derive` and `verify data` quick.


def check_tail(f: Formula, **options: Unpack[CheckOptions]) -> Result:
    """Derive the laws of the tail f(u), where −ℓ′(u) = exp(−f(u)); simulate; compare."""
    from verify.studies import check as checking

    return result_of("check", checking.check(_tail(f, None, options.get("values")), options))


def check_loss(loss: Formula, **options: Unpack[CheckOptions]) -> Result:
    """The same from a loss: a formula in the margin, or a name such as "logistic"."""
    from verify.studies import check as checking

    return result_of("check", checking.check(_tail(None, loss, options.get("values")), options))


def simulate(
    f: "Formula | None" = None,
    *,
    loss: "Formula | None" = None,
    **options: Unpack[SimulationOptions],
) -> Result:
    """Train to exactly the time asked, and judge nothing."""
    from verify.studies import check as checking

    return result_of("simulate", checking.simulate(_tail(f, loss, options.get("values")), options))


def derive(
    f: "Formula | None" = None,
    *,
    loss: "Formula | None" = None,
    values: Mapping[str, Number] | None = None,
    assume: str | Sequence[str] | None = None,
    terms: int = 1,
    depth: int = 1,
    timeout: float = 20,
) -> Result:
    """The symbolic layer alone. Parameters may stay free, within the ranges that you assume."""
    from asymptotics.predict import derivation
    from verify.run.arguments import MOST_DEPTH, as_list, positive, whole

    found = derivation.derive(
        _tail(f, loss, values),
        assume=as_list(assume),
        terms=whole("terms", terms, 1, derivation.MAX_TERMS),
        depth=whole("depth", depth, 1, MOST_DEPTH),
        seconds=float(positive("timeout", timeout)),
    )
    verdict = {"outside": "outside-theory", "undecided": "inconclusive"}.get(found.kind)
    verdict = None if found.cases and found.kind == "undecided" else verdict
    return result_of("derive", {**({"verdict": verdict} if verdict else {}), **found.to_json()})


def describe_data(data: Any, **options: Unpack[DataOptions]) -> Result:
    """A dataset's exact max-margin geometry. Data that is not separable raises, with a witness."""
    from asymptotics.data.loading import load_dataset
    from asymptotics.predict.references.geometry import solve_geometry

    dataset = load_dataset(data, **options)
    return result_of("data", {"data": {**dataset.to_json(), **solve_geometry(dataset).to_json()}})


def _tail(
    f: "Formula | None", loss: "Formula | None", values: Mapping[str, Number] | None
) -> "Tail":
    from asymptotics.problem.tail import read_loss, read_tail

    if (f is None) == (loss is None):
        raise InputError("give either a tail or a --loss")
    return read_tail(f, values or {}) if loss is None else read_loss(loss, values or {})
