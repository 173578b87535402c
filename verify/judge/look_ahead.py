"""A pending finding, beside that of a run to the farthest horizon."""

from collections.abc import Sequence
from dataclasses import replace

from verify.judge.finding import Finding
from verify.schema.verdicts import Verdict


def withheld(finding: Finding, objection: str) -> Finding:
    if not finding.is_pending:
        return finding
    if finding.parts:
        return Finding.of_parts([withheld(part, objection) for part in finding.parts])
    if finding.pending is finding.verdict:
        return finding.left_open(objection)
    return replace(finding, reason=f"{finding.reason}; {objection}")


def compared(near: Finding, far: Finding, log_t: str) -> Finding:
    if not near.is_pending:
        return near
    if near.parts:
        pairs = zip(near.parts, _parts_of(far, len(near.parts)), strict=True)
        return Finding.of_parts([compared(*pair, log_t) for pair in pairs])
    if bears_out(near, far):
        reason = near.reason if near.verdict is far.verdict else far.reason
        return replace(
            near,
            verdict=far.verdict,
            reason=f"{reason}; so too at log t = {log_t}",
            needs_log_t=None,
            constant=far.constant,
        )
    later = far.reason if far.verdict is near.pending else f"it is {far.verdict}"
    return withheld(near, f"at log t = {log_t} {later}")


def bears_out(near: Finding, far: Finding) -> bool:
    """With the same constant, and with no bound broken in between."""
    if not near.is_pending:
        return True
    if near.parts:
        return all(map(bears_out, near.parts, _parts_of(far, len(near.parts))))
    if near.constant is not None and far.constant is not None:
        return bool(near.constant.overlaps(far.constant)) and far.verdict is near.pending
    end = near.points[-1].log_t if near.points else 0
    broken = any(sides.room < 0 for sides in far.points if sides.log_t > end)
    broken = broken and far.verdict is Verdict.CONFIRMED and not near.onset_is_later
    return far.verdict is near.pending and not broken


def _parts_of(far: Finding, count: int) -> Sequence[Finding]:
    """A claim that no longer applies has none of its own."""
    return far.parts if len(far.parts) == count else [far] * count
