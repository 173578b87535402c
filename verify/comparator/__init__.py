"""From samples to verdicts."""

from verify.comparator.finding import Finding

__all__ = ["Finding"]
