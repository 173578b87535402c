"""Every picture of a report, with its caption, from the records alone.

In the plots of a run, a colour and a marker stand for a quantity. Dashes tell apart the claims
about it.

The margin gap has dark blue circles, the angle orange squares, ‖w‖ light blue triangles and the
loss wine diamonds. Any other is gold, mint or black.

In a comparison they stand for an entry, in a plot of the paper for a run, and in a sweep, with a
hatching, for an outcome. The seven colours differ in grey and under each kind of colour blindness.
Past seven curves the colours repeat, with other markers.
"""

from verify.report.figures.comparison import of_comparison
from verify.report.figures.models import of_scales
from verify.report.figures.paper import of_panels
from verify.report.figures.run import of_run
from verify.report.figures.shares import Counts, Groups, of_shares

__all__ = ["Counts", "Groups", "of_comparison", "of_panels", "of_run", "of_scales", "of_shares"]
