"""Stored results open whole, and a damaged one is refused with the key at fault."""

import json
from pathlib import Path

import pytest

import verify
from verify.cli import main
from verify.report import pages as report_pages
from verify.report.markdown import Markdown
from verify.report.storage import trajectory_csv
from verify.result import document_of

FOLDERS = sorted((Path(__file__).parents[1] / "stored").glob("*/*"))
REMOVED = object()
FAULTS = (REMOVED, None, "x", 10**6, -1, [], {})
each_sample = pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: path.name)


def stored(folder):
    return json.loads((folder / "result.json").read_text(encoding="utf-8"))


def places(value, path=()):
    """Every key, and the first entry of every list."""
    keys = (
        value
        if isinstance(value, dict)
        else range(len(value[:1]))
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def changed(value, path, new):
    copy, (key, *rest) = value.copy(), path
    if rest:
        copy[key] = changed(value[key], rest, new)
    elif new is REMOVED:
        del copy[key]
    else:
        copy[key] = new
    return copy


@each_sample
def test_stored_results_of_every_format_still_open(folder, tmp_path):
    verify.load_result(folder).save(tmp_path)
    assert stored(tmp_path) == stored(folder) | {"digests": stored(tmp_path)["digests"]}
    for table in folder.glob("*.csv"):
        assert (tmp_path / table.name).read_bytes() == table.read_bytes()


@pytest.mark.slow
@each_sample
def test_a_changed_field_is_refused_by_name_or_still_makes_a_report(folder):
    document, refused = stored(folder), 0
    for number, path in enumerate(places(document)):
        for fault in (REMOVED, FAULTS[1 + number % 6]):
            try:
                result = verify.Result(changed(document, path, fault))
            except verify.InputError as error:
                refused += 1
                assert any(str(key) in str(error) for key in path), (path, fault)
            else:
                assert Markdown().render(
                    report_pages.report(document_of(result))
                    + report_pages.summary(document_of(result))
                )
                if runs := getattr(document_of(result), "runs", None):
                    assert trajectory_csv(runs)
    assert refused > number


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        (("runs", 0, "trajectory", "angle", 3), REMOVED, "`angle` must have 16 entries, not 15"),
        (("runs", 0, "final", "margin_gap"), "small", "$.runs[0].final.margin_gap"),
        (("runs", 0, "verdict"), "maybe", "$.runs[0].verdict"),
        (("runs",), [{}], "damaged"),
        (("schema",), 2, "format"),
        (("kind",), "../x", "format"),
    ],
)
def test_a_damaged_file_gets_one_line_and_exit_2(path, fault, cause, tmp_path, capsys):
    (tmp_path / "result.json").write_text(json.dumps(changed(stored(FOLDERS[0]), path, fault)))
    assert main(["report", str(tmp_path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [file.name for file in tmp_path.iterdir()] == ["result.json"]
