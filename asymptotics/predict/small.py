"""What the laws neglect.

A ratio can lie flat at a wrong value for ages, and no test of the ratio can see that. So each law
is an expansion in named small parameters, and is judged only where all of them are small. They are
evaluated at the least margin of the run, which stands for g. A difference f(u) − f(u/2) stands for
u f′·log 2, so that the oscillations of a tail average out.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache, partial

import numpy as np
import sympy
from flint import arb

from asymptotics.catalogue.long_run import Divisor, MirrorFlow, StepForm
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U
from asymptotics.numerics.precision import Floats, ball, ball_length, decimal
from asymptotics.predict.offsets import OffsetRole, offset_role, support_offsets
from asymptotics.predict.references.stationary.point import KKTPoint, PointKind
from asymptotics.predict.sample import OF_A_MODEL, Quantity, Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.norms import L2

SHARE_ERROR = 0.01
"""Of a share of the gradient, which is found in float64 and moves a little from step to step."""
_ANGLE = "the angle between θ and its limit"
LATE_SHARE = 1e-3
"""Of f, beside its leading term: less than this moves no onset."""


class Decay(Enum):
    """How a parameter falls with g."""

    POWER = "like a power"
    EXPONENTIAL = "exponentially"


@dataclass(frozen=True, eq=False)
class SmallParameter:
    name: str
    """Its formula and its meaning."""
    size: Quantity
    decay: Decay = Decay.POWER
    power: Callable[[Sample], float] = lambda _: 1
    """Of 1/f(g), if it falls like a power."""


def f_at(setting: Setting, margin: arb) -> arb:
    return setting.tail.evaluate(np.array([margin.mid()]))[0][0]


def slope_at(setting: Setting, margin: arb) -> arb:
    return setting.tail.evaluate(np.array([margin]))[1][0]


def log_weight(setting: Setting, margin: arb, theta: object) -> arb:
    """f(g) − f(θg): the log of the weight of a row whose margin is θ times the least."""
    if theta is None:
        return arb.neg_inf()
    low, high, log_ratio = _unevenness(setting)
    beyond = margin.mid() * ball(theta) + low
    return f_at(setting, margin.mid() + high) - f_at(setting, beyond) + log_ratio


@lru_cache(maxsize=4)
def _unevenness(setting: Setting) -> tuple[float, float, float]:
    """The least offset and a support's largest; and the log of the weights' ratio, likewise."""
    offsets, weights = setting.separable.row_offsets or [0], setting.separable.row_weights
    ratio = max(weights) / min(weights[n] for n in setting.geometry.supports) if weights else 1
    return float(min(offsets)), float(max(support_offsets(setting))), float(ball(ratio).log())


def centred_supports(setting: Setting) -> Floats:
    """The rows whose Gram matrix is Cov_p x."""
    supports = np.array(setting.geometry.supports)
    rows = setting.geometry.dataset.matrix.take(supports).written_out()
    p = setting.dual_shares[supports]
    return np.sqrt(p)[:, None] * (rows - p @ rows)


def step_sharpness(setting: Setting) -> float:
    """η·λ_max(Cov_p x), over γ if steps have a set length. Normalized steps are stable below 2."""
    slope = float(setting.tail.final_slope or 1)
    step = float(setting.rule.step_length(setting.problem)) * float(setting.step_law.coefficient)
    product = step * slope * float(np.linalg.norm(centred_supports(setting), 2)) ** 2
    by_length = setting.law_form and setting.law_form.divisor is Divisor.GRADIENT
    return product / float(setting.geometry.gamma()) if by_length else product * slope


def small_parameters(setting: Setting, first: Sample) -> Iterator[SmallParameter]:
    """Those of every law of this run. A rule or a tail that no theory covers has none."""
    tail, form = setting.derivation, setting.rule.form or StepForm()
    if tail.kind == "outside" or not setting.has_laws:
        return
    if (overlap := setting.overlap) is not None and overlap.minimiser is not None:
        yield SmallParameter(
            "‖P_V w − v̄‖, in its effect on the rows' weights,",
            lambda s: s.minimiser_distance * overlap.reach,
            Decay.EXPONENTIAL,
        )
    if setting.rule.has_flow_time:
        yield from _of_the_rule(setting)
    if not (setting.has_margin or setting.is_general):
        return
    if offsets := setting.separable.row_offsets:
        largest = ball(max(map(abs, offsets)))
        yield SmallParameter("max|ι|/g, the largest offset,", lambda s: largest / s.least_margin)
    if tail.f_leading is not None:
        share, name = _lesser_share(setting), "the share of f that is not its leading term"
        yield SmallParameter(name, lambda s: share(s.least_margin.mid()))
    if kinks := set(setting.tail.breaks) - set(setting.tail.level_breaks):
        last = ball(max(max(kinks), 0))
        yield SmallParameter("the last kink of f, over g,", lambda s: last / s.least_margin)
    if tail.kind == "polynomial":
        yield SmallParameter("‖w₀‖/‖w‖, the start's part of w,", lambda s: first.extent / s.extent)
        return
    yield SmallParameter(
        "1/(g f′), in which the laws are expanded,",
        lambda s: arb(2).log() / _octave(setting, s.least_margin),
    )
    if tail.holds("sharp-laws"):
        yield SmallParameter("f″/f′²", lambda s: _curvature(setting, s.least_margin.mid()))
    if setting.is_general:
        yield from [_of_the_limit(setting, setting.point)] if setting.point else []
        return
    euclidean = setting.own_norm is L2
    rate = setting.geometry.slowest / setting.model.positive_degree if euclidean else 1
    start = f_at(setting, first.least_margin.max(1)).max(0)
    if not setting.rule.penalised:
        yield SmallParameter(
            f"exp(−λ(f(g) − f(g₀))), the slowest transient from the start (λ = {rate:.2g}),",
            lambda s: (rate * (start - f_at(setting, s.least_margin))).exp(),
            Decay.EXPONENTIAL,
        )
    # Under these the shares never settle, or not at the dual weights.
    if not (form.momentum or setting.tail.oscillates or offset_role(setting) is OffsetRole.UNKNOWN):
        yield SmallParameter(
            "the part of its dual weight that a support lacks in the gradient",
            lambda s: arb(s.imbalance, SHARE_ERROR),
        )
    if euclidean:
        yield from _euclidean(setting, form)


def of_the_direction(setting: Setting) -> Iterator[SmallParameter]:
    """What a claim on the direction of a model's θ must wait for, beyond what every claim does."""
    if (point := setting.point) is None or not setting.is_general:
        return
    power, slowest = partial(_in_f, setting, point), ball(point.slowest)

    def share(name: str) -> Quantity:
        return lambda sample: arb(getattr(sample.to_limit, name, np.nan), SHARE_ERROR / 100)

    name = f"1/g^{decimal(point.slowest, 3)}, by which θ nears its limit,"
    yield SmallParameter(name, lambda s: s.least_margin**-slowest, power=power)
    yield SmallParameter(_ANGLE, OF_A_MODEL["limit_angle"].of, power=power)
    if not setting.tail.oscillates:
        name = "the distance of the supports' shares of the gradient from their limits"
        yield SmallParameter(name, share("imbalance"), power=power)
    name = "the share of the gradient from rows that are no supports in the limit"
    yield SmallParameter(name, share("outside"), Decay.EXPONENTIAL)
    if setting.model.has_kinks:
        name = "the number of the supports' switches that have yet to change sides"
        yield SmallParameter(name, share("turned"), Decay.EXPONENTIAL)


def _of_the_limit(setting: Setting, point: KKTPoint) -> SmallParameter:
    """No run passes the global max margin, so there the gap alone bounds what is yet to change."""
    power, gap = partial(_in_f, setting, point), OF_A_MODEL["limit_gap"].of
    if point.kind is PointKind.GLOBAL:
        return SmallParameter("the gap over γ", lambda s: gap(s) / point.gamma, power=power)
    return SmallParameter(_ANGLE, OF_A_MODEL["limit_angle"].of, power=power)


def _in_f(setting: Setting, point: KKTPoint, sample: Sample) -> float:
    """The power of 1/f(g) by which a model's run nears its limit."""
    g = sample.least_margin.mid()
    (f,), (slope,) = setting.tail.evaluate(np.array([g]))
    return min(float(point.slowest) * float(f / (g * slope)), 1) if f * slope > 0 else 1


def unbounded_delay(setting: Setting) -> str:
    """Why the direction of w may change its rate at any later time, if it may. Where no law says
    what the rate becomes, no run is then long enough."""
    if setting.is_general or not (setting.has_laws and setting.has_margin):
        return ""
    if setting.rule.points_per_step is not None:
        return "the noise of the batches may set the rate, and the skip ahead leaves it out"
    if setting.overlap is not None and setting.overlap.minimiser is None:
        return "the rows that cannot be separated have no known limit"
    if isinstance(setting.rule.long_run, MirrorFlow):
        return "the lesser terms of mirror descent and of a preconditioner are not known"
    if setting.derivation.kind == "polynomial":
        reaches = setting.training.norm is L2 and setting.polynomial_limit.gap().is_zero()
        return "" if reaches else "a polynomial tail can stall however near to the max margin"
    if offset_role(setting) is OffsetRole.UNKNOWN:
        return "offsets can take over the rate at any time"
    degenerate = setting.training.norm is L2 and setting.geometry.degenerate
    return "a degenerate support can lie idle for any length of time" if degenerate else ""


def _of_the_rule(setting: Setting) -> Iterator[SmallParameter]:
    """What sets it apart from the flow on its clock."""
    rule, longest = setting.rule, L2.longest_row(setting.dataset.matrix)
    if schedule := rule.schedule(setting.problem):
        coefficient, power = setting.schedule_law

        def lesser_share(sample: Sample) -> arb:
            leading = ball(coefficient) * (sample.log_t * ball(power - 1)).exp()
            return schedule.at(sample.log_t.exp().mid()) / leading - 1

        name = "the share of the schedule that is not its leading term"
        yield SmallParameter(name, lesser_share, Decay.EXPONENTIAL)
    if (log_eps := rule.reduction.log_below) < math.inf:

        def over_eps(sample: Sample) -> arb:
            slope = slope_at(setting, sample.least_margin.mid())
            return (sample.log_loss - log_eps).exp() * slope * longest

        name = "‖∇L‖/ε, the gradient beside the rule's ε or clamp,"
        yield SmallParameter(name, over_eps, Decay.EXPONENTIAL)
    if batch := rule.points_per_step:
        size = (len(setting.dataset.integers) / batch) ** 0.5 * longest / setting.geometry.gamma()
        name = "√(N/(Bt))·max‖x‖/γ, the noise of the batches,"
        yield SmallParameter(name, lambda s: size * (-s.log_t / 2).exp(), Decay.EXPONENTIAL)


def _euclidean(setting: Setting, form: StepForm) -> Iterator[SmallParameter]:
    geometry = setting.geometry
    if (theta := geometry.theta) is not None:
        excess = decimal(theta - 1, 2)
        yield SmallParameter(
            f"exp(f(g) − f(θg)), the weight of a row beyond the margin (θ − 1 = {excess}),",
            lambda s: log_weight(setting, s.least_margin, theta).exp(),
            Decay.EXPONENTIAL,
        )
    yield SmallParameter(
        "γ‖ρ‖/g, the part of w across ŵ,",
        lambda s: geometry.gamma() * ball_length([s.across, s.off_span]) / s.least_margin,
    )
    if form.decaying:
        sharpness = step_sharpness(setting)
        yield SmallParameter(
            "the step times λ_max(Cov_p x)/2, which is 1 at the longest stable one,",
            lambda s: sharpness / 2 * (s.log_t * ball(setting.step_law.power - 1)).exp(),
        )


def _octave(setting: Setting, margin: arb) -> arb:
    return f_at(setting, margin) - f_at(setting, margin / 2)


def _curvature(setting: Setting, margin: arb) -> arb:
    """The relative change of f′ while f rises by 1."""
    slope = slope_at(setting, margin)
    return slope_at(setting, margin + 1 / slope.mid()) / slope - 1


def _lesser_share(setting: Setting) -> Callable[[arb], arb]:
    leading = compile_expr(setting.derivation.f_leading, U)
    return lambda u: _octave(setting, u) / (leading(u) - leading(u / 2)) - 1


def changes_later(setting: Setting, margin: arb) -> bool:
    """Whether f departs further from its leading term at some larger margin. It is tried in each
    decade, as far as the square of the range of its constants."""
    if setting.derivation.f_leading is None or not (margin > 0 and margin.is_finite()):
        return False
    numbers = (abs(x) for x in sympy.S(setting.tail.tail.f).atoms(sympy.Rational) if x)
    decades = max((len(str(x.p * x.q)) for x in numbers), default=0)
    share, u = _lesser_share(setting), margin.mid()
    most = (2 * abs(share(u))).max(LATE_SHARE)
    while (u := (10 * u).mid()) < arb(10) ** (2 * decades + 2):
        if abs(share(u)) > most:
            return True
    return False
