"""Simulate until a trap closes, and put the proposal to the checker.

The checker's bound on the path never shrinks, so a late entry needs many digits. The path ends at
the first checkpoint at which a trap closes and ρ has all but stopped, and is run again with more
digits if its error turns out too large.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

import msgspec
from flint import arb, arb_mat

from asymptotics.numerics.precision import BITS_PER_DIGIT, balls, decimal, log2_size, precision
from asymptotics.numerics.roots import Bracket, find_root, to_bits
from asymptotics.predict.setting import Setting
from asymptotics.problem.training import MOST_DIGITS, Horizon
from asymptotics.prove.certificate import NotProved, Proof, ProposedTrap, Quantity, require
from asymptotics.prove.checker import check_after, entered
from asymptotics.prove.path import Arrival, follow
from asymptotics.prove.system import TrainingSystem, column, size
from asymptotics.prove.tail import total
from asymptotics.prove.trap import Region, Supports
from asymptotics.simulate.collocation.solver import Collocation
from asymptotics.simulate.collocation.state import System
from verify.proof.laws import read_laws
from verify.proof.pieces import path_of
from verify.proof.scope import exact_text, stated_problem

FIRST_DIGITS = 11
LATEST_ENTRY = Horizon(Decimal("1e30"), logarithmic=True)
LEAST_TOLERANCE = 1e-10
RHO_ACCURACY = 1e-7
"""Wanted of ρ, as a share of its length; and if that is near zero, its square, of the unit of w."""


def prove(
    setting: Setting, tolerances: Mapping[Quantity, float], pause: Callable[[], None]
) -> Proof:
    """A proof that the checker has accepted, or `NotProved`."""
    problem, digits, tolerance = stated_problem(setting), FIRST_DIGITS, min(tolerances.values())
    require(tolerance >= LEAST_TOLERANCE, f"proofs need a --tolerance from {LEAST_TOLERANCE:g}")
    with precision(64):
        kappa = arb(1) if setting.geometry.uniform else setting.geometry.kappa()
    extra = max(-log2_size(kappa), 0)
    while True:
        bits = 64 * math.ceil((4 * digits * BITS_PER_DIGIT + extra) / 64)
        with precision(bits):
            system = TrainingSystem(problem)
            search = _Search(setting, system, int(bits / BITS_PER_DIGIT) - 5)
            start = setting.problem.start
            run = Collocation(System(setting.problem.trained_with(digits=digits)), 0, start, start)
            run.legs = []
            wanted = search.first_entry(run, min(RHO_ACCURACY, tolerance / 1000), pause)
            path = path_of(run.legs, run.unit, system.discrete, digits, wanted / 1000)
            arrival = follow(system, path, pause)
            missing = float((arrival.error / wanted).log()) / math.log(10)
            if missing > 0 and digits < MOST_DIGITS:
                digits = min(digits + math.ceil(1.6 * missing) + 3, MOST_DIGITS)
                continue
            trap, region = search.trap(arrival)
            stages, laws = read_laws(region, trap.entry[1], tolerances)
            require(bool(laws), "the trap holds, but bounds none of the quantities")
            trap = msgspec.structs.replace(trap, stages=stages)
            proof = _within_limits(Proof(setting.dataset.name, problem, laws, bits, path, trap))
            check_after(system, arrival, proof)
            return proof


def _within_limits(proof: Proof) -> Proof:
    try:
        return msgspec.json.decode(msgspec.json.encode(proof), type=Proof)
    except msgspec.ValidationError as error:
        raise NotProved(f"it would pass a limit of certificates: {error}") from None


class _Search:
    """For a trap around the predicted limit. Numbers are written with `digits` digits."""

    def __init__(self, setting: Setting, system: TrainingSystem, digits: int) -> None:
        self._system, self._digits, self._unit = system, digits, setting.problem.unit
        self._w_hat = list(map(exact_text, setting.geometry.w_exact))
        self._w_tilde = [decimal(x, digits) for x in setting.geometry.w_tilde()]
        self._supports = Supports(system, self._w_hat, self._w_tilde)

    def first_entry(self, run: Collocation, accuracy: float, pause: Callable[[], None]) -> arb:
        """Advance the run until a trap closes, and give the error that its path may have."""
        failure = "there is no checkpoint"
        for checkpoint in run.advance(LATEST_ENTRY):
            pause()
            if checkpoint is None or not run.legs or not checkpoint.log_t > 2:
                continue
            w = column(balls(checkpoint.theta).tolist())
            rho = size((self._supports.off * w).entries()).max(accuracy * self._unit)
            try:
                slope = total(self._system.tail.slope, self._g(run.legs[-1].end, w))
                error = (1e-3 / (slope * self._supports.longest)).min(self._unit / 1000)
                error = error if self._supports.reach.is_zero() else error.min(accuracy * rho)
                _, region = self.trap(Arrival(run.legs[-1].end, w, 2 * error.upper()))
                require(region.drift < accuracy * rho, "ρ is still moving")
                return error.mid()
            except NotProved as reason:
                failure = str(reason)
        raise NotProved(f"no trap closes by log t = 1e30: {failure}")

    def trap(self, arrival: Arrival) -> tuple[ProposedTrap, Region]:
        """With the largest radius, of a few, for which one closes."""
        supports, g = self._supports, self._g(arrival.time, arrival.w)
        slack = (g * total(self._system.tail.slope, g) * supports.longest / supports.gamma).max(1)
        width = g / slack / 10**6
        digits = int(float((g / width).log()) / math.log(10)) + 3
        entry = [decimal(g - width, digits), decimal(g + width, digits)]
        rho = [decimal(x, 20) for x in (supports.off * arrival.w).entries()]
        failure = NotProved()
        for radius in self._radii():
            try:
                reach = self._rho_radius(arb(entry[0]), arb(radius), rho, arrival)
                trap = ProposedTrap(self._w_hat, self._w_tilde, entry, radius, rho, reach, [])
                return trap, entered(supports, arrival, trap)
            except NotProved as reason:
                failure = reason
        raise failure

    def _radii(self) -> Iterator[str]:
        """R·exp(−MR), the most that the trap can resist, peaks at R = 1/M."""
        return (decimal(share / self._supports.longest, 2) for share in (0.7, 0.25))

    def _rho_radius(self, g: arb, radius: arb, rho: list[str], arrival: Arrival) -> str:
        supports, centre = self._supports, self._system.vector(rho)
        stays = supports.reach.is_zero()
        actual = supports.off_start if stays else supports.off * arrival.w
        distance = size((actual - centre).entries()) + (0 if stays else arrival.error)
        if not stays:
            distance += Region(supports, g, radius, centre, 2 * distance + self._unit / 1000).drift
        return decimal(1.1 * distance, 2)

    def _g(self, time: arb, w: arb_mat) -> arb:
        """The g of this time, sought near that of w."""
        supports = self._supports
        near = ((supports.w_hat.transpose() * w)[0, 0] * supports.gamma**2).mid()
        require(near > 4, "the margins are still small")
        ends = Bracket((near * 0.8).mid(), (near * 1.25).mid())
        around = supports.log_t(ends.low) < time.log() < supports.log_t(ends.high)
        require(around, "the norm is not yet near g")
        late = find_root(lambda g: bool(supports.log_t(g) > time.log()), ends, adjust=to_bits(160))
        require(late.high.is_finite(), "g was not found")
        return late.high
