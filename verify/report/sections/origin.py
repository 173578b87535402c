"""What it takes to get a result again."""

from verify.report.blocks import Block, Bullets, Code, Heading, Inline, Json


def provenance(document: Json) -> list[Block]:
    runs = document.get("runs", [])
    datasets = [run["data"] for run in runs] or ([document["data"]] if "data" in document else [])
    digests = {data["digest"]: data["name"] for data in datasets if "digest" in data}
    seeds = sorted({run["training"]["seed"] for run in runs})
    command = document["command"]
    items: list[Inline] = [
        ["Command: ", Code(command)] if command else "Made through the Python API.",
        "Versions: " + ", ".join(" ".join(pair) for pair in document["versions"].items()),
        *(f"Seed: {seed}" for seed in seeds),
    ]
    for digest, name in digests.items():
        items.append([f"SHA-256 of {name}: ", Code(digest)])
    return [Heading("Provenance"), Bullets(items)]
