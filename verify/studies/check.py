"""From a tail and the options to the body of a result."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import DEFAULT_DATASETS, load_dataset
from asymptotics.errors import InputError
from asymptotics.predict.claims.base import Claim
from asymptotics.predict.derivation import Derivation, derive
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.tail import Tail
from verify.headline import leading_law
from verify.judge import parse_claim
from verify.measure.fits import discover
from verify.measure.target import time_to_gap
from verify.report.blocks import Json
from verify.run.arguments import as_list
from verify.run.execute import Experiment, Outcome
from verify.run.plan import Plan, make_plan
from verify.run.records import record
from verify.schema.options import CheckOptions, DataOptions, SimulationOptions
from verify.schema.verdicts import Verdict, worst

GAP_LAWS = ("margin-law", "limit-direction")
MOST_POINTS_DRAWN = 1000


def check(tail: Tail, options: CheckOptions) -> Json:
    """Derive, simulate and compare. All the input is checked before any run starts."""
    plan, claims = make_plan(options), user_claims(options)
    datasets = datasets_of(options)
    tail.require_values()
    plan.progress("deriving", 0)
    derivation = derive(tail, assume=as_list(options.get("assume")), depth=plan.training.depth)
    if derivation.kind == "outside":
        return _outside(tail, derivation, datasets, plan, claims)
    numeric = NumericTail(tail)
    experiments = [Experiment(numeric, derivation, dataset, plan) for dataset in datasets]
    return _body(derivation, [judged(each.check(claims), plan) for each in experiments])


def simulate(tail: Tail, options: SimulationOptions) -> Json:
    plan, datasets = make_plan({**options}), datasets_of(options)
    tail.require_values()
    # Only a loss needs the symbolic layer here, to tell whether it has a tail at all.
    derivation = Derivation(tail) if tail.loss is None else derive(tail)
    echo = {"tail": tail_echo(derivation)}
    if derivation.kind == "outside":
        return {
            "verdict": Verdict.OUTSIDE_THEORY.value,
            "reason": derivation.reason,
            **echo,
            "runs": [],
        }
    numeric = NumericTail(tail)
    experiments = [Experiment(numeric, derivation, dataset, plan) for dataset in datasets]
    runs = [_measured(each.simulate(), plan, plan.discover) for each in experiments]
    late = any(run["timed_out"] for run in runs)
    return {**({"verdict": Verdict.INCONCLUSIVE.value} if late else {}), **echo, "runs": runs}


def tail_echo(derivation: Derivation) -> Json:
    tail = derivation.to_json()["tail"]
    return {key: tail.get(key) for key in ("f", "loss", "name", "understood")}


def user_claims(options: CheckOptions) -> list[Claim]:
    texts, values = as_list(options.get("claims")), options.get("values") or {}
    return [parse_claim(text, number, values) for number, text in enumerate(texts, start=1)]


def datasets_of(options: SimulationOptions) -> list[Dataset]:
    data = options.get("data")
    sources = list(DEFAULT_DATASETS if data is None else data if _is_several(data) else [data])
    reading: dict[str, Any] = {
        k: v for k, v in options.items() if k in DataOptions.__optional_keys__
    }
    examples = [isinstance(source, str) and source in DEFAULT_DATASETS for source in sources]
    if not sources:
        raise InputError("the list of datasets is empty")
    # Beside a file, the options about columns are meant for the file.
    return [
        load_dataset(source, **({} if example and not all(examples) else reading))
        for source, example in zip(sources, examples, strict=True)
    ]


def judged(outcome: Outcome, plan: Plan) -> Json:
    """One entry of `runs`, with its claims."""
    lawful = any(
        finding.id in GAP_LAWS and finding.verdict is not Verdict.NOT_APPLICABLE
        for finding in outcome.findings
    )
    return {
        "verdict": outcome.verdict.value,
        **_measured(outcome, plan, plan.discover or not lawful),
        "leading_law": leading_law(outcome),
        "claims": [finding.to_json() for finding in outcome.findings],
    }


def _is_several(data: Any) -> bool:
    """Whether this is a list of datasets, rather than the rows of one or its (X, y)."""

    def is_source(item: Any) -> bool:
        pair = isinstance(item, tuple) and len(item) == 2 and np.ndim(item[0]) == 2
        return pair or isinstance(item, str | os.PathLike | Dataset) or hasattr(item, "columns")

    return isinstance(data, list | tuple) and all(map(is_source, data))


def _measured(outcome: Outcome, plan: Plan, fit: bool) -> Json:
    run, dataset = record(outcome), outcome.track.setting.dataset
    if fit:
        run["fits"] = discover(outcome.track.samples)
    if plan.target_gap is not None:
        run["target"] = time_to_gap(outcome, plan.target_gap)
    if dataset.d == 2:
        labels = np.ones(dataset.n, int) if dataset.labels is None else dataset.labels
        shown = slice(None, None, -(-dataset.n // MOST_POINTS_DRAWN))
        points = (dataset.floats * labels[:, None])[shown]
        run["points"] = {"x": np.char.mod("%.6g", points).tolist(), "y": labels[shown].tolist()}
    return run


def _body(derivation: Derivation, runs: list[Json]) -> Json:
    verdict = worst(Verdict(run["verdict"]) for run in runs)
    return {"verdict": verdict.value, **derivation.to_json(), "runs": runs}


def _outside(
    tail: Tail, derivation: Derivation, datasets: list[Dataset], plan: Plan, claims: Sequence[Claim]
) -> Json:
    """No theorem applies. A tail that can still be run is, for the user's claims and for a fit."""
    runs = []
    if tail.loss is None:
        try:
            numeric = NumericTail(tail)
        except InputError:
            return _body(derivation, [])
        for experiment in [Experiment(numeric, derivation, dataset, plan) for dataset in datasets]:
            try:
                runs.append(judged(experiment.check(claims), plan))
            except InputError:  # it blows up, or has no usable step
                break
    body = _body(derivation, runs)
    return body if claims else {**body, "verdict": Verdict.OUTSIDE_THEORY.value}
