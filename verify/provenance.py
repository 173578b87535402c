"""The envelope of every result: its format, and what it takes to get it again."""

import platform
from importlib.metadata import version

from verify.report.blocks import Json
from verify.result import SCHEMA, Result

PACKAGES = ("margin-asymptotics", "sympy", "mpmath", "python-flint", "numpy")


def result_of(kind: str, body: Json) -> Result:
    """`kind` names the page in `verify.report.pages` that presents the body."""
    versions = {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}}
    return Result({"schema": SCHEMA, "kind": kind, **body, "command": None, "versions": versions})
