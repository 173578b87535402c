"""Pictures as Matplotlib figures and as files. Nothing here touches pyplot's global state.

Matplotlib is slow to import, so this module is imported only where a picture is drawn.
"""

import io
import warnings

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from verify.report.blocks import Picture


class NotebookFigure(Figure):
    """Shows itself in a notebook, where a plain figure does so only once pyplot is in use."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def figure_of(picture: Picture) -> Figure:
    figure = NotebookFigure(dpi=90)
    picture.draw(figure)
    return figure


def encoded(picture: Picture, plot_format: str) -> bytes:
    """The same picture always gives the same bytes, so that a redrawn report shows no change."""
    file = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "0", "text.usetex": False}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure = figure_of(picture)
        if plot_format == "png":
            # With a palette: a third of the size, and no visible loss on a line plot.
            pixels, size = FigureCanvasAgg(figure).print_to_buffer()
            image = Image.frombuffer("RGBA", size, pixels).convert("RGB")
            image.quantize(256, Image.Quantize.FASTOCTREE).save(file, "png")
        else:
            date = "Date" if plot_format == "svg" else "CreationDate"
            figure.savefig(file, format=plot_format, metadata={date: None})
    return file.getvalue()
