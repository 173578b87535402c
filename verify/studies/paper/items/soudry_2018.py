"""Soudry et al. (2018): the iterate under an exponential tail, and what follows from it.

Each result is about the residual of w after a path made of ŵ and logarithms of t, in steps. The
path comes from the exact geometry, and w from the simulator.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
from flint import arb, arb_mat

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.exact import fraction
from asymptotics.numerics.precision import Array, ball, ball_length, balls, decimal, to_array
from asymptotics.predict import hypotheses as h
from asymptotics.predict.claim import Clause, Kind, compare, latex_number, number
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.problem.objectives.softmax import Softmax
from verify.studies.paper.datasets import DataFile, iris_points
from verify.studies.paper.examine import law, under
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source, gradient_descent, logistic, separable

SOURCE = Source(
    "soudry-2018",
    "Soudry, Hoffer, Nacson, Gunasekar and Srebro",
    "The Implicit Bias of Gradient Descent on Separable Data",
    "JMLR 2018, arXiv 1710.10345",
    "read",
)
_exponential = partial(Run, "u", judged=False)
_logistic = partial(Run, "logistic", is_loss=True, judged=False)


def items() -> Iterator[Item]:
    yield from (_theorem_4(), _corollary_6(), _theorem_7(), _theorem_13())


@h.condition("the sum of the points' losses, with no weights or offsets")
def plain_sum(setting: Setting, _: h.Samples) -> h.Outcome:
    objective = setting.problem.objective
    weighted = objective.row_weights or objective.row_offsets or setting.dataset.divisor != 1
    return not weighted, ""


DESCENT = (gradient_descent, h.small_step, plain_sum, separable)
TIGHT_TAIL = (h.DEFINITION_1, h.fact("tight-exponential", "−ℓ′ has a tight exponential tail."))


def residual(setting: Setting, sample: Sample, levels: int = 1) -> Array:
    """w − ŵ₁ log t − ŵ₂ log log t − ..., with this many terms."""
    rest, clock = sample.w, sample.log_t
    for level in setting.geometry.levels[:levels]:
        rest, clock = rest - level.w_hat() * clock, clock.log()
    return rest


def _rows(dataset: Dataset, indices: Sequence[int] | None = None) -> Array:
    return to_array(arb_mat(dataset.exact(indices)))


# Theorem 4


@h.condition("supports that span the data")
def supports_span(setting: Setting, _: h.Samples) -> h.Outcome:
    rank, whole = setting.geometry.support_rank, setting.geometry.data_rank
    return rank == whole, f"their rank is {rank}, and the data's {whole}"


THEOREM_4 = (*DESCENT, *TIGHT_TAIL, h.non_degenerate, supports_span)


def _theorem_4() -> Item:
    in_space = DataFile.of_rows("plane-in-space", [[1, 0.2, 0], [0.1, 1.5, 0], [2, 1.5, 0]])
    runs = [
        _exponential("two-point", step="0.1"),
        _logistic(in_space, step="0.5", w0="1,-1,2"),
        _logistic(iris_points("iris-2", range(100), [1, 2]), step="0.002"),
    ]
    return SOURCE.item(
        "Theorem 4",
        "The residual w − ŵ log t has a known limit",
        "w(t) − ŵ log t → w̃, where η·exp(−xₙ·w̃) = αₙ on every support, and t counts steps.",
        THEOREM_4,
        [part for run in runs for part in residual_converges(run)],
        [
            "No step here is 1, so w̃ is log(η)·ŵ away from what it would be in flow time.",
            "The equations fix w̃ in the span of the data. Outside it w keeps its start, and "
            "plane-in-space has such a part. iris-2 is sepal width and petal length, for setosa "
            "and versicolor.",
            "The second check of each run takes w̃ from the run, and puts it into the equations.",
        ],
    )


def residual_converges(run: Run) -> list[Examination]:
    hypotheses = under(THEOREM_4)
    return [
        law(run, "proved", partial(tends_to, w_tilde), hypotheses),
        law(run, "proved", _gives_dual, hypotheses, drawn=False),
    ]


def w_tilde(setting: Setting) -> Array:
    """The geometry's own is that of η = 1, and xₙ·ŵ = 1 on the supports."""
    geometry, start = setting.geometry, balls(setting.problem.start)
    shift = geometry.w_hat() * ball(setting.training.step).log()
    return geometry.w_tilde() + shift + geometry.off_span(start)


def tends_to(limit: Callable[[Setting], Array], setting: Setting) -> Clause:
    left = Side(
        "|w - log(t) w_hat - w_tilde|",
        r"\lVert w - \hat w \log t - \tilde w \rVert",
        lambda sample: ball_length(residual(setting, sample) - limit(setting)),
    )
    clause = compare(left, Kind.LIMIT, number(0))
    shown = [decimal(entry, 6) for entry in limit(setting)]
    return replace(
        clause,
        statement=f"w - log(t) w_hat -> ({', '.join(shown)})",
        latex=rf"w - \hat w \log t \to ({', '.join(map(latex_number, shown))})",
    )


def _gives_dual(setting: Setting) -> Clause:
    def worst(sample: Sample) -> arb:
        geometry = setting.geometry
        margins = _rows(setting.dataset, geometry.supports) @ residual(setting, sample)
        return ball_length(ball(setting.training.step) * np.exp(-margins) / geometry.alpha() - 1)

    text = "|eta exp(-x_n (w - log(t) w_hat))/alpha_n - 1|"
    latex = r"\lVert \eta e^{-x_n \cdot (w - \hat w \log t)}/\alpha_n - 1 \rVert"
    return compare(Side(text, latex, worst), Kind.LIMIT, number(0))


# Corollary 6

MISCLASSIFIED = "a validation set with a point that ŵ misclassifies, x·ŵ < 0"
COROLLARY_6 = (*DESCENT, logistic)


def _corollary_6() -> Item:
    first, last = [*range(25), *range(50, 75)], [*range(25, 50), *range(75, 100)]
    sepals = _logistic(iris_points("sepals-training", first, [0, 1]))
    held_out = iris_points("sepals-validation", last, [0, 1])
    generic = _logistic("generic")
    wrong = DataFile.of_rows("generic-validation", [[1, 1, 0], [1, -2, 1], [-0.5, 0.2, -1]])
    right = DataFile.of_rows("generic-control", [[1, 1, 0], [1, -1, 0.5]])
    return SOURCE.item(
        "Corollary 6",
        "The validation loss grows like log t",
        "The logistic loss on a validation set, L_val = Σ ℓ(x·w(t)), is Ω(log t).",
        [*COROLLARY_6, misclassifies(held_out)],
        [
            *validation_loss_grows(sepals, held_out),
            *validation_loss_grows(generic, wrong),
            law(generic, "derived", partial(_vanishes, right), under(COROLLARY_6), drawn=False),
        ],
        [
            "The constant follows from w ~ ŵ log t and ℓ(u) ~ −u at −∞: it is Σ max(0, −x·ŵ) "
            "over the validation set.",
            "Run 1 trains on the sepals of the first 25 setosa and 25 versicolor of iris, and is "
            "validated on the other 50, in sepals-validation.csv. Run 2 is validated on "
            "generic-validation.csv.",
            "The last row is a control. ŵ classifies generic-control.csv correctly, and the loss "
            "there tends to 0.",
        ],
        files=[held_out, wrong, right],
    )


def misclassifies(validation: DataFile) -> h.Condition:
    def on_run(setting: Setting, _: h.Samples) -> h.Outcome:
        count = len(_shortfalls(validation, setting))
        return count > 0, f"it misclassifies {count}"

    return h.Condition(MISCLASSIFIED, on_run)


def validation_loss_grows(run: Run, validation: DataFile) -> list[Examination]:
    hypotheses, loss = under([*COROLLARY_6, misclassifies(validation)]), validation_loss(validation)

    def sharp(setting: Setting) -> Clause:
        constant = ball(sum(_shortfalls(validation, setting)))
        return compare(loss, Kind.EQUIVALENT, times_log_t(constant))

    bound = compare(loss, Kind.OMEGA, Side("log(t)", r"\log t", lambda sample: sample.log_t))
    return [
        law(run, "proved", lambda _: bound, hypotheses, drawn=False),
        law(run, "derived", sharp, hypotheses),
    ]


def validation_loss(validation: DataFile) -> Side:
    def loss(sample: Sample) -> arb:
        margins = _rows(validation.dataset()) @ sample.w
        return sum((-u).max(0) + (-abs(u)).exp().log1p() for u in margins)

    return Side("L_val", r"\mathcal{L}_\mathrm{val}", loss)


def times_log_t(constant: arb) -> Side:
    text = decimal(constant, 6)
    return Side(f"{text} log(t)", rf"{latex_number(text)} \log t", lambda s: constant * s.log_t)


def _shortfalls(validation: DataFile, setting: Setting) -> list[Fraction]:
    """−x·ŵ for each point that ŵ misclassifies, exactly."""
    rows = validation.dataset().exact().tolist()
    margins = np.array([list(map(fraction, row)) for row in rows]) @ setting.geometry.w_exact
    return [-margin for margin in margins if margin < 0]


def _vanishes(validation: DataFile, _: Setting) -> Clause:
    return compare(validation_loss(validation), Kind.LIMIT, number(0))


# Theorem 7


@h.condition("softmax cross-entropy, on three or more classes")
def softmax(setting: Setting, _: h.Samples) -> h.Outcome:
    return isinstance(setting.problem.objective, Softmax), ""


THEOREM_7 = (
    *DESCENT,
    softmax,
    replace(h.non_degenerate, sentence="Almost all data: every support has a positive dual weight."),
)
THREE_CLASSES = DataFile.of(
    "three-classes", [[1, 0.2], [2, -0.5], [-0.4, 1.1], [-1, 2], [-0.7, -0.9]], [0, 0, 1, 1, 2]
)


def _theorem_7() -> Item:
    some = [50 * species + k for species in range(3) for k in range(5)]
    runs = [_logistic(THREE_CLASSES), _logistic(iris_points("iris-15", some, range(4)), bias=True)]
    return SOURCE.item(
        "Theorem 7",
        "Cross-entropy gives W = Ŵ log t + O(1)",
        "W(t) = Ŵ log t + ρ(t), and ρ is bounded. W has a row for each class, and Ŵ has the least "
        "Frobenius norm with (Ŵ_y − Ŵ_k)·x ≥ 1 for each point x, its class y and every k ≠ y.",
        THEOREM_7,
        [law(run, "proved", softmax_residual, under(THEOREM_7)) for run in runs],
        [
            "The runs descend the true softmax loss, and not the sum over pairs of classes. The "
            "source asks for a small enough step; here it is the default, 1/β.",
            "iris-15 is the first five flowers of each species. All 150 are not separable.",
        ],
    )


def softmax_residual(setting: Setting) -> Clause:
    text, latex = "|W - log(t) W_hat|", r"\lVert W - \hat W \log t \rVert"
    left = Side(text, latex, lambda sample: ball_length(residual(setting, sample)))
    return compare(left, Kind.BIG_O, number(1))


# Theorem 13

THEOREM_13 = (*DESCENT, *TIGHT_TAIL)
TWO_LEVELS = DataFile.of_rows("two-levels", [[1, 0], [1, 1]])
THREE_LEVELS = DataFile.of_rows("three-levels", [[1, 0, 0], [1, 1, 0], [1, 1, 1]])


def _theorem_13() -> Item:
    wide = [[1, 0, 0, 0], [0, 2, 0, 0], [0.5, 1, 1, 0], [2, -2, 0.5, 1], [2, 1, -1, 0.5]]
    runs = [
        _exponential(TWO_LEVELS, step="0.25"),
        _logistic(DataFile.of_rows("two-levels-wide", wide)),
        _exponential(THREE_LEVELS, step="0.25"),
    ]
    return SOURCE.item(
        "Theorem 13",
        "Degenerate data adds iterated logarithms",
        "w(t) = ŵ₁ log t + ŵ₂ log log t + … + ŵ_M log^(M)(t) + ρ_M(t), and ρ_M is bounded. ŵ₁ = ŵ. "
        "Each later ŵₘ is the max-margin vector of the previous level's supports with α = 0, "
        "projected off those with α > 0.",
        THEOREM_13,
        [part for run in runs for part in needs_every_level(run)],
        [],
    )


def needs_every_level(run: Run) -> list[Examination]:
    return [
        law(run, "proved", partial(bounded, 0), under(THEOREM_13)),
        law(run, "derived", partial(unbounded, 1), under(THEOREM_13)),
    ]


def bounded(left_out: int, setting: Setting) -> Clause:
    return compare(_exp_residual(setting, left_out, 1), Kind.BIG_O, number(1))


def unbounded(left_out: int, setting: Setting) -> Clause:
    return compare(_exp_residual(setting, left_out, -1), Kind.LIMIT, number(0))


def _exp_residual(setting: Setting, left_out: int, sign: int) -> Side:
    levels, minus = len(setting.geometry.levels) - left_out, "-" * (sign < 0)
    return Side(
        f"exp({minus}|rho_{levels}|)",
        rf"e^{{{minus}\lVert \rho_{levels} \rVert}}",
        lambda sample: (sign * ball_length(residual(setting, sample, levels))).exp(),
    )
