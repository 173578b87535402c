"""What it takes to get a result again."""

from collections.abc import Sequence

from verify.report.blocks import Block, Bullets, Code, Heading, Inline
from verify.schema.datasets import DatasetRecord
from verify.schema.results import Document
from verify.schema.runs import RunRecord


def provenance(
    document: Document, runs: Sequence[RunRecord] = (), data: DatasetRecord | None = None
) -> list[Block]:
    """`data` is the dataset to name if there is no run."""
    datasets: list[DatasetRecord] = [run.data for run in runs] or ([data] if data else [])
    digests = {each.digest: each.name for each in datasets}
    seeds = sorted({run.training.seed for run in runs})
    command = document.command
    items: list[Inline] = [
        ["Command: ", Code(command)] if command else "Made through the Python API.",
        "Versions: " + ", ".join(" ".join(pair) for pair in document.versions.items()),
        *(f"Seed: {seed}" for seed in seeds),
    ]
    for digest, name in digests.items():
        items.append([f"SHA-256 of {name}: ", Code(digest)])
    return [Heading("Provenance"), Bullets(items)]
