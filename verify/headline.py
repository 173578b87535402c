"""The confirmed margin law in plain terms: its leading term in t, with this dataset's constant."""

import sympy

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.derivation import S
from verify.measure.digits import is_resolved
from verify.report.blocks import Json
from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict

DIGITS = 7


def leading_law(outcome: Outcome) -> Json | None:
    """γκ/(g f′) + γ³‖ρ⊥‖²/(2g²), less whichever term is of lower order or zero."""
    setting = outcome.track.setting
    derivation, geometry = setting.derivation, setting.geometry
    verdicts = {finding.id: finding.verdict for finding in outcome.findings}
    plain = setting.fixed_step and setting.training.depth == 1 and not geometry.degenerate
    order, scale, g = derivation.curvature_order, derivation.margin_scale, derivation.g
    if (
        not plain
        or verdicts.get("margin-law") is not Verdict.CONFIRMED
        or order is None
        or scale is None
    ):
        return None
    off_span = outcome.track.samples[-1].off_span
    has_kappa, has_rho = not geometry.uniform, is_resolved(off_span) and not off_span.is_zero()
    with precision(64):
        gamma = geometry.gamma()
        constants = gamma * geometry.kappa(), gamma**3 * off_span.mid() ** 2 / 2
    kappa_term, rho_term = (sympy.Float(decimal(c, 2 * DIGITS)) for c in constants)
    law = kappa_term * scale if has_kappa and (order <= 0 or not has_rho) else sympy.S.Zero
    if has_rho and (order >= 0 or not has_kappa):
        # On a slow tail ρ⊥ may still be growing, unless no row reaches outside the supports' span.
        may_grow = not derivation.facts["slope-condition"].holds
        if g is None or (may_grow and geometry.data_rank > geometry.support_rank):
            return None
        law += rho_term / g**2
    law = law.xreplace({S: sympy.log(sympy.Symbol("t"))})
    law = law.xreplace({number: sympy.Float(number, DIGITS) for number in law.atoms(sympy.Float)})
    return {"margin_gap": sympy.sstr(law, full_prec=False), "latex": sympy.latex(law)}
