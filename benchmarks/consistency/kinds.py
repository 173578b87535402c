"""The kinds of problem, and the seeds of each in a round.

pairs    a row of the covering design; each round has a design of its own
known    a problem of the calibration, whose truths join the findings
plain    the defaults but for a few options, so that laws and proofs mostly apply
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import count

from benchmarks.calibration import kinds as calibration
from benchmarks.calibration.draw import Draw, SeededDraw
from benchmarks.consistency.cases import Case, other_variants, true_laws, with_claims
from benchmarks.consistency.covering import Design, Values
from benchmarks.consistency.groups import GROUPS
from benchmarks.consistency.options import DEFAULT_ROW, FACTORS, Row, problem_of
from benchmarks.consistency.quantities import FAMILIES, quantities
from benchmarks.consistency.refusals import cause_of_refusal, refusal_of

ENDS = {"pairs": 400, "known": 700, "plain": 1000}
"""The first seed that is past each kind."""
ROUND = max(ENDS.values())
STRIDE = 1009
"""Prime to the calibration's round, so that consecutive seeds reach all of its groups."""
REPORTS = 10
"""Of the rows that draw their LaTeX, one in this many draws the report, which takes seconds."""
WITH_MARGIN = ("overlap",)
"""The kinds of overlapping data that always have a separable row."""
COMMON_CHANGES = ("optimizer", "norm", "depth", "step", "step", "start", "loss", "data")
COMMON_GROUPS = (*GROUPS, "limit and bounds", "limit and bounds", "onset")
"""Those whose truth may lie beyond the horizon are drawn more often."""


def kind_of(seed: int) -> str:
    return next(kind for kind, end in ENDS.items() if seed % ROUND < end)


class Round:
    """The rows of one design, each with the seed of its points. A finished design starts again."""

    def __init__(self, number: int) -> None:
        self._seeds = count(number * 10**6)
        self._rows: list[tuple[Row, int]] = []
        self.design = Design(FACTORS, SeededDraw(number), self._cause_of_refusal)
        self._more = self._endless()

    def _cause_of_refusal(self, row: Row) -> Values | None:
        """A refusal may be due to the points, so it must happen again on others."""
        self._seed = next(self._seeds)
        if refusal_of(problem_of(row, self._seed)) is None:
            return None
        self._seed = next(self._seeds)
        return cause_of_refusal(row, self._seed)

    def _endless(self) -> Iterator[tuple[Row, int]]:
        while True:
            yield from ((row, self._seed) for row in self.design.rows())

    def row(self, index: int) -> tuple[Row, int]:
        while len(self._rows) <= index:
            self._rows.append(next(self._more))
        return self._rows[index]


@cache
def round_of(number: int) -> Round:
    return Round(number)


def _case_of(draw: Draw, row: Row, seed: int) -> Case:
    has_margin = "overlap" not in row["data"] or row["data"] in WITH_MARGIN
    problem = problem_of(row, seed)
    problem, meanings = with_claims(draw, problem, row["quantity"], row["claims"], has_margin)
    draws = "" if row["report"] == "default" else "report" if draw.one_in(REPORTS) else "latex"
    return Case([problem, *other_variants(draw, problem)], meanings, draws=draws)


def pairs_case(seed: int) -> Case:
    """One in four has a second variant, since proofs and horizons are factors too."""
    draw, (row, points) = SeededDraw(seed), round_of(seed // ROUND).row(seed % ROUND)
    case = replace(_case_of(draw, row, points), row=row)
    return case if draw.one_in(4) else replace(case, variants=case.variants[:1])


def plain_case(seed: int) -> Case:
    draw = SeededDraw(seed)
    for _ in draw.attempts():
        row = {**DEFAULT_ROW, "loss": draw.choice(["logistic", "exponential"])}
        row["data"] = draw.choice(["generic", "orthogonal"])
        row["claims"] = draw.choice(COMMON_GROUPS)
        changes = [draw.choice(COMMON_CHANGES) for _ in range(draw.integer(0, 2))]
        for factor in ("quantity", *changes, draw.choice(list(FACTORS))):
            row[factor] = draw.choice(list(FACTORS[factor]))
        if refusal_of(problem_of(row, seed)) is None:
            break
    return _case_of(draw, row, seed)


def known_case(seed: int) -> Case:
    draw, kind = SeededDraw(seed), calibration.kind_of(seed * STRIDE)
    known = calibration.seeded_problem(kind, seed)
    named = {law.quantity for law in true_laws(known)}
    with_law = [k for k, some in quantities({}).items() if named & {each.name for each in some}]
    family = draw.choice(with_law if with_law and not draw.one_in(4) else FAMILIES)
    has_margin = not known.options.get("nonseparable") or kind in WITH_MARGIN
    problem, meanings = with_claims(draw, known, family, draw.choice(COMMON_GROUPS), has_margin)
    if known.claims:
        problem = replace(problem, claims=[*problem.claims, draw.choice(known.claims)])
    return Case([problem, *other_variants(draw, problem)], meanings, known=known)


KINDS = {"pairs": pairs_case, "known": known_case, "plain": plain_case}
