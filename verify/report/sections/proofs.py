"""What was proved here, as distinct from what the paper proves."""

import json
from collections.abc import Sequence

import msgspec

from asymptotics.prove.certificate import Certificate, StatedLaw
from verify.report.blocks import Block, Bullets, Code, Inline, Paragraph, Strong
from verify.report.sections import claims
from verify.schema.proofs import CERTIFICATE, in_words
from verify.schema.runs import JudgedRun


def laws(stated: Sequence[StatedLaw]) -> Bullets:
    sentences = map(in_words, stated)
    return Bullets([[before, Code(rate), after] for before, rate, after in sentences])


def of_run(run: JudgedRun, brief: bool = False) -> list[Block]:
    records = {claims.name(claim): claim.proof for claim in run.claims if claim.proof}
    if run.certificate is None:
        reasons = [record.reason for record in records.values()]
        return [Paragraph([Strong("Not proved here"), f": {reasons[0]}."])] if reasons else []
    when = "step" if run.certificate.problem.step else "time"
    blocks: list[Block] = [
        Paragraph([Strong("Proved here"), f", for every {when} of this very run:"]),
        laws(run.certificate.laws),
    ]
    follows: list[Inline] = []
    for status, lead in (("proved", "From these follow "), ("disproved", "They disprove ")):
        ids = [name for name, record in records.items() if record.status == status]
        follows += [f"{lead}{', '.join(ids)}. "] * bool(ids)
    own = (c for c in run.claims if c.origin == "user" and c.proof)
    follows += [
        f"{c.id} is not proved: {c.proof.reason}. "
        for c in own
        if c.proof and c.proof.status == "not-proved"
    ]
    if not brief:
        trap = run.certificate.trap
        rho = ", ".join(trap.rho)
        where = "at" if trap.rho_radius == "0" else f"within {trap.rho_radius} of"
        follows += [f"ρ⊥ ends {where} ({rho}). "]
        follows += [Code(f"verify proof {CERTIFICATE}"), " checks the proof from that file alone."]
    return [*blocks, Paragraph(follows)] if follows else blocks


def attachments(runs: Sequence[JudgedRun]) -> dict[str, bytes]:
    proofs = [run.certificate for run in runs if run.certificate]
    text = json.dumps(msgspec.to_builtins(Certificate(format=1, proofs=proofs)), indent=1)
    return {CERTIFICATE: f"{text}\n".encode()} if proofs else {}
