"""Derive the rates of seeded random exp-log tails, and judge them with an independent oracle.

    python benchmarks/generated_tails.py [COUNT] [SEED]

The oracle shares nothing with the product: it evaluates the tail with mpmath, differentiates it
numerically, and takes s = f(g) + log g − log(1 + g f′(g)) at a huge g. A leading term is right if
its ratio to the truth is within 2% there. The exit status is 1 if any is wrong, or if more than 2%
of the tails are undecided.
"""

import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable

import mpmath
import sympy

from asymptotics.formula.parser import U
from asymptotics.predict.derivation import Derivation, S, derive
from asymptotics.problem.tail import read_tail

TOLERANCE = 0.02
POWERS = ["1/5", "1/3", "1/2", "2/3", "1", "1", "5/4", "3/2", "2", "3", "sqrt(2)", "pi/2"]
LOG_POWERS = ["-2", "-1", "-1/2", "1/2", "1", "2"]
FACTORS = ["1", "1", "2", "3", "1/2", "3/10", "pi"]
SHAPES = [
    "u**({a})",
    "(u+{c})**({a})",
    "u**({a})*log(u)**({b})",
    "u**({a})*log(u+{c})**({b})",
    "u**({a})*log(log(u))**({b})",
    "log(u)**(1+{a})",
    "log(1+u**({a}))**2",
    "log(u)*log(log(u))**({a})",
    "(1+{c})*log(u)",
    "exp(u**({a}))",
    "u**({b})*exp({c}*u)",
    "exp(log(u)**({a}))",
    "sqrt(u**({a})+log(u))",
    "log(1+exp(u**({a})))",
    "u**({a})/(1+log(u))",
    "u**({a}+1/u)",
]


def random_tail(rng: random.Random) -> str:
    """A sum of one to three growing terms, sometimes less a slower one."""

    def term() -> str:
        a, b, c = rng.choice(POWERS), rng.choice(LOG_POWERS), rng.choice(FACTORS)
        return f"{rng.choice(FACTORS)}*" + rng.choice(SHAPES).format(a=a, b=b, c=c)

    terms = [term() for _ in range(rng.randint(1, 3))]
    return " + ".join(terms) + rng.choice(["", "", " + 1/u", " - log(log(u))", " + exp(-u)"])


def function(formula: sympy.Expr, x: sympy.Symbol) -> Callable[[mpmath.mpf], mpmath.mpf]:
    def exp(y: mpmath.mpf) -> mpmath.mpf:
        if y > mpmath.mpf("1e1100"):
            raise OverflowError
        return mpmath.exp(y) if y > mpmath.mpf("-1e1100") else mpmath.mpf(0)

    y = sympy.Wild("y")  # softplus, in a form that does not overflow
    formula = formula.replace(sympy.log(1 + sympy.exp(y)), y + sympy.log(1 + sympy.exp(-y)))
    return sympy.lambdify(x, formula, [{"exp": exp}, "mpmath"])


def worst_error(result: Derivation) -> float:
    """The largest relative error of a leading term, at the farthest g that mpmath can reach."""
    f = function(result.tail.f, U)
    for log_g in ("1e1000", "1e300", "1e60", "2400", "800"):
        try:
            g, step = mpmath.exp(mpmath.mpf(log_g)), mpmath.mpf("1e-30")
            height = f(g)
            rate = height * mpmath.log(f(g * (1 + step)) / height) / step
            s = height + mpmath.log(g / (1 + rate))
        except OverflowError:
            continue
        pairs = [(result.g, g), (result.log_g, mpmath.log(g)), (result.margin_scale, 1 / rate)]
        errors = [abs(function(x, S)(s) / truth - 1) for x, truth in pairs if x is not None]
        return float(max(errors))
    raise OverflowError(f"the oracle cannot evaluate {result.tail.f}")


def judge(result: Derivation) -> str:
    if result.kind == "outside":
        return "outside" if gradient_is_not_integrable(result) else "wrong"
    lacks_scale = result.kind == "super-polynomial" and result.margin_scale is None
    if result.kind == "undecided" or result.log_g is None or lacks_scale:
        return "undecided"
    if worst_error(result) > TOLERANCE:
        return "wrong"
    return "right, log g only" if result.g is None else "right"


def gradient_is_not_integrable(result: Derivation) -> bool:
    return bool(function(result.tail.f, U)(mpmath.exp(10**6)) < 10**6)


def main(count: int = 200, seed: int = 0) -> int:
    rng = random.Random(seed)
    outcomes: Counter[str] = Counter()
    seconds = []
    for _ in range(count):
        text = random_tail(rng)
        tail, start = read_tail(text), time.perf_counter()
        result = derive(tail)
        seconds.append(time.perf_counter() - start)
        with mpmath.workdps(1150):
            outcome = judge(result)
        outcomes[outcome] += 1
        if outcome in ("wrong", "undecided"):
            print(f"{outcome}: {text}: {result.reason or result.notes or result.g}")
    for outcome, number in outcomes.most_common():
        print(f"{outcome:20} {number}")
    print(f"seconds a tail: median {statistics.median(seconds):.2f}, most {max(seconds):.2f}")
    return int(outcomes["wrong"] > 0 or outcomes["undecided"] > 0.02 * count)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
