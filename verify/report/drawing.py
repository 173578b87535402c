"""A worker that imports this module has loaded all that the first picture would wait for."""

from matplotlib.figure import Figure

import verify.report.pages.check  # noqa: F401
from verify.report.blocks import Picture
from verify.report.storage import plot_files


def _draw(figure: Figure) -> None:
    figure.subplots().loglog([1, 99])


plot_files([Picture("", "", _draw)], "png", panels=False)
