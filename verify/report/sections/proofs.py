"""What was proved here, as distinct from what the paper proves."""

import json
from collections.abc import Sequence

import msgspec

from asymptotics.prove.certificate import Certificate, StatedLaw
from verify.report.blocks import Block, Bullets, Code, Inline, Math, Paragraph, Strong
from verify.report.sections import claims
from verify.report.typeset import formula, with_numbers
from verify.schema.proofs import CERTIFICATE, in_words, observable_of
from verify.schema.runs import JudgedRun

PROVED = "proved, by a checked certificate"
_QUANTITIES = {
    "margin_gap": Math(r"\mathrm{gap}", "the margin gap"),
    "l2_gap": Math(r"\mathrm{gap}_{\mathrm{l2}}", "the margin gap in the l2 norm"),
    "angle": Math(r"\mathrm{angle}", "the angle"),
    "norm": formula("‖w‖"),
    "loss": Math(r"\mathcal{L}", "the loss"),
}


def laws(stated: Sequence[StatedLaw], norm: str = "l2") -> Bullets:
    """`norm` is that of the run's margin gap."""
    return Bullets([_law(law, "margin_gap" if norm == "l2" else "l2_gap") for law in stated])


def _law(law: StatedLaw, gap: str) -> Inline:
    before, rate, after = in_words(law, gap)
    name = observable_of(law, gap)
    relation = before.partition(name)[2]
    since, quantity = formula(f"log t ≥ {law.from_log_t}"), _QUANTITIES[name]
    return [
        "for ",
        since,
        ", ",
        quantity,
        relation,
        Math(_rate_latex(law), rate),
        with_numbers(after),
    ]


def _rate_latex(law: StatedLaw) -> str:
    factors = [formula(law.constant).latex, *(["t^{-1}"] if law.quantity == "t*loss" else [])]
    for base, power in ((r"\log t", law.power), (r"\log\log t", law.log_power)):
        factors += [base if power == "1" else f"({base})^{{{power}}}"] if power != "0" else []
    return r"\,".join(factors)


def of_run(run: JudgedRun, brief: bool = False) -> list[Block]:
    records = [claim.proof for claim in run.claims if claim.proof]
    if run.certificate is None:
        return [Paragraph([Strong("Not proved here"), f": {r.reason}."]) for r in records[:1]]
    when = "step" if run.certificate.problem.step else "time"
    blocks: list[Block] = [
        Paragraph([Strong("Proved here"), f", for every {when} of this very run:"]),
        laws(run.certificate.laws, run.training.norm),
    ]
    statuses = [claim.proof.status for claim in claims.built_in(run) if claim.proof]
    follows: list[Inline] = [
        f"These {verb} {statuses.count(status)} of the built-in claims. "
        for status, verb in (("proved", "prove"), ("disproved", "disprove"))
        if status in statuses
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
