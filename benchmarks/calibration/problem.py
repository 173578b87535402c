"""A problem: what the library is asked, and what the true answers are."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Any

import numpy as np

from benchmarks.calibration.claims import Claim
from benchmarks.calibration.draw import Draw
from benchmarks.calibration.laws import Law
from benchmarks.calibration.tails import Tail

DEFAULTS = {"digits": 6, "timeout": 12}
"""Six digits are enough for a tolerance of 1%. Most problems need less than a second."""
PYTHON_ONLY = (dict, tuple, np.ndarray)
"""With functions, the values of options that are not one word on a command line."""


@dataclass(frozen=True)
class Problem:
    tail: Tail
    rows: Sequence[Sequence[Fraction]]
    """With their labels folded in, unless there are `labels`."""
    options: Mapping[str, Any]
    """Those of `verify.check_tail`. None leaves an option to the library's default."""
    claims: Sequence[Claim]
    gap_law: Law | None = None
    """The true leading term of the margin gap, to compare with `leading_law`."""
    target_log_t: float | None = None
    """log t from which the gap stays below the option `target_gap`; infinite for never."""
    built_in: Mapping[str, bool] = field(default_factory=dict)
    """The truth of built-in claims, by id. One that is not listed is true wherever it applies."""
    labels: Sequence[str] | None = None
    limit: Mapping[str, float | str] = field(default_factory=dict)
    """The true values of fields of a model's `limit`."""

    @property
    def is_short(self) -> bool:
        return "until" in self.options or "log_until" in self.options

    @property
    def function(self) -> str:
        return "check_loss" if self.tail.is_loss else "check_tail"

    def cells(self) -> list[list[str]]:
        return [[decimal_text(entry) for entry in row] for row in self.rows]

    def data(self) -> dict[str, Any]:
        """The arguments that give the library the data."""
        cells = np.array(self.cells(), dtype=object)
        if self.labels is None:
            return {"data": cells, "folded": True}
        return {"data": (cells, np.array(self.labels))}

    def arguments(self) -> dict[str, Any]:
        """All but the formula and the data, with numbers as text."""
        options = {k: v for k, v in {**DEFAULTS, **self.options}.items() if v is not None}
        if "w0" in options:
            options["w0"] = ",".join(map(decimal_text, options["w0"]))
        if "sample_weight" in options:
            options["sample_weight"] = list(map(decimal_text, options["sample_weight"]))
        options = {k: decimal_text(v) if isinstance(v, Fraction) else v for k, v in options.items()}
        return {**options, "claims": [claim.text for claim in self.claims]}

    def command(self) -> str:
        """A shell command that repeats the problem."""
        options = self.arguments()
        if any(callable(each) or isinstance(each, PYTHON_ONLY) for each in options.values()):
            return self.python_command()
        if "sample_weight" in options and self.labels is None:
            return self.python_command()
        table, reading = self._table(options.pop("sample_weight", None))
        lines = "".join(",".join(row) + r"\n" for row in table)
        words = ["verify", "loss" if self.tail.is_loss else "tail", self.tail.formula]
        words += ["--data", "rows.csv", *reading]
        claims = [word for text in options.pop("claims") for word in ("--claim", text)]
        for name, value in options.items():
            words.append(f"--{name.replace('_', '-')}" + f"={value}" * (value is not True))
        return f"printf -- '{lines}' > rows.csv && {shlex.join(words + claims)}"

    def _table(self, weights: Sequence[str] | None) -> tuple[list[list[str]], list[str]]:
        """The lines of a file that holds the data, and the options that read it."""
        if self.labels is None:
            return self.cells(), ["--folded"]
        columns = {f"x{k}": cells for k, cells in enumerate(zip(*self.cells(), strict=True), 1)}
        columns |= {"weight": weights} if weights else {}
        lines = map(list, zip(*columns.values(), self.labels, strict=True))
        return [[*columns, "label"], *lines], ["--weights=weight"] * bool(weights)

    def python_command(self, *last: str) -> str:
        """A shell command that repeats the problem in Python. `last` may use its result, r."""
        imports = ["import numpy, verify"]

        def source(value: Any) -> str:
            if callable(value):
                imports.append(f"from {value.__module__} import {value.__name__}")
                return value.__name__
            if isinstance(value, np.ndarray):
                return f"numpy.array({value.tolist()}, dtype='{value.dtype.str}')"
            if isinstance(value, tuple):
                return f"({', '.join(map(source, value))})"
            if isinstance(value, dict):
                return "{" + ", ".join(f"{k!r}: {source(v)}" for k, v in value.items()) + "}"
            return repr(value)

        given = (f"{k}={source(v)}" for k, v in (self.data() | self.arguments()).items())
        call = f"r = verify.{self.function}({self.tail.formula!r}, {', '.join(given)})"
        shown = "[print(c['verdict'], c['statement'], c['reason']) for c in r.claims().values()]"
        return f'python -c "{"; ".join([*imports, call, *last, shown])}"'


def decimal_text(number: Fraction) -> str:
    """Exact if the number is a finite decimal, and otherwise to 60 digits.

    Only rows beyond the margin are ever rounded, and by far less than their distance from it.
    """
    number = Fraction(number)
    is_finite = 10**1000 % number.denominator == 0
    with localcontext(prec=200 if is_finite else 60):
        value = (Decimal(number.numerator) / number.denominator).normalize()
    return f"{value:f}" if abs(value.adjusted()) < 7 else f"{value:e}"


def flow_options(draw: Draw, longest: float = 5.5) -> dict[str, Any]:
    """`gd` or `flow`. One run in four stops early, at a log t from 5 to 10^longest."""
    options = {"optimizer": draw.choice(["flow", "gd"])}
    if draw.one_in(4):
        options["log_until"] = f"{10 ** draw.uniform(0.7, longest):.3g}"
    return options


def known_step(options: Mapping[str, Any]) -> float | None:
    """Flow time per unit of the user's t. None if the library chooses the step."""
    if options["optimizer"] == "flow":
        return 1.0
    return float(options["step"]) if "step" in options else None
