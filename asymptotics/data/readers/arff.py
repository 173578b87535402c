"""ARFF, the format of Weka and OpenML, with dense or sparse rows.

`scipy.io.arff` is not used: it refuses sparse rows, string attributes, non-ASCII values and quoted
values that first appear below the first row, and it ignores surplus cells.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from asymptotics.data.readers.cells import is_number
from asymptotics.data.readers.table import TextTable, check_size, lines, listed, quoted
from asymptotics.errors import InputError

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{},]|[^\s{},%]+""")


class Attribute(NamedTuple):
    name: str
    values: list[str]
    """Those that a nominal attribute declares."""


def is_arff(text: str) -> bool:
    first = next((line for line in map(str.strip, lines(text)) if line and line[0] != "%"), "")
    return bool(re.match(r"(?i)@(relation|attribute)\s", first))


def read_arff(text: str) -> TextTable:
    statements = _statements(text)
    attributes = _attributes(statements)
    omitted = [attribute.values[0] if attribute.values else "0" for attribute in attributes]
    rows, numbers = [], []
    for number, tokens in statements:
        try:
            rows.append(_row(tokens, omitted))
        except InputError as error:
            raise InputError(f"row {number}: {error}") from None
        numbers.append(number)
        check_size(len(rows), len(attributes))
    if not rows or not attributes:
        raise InputError("an ARFF file needs @attribute lines, then @data, then rows")
    coded = [a.name for a in attributes[:-1] if len(a.values) > 2 and all(map(is_number, a.values))]
    notes = (f"declared nominal, but not encoded: {listed(coded)}",) if coded else ()
    names = [attribute.name for attribute in attributes]
    return TextTable("ARFF", list(zip(*rows, strict=True)), numbers, names, notes=notes)


def _statements(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines(text), 1):
        if tokens := [token for token in _TOKEN.findall(line) if token[0] != "%"]:
            yield number, tokens


def _attributes(statements: Iterator[tuple[int, list[str]]]) -> list[Attribute]:
    """Read up to and including @data."""
    attributes = []
    for number, (keyword, *rest) in statements:
        if keyword.lower() == "@data":
            break
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() != "@attribute" or len(rest) < 2:
            raise InputError(f"row {number}: expected @attribute NAME TYPE, or @data")
        name, kind = _unquoted(rest[0]), rest[1]
        if kind.lower() == "relational":
            raise InputError(f"row {number}: {quoted(name)} is relational, so this is not a table")
        values = [_unquoted(token) for token in rest[2:-1] if token != ","] if kind == "{" else []
        attributes.append(Attribute(name, values))
        check_size(1, len(attributes))
    return attributes


def _row(tokens: list[str], omitted: list[str]) -> list[str]:
    """`omitted` has the value of each attribute that a sparse row leaves out."""
    if "{" in tokens[1:]:
        raise InputError("a weight in braces is not read; make it an attribute, and use --weights")
    if tokens[0] == "{":
        return _sparse_row(tokens, omitted)
    cells = _cells(tokens)
    if len(cells) < len(omitted) or any(cells[len(omitted) :]):
        raise InputError(f"{len(cells)} values, where {len(omitted)} attributes are declared")
    return cells[: len(omitted)]


def _cells(tokens: list[str]) -> list[str]:
    """Commas separate the values if there are any, and otherwise spaces do."""
    if "," not in tokens:
        return list(map(_unquoted, tokens))
    cells: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            cells.append([])
        else:
            cells[-1].append(_unquoted(token))
    return list(map(" ".join, cells))


def _sparse_row(tokens: list[str], omitted: list[str]) -> list[str]:
    if tokens[-1] != "}":
        raise InputError("a sparse row must end with }")
    given = {}
    for entry in filter(None, _cells([*tokens[1:-1], ","])):
        index, _, value = entry.partition(" ")
        if not (re.fullmatch(r"\d{1,9}", index) and int(index) < len(omitted) and value):
            raise InputError(
                f"{quoted(entry)} is not an index from 0 to {len(omitted) - 1} and a value"
            )
        if int(index) in given:
            raise InputError(f"attribute {index} is given twice")
        given[int(index)] = value
    return [given.get(j, value) for j, value in enumerate(omitted)]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] in "'\"" and token[-1] == token[0]:
        return re.sub(r"\\(.)", r"\1", token[1:-1]).strip()
    return token
