"""Two-layer networks with kinks: where their margin ends."""

from collections.abc import Iterator
from functools import partial

from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict
from verify.studies.paper.datasets import DataFile
from verify.studies.paper.evidence import Evidence, check
from verify.studies.paper.examine import proved
from verify.studies.paper.item import Examination, Item
from verify.studies.paper.run import Run
from verify.studies.paper.source import Source

VARDI = Source(
    "vardi-2022",
    "Vardi, Shamir and Srebro",
    "On Margin Maximization in Linear and ReLU Networks",
    "NeurIPS 2022, arXiv 2110.02732",
)
PHUONG = Source(
    "phuong-lampert-2021",
    "Phuong and Lampert",
    "The Inductive Bias of ReLU Networks on Orthogonally Separable Data",
    "ICLR 2021",
)
LYU = Source(
    "lyu-2021",
    "Lyu, Li, Wang and Arora",
    "Gradient Descent on Two-layer Nets: Margin Maximization and Simplicity Bias",
    "NeurIPS 2021, arXiv 2110.13905",
)
CHIZAT = Source(
    "chizat-bach-2020",
    "Chizat and Bach",
    "Implicit Bias of Gradient Descent for Wide Two-layer Neural Networks Trained with the "
    "Logistic Loss",
    "COLT 2020",
)
TWO_ROWS = DataFile.of("two-rows", [[1, 0.25], [-1, 0.25]], [1, 1])
ORTHOGONAL = DataFile.of("orthogonal", [[2, 1], [1, 2], [-1, -0.5], [-3, -2]], [0, 0, 1, 1])
SYMMETRIC = DataFile.of("symmetric", [[2, 1], [1, 2], [-2, -1], [-1, -2]], [0, 0, 1, 1])


_run = partial(Run, "logistic", optimizer="flow", model="relu")


def _reaches(run: Run, margin: str) -> Iterator[Examination]:
    return proved(run, f"normalized_margin -> {margin}")


def _is_of_kind(run: Run, kind: str, statement: str) -> Examination:
    def examined(run: Run, outcome: Outcome) -> Evidence:
        point = outcome.trajectory.setting.point
        found = point.kind.value if point else "undecided"
        verdicts = {kind: Verdict.CONFIRMED, "undecided": Verdict.INCONCLUSIVE}
        verdict = verdicts.get(found, Verdict.REFUTED)
        return Evidence([check(run.label, "proved", statement, verdict, f"its kind is {found}")])

    return Examination(run, examined)


def items() -> Iterator[Item]:
    run = _run(TWO_ROWS, width=2, seed=99)
    yield VARDI.item(
        "Not a local maximum",
        "A ReLU network's limit need not be a local max margin",
        "On the rows (1, 1/4) and (−1, 1/4), two ReLUs of which one is off on both end at the "
        "normalized margin 1/8. That is no local maximum, and √17/16 is possible.",
        ["Gradient flow, from a start at which one neuron is on and the other off on both rows."],
        [
            *_reaches(run, "1/8"),
            _is_of_kind(run, "saddle", "a neuron that has faded could raise it"),
        ],
    )
    yield PHUONG.item(
        "Class directions",
        "On orthogonally separable data each neuron tends to its class's max-margin direction",
        "If points of one class have positive inner products, and points of different classes do "
        "not, then each neuron that lasts tends to the max-margin direction of one class alone.",
        ["Gradient flow on two layers of ReLUs, from a small balanced start."],
        [
            *_reaches(
                _run(ORTHOGONAL, width=8, init_scale="0.001"),
                "1/(2*(sqrt(2)/3 + 2/sqrt(5)))",
            )
        ],
        [
            "The classes' own max margins are 3/√2 and √5/2, and the network's is half the inverse "
            "of the sum of their inverses. The start here is small, and only nearly balanced."
        ],
    )
    run = _run(SYMMETRIC, width=8, model="leaky-relu", init_scale="0.001")
    yield LYU.item(
        "Symmetric data",
        "On symmetric data leaky ReLUs reach the global max margin, which is linear",
        "If the data is separable and holds −x with the other label for each x, two layers of "
        "leaky ReLUs reach their global max margin, as the linear max-margin classifier.",
        ["Gradient flow from a small start."],
        [
            *_reaches(run, "1.01*3/(4*sqrt(2))"),
            _is_of_kind(run, "global", "no network does better"),
        ],
        ["With the slope α = 0.01 and the linear max margin γ = 3/√2, it is (1 + α)γ/4."],
    )
    run = _run("xor", width=16)
    yield CHIZAT.item(
        "Wide networks",
        "A wide network reaches the max margin over all widths",
        "At infinite width, two layers of ReLUs tend to the max margin over all widths.",
        ["Gradient flow from a start that covers every direction, if it converges."],
        [
            *_reaches(run, "sqrt(2)/8"),
            _is_of_kind(run, "global", "no width does better"),
        ],
        ["The width here is 16. The bound for every width is from the limit's own weights."],
    )
