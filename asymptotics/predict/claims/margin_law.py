"""The sharp laws of the margin gap and of the angle.

    gap    ~ γκ/(g f′(g)) + γ·a²/2
    angle² ~ (γ‖Pw̃‖/(g f′(g)))² + a²

Here a is the angle that the part of w outside the supports' span makes: γ‖ρ⊥‖/g for one layer, and
c·(γ/g)^(1/L) at depth L. With κ = 0 both first terms vanish. At depth, and on degenerate data, the
margin law takes the measured angle for a. If f′ oscillates within bounds, only the order is left.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from flint import arb

from asymptotics.numerics.precision import decimal
from asymptotics.predict.claims.base import Claim, Clause, Hypothesis, Kind, Origin
from asymptotics.predict.claims.conditions import (
    facts,
    laws_hold,
    non_degenerate,
    one_layer,
    sharp_laws_hold,
    uneven_dual,
)
from asymptotics.predict.claims.off_span import (
    OffSpan,
    dies_out,
    log_push,
    log_tilt,
    off_span_of,
    uncertainty,
)
from asymptotics.predict.claims.terms import (
    ANGLE,
    GAP,
    OVER_LOG_T,
    Term,
    compare,
    latex_number,
    level,
    margin_scale,
)
from asymptotics.predict.quantities import length
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting

Law = Callable[[Sample, arb], arb]
"""A prediction, given the constant of the part outside the span."""
Piece = tuple[str, str]


def claims(setting: Setting, samples: Sequence[Sample]) -> Iterator[Claim]:
    if not setting.fixed_step:
        return
    hypotheses, off = sharp_laws_hold(setting, samples), off_span_of(setting, samples)
    applies = not any(hypothesis.holds is False for hypothesis in hypotheses)
    margin, angle = (
        Claim(f"{name}-law", Origin.SHARP_LAW, f"Sharp {name} law", hypotheses, (), True)
        for name in ("margin", "angle")
    )
    yield _margin_law(margin, setting, off, samples[-1]) if applies else margin
    yield _angle_law(angle, setting, off, samples[-1]) if applies else angle
    tail = setting.derivation.facts
    if tail["slope-bounded"].holds and not tail["slope-to-constant"].holds:
        hypotheses = [*laws_hold(setting, samples), *facts(setting, "slope-bounded")]
        hypotheses += [one_layer(setting), uneven_dual(setting)]
        order = [compare(GAP, Kind.THETA, OVER_LOG_T)]
        yield Claim("margin-order", Origin.SHARP_LAW, "Oscillating tail", hypotheses, order, True)


def _margin_law(claim: Claim, setting: Setting, off: OffSpan, last: Sample) -> Claim:
    geometry, scale = setting.geometry, margin_scale(setting)
    gamma = geometry.gamma()
    first = gamma * geometry.kappa()
    takes_angle = bool(geometry.degenerate) or (setting.training.depth > 1 and not off.is_zero)

    def law(sample: Sample, constant: arb) -> arb:
        angle = sample.angle if takes_angle else _outside_angle(setting, sample, constant)
        return first * scale.of(sample) + gamma * angle * angle / 2

    pieces = [] if geometry.uniform else [_over(first, "(g f'(g))", "g f'(g)")]
    if takes_angle:
        pieces.append(("gamma angle**2/2", r"\frac{\gamma}{2}\,\mathrm{angle}^2"))
    elif not off.is_zero:
        pieces.append(_over(gamma**3 * off.constant(last) ** 2 / 2, "g**2", "g^2"))
    more = [uneven_dual(setting)] if geometry.degenerate else _some_term(setting, off)
    clause = _clause(GAP, _joined(pieces), law, off, last)
    if geometry.uniform and geometry.support_rank > 1 and setting.training.depth == 1:
        text = "other rows whose pull fades faster than 1/g²"
        more.append(Hypothesis(text, dies_out(setting, log_tilt)))
        clause = replace(clause, pending=partial(_tilt_pending, setting, off))
    note = "" if takes_angle else off.note
    return replace(claim, hypotheses=[*claim.hypotheses, *more], clauses=[clause], note=note)


def _angle_law(claim: Claim, setting: Setting, off: OffSpan, last: Sample) -> Claim:
    geometry, scale = setting.geometry, margin_scale(setting)
    gamma, w_tilde, w_hat = geometry.gamma(), geometry.w_tilde(), geometry.w_hat()
    aside = w_tilde - w_hat * (w_tilde @ w_hat) * gamma * gamma
    first = arb(0) if geometry.uniform else gamma * length(aside)

    def law(sample: Sample, constant: arb) -> arb:
        return length([first * scale.of(sample), _outside_angle(setting, sample, constant)])

    pieces = [] if geometry.uniform else [_over(first, "(g f'(g))", "g f'(g)")]
    if setting.training.depth > 1 and not off.is_zero:
        pieces.append(("c (gamma/g)**(1/L)", r"c\,(\gamma/g)^{1/L}"))
    elif not off.is_zero:
        pieces.append(_over(gamma * off.constant(last), "g", "g"))
    if len(pieces) == 2:
        text, latex = _joined([(f"({a})**2", rf"\left({b}\right)^2") for a, b in pieces])
        pieces = [(f"sqrt({text})", rf"\sqrt{{{latex}}}")]
    hypotheses = [*claim.hypotheses, non_degenerate(setting), *_some_term(setting, off)]
    clause = _clause(ANGLE, _joined(pieces), law, off, last)
    return replace(claim, hypotheses=hypotheses, clauses=[clause], note=off.note)


def _outside_angle(setting: Setting, sample: Sample, constant: arb) -> arb:
    norm = level(setting, sample).g / setting.geometry.gamma()
    return constant / norm.root(setting.training.depth)


def _some_term(setting: Setting, off: OffSpan) -> list[Hypothesis]:
    """With κ = 0 the law rests on ρ⊥ alone, which must be there and must converge."""
    if not setting.geometry.uniform:
        return []
    detail = "κ = 0, and w has no part outside the supports' span" if off.is_zero else ""
    return [
        Hypothesis("a term that does not vanish", not off.is_zero, detail),
        Hypothesis("a part outside the span that converges", dies_out(setting, log_push)),
    ]


def _tilt_pending(setting: Setting, off: OffSpan, sample: Sample) -> str:
    size = log_tilt(setting, sample.least_margin.mid()) - 2 * off.constant(sample).log()
    return "rows beyond the margin still tilt w more than its start does" if size > -7 else ""


def _clause(left: Term, right: Piece, law: Law, off: OffSpan, last: Sample) -> Clause:
    clause = compare(left, Kind.EQUIVALENT, Term(*right, lambda s: law(s, off.constant(s))))
    return replace(clause, uncertainty=uncertainty(law, off, last))


def _over(constant: arb, text: str, latex: str) -> Piece:
    digits = decimal(constant, 7)
    return f"{digits}/{text}", rf"\frac{{{latex_number(digits)}}}{{{latex}}}"


def _joined(pieces: Sequence[Piece]) -> Piece:
    texts, latexes = zip(*pieces or [("0", "0")], strict=True)
    return " + ".join(texts), " + ".join(latexes)
