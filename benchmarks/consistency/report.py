"""The table of results, and each failure with the commands that repeat it."""

from collections import Counter
from collections.abc import Collection, Sequence

from benchmarks.calibration.report import markdown_table
from benchmarks.consistency.covering import Values, all_pairs, pairs_of
from benchmarks.consistency.kinds import KINDS
from benchmarks.consistency.options import FACTORS
from benchmarks.consistency.trial import Trial

SORTS = ("contradiction", "wrong", "crash")
COLUMNS = (
    *("Kind", "Problems", "Claims", "Decided", "Contradictions", "Wrong", "Crashes", "Refused"),
    "Seconds a problem",
)


def table(trials: Sequence[Trial]) -> str:
    groups = {kind: [trial for trial in trials if trial.kind == kind] for kind in KINDS}
    rows = [_row(name, group) for name, group in {**groups, "all": trials}.items() if group]
    return markdown_table(COLUMNS, rows)


def _row(name: str, trials: Sequence[Trial]) -> list:
    claims = sum(trial.claims for trial in trials)
    failures = Counter(each.sort for trial in trials for each in trial.failures)
    return [
        name,
        len(trials),
        claims,
        f"{sum(trial.decided for trial in trials) / claims:.1%}" if claims else "",
        *(failures[sort] for sort in SORTS),
        sum(bool(trial.refusals) for trial in trials),
        f"{sum(trial.seconds for trial in trials) / len(trials):.2f}",
    ]


def coverage(trials: Sequence[Trial], refused: Collection[Values]) -> str:
    pairs = set(all_pairs(FACTORS))
    run = set().union(*(pairs_of(trial.row) for trial in trials if trial.row))
    refused = set(refused) - run
    return (
        f"Of {len(pairs):,} pairs of values, {len(run):,} were run, {len(refused):,} are refused, "
        f"and {len(pairs - run - refused):,} were not reached."
    )


def describe(trial: Trial) -> str:
    """Empty if nothing failed and nothing was refused."""
    origin, blocks = f"{trial.kind}, seed {trial.seed}", []
    for each in trial.failures:
        commands = (f"[{k}] {command}" for k, command in enumerate(each.commands, start=1))
        blocks.append("\n    ".join([f"{each.sort.upper()}: {origin}", *each.lines, *commands]))
    return "\n\n".join([*blocks, *(f"refused: {origin}: {text}" for text in trial.refusals[:1])])
