"""The conditions that theorems and laws put on a tail, a dataset and a run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.claim import Hypothesis
from asymptotics.predict.offsets import OffsetRole, offset_role
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.assumptions import PARTS
from asymptotics.predict.symbolic.result import STATEMENTS, Derivation

Samples: TypeAlias = Sequence[Sample]
Outcome: TypeAlias = tuple[bool | None, str]
"""Whether a condition holds, or None if that is undecided; and the figure that shows it."""

SEPARATED_BY = 100
"""The log t by which a run whose gradient dies at −∞ is taken to have separated the data or not."""
AT_MINUS_INFINITY = "gradient-at-minus-infinity"


@dataclass(frozen=True)
class Condition:
    """`text` completes "needs ...", and `sentence` stands in the statement of a theorem."""

    text: str
    on_run: Callable[[Setting, Samples], Outcome | None]
    """None where the question does not arise."""
    sentence: str = ""
    on_tail: Callable[[Derivation], Iterator[tuple[bool | None, str]]] = lambda _: iter(())
    """What the tail alone decides: whether each part holds, and what that part is."""

    @property
    def stated(self) -> str:
        return self.sentence or f"{self.text[0].upper()}{self.text[1:]}."


def checked(
    conditions: Sequence[Condition], setting: Setting, samples: Samples
) -> list[Hypothesis]:
    outcomes = ((each.text, each.on_run(setting, samples)) for each in conditions)
    return [Hypothesis(text, *outcome) for text, outcome in outcomes if outcome is not None]


def condition(
    text: str, sentence: str = ""
) -> Callable[[Callable[..., Outcome | None]], Condition]:
    """Make a condition of a function of the setting and the samples."""
    return lambda on_run: Condition(text, on_run, sentence)


def fact(key: str, sentence: str = "") -> Condition:
    """A property of the tail, as the symbolic layer finds it."""

    def on_run(setting: Setting, _: Samples) -> Outcome:
        found = setting.derivation.facts[key]
        return found.holds, found.detail

    def on_tail(derivation: Derivation) -> Iterator[tuple[bool | None, str]]:
        return ((derivation.facts[part].holds, STATEMENTS[part]) for part in _clauses(key))

    return Condition(STATEMENTS[key], on_run, sentence or f"{STATEMENTS[key]}.", on_tail)


def _clauses(key: str) -> list[str]:
    """Those about large margins; the one about −∞ is a proviso on a conclusion instead."""
    if key in PARTS:
        return [clause for part in PARTS[key] for clause in _clauses(part)]
    return [] if key == AT_MINUS_INFINITY else [key]


def tail_class(*kinds: str) -> Condition:
    def on_run(setting: Setting, _: Samples) -> Outcome:
        derivation = setting.derivation
        holds = None if derivation.kind == "undecided" else derivation.kind in kinds
        return holds, "" if holds else derivation.reason or f"it is {derivation.kind}"

    return Condition(f"a {' or '.join(kinds)} tail", on_run)


@condition("a run that separates the data, as the gradient may die at −∞")
def separation(setting: Setting, samples: Samples) -> Outcome | None:
    """What the sharp laws need in place of Definition 1's clause at −∞, if that is undecided."""
    last = samples[-1]
    if setting.derivation.holds(AT_MINUS_INFINITY):
        return None
    if last.separated:
        return True, ""
    detail = f"a row is still misclassified at log t = {decimal(last.log_t, 3)}"
    return False if last.log_t > SEPARATED_BY else None, detail


@condition("a convex loss with one minimiser on the rows that cannot be separated")
def one_minimiser(setting: Setting, _: Samples) -> Outcome | None:
    if setting.overlap is None:
        return None
    if setting.overlap.minimiser is not None:
        return True, ""
    return False, "it is flat there" if setting.tail.is_convex else "it is not convex"


@condition("a step that is stable at that minimiser, η·λ_max(H) < 2")
def stable_at_minimiser(setting: Setting, _: Samples) -> Outcome | None:
    overlap, step = setting.overlap, setting.training.step
    if overlap is None or overlap.minimiser is None or step is None:
        return None
    law, averages = setting.schedule_law, setting.rule.averages
    if law.power != 1:
        return law.power < 1, "the schedule " + ("falls" if law.power < 1 else "grows")
    product = float(step * law.coefficient) * overlap.curvatures[1]
    bound = averages.stable_below / averages.gain
    raised = f", and momentum makes the bound {bound:.3g}" if bound != 2 else ""
    return product < bound, f"it is {product:.3g}{raised}"


@condition("offsets whose effect is known")
def known_offsets(setting: Setting, _: Samples) -> Outcome | None:
    if (role := offset_role(setting)) is OffsetRole.NONE:
        return None
    known = role is not OffsetRole.UNKNOWN
    return known, role.value if known else "they are not weights under this tail, on these supports"


@condition("offsets whose effect is known")
def offsets_as_weights(setting: Setting, _: Samples) -> Outcome | None:
    """For a run whose supports are those of its own limit."""
    offsets = setting.problem.objective.row_offsets
    limit = setting.point or (setting.own_margin if setting.model.is_linear else None)
    if not offsets or limit is None or len({offsets[n] for n in limit.supports}) == 1:
        return None
    known = setting.derivation.holds("tight-exponential")
    return known, "they are weights" if known else "they are not weights under this tail"


@condition("one layer")
def one_layer(setting: Setting, _: Samples) -> Outcome:
    return setting.model.is_linear, ""


@condition(
    "κ > 0", "For a lower bound, κ > 0: the paper sets aside data whose dual weights are all equal."
)
def uneven_dual(setting: Setting, _: Samples) -> Outcome:
    if setting.geometry.uniform:
        return False, "the dual weights are all equal, a case that the paper sets aside"
    return True, ""


@condition(
    "non-degenerate supports", "Non-degenerate data: every support has a positive dual weight."
)
def non_degenerate(setting: Setting, _: Samples) -> Outcome:
    count = len(setting.geometry.degenerate)
    detail = f"{count} with α = 0 in every dual, which can add a factor log log t" if count else ""
    return not count, detail


@condition("a β-smooth loss")
def smooth(setting: Setting, _: Samples) -> Outcome | None:
    return (setting.smoothness.is_finite(), "") if setting.model.is_linear else None


@condition("a step η < 2/β", "A fixed step η < 2/β.")
def small_step(setting: Setting, _: Samples) -> Outcome:
    if not (setting.rule.discrete and setting.model.is_linear):
        return not setting.rule.discrete or None, ""
    with precision(64):
        product = setting.smoothness * ball(setting.training.step)
        if not product.is_finite():
            return False, "the loss is not β-smooth"
        return bool(product < 2), f"ηβ = {decimal(product, 3)}"


@condition(
    "the exponential loss, exp(−u)",
    "The exponential loss, ℓ(u) = exp(−u), on separable data, from any start.",
)
def exponential(setting: Setting, _: Samples) -> Outcome | None:
    return (setting.tail.is_exponential, "") if setting.model.is_linear else None


@condition("a step η ≤ 1")
def step_at_most_one(setting: Setting, _: Samples) -> Outcome:
    """On rows of length at most 1; longer ones make the step longer by their square."""
    rule, longest = setting.rule, setting.training.norm.longest_row(setting.dataset.matrix)
    step = float(rule.step_length(setting.problem)) * float(setting.step_law.coefficient)
    step *= longest**2 if longest > 1 + 1e-12 else 1
    return step <= 1, f"η = {step:g}"


DEFINITION_1 = fact("definition-1")
ASSUMPTION_1 = fact(
    "assumption-1",
    "Assumption 1: ℓ is analytic, which is checked for large u only, and strictly monotone "
    "(Definition 1); u f′(u) → ∞, f′ > 0 for large u, and u f′ has a limit.",
)
ASSUMPTION_2 = fact(
    "assumption-2", "Assumption 2: f is analytic for large u, and f⁽ᵏ⁺¹⁾/f′ = O(u⁻ᵏ) for every k."
)
CONVERGENCE = Condition(
    "almost any data and start, a loss that tends to 0, and iterates and gradients that converge "
    "in direction",
    lambda *_: (True, "assumed, as in the paper"),
)
EXPONENTIAL_TAIL = fact("slope-to-constant")
AT_REST = (one_minimiser, stable_at_minimiser)
HAS_LIMIT = (tail_class("super-polynomial", "polynomial"), *AT_REST, separation)
"""For the laws that any polynomial or faster tail has."""
SHARP_LAWS = (tail_class("super-polynomial"), fact("sharp-laws"), *AT_REST, separation)
