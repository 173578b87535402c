"""The state of a run, and keeping it in a file so that the run can go on after an interrupt."""

import hashlib
import math
import tempfile
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np

from asymptotics.data.readers.files import shown
from asymptotics.data.readers.table import unreadable_as
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

SUBFOLDER = "checkpoints"
RECIPE = 1
"""Raise it with any change to the networks or the training, so that older files are not used."""


@dataclass(frozen=True)
class RunState:
    """All that the rest of a run depends on: its random numbers come from the seed and `t`."""

    t: int = 0
    """The steps taken."""
    weights: Array = field(default_factory=lambda: np.empty(0))
    """Empty before the first step, and once the run has ended."""
    history: Array = field(default_factory=lambda: np.empty((0, 4)))
    """Rows of t, the log of the training loss, and the error and log loss on held-out images."""
    devices: tuple[str, ...] = ()
    ended: bool = False

    @property
    def diverged(self) -> bool:
        return self.ended and math.isnan(self.history[-1, 1])


@dataclass(frozen=True)
class Checkpoints:
    """A file of plain arrays for each run. Without a folder nothing is kept."""

    folder: Path | None
    key: str
    """All that the runs share: the images, the network and the schedule."""

    def load(self, run: object) -> RunState:
        file = self._file(run)
        if file is None or not file.exists():
            return RunState()
        advice = f"delete {shown(file)}, and its run will start again"
        with unreadable_as("checkpoint", advice), np.load(file, allow_pickle=False) as kept:
            if kept.zip.testzip():  # NumPy stops short of the checksum if a shape is damaged
                raise ValueError("a checksum fails")
            devices, ended = tuple(kept["devices"].tolist()), bool(kept["ended"])
            return RunState(int(kept["t"]), kept["weights"], kept["history"], devices, ended)

    def save(self, run: object, state: RunState) -> None:
        if (file := self._file(run)) is None:
            return
        arrays = {each.name: getattr(state, each.name) for each in fields(state)}
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".writing-", dir=file.parent) as aside:
                np.savez(Path(aside, file.name), **arrays)
                Path(aside, file.name).replace(file)
        except OSError as error:
            raise InputError(f"cannot write to {shown(file.parent)}: {error.strerror}") from None

    def _file(self, run: object) -> Path | None:
        name = hashlib.sha256(repr((RECIPE, self.key, run)).encode()).hexdigest()[:16]
        return self.folder and self.folder / SUBFOLDER / f"{name}.npz"
