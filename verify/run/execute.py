"""One run: simulate, get the digits asked for, judge, and go on if that would help."""

import math
import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from decimal import Decimal
from fractions import Fraction
from functools import partial

import numpy as np
import sympy
from flint import arb

from asymptotics.data.dataset import Dataset
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U
from asymptotics.numerics.precision import Array, precision
from asymptotics.predict.claims.base import Claim
from asymptotics.predict.derivation import Derivation
from asymptotics.predict.references.geometry import solve_geometry
from asymptotics.predict.sample import Sample
from asymptotics.predict.setting import Setting
from asymptotics.problem.numeric.tail import NumericTail
from asymptotics.problem.training import Horizon, Training
from asymptotics.simulate.base import Simulation
from asymptotics.simulate.collocation.defaults import network_of, random_start
from verify.judge import ClaimEvaluator, Finding, judge
from verify.measure.digits import digits_of, is_resolved
from verify.measure.observables import observe
from verify.run.plan import FEW_DIGITS, Plan
from verify.schema.verdicts import Verdict, worst

MOST_RERUNS = 2
SPARE_DIGITS = 12
"""Added for a rerun when there is no telling how many digits are missing."""
WAVY_HORIZON = Horizon(Decimal("2e3"), logarithmic=True, max_norm=2e3)
WAVY_LIMIT = Horizon(Decimal("1e4"), logarithmic=True, max_norm=1e4)
"""The simulator has to follow each wave of a tail, so there the work grows with the norm."""
DUAL_NORM = {"l1": np.inf, "l2": 2, "linf": 1}


@dataclass
class Track:
    """A simulation and what has been seen of it."""

    simulation: Simulation
    setting: Setting
    samples: list[Sample] = field(default_factory=list)
    forks: list[Simulation] = field(default_factory=list)
    """The simulation as it stood at each sample, if a target gap is to be looked for."""
    horizon: Horizon | None = None
    """The last horizon that was reached."""


@dataclass(frozen=True)
class Outcome:
    track: Track
    findings: Sequence[Finding]
    digits: int
    """As asked."""
    scale: Fraction
    """The factor by which the rows were rescaled."""
    timed_out: bool

    @property
    def verdict(self) -> Verdict:
        verdicts = [finding.verdict for finding in self.findings]
        return worst([*verdicts, Verdict.INCONCLUSIVE] if self.timed_out else verdicts)


class Experiment:
    """Building one checks the input, so that a bad dataset is refused before any run starts."""

    def __init__(self, tail: NumericTail, derivation: Derivation, dataset: Dataset, plan: Plan):
        self.plan, self.training = plan, plan.training_on(dataset)
        self.scale = (
            _unit_scale(dataset, self.training) if plan.optimizer.unit_rows else Fraction(1)
        )
        dataset = dataset if self.scale == 1 else dataset.scaled(self.scale)
        layers: tuple[Array, ...] = ()
        if self.training.depth > 1:
            start = random_start(dataset, self.training)
            layers = tuple(network_of(dataset, self.training).layers(start))
        geometry = solve_geometry(dataset)
        self.setting = Setting(tail, derivation, dataset, geometry, self.training, layers)
        self._deadline, self._reruns = math.inf, 0
        wavy = self.setting.fixed_step and _has_waves(tail)
        self._horizon = plan.horizon or (WAVY_HORIZON if wavy else plan.optimizer.horizon)
        self._limit = WAVY_LIMIT if wavy else None
        if wavy and plan.digits is None:
            self.training = replace(self.training, digits=FEW_DIGITS)

    def simulate(self) -> Outcome:
        """Run to the horizon, and judge nothing."""
        self._deadline, self._reruns = time.monotonic() + self.plan.timeout, 0
        track = self._begin(self.training.digits)
        if self._advance(track, self._horizon):
            track = self._sharpened(track)
        return Outcome(track, (), self.training.digits, self.scale, track.horizon is None)

    def check(self, claims: Sequence[Claim] = (), *, alone: bool = False) -> Outcome:
        """Run, and judge these claims, after every built-in one that applies unless `alone`."""
        judged = partial(self._judge, claims=claims, alone=alone)
        outcome = self.simulate()
        track = outcome.track
        findings = judged(track)
        while not outcome.timed_out and (better := self._improved(track, findings)) is not None:
            track = better
            findings = judged(track)
        if track is not outcome.track or self.plan.horizon is None:
            sharp = track if outcome.timed_out else self._sharpened(track)
            track, findings = sharp, findings if sharp is track else judged(sharp)
        return replace(outcome, track=track, findings=findings)

    def _judge(self, track: Track, claims: Sequence[Claim], alone: bool) -> list[Finding]:
        if not track.samples:
            return []
        if alone:
            evaluator = ClaimEvaluator(track.setting, track.samples, self.plan.tolerance)
            return [evaluator.finding(claim) for claim in claims]
        return judge(track.setting, track.samples, claims, self.plan.tolerance)

    def _begin(self, digits: int) -> Track:
        setting = self.setting
        training = replace(self.training, digits=digits)
        simulation = self.plan.optimizer.begin(setting.tail, setting.dataset, training)
        return Track(simulation, replace(setting, training=simulation.training))

    def _advance(self, track: Track, horizon: Horizon) -> bool:
        """Whether the horizon was reached in time."""
        with precision(64):
            goal = horizon.log_t()
        for checkpoint in track.simulation.advance(horizon):
            if checkpoint is not None:
                track.samples.append(observe(checkpoint, track.setting))
                if self.plan.target_gap is not None and self.plan.optimizer.bridged:
                    track.forks.append(copy(track.simulation))
                self.plan.progress(self.setting.dataset.name, self._share(checkpoint.log_t, goal))
            if time.monotonic() > self._deadline:
                return False
        track.horizon = horizon
        return True

    def _share(self, log_t: arb, goal: arb) -> float:
        now, end = max(float(log_t), 0), max(float(goal), 1e-9)
        if self.plan.optimizer.bridged:  # the work grows like log log t, not like t
            return math.log1p(now) / math.log1p(end)
        return math.exp(min(now - end, 0))

    def _sharpened(self, track: Track) -> Track:
        """The track itself if it ends with the digits asked for, or else a more exact one."""
        while True:
            last, wanted = track.samples[-1], self.training.digits
            missing = wanted - digits_of(last)
            # A gap that shows no digit may be zero, so it gets one more try, and only if cheap.
            hidden = not (is_resolved(last.margin_gap) and is_resolved(last.angle))
            if hidden and not self._reruns and wanted > 8:
                missing = max(missing, SPARE_DIGITS)
            if missing <= 0 or (better := self._rerun(track, missing + 1)) is None:
                return track
            track = better

    def _rerun(self, track: Track, more_digits: int) -> Track | None:
        if not self.plan.optimizer.bridged or self._reruns >= MOST_RERUNS or not track.horizon:
            return None
        self._reruns += 1
        again = self._begin(track.setting.training.digits + more_digits)
        return again if self._advance(again, track.horizon) else None

    def _improved(self, track: Track, findings: Sequence[Finding]) -> Track | None:
        """A longer or more exact track, if an inconclusive claim asks for one that can be had."""
        open_ = [finding for finding in findings if finding.verdict is Verdict.INCONCLUSIVE]
        if time.monotonic() > self._deadline:
            return None
        wishes = [finding.needs_log_t for finding in open_ if finding.needs_log_t is not None]
        if wishes and (horizon := self._extended(track, min(wishes))) is not None:
            self._advance(track, horizon)
            return track
        if any(finding.needs_digits for finding in open_):
            return self._rerun(track, SPARE_DIGITS)
        return None

    def _extended(self, track: Track, wish: float) -> Horizon | None:
        limit, last = self._limit or track.simulation.limit, track.samples[-1]
        with precision(64):
            now, furthest = float(last.log_t), float(limit.log_t())
        spent = now >= furthest * (1 - 1e-9) or last.norm.mid() >= (limit.max_norm or math.inf)
        if self.plan.horizon is not None or spent:
            return None
        # A simulation that can go very far gets there cheaply, so it takes long strides.
        log_t = max(wish, 10 * now if limit.logarithmic else 3 * now if furthest > 50 else now + 1)
        if log_t >= furthest:
            return limit
        value = Decimal(f"{log_t if limit.logarithmic else math.exp(log_t):.0e}")
        return replace(limit, value=value)


def _has_waves(tail: NumericTail) -> bool:
    """Whether f has a sine or cosine whose argument grows faster than log u."""
    waves = tail.tail.f.atoms(sympy.sin, sympy.cos) if tail.tail.f is not None else ()
    with precision(64):
        return any(abs(compile_expr(wave.args[0], U)(arb(10) ** 12)) > 1e3 for wave in waves)


def _unit_scale(dataset: Dataset, training: Training) -> Fraction:
    """A short fraction that brings every row's dual norm to at most 1."""
    longest = float(np.linalg.norm(dataset.floats, DUAL_NORM[training.norm], axis=1).max())
    if longest <= 1:
        return Fraction(1)
    bound = Fraction(f"{longest:.4g}")
    return 1 / (bound if bound >= longest else Fraction(f"{longest * 1.0006:.4g}"))
