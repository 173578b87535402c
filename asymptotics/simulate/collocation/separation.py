"""When to give up a model that has not separated its data, and a run that rounding has decided."""

from dataclasses import dataclass

import numpy as np
from flint import arb

from asymptotics.errors import SolverFailure
from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.precision import decimal
from asymptotics.simulate.collocation.state import LocalAnalysis, State
from asymptotics.simulate.limits import LARGEST_THETA

AT_REST = 1e-7
"""The change in a move, of the least margin and of the log of the rows' total weight."""
PATIENCE = 1e7
"""The least time, in units of that in which the start changes. A small start of degree L > 2 gets
more, since it takes ‖θ₀‖^(2−L) to leave zero."""
FEWEST_REAL_STEPS, PROGRESS = 3000, 1e-3
"""Real steps are given up after so many, if their last three quarters have brought neither the
least margin nor the total weight this much beyond its best."""
VANISHED = 1e-5
"""‖θ‖ over its largest value so far."""
PARTED = 0.05
"""The shadow's distance over ‖θ‖. Beyond it the two may meet again at a limit that is wrong."""


@dataclass
class Watch:
    """Over a model that is not linear. It is given each state in turn."""

    unit: arb
    """Of time."""
    is_separated: bool = False
    _last: tuple[arb, float, float] | None = None
    _largest: arb | None = None
    _delay: arb | None = None
    _best: tuple[float, float] = (np.inf, np.inf)
    _steps_to_best: int = 0

    def is_in_range(self, state: State) -> bool:
        """False if the run diverges."""
        self._largest = (norm := length(state.theta)).max(self._largest or 0)
        if norm < VANISHED * self._largest and not self.is_separated:
            raise _unseparated(state, "the parameters have shrunk to zero")
        return self.is_separated or norm < LARGEST_THETA

    def check(self, local: LocalAnalysis, real_steps: int) -> None:
        state, system = local.state, local.system
        self.is_separated = local.is_separated
        if self.is_separated:
            if local.has_grown and length(state.shadow - state.theta) > PARTED * local.norm:
                raise SolverFailure(
                    f"near {_when(state)} rounding errors decide where the run goes, as at a "
                    "saddle; more --digits go further"
                )
            return
        self._delay = self._delay or (system.unit / local.norm).max(1) ** max(system.degree - 2, 0)
        total = float(np.logaddexp.reduce(-floats(local.f)))
        last, self._last = self._last, (state.time, total, float(local.margins.min()))
        now = total, -self._last[2]
        if any(a < b - PROGRESS * abs(a) for a, b in zip(now, self._best, strict=True)):
            self._best = min(now[0], self._best[0]), min(now[1], self._best[1])
            self._steps_to_best = real_steps
        is_late = last is not None and state.time > (PATIENCE * self.unit * self._delay).max(
            last[0]
        )
        if is_late and last and np.allclose(last[1:], self._last[1:], AT_REST, AT_REST):
            raise _unseparated(state, "the margins have come to rest")
        if real_steps > max(FEWEST_REAL_STEPS, 4 * self._steps_to_best):
            raise _unseparated(state, "its steps make no progress")


def _when(state: State) -> str:
    return f"log t = {decimal(state.time.log(), 4)}" if state.time > 0 else "the start"


def _unseparated(state: State, how: str) -> SolverFailure:
    return SolverFailure(f"the model has not separated the data by {_when(state)}, and {how}")
