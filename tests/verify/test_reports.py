"""Reports keep users' text as text, and never spoil an earlier report."""

import csv
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import verify
from verify.report import blocks
from verify.report.latex import render_latex
from verify.report.markdown import Markdown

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
        r"\\text\w+\{\}|\\[#$%&_{}]|\$[<>|]\$|\{[][*]\}", "", render_latex([blocks.Paragraph(text)])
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
