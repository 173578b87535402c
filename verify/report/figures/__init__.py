"""Every picture of a report, with its caption, from the records alone."""

from verify.report.figures.comparison import of_comparison
from verify.report.figures.models import of_scales
from verify.report.figures.paper import of_panels
from verify.report.figures.run import of_run
from verify.report.figures.shares import Counts, Groups, of_shares

__all__ = ["Counts", "Groups", "of_comparison", "of_panels", "of_run", "of_scales", "of_shares"]
