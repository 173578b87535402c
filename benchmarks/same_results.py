"""Do two versions give the same results?

    python benchmarks/same_results.py record FOLDER [--source CHECKOUT] [--only TEXT]
    python benchmarks/same_results.py compare BEFORE AFTER [--wording]

`record` runs each command of `commands.txt` and keeps its exit status, its screen and its report.
`compare` fails if an exit status, a key, a verdict or a file's name differs, or a number by more
than `TOLERANCE`. Other differences are of wording: they are counted, and listed on request. So are
a key that only the later version has, and the notes on how a run was simulated.
"""

import argparse
import difflib
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TOLERANCE = Decimal("1e-7")
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d{1,9})?")
IGNORED = {"versions"}
WORDS_THAT_COUNT = {"verdict", "id", "kind", "class", "status", "method", "outcome", "found"}
FILES = {
    "degenerate.csv": "1,0\n1,1\n",
    "in-space.csv": "1,0,0\n0,2,0\n",
    "near-tie.csv": "1,0\n0,2\n1.0000001,0\n",
    "symmetric.csv": "0.5,1.5\n1.5,0.5\n3,2\n",
    "ties.csv": "1,0\n1,1\n1,-3\n",
}


def record(command: str, folder: Path, source: Path) -> None:
    folder = folder / hashlib.sha256(command.encode()).hexdigest()[:8]
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(HERE.parent / "tests/data", folder)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "verify", *shlex.split(command), "--out", "out"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(source)},
        capture_output=True,
        text=True,
    )
    facts = {"command": command, "exit": done.returncode, "seconds": time.perf_counter() - began}
    (folder / "run.json").write_text(json.dumps(facts))
    (folder / "screen.txt").write_text(done.stdout + done.stderr)
    print(f"{done.returncode} {facts['seconds']:6.1f} s  {command}", flush=True)


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[bool, str]]:
    """Each difference, and whether it is more than wording."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (old.keys() | new.keys()) - IGNORED:
            yield from differences(old.get(key, ...), new.get(key, ...), f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif old is ... or path.endswith(".simulator"):
        yield False, f"{path}: {str(old)[:200]} -> {str(new)[:200]}"
    elif old != new:
        texts = isinstance(old, str) and isinstance(new, str)
        numbers = texts and NUMBER.fullmatch(old) and NUMBER.fullmatch(new)
        if numbers and same_number(Decimal(old), Decimal(new), path):
            return
        wording = texts and not numbers and path.rpartition(".")[2] not in WORDS_THAT_COUNT
        yield not wording, f"{path}: {str(old)[:200]} -> {str(new)[:200]}"


def same_number(old: Decimal, new: Decimal, path: str) -> bool:
    """An error estimate is a difference, so it is compared on the scale of the ratio, 1."""
    if path.endswith("_error") and max(old, new) < 1:
        return abs(old - new) <= TOLERANCE
    if max(abs(old.adjusted()), abs(new.adjusted())) > 10**5:
        return old.adjusted() == new.adjusted()
    last_place = Decimal(1).scaleb(max(int(x.as_tuple().exponent) for x in (old, new)))
    rounding = last_place if len(old.as_tuple().digits) > 3 else 0
    return abs(old - new) <= max(TOLERANCE * abs(old), rounding)


def contents(folder: Path) -> dict[str, Any]:
    result = folder / "out/result.json"
    return {
        "exit": json.loads((folder / "run.json").read_text())["exit"],
        "result": json.loads(result.read_text()) if result.exists() else None,
    }


def compare(before: Path, after: Path, wording: bool) -> int:
    changed = reworded = 0
    seconds = [0.0, 0.0]
    for new in sorted(after.iterdir()):
        old = before / new.name
        runs = [json.loads((each / "run.json").read_text()) for each in (old, new)]
        seconds = [total + run["seconds"] for total, run in zip(seconds, runs, strict=True)]
        found = list(differences(contents(old), contents(new)))
        for page in ["screen.txt", *(f"out/{path.name}" for path in old.glob("out/*.md"))]:
            lines = [
                (each / page).read_text().splitlines()
                for each in (old, new)
                if (each / page).exists()
            ]
            if len(lines) == 2:
                edits = difflib.unified_diff(*lines, n=0)
                found += [(False, f"{page}: {x}") for x in edits if re.match(r"[-+](?![-+]{2})", x)]
        changed += any(real for real, _ in found)
        reworded += any(not real for real, _ in found)
        if shown := [line for real, line in found if real != wording]:
            # One for each key and each item of the paper, since a list's entries change together.
            kinds = {re.sub(r"(?<!items)\[\d+\]", "", x.partition(": ")[0]): x for x in shown}
            print(runs[0]["command"], *(shown if wording else kinds.values()), sep="\n    ")
    print(f"{changed} changed, {reworded} reworded; {seconds[0]:.0f} s, then {seconds[1]:.0f} s")
    return int(changed > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description="Do two versions give the same results?")
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--source", type=Path, default=HERE.parent)
    parser.add_argument("--only", default="", help="a pattern that the commands must hold")
    parser.add_argument("--wording", action="store_true")
    given = parser.parse_args()
    if given.action == "compare":
        return compare(*given.folders, given.wording)
    lines = (HERE / "commands.txt").read_text().splitlines()
    commands = [line for line in lines if re.search(given.only, line)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda c: record(c, given.folders[0], given.source.resolve()), commands))
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
