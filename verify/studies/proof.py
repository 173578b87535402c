"""`verify proof`: a certificate, decided from its file alone."""

import json
import os
from pathlib import Path

import msgspec

from asymptotics.errors import InputError
from asymptotics.prove.certificate import FORMAT, MOST_BYTES, Certificate, NotProved, Proof
from asymptotics.prove.checker import check
from verify.schema.proofs import CERTIFICATE, CheckedProof
from verify.schema.results import ProofResult, provenance
from verify.schema.verdicts import Verdict


def check_certificate(path: str | os.PathLike[str]) -> ProofResult:
    proofs = list(map(_checked, read_certificate(path).proofs))
    verdict = Verdict.CONFIRMED if all(each.holds for each in proofs) else Verdict.REFUTED
    return ProofResult(verdict, proofs, **provenance())


def certificate_file(path: str | os.PathLike[str]) -> Path:
    return Path(path, CERTIFICATE) if os.path.isdir(path) else Path(path)


def read_certificate(path: str | os.PathLike[str]) -> Certificate:
    file = certificate_file(path)
    try:
        with file.open("rb") as stream:
            content = stream.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    if len(content) > MOST_BYTES:
        raise InputError(f"{file} is past the limit for a certificate, {MOST_BYTES // 2**20} MB")
    try:
        stored = json.loads(content)
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise ValueError(f"this version reads those whose `format` is {FORMAT}")
        return msgspec.convert(stored, Certificate)
    except (ValueError, msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"{file} is not a certificate: {error}") from None


def _checked(proof: Proof) -> CheckedProof:
    try:
        check(proof)
    except NotProved as failure:
        return CheckedProof(proof.name, False, str(failure), proof.problem, proof.laws)
    return CheckedProof(proof.name, True, None, proof.problem, proof.laws)
