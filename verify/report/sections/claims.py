"""The verdicts on one run's claims."""

import re
from collections.abc import Sequence

from verify.report.axes import MISSING, short, vector, with_error
from verify.report.blocks import (
    Block,
    Bullets,
    Code,
    Folded,
    Formula,
    Inline,
    Math,
    Paragraph,
    Strong,
    Table,
    joined,
)
from verify.report.sections.dataset import counted
from verify.report.typeset import formula
from verify.schema.findings import FindingRecord
from verify.schema.runs import JudgedRun

EVIDENCE = (
    "Unless it is proved here, a confirmation is numerical evidence up to the run's last step."
)
PAPER = "Nacson et al. (2019)"
MEASURED = "By measurement alone: no law implies or contradicts it."
_LAWS = {
    "max-margin": "the limit of the margin gap",
    "limit-direction": "the limit of the direction",
    "growth": "the growth of the weights",
    "margin-law": "the rate of the margin gap",
    "angle-law": "the rate of the angle",
    "loss-law": "the rate of the loss",
    "minimiser": "the convergence to a minimiser",
    "minimiser-law": "the rate of approach to the minimiser",
    "linear-rate": "the geometric approach to the minimiser",
}
_PUBLISHED = {
    "theorem-1": "the weights grow like log t, up to a bounded remainder",
    "theorem-2": "the direction tends to that of the max margin",
    "theorem-3": "a bound on the margin gap from the tail",
    "theorem-4": "the order of the margin gap at any depth",
    "theorem-5": "a bound on the margin gap under normalized steps",
    "theorem-6": "a bound on the margin gap under a fixed step",
    "theorem-7": "a bound on the margin gap under steepest descent",
    "theorem-8": "a bound on the margin gap under normalized steepest descent",
    "theorem-9": "the weights follow the growth function",
    "theorem-10": "the weights stay bounded outside the supports' span",
    "theorem-11": "the weights under a tail that is a power",
    "table-1": "the rates under a tail that is a power",
    "corollary-1": "no tail closes the margin gap at a faster order",
    "gradient-inequality": "the gradient's size at every step",
    "descent-inequality": "the fall of the loss at every step",
    "gap-inequality": "a bound on the margin gap at every step",
    "momentum-bound": "a bound on the margin gap under momentum",
    "gap-order": "the order of the margin gap under steps of a set length",
    "long-steps": "a bound on the average loss under any step",
}
_SPELT_OUT = {
    "other-norm": "the limit of the margin gap in the norm asked for",
    "margin-order": "the order of the margin gap",
    "iterate-terms": "the series of the weights",
    "gap-terms": "the series of the margin gap",
    "angle-terms": "the series of the angle",
}
"""A summary states these even when they are confirmed, as it does any id that is not here."""
_VECTORS = {"w_hat": "ŵ", "w_tilde": "w̃", "rho": "ρ⊥"}
_PROOFS = {"proved": ", proved here", "disproved": ", disproved here", "not-proved": ""}


def described(id_: str, reconstructed: bool = False) -> str:
    """What a claim is about, and only then the number that it has in the paper."""
    if own := re.fullmatch(r"claim-(\d+)", id_):
        return f"your claim {own[1]}"
    words = (_LAWS | _PUBLISHED | _SPELT_OUT).get(id_)
    if words and re.fullmatch(r"(theorem|table|corollary)-\d+", id_):
        number = id_.replace("-", " ").title()
        return f"{words} ({number} of Nacson et al.{', reconstructed' if reconstructed else ''})"
    return words or id_


def name(claim: FindingRecord) -> str:
    return described(claim.id, claim.reconstructed)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def statement(claim: FindingRecord) -> Inline:
    if claim.latex:
        return Math(claim.latex, claim.statement)
    return Formula(claim.statement) if claim.statement else MISSING


def with_values(claim: FindingRecord) -> Inline:
    """The statement, and the constants and the vectors that it names."""
    values = [f"{n} = {with_error(c.value, c.error, 7)}" for n, c in claim.constants.items()]
    values += [f"{_VECTORS.get(n, n)} = {vector(entries)}" for n, entries in claim.vectors.items()]
    named = joined(list(map(formula, values)), last=" and ")
    return [statement(claim), ", with " if named else "", named]


def misses_max_margin(claim: FindingRecord) -> bool:
    """Whether this is the limit of the gap, and that is above zero."""
    applies = claim.id in ("max-margin", "other-norm") and claim.verdict != "not-applicable"
    return applies and claim.kind == "limit" and not claim.statement.endswith("-> 0")


def find(run: JudgedRun, id_: str) -> FindingRecord | None:
    return next((claim for claim in run.claims if claim.id == id_), None)


def own(run: JudgedRun) -> list[FindingRecord]:
    return [claim for claim in run.claims if claim.origin == "user"]


def built_in(run: JudgedRun) -> list[FindingRecord]:
    """Those that apply to the run."""
    return [c for c in run.claims if c.origin != "user" and c.verdict != "not-applicable"]


def verdict(claim: FindingRecord) -> Inline:
    return [Strong(claim.verdict), _PROOFS[claim.proof.status] if claim.proof else ""]


def in_full(claim: FindingRecord, with_note: bool = True) -> Inline:
    """A sentence with the claim, its verdict and why."""
    stated: Inline = [", ", statement(claim), ","] if claim.statement else ""
    why = [f"{claim.reason.rstrip('.')}."]
    if claim.origin == "user" and claim.verdict in ("confirmed", "refuted"):
        why += [MEASURED] if claim.basis == "measured" else []
        is_aside = claim.note.startswith("|rho|") and "rho" not in claim.statement
        why += [claim.note] if claim.note and with_note and not is_aside else []
    if claim.origin == "user" and claim.proof and claim.proof.status == "not-proved":
        why += [f"It is not proved: {claim.proof.reason}."]
    return [capitalized(name(claim)), stated, " is ", verdict(claim), f": {' '.join(why)}"]


def own_in_full(run: JudgedRun) -> list[Inline]:
    """A note that several claims share is given with the first."""
    notes = [claim.note for claim in own(run)]
    return [in_full(claim, claim.note not in notes[:k]) for k, claim in enumerate(own(run))]


def unconfirmed(run: JudgedRun) -> list[Inline]:
    """The built-in claims that are refuted or undecided. Those with one reason share a sentence."""
    found = built_in(run)
    lines = [in_full(claim) for claim in found if claim.verdict == "refuted"]
    waiting: dict[str, list[FindingRecord]] = {}
    for claim in found:
        if claim.verdict == "inconclusive":
            waiting.setdefault(claim.reason, []).append(claim)
    told = {claim.reason: name(claim) for claim in own(run)}
    for reason, (first, *rest) in waiting.items():
        why = f", for the same reason as {told[reason]}" if reason in told else f": {reason}"
        several: Inline = [f"{len(rest) + 1} predictions are ", Strong("inconclusive"), f"{why}."]
        lines.append(several if rest else in_full(first))
    return lines


def spelt_out(run: JudgedRun) -> list[FindingRecord]:
    """The confirmed claims that a summary states."""
    confirmed = (c for c in built_in(run) if c.verdict == "confirmed")
    return [c for c in confirmed if c.id not in _LAWS and not _is_published(c)]


def _is_published(claim: FindingRecord) -> bool:
    return claim.id in _PUBLISHED and claim.origin == "paper"


def also_confirmed(run: JudgedRun, told: Sequence[str]) -> list[Block]:
    found = [c for c in built_in(run) if c.verdict == "confirmed" and c.id not in told]
    names = [name(claim) for claim in found if claim.id in _LAWS]
    if published := sum(map(_is_published, found)):
        is_more = any(id_ in _PUBLISHED for id_ in told)
        names.append(counted(published, f"{'other ' if is_more else ''}published result"))
    lead: Inline = ["Also ", Strong("confirmed")] if told else Strong("confirmed")
    return [Paragraph([lead, ": ", joined(names, last=" and "), "."])] if names else []


def table(run: JudgedRun) -> list[Block]:
    """The built-in claims with their evidence; and folded away, those that do not apply."""
    said: set[str] = set()
    rows: list[list[Inline]] = [
        [
            [capitalized(name(claim)), f"; {standing(claim)}, ", Code(claim.id)],
            statement(claim),
            verdict(claim),
            _evidence(claim, said),
        ]
        for claim in built_in(run)
    ]
    blocks: list[Block] = (
        [Table(["Claim", "Statement", "Verdict", "Evidence"], rows)] if rows else []
    )
    unmet = [c for c in run.claims if c.verdict == "not-applicable" and c.origin != "user"]
    reasons = Bullets([f"{capitalized(name(c))}: {c.reason.rstrip('.')}." for c in unmet])
    return blocks + (
        [Folded(f"Claims that do not apply: {len(unmet)}", [reasons])] if unmet else []
    )


def narrow_table(run: JudgedRun) -> Table:
    """For a printed page."""
    rows: list[list[Inline]] = [
        [capitalized(name(claim)), statement(claim), verdict(claim), ratio(claim)]
        for claim in (*own(run), *built_in(run))
    ]
    return Table(["Claim", "Statement", "Verdict", "Ratio"], rows)


def standing(claim: FindingRecord) -> str:
    if claim.reconstructed:
        return "pieced together from the paper's remarks"
    if claim.origin == "paper":
        return "proved in the paper" if claim.source[:6] in ("", "Nacson") else claim.source
    return (claim.origin or "measured") + (
        " with a fitted constant" if claim.basis == "fitted" else ""
    )


def _evidence(claim: FindingRecord, said: set[str]) -> str:
    """`said` gathers what earlier rows have explained."""
    waits = claim.verdict == "inconclusive" and claim.reason in said
    parts = ["For the same reason as above." if waits else f"{claim.reason.rstrip('.')}."]
    if claim.onset_log_t:
        onsets = (("10%", claim.onset_10_log_t), ("1%", claim.onset_log_t))
        reached = (f"{share} from log t = {short(at, 2)}" for share, at in onsets if at)
        parts.append(f"Within {', and '.join(reached)}.")
    parts += [claim.note] if claim.note not in said else []
    said |= {claim.reason, claim.note}
    return " ".join(parts)


def ratio(claim: FindingRecord) -> Inline:
    return MISSING if claim.limit is None else with_error(claim.limit, claim.limit_error)
