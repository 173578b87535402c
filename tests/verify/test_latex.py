"""The LaTeX is ASCII, states only what was established, and fits a page under pdfLaTeX."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import verify
from verify.report import blocks
from verify.report.latex import render_latex
from verify.report.linebreaks import breakable
from verify.report.typeset import text_latex

TESTS = Path(__file__).parents[1]
PREAMBLES = ["", r"\usepackage{amsthm}", r"\usepackage{amsthm}\newtheorem{proposition}{Claim}"]
needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")


def check(**options):
    return verify.check_tail("u**2", **{"data": "two-point", "digits": 6, **options})


def propositions(result):
    return re.findall(r"\\begin{proposition}\[(.*?)\](.*?)\\end{proposition}", result.latex(), re.S)


def faults(latex, folder, preamble=""):
    head = rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}{preamble}\begin{{document}}"
    (folder / "a.tex").write_text(f"{head}\n{latex}\n\\end{{document}}\n", encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "a.tex"]
    status = subprocess.run(command, cwd=folder, capture_output=True).returncode
    log = (folder / "a.log").read_text(errors="replace")
    return re.findall("^(?:!|Overfull|Missing character).*", log, re.M) + ["failed"] * status


@pytest.fixture(scope="module")
def every_kind(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / f"δεδομένα {'数据' * 20} é$_%.csv"
    file.write_text(f"a,b,y\n1,0,{'W' * 60}\n0,-2,όχι\n", encoding="utf-8")
    results = [
        *map(verify.load_result, sorted(TESTS.glob("stored/*/*"))),
        verify.check_proof(TESTS / "certificates/1.json"),
        verify.derive("u**2", terms=3),
        verify.derive("log(u)**eps", assume="eps>0"),
        verify.check_loss("hinge"),
        verify.describe_data("iris", classes="all", bias=True, nonseparable=True),
        check(data=file),
        check(model="diagonal", claims=["norm(u) -> oo", "margin_gap -> 0"]),
        check(optimizer="adagrad", claims=["limit_gap -> 0", "limit_angle -> 0"]),
        check(until=100, claims="margin_gap ~ 0.13/log(t)"),
    ]
    return "\n".join(result.latex(table=table) for result in results for table in (False, True))


def test_every_kind_is_ascii(every_kind):
    assert every_kind.isascii()
    assert "[U+6570]" in every_kind


@given(st.text())
def test_any_text_becomes_ascii(text):
    assert render_latex([blocks.Paragraph([text, blocks.Math(text, text)])]).isascii()


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("Gödel", r"G\"{o}del"),
        ("w̃ₙ", r"$\tilde w{}_{n}$"),
        ("f⁽ᵏ⁺¹⁾", "f$^{(k+1)}$"),
        ("--at", "-{}-at"),
    ],
)
def test_text_keeps_its_meaning(text, latex):
    assert text_latex(text) == latex


@pytest.mark.optional
@needs_pdflatex
@pytest.mark.parametrize("preamble", PREAMBLES)
def test_every_kind_compiles_twice_and_fits(every_kind, preamble, tmp_path):
    assert faults(every_kind * 2, tmp_path, preamble) == []


@pytest.mark.optional
@needs_pdflatex
def test_any_letter_compiles(tmp_path):
    letters = [chr(code) for code in (*range(0x500), *range(0x2000, 0x2300))]
    lines = [" ".join(letters[k : k + 64]) for k in range(0, len(letters), 64)]
    page = [blocks.Paragraph([line, blocks.Code(line), blocks.Strong(line)]) for line in lines]
    assert faults(render_latex(page), tmp_path) == []


@pytest.mark.optional
@needs_pdflatex
def test_long_formulas_and_tables_fit(tmp_path):
    x = sympy.Symbol("x")
    long = sum(sympy.Float(k / 7, 7) * sympy.log(x) ** k for k in range(1, 14))
    nested = [long / x, x / long, sympy.sqrt(long), sympy.exp(long), x**long, sympy.log(long) ** 2]
    formulas = [blocks.Math(sympy.latex(each), "") for each in (*nested, sympy.Integer(7) ** 200)]
    page = [
        *(blocks.Equation(each.latex) for each in formulas),
        blocks.Bullets(formulas),
        blocks.Table(["a", "b", "c"], [["word " * 9, each, "W" * 40] for each in formulas * 9]),
        blocks.Table(["heading"] * 20, [["confirmed"] * 20]),
    ]
    assert faults(render_latex(page), tmp_path) == []


@pytest.mark.parametrize(
    ("latex", "broken"),
    [
        (r"\frac{a + b + c}{d}", r"\frac{1}{d}(a+b+c)"),
        (r"\frac{a}{b + c + d}", "(a)(b+c+d)^{-1}"),
        (r"\sqrt[3]{a + b + c}", "(a+b+c)^{1/(3)}"),
        (r"e^{a + b + c + d}", r"\exp(a+b+c+d)"),
        (r"\log{\left(a + b + c \right)}^{2}", r"\log(a+b+c)^{2}"),
    ],
)
def test_a_broken_formula_is_the_same_formula(latex, broken):
    assert re.sub(r"\\big[lr]|\\allowbreak| ", "", breakable(latex, 7)) == broken


def test_a_refuted_claim_is_stated_as_such_outside_the_proposition():
    result = check(claims=["margin_gap ~ 0.13/log(t)", "angle = O(1/sqrt(log(t)))"])
    ((standing, body),) = propositions(result)
    assert standing == "confirmed numerically, not proved"
    assert all(part in body for part in ("u^{2}", "two-point", "with step", r"\sqrt{\log"))
    assert "0.13}" not in body
    assert re.search(r"0\.13\}.* is \\textbf\{refuted\}", result.latex())


def test_an_undecided_run_makes_no_proposition():
    result = check(data="generic", until=100)
    assert propositions(result) == []
    assert r"\textbf{inconclusive}" in result.latex()


def test_only_a_certificate_makes_a_proved_proposition():
    ((standing, body),) = propositions(check(prove=True, digits=15))
    assert standing.startswith("proved")
    assert "0.1239939" in body  # γκ/2, with γ = 2/√5 and κ = (2/5)·log 2


def test_a_derivation_keeps_its_formal_laws_out_of_the_proposition():
    result = verify.derive("u**2")
    ((_, body),) = propositions(result)
    assert r"\gamma \kappa" not in body
    assert r"\gamma \kappa" in result.latex().partition("neither proved nor confirmed")[2]
