"""What the theorems on normalized and steepest steps share: monitors, and explicit bounds."""

from collections.abc import Sequence

from flint import arb

from asymptotics.numerics.precision import balls
from asymptotics.predict.claim import GAP, Claim, Clause, Hypothesis, Kind, compare
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorem import Theorem


def monitor(sample: Sample, name: str, allowance: str = "rounding") -> arb:
    """As a ball that allows for rounding; nan if the run did not record it."""
    if name not in sample.monitors:
        return arb.nan()
    return arb(sample.monitors[name], sample.monitors[allowance])


def gap_at(setting: Setting, sample: Sample, name: str) -> arb:
    """The gap, in the run's norm, of a monitored margin."""
    return setting.max_margin.gamma() - monitor(sample, name, "margin_rounding")


def start_norm(setting: Setting) -> arb:
    return setting.training.norm.of(balls(setting.problem.start))


def start_excess(setting: Setting) -> arb:
    """γ‖w₀‖ + log L(w₀), which is never negative."""
    if not setting.tail.is_exponential:
        return arb.nan()
    return setting.max_margin.gamma() * start_norm(setting) + setting.start_loss.log()


class ExplicitBound(Theorem):
    """The gap is not monotone, so what is tested is a bound of the stated order, with constants."""

    bound_text: tuple[str, str]
    order_text: tuple[str, str]
    """Each as text and as LaTeX."""

    def bound(self, setting: Setting, sample: Sample) -> arb:
        """nan until it is in force."""
        raise NotImplementedError

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        (text, latex), (order, order_latex) = self.bound_text, self.order_text
        bound = Side(
            f"{text} = O({order})",
            rf"{latex} = O\left({order_latex}\right)",
            lambda sample: self.bound(setting, sample),
        )
        gap = Side(GAP.text, GAP.latex, lambda sample: gap_at(setting, sample, "margin"))
        return [compare(gap, Kind.EVERY_STEP, bound)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        if self.bound(setting, samples[-1]).is_finite():
            return claim
        longer = "a run long enough for the bound to fall below γ"
        return claim.needing(Hypothesis(longer, None, "raise --until"))
