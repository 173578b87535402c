"""From samples to verdicts."""

from verify.judge.conjecture import parse_claim
from verify.judge.evaluator import ClaimEvaluator, judge
from verify.judge.finding import Finding

__all__ = ["ClaimEvaluator", "Finding", "judge", "parse_claim"]
