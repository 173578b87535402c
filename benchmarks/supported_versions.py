"""Run the tests with the oldest declared version of each library, and with the newest ones.

    python benchmarks/supported_versions.py [--newest-python PATH]

The oldest versions run on this interpreter, which should be the oldest Python supported. Each
environment is new, and holds a built copy of the project. It takes too long for CI.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def floors(declared: list[str], oldest: bool) -> list[str]:
    return [re.sub(r">=([\w.]+).*", r"==\1", each) for each in declared if oldest]


def passes(python: str, oldest: bool) -> bool:
    """The README's command runs first, without the libraries that only the tests declare."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = floors(project["dependencies"], oldest)
    test_pins = floors(project["optional-dependencies"]["test"], oldest)
    with tempfile.TemporaryDirectory() as folder:
        source, scripts = Path(folder, "source"), Path(folder, "env", "bin")
        shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "build"))
        steps = (
            [python, "-m", "venv", scripts.parent],
            [scripts / "pip", "install", "-q", "--prefer-binary", ".", *pins],
            [scripts / "verify", "tail", "u**2", "--out", Path(folder, "report")],
            [scripts / "pip", "install", "-q", "--prefer-binary", ".[test]", *pins, *test_pins],
            [scripts / "pytest", "-q", "-n", "auto"],
        )
        return all(subprocess.run(step, cwd=source).returncode == 0 for step in steps)


def main() -> int:
    parser = argparse.ArgumentParser(description="Test the oldest and the newest versions.")
    parser.add_argument("--newest-python", help="an interpreter for the newest libraries")
    newest = parser.parse_args().newest_python
    results = {"oldest": passes(sys.executable, oldest=True)}
    if newest:
        results["newest"] = passes(newest, oldest=False)
    print(
        *(f"{name}: {'passed' if good else 'FAILED'}" for name, good in results.items()), sep="\n"
    )
    return int(not all(results.values()))


if __name__ == "__main__":
    raise SystemExit(main())
