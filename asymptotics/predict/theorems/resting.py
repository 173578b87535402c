"""A rule with weight decay: w converges to where −∇L = h(w), and so keeps a margin gap for ever."""

from collections.abc import Sequence
from dataclasses import replace

from asymptotics.catalogue.long_run import Resting
from asymptotics.numerics.precision import ball_length, decimal
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import GAP, NORM, Claim, Clause, Origin, tends_to
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.limits import RESOLVED_BITS, gap_of
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.theorem import Theorem


@h.condition("steps that come to rest")
def at_rest(setting: Setting, samples: Samples) -> Outcome:
    """A step that is too long for the limit circles about it for ever."""
    if (limit := setting.penalised) is not None and limit.is_left:
        shown = ", ".join(decimal(x, 6) for x in limit.w[:4])
        shown += ", …" if len(limit.w) > 4 else ""
        return False, f"they are not stable at w* = ({shown}), where ∇L balances the decay"
    return ("skipped" in samples[-1].monitors and setting.penalised is not None) or None, ""


class RestingLimit(Theorem):
    id, rank, source = "minimiser", 0, "Limit under weight decay"
    origin, conditions, needs_margin = Origin.SHARP_LAW, (at_rest,), False

    def covers(self, setting: Setting) -> bool:
        return isinstance(setting.rule.long_run, Resting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if (limit := setting.penalised) is None:
            return []
        distance = Side("|w - w*|", r"\lVert w - w^* \rVert", lambda s: ball_length(s.w - limit.w))
        return [tends_to(distance, 0)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        if (limit := setting.penalised) is None:
            return claim
        residual = decimal(limit.residual.max(1e-50), 1)
        return replace(claim, note=f"w* solves its optimality conditions to {residual}.")


class RestingGap(RestingLimit):
    id, rank, needs_margin = "max-margin", 1, True

    def covers(self, setting: Setting) -> bool:
        return setting.overlap is None and super().covers(setting)

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        if (limit := setting.penalised) is None:
            return []
        gap = gap_of(limit.direction(), setting.training.measured_norm, setting)
        return [tends_to(GAP, gap if gap.rel_accuracy_bits() > RESOLVED_BITS else 0)]

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = Theorem.claim(self, setting, samples)
        misses = claim.clauses and not claim.clauses[0].right.of(samples[-1]).is_zero()
        note = "The run does not reach the max margin."
        return replace(claim, note=note) if misses and claim.applies else claim


class RestingNorm(RestingLimit):
    id, judged = "resting-norm", False

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        limit = setting.penalised
        return [tends_to(NORM, ball_length(limit.w))] if limit else []
