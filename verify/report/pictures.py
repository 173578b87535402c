"""Pictures as Matplotlib figures and as files, whatever the user's rcParams, which stay unchanged.

Matplotlib is slow to import, so this module is imported only where a picture is drawn.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from string import ascii_lowercase
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

from verify.report.axes import say_if_empty
from verify.report.blocks import Picture
from verify.report.layout import arrange
from verify.report.lettering import renderer
from verify.report.style import COLOURS, DPI, SETTINGS

SCREEN_DPI = 120
_PDF_SETTINGS = ("pdf.fonttype", "pdf.use14corefonts", "pdf.compression", "ps.fonttype")
"""Matplotlib reads the last for PDF files too."""


@contextmanager
def _own_settings(*, but: tuple[str, ...] = ()) -> Iterator[None]:
    kept = {key: value for key, value in dict.items(matplotlib.rcParams) if key in but}
    with warnings.catch_warnings(), matplotlib.style.context(["default", SETTINGS | kept]):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


class PrintFigure(Figure):
    """Keeps its settings when it is shown or saved later, since Matplotlib reads many only then."""

    def draw(self, renderer: Any) -> None:
        with _own_settings(but=_PDF_SETTINGS):
            super().draw(renderer)

    def get_tightbbox(self, *arguments: Any, **options: Any) -> Any:
        with _own_settings(but=_PDF_SETTINGS):
            return super().get_tightbbox(*arguments, **options)

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages writes its fonts when it closes, and its pages must agree with those.
        with _own_settings(but=_PDF_SETTINGS if hasattr(fname, "get_pagecount") else ()):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """A plain figure shows itself in a notebook only once pyplot is in use."""
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=SCREEN_DPI)
        return file.getvalue()


def figures_of(pictures: Sequence[Picture], panels: bool = False) -> dict[str, Figure]:
    """By name. With `panels`, a picture that has several is followed by each of them alone."""
    found = {}
    for picture in pictures:
        found[picture.name] = whole = _figure(picture)
        for k, axes in enumerate(whole.axes if panels and len(whole.axes) > 1 else ()):
            suffix = axes.get_label() or ascii_lowercase[k % 26] * (1 + k // 26)
            found[f"{picture.name}-{suffix}"] = _figure(picture, only=k)
    return found


def _figure(picture: Picture, only: int | None = None) -> Figure:
    with _own_settings():
        figure = PrintFigure(dpi=DPI)
        picture.draw(figure)
        for k, axes in enumerate(figure.axes):
            say_if_empty(axes)
            if only not in (None, k):
                axes.remove()
        arrange(figure)
        figure.set_dpi(SCREEN_DPI)
    return figure


def encoded(figure: Figure, plot_format: str) -> bytes:
    """The same picture always gives the same bytes, so that a redrawn report shows no change."""
    file = io.BytesIO()
    if plot_format == "png":
        figure.set_dpi(DPI)
        canvas: Any = FigureCanvasAgg(figure)
        canvas.get_renderer().mathtext_parser = renderer().mathtext_parser  # parse a formula once
        canvas.draw()
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        image = image.quantize(palette=_palette(), dither=Image.Dither.NONE)
        image.save(file, "png", dpi=(DPI, DPI))
    else:
        date = "Date" if plot_format == "svg" else "CreationDate"
        figure.savefig(file, format=plot_format, metadata={date: None})
    return file.getvalue()


@cache
def _palette() -> Image.Image:
    """Greys, and each colour with two tints for its edges. A file is a quarter of the size."""
    greys = [np.full(3, level) for level in (1, 0.92, 0.85, 0.75, 0.6, 0.45, 0.3, 0.15)]
    tints = [1 - share * (1 - np.array(to_rgb(c))) for c in COLOURS for share in (1, 0.67, 0.33)]
    image = Image.new("P", (1, 1))
    image.putpalette(np.round(255 * np.array(greys + tints)).astype(np.uint8).tobytes())
    return image
