"""Pictures as Matplotlib figures and as files. Nothing here touches pyplot's global state."""

import io
import warnings
from typing import TYPE_CHECKING

from asymptotics.errors import InputError
from verify.report.blocks import Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FORMATS = ("png", "svg", "pdf")


def check_plot_format(name: str) -> str:
    if name not in PLOT_FORMATS:
        raise InputError(f"--plot-format is one of {', '.join(PLOT_FORMATS)}, not {name!r}")
    return name


def figure_of(picture: Picture) -> "Figure":
    from verify.report.figure import NotebookFigure

    figure = NotebookFigure(dpi=90)
    picture.draw(figure)
    return figure


def encoded(picture: Picture, plot_format: str) -> bytes:
    """The same picture always gives the same bytes, so that a redrawn report shows no change."""
    from matplotlib import rc_context

    file = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "0", "text.usetex": False}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure = figure_of(picture)
        if plot_format == "png":
            _write_small_png(figure, file)
        else:
            date = "Date" if plot_format == "svg" else "CreationDate"
            figure.savefig(file, format=plot_format, metadata={date: None})
    return file.getvalue()


def _write_small_png(figure: "Figure", file: io.BytesIO) -> None:
    """With a palette: a third of the size, and no visible loss on a line plot."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    pixels, size = FigureCanvasAgg(figure).print_to_buffer()
    image = Image.frombuffer("RGBA", size, pixels).convert("RGB")
    image.quantize(256, Image.Quantize.FASTOCTREE).save(file, "png")
