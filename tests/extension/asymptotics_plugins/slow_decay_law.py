"""A law from outside the packages. ‖w‖ ~ (4/3)ηγ·t^(3/4), and on that path gap ~ κ/‖w‖."""

import sympy

from asymptotics.numerics.precision import ball
from asymptotics.predict import hypotheses
from asymptotics.predict.claim import GAP, Kind, Origin, compare
from asymptotics.predict.laws import GAMMA, KAPPA, Law, T
from asymptotics.predict.theorem import Theorem


class SlowDecayLaw(Theorem):
    id, origin, source = "slow-decay-law", Origin.SHARP_LAW, "A law for steps 1/(t+1)^(1/4)"
    conditions = (hypotheses.exponential, hypotheses.uneven_dual)

    def covers(self, setting):
        return setting.rule.name == "slow-decay"

    def clauses(self, setting, samples):
        geometry, step = setting.geometry, ball(setting.training.step)
        constants = {GAMMA: geometry.gamma(), KAPPA: geometry.kappa() / step}
        law = Law(3 * KAPPA / (4 * GAMMA * T ** sympy.Rational(3, 4)), setting, constants)
        return [compare(GAP, Kind.EQUIVALENT, law.side())]
