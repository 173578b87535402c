"""The confirmed margin law in plain terms: its leading term in t, with this dataset's constant."""

from collections.abc import Container

import sympy

from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict import laws
from asymptotics.predict.derivation import GAMMA, S
from asymptotics.predict.laws import KAPPA, RHO
from asymptotics.predict.theorems.margin_law import ONE_LAYER_ANGLE, gap_law
from verify.measure.digits import is_resolved
from verify.measure.trajectory import Trajectory
from verify.schema.runs import LeadingLaw


def leading_law(run: Trajectory, confirmed: Container[str]) -> LeadingLaw | None:
    """The margin law, less whichever of its two terms is of lower order or zero."""
    setting = run.setting
    derivation, geometry, order = (
        setting.derivation,
        setting.geometry,
        setting.derivation.curvature_order,
    )
    plain = setting.rule.follows_flow and setting.model.is_linear and not geometry.degenerate
    if (
        not plain
        or "margin-law" not in confirmed
        or order is None
        or derivation.margin_scale is None
    ):
        return None
    off_span = run.samples[-1].off_span
    has_kappa, has_rho = not geometry.uniform, is_resolved(off_span) and not off_span.is_zero()
    keeps_kappa = has_kappa and (order <= 0 or not has_rho)
    keeps_rho = has_rho and (order >= 0 or not has_kappa)
    # On a slow tail ρ⊥ may still be growing, unless no row reaches outside the supports' span.
    may_grow = (
        not derivation.holds("slope-condition") and geometry.data_rank > geometry.support_rank
    )
    with precision(64):
        values = {GAMMA: geometry.gamma(), KAPPA: geometry.kappa() * keeps_kappa}
        values[RHO] = off_span.mid() * keeps_rho
    law = laws.in_s(gap_law(ONE_LAYER_ANGLE), derivation, whole=True)
    law = law.xreplace({x: sympy.Float(decimal(v, 2 * laws.DIGITS)) for x, v in values.items()})
    if not laws.is_closed(law) or (keeps_rho and may_grow):
        return None
    law = law.xreplace({S: sympy.log(sympy.Symbol("t"))})
    law = law.xreplace(
        {number: sympy.Float(number, laws.DIGITS) for number in law.atoms(sympy.Float)}
    )
    return LeadingLaw(sympy.sstr(law, full_prec=False), sympy.latex(law))
