"""Sizes, colours and Matplotlib's settings, for figures that are to be printed."""

from typing import Any

import numpy as np

from asymptotics.numerics.precision import Floats

COLUMN = 3.3
"""A panel's width in inches: one column of a two-column page."""
DPI = 300
FONT, FONT_SIZE, TITLE_SIZE = "DejaVu Sans", 8, 8.5

COLOURS = ("#003f88", "#cc5500", "#5599dd", "#994455", "#e5ab28", "#000000", "#88ddcc")
"""Any two differ by 9 or more in lightness (CIE L*), so that they stay apart in grey, and by 20 or
more in CIE ΔE under each of the three kinds of colour blindness."""
BLUE, ORANGE, SKY, WINE, GOLD, BLACK, MINT = COLOURS
DASHES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (7, 1.5)), (0, (4, 1, 1, 1, 1, 1)))
MARKERS = "os^Dv<>P"
"""Neither length shares a factor with that of `COLOURS`, so a style does not soon repeat."""
MARKERS_A_CURVE = 5

SETTINGS: dict[str, Any] = {
    "font.family": FONT,
    "font.size": FONT_SIZE,
    "text.hinting": "no_hinting",  # so that text has the same width at every resolution
    "axes.titlesize": TITLE_SIZE,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in COLOURS]})",
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.2,
    "lines.markeredgewidth": 0.7,
    "hatch.linewidth": 0.5,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0,
    "legend.handlelength": 2.6,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.3,
    "savefig.dpi": DPI,
    "pdf.fonttype": 42,  # TrueType: publishers refuse the default, Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "0",
}


def nth_style(index: int) -> dict[str, Any]:
    """Of one among several curves. Its colour, its dashes and its marker each tell it apart."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
    }


def spaced_markers(x: Floats, y: Floats, index: int) -> list[int]:
    """A `markevery` that shifts from curve to curve, so that curves that coincide both show."""
    shown = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(shown) <= MARKERS_A_CURVE:
        return [int(k) for k in shown]
    shares = (np.arange(MARKERS_A_CURVE) + index * 0.4 % 1) / MARKERS_A_CURVE
    places = x[shown].min() + shares * np.ptp(x[shown])
    return sorted({int(shown[np.abs(x[shown] - place).argmin()]) for place in places})
