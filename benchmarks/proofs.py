"""How often is a law proved, is a proof ever false, and what does it cost?

    python -m benchmarks.proofs [--cases 200] [--first 0] [--wine FILE]

The problems are those of the calibration that are in the scope of proofs, so the truth of their
claims is known from outside the library. Each proved bound is also held against a run to
log t = 1e100. It exits 1 if a proof is false.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Iterator

import mpmath
import numpy as np

import verify
from benchmarks.calibration.kinds import kind_of, seeded_problem
from benchmarks.calibration.problem import Problem

KINDS = (
    "original",
    "tied",
    "kappa-zero",
    "kappa-tiny",
    "badly-scaled",
    "far-start",
    "extreme-step",
)
SHARP_LAWS = ("growth", "margin-law", "angle-law", "loss-law")


def violations(laws: list[dict], trajectory: dict) -> tuple[list[str], int]:
    """The laws that a trajectory breaks, and the number of comparisons that were made."""
    broken, compared = [], 0
    for law, k in itertools.product(laws, range(len(trajectory["log_t"]))):
        with mpmath.workdps(130):
            s = trajectory["log_t"][k]
            if s < mpmath.mpf(law["from_log_t"]) or trajectory["digits"][k] < 4:
                continue
            if law["quantity"] == "t*loss":
                if s > 1e5:  # log_loss is written with too few digits
                    continue
                value = mpmath.exp(trajectory["log_loss"][k] + s)
            else:
                value = trajectory[law["quantity"]][k]
            rate = s ** mpmath.mpf(law["power"]) * mpmath.log(s) ** mpmath.mpf(law["log_power"])
            ratio = value / (mpmath.mpf(law["constant"]) * rate)
            low, high = map(mpmath.mpf, law["ratio_bounds"])
            compared += bool(value)
            if value and not low <= ratio <= high:
                broken.append(
                    f"{law['quantity']} at log t = {mpmath.nstr(s)}: {mpmath.nstr(ratio)}"
                )
    return broken, compared


def trial(problem: Problem) -> tuple[str, str]:
    """The outcome, and its reason."""
    data = {"data": np.array(problem.cells(), dtype=object), "folded": True}
    options = {k: v for k, v in problem.arguments().items() if k not in ("until", "log_until")}
    check = getattr(verify, problem.function)
    try:
        result = check(
            problem.tail.formula, **data, **options | {"timeout": 60}, prove=True, log_until=3
        )
    except verify.InputError as error:
        return "out of scope", str(error)
    run, claims = result["runs"][0], result.claims()
    if "certificate" not in run:
        reason = claims["growth"]["proof"]["reason"]
        return "out of scope" if reason.startswith("proofs ") else "not proved", reason
    for number, claim in enumerate(problem.claims, start=1):
        if claims[f"claim-{number}"]["proof"]["status"] == (
            "disproved" if claim.true else "proved"
        ):
            return "FALSE", claim.text
    with tempfile.TemporaryDirectory() as folder:
        result.save(folder, plot_format="svg")
        if verify.check_proof(folder).verdict != "confirmed":
            return "FALSE", "its certificate fails"
    training = {k: v for k, v in options.items() if k in ("optimizer", "step", "w0", "digits")}
    subject = {"loss" if problem.tail.is_loss else "f": problem.tail.formula}
    far = verify.simulate(**subject, **data, **training, log_until="1e100", timeout=20)
    if broken := violations(run["certificate"]["laws"], far.trajectory(exact=True))[0]:
        return "FALSE", broken[0]
    applied = (claims[name] for name in SHARP_LAWS if claims[name]["verdict"] != "not-applicable")
    missing = [claim["id"] for claim in applied if claim["proof"]["status"] != "proved"]
    return ("not proved", ", ".join(missing)) if missing else ("proved", "")


def outcomes(first: int) -> Iterator[str]:
    for seed in itertools.count(first):
        if (kind := kind_of(seed)) in KINDS:
            problem = seeded_problem(kind, seed)
            outcome, reason = trial(problem)
            if outcome in ("not proved", "FALSE"):
                print(
                    f"{outcome}: {kind}, seed {seed}: {reason}\n    {problem.command()}", flush=True
                )
            if outcome != "out of scope":
                yield outcome


def cost(name: str, check, formula: str, **options) -> None:
    """The best of two, after a first run that pays for the imports."""
    seconds = {}
    for prove in (False, False, True, False, True):
        began = time.perf_counter()
        result = check(formula, prove=prove, **options)
        seconds[prove] = min(time.perf_counter() - began, seconds.get(prove, np.inf))
    proved = all(run["claims"] and "certificate" in run for run in result["runs"])
    ratio = seconds[True] / seconds[False]
    print(f"| {name} | {proved} | {seconds[False]:.2f} | {seconds[True]:.2f} | {ratio:.1f} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--wine", help="UCI's wine data, with the cultivar in the last column")
    arguments = parser.parse_args()
    counts = Counter(itertools.islice(outcomes(arguments.first), arguments.cases))
    print(dict(counts), end="\n\n")
    print("| Run | Proved | Seconds | With --prove | Ratio |\n|---|---|---|---|---|")
    for data in ("two-point", "one-point", "generic"):
        for f in ("u", "u**2", "sqrt(u)"):
            cost(f"{f}, {data}", verify.check_tail, f, data=data)
        cost(f"logistic, {data}", verify.check_loss, "logistic", data=data)
    cost("logistic, iris", verify.check_loss, "logistic", data="iris", classes="setosa,versicolor")
    for classes in ("1,2", "1,3", "2,3") if arguments.wine else ():
        options = {"data": arguments.wine, "classes": classes}
        cost(f"logistic, wine {classes}", verify.check_loss, "logistic", **options)
    return int("FALSE" in counts)


if __name__ == "__main__":
    raise SystemExit(main())
