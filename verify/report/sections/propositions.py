"""One run as a proposition. It holds only what was proved or confirmed, and says which."""

import re

from verify.report.axes import short
from verify.report.blocks import Block, Bullets, Inline, Math, Paragraph, Proposition, joined
from verify.report.sections import claims, dataset, optimizers, proofs, runs
from verify.report.sections.symbols import norm_in_words
from verify.report.typeset import formula, prose, with_numbers
from verify.schema.findings import FindingRecord
from verify.schema.runs import JudgedRun, RunRecord

MEASURED = "confirmed numerically, not proved"
ROUNDED = "Constants are rounded, and a limit is tested only to within a tolerance."
_ROW_NOTE = r"Row \d+ is point [^.]+\."
_MAIN = ("margin-law", "gap-order", "momentum-bound", "max-margin", "minimiser")
"""The main law is the first of these that is confirmed."""


def of_run(run: JudgedRun, loss: Inline) -> list[Block]:
    """`loss` names the loss, as the object of "Take"."""
    given, blocks = hypotheses(run, loss), list[Block]()
    if run.certificate:
        laws = proofs.laws(run.certificate.laws, run.training.norm)
        blocks += [Proposition(proofs.PROVED, [Paragraph([given, " Then:"]), laws])]
        given = "Take the same run."
    if stated := _stated(run):
        lead = Paragraph([given, _undecided_hypotheses(stated), prose(" Then, as $t → ∞$:")])
        items = Bullets(list({c.statement: _item(run, c) for c in stated}.values()))
        blocks += [Proposition(MEASURED, [lead, items]), Paragraph(_evidence(run, stated))]
    if not blocks:
        none = "No claim that was asked about" if claims.own(run) else "Nothing"
        blocks += [Paragraph([given, f" {none} was confirmed. ", ending(run)])]
    others = [claims.in_full(claim) for claim in claims.own(run) if claim not in stated]
    others += [] if stated and claims.own(run) else claims.unconfirmed(run)
    return [*blocks, *map(Paragraph, others)]


def hypotheses(run: RunRecord, loss: Inline) -> Inline:
    training, data = run.training, run.data
    rescaled = f" Its rows are multiplied by {short(training.rescaled_by)}."
    named = " ".join(c.statement for c in claims.own(run)) if isinstance(run, JudgedRun) else ""
    whose = " Its max margin" if data.separable else " The max margin of its separable rows"
    gamma: Inline = [whose, " is ", formula(f"γ ≈ {short(data.gamma)}")]
    if training.gamma_in_norm and "gamma" not in named:
        gamma = f"{whose} in the {training.norm} norm is {short(training.gamma_in_norm)}"
    own = run.limit.gamma if training.own_norm and run.limit else None
    gamma = [
        gamma,
        [", and ", formula(f"κ ≈ {short(data.kappa)}")] if "kappa" in named else "",
        prose(f". In {norm_in_words(training.own_norm or '')} it is {short(own)}") if own else "",
        ".",
    ]
    limit = run.limit if training.is_general and run.limit and run.limit.gamma else None
    return [
        ["Take ", loss_in_full(run, loss), ". The dataset is ", dataset.title(data), ": "],
        [dataset.what_was_read(data, notes=False), rescaled if training.rescaled_by else ""],
        [
            " It is not separable." if data.separable is False else "",
            gamma if data.supports and not training.is_general else "",
        ],
        f" Run {runs.method(run)}{optimizers.measured_in(training)}.",
        [[" ", each.content] for each in runs.own_formulas(run) if isinstance(each, Paragraph)],
        [" The run's limit has ", formula(f"γ ≈ {short(limit.gamma)}"), "."] if limit else "",
    ]


def loss_in_full(run: RunRecord, loss: Inline) -> Inline:
    if run.data.softmax:
        return "the softmax cross-entropy loss"
    junction = formula(f"u = {run.training.junction}")
    held: Inline = [", with ", formula("ℓ′"), " constant below ", junction]
    summed = ", summed over each point's rival classes" if run.data.outputs > 1 else ""
    return [loss, held if run.training.junction else "", summed]


def ending(run: RunRecord) -> Inline:
    return with_numbers(runs.ending(run))


def _stated(run: JudgedRun) -> list[FindingRecord]:
    """The user's claims; or if there are none, the main law, and those that an option asked for."""
    found = [c for c in claims.built_in(run) if c.verdict == "confirmed" and c.statement]
    ranked = sorted(found, key=lambda c: _MAIN.index(c.id) if c.id in _MAIN else len(_MAIN))
    chosen = claims.own(run) or [
        *ranked[:1],
        *(c for c in claims.spelt_out(run) if c not in ranked[:1]),
    ]
    confirmed = (claim for claim in chosen if claim.verdict == "confirmed" and claim.statement)
    return [claim for claim in confirmed if not _is_settled_by_proof(claim)]


def _is_settled_by_proof(claim: FindingRecord) -> bool:
    return claim.proof is not None and claim.proof.status != "not-proved"


def _item(run: JudgedRun, claim: FindingRecord) -> Inline:
    law = (run.leading_law or claim.in_t) if claim.id == "margin-law" and claim.latex else None
    if law:
        left, relation, _ = claim.latex.partition(r" \sim ")
        return [Math(f"{left}{relation}{law.latex}", claim.statement)]
    tolerance = re.search(r"within [\d.e-]+%", claim.reason) if claim.origin == "user" else None
    return [claims.with_values(claim), f", to {tolerance[0]}" if tolerance else ""]


def _undecided_hypotheses(stated: list[FindingRecord]) -> str:
    texts = dict.fromkeys(h.text for c in stated for h in c.hypotheses if h.holds is None)
    return f" Assume what could not be checked: {'; '.join(texts)}." if texts else ""


def _evidence(run: JudgedRun, stated: list[FindingRecord]) -> Inline:
    fitted = [claims.name(c) for c in stated if c.basis == "fitted" and c.origin != "user"]
    reasons = [
        with_numbers(f" For statement {number}, {c.reason.rstrip('.')}.")
        for number, c in enumerate({c.statement: c for c in stated}.values(), start=1)
        if c.origin == "user" and not c.constants  # the statement has their values
    ]
    notes = " ".join(claim.note for claim in stated)
    until = f", to {runs.horizon(run.final)}" if run.final else ""
    return [
        with_numbers(f"The evidence is one simulation{until}. {ROUNDED}"),
        [" A constant was read from the run in ", joined(fitted, last=" and "), "."]
        if fitted
        else [],
        reasons,
        [f" {note}" for note in dict.fromkeys(re.findall(_ROW_NOTE, notes))],
    ]
