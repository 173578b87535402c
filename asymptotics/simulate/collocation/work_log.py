"""How a run was carried out, in the sentences of its report."""

from dataclasses import dataclass

from flint import arb

from asymptotics.numerics.arithmetic import Arithmetic, Float64, Mpmath
from asymptotics.numerics.precision import decimal
from asymptotics.simulate.collocation.frame import TimeSpan


@dataclass
class WorkLog:
    steps: int = 0
    stretches: int = 0
    rejected: int = 0
    kinks: int = 0
    bridged_from: arb | None = None
    flowing_from: arb | None = None
    floats_until: arb | None = None
    holds: tuple[tuple[arb, int], ...] = ()
    """When a part of w was held, and its dimension."""

    def crossed(self, span: TimeSpan, bits: int) -> None:
        self.stretches += 1
        if span.step is None:
            return
        if self.bridged_from is None:
            self.bridged_from = span.start
        if self.flowing_from is None or span.feels_steps(bits):
            self.flowing_from = None if span.feels_steps(bits) else span.start

    def sentences(self, number: Arithmetic) -> list[str]:
        notes = [f"Steps really taken: {self.steps:,}."] if self.steps else []
        if self.bridged_from is not None:
            step = decimal(self.bridged_from, 12)
            notes.append(f"The modified equation took over at step {step}.")
        if self.flowing_from is not None:
            log_t = decimal(self.flowing_from.max(1).log(), 4)
            notes.append(f"From log t = {log_t} the steps match their flow to working precision.")
        if self.stretches:
            notes.append(
                f"Stretches of log time: {self.stretches} crossed by Radau collocation, "
                f"{self.rejected} rejected, {self.kinks} cut short at a kink."
            )
        notes += [
            f"From log t = {decimal(time.log(), 4)}, w had come to rest in {rank} of its "
            "dimensions, to within the digits asked for, and was held there."
            for time, rank in self.holds
        ]
        arithmetic = "float64" if isinstance(number, Float64) else f"up to {number.bits} bits"
        arithmetic = ("mpmath, " if isinstance(number, Mpmath) else "") + arithmetic
        if self.floats_until is not None:
            log_t = decimal(self.floats_until.log(), 4)
            arithmetic = f"float64 until log t = {log_t}, then {arithmetic}"
        return [*notes, f"Arithmetic: {arithmetic}."]
