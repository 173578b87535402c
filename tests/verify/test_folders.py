"""A report replaces or deletes only what this program wrote, unchanged, and never an input."""

import hashlib
import json
import os
import shlex
import shutil
import signal
from pathlib import Path

import pytest

import verify
from verify.cli import main
from verify.report import pages as report_pages
from verify.report.blocks import Page, Picture, walk
from verify.report.storage import data_files, possible_names
from verify.result import document_of

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored/1"
EARLIER = sorted([*STORED.iterdir(), *ROOT.glob("reports/*/")])
WORK = "check_tail check_loss simulate derive describe_data check_log compare sweep check_paper"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()


@pytest.fixture
def refused(capsys, monkeypatch):
    """The one line of a command that must stop before its work, and change nothing."""

    def run(command):
        before = tree()
        with monkeypatch.context() as patch:
            for name in (*WORK.split(), "check_proof"):
                patch.setattr(verify, name, lambda *_, **__: pytest.fail("the work began"))
            assert main(shlex.split(command)) == 2
        assert tree() == before
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run


def tree():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def save(kind, folder="out", **options):
    verify.load_result(STORED / kind).save(folder, **options)


def edit_result(change, folder="out"):
    stored = json.loads(Path(folder, "result.json").read_bytes())
    change(stored)
    Path(folder, "result.json").write_text(json.dumps(stored))


def save_without_digests(kind, **options):
    save(kind, **options)
    edit_result(lambda stored: stored.pop("digests"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("tail u", "report.md"),
        ("loss logistic", "run-2.png"),
        ("loss logistic --prove", "certificate.json"),
        ("loss logistic --panels --plot-format svg", "run-1-rates.svg"),
        ("simulate u", "trajectory.csv"),
        ("derive u", "report.md"),
        ("data generic", "result.json"),
        ("log run.csv u", "log.png"),
        ("compare u u**2", "run-1.md"),
        ("sweep u", "jobs.csv"),
        ("paper", "gaussians.csv"),
        ("paper soudry-2018/theorem-7", "soudry-2018-theorem-7.md"),
        ("proof certificate.json", "report.md"),
        (f"report {STORED / 'sweep'}", "counterexample.csv"),
    ],
)
def test_a_users_file_in_the_way_stops_the_command(command, name, refused):
    Path("out", name).write_text("mine")
    assert name in refused(f"{command} --out out")


@pytest.mark.parametrize("extra", [{}, {"schema": 1, "kind": "data"}])
def test_another_programs_result_gives_no_right_to_its_files(extra, refused):
    Path("train.csv").write_text("1,0,1\n0,-2,-1\n")
    digests = {"train.csv": hashlib.sha256(Path("train.csv").read_bytes()).hexdigest()}
    for more in ({}, {"digests": digests}):
        Path("result.json").write_text(json.dumps({"files": ["train.csv"], **extra, **more}))
        assert "result.json is not part of a report" in refused("derive u --out .")


@pytest.mark.parametrize("name", ["report.md", "trajectory.csv", "run-1.png"])
@pytest.mark.parametrize("command", ["simulate u", "derive u"])
def test_a_changed_file_is_neither_replaced_nor_deleted(name, command, refused):
    save("simulate")
    with open(f"out/{name}", "ab") as file:
        file.write(b"mine\n")
    assert f"{name} has changed" in refused(f"{command} --out out")
    with pytest.raises(verify.InputError, match="has changed"):
        save("data")


@pytest.mark.parametrize("write", [save, save_without_digests])
def test_a_result_with_a_note_in_it_is_kept(write, refused):
    write("data")
    edit_result(lambda stored: stored.update(note="mine"))
    assert "result.json has changed" in refused("derive u --out out")
    assert "result.json" in refused("report out")


def test_a_result_is_drawn_again_where_it_lies():
    Path("out/result.json").write_text(json.dumps(verify.load_result(STORED / "data").to_json()))
    for _ in range(2):
        assert main(["report", "out"]) == 0
    edit_result(lambda stored: stored["data"].update(name="renamed"))
    assert main(["report", "out"]) == 0
    assert "renamed" in Path("out/report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "command",
    [
        "loss logistic --data generic --data {}",
        "simulate u --data generic --validation {}",
        "data x.csv --label-file {}",
        "data {}",
        "log {} u",
        "compare u --data {}",
    ],
)
def test_an_input_is_kept_under_any_of_its_names(command, refused):
    save("data")
    os.symlink("out/report.md", "soft")
    os.link("out/report.md", "hard")
    os.symlink("out", "alias")
    for name in ("out/report.md", "out/../alias/report.md", "soft", "hard"):
        assert "report.md is an input" in refused(f"{command.format(name)} --out alias")


def test_a_certificate_outlives_its_check(refused):
    verify.check_loss("exp", data="two-point", prove=True, digits=6).save("out", plot_format="svg")
    assert "certificate.json is an input" in refused("proof out --out out")
    with pytest.raises(verify.InputError, match="is an input"):
        verify.check_proof("out").save("out")


def test_save_remembers_its_inputs_from_another_folder(monkeypatch):
    save("sweep", plot_format="svg")
    result, before = verify.describe_data("out/counterexample.csv", folded=True), tree()
    with monkeypatch.context() as patch:
        patch.chdir("out")
        with pytest.raises(verify.InputError, match=r"counterexample\.csv is an input"):
            result.save(".")
    assert tree() == before


@pytest.mark.parametrize("target", ["../kept.md", "../absent.md"])
def test_a_link_is_not_ours(target, refused):
    save("data")
    Path("out/report.md").rename("kept.md")
    os.symlink(target, "out/report.md")
    assert "report.md" in refused("derive u --out out")


@pytest.mark.parametrize(
    "folder", [*sorted(STORED.iterdir()), ROOT / "reports/adam"], ids=lambda x: x.name
)
def test_a_stored_report_is_replaced(folder):
    shutil.copytree(folder, "copy", copy_function=shutil.copy)
    edit_result(lambda stored: stored.pop("digests", None), "copy")
    assert main(["data", "generic", "--out", "copy"]) == 0
    files = {path.name for path in Path("copy").iterdir() if path.is_file()}
    assert files - {"README.md"} == {"report.md", "result.json"}


@pytest.mark.parametrize("name", ["report.md", "run-1.svg"])
def test_without_digests_a_file_that_may_have_changed_is_kept(name):
    save_without_digests("simulate", plot_format="svg")
    edited = Path("out", name).read_bytes().replace(b"a", b"b", 1)
    Path("out", name).write_bytes(edited)
    edit_result(lambda _: None)
    save("derive")
    kept = {x.name: x.read_bytes() for x in Path("out").glob("earlier-report-*/*")}
    assert (set(kept), kept[name]) == ({name, "result.json"}, edited)


def test_without_digests_a_result_that_was_edited_later_is_kept():
    save_without_digests("simulate")
    edit_result(lambda stored: stored["runs"][0]["training"].update(seed=77))
    later = Path("out/result.json").stat().st_mtime + 60
    os.utime("out/result.json", (later, later))
    save("derive")
    (kept,) = Path("out").glob("earlier-report-*/result.json")
    assert verify.load_result(kept)["runs"][0]["training"]["seed"] == 77


def test_a_list_of_files_reaches_only_the_reports_own(tmp_path):
    save_without_digests("data")
    names = ["train.csv", "run-1.png", "../above.csv", str(tmp_path / "absolute.csv")]
    for name in names:
        Path("out", name).write_text("mine")
    edit_result(lambda stored: stored["files"].extend([*names, 3, "."]))
    save("derive")
    assert [Path("out", name).read_text() for name in names] == ["mine"] * 4


@pytest.mark.parametrize("name", ["report.md", "trajectory.csv", "run-1.svg"])
def test_without_digests_a_later_change_is_seen(name, refused):
    save_without_digests("simulate", plot_format="svg")
    path, later = Path("out", name), Path("out/result.json").stat().st_mtime + 60
    os.utime(path, (later, later))
    written = path.read_bytes()
    path.write_bytes(written.replace(b"a", b"b", 1))
    os.utime(path, (later, later))
    assert f"{name} has changed" in refused("derive u --out out")
    path.write_bytes(written)
    os.utime(path, (later, later))
    save("derive")


def test_without_digests_an_added_note_is_seen_at_any_age(refused):
    save_without_digests("data")
    with open("out/report.md", "a") as file:
        file.write("- mine\n")
    assert "report.md has changed" in refused("derive u --out out")


@pytest.mark.parametrize("folder", EARLIER, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_name_is_foreseen(folder):
    result = verify.load_result(folder)
    document, blocks = document_of(result), list(walk(report_pages.report(document_of(result))))
    pattern = possible_names(
        result["kind"].replace("check", "loss"),
        "png",
        items=[item.id for item in getattr(document, "items", ())],
        datasets=getattr(document, "datasets", ()),
    )
    names = [f"{block.name}.md" for block in blocks if isinstance(block, Page)]
    names += [f"{block.name}.png" for block in blocks if isinstance(block, Picture)]
    assert all(map(pattern.fullmatch, [*names, *data_files(document)]))
    assert not any(map(pattern.fullmatch, ["notes.md", "train.csv", "run-1-notes.png"]))


@pytest.mark.parametrize("failing", range(5))
def test_a_failed_move_is_undone(failing, monkeypatch):
    save("data")
    result, before = verify.load_result(STORED / "paper"), tree()
    replace, calls = Path.replace, iter(range(100))

    def move(source, target):
        if next(calls) == failing:
            raise OSError(5, "Input/output error")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(verify.InputError, match="Input/output error"):
        result.save("out", plot_format="svg")
    assert tree() == before


def test_an_interrupt_waits_for_the_last_move(monkeypatch, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    save("data")
    replace = Path.replace

    def move(source, target):
        signal.raise_signal(signal.SIGINT)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", move)
    with pytest.raises(KeyboardInterrupt):
        save("derive")
    assert verify.load_result("out") == verify.load_result(STORED / "derive")
    assert sorted(os.listdir("out")) == ["report.md", "result.json"]


@pytest.mark.parametrize("text", ['{"key": "a", "record": 1}\n', "mine"])
def test_another_programs_journal_is_not_added_to(text):
    Path("out/journal.jsonl").write_text(text)
    before = tree()
    with pytest.raises(verify.InputError, match="not the journal of a sweep"):
        verify.sweep("u", count=1, journal="out")
    assert tree() == before
