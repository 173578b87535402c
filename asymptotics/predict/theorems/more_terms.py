"""The first terms of w, the gap and the angle, from `asymptotics.predict.terms`.

Each term has a test of its own. What the earlier ones leave must be equivalent to it, and what it
leaves must be of lower order than every part of it.

A rest that dies like a power of t has no term.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import sympy
from flint import arb

from asymptotics.formula.evaluate import compile_expr
from asymptotics.numerics.precision import Array, ball_length, decimal, precision
from asymptotics.predict.claim import Claim, Clause, Hypothesis, Kind, Origin, compare
from asymptotics.predict.hypotheses import Samples
from asymptotics.predict.sample import OBSERVABLES, Sample, Side
from asymptotics.predict.setting import Setting
from asymptotics.predict.symbolic.result import Conclusion, Derivation, S
from asymptotics.predict.terms.listing import SCALAR, Group, Listing, first_terms, scale_of
from asymptotics.predict.terms.of_run import BITS, CONDITIONS, RunFacts, RunVectors
from asymptotics.predict.terms.printing import LEFT_SIDES, equation, group_formula, printed
from asymptotics.predict.theorem import Theorem
from asymptotics.series.constants import to_ball

SECONDS = 15
"""Of processor time, for each quantity."""
SHOWN_ENTRIES = 8


class MoreTerms(Theorem):
    origin, conditions = Origin.SHARP_LAW, CONDITIONS
    quantity: str
    subject: str

    @property
    def source(self) -> str:
        return f"The first terms of {self.subject}"

    def covers(self, setting: Setting) -> bool:
        in_its_norm = self.quantity != "margin_gap" or setting.training.other_norm is None
        return setting.terms > 1 and in_its_norm

    def claim(self, setting: Setting, samples: Samples) -> Claim:
        claim = super().claim(setting, samples)
        if not claim.applies:
            return claim
        run = RunFacts(setting, samples)
        vectors = run.vectors()
        attempts = ((each.iterate, each.log_t) for each in run.full_series(vectors, SECONDS))
        if (listing := first_terms(attempts, self.quantity, setting.terms)) is None:
            return claim.needing(Hypothesis("a term that is larger than the transients", False))
        terms = _Terms(self.quantity, listing, setting, vectors)
        return replace(
            claim,
            clauses=terms.clauses(),
            note=terms.note(),
            fitted=vectors.used_fitted,
            statement=terms.statement(),
            constants=terms.constants(),
        )

    def conclusion(self, tail: Derivation) -> Conclusion | None:
        if (expansion := tail.expansions.get(self.quantity)) is None:
            return None
        sides = equation(self.quantity, expansion.terms, expansion.error)
        return Conclusion(self.id, self.source, True, *sides)


class IterateTerms(MoreTerms):
    id, rank, quantity, subject = "iterate-terms", 10, "w", "w"


class GapTerms(MoreTerms):
    id, rank, quantity, subject = "gap-terms", 11, "margin_gap", "the margin gap"


class AngleTerms(MoreTerms):
    id, rank, quantity, subject = "angle-terms", 12, "angle", "the angle"


class _Terms:
    def __init__(self, quantity: str, listing: Listing, setting: Setting, vectors: RunVectors):
        self._quantity, self._listing, self._setting = quantity, listing, setting
        self._variable = sympy.Symbol("g") if listing.in_g else sympy.log(sympy.Symbol("t"))
        self._formulas = [group_formula(group, self._variable, True) for group in listing.groups]
        self._names = list(dict.fromkeys(x for group in listing.groups for x in group if x))
        self._vectors = vectors
        self._terms = [cache(self._evaluator(group)) for group in listing.groups]

    def statement(self) -> tuple[str, str]:
        error = self._listing.error.to_sympy(self._variable)
        return equation(self._quantity, self._formulas, error)

    def constants(self) -> dict[str, Array]:
        with precision(BITS):
            return {name: self._vectors.with_error(name) for name in self._names}

    def note(self) -> str:
        sentences = ["; ".join(f"{name} = {_shown(v)}" for name, v in self.constants().items())]
        if self._vectors.used_fitted:
            sentences.append("The part of w outside the supports' span was read from the run")
        if len(self._terms) < self._setting.terms:
            sentences.append("No further term was found")
        return " ".join(f"{sentence}." for sentence in sentences if sentence)

    def clauses(self) -> list[Clause]:
        count = len(self._terms)
        if self._quantity == "w":
            return list(map(self._leaves_less, range(count)))
        found = list(map(self._is_next, range(count)))
        return [*found, self._leaves_less(count - 1)] if count > 1 else found

    def _is_next(self, k: int) -> Clause:
        left = Side(*self._rest_text(k), partial(self._rest, k))
        return compare(left, Kind.EQUIVALENT, Side(*printed(self._formulas[k]), self._terms[k]))

    def _leaves_less(self, k: int) -> Clause:
        group = self._listing.groups[k]
        scale = scale_of(group) if k else next(iter(group.values()))[0].monomial
        size, (text, latex) = compile_expr(scale.to_sympy(S), S), self._rest_text(k + 1)

        def length(sample: Sample) -> arb:
            return ball_length(np.ravel(self._rest(k + 1, sample)))

        right = Side(*printed(scale.to_sympy(self._variable)), lambda s: size(self._clock(s)))
        return compare(Side(f"|{text}|", rf"\lVert {latex} \rVert", length), Kind.LITTLE_O, right)

    def _clock(self, sample: Sample) -> arb:
        return self._setting.g(sample.log_flow_time).g if self._listing.in_g else sample.log_t

    def _rest_text(self, count: int) -> tuple[str, str]:
        text, latex = LEFT_SIDES[self._quantity]
        if not count:
            return text, latex
        terms = "its first term" if count == 1 else f"its first {count} terms"
        return f"{text} - {terms}", rf"{latex} - \text{{{terms}}}"

    def _rest(self, count: int, sample: Sample) -> Array | arb:
        sample = sample.reported
        whole = sample.w if self._quantity == "w" else OBSERVABLES[self._quantity].of(sample)
        return whole - sum(term(sample) for term in self._terms[:count])

    def _evaluator(self, group: Group) -> Callable[[Sample], Array | arb]:
        vectors = {SCALAR: arb(1), **self.constants()}
        with precision(BITS):
            parts = [
                (vectors[name] * to_ball(c), compile_expr(monomial.to_sympy(S), S))
                for name, terms in group.items()
                for c, monomial in terms
            ]

        def value(sample: Sample) -> Array | arb:
            x = self._clock(sample)
            return sum(coefficient * scale(x) for coefficient, scale in parts)

        return value


def _shown(vector: Array) -> str:
    entries = ("0" if x.contains(0) else decimal(x, 7) for x in vector[:SHOWN_ENTRIES])
    return f"({', '.join(entries)}{', …' if len(vector) > SHOWN_ENTRIES else ''})"
