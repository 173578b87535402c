"""What a theorem is. `derive`, the comparator and the paper's catalogue all read this object."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sympy
from flint import arb

from asymptotics.numerics.precision import ball_length
from asymptotics.predict import laws
from asymptotics.predict.claim import Claim, Clause, Kind, Origin
from asymptotics.predict.hypotheses import AT_MINUS_INFINITY, Condition, Samples, checked, one_layer
from asymptotics.predict.laws import G, Law
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import SmallParameter
from asymptotics.predict.symbolic.result import Conclusion, Derivation, S

_ORDERS = {Kind.BIG_O: ("O", "O"), Kind.OMEGA: ("Ω", r"\Omega"), Kind.THETA: ("Θ", r"\Theta")}


@dataclass(frozen=True)
class LeftSide:
    """The left side of a statement: in a sentence, in LaTeX, and as it is measured on a run."""

    prose: str
    latex: str
    measured: Callable[[Law], Side]
    """Given the statement's g, which a residual subtracts."""
    unit: sympy.Expr = sympy.S.One
    """What is measured is this side times `unit`."""


def observed(name: str, prose: str, latex: str, unit: sympy.Expr = sympy.S.One) -> LeftSide:
    return LeftSide(prose, latex, lambda _: OBSERVABLES[name], unit)


def _residual_in_span(g: Law) -> Side:
    def size(sample: Sample) -> arb:
        along = (sample.along - g.at(sample)) / g.setting.geometry.gamma()
        return ball_length([along, sample.across])

    text, latex = g.printed
    return Side(f"|P_S (w - {text} w_hat)|", rf"\lVert P_S (w - {latex}\,\hat w) \rVert", size)


def _residual(g: Law) -> Side:
    inside, (text, latex) = _residual_in_span(g).of, g.printed
    return Side(
        f"|w - {text} w_hat|",
        rf"\lVert w - {latex}\,\hat w \rVert",
        lambda sample: ball_length([inside(sample), sample.off_span]),
        (lambda sample: sample.off_span, inside),
    )


MARGIN_GAP = observed("margin_gap", "margin gap", r"\text{margin gap}")
RESIDUAL = LeftSide("‖w − g ŵ‖", r"\Vert w - g\hat w\Vert", _residual)
RESIDUAL_IN_SPAN = LeftSide("ρ inside span(S)", r"\Vert P_S(w - g\hat w)\Vert", _residual_in_span)


@dataclass(frozen=True)
class Statement:
    """The left side stands to the rate, a formula of `laws`, as `kind` says."""

    left: LeftSide
    kind: Kind
    rate: sympy.Expr
    remark: str = ""
    needs: Sequence[Condition] = ()
    """The conditions of this case, beyond the theorem's own."""
    g: sympy.Expr = G
    """What a residual subtracts."""

    def clause(self, setting: Setting) -> Clause:
        left = self.left.measured(Law(self.g, setting))
        return Law(self.rate * self.left.unit, setting).of(left, self.kind)


class Theorem:
    """A published result or a sharp law.

    Most need only `conditions` and `statements`. One whose sides are not formulas of `laws` gives
    its `clauses` instead, and `derive` then has nothing to say of it.
    """

    id: str
    origin = Origin.PAPER
    summary = ""
    """The statement in words, for the catalogue."""
    conditions: Sequence[Condition] = ()
    rank: float = 1000
    """Its place among those of the same origin."""
    reconstructed = False
    needs_margin = True
    """False if it also speaks of data that has no separable row."""
    judged = True
    """False if it gets no finding, and only says what to expect of other claims."""
    note = shown_by = ""
    """Those of its claims."""
    of_models = False
    """Whether it speaks of the parameters of any model that is not linear. If not, it speaks of the
    predictor of a linear network."""

    def is_judged(self, setting: Setting) -> bool:
        return self.judged

    @property
    def title(self) -> str:
        return self.id.replace("-", " ").capitalize()

    @property
    def source(self) -> str:
        return f"Nacson et al. 2019, {self.title}, as restated"

    def covers(self, setting: Setting) -> bool:
        """Whether it speaks of this rule and objective at all. Its conditions come after that."""
        general = self.origin is Origin.SHARP_LAW or bool(setting.form)
        return setting.rule.follows_flow and general

    def statements(self, tail: Derivation) -> Sequence[Statement]:
        """The first is the one that `derive` shows."""
        return ()

    def clauses(self, setting: Setting, samples: Samples) -> Sequence[Clause]:
        """The samples are for constants that theory leaves open: read early, and tested late."""
        return [each.clause(setting) for each in self.statements(setting.derivation)]

    def all_conditions(self, tail: Derivation) -> Sequence[Condition]:
        return [*self.conditions, *(c for each in self.statements(tail)[:1] for c in each.needs)]

    def tight(self, setting: Setting) -> bool | None:
        """Whether the order stated is the true one in this setting, where that is known."""
        sharp = self.origin is Origin.SHARP_LAW and self.statements(setting.derivation)
        return True if sharp else None

    def small_parameters(self, setting: Setting) -> Sequence[SmallParameter]:
        """What it neglects, beyond what every law of the run does."""
        return ()

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        """What it says of one run."""
        hypotheses = checked(self.all_conditions(setting.derivation), setting, samples)
        head = self.id, self.origin, self.source, hypotheses, self.clauses(setting, samples)
        claim = Claim(*head, self.tight(setting), self.note, self.small_parameters(setting))
        judged, reconstructed = self.is_judged(setting), self.reconstructed
        return replace(claim, judged=judged, reconstructed=reconstructed, shown_by=self.shown_by)

    def is_derived(self, tail: Derivation) -> bool:
        """Whether `derive` lists it for this tail and depth."""
        shallow = one_layer in self.conditions
        stated = type(self).statements is not Theorem.statements
        return stated and tail.kind == "super-polynomial" and not (shallow and tail.is_deep)

    def conclusion(self, tail: Derivation) -> Conclusion | None:
        """What it says of a tail alone, with its rate in s."""
        if not self.is_derived(tail):
            return None
        parts = dict.fromkeys(p for each in self.all_conditions(tail) for p in each.on_tail(tail))
        for value, word in ((False, "fails"), (None, "is undecided")):
            if unmet := [text for holds, text in parts if holds is value]:
                reason = f"a hypothesis {word}: {'; '.join(unmet)}"
                return Conclusion(self.id, self.title, value, reason)
        text, latex, rate = _stated(self.statements(tail)[0], tail)
        applies = self.origin is Origin.SHARP_LAW or tail.facts[AT_MINUS_INFINITY].holds
        if not applies:
            text += "; but Definition 1's clause at −∞ is not met, so this is not proved"
        return Conclusion(self.id, self.title, applies, text, latex, rate)


def _stated(statement: Statement, tail: Derivation) -> tuple[str, str, sympy.Expr | None]:
    """The text, the LaTeX, and the rate if it has a closed form. A limit has no rate."""
    text, latex, rate = statement.left.prose, statement.left.latex, None
    if statement.kind is not Kind.LIMIT:
        rate = laws.in_s(statement.rate, tail)
        if statement.kind in _ORDERS:
            rate = rate.as_independent(S, G, laws.SLOPE, laws.INVERSE, as_Add=False)[1]
        plain, typeset = laws.in_prose(rate)
        if order := _ORDERS.get(statement.kind):
            text += f" = {order[0]}({plain})"
            latex += rf" = {order[1]}\left({typeset}\right)"
        else:
            text, latex = f"{text} ~ {plain}", rf"{latex} \sim {typeset}"
        rate = laws.in_s(rate, tail, whole=True)
    text += f"; {statement.remark}" if statement.remark else ""
    return text, latex, rate if rate is not None and laws.is_closed(rate) else None
