"""Damage the checker of certificates in one place at a time, and list what tests/prove misses.

    python benchmarks/checker_mutations.py [MODULE[:LINE] ...]

A mutation drops a term, a factor, an exponent, an `abs`, one side of a union, minimum or maximum, a
`require`, or one of its conditions; or it takes the wrong end of a ball. It is made in a temporary
copy. This needs `fork`, and takes about five minutes.
"""

import ast
import importlib
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = ("terms", "tail", "system", "path", "trap", "checker")
SECONDS = 20
ENDS = {"lower": "upper", "abs_lower": "abs_upper", "least": "most"}
ENDS |= {upper: lower for lower, upper in ENDS.items()}


def replacements(node: ast.AST) -> Iterator[str]:
    text = ast.unparse
    match node:
        case ast.BinOp(left, ast.Add() | ast.Mult(), right):
            yield from (text(left), text(right))
        case ast.BinOp(left, ast.Sub() | ast.Div() | ast.Pow() as operator, right):
            yield text(left)
            if isinstance(operator, ast.Sub) and text(left) != "0":
                yield f"0 - ({text(right)})"
            if isinstance(operator, ast.Div) and text(left) not in ("1", "arb(1)"):
                yield f"({text(right)}) ** -1"
        case ast.Call(ast.Attribute(left, "union" | "min" | "max"), [right]):
            yield from (text(left), f"arb({text(right)})")
        case ast.Call(ast.Attribute(value, end), []) if end in ENDS:
            yield f"({text(value)}).{ENDS[end]}()"
        case ast.Call(ast.Name("abs"), [value]):
            yield text(value)
        case ast.BoolOp(ast.And(), values):
            for dropped in values:
                yield " and ".join(f"({text(value)})" for value in values if value is not dropped)
        case ast.Compare(left, [first, second], [middle, right]):
            yield text(ast.Compare(left, [first], [middle]))
            yield text(ast.Compare(middle, [second], [right]))
        case ast.Call(ast.Name("require") | ast.Attribute(_, "require_convex_until")):
            yield "None"
        case ast.AugAssign():
            yield "None"


def mutants(source: bytes) -> Iterator[tuple[int, str, bytes]]:
    """The line, the change and the new source."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        for new in replacements(node):
            start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
            changed = source[:start] + f"({new})".encode() + source[end:]
            yield node.lineno, f"{ast.unparse(node)}  ->  {new}", changed


def run_tests(first: str) -> int:
    """In a child, which has every import but the checker's. Negative if it ran out of time."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    signal.alarm(SECONDS)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    options = ["-x", "--tb=no", "--assert=plain", "--import-mode=importlib", "-pno:cacheprovider"]
    own = f"tests/prove/test_{first}.py"
    os._exit(
        pytest.main([*options, own]) or pytest.main([*options, "--ignore", own, "tests/prove"])
    )


def main(wanted: list[str]) -> None:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    importlib.import_module("asymptotics.formula.evaluate")
    importlib.import_module("asymptotics.formula.parser").parse_formula("1/2 + pi")
    if run_tests(MODULES[0]):
        sys.exit("the tests fail with no mutation")
    sys.dont_write_bytecode = True
    shutil.rmtree("asymptotics/prove/__pycache__", ignore_errors=True)
    made = survived = 0
    for name in MODULES:
        file = Path(f"asymptotics/prove/{name}.py")
        source = file.read_bytes()
        for line, change, changed in sorted(mutants(source)):
            if wanted and name not in wanted and f"{name}:{line}" not in wanted:
                continue
            file.write_bytes(changed)
            status = run_tests(name)
            made, survived = made + 1, survived + (status == 0)
            if status <= 0:
                print(f"{'stopped' if status else 'survived'} {name}:{line}  {change}", flush=True)
        file.write_bytes(source)
    print(f"{survived} of {made} mutations survived")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as copy:
        for folder in ("asymptotics", "tests/prove"):
            shutil.copytree(ROOT / folder, Path(copy, folder))
        os.chdir(copy)
        sys.path.insert(0, copy)
        main(sys.argv[1:])
