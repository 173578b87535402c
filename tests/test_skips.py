"""With --forbid-skips, as in CI, a missing optional dependency fails the run."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPS = {
    "module": "pytest.importorskip('no_such_module')\ndef test(): pass",
    "body": "def test(): pytest.importorskip('no_such_module')",
    "marker": "@pytest.mark.skipif(True, reason='absent')\ndef test(): pass",
}


@pytest.mark.slow
@pytest.mark.parametrize("skip", SKIPS)
@pytest.mark.parametrize(("options", "fails"), [([], False), (["--forbid-skips"], True)])
def test_a_skip_fails_only_if_forbidden(tmp_path, monkeypatch, skip, options, fails):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_a.py").write_text(f"import pytest\n{SKIPS[skip]}\n")
    (tmp_path / "test_b.py").write_text("def test(): pass\n")
    command = [sys.executable, "-m", "pytest", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode != 0, "--forbid-skips: " in done.stdout) == (fails, fails)
