"""Whether the laws of a checked proof imply a clause, or contradict it.

Each side of the clause is a formula. Its leading term is found by `prove.leading`, from the proved
laws and from constants that are exact or are enclosed by the checker. Nothing is rounded.
"""

from dataclasses import replace

from flint import arb, fmpq

from asymptotics.numerics.precision import Array, to_array
from asymptotics.predict.claim import BOUNDS, Clause, Kind
from asymptotics.predict.sample import Side
from asymptotics.predict.symbolic.result import S
from asymptotics.prove.certificate import NotProved, Proof, StatedLaw, require
from asymptotics.prove.leading import ONE, UNDECIDED, ZERO, Lead, leading
from asymptotics.prove.system import TrainingSystem
from asymptotics.prove.tail import exact
from asymptotics.prove.trap import Supports
from verify.schema.proofs import observable_of

_DERIVED = {"distance": "angle", "1-cos": "angle", "excess_loss": "loss"}
"""The law that gives each of these quantities."""


class ProvedGeometry:
    """The checker's own enclosures."""

    def __init__(self, supports: Supports) -> None:
        self._supports = supports

    def gamma(self) -> arb:
        return self._supports.gamma

    def kappa(self) -> arb:
        return arb(0) if self._supports.uniform else self._supports.kappa

    def w_hat(self) -> Array:
        return to_array(self._supports.w_hat)[:, 0]

    def w_tilde(self) -> Array:
        return to_array(self._supports.w_tilde)[:, 0]


class ProvedLaws:
    """To be used at the proof's precision. `gap` is the run's name for the Euclidean margin gap."""

    def __init__(self, proof: Proof, gap: str) -> None:
        system = TrainingSystem(proof.problem)
        self._geometry = ProvedGeometry(Supports(system, proof.trap.w_hat, proof.trap.w_tilde))
        self._laws = {observable_of(law, gap): law for law in proof.laws}
        known = {name: _lead(law) for name, law in self._laws.items()}
        if "angle" in known and (angle := known["angle"]).growth < 0:
            known |= {"distance": angle, "1-cos": angle * angle * Lead(fmpq(1, 2))}
        if "loss" in known:
            known["excess_loss"] = known["loss"]
        self._known = known | _of_time(system)

    def used_by(self, clause: Clause) -> list[StatedLaw]:
        names = {_DERIVED.get(x, x) for x in self._names(clause.left) | self._names(clause.right)}
        return [law for name, law in self._laws.items() if name in names]

    def holds(self, clause: Clause, tolerance: float) -> bool:
        """Raises `NotProved` if the laws do not say."""
        require(clause.kind is not Kind.EVERY_STEP, UNDECIDED)
        left, right, kind = self._lead(clause.left), self._lead(clause.right), clause.kind
        if kind in BOUNDS:
            room = (right + -left).sign() * (1 if kind is Kind.AT_MOST else -1)
            return room > 0 or (room == 0 and not clause.strict)
        if kind is Kind.LIMIT and right.is_zero:
            return _has_order(left, Kind.LITTLE_O)
        ratio = left * right**-ONE
        if kind not in (Kind.LIMIT, Kind.EQUIVALENT):
            return _has_order(ratio, kind)
        if not _has_order(ratio, Kind.THETA):
            return clause.admits(0) and _has_order(ratio, Kind.LITTLE_O)
        if clause.free is not None:
            require(ratio.converges, UNDECIDED)
            return clause.admits(ratio.sign())
        miss, allowed = abs(arb(ratio.coefficient) - 1), arb(repr(tolerance))
        edge = "its constant is too near the edge of the tolerance"
        require((miss < allowed and ratio.converges) or miss > allowed, edge)
        return miss < allowed

    def factor(self, law: StatedLaw, clause: Clause) -> arb | None:
        """The law over the right side, if the clause is that law with another constant."""
        if clause.kind is not Kind.EQUIVALENT or clause.free or law.error is None:
            return None
        try:
            left, right = self._lead(clause.left), self._lead(clause.right)
            level = not (left * right**-ONE).scale
        except NotProved:
            return None
        same = self._laws.get(clause.left.text) is law and level and right.exact
        return arb(law.constant) / right.coefficient if same else None

    def _names(self, side: Side) -> set[str]:
        formula = side.formula(self._geometry)
        return {x.name for x in formula.expr.free_symbols} if formula else set()

    def _lead(self, side: Side) -> Lead:
        formula = side.formula(self._geometry)
        if formula is None:
            raise NotProved(f"no law is proved for {side.text}")
        constants = {x.name: Lead(value) for x, value in formula.constants.items()}
        return leading(formula.expr, self._known | constants)


def _lead(law: StatedLaw) -> Lead:
    """With no `error`, only its bounds are proved."""
    low, high = (arb(law.constant) * arb(bound) for bound in law.ratio_bounds)
    limit = low.union(high) if law.error is None else arb(law.constant) + arb(0, 1) * arb(law.error)
    powers = -ONE if law.quantity == "t*loss" else ZERO, exact(law.power), exact(law.log_power)
    return replace(Lead.of(limit, *powers), exact=False, converges=law.error is not None)


def _of_time(system: TrainingSystem) -> dict[str, Lead]:
    """Lemma 10. If f ~ c·uᵃ·log(u)ᵇ, then g ~ f⁻¹(log t), and f′(g) ~ a·log(t)/g."""
    c, a, b = max(system.tail.terms, key=lambda term: term[1:])
    g = replace(Lead.of(arb(a) ** b / c, ZERO, ONE, -b) ** (1 / a), exact=False)
    slope = Lead.of(a, ZERO, ONE) * g**-ONE
    times = {"t": Lead.of(ONE, ONE), S.name: Lead.of(ONE, ZERO, ONE)}
    return {**times, "g": g, "f_inverse": g, "f_prime": slope}


def _has_order(ratio: Lead, kind: Kind) -> bool:
    """Whether the ratio is O, o, Ω or Θ of 1."""
    growth = ratio.growth
    vanishes = growth < 0 or (ratio.coefficient == 0 and (growth == 0 or ratio.exact))
    grows, stays_away = growth > 0 and ratio.is_sharp, growth >= 0 and ratio.is_sharp
    true, false = {
        Kind.BIG_O: (growth <= 0, grows),
        Kind.LITTLE_O: (vanishes, stays_away),
        Kind.OMEGA: (stays_away, vanishes),
        Kind.THETA: (growth == 0 and stays_away, vanishes or grows),
    }[kind]
    require(true or false, UNDECIDED)
    return true
