"""A reader that has gone away changes neither the exit status nor the report."""

import os
import subprocess
import sys

import pytest

import verify


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "closed", "status"),
    [
        (["--help"], "stdout", 0),
        (["derive", "u"], "stdout", 0),
        (["derive", "--loss", "hinge", "--json"], "stdout", 4),
        (["derive", "u+"], "stderr", 2),
    ],
)
def test_the_status_is_the_commands_own(arguments, closed, status, tmp_path):
    writes_report = status != 2 and arguments != ["--help"]
    command = [sys.executable, "-m", "verify", *arguments, *["--out", tmp_path] * writes_report]
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    done = subprocess.run(command, check=False, **streams)
    os.close(writer)
    assert done.returncode == status
    assert not done.stdout
    assert not done.stderr
    if writes_report:
        assert verify.load_result(tmp_path)["tail"]["class"]
        assert (tmp_path / "report.md").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_process_of_its_own_draws_the_same_picture(tmp_path):
    words = ["tail", "u", "--data", "two-point", "--panels", "--out", tmp_path / "shell"]
    subprocess.run([sys.executable, "-m", "verify", *words], check=True, capture_output=True)
    verify.load_result(tmp_path / "shell").save(tmp_path / "python", panels=True)
    shell, python = (
        {file.name: file.read_bytes() for file in (tmp_path / name).glob("*.png")}
        for name in ("shell", "python")
    )
    assert len(shell) > 1 and shell == python
