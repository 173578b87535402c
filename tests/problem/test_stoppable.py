import os
import signal
import subprocess
import sys

import pytest

from asymptotics.numerics.worker import OutOfTime, run_stoppable

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the kernel enforces this")


@pytest.mark.parametrize("fork", [True, False])
def test_results_exceptions_and_deadlines(fork, monkeypatch):
    if not fork:
        monkeypatch.delattr(os, "fork", raising=False)
    assert run_stoppable(bytes, 10**6, seconds=60) == bytes(10**6)
    with pytest.raises(ZeroDivisionError):
        run_stoppable(divmod, 1, 0, seconds=60)
    with pytest.raises(OutOfTime):
        run_stoppable(pow, 9, 9**9, seconds=0.2)


@linux_only
def test_memory_is_capped():
    with pytest.raises(OutOfTime, match="memory"):
        run_stoppable(bytearray, 2**30, seconds=60)


@linux_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_the_child_ends_with_its_parent(ending):
    script = """
import signal, time
from asymptotics.numerics.worker import run_stoppable
signal.signal(signal.SIGINT, signal.default_int_handler)
run_stoppable(lambda: (time.sleep(0.2), print(flush=True), time.sleep(60)), seconds=60)
"""
    parent = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE)
    assert parent.stdout.readline() == b"\n"
    parent.send_signal(getattr(signal, ending))
    assert parent.communicate(timeout=30)[0] == b""  # the pipe closes only once both are gone
