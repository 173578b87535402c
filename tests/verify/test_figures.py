"""Properties of the figures, drawn from stored results and from edited copies of them."""

import io
import itertools
import json
import logging
import re
import warnings
from pathlib import Path

import matplotlib
import matplotlib.style
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.colors import to_hex, to_rgb
from PIL import Image

import verify
from verify.cli import main
from verify.report.lettering import typeset
from verify.report.style import COLOURS

STORED = Path(__file__).parents[1] / "stored" / "1"
HOSTILE = {
    "text.usetex": True,
    "font.size": 40,
    "font.family": "serif",
    "font.sans-serif": ["STIXGeneral"],
    "mathtext.fontset": "cm",
    "mathtext.default": "bf",
    "figure.constrained_layout.use": True,
    "savefig.bbox": "tight",
    "savefig.dpi": 20,
    "savefig.transparent": True,
    "xtick.minor.visible": True,
    "axes.unicode_minus": False,
    "path.sketch": (3, 20, 2),
    "pdf.fonttype": 3,
    "svg.fonttype": "none",
}
# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
COLOUR_BLINDNESS = {
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def stored(kind):
    return json.loads((STORED / kind / "result.json").read_text(encoding="utf-8"))


def with_claims(*changes, name="two-point"):
    """A stored check of one run, whose only claims are edited copies of the user's."""
    document = stored("check")
    run = document["runs"][0]
    (own,) = [claim for claim in run["claims"] if claim["origin"] == "user"]
    run["claims"], run["data"]["name"] = [], name
    for change in map(dict, changes):
        if ratio := change.get("ratio"):
            change["points"] = [point | {"ratio": ratio} for point in own["points"]]
        run["claims"].append(own | change)
    return verify.Result(document | {"runs": [run]})


def panel(result, name):
    return next(axes for axes in result.figures()["run-1"].axes if axes.get_label() == name)


def entries(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def saved(figure, plot_format, **options):
    file = io.BytesIO()
    figure.savefig(file, format=plot_format, **options)
    return file.getvalue()


def lab(colour, vision):
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    to_xyz = np.array(
        [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
    )
    xyz = to_xyz @ (np.array(vision) @ linear).clip(0, 1) / to_xyz.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def assert_fit_to_print(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    renderer, boxes = canvas.get_renderer(), []
    for axes in figure.axes:
        assert axes.get_xlabel()
        assert axes.get_ylabel()
        texts = [axes.title, axes.xaxis.label, axes.yaxis.label]
        boxes += [axes.bbox, *(t.get_window_extent(renderer) for t in texts if t.get_text())]
        if legend := axes.get_legend():
            boxes.append(legend.get_window_extent(renderer))
            texts += legend.get_texts()
        assert min(text.get_fontsize() for text in (*texts, *axes.get_yticklabels())) >= 8
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    pixels = np.asarray(canvas.buffer_rgba())
    for edge in (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]):
        assert (edge == 255).all()
    assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)


@pytest.mark.parametrize("kind", ["check", "simulate", "compare", "sweep", "paper"])
def test_every_figure_is_labelled_and_nothing_overlaps_or_is_cut_off(kind):
    figures = verify.load_result(STORED / kind).figures(panels=kind != "paper")
    assert figures
    for figure in figures.values():
        assert_fit_to_print(figure)
        assert len(figure.axes) > 1 or figure.get_figwidth() == pytest.approx(3.3)


def test_the_plot_of_two_norms_and_the_regions_of_three_classes():
    document = stored("simulate")
    run = document["runs"][0]
    gaps = run["trajectory"]["margin_gap"]
    run["gaps"] = [{"norm": norm, "gamma": "2", "margin_gap": gaps} for norm in ("linf", "l2")]
    run["eps_from"] = 30
    figure = verify.Result(document).figures()["run-1-norms"]
    assert_fit_to_print(figure)
    assert len({line.get_color() for line in figure.axes[0].lines}) == 3
    points, names = [[1, 0], [-1, 1], [-1, -1]], ["_a", "$b$", "丙"]
    result = verify.simulate(loss="cross-entropy", data=(points, names), classes="all", until=20)
    plane = panel(result, "plane")
    assert_fit_to_print(plane.figure)
    assert {f"class {name}" for name in names} < set(entries(plane))


def test_the_colours_stay_apart_in_grey_and_with_colour_blindness():
    for a, b in itertools.combinations(COLOURS, 2):
        assert abs(lab(a, np.eye(3))[0] - lab(b, np.eye(3))[0]) >= 9
        for vision in COLOUR_BLINDNESS.values():
            assert np.linalg.norm(lab(a, vision) - lab(b, vision)) >= 20


def test_a_colour_has_one_meaning_and_is_never_the_only_cue():
    meanings = {}
    for axes in verify.load_result(STORED / "sweep").figures()["counterexample"].axes:
        cues = [(line.get_linestyle(), line.get_marker()) for line in axes.lines]
        for line in axes.lines:
            if len(set(to_rgb(line.get_color()))) > 1:
                quantity = re.match("[a-z]+", line.get_label())[0]
                meanings.setdefault(to_hex(line.get_color()), set()).add(quantity)
        assert axes.get_label() != "ratios" or len(set(cues)) == len(cues)
    assert sorted(map(list, meanings.values())) == [["angle"], ["loss"], ["margin"], ["norm"]]
    gaps, angles = (
        {line.get_label(): (line.get_color(), line.get_marker()) for line in axes.lines}
        for axes in verify.load_result(STORED / "compare").figures()["comparison"].axes
    )
    assert gaps == angles
    assert len({marker for _, marker in gaps.values()}) == len(gaps) > 1


def test_a_band_is_the_tolerance_that_was_tested():
    claims = ["margin_gap = O(1/log(t))", "margin_gap <= 1/log(t)"]
    result = verify.check_tail("u", data="two-point", claims=claims, tolerance=0.05, log_until=3000)
    _, ratios, orders, bounds, _ = result.figures()["run-1"].axes
    (band,) = ratios.patches
    heights = ratios.transData.inverted().transform(band.get_verts())[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((0.95, 1.05))
    assert not orders.patches
    assert not bounds.patches
    assert len(orders.lines) == 1
    gamma, kappa = 2 / 5**0.5, 0.4 * np.log(2)
    assert bounds.lines[0].get_ydata()[-1] == pytest.approx(gamma * kappa, rel=0.01)
    assert not any("O(" in line.get_label() for line in ratios.lines)


@pytest.mark.parametrize(
    ("kind", "ratio", "name", "height"),
    [
        ("equivalence", "-3", "ratios", -3),
        ("equivalence", "1e-400", "ratios", -400),
        ("Theta", "-0.5", "orders", 0.5),
        ("lower bound", "-2", "bounds", -2),
        ("upper bound", "1e-9", "bounds", -9),
    ],
)
def test_a_ratio_of_any_sign_and_size_is_in_view_with_no_band_untested(kind, ratio, name, height):
    change = {"kind": kind, "ratio": ratio, "observable": "w_1/w_2", "reason": "it grows"}
    axes = panel(with_claims(change), name)
    assert_fit_to_print(axes.figure)
    low, high = axes.get_ylim()
    assert axes.lines[0].get_ydata()[-1] == pytest.approx(height)
    assert low < height < high
    assert not axes.patches


def test_a_gap_that_is_zero_throughout_has_no_point_to_draw():
    document = stored("compare")
    trajectory = document["runs"][0]["trajectory"]
    trajectory["margin_gap"] = ["0"] * len(trajectory["log_t"])
    assert_fit_to_print(verify.Result(document).figures()["comparison"])
    document = stored("simulate")
    trajectory = document["runs"][0]["trajectory"]
    trajectory["margin_gap"] = trajectory["angle"] = ["0"] * len(trajectory["log_t"])
    rates = panel(verify.Result(document), "rates")
    assert [text.get_text() for text in rates.texts] == ["no value above 0"]
    assert not len(rates.get_yticks())


def test_a_formula_is_typeset_or_else_plain():
    unknown = {"latex": r"\begin{cases} 1 \end{cases}", "statement": "a ~ $1$"}
    wide = {"latex": " + ".join("x" * 60), "statement": "b ~ " + " + ".join("x" * 60)}
    power = {"latex": r"\lVert w \rVert \sim \log{\left(t \right)}^{\frac{1}{2}}", "statement": "c"}
    axes = panel(with_claims({}, unknown, wide, power), "ratios")
    assert_fit_to_print(axes.figure)
    texts = axes.get_legend().get_texts()[:4]
    assert [text.get_parse_math() for text in texts] == [True, False, False, True]
    assert r"0.124/\log\,t$" in entries(axes)[0]
    assert entries(axes)[1].startswith("a ~ $1$")
    assert r"\right)}^{\frac{1}{2}}" in entries(axes)[3]


@pytest.mark.parametrize("name", [r"$\bad{$ 5_%", "δεδομένα 数据 नाम", "x" * 500])
def test_a_name_is_text_and_prints_no_warning(name, caplog):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure = with_claims(name=name).figures(panels=True)["run-1-rates"]
        assert_fit_to_print(figure)
        assert all(saved(figure, plot_format) for plot_format in ("svg", "pdf"))
    assert figure.axes[0].get_title().startswith(name[:20])
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_the_users_settings_neither_matter_nor_change(tmp_path):
    def drawn(folder):
        result = with_claims({})
        result.save(tmp_path / folder)
        figure = result.figures()["run-1"]
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        later = saved(figure, "png", dpi=60), saved(figure, "svg", metadata={"Date": None})
        return (tmp_path / folder / "run-1.png").read_bytes(), *later, figure._repr_png_()

    plain = drawn("plain")
    with matplotlib.style.context(["dark_background", HOSTILE]):
        before = dict(dict.items(matplotlib.rcParams))
        assert drawn("hostile") == plain
        assert dict(dict.items(matplotlib.rcParams)) == before


def test_vector_files_hold_their_fonts():
    figure = with_claims({}).figures(panels=True)["run-1-ratios"]
    with matplotlib.rc_context(HOSTILE):
        pdf, svg = saved(figure, "pdf"), saved(figure, "svg")
    assert b"/FontFile2" in pdf
    assert not re.search(rb"/Type3|/Subtype /Image", pdf)
    assert b'<path id="DejaVuSans' in svg
    assert not re.search(b"<image|<text", svg)


def test_a_page_of_the_users_own_pdf_agrees_with_that_files_fonts():
    """Type 3 fonts take one byte for a character, and TrueType fonts take two."""
    figure, file = with_claims().figures()["run-1"], io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 3, "pdf.compression": 0}), PdfPages(file) as pages:
        pages.savefig(figure)
    assert b"/Type3" in file.getvalue()
    shown = re.findall(rb"\[(.*?)\]\s*TJ", file.getvalue(), re.DOTALL)
    assert shown
    assert not any(b"\0o" in text for text in shown)


def test_panels_are_written_beside_the_report_and_removed_with_the_flag(tmp_path, capsys):
    command = ["report", str(STORED / "compare"), "--out", str(tmp_path)]
    main([*command, "--panels"])
    names = {"comparison", "comparison-gap", "comparison-angle"}
    assert {path.stem for path in tmp_path.glob("comparison*.png")} == names
    assert names <= set(verify.load_result(tmp_path).figures(panels=True))
    with Image.open(tmp_path / "comparison-gap.png") as image:
        assert (image.width, round(image.info["dpi"][0])) == (990, 300)
        shown = {to_hex(np.array(rgb) / 255) for _, rgb in image.convert("RGB").getcolors()}
    assert {"#ffffff", *COLOURS[:2]} <= shown
    assert (tmp_path / "comparison-gap.png").stat().st_size < 50_000
    main([*command, "--plot-format", "svg"])
    assert [path.name for path in tmp_path.glob("comparison*")] == ["comparison.svg"]
    assert main(["tail", "u", "--panels", "--json"]) == 2
    assert "--out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("right", "shown"),
    [
        (r"\frac{2}{t \log t}", r"2/(t\,\log\,t)"),
        (r"\frac{0.5}{\sqrt{t + 1}}", r"0.5/\sqrt{t + 1}"),
        (r"\frac{1}{\sqrt{2} \sqrt{t}}", r"1/(\sqrt{2} \sqrt{t})"),
        (r"O\left(\frac{1}{t^{\frac{1}{2}}}\right)", r"O\left(1/t^{\frac{1}{2}}\right)"),
        (r"\frac{1}{2} t", r"\dfrac{1}{2} t"),
        (r"2 \frac{1}{t}", r"2 \dfrac{1}{t}"),
    ],
)
def test_a_fraction_is_on_one_line_where_that_keeps_its_meaning(right, shown):
    assert typeset(rf"$x \sim {right}$", 3) == rf"$x \sim {shown}$"
