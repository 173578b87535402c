"""The claims of a run that can be drawn, each with the one style that it has in every panel."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context
from typing import Any

from verify.report.style import BLACK, BLUE, DASHES, GOLD, MINT, ORANGE, SKY, WINE
from verify.schema.findings import FindingRecord
from verify.schema.runs import JudgedRun, RunRecord

QUANTITIES: dict[str, dict[str, Any]] = {
    "margin_gap": {"color": BLUE, "marker": "o"},
    "angle": {"color": ORANGE, "marker": "s"},
    "limit_gap": {"color": BLUE, "marker": "o"},
    "limit_angle": {"color": ORANGE, "marker": "s"},
    "theta_norm": {"color": SKY, "marker": "^"},
    "norm": {"color": SKY, "marker": "^"},
    "loss": {"color": WINE, "marker": "D"},
}
OTHER_COLOURS, OTHER_MARKERS = (GOLD, MINT, BLACK), "v<>P"
"""For any other left side, in the order in which they come."""


@dataclass(frozen=True)
class ClauseCurve:
    clause: FindingRecord
    by_user: bool
    style: dict[str, Any]
    """The colour and the marker are those of its left side, and the dashes are its own."""

    @property
    def label(self) -> str:
        in_t = self.clause.in_t.statement if self.clause.in_t else None
        return self._shortened(self.clause.statement, " ~ ", in_t) + self._verdict

    @property
    def formula(self) -> str:
        in_t = self.clause.in_t.latex if self.clause.in_t else None
        latex = self._shortened(self.clause.latex, r" \sim ", in_t)
        return f"${latex}${self._verdict}"

    def _shortened(self, statement: str, relation: str, in_t: str | None) -> str:
        """A law is named by its leading term in t, with three digits."""
        if in_t:
            statement = f"{statement.partition(relation)[0]}{relation}{in_t}"
        return statement if self.by_user else re.sub(r"\d+\.\d+", _three_digits, statement)

    @property
    def has_scale(self) -> bool:
        """A free constant that is 0, or was not found, leaves its right side without one."""
        is_free = self.by_user and self.clause.kind in ("equivalence", "limit")
        is_free = is_free and bool(re.search(r"\bC\b", self.clause.statement))
        return not is_free or any(float(x.value) for x in self.clause.constants.values())

    @property
    def times(self) -> list[str]:
        return [point.log_t for point in self.clause.points]

    @property
    def ratios(self) -> list[str | None]:
        return [point.ratio for point in self.clause.points]

    @property
    def _verdict(self) -> str:
        return (
            f" ({self.clause.verdict})"
            if self.by_user or self.clause.verdict != "confirmed"
            else ""
        )


def clause_curves(run: RunRecord) -> list[ClauseCurve]:
    """The sharp laws and the user's claims, clause by clause, if they have a ratio."""
    styles, drawn, curves = dict(QUANTITIES), Counter[str](), []
    for claim in run.claims if isinstance(run, JudgedRun) else []:
        by_user = claim.origin == "user"
        for clause in claim.parts or [claim]:
            if not (_has_ratio(clause) and (by_user or clause.kind in ("equivalence", "limit"))):
                continue
            name, k = clause.observable, len(styles) - len(QUANTITIES) + bool(run.gaps)
            other = {"color": OTHER_COLOURS[k % 3], "marker": OTHER_MARKERS[k % 4]}
            look = str(style := styles.setdefault(name, other))
            style = style | {"linestyle": DASHES[drawn[look] % len(DASHES)]}
            style |= {"markerfacecolor": "white"} if drawn[look] else {}
            drawn[look] += 1
            curves.append(ClauseCurve(clause, by_user, style))
    return curves


def _three_digits(number: re.Match[str]) -> str:
    return f"{Context(3).create_decimal(number[0]).normalize():f}"


def _has_ratio(clause: FindingRecord) -> bool:
    """A bound is decided without a last ratio, but its samples have theirs."""
    if clause.kind in ("upper bound", "lower bound"):
        return any(point.ratio for point in clause.points)
    return clause.ratio is not None


def formulas(curves: Iterable[ClauseCurve]) -> dict[str, str]:
    return {curve.label: curve.formula for curve in curves if curve.clause.latex}
