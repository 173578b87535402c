"""What it takes to get a result again."""

from verify.report.blocks import Block, Bullets, Code, Heading, Inline
from verify.schema.results import Document, SweepResult


def provenance(document: Document) -> list[Block]:
    """A sweep's only run is that of its counterexample, which has a command of its own."""
    runs = [] if isinstance(document, SweepResult) else getattr(document, "runs", [])
    datasets = [run.data for run in runs] or ([document.data] if hasattr(document, "data") else [])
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
