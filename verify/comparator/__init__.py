"""From samples to verdicts."""

from verify.comparator.bench import Bench, judge
from verify.comparator.conjecture import parse_claim
from verify.comparator.finding import Finding

__all__ = ["Bench", "Finding", "judge", "parse_claim"]
