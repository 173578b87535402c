"""The command line. It exits 1 if a verdict is wrong or the library crashes."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import msgspec
from joblib import Parallel, delayed

from benchmarks.calibration.kinds import KINDS, ROUND, kind_of, seeded_problem
from benchmarks.calibration.report import describe, table
from benchmarks.calibration.trial import Trial, run_trial


def parse_arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.calibration", description="Count wrong verdicts on known problems."
    )
    add = parser.add_argument
    add("--cases", type=int, default=ROUND, help="the number of seeds")
    add("--first", type=int, default=0, help="the first seed, or the seed of the search")
    add("--jobs", type=int, default=2, help="the number of processes")
    add("--only", choices=KINDS, metavar="KIND", help=f"one of: {', '.join(KINDS)}")
    add("--search", type=int, metavar="N", help="let hypothesis try N problems, in equal shares")
    add("--out", type=Path, metavar="FILE", help="add a JSON line a problem; skip seeds it has")
    return parser.parse_args(words)


def read_trials(path: Path | None) -> list[Trial]:
    if path is None or not path.exists():
        return []
    return msgspec.json.Decoder(Trial).decode_lines(path.read_bytes())


def seeded_trials(arguments: argparse.Namespace) -> Iterator[tuple[Trial, bool]]:
    """Each trial as it ends, and whether it is new."""
    seeds = range(arguments.first, arguments.first + arguments.cases)
    wanted = [(arguments.only or kind_of(seed), seed) for seed in seeds]
    stored = {(trial.kind, trial.seed): trial for trial in read_trials(arguments.out)}
    yield from ((stored[key], False) for key in wanted if key in stored)
    jobs = (delayed(_run_seed)(*key) for key in wanted if key not in stored)
    for trial in Parallel(arguments.jobs, return_as="generator_unordered", batch_size=1)(jobs):
        yield trial, True


def _run_seed(kind: str, seed: int) -> Trial:
    return run_trial(seeded_problem(kind, seed), kind, seed)


def searched_trials(arguments: argparse.Namespace) -> Iterator[tuple[Trial, bool]]:
    """A kind's search ends at its first failure, which is given in its simplest form."""
    from benchmarks.calibration.search import search  # only this option needs hypothesis

    kinds = [arguments.only] if arguments.only else list(KINDS)
    examples = max(arguments.search // len(kinds), 1)
    jobs = (delayed(search)(kind, examples, arguments.first) for kind in kinds)
    for trials, failure in Parallel(arguments.jobs, return_as="generator_unordered")(jobs):
        yield from ((failure if trial.failed else trial, True) for trial in trials)


def main(words: list[str] | None = None) -> int:
    arguments, trials = parse_arguments(words), []
    for trial, is_new in (searched_trials if arguments.search else seeded_trials)(arguments):
        trials.append(trial)
        if arguments.out and is_new:
            with arguments.out.open("ab") as file:
                file.write(msgspec.json.encode(trial) + b"\n")
        if trial.failed or not trial.decided:
            print(describe(trial), end="\n\n", flush=True)
    print(table(trials))
    return int(any(trial.failed for trial in trials))


if __name__ == "__main__":
    raise SystemExit(main())
