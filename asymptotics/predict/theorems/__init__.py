"""The theorems and laws. Each subclass of `Theorem` that has an `id` of its own is one.

Some constants are read from the run.

Where the supports do not span the data, ρ⊥ is read at (last log t)^0.7 and tested later. Its
uncertainty widens the error.

For normalized steps, `margin-law` is tested as gap ~ κ/(r + b) + γc²/(2(r + b)²), where r is the
predicted norm. Two constants of lower order fade slowly: b, by which ‖w‖ leads r, and c =
‖w‖·angle. They are read at a hundredth of the horizon, and by step 1e7, so the finding is `fitted`.
It waits until the second term is below a quarter of the first. On iris that is after about step
1e9, so there `ngd` skips ahead.
"""

from asymptotics.catalogue.long_run import Resting
from asymptotics.predict import limits
from asymptotics.predict.claim import Claim, Origin
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import Conclusion, Derivation
from asymptotics.predict.theorem import Theorem
from asymptotics.registry import modules


def all_theorems(laws_first: bool) -> list[Theorem]:
    named = dict.fromkeys(
        each
        for module in modules(__name__)
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Theorem) and "id" in vars(each)
    )
    found = [each() for each in named]
    return sorted(
        found,
        key=lambda theorem: ((theorem.origin is Origin.SHARP_LAW) != laws_first, theorem.rank),
    )


def claims_for(setting: Setting, samples: Samples, judged: bool = True) -> list[Claim]:
    """What the theory says of a run: the claims that get a finding, or else the others."""
    fits = {True: not setting.model.is_linear, False: not setting.is_general}
    theorems = [each for each in all_theorems(laws_first=True) if fits[each.of_models]]
    theorems = [each for each in theorems if each.is_judged(setting) == judged]
    theorems = [each for each in theorems if setting.has_margin or not each.needs_margin]
    claims = [theorem.claim(setting, samples) for theorem in theorems if theorem.covers(setting)]
    own = (claim for claim in claims if claim.id in limits.OWN_LIMITS)
    limit = next((x for x in own if judged or setting.model.is_linear), None)
    is_own = setting.own_norm == setting.training.measured_norm
    if is_own or setting.is_general or isinstance(setting.rule.long_run, Resting):
        return claims
    implied = limits.gap_in_other_norm(limit, setting, samples) if limit else []
    return [*implied, *(limits.in_own_norm(claim, setting) for claim in claims)]


def conclusions_for(derivation: Derivation) -> tuple[Conclusion, ...]:
    """All that it says of a tail alone."""
    if derivation.of_model:
        return ()
    found = (theorem.conclusion(derivation) for theorem in all_theorems(laws_first=False))
    return tuple(filter(None, found))
