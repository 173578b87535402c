"""Numba's cache is used until any file that may be compiled in has changed."""

import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import asymptotics

pytestmark = pytest.mark.slow

COMPILED = "from asymptotics.numerics.jit import compiled\n"
CALLER = "from asymptotics.callee import inner\n@compiled()\ndef outer():\n    return inner()\n"
CALLEE = "from asymptotics.constant import N\n@compiled()\ndef inner():\n    return {} * N\n"
SHOW = "from asymptotics.caller import outer; print(outer(), len(outer.stats.cache_hits))"


def test_a_change_to_a_callee_or_a_constant_is_compiled(tmp_path):
    package, source = tmp_path / "asymptotics", Path(asymptotics.__file__).parent
    (package / "numerics").mkdir(parents=True)
    for name in ("__init__.py", "sources.py", "numerics/jit.py"):
        shutil.copy(source / name, package / name)
    (package / "caller.py").write_text(COMPILED + CALLER)

    def value_and_hits(factor, constant):
        (package / "callee.py").write_text(COMPILED + CALLEE.format(factor))
        (package / "constant.py").write_text(f"N = {constant}\n")
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", SHOW]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert value_and_hits(2, 3) == ["6", "0"]
    assert value_and_hits(2, 3) == ["6", "1"]
    assert value_and_hits(5, 3) == ["15", "0"]
    assert value_and_hits(5, 7) == ["35", "0"]
    for index in package.glob("__pycache__/*.nbi"):  # as if it named a class of an older release
        version = pickle.loads(index.read_bytes())
        index.write_bytes(pickle.dumps(version) + b"casymptotics.gone\nPanels\n.")
    assert value_and_hits(5, 7) == ["35", "0"]
