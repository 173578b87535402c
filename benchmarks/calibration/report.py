"""The table of results, and the problems that need a look."""

from collections.abc import Sequence

from benchmarks.calibration.kinds import KINDS
from benchmarks.calibration.trial import Trial

COLUMNS = (
    *("Kind", "Problems", "Claims judged", "Wrong verdicts", "Problems with one", "Crashes"),
    "Refused",
    *("Problems decided, default horizon", "Problems decided, short horizon"),
    *("Claims decided, default horizon", "Claims decided, short horizon", "Seconds a problem"),
)
LEGEND = (
    "A problem is decided if its true law, its target and the built-in claims are all decided.\n"
    "One that is refused as bad input, as when its step diverges, is in none of the shares."
)


def table(trials: Sequence[Trial]) -> str:
    groups = {kind: [trial for trial in trials if trial.kind == kind] for kind in KINDS}
    rows = [_row(name, group) for name, group in {**groups, "all": trials}.items() if group]
    return f"{markdown_table(COLUMNS, rows)}\n\n{LEGEND}"


def markdown_table(columns: Sequence[str], rows: Sequence[Sequence]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (columns, *rows)]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def _row(name: str, trials: Sequence[Trial]) -> list:
    accepted = [trial for trial in trials if not trial.refusal]
    horizons = [[trial for trial in accepted if trial.short == short] for short in (False, True)]
    return [
        name,
        len(trials),
        sum(len(trial.judgements) for trial in trials),
        sum(len(trial.wrong) for trial in trials),
        sum(bool(trial.wrong) for trial in trials),
        sum(bool(trial.crash) for trial in trials),
        len(trials) - len(accepted),
        *(_share_decided(group) for group in horizons),
        *(_share_decided([j for trial in group for j in trial.judgements]) for group in horizons),
        f"{sum(trial.seconds for trial in trials) / len(trials):.2f}",
    ]


def _share_decided(items: Sequence) -> str:
    if not items:
        return ""
    return f"{sum(item.decided for item in items) / len(items):.1%} of {len(items)}"


def describe(trial: Trial) -> str:
    """What went wrong or stayed undecided, and the command that repeats it."""
    word = "CRASH" if trial.crash else "WRONG" if trial.wrong else "undecided"
    origin = "found by search" if trial.seed is None else f"seed {trial.seed}"
    lines = [f"{word}: {trial.kind}, {origin}{', short horizon' * trial.short}"]
    if trial.crash or trial.refusal:
        lines.append(trial.crash.rstrip() or f"refused: {trial.refusal}")
    else:
        lines += [
            f"{each.verdict}: {each.name}: {each.text}: {each.reason}"
            for each in trial.wrong or _first_of_each_reason(trial)
        ]
    return "\n    ".join([*lines, trial.command])


def _first_of_each_reason(trial: Trial) -> list:
    first = {}
    for each in trial.undecided:
        first.setdefault(each.reason, each)
    return list(first.values())
