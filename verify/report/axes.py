"""The parts of a panel, and numbers that outgrow floats: as text, and on ticks that say 10ⁿ."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from flint import arb
from mpmath import libmp

from asymptotics.numerics.precision import Floats, plus_minus, precision
from verify.report.layout import TEXT_WIDTH
from verify.report.lettering import inches, typeset, wrapped
from verify.report.style import COLUMN
from verify.schema.base import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

MISSING = "–"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_UNLABELLED = re.compile(r"_child\d+|_nolegend_|")
"""Matplotlib's own labels. It would also hide a user's name that starts with an underscore."""
_HANDLE, _BETWEEN_COLUMNS = 0.35, 0.12
"""Of a legend, in inches."""


def short(text: str | None, digits: int = 6) -> str:
    """A stored number, rounded for a reader."""
    if text is None:
        return MISSING
    number = libmp.from_str(str(text), 4 * digits + 32, libmp.round_nearest)
    shown = libmp.to_str(number, digits, min_fixed=-5, max_fixed=max(min(digits, 6), 5))
    return shown.replace(".0e", "e").replace("e+", "e").removesuffix(".0")


def with_error(text: str, error: str | None, digits: int = 6) -> str:
    with precision(128):
        return plus_minus(arb(text), arb(error), digits) if error else short(text, digits)


def vector(entries: list[str], digits: int = 6, most: int = 8) -> str:
    shown = ", ".join(short(entry, digits) for entry in entries[:most])
    return f"({shown}{', …' if len(entries) > most else ''})"


def log10s(texts: Iterable[str | None]) -> Floats:
    """log10 of each number, even past the range of floats; nan unless it is positive."""
    return np.array([_log10(text) for text in texts], float)


def _log10(text: str | None) -> float:
    mantissa, _, exponent = (text or "0").partition("e")
    return math.log10(float(mantissa)) + float(exponent or 0) if float(mantissa) > 0 else math.nan


def panels(figure: "Figure", count: int, height: float = 2.0) -> list["Axes"]:
    """Axes this many inches high. They get their places once all is drawn, from `arrange`."""
    figure.set_size_inches(COLUMN - 0.8, height)
    return [figure.add_axes((0, 0, 1, 1)) for _ in range(count)]


def title(axes: "Axes", text: str) -> None:
    """A title that is literal text, even with dollar signs in it."""
    axes.set_title(one_line(text), y=1.0, pad=5, parse_math=False)


def legend(axes: "Axes", formulas: Mapping[str, str] | None = None) -> None:
    """Under the axes, of all that has a label, in as many columns as fit.

    Labels are literal text. `formulas` gives some of them a form with LaTeX between dollar signs.
    """
    labels = {artist: str(artist.get_label()) for artist in (*axes.lines, *axes.patches)}
    handles = [artist for artist, label in labels.items() if not _UNLABELLED.fullmatch(label)]
    if not handles:
        return
    room, texts = TEXT_WIDTH - _HANDLE, []
    for label in map(labels.__getitem__, handles):
        formula = typeset(formulas[label], room) if formulas and label in formulas else None
        texts.append((formula or wrapped(label, room), bool(formula)))
    columns = _most_columns([_HANDLE + inches(text, math=is_math) for text, is_math in texts])
    box = axes.legend(handles, [" "] * len(handles), loc="upper left", ncols=columns)
    for entry, (text, is_math) in zip(box.get_texts(), texts, strict=True):
        entry.set(text=text, parse_math=is_math)


def _most_columns(widths: list[float]) -> int:
    def fit(count: int) -> bool:
        needed = sum(part.max(initial=0) for part in np.array_split(widths, count))
        return bool(needed + _BETWEEN_COLUMNS * (count - 1) <= TEXT_WIDTH)

    return next(filter(fit, (3, 2)), 1)


def say_if_empty(axes: "Axes") -> None:
    """Without a point, as for a gap that is 0 throughout, the ticks would mean nothing."""
    if not np.isfinite(axes.dataLim.get_points()).all():
        axes.set(xticks=[], yticks=[])
        axes.text(0.5, 0.5, "no value above 0", ha="center", transform=axes.transAxes)


def powers_of_ten(axis: "Axis") -> None:
    """Label an axis that holds log10 of the values."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 3, 5, 10]))
    axis.set_major_formatter(lambda power, _: _power_text(power))


def _power_text(power: float) -> str:
    if abs(power) >= 1e6:
        mantissa, exponent = f"{power:.2e}".split("e")
        factor = {1.0: "", -1.0: "-"}.get(float(mantissa), rf"{float(mantissa):g}{{\cdot}}")
        return f"$10^{{{factor}10^{{{int(exponent)}}}}}$"
    if abs(power - round(power)) > 1e-9 and abs(power) < 300:
        return f"{10**power:.3g}"
    return {0: "1", 1: "10"}.get(round(power), "10" + str(round(power)).translate(SUPERSCRIPTS))


def value_axis(axes: "Axes", values: Iterable[str | None]) -> Callable[[Iterable[Any]], Floats]:
    """Give the function that places positive values on the y axis, which is logarithmic unless
    these are of moderate size and within a factor of 50 of one another."""
    logs = log10s(values)
    logs = logs[~np.isnan(logs)]
    if len(logs) and np.ptp(logs) < 1.7 and np.abs(logs).max() < 3:
        return lambda texts: 10 ** log10s(texts)
    powers_of_ten(axes.yaxis)
    return log10s


def time_axis(axes: "Axes", log_times: Sequence[str]) -> Callable[[Sequence[str]], Floats]:
    """Label the x axis for these times, and give the function that places times on it.

    It has t on a logarithmic scale for a short run, and log t on one for a long run.
    """
    long = max(map(float, log_times), default=0) > 50
    axes.set_xlabel("log t" if long else "t")
    powers_of_ten(axes.xaxis)

    def positions(times: Sequence[str]) -> Floats:
        values = np.array(times, float)
        return np.where(values >= 1, log10s(times), np.nan) if long else values / np.log(10)

    return positions


def whole_time_axis(axes: "Axes", log_times: Sequence[str]) -> Callable[[Any], Any]:
    """An x axis that is even in log t up to t = 1e6, and in log log t after that. A run that ends
    by 1e100 has the first kind alone. Gives the function that places values of log t on it."""

    def position(log_t: Any) -> Any:
        digits = np.maximum(log_t, 0) / np.log(10)
        if last < 100:
            return digits
        return np.minimum(digits, 6) + np.log10(np.maximum(digits, 6) / 6) * 6 / max(decades, 6)

    last = max(map(float, log_times)) / np.log(10)
    if last < 100:
        time_axis(axes, [])
        return position
    decades = math.log10(last / 6)
    ticks: dict[float, str] = {}
    far = (10.0**k for k in range(2, int(math.log10(last)) + 1))
    for digits in [0, 2, 4, 6, *far]:
        if (place := position(digits * np.log(10))) > max(ticks, default=-2) + 1.9:
            ticks[place] = _power_text(digits)
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.axvline(6, color="0.6", linewidth=0.6, zorder=0)
    axes.set_xlabel("t (the scale changes at 10⁶)")
    return position
