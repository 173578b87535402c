"""Write everything that the product generates: the example reports, the named losses, and the
keys of the JSON."""

import ast
import inspect
import os
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from msgspec import Struct, structs

import verify
from asymptotics.problem.tail import LOSSES, NamedLoss
from asymptotics.prove.certificate import Part
from verify.cli import main
from verify.report.blocks import Code, Heading, Inline, Paragraph, Table, joined
from verify.report.markdown import Markdown
from verify.report.sections.theory import statement
from verify.result import document_of
from verify.schema.base import Record
from verify.schema.results import Document, kind_of

REPORTS = {
    "square": 'tail "u**2"',
    "square-root": 'tail "sqrt(u)"',
    "log-cubed": 'tail "log(u)**3"',
    "polynomial": 'tail "2*log(u)"',
    "iris": 'tail "u" --data iris --classes setosa,versicolor',
    "adam": "loss logistic --data iris --classes setosa,versicolor --optimizer adam",
    "diagonal": "loss logistic --data iris --classes setosa,versicolor --model diagonal "
    "--init-scale 0.01,1,100",
    "relu": "loss logistic --data xor --model relu",
    "neural-collapse": "paper ji-2022",
    "paper": "paper",
}


def loss_row(loss: NamedLoss) -> list[Inline]:
    document = document_of(verify.derive(loss=loss.name))
    tail = document.tail
    law: Inline = tail.reason or f"stalls, with q = {tail.q}"
    for conclusion in document.theorems:
        if conclusion.id == "margin-law" and conclusion.applies:
            law = statement(conclusion)
    leading, g = (Code(text) if text else "" for text in (tail.f_leading, document.rates.g))
    condition = "once separated" if tail.conditions else ""
    names = joined([Code(name) for name in (loss.name, *loss.aliases)], ", ")
    defaults = [[", ", Code(f"{name}={value}")] for name, value in loss.defaults]
    return [names, [Code(loss.formula), *defaults], tail.kind, leading, g, law, condition]


def losses_page() -> str:
    header = ["Names", "Loss and defaults", "Class", "f ~", "g ~", "Margin gap", "Holds"]
    blocks = [
        Heading("Named losses and their laws", 1),
        Paragraph(
            [
                "Each row is the output of ",
                Code("verify derive --loss NAME"),
                ", written here by ",
                Code("docs/regenerate.py"),
                ". s is log t in flow time. “Once separated” marks a loss whose gradient vanishes "
                "at −∞: its laws hold if the run separates the data. ",
                Code("docs/mathematics.md"),
                " defines the other symbols.",
            ]
        ),
        Table(header, [loss_row(loss) for loss in LOSSES]),
    ]
    return Markdown().render(blocks)


def records(*types: Any) -> Iterator[type[Struct]]:
    """Those that these types hold, breadth first."""
    queue, seen = list(types), set()
    for each in queue:
        queue += get_args(each)
        if inspect.isclass(each) and issubclass(each, Struct) and each not in seen:
            seen.add(each)
            queue += [field.type for field in structs.fields(each)]
            yield each


def literals(hint: Any) -> Iterator[Any]:
    for each in get_args(hint):
        yield from [each] if get_origin(hint) is Literal else literals(each)


def declared(record: type) -> dict[str, tuple[str, str]]:
    """Each of its own keys, with its type as written and its docstring."""
    body = ast.parse(inspect.getsource(record)).body[0].body
    return {
        key.target.id: (
            ast.unparse(key.annotation),
            after.value.value if isinstance(after, ast.Expr) else "",
        )
        for key, after in pairwise([*body, None])
        if isinstance(key, ast.AnnAssign)
    }


def record_section(record: type[Struct]) -> str:
    def in_a_cell(text: str) -> str:
        return " ".join(text.split()).replace("|", r"\|").replace("*", r"\*")

    bases = (*Record.__mro__, Part)
    parts = [each for each in reversed(record.__mro__) if each not in bases]
    keys = {name: found for each in parts for name, found in declared(each).items()}
    said = [f"`kind` is `{kind_of(record)}`."] if record.__struct_config__.tag else []
    said += [each.__doc__ for each in parts if each.__doc__]
    lines = [f"## {record.__name__}", "", in_a_cell(" ".join(said)), ""]
    lines += ["| Key | Type | Meaning |", "|---|---|---|"]
    for field in structs.fields(record):
        written, meaning = keys[field.name]
        written = re.sub(r"^Annotated\[(.*), [\w.]*Meta\(.*\)\]", r"\1", written)
        written = re.sub(r"\b(logs|studies)\.| \| UnsetType", "", written)
        if values := "Literal" not in written and [*literals(field.type)]:
            meaning += f" One of {', '.join(f'`{value}`' for value in values)}."
        lines += [f"| `{field.encode_name}` | `{in_a_cell(written)}` | {in_a_cell(meaning)} |"]
    return "\n".join(lines).replace("\n\n\n", "\n")


def keys_page() -> str:
    opening = (
        "# The keys of `result.json`\n\n"
        "`docs/regenerate.py` wrote this page from the records that the program validates. "
        "[The manual](../docs/results.md) has the main keys, and "
        "[the mathematics](../docs/mathematics.md#terms) the symbols. A result is one of the "
        "first nine records, by its `kind`, with `schema` beside it. `Real` is a decimal string, "
        "and `None` is `null`. A key that has its default may be left out."
    )
    return "\n\n".join([opening, *map(record_section, records(Document))]) + "\n"


if __name__ == "__main__":
    os.chdir(Path(__file__).parents[1])
    Path("reports/losses.md").write_text(losses_page(), encoding="utf-8")
    Path("reports/keys.md").write_text(keys_page(), encoding="utf-8")
    for folder, command in REPORTS.items():
        if status := main([*shlex.split(command), "--out", f"reports/{folder}"]):
            raise SystemExit(status)
