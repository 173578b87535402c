"""The command line. It exits 1 on a contradiction, a wrong verdict or a crash."""

from typing import Any

from joblib import delayed

from benchmarks.calibration.runner import parser_of, seeded_outcomes
from benchmarks.consistency.kinds import KINDS, ROUND, kind_of, round_of
from benchmarks.consistency.report import coverage, describe, table
from benchmarks.consistency.trial import Trial, run_trial


def _run_seed(kind: str, seed: int) -> Trial:
    return run_trial(KINDS[kind](seed), kind, seed)


def _job(kind: str, seed: int) -> Any:
    """A row of the design depends on the earlier ones, so this process draws them all."""
    if kind == "pairs":
        return delayed(run_trial)(KINDS[kind](seed), kind, seed)
    return delayed(_run_seed)(kind, seed)


def main(words: list[str] | None = None) -> int:
    purpose = "Look for findings that cannot both hold."
    arguments = parser_of("benchmarks.consistency", purpose, KINDS, ROUND).parse_args(words)
    trials = []
    for trial in seeded_outcomes(arguments, Trial, kind_of, _job):
        trials.append(trial)
        if text := describe(trial):
            print(text, end="\n\n", flush=True)
    print(table(trials))
    if rounds := {trial.seed // ROUND for trial in trials if trial.kind == "pairs"}:
        refused = set().union(*(round_of(number).design.refused_pairs for number in rounds))
        print("", coverage(trials, refused), sep="\n")
    return int(any(trial.failures for trial in trials))


if __name__ == "__main__":
    raise SystemExit(main())
