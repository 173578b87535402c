"""Write everything that the product generates: the example reports, and the named losses."""

import os
import shlex
from pathlib import Path

import verify
from asymptotics.problem.tail import LOSSES, NamedLoss
from verify.cli import main
from verify.report.blocks import Code, Heading, Inline, Paragraph, Table, joined
from verify.report.markdown import Markdown
from verify.report.sections.theory import statement
from verify.result import document_of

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


if __name__ == "__main__":
    os.chdir(Path(__file__).parents[1])
    Path("reports/losses.md").write_text(losses_page(), encoding="utf-8")
    for folder, command in REPORTS.items():
        if status := main([*shlex.split(command), "--out", f"reports/{folder}"]):
            raise SystemExit(status)
