"""The examples in the docs run, and their links lead somewhere."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

from verify.cli import main

ROOT = Path(__file__).parents[1]
PAGES = sorted(ROOT.glob("docs/*.md"))


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_the_python_examples():
    outcome = doctest.testfile(str(ROOT / "docs/python.md"), False, encoding="utf-8")
    assert outcome.attempted > 10
    assert not outcome.failed


EXAMPLES = "".join(
    read(f"docs/{name}.md") for name in ("commands", "data", "optimizers", "claims", "models")
)


@pytest.mark.slow
@pytest.mark.parametrize("line", re.findall("^verify (.*)", EXAMPLES, re.M))
def test_the_example_commands(line):
    assert main(shlex.split(line)) == 0


CONSOLES = re.findall(
    r"```console\n\$ verify (.*?)\n(.*?)```", read("README.md") + read("docs/mathematics.md"), re.S
)


@pytest.mark.parametrize(("command", "shown"), CONSOLES, ids=[line for line, _ in CONSOLES])
def test_the_output_shown_is_that_of_a_real_run(command, shown, capsys):
    assert main(shlex.split(command)) == 0
    printed = capsys.readouterr().out
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(shown, printed, flags), printed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda p: p.name
)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", read(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


def test_the_readme_lists_every_page():
    table = read("README.md").partition("## Documentation")[2]
    assert set(re.findall(r"\(docs/(.*?)\)", table)) == {page.name for page in PAGES}


def test_the_diagram_names_every_folder_and_no_other():
    diagram = re.search(r"```text\n(.*?)```", read("docs/contributing.md"), re.S)[1]
    named = set(re.findall(r"(?:asymptotics|verify)/[\w.]+", diagram))
    packages = (
        path.parent
        for name in ("asymptotics", "verify")
        for path in ROOT.glob(f"{name}/*/__init__.py")
    )
    assert {name for name in named if "." not in name} == {
        p.relative_to(ROOT).as_posix() for p in packages
    }
    assert all((ROOT / name).exists() for name in named)


def test_the_page_of_keys_is_that_of_the_records():
    generator = runpy.run_path(str(ROOT / "docs/regenerate.py"))
    assert read("reports/keys.md") == generator["keys_page"]()
