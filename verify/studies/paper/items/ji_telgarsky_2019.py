"""Ji and Telgarsky (2019): the risk of logistic regression on any data, separable or not.

The constants are not the source's own. A convex loss with ηβ ≤ 1 has, from w₀ = 0 and for every z,
L(w_t) ≤ L(z) + ‖z‖²/(2ηt). Take z = v̄ + ŵ log t, whose two parts are orthogonal. The rows in V
then give L*, and each of the others has a margin of at least log t − ‖v̄‖.
"""

from collections.abc import Iterator
from functools import partial

from flint import arb

from asymptotics.numerics.precision import ball, ball_length
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, compare
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorems.long_steps import from_zero
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.examine import law
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, gradient_descent, logistic, plain_mean, short_rows

SOURCE = Source(
    "ji-telgarsky-2019",
    "Ji and Telgarsky",
    "The Implicit Bias of Gradient Descent on Nonseparable Data",
    "COLT 2019",
    "read",
)
EXCESS = OBSERVABLES["excess_loss"]


CONDITIONS = (gradient_descent, logistic, plain_mean, short_rows, from_zero, h.step_at_most_one)
SEPARABLE = DataFile.of_rows("unit-separable", [[0.6, 0.8], [0.9, -0.3], [0.5, 0.1], [0.2, 0.7]])
QUASI_SEPARABLE = DataFile.of_rows(
    "unit-quasi-separable", [[0, 1], [0, 0.9], [0, -0.5], [0.6, -0.8], [0.8, 0.3]]
)
OVERLAPPING = DataFile.of_rows(
    "unit-overlapping", [[0.6, 0.8], [0.9, -0.3], [-0.7, 0.2], [0.1, -0.9], [0.5, 0.5]]
)
on_mean_loss = partial(Run, "logistic", judged=False, mean=True, nonseparable=True)


def items() -> Iterator[Item]:
    diverging = [on_mean_loss(SEPARABLE, step="1"), on_mean_loss(QUASI_SEPARABLE, step="0.5")]
    converging = on_mean_loss(OVERLAPPING, step="1", until="1e9")
    yield SOURCE.item(
        "Risk bound",
        "The excess risk is O(log²t/t) on any data",
        "L(w_t) − L* = O(1/t + log²t/Ση), where L* = inf L and Ση is the sum of the steps so far.",
        (*CONDITIONS, "The data need not be separable."),
        [
            *(part for run in diverging for part in (*risk_is_bounded(run), rate_is_sharp(run))),
            *risk_is_bounded(converging),
        ],
        [
            "The steps here are fixed, so Ση = ηt. The source also allows steps that vary.",
            "The rows that no direction can separate span a space V, on which their loss has the "
            "minimiser v̄, written v in plain text. ŵ is that of the other rows, projected off V. "
            "Run 1 has no row in V, run 2 has three of five, and run 3 has all, so that ŵ = 0.",
            "The constants of the explicit bound are not the source's. They come from "
            "L(w_t) ≤ L(z) + ‖z‖²/(2ηt), true of a convex loss for every z, at z = v̄ + ŵ log t.",
            "These runs do not attain the bound. In runs 1 and 2 the excess is ‖ŵ‖²/(ηt), with no "
            "logarithm. In run 3 it falls geometrically, and soon below the working precision.",
        ],
    )


def risk_is_bounded(run: Run) -> list[Examination]:
    return [
        law(run, "proved", order, CONDITIONS, drawn=False),
        law(run, "derived", with_constants, CONDITIONS),
    ]


def rate_is_sharp(run: Run) -> Examination:
    return law(run, "predicted", sharp_rate, CONDITIONS, drawn=False)


def order(setting: Setting) -> Clause:
    def rate(sample: Sample) -> arb:
        return (1 + sample.log_t**2 / ball(setting.training.step)) * (-sample.log_t).exp()

    right = Side("1/t + log(t)**2/(eta t)", r"\frac{1}{t} + \frac{\log^2 t}{\eta t}", rate)
    return compare(EXCESS, Kind.BIG_O, right)


def sharp_rate(setting: Setting) -> Clause:
    def rate(sample: Sample) -> arb:
        return (-sample.log_t).exp() / (setting.geometry.gamma() ** 2 * ball(setting.training.step))

    right = Side("|w_hat|**2/(eta t)", r"\frac{\lVert \hat w \rVert^2}{\eta t}", rate)
    return compare(EXCESS, Kind.EQUIVALENT, right)


def with_constants(setting: Setting) -> Clause:
    def bound(sample: Sample) -> arb:
        minimiser = setting.overlap.minimiser if setting.overlap else None
        offset = arb(0) if minimiser is None else ball_length(minimiser)
        step = ball(setting.training.step)
        ray = sample.log_t / setting.geometry.gamma() if setting.has_margin else arb(0)
        return (offset.exp() + (offset * offset + ray * ray) / (2 * step)) * (-sample.log_t).exp()

    text = "exp(|v|)/t + (|v|**2 + |w_hat|**2 log(t)**2)/(2 eta t)"
    latex = (
        r"\frac{e^{\lVert \bar v \rVert}}{t} + "
        r"\frac{\lVert \bar v \rVert^2 + \lVert \hat w \rVert^2 \log^2 t}{2 \eta t}"
    )
    return compare(EXCESS, Kind.EVERY_STEP, Side(text, latex, bound))
