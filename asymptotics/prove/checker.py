"""Whether a proof holds. Each function returns if its part does, and raises `NotProved` if not."""

from collections.abc import Callable

from flint import arb, fmpq

from asymptotics.errors import InputError
from asymptotics.numerics.precision import precision
from asymptotics.prove.certificate import NotProved, Proof, ProposedTrap, StatedLaw, require
from asymptotics.prove.path import Arrival, follow
from asymptotics.prove.system import TrainingSystem, size
from asymptotics.prove.tail import exact, total
from asymptotics.prove.terms import Tracked
from asymptotics.prove.trap import Region, Supports


def check(proof: Proof, pause: Callable[[], None] = lambda: None) -> None:
    with precision(proof.bits):
        try:
            system = TrainingSystem(proof.problem)
        except InputError as error:
            raise NotProved(f"a coefficient of f cannot be read: {error}") from None
        check_after(system, follow(system, proof.path, pause), proof)


def check_after(system: TrainingSystem, arrival: Arrival, proof: Proof) -> None:
    """All that comes after the path."""
    region = entered(Supports(system, proof.trap.w_hat, proof.trap.w_tilde), arrival, proof.trap)
    system.tail.require_convex_until(region.since)
    now, stages = arb(proof.trap.entry[1]), []
    for later in map(arb, proof.trap.stages):
        stages.append(region := region.narrowed(now, later))
        now = later
    for law in proof.laws:
        require(law.stage < len(stages), "a law names a stage that is not there")
        _check_law(law, stages[law.stage])


def entered(supports: Supports, arrival: Arrival, trap: ProposedTrap) -> Region:
    """Lemma 6: the iterate is inside the trap when the path ends, and never reaches its edge."""
    system, (low, high) = supports.system, map(arb, trap.entry)
    in_time = low < high and supports.log_t(low) < arrival.time.log() < supports.log_t(high)
    require(in_time, "the path does not end within the trap's entry")
    radius, rho, rho_radius = arb(trap.radius), system.vector(trap.rho), arb(trap.rho_radius)
    g = low.union(high)
    slope = total(system.tail.slope, g)
    y = (supports.onto * arrival.w - supports.w_hat * g) * slope
    distance = size((y - supports.w_tilde).entries()) + arrival.error * slope.abs_upper()
    require(distance < radius, "the path ends outside the trap")
    if supports.reach.is_zero():  # no gradient can move ρ
        stated = size((supports.off_start - rho).entries()) <= rho_radius
        region = Region(supports, low, radius, supports.off_start, arb(0))
    else:
        region = Region(supports, low, radius, rho, rho_radius)
        distance = size((supports.off * arrival.w - rho).entries()) + arrival.error
        stated = distance + region.drift < rho_radius
    require(stated, "ρ may leave its ball")
    require(region.pull * radius > region.push, "y may leave its ball")
    return region


def over_rate(region: Region, quantity: Tracked, power: fmpq, log_power: fmpq) -> Tracked:
    """Divided by log(t)^power·log(log(t))^log_power."""
    require(region.log_t.range > 0 and region.supports.log_t(region.since) > 1, "t is too small")
    for factor, exponent in ((region.log_t, power), (region.log_t.log(), log_power)):
        quantity = quantity / factor**exponent if exponent else quantity
    return quantity.bounded()


def _check_law(law: StatedLaw, region: Region) -> None:
    name, constant = law.quantity, arb(law.constant)
    ratio = over_rate(region, region.quantities[name], exact(law.power), exact(law.log_power))
    late = arb(law.from_log_t) > region.supports.log_t(region.since)
    require(late, f"the law of {name} is stated from too early a time")
    low, high = (constant * arb(bound) for bound in law.ratio_bounds)
    inside = constant > 0 and (low.is_zero() or ratio.range > low) and ratio.range < high
    require(inside, f"{name} is not seen to stay within its bounds")
    if law.error is not None:
        near = abs(ratio.limit - constant) < arb(law.error) < constant
        require(near, f"the limit of {name} is not within the error of its constant")
