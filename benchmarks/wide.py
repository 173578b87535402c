"""Every command, and each family of rule and model, beside the plain script for the same answer.

Each is timed on a small input and a large one, as a whole process and in a warm one. Where no
script can give the answer, the peer is our own check with `gd`.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import plain
from sizes import HERE, mnist_digits, of_classes, small_digits
from threadpoolctl import threadpool_limits
from timing import ONE_THREAD, VERIFY, process, race, rounded

import verify

HEADER = "| Work; peer | Input | Shell: ours | Peer | Ratio | Python: ours | Peer | Ratio |"
FUNCTIONS = {"loss": "check_loss", "data": "describe_data", "log": "check_log"}
FUNCTIONS |= {"paper": "check_paper", "proof": "check_proof", "tail": "check_tail"}
STEPPED = {
    "heavy_ball": {"optimizer": "heavy-ball"},
    "sgd": {"optimizer": "sgd", "batch": plain.BATCH, "order": "cyclic"},
    "adam": {"optimizer": "adam"},
    "adagrad": {"optimizer": "adagrad"},
    "mirror": {"optimizer": "mirror", "norm": "l1.5"},
    "sam": {"optimizer": "sam"},
    "normalized": {"optimizer": "w = w - eta*grad/norm(grad)"},
    "diagonal": {"model": "diagonal"},
    "two_layers": {"model": "a @ (W @ x)", "start": "start.npz"},
    "relu": {"model": "a @ relu(W @ x)", "start": "start.npz"},
}
CHECKED = [
    *({"optimizer": name} for name in ("heavy-ball", "adam", "adagrad", "mirror", "sam")),
    *({"optimizer": name} for name in ("ngd", "sign", "newton", "path")),
    {"optimizer": "sgd", "batch": plain.BATCH},
    {"depth": 2},
    {"model": "diagonal"},
    {"norm": "linf"},
]


@dataclass(frozen=True)
class Call:
    """One of ours, which can be made from the shell or from Python."""

    command: str
    arguments: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)

    def in_shell(self) -> None:
        flags = [(f"--{k.replace('_', '-')}", v) for k, v in self.options.items()]
        words = [str(word) for flag in flags for word in flag if word is not True]
        out = (
            ()
            if self.command in ("derive", "data", "proof")
            else ("--out", tempfile.mkdtemp(dir="."))
        )
        process(VERIFY, self.command, *self.arguments, *words, *out, folder=".", undecided=True)

    def in_python(self) -> Any:
        if self.command == "report":
            return verify.load_result(*self.arguments).save(tempfile.mkdtemp(dir="."))
        function = getattr(verify, FUNCTIONS.get(self.command, self.command))
        return function(*self.arguments, **self.options)


@dataclass(frozen=True)
class Script:
    name: str
    file: str
    steps: int = 1

    def in_shell(self) -> None:
        words = sys.executable, str(HERE / "plain.py"), self.name, self.file, str(self.steps)
        process(*ONE_THREAD, *words, folder=".")

    def in_python(self) -> Any:
        with threadpool_limits(1):
            return plain.answer(self.name, self.file, self.steps)


def line(
    work: str, size: str, ours: Call, peer: Call | Script, read: Callable[[Any], Any] | None = None
) -> str:
    """`read` takes the peer's answer from our result. They must agree to 1e-3 of its length."""
    found: dict[str, Any] = {}
    warm = (
        lambda: found.update(ours=ours.in_python()),
        lambda: found.update(peer=peer.in_python()),
    )
    cells = [work, size]
    for times in (race(ours.in_shell, peer.in_shell, 1), race(*warm, 1)):
        cells += [*(f"{rounded(each, 2)} s" for each in times), rounded(times[0] / times[1], 2)]
    if read and np.linalg.norm(
        np.array(read(found["ours"]), float) - found["peer"]
    ) > 1e-3 * np.linalg.norm(found["peer"]):
        raise SystemExit(f"{work}, on {size}: the two answers differ")
    return f"| {' | '.join(cells)} |"


def _last(result: Any) -> Any:
    final = result["runs"][0]["final"]
    parameters = final.get("parameters") or {}
    return parameters.get("a") or parameters.get("u") or final["w"]


def _named(options: dict[str, Any]) -> str:
    return " ".join(f"--{k} {v}" for k, v in options.items() if k != "start")


def _inputs(large: np.ndarray) -> Iterator[tuple[str, str]]:
    """Two cultivars of wine, standardized; and a large table, scaled to at most 1."""
    wine = of_classes(
        np.loadtxt(HERE.parent / "tests/data/wine.csv", delimiter=",", skiprows=1), 1, 2
    )
    wine[:, :-1] = (wine[:, :-1] - wine[:, :-1].mean(axis=0)) / wine[:, :-1].std(axis=0)
    large = np.column_stack([large[:, :-1] / large.max(), large[:, -1]])
    for table in (wine, large):
        np.savetxt("data.csv", table, "%.3g", ",")
        np.savez("start.npz", **plain.start(plain.WIDTH, table.shape[1] - 1))
        yield "data.csv", f"{len(table):,} × {table.shape[1] - 1}"


def _in_a_folder(lines: Callable[[], Iterator[str]]) -> Callable[[], Iterator[str]]:
    def run() -> Iterator[str]:
        yield f"\n{HEADER}\n{'|---' * 8}|"
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            verify.check_loss("logistic", data="generic", optimizer="adam").figures()  # warm up
            yield from lines()

    run.__name__ = lines.__name__
    return run


@_in_a_folder
def stepping() -> Iterator[str]:
    sizes = zip(_inputs(of_classes(mnist_digits(), 2, 7)), (100_000, 5000), strict=True)
    for (file, size), steps in sizes:
        common = {"loss": "logistic", "data": file}
        for name, own in STEPPED.items():
            ours = Call("simulate", (), {**common, **own, "step": plain.STEP, "until": steps})
            work = f"`simulate {_named(own)}`, {steps:,} steps; a NumPy loop"
            yield line(work, size, ours, Script(name, file, steps), _last)
        for name, until, peer in (("newton", 10, "a NumPy loop"), ("path", 1000, "SciPy's L-BFGS")):
            ours = Call("simulate", (), {**common, "optimizer": name, "until": until})
            work = f"`simulate --optimizer {name} --until {until}`; {peer}"
            yield line(work, size, ours, Script(name, file, until), _last)


@_in_a_folder
def checking() -> Iterator[str]:
    for file, size in _inputs(of_classes(small_digits(), 1, 7)):
        base = Call("loss", ("logistic",), {"data": file})
        for own in CHECKED:
            ours = Call("loss", ("logistic",), {"data": file, **own})
            yield line(f"`loss {_named(own)}`; with `gd`", size, ours, base)


@_in_a_folder
def other_commands() -> Iterator[str]:
    sizes = zip(_inputs(of_classes(mnist_digits(), 2, 7)), (100_000, 5000), strict=True)
    for (file, size), steps in sizes:
        on, check = {"data": file}, partial(Script, "check", file)
        ours, peer = Call("data", (file,)), Script("margin", file)
        yield line("`data`; SciPy's NNLS", size, ours, peer, lambda x: [x["data"]["gamma"]])
        yield line("`loss`; the script", size, Call("loss", ("logistic",), on), check())
        ours = Call("compare", ("logistic", "exp"), on)
        yield line("`compare`, two losses; the script twice", size, ours, check(2))
        np.savetxt(
            "log.csv", plain.replay(file, steps), "%.9g", ",", header="step,loss", comments=""
        )
        ours = Call("log", ("log.csv",), {**on, "loss": "logistic", "step": plain.STEP})
        work = f"`log`, {steps:,} steps; a NumPy loop, and the script for what comes next"
        yield line(work, size, ours, Script("replay_and_check", file, steps))
        verify.check_loss("logistic", **on).save(stored := tempfile.mkdtemp(dir="."))
        peer = Script("plot", os.path.join(stored, "trajectory.csv"))
        yield line("`report`; one plot", size, Call("report", (stored,)), peer)
    for tail in ("u**3", "u**2*log(u) + sqrt(u)"):
        work = "`derive`; SymPy's `limit`, to check a guess"
        yield line(work, f"`{tail}`", Call("derive", (tail,)), Script("growth", tail))
    for count in (2, 20):
        Path("few.csv").write_text("1,0.2,1\n0.1,1.5,1\n-2,-1,0\n-1,-3,0\n")
        ours, peer = Call("sweep", ("u",), {"count": count}), Script("check", "few.csv", count)
        yield line("`sweep`; the script on each", f"{count} datasets", ours, peer)
    for data in ({"data": "generic"}, {"data": "iris", "classes": "setosa,versicolor"}):
        base, name = Call("loss", ("logistic",), data), data["data"]
        proved = Call("loss", ("logistic",), {**data, "prove": True})
        yield line("`loss --prove`; without", name, proved, base)
        proved.in_python().save(stored := tempfile.mkdtemp(dir="."))
        yield line("`proof`; the check without `--prove`", name, Call("proof", (stored,)), base)
    for item in ("H.1", "figure-1"):
        yield line("`paper`; `tail`", item, Call("paper", (item,)), Call("tail", ("u**2",)))


BENCHMARKS = (stepping, checking, other_commands)
