"""How often is a verdict wrong?

    python benchmarks/calibration.py [--cases 500] [--first 0] [--jobs 2]

Each seed draws a tail, a dataset, an optimizer and a horizon. The dataset is built around supports
chosen in advance, so its geometry comes from one linear solve here, and the true law C·log(t)^p of
one observable from the closed forms below. Neither uses the library's geometry or laws. The real
runner then judges the true law and its mutants as a user's claims.
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import arb
from joblib import Parallel, delayed

from asymptotics.data.dataset import Dataset
from asymptotics.predict.claim import Claim, Kind, Origin, compare
from asymptotics.predict.sample import OBSERVABLES, Side
from verify.run.arguments import Subject
from verify.run.execute import execute
from verify.run.spec import read_plan
from verify.schema.verdicts import Verdict


@dataclass(frozen=True)
class Family:
    """f ~ a·u^ν, or f = log(u)^ν if `a` is None."""

    formula: str
    a: float | None
    nu: float
    is_loss: bool = False


TAILS = (
    Family("u", 1, 1),
    Family("u**2", 1, 2),
    Family("u**3", 1, 3),
    Family("sqrt(u)", 1, 1 / 2),
    Family("u**(1/3)", 1, 1 / 3),
    Family("2*u**(3/2)", 2, 3 / 2),
    Family("u**(2/3)/2", 1 / 2, 2 / 3),
    Family("u+sqrt(u)", 1, 1),
    Family("u**2+u", 1, 2),
    Family("u+3*log(u)", 1, 1),
    Family("logistic", 1, 1, is_loss=True),
    Family("focal", 3, 1, is_loss=True),
    Family("log(u)**3", None, 3),
)
SHAPES = ("spanning", "leftover start", "pushed off the span", "one support", "near-tie")
BUILT_IN = "built-in laws and theorems"


@dataclass(frozen=True)
class Variant:
    """The true law times `factor`·log(t)^`shift`·log(log(t))^`logs`, claimed with this kind."""

    name: str
    kind: Kind
    true: bool
    factor: float = 1
    shift: float = 0
    logs: int = 0


def variants(sign: int) -> list[Variant]:
    """`sign` says in which direction the constant and the exponent are off."""
    too_fast, too_slow = {"shift": -0.05}, {"shift": 0.05}
    return [
        Variant("true law, ~", Kind.EQUIVALENT, True),
        Variant("true law, Θ", Kind.THETA, True),
        Variant("constant off by 3%", Kind.EQUIVALENT, False, factor=1.03**sign),
        Variant("constant off by a factor of 2", Kind.EQUIVALENT, False, factor=2.0**sign),
        Variant("exponent off by 0.05, ~", Kind.EQUIVALENT, False, shift=0.05 * sign),
        Variant("exponent off by 0.05, O or Ω", Kind.BIG_O, False, **too_fast)
        if sign > 0
        else Variant("exponent off by 0.05, O or Ω", Kind.OMEGA, False, **too_slow),
        Variant("times log log t, Θ", Kind.THETA, False, logs=1),
        Variant("over log log t, Θ", Kind.THETA, False, logs=-1),
        Variant("o for Θ", Kind.LITTLE_O, False),
        Variant("true o, by log log t", Kind.LITTLE_O, True, logs=1),
    ]


@dataclass(frozen=True)
class Problem:
    rows: list[list[Fraction]]
    start: list[Fraction]
    supports: np.ndarray
    leftover: float | None
    """‖ρ⊥‖, if the start decides it."""


def draw_supports(generator: np.random.Generator, count: int, width: int) -> np.ndarray:
    """Independent rows, in tenths, that are all supports with clearly unequal dual weights."""
    while True:
        tenths = generator.integers(-15, 16, (count, width))
        tenths[:, 0] = generator.integers(5, 20, count)
        gram = tenths @ tenths.T / 100
        if np.linalg.cond(gram) < 100:
            alpha = np.linalg.solve(gram, np.ones(count))
            if alpha.min() > 0.03 * alpha.max() and (count == 1 or alpha.min() < 0.9 * alpha.max()):
                return tenths


def draw_problem(generator: np.random.Generator, shape: str) -> Problem:
    """Other rows are θ times a mixture of the supports, so their margins are exactly θ."""
    count = 1 if shape == "one support" else int(generator.integers(2, 4))
    spare = shape not in ("spanning", "near-tie")
    tenths = draw_supports(generator, count, count)
    supports = [[Fraction(int(x), 10) for x in row] + [Fraction(0)] * spare for row in tenths]
    excesses = [Fraction(int(generator.integers(10, 150)), 100)]
    if shape == "near-tie":
        excesses.append(
            Fraction(int(generator.integers(1, 10)), 10 ** int(generator.integers(3, 11)))
        )
    rows = list(supports)
    for excess in excesses:
        mixture = [int(x) for x in generator.integers(1, 9, count)]
        row = list(np.array(mixture) @ np.array(supports) * (1 + excess) / sum(mixture))
        if shape == "pushed off the span":
            row[-1] = Fraction(int(generator.integers(1, 10)), 10)
        rows.append(row)
    start = [Fraction(int(x), 10) for x in generator.integers(0, 10, count)]
    if spare:  # as small as 1e-4, so that its term may take over late
        start.append(Fraction(int(generator.integers(1, 10)), 10 ** int(generator.integers(1, 5))))
    leftover = None if shape == "pushed off the span" else float(start[-1]) if spare else 0.0
    return Problem(rows, start, tenths / 10, leftover)


def true_laws(tail: Family, problem: Problem) -> dict[str, tuple[float, float]]:
    """C and p for each observable whose law is C·log(t)^p with a C that is known."""
    x = problem.supports
    alpha = np.linalg.solve(x @ x.T, np.ones(len(x)))
    gamma, p = alpha.sum() ** -0.5, alpha / alpha.sum()
    kappa = -(p @ np.log(p)) + math.log(p.max())
    w_tilde, unit = np.linalg.solve(x, -np.log(alpha)), gamma * x.T @ alpha
    tilt = float(np.linalg.norm(w_tilde - (w_tilde @ unit) * unit))
    if tail.a is None:  # 1/g is below every power of log t
        power = 1 / tail.nu - 1
        first = {"margin_gap": gamma * kappa / tail.nu, "angle": gamma * tilt / tail.nu}
        return {name: (c, power) for name, c in first.items() if len(x) > 1}
    root, power = tail.a ** (1 / tail.nu), -1 / tail.nu  # 1/g ~ root·log(t)^power
    laws = {"norm": (1 / (gamma * root), -power)}
    for name, order, first, second in (
        ("margin_gap", 2, gamma * kappa, gamma**3 * root**2 / 2),
        ("angle", 1, gamma * tilt, gamma * root),
    ):
        terms = [(first / tail.nu, -1.0)] if len(x) > 1 else []
        if problem.leftover != 0:
            terms.append((second * (problem.leftover or math.nan) ** order, order * power))
        lead = max(exponent for _, exponent in terms)
        sizes = [c for c, exponent in terms if exponent == lead]
        laws[name] = (sum(sizes) if order == 2 else math.hypot(*sizes), lead)
    return {name: law for name, law in laws.items() if not math.isnan(law[0])}


def claim_of(variant: Variant, name: str, constant: float, power: float) -> Claim:
    exponent = arb(Fraction(power).limit_denominator(100).numerator)
    exponent /= Fraction(power).limit_denominator(100).denominator

    def rate(sample):
        s = sample.log_t
        return variant.factor * constant * s ** (exponent + variant.shift) * s.log() ** variant.logs

    clause = compare(OBSERVABLES[name], variant.kind, Side(variant.name, "", rate))
    return Claim(variant.name, Origin.USER, "calibration", (), [clause])


@dataclass(frozen=True)
class Trial:
    case: str
    short: bool
    claim: str
    true: bool
    verdict: Verdict
    reason: str

    @property
    def wrong(self) -> bool:
        return self.verdict is (Verdict.REFUTED if self.true else Verdict.CONFIRMED)


def run_case(seed: int) -> list[Trial]:
    generator, laws = np.random.default_rng(seed), {}
    shape, short = SHAPES[seed % len(SHAPES)], seed % 4 == 3
    while not laws:
        tail, problem = TAILS[generator.integers(len(TAILS))], draw_problem(generator, shape)
        laws = true_laws(tail, problem)
    # The norm is the easy one, so it is used only where nothing else is known.
    name = str(generator.choice(sorted(laws.keys() - {"norm"}) or ["norm"]))
    options = {"optimizer": str(generator.choice(["gd", "flow"])), "w0": problem.start}
    if short:
        options["log_until"] = f"{10 ** generator.uniform(0.7, 5.5):.3g}"
    mutants = variants(int(generator.choice([-1, 1])))
    claims = [claim_of(variant, name, *laws[name]) for variant in mutants]
    dataset = Dataset.from_rows(problem.rows, name=f"seed {seed}")
    plan = read_plan(Subject(tail.formula, tail.is_loss), options)
    outcome = execute(replace(plan, claims=tuple(claims)).on(dataset))
    truth = {variant.name: variant.true for variant in mutants}
    case = f"seed {seed}: {tail.formula}, {shape}, {name}"
    return [
        Trial(case, short, found.id, truth.get(found.id, True), found.verdict, found.reason)
        for found in outcome.findings
        if found.verdict is not Verdict.NOT_APPLICABLE
    ]


def table(trials: list[Trial]) -> str:
    names = [*dict.fromkeys(variant.name for variant in variants(1))]
    groups = {name: [t for t in trials if t.claim == name] for name in names}
    groups["all of the above"] = [t for t in trials if t.claim in names]
    groups[BUILT_IN] = [t for t in trials if t.claim not in names]
    lines = [
        "| Claim | Judged | Wrong | Decided, default horizon | Decided, short horizon |",
        "|---|---|---|---|---|",
    ]
    for name, group in groups.items():
        counts = Counter((t.short, t.verdict is not Verdict.INCONCLUSIVE) for t in group)
        shares = [
            counts[s, True] / max(counts[s, True] + counts[s, False], 1) for s in (False, True)
        ]
        wrong = sum(t.wrong for t in group)
        lines.append(f"| {name} | {len(group)} | {wrong} | {shares[0]:.1%} | {shares[1]:.1%} |")
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description="Count wrong verdicts on seeded problems.")
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    jobs = (delayed(run_case)(arguments.first + k) for k in range(arguments.cases))
    trials: list[Trial] = []
    for found in Parallel(arguments.jobs)(jobs):
        trials += found
    for trial in trials:
        if trial.wrong or (trial.verdict is Verdict.INCONCLUSIVE and not trial.short):
            word = "WRONG" if trial.wrong else "open"
            print(f"{word}: {trial.case}: {trial.claim}: {trial.reason}")
    print(table(trials))
    return any(trial.wrong for trial in trials)


if __name__ == "__main__":
    raise SystemExit(main())
