"""The verdicts on one run's claims."""

from verify.report.axes import MISSING, short
from verify.report.blocks import Block, Bullets, Code, Inline, Math, Paragraph, Strong, Table
from verify.schema.runs import FindingRecord, JudgedRun

EVIDENCE = "A confirmation is numerical evidence up to the run's horizon, not a proof."
_ORIGINS = {"paper": "proved", "sharp law": "sharp law", "user": "yours", None: ""}


def table(run: JudgedRun) -> Table:
    header = [
        "Claim",
        "Status",
        "Statement",
        "Verdict",
        "Ratio",
        "Its limit",
        "10% from log t",
        "1% from log t",
    ]
    rows = [
        [
            claim.id,
            _ORIGINS[claim.origin],
            statement(claim),
            Strong(claim.verdict),
            short(claim.ratio, 8),
            _limit(claim),
            short(claim.onset_10_log_t, 2),
            short(claim.onset_log_t, 2),
        ]
        for claim in run.claims
        if claim.verdict != "not-applicable" or claim.origin == "user"
    ]
    return Table(header, rows)


def reasons(run: JudgedRun) -> Bullets:
    return Bullets([_reason(claim) for claim in run.claims])


def in_brief(run: JudgedRun) -> list[Block]:
    """The gap's law, the user's claims and all that was not confirmed in full; the rest by name."""
    spelt_out = [claim for claim in run.claims if _notable(claim)]
    # Claims that wait on the same onset share a line, so that the summary stays a screenful.
    alike: dict[str, list[FindingRecord]] = {}
    for claim in spelt_out:
        waiting = claim.verdict == "inconclusive" and claim.origin != "user"
        alike.setdefault(claim.reason if waiting else claim.id, []).append(claim)
    rows: list[list[Inline]] = [
        [Strong(first.verdict), first.id, _brief(first)]
        if not rest
        else [Strong(first.verdict), f"{len(rest) + 1} claims", first.reason]
        for first, *rest in alike.values()
    ]
    others = [c.id for c in run.claims if c.verdict == "confirmed" and c not in spelt_out]
    if others:
        rows.append([Strong("confirmed"), "also" if rows else "", ", ".join(others)])
    return [Table(["", "", ""], rows)] if rows else [Paragraph("No claim applies.")]


def headline(run: JudgedRun) -> list[Inline]:
    """The confirmed margin law in terms of t, if it has that simple a form."""
    law = run.leading_law
    return [Math(rf"\mathrm{{gap}} \sim {law.latex}", f"gap ~ {law.margin_gap}")] if law else []


def statement(claim: FindingRecord) -> Inline:
    if claim.latex:
        return Math(claim.latex, claim.statement)
    return Code(claim.statement) if claim.statement else MISSING


def _notable(claim: FindingRecord) -> bool:
    if claim.verdict == "confirmed":
        limit_above_zero = claim.id == "max-margin" and claim.ratio
        return bool(claim.origin == "user" or claim.id == "margin-law" or limit_above_zero)
    return claim.verdict != "not-applicable" or claim.origin == "user"


def _brief(claim: FindingRecord) -> Inline:
    if not claim.statement:
        return claim.reason
    if claim.verdict != "confirmed" or not claim.onset_log_t:
        return [statement(claim), f": {claim.reason}"]
    ratio, onset = short(claim.ratio, 8), short(claim.onset_log_t, 2)
    return [statement(claim), f"; ratio {ratio}, within 1% from log t = {onset}"]


def _limit(claim: FindingRecord) -> str:
    if claim.limit is None:
        return MISSING
    return f"{short(claim.limit, 8)} ± {short(claim.limit_error, 2)}"


def _reason(claim: FindingRecord) -> Inline:
    source = f" ({claim.source})" if claim.source else ""
    note = f" {claim.note}" if claim.note and claim.verdict != "not-applicable" else ""
    return [Strong(claim.id), f"{source}, {claim.verdict}: {claim.reason.rstrip('.')}.{note}"]
