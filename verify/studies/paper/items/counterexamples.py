"""Three places where the sharp laws and the restated paper part, and one where they only seem to.

Each is `confirmed` when the departure is measured: the comparator refutes the reading, and confirms
what takes its place. The statements were restated from the paper's prose, so a departure may be the
restatement's and not the paper's.
"""

import math
from collections.abc import Iterator

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Floats
from asymptotics.predict.references.geometry import NotSeparableError, solve_geometry
from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, observation
from verify.studies.paper.examine import Conjecture, claim, conjectures
from verify.studies.paper.item import Item
from verify.studies.paper.run import EXPONENTIAL, Run, gap_law

DEPARTURE = "a departure from the restated paper"
YES, NO = Verdict.CONFIRMED, Verdict.REFUTED
SAMPLES, POINTS, MEAN = 400, 20, (4, 0)


def items() -> Iterator[Item]:
    yield from (_bound_not_attained(), _one_support(), _better_constant(), _data_in_a_subspace())


def _bound_not_attained() -> Item:
    parts = list(
        conjectures(
            Run("u**2", "one-point"),
            ("margin_gap = Theta(1/sqrt(log(t)))", "reading", NO),
            ("margin_gap = Theta(1/log(t))", "predicted", YES),
            ("angle = Theta(1/sqrt(log(t)))", "predicted", YES),
        )
    )
    return Item(
        "counterexample-1",
        "In H.4 the angle attains the bound, and the margin gap does not",
        "",
        DEPARTURE,
        "As restated, Example H.4 shows that Theorem 3's bound 1/f⁻¹(log t) is tight. On that "
        "example the angle has this order, and the margin gap has its square. The bound itself "
        "holds.",
        ["f = u², so f⁻¹(log t) = √(log t).", "The one point (1, 0), from (1, 1)."],
        [*parts, claim(parts[0].run, "theorem-3", drawn=False)],
    )


def _one_support() -> Item:
    texts: tuple[Conjecture, ...] = (
        ("margin_gap = Omega(1/log(t))", "reading", NO),
        ("margin_gap = Theta(1/log(t)**4)", "predicted", YES),
    )
    smallest = list(conjectures(Run("sqrt(u)", "one-point"), *texts))
    points = next(points for points in _samples() if supports_of(points) == 1)
    sample = DataFile.of_rows("one-support", points)
    return Item(
        "counterexample-2",
        "The data that Theorem 3's lower bound sets aside is not a null set",
        "",
        DEPARTURE,
        "As restated, Theorem 3 gives gap = Ω(1/log t) for almost all datasets, and a footnote "
        "sets aside those with κ = 0. Datasets with a single support are among these, and they "
        "form an open set. On them f = √u gives gap = Θ(1/log(t)⁴).",
        ["f = √u, which is concave with f′ → 0.", "One support, and a part of w across it."],
        [
            *smallest,
            claim(smallest[0].run, "theorem-3", Verdict.NOT_APPLICABLE),
            *conjectures(Run("sqrt(u)", sample), *texts),
            _share_with_one_support,
        ],
        [
            "One point is the smallest such dataset. The file is the first of the random samples "
            "that has one support, with alternate rows negated and labelled −1.",
            "With the footnote taken as a hypothesis the theorem stands, and does not apply to "
            "such data. What fails is the reading that it covers almost all datasets.",
        ],
        rank=1,
    )


def _samples() -> Floats:
    return np.random.default_rng(0).normal(MEAN, 1, (SAMPLES, POINTS, 2)).round(4)


def supports_of(rows: Floats) -> int:
    """Zero if the rows are not separable."""
    try:
        return len(solve_geometry(Dataset.from_rows(rows.tolist())).supports)
    except NotSeparableError:
        return 0


def _share_with_one_support() -> Evidence:
    count = sum(supports_of(rows) == 1 for rows in _samples())
    share = count / SAMPLES
    error = math.sqrt(share * (1 - share) / SAMPLES)
    label = f"{POINTS} points from N({MEAN}, I)"
    reason = f"{count} of {SAMPLES} seeded samples: {share:.1%}, with standard error {error:.1%}"
    subject = "the share of samples with one support"
    return Evidence([observation(label, subject, reason, share=f"{share:g}", error=f"{error:.2g}")])


def _better_constant() -> Item:
    exponential = gap_law("two-point")
    return Item(
        "counterexample-3",
        "A lighter tail can beat the exponential's constant",
        "",
        "no departure from the paper: Example H.3 says as much",
        "Corollary 1 calls the exponential tail optimal. That concerns the order. For "
        "1 < ν < 2, f = u^ν has the same order and ν times less gap, γκ/(ν log t). Its angle is "
        "slower only if w has a part outside the supports' span.",
        ["f = u^(3/2), against f = u.", "Two points, the fewest with κ > 0."],
        [
            *conjectures(EXPONENTIAL, (exponential, "predicted", YES)),
            *conjectures(
                Run("u**(3/2)", "two-point"),
                (exponential, "reading", NO),
                (gap_law("two-point", "3/2"), "predicted", YES),
                ("angle = Theta(1/log(t))", "predicted", YES),
            ),
            *conjectures(
                Run("u**(3/2)", "one-point"), ("angle = Theta(log(t)**(-2/3))", "predicted", YES)
            ),
        ],
        ["What is refuted here is only the misreading that the corollary concerns the constant."],
        rank=2,
    )


def _data_in_a_subspace() -> Item:
    plane = DataFile.of("two-point-in-space", [[1, 0, 0], [0, -2, 0]], [1, -1])
    rates = [
        (Run("u**2", "one-point", depth=3), "-1/3"),
        (Run("u", plane, depth=3), "-2/3"),
        (Run("u", plane, depth=4), "-1/2"),
    ]
    parts = []
    for run, power in rates:
        text = f"margin_gap = Theta(log(t)**({power}))"
        (truth,) = conjectures(run, (text, "predicted", YES), drawn=False)
        parts += [claim(truth.run, "theorem-4", NO), truth]
    return Item(
        "counterexample-4",
        "Theorem 4, as reconstructed, needs the data to span the space",
        "",
        "a departure from a reconstruction, which says nothing certain about the paper",
        "As reconstructed, Theorem 4 asks that the supports span the data. If the data does not "
        "span the space, a generic start leaves a gap of order g^(−2/L), which for L > 2 is slower "
        "than the theorem allows.",
        ["Depth 3 or 4, from an unbalanced Gaussian start.", "Fewer rows than columns."],
        parts,
        [
            "One point shows it for f = u², where g ~ √(log t). For f = u the theorem needs κ > 0, "
            "and so two points.",
            "If the paper means that the supports span the space, there is no departure.",
        ],
        rank=3,
    )
