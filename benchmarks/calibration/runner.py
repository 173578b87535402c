"""The command line and the processes of a check that draws one problem for each seed."""

import argparse
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from joblib import Parallel

Outcome = TypeVar("Outcome")
"""A record of what became of one problem, with its `kind` and its `seed`."""


def parser_of(
    module: str, description: str, kinds: Collection[str], cases: int
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"python -m {module}", description=description)
    add = parser.add_argument
    add("--cases", type=int, default=cases, help="the number of seeds")
    add("--first", type=int, default=0, help="the first seed")
    add("--jobs", type=int, default=2, help="the number of processes")
    add("--only", choices=kinds, metavar="KIND", help=f"one of: {', '.join(kinds)}")
    add("--out", type=Path, metavar="FILE", help="add a JSON line a problem; skip seeds it has")
    return parser


def read_outcomes(path: Path | None, record: type[Outcome]) -> list[Outcome]:
    if path is None or not path.exists():
        return []
    return msgspec.json.Decoder(record).decode_lines(path.read_bytes())


def seeded_outcomes(
    arguments: argparse.Namespace,
    record: type[Outcome],
    kind_of: Callable[[int], str],
    job: Callable[[str, int], Any],
) -> Iterator[Outcome]:
    """Those that `--out` has, and then each new one as it ends. `job` gives a delayed call."""
    seeds = range(arguments.first, arguments.first + arguments.cases)
    wanted = [(arguments.only or kind_of(seed), seed) for seed in seeds]
    stored = {(each.kind, each.seed): each for each in read_outcomes(arguments.out, record)}
    yield from (stored[key] for key in wanted if key in stored)
    jobs = [job(*key) for key in wanted if key not in stored]
    yield from recorded(in_processes(jobs, arguments.jobs), arguments.out)


def in_processes(jobs: Iterable[Any], processes: int) -> Iterator[Any]:
    return Parallel(processes, return_as="generator_unordered", batch_size=1)(jobs)


def recorded(outcomes: Iterable[Outcome], path: Path | None) -> Iterator[Outcome]:
    for outcome in outcomes:
        if path:
            with path.open("ab") as file:
                file.write(msgspec.json.encode(outcome) + b"\n")
        yield outcome
