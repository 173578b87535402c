"""How fast a homogeneous model of degree L nears its limit.

    limit_gap    ~ γκ/(g f′(g)) + C·g^(−2(1−a)/L)
    limit_angle  = Θ(1/(g f′(g)) + g^(−(1−a)/L))

The rows' weights exp(−f(qₙ)) must be in proportion to p, which spreads the supports' margins and
costs the first term. `displacement` derives the second, in which a is the largest eigenvalue of A.
The next eigenvalues add terms like it. They are of lower order, but may be the larger for ages, so
a law keeps those that still matter where it is tested.

a = 0 for a linear network, and for `diagonal` at depth 3 or more. For `w @ x - r*y*norm(w)`, a =
−r/γ, so under an exponential tail the gap falls like 1/log t.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import sympy
from flint import arb

from asymptotics.numerics.precision import ball, decimal, plus_minus
from asymptotics.predict import hypotheses as h
from asymptotics.predict.asymptote import asymptote
from asymptotics.predict.claim import Claim, Clause, Hypothesis, Kind, Leading
from asymptotics.predict.displacement import GapTerm, gap_term
from asymptotics.predict.hypotheses import Outcome, Samples
from asymptotics.predict.laws import KAPPA, MARGIN_SCALE, G, Law
from asymptotics.predict.off_span import dies_out
from asymptotics.predict.references.stationary.point import SIMPLE, KKTPoint
from asymptotics.predict.sample import OF_A_MODEL, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.small import f_at
from asymptotics.predict.symbolic.result import GAMMA
from asymptotics.predict.theorems.homogeneous import ModelLaw

MOST_TERMS, MOST_READ = 6, 40
"""From eigenvalues: in a law, and among which those are chosen."""
LEAST_SHARE = 1e-3
"""Of a law at the last sample, for a term that does not lead to be kept."""


@h.condition("a limit that fixes the eigenvalues of A")
def regular_limit(setting: Setting, _: Samples) -> Outcome | None:
    if (point := setting.point) is None:
        return None
    if count := len(point.degenerate):
        return None, f"{count} of the supports have no weight"
    if point.eigenvalue_error:
        return None, "the supports' weights are not unique, and have not yet settled"
    return True, ""


class ModelRate(ModelLaw):
    """A law with a term from κ, and terms from the eigenvalues."""

    conditions = (*h.SHARP_LAWS, h.offsets_as_weights, regular_limit)
    left: Side
    power: Fraction
    """Of the eigenvalues' terms in this law, over that in the gap."""

    def completed(self, claim: Claim, setting: Setting, point: KKTPoint, samples: Samples) -> Claim:
        terms = [gap_term(point, mode, samples) for mode in point.open_modes[:MOST_READ]]
        claim = claim.needing(*_without_kappa(setting, point, terms))
        if claim.is_ruled_out:
            return claim
        order = _order(setting, point, terms[0].exponent * self.power) if terms else -1
        found = _ModeTerms(setting, point, terms, order, samples[-1])
        if order >= 0 and terms[0].constant.is_zero():
            note = "The constant of the slowest term is too small to read, so this is a bound."
            power, exponents = _power(terms[0].exponent * self.power, "b")
            bound = Law(power, setting, {GAMMA: point.gamma}, exponents=exponents)
            clause = bound.of(self.left, Kind.BIG_O)
            claim = replace(claim, clauses=[clause], note=note, tight=None)
        else:
            claim = self.of_terms(claim, found)
        clause = claim.clauses[0]
        middle = next(
            x for x in samples[::-1] if x is samples[0] or x.log_t < found.last.log_t.sqrt()
        )
        rest = found.rest(middle, found.kept if clause.kind is Kind.EQUIVALENT else [])
        size = rest if self.power == 1 else (rest / point.gamma).sqrt()
        return replace(claim, omitted=float(abs(size / clause.right.of(middle)).upper()))

    def of_terms(self, claim: Claim, terms: "_ModeTerms") -> Claim:
        raise NotImplementedError


class ModelMarginLaw(ModelRate):
    id, rank, source = "margin-law", 3, "Sharp margin law"
    left, power = OF_A_MODEL["limit_gap"], Fraction(1)

    def of_terms(self, claim: Claim, terms: "_ModeTerms") -> Claim:
        spread, point = GAMMA * KAPPA * MARGIN_SCALE, terms.point
        law, first = terms.sum([x.constant for x in terms.read])
        errors = {KAPPA: arb(min(point.kappa_error, 1e3))} if point.kappa_error else {}
        law = replace(law, formula=law.formula + spread, errors={**law.errors, **errors})
        leading = (spread if terms.order <= 0 else 0) + (first if terms.order >= 0 else 0)
        notes = [terms.note("The law's constant", terms.read[0])] if terms.order >= 0 else []
        if errors:
            notes.append("The supports' weights are not unique, so κ was read from the run.")
        clause = terms.clause(self.left, law, leading)
        is_fitted = terms.order >= 0 or bool(errors)
        return replace(claim, clauses=[clause], note=" ".join(notes), fitted=is_fitted)


class ModelAngleLaw(ModelRate):
    id, rank, source = "angle-law", 4, "Sharp angle law"
    left, power = OF_A_MODEL["limit_angle"], Fraction(1, 2)

    def of_terms(self, claim: Claim, terms: "_ModeTerms") -> Claim:
        setting, point = terms.setting, terms.point
        if terms.order <= 0:
            rate = Law(MARGIN_SCALE, setting, {GAMMA: point.gamma})
            tie = Hypothesis("two terms of different orders, as one may drive the other", None)
            claim = claim.needing(tie) if terms.order == 0 else claim
            return replace(claim, clauses=[rate.of(self.left, Kind.THETA)])
        costs = (point.gamma * ball(point.degree**2 * x.exponent / 4) for x in terms.read)
        squares = [x.constant / cost for x, cost in zip(terms.read, costs, strict=True)]
        law, first = terms.sum(squares)
        clause = terms.clause(
            self.left, replace(law, formula=sympy.sqrt(law.formula)), sympy.sqrt(first)
        )
        return replace(claim, clauses=[clause], note=terms.note("Its constant"), fitted=True)


@dataclass(frozen=True)
class _ModeTerms:
    setting: Setting
    point: KKTPoint
    read: list[GapTerm]
    order: int
    """1, 0 or −1 as the first of them leads the law, leads it with the term from κ, or does not."""
    last: Sample

    @cached_property
    def kept(self) -> list[int]:
        """Those of `read` that matter to the gap at the last sample."""
        g, leads = self.last.least_margin.mid(), int(self.order >= 0)
        gap = abs(OF_A_MODEL["limit_gap"].of(self.last)).mid()
        sizes = {
            k: (term.constant * g ** ball(-term.exponent) / gap).mid()
            for k, term in enumerate(self.read)
            if k >= leads and term.error < term.constant / 2
        }
        largest = sorted((k for k in sizes if sizes[k] > LEAST_SHARE), key=sizes.__getitem__)[::-1]
        return sorted([*range(leads), *largest][:MOST_TERMS])

    def rest(self, sample: Sample, stated: Sequence[int]) -> arb:
        """A bound on what the terms of lower order add to the gap, apart from those stated."""
        lesser = (x for k, x in enumerate(self.read) if k >= (self.order >= 0) and k not in stated)
        return sum((x.ceiling * sample.least_margin ** ball(-x.exponent) for x in lesser), arb(0))

    def sum(self, constants: Sequence[arb]) -> tuple[Law, sympy.Expr]:
        """Of the terms that are kept, with these constants; and the first term."""
        given, errors, parts = {GAMMA: self.point.gamma, KAPPA: self.point.kappa}, {}, []
        exponents: dict[sympy.Symbol, Fraction] = {}
        for k in self.kept:
            term, constant = self.read[k], sympy.Symbol(f"c{k:02}", positive=True)
            given[constant] = constants[k]
            errors[constant] = constants[k] * term.error / term.constant
            power, own = _power(term.exponent, f"b{k:02}")
            exponents.update(own)
            parts.append(constant * power)
        law = Law(
            sympy.Add(*parts), self.setting, given, errors, two_sided=True, exponents=exponents
        )
        return law, sympy.Add(*parts[: self.order >= 0])

    def clause(self, left: Side, law: Law, leading: sympy.Expr) -> Clause:
        first = replace(law, formula=leading)
        share = Leading(lambda x: first.at(x) / law.at(x), first.uncertainty(self.last))
        clause = replace(law.of(left), uncertainty=law.uncertainty(self.last))
        return clause if leading == law.formula else replace(clause, leading=share)

    def note(self, name: str, term: GapTerm | None = None) -> str:
        value = f", {plus_minus(term.constant, term.error)}," if term else ""
        when = decimal(self.read[0].read_at, 3)
        return f"{name}{value} was read from θ at log t = {when} and is tested after it."


def _without_kappa(setting: Setting, point: KKTPoint, terms: list[GapTerm]) -> list[Hypothesis]:
    if point.kappa > 0:
        return []
    if not terms:
        detail = "κ = 0, and θ has no other way to move"
        return [Hypothesis("a term that does not vanish", False, detail)]
    text = "other rows whose weight fades faster than this term"
    return [Hypothesis(text, _others_fade(setting, point, terms[0].exponent))]


def _power(exponent: Fraction, name: str) -> tuple[sympy.Expr, dict[sympy.Symbol, Fraction]]:
    """g^(−exponent), with a symbol for an exponent that is better shown in decimals."""
    if exponent.denominator <= SIMPLE:
        return G**-exponent, {}
    symbol = sympy.Symbol(name, positive=True)
    return G**-symbol, {symbol: exponent}


def _order(setting: Setting, point: KKTPoint, exponent: Fraction) -> int:
    """1, 0 or −1 as g^(−exponent) is of larger order than κ/(g f′), of the same or of smaller. If
    that cannot be found, it is taken to be the same."""
    if not point.kappa > 0:
        return 1
    rates = Law(G**-exponent / MARGIN_SCALE, setting, {GAMMA: point.gamma}).rates()
    tail = setting.derivation
    if not rates and tail.g is None and tail.log_g is not None and tail.margin_scale is not None:
        rates = [sympy.exp(-exponent * tail.log_g) / tail.margin_scale]
    lead = asymptote(rates[0]) if rates else None
    return lead.growth if lead else 0


def _others_fade(setting: Setting, point: KKTPoint, exponent: Fraction) -> bool:
    def log_share(_: Setting, margin: arb) -> arb:
        """The log of the gap that the nearest of them causes, over g^(−exponent)."""
        beyond = margin * (1 + arb(point.least_excess))
        return f_at(setting, margin) - f_at(setting, beyond) + ball(exponent) * margin.log()

    return point.least_excess is None or dies_out(setting, log_share)
