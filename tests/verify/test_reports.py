"""Reports define what they say, keep users' text as text, and never spoil an earlier report."""

import csv
import math
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import verify
from verify.cli import main
from verify.report import blocks
from verify.report import pages as report_pages
from verify.report.markdown import Markdown
from verify.report.typeset import text_latex
from verify.result import document_of

TESTS = Path(__file__).parents[1]
SYMBOLS = {
    **{"γ": r"\gamma", "κ": r"\kappa", "ρ": r"\rho", "η": r"\eta", "α": r"\alpha"},
    **{"ŵ": r"\hat w", "w̃": r"\tilde w", "θ": r"\theta", "λ": r"\lambda", "ℓ": r"\ell"},
}
parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
texts = st.text(st.sampled_from(list("ab1. \n|*_`$<>&[]()!#\\~-+=")), min_size=1, max_size=12)


@pytest.fixture(scope="module")
def result():
    return verify.check_tail("u", data="two-point", digits=6)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@given(texts.filter(str.strip), st.sampled_from([str, blocks.Code]))
def test_text_survives_a_markdown_table(text, kind):
    page = Markdown().render([blocks.Table(["x", "y"], [[kind(text), "end"]])])
    cells = [token.children for token in parser.parse(page) if token.type == "inline"]
    assert {token.type for token in cells[2]} <= {"text", "code_inline"}
    assert "".join(token.content for token in cells[2]).split() == text.split()
    assert cells[3][0].content == "end"


@given(texts)
def test_text_opens_nothing_in_latex(text):
    bare = re.sub(
        r"\\text\w+\{\}|\\[#$%&_{}]|\$(\\sim|\\\$|[<>|{}])+\$|\{[][*`]?\}", "", text_latex(text)
    )
    assert not set(bare) & set("\\#$%&_{}~^")


@pytest.mark.parametrize("plot_format", ["png", "svg", "pdf"])
def test_awkward_names(tmp_path, plot_format):
    file = tmp_path / "=$x^$ <b>日本.csv"
    file.write_text("a|b,$\\nope$,y\n1,0,*yes*\n0,-2,<img src=x>\n", encoding="utf-8")
    report = verify.check_tail("u", data=file, digits=6).save(
        tmp_path / "out", plot_format=plot_format
    )
    html = parser.render(report.read_text(encoding="utf-8"))
    assert "&lt;img src=x&gt;" in html
    assert not re.search("<b>|<em>|<img src=x", html)
    with open(tmp_path / "out/trajectory.csv", encoding="utf-8") as table:
        assert next(csv.DictReader(table))["data"] == "'=$x^$ <b>日本"
    magic = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}[plot_format]
    assert (tmp_path / f"out/run-1.{plot_format}").read_bytes().startswith(magic)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_report_whole(result, tmp_path, monkeypatch, fault):
    verify.derive("u**2").save(tmp_path)
    before, write = contents(tmp_path), Path.write_bytes

    def failing(path, data):
        if path.name == "result.json":
            raise fault
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises((KeyboardInterrupt, verify.InputError)):
        result.save(tmp_path)
    assert contents(tmp_path) == before


def test_other_files_in_the_folder_are_left_alone(result, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    result.save(tmp_path)
    verify.derive("u").save(tmp_path)
    assert set(contents(tmp_path)) == {"notes.txt", "report.md", "result.json"}


def summary_of(capsys, folder, *words):
    main([*words, "--out", str(folder)])
    return " ".join(capsys.readouterr().out.split())


def test_the_version_is_that_of_the_project(capsys):
    project = tomllib.loads((TESTS.parent / "pyproject.toml").read_text(encoding="utf-8"))
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"verify {project['project']['version']}\n"
    main(["--help"])
    assert "--version" in capsys.readouterr().out


def test_a_report_opens_with_the_answer_and_one_figure(result, tmp_path):
    text = result.save(tmp_path).read_text(encoding="utf-8")
    opening = text.partition("\n## ")[0]
    assert "Gradient descent reaches the max margin, 0.894427." in opening  # 2/√5
    assert opening.count("![") == 1
    assert "dg/dt = exp(-g)" in opening
    assert re.findall(r"^\| (Theorem \d+) .*confirmed", opening, re.M)[:2] == [
        "Theorem 3",
        "Theorem 9",
    ]
    assert re.search(r"\| margin gap \| .*0\.247987.*confirmed", opening)  # γκ = 0.4·log(2)·2/√5
    shown = re.sub(r"<details>.*?</details>", "", text.partition("## The theory")[0], flags=re.S)
    assert "Theorem 10" in text
    assert "Theorem 10" not in shown


def test_a_theorem_is_named_with_its_paper(result, tmp_path):
    text = result.save(tmp_path).read_text(encoding="utf-8")
    assert re.findall(r"[a-z] \(Theorem \d+ of Nacson et al\.", text)
    assert "| Nacson et al. (2019) | Rate |" in text
    assert not re.findall(r"(?<!\()(?<!\n\| )(?:Theorem|Corollary) \d", text)


@pytest.mark.parametrize("folder", sorted(TESTS.glob("stored/*/*")), ids=lambda path: path.name)
def test_every_symbol_on_a_page_is_defined_there_and_no_other(folder):
    report = report_pages.report(document_of(verify.load_result(folder)))
    pages = [report, *(block.blocks for block in report if isinstance(block, blocks.Page))]
    for page in pages:
        text, _, rest = Markdown().render(page).partition("## Notation")
        names = " ".join(re.findall(r"^\| (.*?) \|", rest, re.M))
        for letter, latex in SYMBOLS.items():
            if letter in text or re.search(rf"{re.escape(latex)}(?![a-z])", text):
                assert latex in names, letter
        assert "P_V" not in names


def test_the_users_claims_come_first_with_their_reason(capsys, tmp_path):
    words = ["tail", "u", "--data=two-point", "--digits=6", "--claim=margin_gap ~ 0.5/log(t)"]
    said = summary_of(capsys, tmp_path, *words)
    own = said.index("Your claim 1, margin_gap ~ 0.5/log(t), is refuted: measured/predicted")
    assert own < said.index("Gradient descent reaches")
    assert (tmp_path / "report.md").read_text(encoding="utf-8").count("is **refuted**") == 1


def test_the_first_screen_of_an_overlap_defines_its_symbols(capsys, tmp_path):
    words = ["data", "iris", "--classes=versicolor,virginica", "--nonseparable"]
    notation = summary_of(capsys, tmp_path, *words).partition("Here")[2]
    assert all(f" {symbol} is the " in notation for symbol in ("V", "v̄", "L*"))
    assert "κ" not in notation


def test_the_second_term_of_w_is_shown(capsys, tmp_path):
    """On (1, 0) and (0, 2), α = (1, 1/4), so w̃ = (0, log 2)."""
    assert "w̃ (0, 0.693147)" in summary_of(capsys, tmp_path, "data", "two-point")


def test_the_checkpoints_asked_for_are_shown(capsys, tmp_path):
    """The flow from zero on (1, 0) and (0, 2) is w = (log(1 + t), log(1 + 4t)/2)."""
    words = ["simulate", "u", "--data=two-point", "--optimizer=flow", "--w0=0,0", "--until=1e3"]
    said = summary_of(capsys, tmp_path, *words, "--at=7,30")
    for text in (said, (tmp_path / "report.md").read_text(encoding="utf-8")):
        for t in (7, 30):
            w = f"({math.log(1 + t):.6g}, {math.log(1 + 4 * t) / 2:.6g})"
            assert re.search(rf" {t} [^()]* {re.escape(w)}", text)


def test_a_claim_with_an_unknown_id_is_stated(result):
    document = result.to_json()
    document["runs"][0]["claims"][2] |= {"id": "new-law", "statement": "a = 17", "latex": "a = 17"}
    changed = verify.Result(document)
    report = Markdown().render(report_pages.report(document_of(changed)))
    assert all("a = 17" in text for text in (changed._repr_markdown_(), report, changed.latex()))
