"""Timing the product beside a peer, in one process or as whole commands."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.numerics.precision import Array, balls, precision
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.objectives import Objective
from asymptotics.problem.rules.default_step import with_defaults
from asymptotics.problem.rules.rule import rule_of
from asymptotics.problem.tail import read_tail
from asymptotics.problem.training import Horizon, Problem, Training
from asymptotics.simulate.driver import Simulation

VERIFY = str(Path(sys.executable).with_name("verify"))
# A process starts with its parent's peak memory on record, so a small parent stands in between.
LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))"""
ONE_THREAD = "/usr/bin/env", "OPENBLAS_NUM_THREADS=1"


def rounded(value: float, digits: int) -> str:
    return np.format_float_positional(value, digits, fractional=False, trim="-")


@dataclass(frozen=True)
class Row:
    HEADER = "| Work; peer | Ours | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|"

    work: str
    ours: float
    peer: float
    most: float
    """The target for ours over the peer's."""
    unit: str = "s"

    def __str__(self) -> str:
        ratio = self.ours / self.peer
        cells = [self.work, *(f"{rounded(x, 3)} {self.unit}" for x in (self.ours, self.peer))]
        cells += [f"{ratio:.3g}", f"{self.most:.3g}", "yes" if ratio <= self.most else "no"]
        return f"| {' | '.join(cells)} |"


def race(ours: Callable[[], Any], peer: Callable[[], Any], rounds: int) -> tuple[float, float]:
    def timed(work: Callable[[], Any]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    times = np.array([(timed(ours), timed(peer)) for _ in range(rounds)])
    return tuple(times.min(axis=0))


@cache
def compiled(f: str) -> NumericTail:
    return NumericTail(read_tail(f))


def train(
    f: str,
    dataset: Dataset,
    horizon: Horizon,
    optimizer: Any = "gd",
    skip: bool = True,
    **training: Any,
) -> Array:
    problem = Problem(Objective(compiled(f), dataset), Training(**training))
    rule = rule_of(optimizer).on(problem)
    *_, last = Simulation(with_defaults(problem, rule), rule, skip).advance(horizon)
    return last.theta


def until(log_t: str) -> Horizon:
    return Horizon(Decimal(log_t), logarithmic=True)


def agree(ours: Any, theirs: Any, digits: int) -> bool:
    with precision(200):
        pairs = zip(
            balls(ours),
            balls([x if isinstance(x, arb) else Decimal(str(x)) for x in theirs]),
            strict=True,
        )
        return all(abs(a - b) <= abs(a) * 10.0**-digits for a, b in pairs)


def duel(
    work: str,
    ours: Callable[[], Any],
    peer: Callable[[], Any],
    digits: int,
    most: float,
    rounds: int = 2,
) -> Row:
    if not agree(ours(), peer(), digits):
        raise SystemExit(f"{work}: the two answers differ within {digits} digits")
    return Row(work, *race(ours, peer, rounds), most)


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def process(*command: str, folder: str | None = None, undecided: bool = False) -> Cost:
    """Run a command, by default in an empty folder. It must exit 0, or be allowed 3."""
    with tempfile.TemporaryDirectory() as empty:
        launch, start = [sys.executable, "-S", "-c", LAUNCHER, *command], time.perf_counter()
        done = subprocess.run(launch, cwd=folder or empty, stdout=subprocess.PIPE, text=True)
        if not (undecided and done.returncode == 3):
            done.check_returncode()
        output, _, peak = done.stdout.rstrip().rpartition("\n")
        return Cost(time.perf_counter() - start, int(peak) / 1024, output)
