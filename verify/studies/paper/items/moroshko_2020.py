"""Moroshko et al. (2020): a diagonal network's passage from the ℓ2 to the ℓ1 max margin."""

from collections.abc import Iterator
from dataclasses import replace

from asymptotics.numerics.precision import decimal, precision
from asymptotics.problem.norms import L1, L2
from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict
from verify.studies.paper.evidence import Evidence, Panel, check, curve, observation
from verify.studies.paper.examine import proved
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.items.homogeneous import RUNS
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source

SOURCE = Source(
    "moroshko-2020",
    "Moroshko, Gunasekar, Woodworth, Lee, Srebro and Soudry",
    "Implicit Bias in Deep Linear Classification: Initialization Scale vs Training Accuracy",
    "NeurIPS 2020, arXiv 2007.06738",
)
SCALES = ("0.1", "1", "10", "100")
NEAR = 0.99
"""Of a max margin."""
LOG_TINY_LOSS = -230
"""That of 1e-100."""


def items() -> Iterator[Item]:
    runs = [replace(RUNS[0], init_scale=scale, norm="l1") for scale in SCALES]
    yield SOURCE.item(
        "Passage",
        "From a large start a diagonal network passes the ℓ2 max margin first",
        "A diagonal network of depth 2 ends at the ℓ1 max margin. From a large start it first "
        "comes near the ℓ2 max margin, and nears the ℓ1 one only at a loss far below 1e-100.",
        ["Gradient flow on the exponential loss and separable data, from u = v = α in each entry."],
        [
            *(part for run in runs for part in proved(run, "margin_gap -> 0", drawn=False)),
            *(Examination(run, _passage) for run in runs),
        ],
        [f"Here near means {NEAR:.0%} of that max margin, and large means α = {SCALES[-1]}."],
    )


def _passage(run: Run, outcome: Outcome) -> Evidence:
    setting, samples = outcome.trajectory.setting, outcome.trajectory.samples
    samples = [each for each in samples if each.separated]
    with precision(64):
        l2, l1 = (
            [x.least_margin / norm.of(x.w) / setting.max_margin_in(norm).gamma() for x in samples]
            for norm in (L2, L1)
        )
    best = max(range(len(samples)), key=lambda k: l2[k].mid())
    first = next((k for k, share in enumerate(l1) if share > NEAR), len(samples) - 1)
    log_loss = samples[first].log_loss
    reason = (
        f"it has {decimal(l2[best], 4)} of the ℓ2 max margin at best, and {decimal(l1[first], 4)} "
        f"of the ℓ1 one first at the loss exp({decimal(log_loss, 3)})"
    )
    found = observation(run.label, "the two margins", reason)
    if run.init_scale == SCALES[-1]:
        holds = l2[best] > NEAR and best < first and log_loss < LOG_TINY_LOSS
        verdict = Verdict.CONFIRMED if holds else Verdict.REFUTED
        found = check(
            run.label, "reading", "ℓ2 first, and ℓ1 below a loss of 1e-100", verdict, reason
        )
    times, label = [each.log_t for each in samples], f"α = {run.init_scale}"
    shares = {"ℓ2 margin over its maximum": l2, "ℓ1 margin over its maximum": l1}
    curves = [curve(Panel(name), label, zip(times, x, strict=True)) for name, x in shares.items()]
    return Evidence([found], curves)
