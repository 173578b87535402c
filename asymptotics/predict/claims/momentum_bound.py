"""For the exponential loss and normalized steps with momentum, η ≤ 1,

gap = O(log t/t²)

(Ji, Srebro and Telgarsky, arXiv 2107.00595). The gap swings, and may touch zero, so what is
compared with the bound is its largest value over all the steps since the previous checkpoint,
carried forward to the checkpoint like 1/t² so that the spacing of checkpoints does not matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flint import arb

from asymptotics.predict.claims.base import Claim, Kind, Origin
from asymptotics.predict.claims.stepwise_terms import exponential, gap_at, step_at_most_one
from asymptotics.predict.claims.terms import GAP, Term, compare
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if setting.training.optimizer != "momentum":
        return
    order = Term("log(t)/t**2", r"\frac{\log t}{t^2}", _order)
    yield Claim(
        "momentum-bound",
        Origin.PAPER,
        "Ji, Srebro and Telgarsky 2021, as restated",
        [exponential(setting), step_at_most_one(setting)],
        [compare(worst_gap(setting), Kind.BIG_O, order)],
    )


def worst_gap(setting: Setting) -> Term:
    def envelope(sample: Sample) -> arb:
        share = sample.monitors.get("floor_step", arb.nan()) / sample.log_t.exp()
        return gap_at(setting, sample, "margin_floor") * share * share

    return replace(GAP, of=envelope)


def _order(sample: Sample) -> arb:
    return sample.log_t * (-2 * sample.log_t).exp()
