"""From samples to verdicts."""

from verify.judge.conjecture import parse_claim
from verify.judge.evaluator import ClaimEvaluator
from verify.judge.finding import Finding

__all__ = ["ClaimEvaluator", "Finding", "parse_claim"]
