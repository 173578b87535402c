"""A run's digits against a reference: the same run in FLINT, or a closed form of the flow.

SymPy puts a closed form into the ODE, and the simulator must match it.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

import sympy
from flint import arb
from msgspec.structs import replace

from asymptotics.data.loading import load_dataset
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.parser import U
from asymptotics.numerics.precision import balls, decimal, precision
from asymptotics.predict.claim import Clause, Kind, number
from asymptotics.predict.sample import Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.problem.tail import read_tail
from asymptotics.problem.training import Horizon
from asymptotics.simulate.driver import Simulation
from verify.run.execute import Outcome
from verify.schema.verdicts import Verdict
from verify.studies.paper.evidence import Evidence, check
from verify.studies.paper.examine import law
from verify.studies.paper.item import Examination
from verify.studies.paper.run import Run

DIGITS = 30
_positive = partial(sympy.Symbol, positive=True)
T = _positive("t")
C1, C2 = CONSTANTS = sympy.symbols("C1 C2", positive=True)
A1, A2 = START = sympy.symbols("a1 a2", positive=True)
"""The entries of w(0)."""


@dataclass(frozen=True)
class ClosedForm:
    """The flow of a tail on a built-in dataset. Parameters are positive symbols."""

    tail: str
    data: str
    w: Sequence[sympy.Expr]
    """In `T` and `CONSTANTS`."""
    constants: Sequence[sympy.Expr]
    """In `START`."""

    def run(self, **values: str) -> Run:
        how: dict[str, Any] = {"optimizer": "flow", "digits": DIGITS, "arithmetic": "mpmath"}
        return Run(self.tail, self.data, values=(*values.items(),), **how)

    def matches(self, run: Run) -> Examination:
        """At every checkpoint, to the digits that the run asks for; then against FLINT's run."""
        judged = law(run, "closed form", partial(self._agreement, run), drawn=False)

        def examine(run: Run, outcome: Outcome) -> Evidence:
            (found,) = judged.examine(run, outcome).checks
            error = self._agreement(run, outcome.trajectory.setting).left.of
            _, reason, figures = _agreeing(outcome, map(error, outcome.trajectory.samples))
            in_flint = _against_flint(run, outcome).checks
            return Evidence([replace(found, reason=reason, figures=figures), *in_flint])

        return Examination(run, examine)

    def _agreement(self, run: Run, setting: Setting) -> Clause:
        given = dict(zip(START, map(sympy.Rational, setting.problem.start), strict=True))
        given |= {_positive(name): sympy.Rational(value) for name, value in run.values}
        constants = dict(zip(CONSTANTS, self.constants, strict=True))
        exact = [compile_expr(entry.subs(constants).subs(given), T) for entry in self.w]

        def error(sample: Sample) -> arb:
            with precision(sample.bits):
                t = sample.log_t.mid().exp()
                pairs = zip(sample.w, exact, strict=True)
                return max(abs(w.mid() / formula(t) - 1).upper() for w, formula in pairs)

        statement = f"relative error of the simulated w <= 1e-{run.digits}"
        latex = rf"\max_j |w_j^\mathrm{{simulated}}/w_j - 1| \le 10^{{-{run.digits}}}"
        bound = number(arb(f"1e-{run.digits}"))
        return Clause(Kind.EVERY_STEP, Side("w", "w", error), bound, statement, latex)

    def solves_ode(self) -> Evidence:
        residuals = self._residuals()
        if not any(residuals):
            found, reason = Verdict.CONFIRMED, "SymPy reduces dw/dt + ∇L(w) to 0"
        else:
            at_one = [r.subs(dict.fromkeys(r.free_symbols, 1)) for r in residuals]
            wrong = any(value.is_zero is False for value in at_one)
            found = Verdict.REFUTED if wrong else Verdict.INCONCLUSIVE
            reason = f"SymPy reduces dw/dt + ∇L(w) only to {residuals}"
        statement = ", ".join(f"w{j} = {entry}" for j, entry in enumerate(self.w, start=1))
        latex = r",\; ".join(f"w_{j} = {sympy.latex(w)}" for j, w in enumerate(self.w, start=1))
        label = f"f = {self.tail}"
        return Evidence([check(label, "closed form", statement, found, reason, latex=latex)])

    def _residuals(self) -> list[sympy.Expr]:
        """For all positive parameters and constants, and t > 1, so that log(t + C) is positive."""
        f = sympy.S(read_tail(self.tail).f)
        f = f.xreplace({symbol: _positive(symbol.name) for symbol in f.free_symbols - {U}})
        rows = sympy.Matrix(load_dataset(self.data).exact().tolist())
        rows = rows.applyfunc(lambda entry: sympy.Rational(str(entry)))
        w = sympy.Matrix(self.w).subs(T, T + 1)
        weights = (rows * w).applyfunc(lambda margin: sympy.exp(-f.subs(U, margin)))
        return [sympy.simplify(sympy.expand(entry)) for entry in w.diff(T) - rows.T * weights]


def agrees_with_flint(run: Run) -> Examination:
    """At every checkpoint, to the digits that the run asks for."""
    return Examination(run, _against_flint)


def _against_flint(run: Run, outcome: Outcome) -> Evidence:
    wanted = outcome.spec.problem.training.digits
    digits, reason, figures = _agreeing(outcome, _differences(outcome))
    statement = f"w in mpmath agrees with w in FLINT to {wanted} digits"
    found = Verdict.CONFIRMED if digits >= wanted else Verdict.REFUTED
    return Evidence([check(run.label, "measured", statement, found, reason, figures=figures)])


def _agreeing(outcome: Outcome, errors: Iterable[arb]) -> tuple[int, str, dict[str, str]]:
    """The digits that these relative errors leave, with the reason and the figures that say so."""
    samples, largest = outcome.trajectory.samples, max(errors)
    rounding = arb(2) ** -max(sample.bits for sample in samples)
    digits = math.floor(-float(largest.max(rounding).log()) / math.log(10))
    figures = {"digits": str(digits), "largest_error": decimal(largest, 2)}
    return digits, f"{digits} digits agree over {len(samples)} checkpoints", figures


def _differences(outcome: Outcome) -> Iterator[arb]:
    """The largest relative difference in an entry of w, at each checkpoint."""
    setting = outcome.trajectory.setting
    other = Simulation(setting.problem.trained_with(arithmetic="flint"), setting.rule)
    for sample in outcome.trajectory.samples:
        with precision(sample.bits + 64):
            log_t = sample.log_t.mid()
            if setting.rule.discrete:  # a horizon is rounded down to a whole step
                log_t += ((-log_t).exp() / 2).log1p()
            horizon = Horizon(Decimal(decimal(log_t, sample.bits // 3)), logarithmic=True)
        *_, last = filter(None, other.advance(horizon))
        with precision(sample.bits + 64):
            pairs = zip(sample.w, setting.model.predictor(balls(last.theta)), strict=True)
            largest = max(abs(ours.mid() / theirs - 1).mid() for ours, theirs in pairs)
        yield largest
