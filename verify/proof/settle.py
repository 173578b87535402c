"""A proof for a run, and each finding with what `implication` says of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import get_args

from flint import arb

from asymptotics.errors import InputError
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.precision import decimal, precision
from asymptotics.predict.claim import Claim, Clause, Kind, Origin, compare
from asymptotics.predict.limits import gap_name
from asymptotics.predict.sample import Side
from asymptotics.predict.setting import Setting
from asymptotics.prove.certificate import NotProved, Proof, Quantity, StatedLaw, require
from verify.judge import Finding
from verify.measure.headline import proved_side
from verify.proof.implication import ProvedLaws
from verify.proof.propose import prove
from verify.schema.proofs import ProofRecord, in_words, observable_of
from verify.schema.verdicts import Verdict


class Contradiction(RuntimeError):
    """A proof and a measurement disagree. One of them has a bug."""


def settled(
    setting: Setting, findings: Sequence[Finding], tolerance: float, deadline: Deadline
) -> tuple[Proof | None, list[Finding]]:
    """Each finding with its `proof`, and with the verdict that this gives."""

    def pause() -> None:
        require(not deadline.passed, "time ran out; a longer --timeout may do")

    tolerances, gap = dict.fromkeys(get_args(Quantity), tolerance), gap_name(setting)
    try:
        proof = prove(setting, tolerances, pause)
    except (NotProved, InputError) as failure:
        return None, [_not_proved(found, str(failure)) for found in findings]
    with precision(proof.bits):
        settler = _Settler(proof, gap, tolerance)
        with suppress(NotProved, InputError):
            if tighter := settler.tighter(findings):
                again = prove(setting, tolerances | tighter, pause)
                if _sharp(again) == _sharp(proof):
                    with precision(again.bits):
                        proof, settler = again, _Settler(again, gap, tolerance)
        return proof, list(map(settler.settled, findings))


def _sharp(proof: Proof) -> list[Quantity]:
    return [law.quantity for law in proof.laws if law.error]


def _not_proved(found: Finding, reason: str) -> Finding:
    return replace(found, proof=ProofRecord("not-proved", reason, None, None, None))


class _Settler:
    def __init__(self, proof: Proof, gap: str, tolerance: float) -> None:
        self._stated, self._gap, self._tolerance = proof.laws, gap, tolerance
        self._laws = ProvedLaws(proof, gap)

    def tighter(self, findings: Sequence[Finding]) -> dict[Quantity, float]:
        """A user's constant that is a little off leaves less of the tolerance for the law."""
        own = (f.claim for f in findings if f.claim and f.claim.origin is Origin.USER)
        clauses, tolerance, left = [c for claim in own for c in claim.clauses], self._tolerance, {}
        for law in self._stated:
            factors = filter(None, (self._laws.factor(law, clause) for clause in clauses))
            misses = [abs(float(factor) - 1) for factor in factors]
            if misses := [miss for miss in misses if tolerance / 200 < miss < tolerance]:
                left[law.quantity] = (tolerance - max(misses)) / (1 + tolerance)
        return left

    def settled(self, found: Finding) -> Finding:
        claim = found.claim
        if claim is None or not claim.clauses or found.verdict is Verdict.NOT_APPLICABLE:
            return _not_proved(found, "it does not apply")
        try:
            holds, laws = self._implied(claim)
        except NotProved as failure:
            return _not_proved(found, str(failure))
        if not holds and claim.fitted and found.verdict is Verdict.INCONCLUSIVE:
            if laws[0].error is None:
                return _not_proved(found, "its constant was read from too short a run")
            clause = self._as_clause(laws[0], claim.clauses[0].left)
            claim = replace(claim, clauses=[clause], note="Its constant is the proof's.")
            found = Finding(found.verdict, "", claim=claim, clause=clause, basis="fitted")
            holds = True
        return self._with_proof(found, claim, holds, laws)

    def _implied(self, claim: Claim) -> tuple[bool, list[StatedLaw]]:
        """Whether it holds, and by which laws. One false clause disproves it."""
        failures, used = [], []
        for clause in claim.clauses:
            try:
                holds, laws = self._laws.holds(clause, self._tolerance), self._laws.used_by(clause)
                require(bool(laws), "it names no quantity of the run")
            except NotProved as failure:
                failures.append(failure)
                continue
            if not holds:
                return False, laws
            used += laws
        if failures:
            raise failures[0]
        return True, [law for law in self._stated if law in used]

    def _with_proof(
        self, found: Finding, claim: Claim, holds: bool, laws: list[StatedLaw]
    ) -> Finding:
        verdict = Verdict.CONFIRMED if holds else Verdict.REFUTED
        statement = "; ".join(self._as_clause(law).statement for law in laws)
        if found.verdict not in (verdict, Verdict.INCONCLUSIVE):
            raise Contradiction(
                f"{claim.id}, {claim.clauses[0].statement}, was measured as {found.verdict}, but "
                f"{statement} is proved. This is a bug; please report it with the command."
            )
        reason = "; and ".join("".join(in_words(law, self._gap)) for law in laws)
        proof = ProofRecord("proved" if holds else "disproved", reason, statement, None, None)
        if holds and len(laws) == 1 and laws[0].error and claim.clauses[0].kind is Kind.EQUIVALENT:
            proof = self._with_bounds(proof, laws[0], claim)
        if found.verdict is Verdict.INCONCLUSIVE:
            reason = f"the run did not decide it, but it is {proof.status} here, by {statement}"
            found = replace(found, reason=reason, needs_log_t=None, needs_digits=False, parts=())
        return replace(found, verdict=verdict, proof=proof, so_far=None)

    def _with_bounds(self, proof: ProofRecord, law: StatedLaw, claim: Claim) -> ProofRecord:
        statement, bounds = proof.statement, list(law.ratio_bounds)
        if claim.origin is Origin.USER:
            if (factor := self._laws.factor(law, claim.clauses[0])) is None:
                return proof
            width = arb(bounds[1]) - arb(bounds[0])
            digits = 6 + max(-int(float(width.log()) / 2.3), 0)
            room = arb(10) ** (1 - digits)
            low, high = (arb(bound) * factor for bound in bounds)
            bounds = [decimal(low.lower() - room, digits), decimal(high.upper() + room, digits)]
            if any(abs(float(bound) - 1) > self._tolerance for bound in bounds):
                return proof
            statement = claim.clauses[0].statement
        return ProofRecord(proof.status, proof.reason, statement, law.from_log_t, bounds)

    def _as_clause(self, law: StatedLaw, left: Side | None = None) -> Clause:
        right = proved_side(law)
        left = left or replace(right, text=observable_of(law, self._gap))
        return compare(left, Kind.BIG_O if law.error is None else Kind.EQUIVALENT, right)
