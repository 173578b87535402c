"""For the exponential loss and normalized steps with momentum, η ≤ 1, gap = O(log t/t²)
(Ji, Srebro and Telgarsky, arXiv 2107.00595).

The gap swings, and may touch zero, so what is compared with the bound is its largest value over all
the steps since the previous checkpoint, carried forward to the checkpoint like 1/t² so that the
spacing of checkpoints does not matter.
"""

from collections.abc import Sequence
from dataclasses import replace

from flint import arb

from asymptotics.catalogue.long_run import Divisor, StepForm
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, Clause, Kind
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.laws import Law, T
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.step_bounds import gap_at
from asymptotics.predict.symbolic.result import S
from asymptotics.predict.theorem import Theorem


def largest_gap(setting: Setting) -> Side:
    def envelope(sample: Sample) -> arb:
        share = sample.monitors.get("floor_step", arb.nan()) / sample.log_t.exp()
        return gap_at(setting, sample, "margin_floor") * share * share

    return replace(GAP, of=envelope)


class MomentumBound(Theorem):
    id, rank, source = "momentum-bound", 30, "Ji, Srebro and Telgarsky 2021, as restated"
    conditions = (h.exponential, h.step_at_most_one)

    def covers(self, setting: Setting) -> bool:
        return setting.form == StepForm(Divisor.LOSS, momentum=True)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        return [Law(S / T**2, setting).of(largest_gap(setting), Kind.BIG_O)]
