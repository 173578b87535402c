"""A run in mpmath against the same run in FLINT."""

import math
from collections.abc import Iterator
from decimal import Decimal

from flint import arb

from asymptotics.numerics.precision import balls, decimal, precision
from asymptotics.problem.training import Horizon
from asymptotics.simulate.driver import Simulation
from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict
from verify.studies.paper.evidence import Evidence, check
from verify.studies.paper.item import Examination
from verify.studies.paper.run import Run


def agrees_with_flint(run: Run) -> Examination:
    """At every checkpoint, to the digits that the run asks for."""

    def examine(outcome: Outcome) -> Evidence:
        wanted, count = outcome.spec.problem.training.digits, len(outcome.trajectory.samples)
        largest = max(_differences(outcome))
        agreeing = digits_within(largest, max(s.bits for s in outcome.trajectory.samples))
        found = check(
            run.label,
            "measured",
            f"w in mpmath agrees with w in FLINT to {wanted} digits",
            Verdict.CONFIRMED if agreeing >= wanted else Verdict.REFUTED,
            f"{agreeing} digits agree over {count} checkpoints",
            figures={"digits": str(agreeing), "largest_error": decimal(largest, 2)},
        )
        return Evidence([found])

    return Examination(run, examine)


def digits_within(error: arb, bits: int) -> int:
    """The digits that a relative error leaves, of numbers with so many bits."""
    return math.floor(-float(error.max(arb(2) ** -bits).log()) / math.log(10))


def _differences(outcome: Outcome) -> Iterator[arb]:
    """The largest relative difference in an entry of w, at each checkpoint."""
    setting = outcome.trajectory.setting
    other = Simulation(setting.problem.trained_with(arithmetic="flint"), setting.rule)
    for sample in outcome.trajectory.samples:
        with precision(sample.bits + 64):
            log_t = sample.log_t.mid()
            if setting.rule.discrete:  # a horizon is rounded down to a whole step
                log_t += ((-log_t).exp() / 2).log1p()
            horizon = Horizon(Decimal(decimal(log_t, sample.bits // 3)), logarithmic=True)
        *_, last = filter(None, other.advance(horizon))
        with precision(sample.bits + 64):
            pairs = zip(sample.w, setting.model.predictor(balls(last.theta)), strict=True)
            largest = max(abs(ours.mid() / theirs - 1).mid() for ours, theirs in pairs)
        yield largest
