"""Which columns of a log hold which quantity, from their names or from `--column`.

A name may have a run before it, as in `run-1 - loss`, and a path, as in `train/loss`. Of several
columns for one quantity the one with the plainest name is read, and a tie is refused.
"""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from asymptotics.data.readers.cells import is_missing
from asymptotics.data.readers.table import TextTable, items, listed, quoted
from asymptotics.errors import InputError
from verify.schema.logs import Logged

HELD_OUT = "val|valid|validate|validation|test|testing|eval|evaluation|dev|holdout"
NONE = "none"
"""In place of a name, it leaves a quantity out."""

_STEPS = r"global_steps?|steps?|iter(ation)?s?|itr?|updates?|(optim(izer)?|num|n)_(steps?|updates)"
_EPOCHS = "epochs?"
_PERHAPS_STEPS = rf"t|time_?step|{_EPOCHS}|batch(_idx|_index)?"
_NAMES: dict[Logged, tuple[str, ...]] = {
    "norm": ("((w|weights?|params?)_)?(l2_)?norm|norm_(of_)?w|wnorm",),
    "loss": (
        "loss",
        "((mean|avg|average|running|total|sum|batch)_)?loss(es|_mean|_sum|_avg)?|objective",
    ),
    "normalized margin": ("norm(ali[sz]ed)?_(min_)?margin|margin_normali[sz]ed",),
    "margin": ("(min(imum)?_)?margin(_min)?",),
    "margin gap": ("(margin_)?gap",),
}
_WEIGHTS = r"(w|weights?|theta|coef|params?)(_?\d+)*"
_BIASES = r"(b|bias|intercept)(_?\d+)*"
_OF_OTHER_THINGS = re.compile(rf"(^|_)({HELD_OUT}|grads?|gradients?|momentum|velocity|delta)(_|$)")
_KEYS = ("step", "epoch", "w", "bias", *(name.replace(" ", "_") for name in _NAMES), "rows")


class Name(NamedTuple):
    run: str
    path: str
    """Without the words that say it is of the training set."""
    word: str
    period: str
    """Lightning logs a value for each step, or for each epoch, or both."""


class Counter(NamedTuple):
    """A column that may count the steps."""

    column: int
    epochs: bool
    certain: bool
    """Whether its name says that it counts updates."""
    of_calls: bool = False
    """Whether it is that of Weights & Biases, which by default counts the calls of `log`."""


@dataclass(frozen=True)
class LogRoles:
    counters: list[Counter]
    """The likeliest first."""
    groups: list[tuple[Logged, list[int]]]
    """The weights come first, in the order of their numbers."""
    question: str | None = None
    """If a column's quantity is a guess: what to ask should it not fit."""


def option(quantity: str, name: str) -> str:
    return f"--column {shlex.quote(quantity.replace(' ', '_') + '=' + name)}"


def chosen_names(given: Any) -> dict[str, Any]:
    if not isinstance(given := {} if given is None else given, Mapping):
        raise InputError('column takes a dict from quantities to names, as {"step": "updates"}')
    chosen = {}
    for key, name in given.items():
        word = {"weights": "w"}.get(plain(str(key)), plain(str(key)))
        if word not in _KEYS:
            raise InputError(f"--column names {', '.join(_KEYS)}; not {quoted(str(key))}")
        chosen[word] = NONE if name is None else name
    if "step" in chosen and "epoch" in chosen:
        raise InputError("--column takes step or epoch, not both")
    return chosen


def plain(text: str) -> str:
    """In lower case with underscores."""
    return re.sub(r"[\W_]+", "_", text.replace("||w||", "norm").casefold()).strip("_")


def is_held_out(text: str) -> bool:
    return bool(re.search(f"(^|_)({HELD_OUT})(_|$)", plain(text)))


def is_of_weights(text: str) -> bool:
    return bool((name := _parsed(text)) and re.fullmatch(_WEIGHTS, name.word))


def index_of(table: TextTable, name: str) -> int:
    names = list(table.names or ())
    if len(found := table.named(name)) != 1:
        count = "several columns are" if found else "no column is"
        raise InputError(f"--column: {count} named {quoted(name)}; it has {listed(names)}")
    return found[0]


def roles_of(table: TextTable, chosen: Mapping[str, Any]) -> LogRoles:
    given = {key: _indices(table, name) for key, name in chosen.items() if key != "rows"}
    if several := [key for key, found in given.items() if len(found) > 1 and key not in _KEYS[2:4]]:
        raise InputError(f"--column {several[0]} takes one name")
    taken = {j for found in given.values() for j in found}
    names = {
        j: name
        for j, text in enumerate(table.names or ())
        if j not in taken and (name := _parsed(text)) and any(table.columns[j])
    }
    weights = given["w"] if "w" in given else _vector(table, names, _WEIGHTS, "w")
    if weights:
        weights += given["bias"] if "bias" in given else _vector(table, names, _BIASES, "bias")
    groups: list[tuple[Logged, list[int]]] = [("weights", weights)] if weights else []
    for quantity in _NAMES:
        key = quantity.replace(" ", "_")
        found = given[key] if key in given else _scalars(table, names, quantity)
        groups += [(quantity, [j]) for j in found]
    counters = _counters(names, table, given)
    if groups:
        return LogRoles(counters, groups)
    if "loss" not in given and len(values := _named(names, "values?")) == 1:
        title = table.name(values[0])
        question = (
            f"{quoted(title)} does not say what it holds, and it does not fit as the training "
            f"loss; name its quantity, as in {option('loss', title)}"
        )
        return LogRoles(counters, [("loss", values)], question)
    raise InputError(
        "no column with values is named loss, norm, margin, normalized_margin, margin_gap, w "
        f"or w_1, w_2, ...; it has {listed(table.names or ())}; name one with --column loss=NAME"
    )


def _indices(table: TextTable, given: Any) -> list[int]:
    if isinstance(given, str) and given.casefold() in table.columns_named:
        return [index_of(table, given)]
    if isinstance(given, str) and given.casefold() == NONE:
        return []
    return [index_of(table, str(name)) for name in items(given, "--column")]


def _parsed(text: str) -> Name | None:
    """None for a column that is not of the training run's own state."""
    run, _, rest = text.rpartition(" - ")
    if rest.endswith(("__MIN", "__MAX")) or _OF_OTHER_THINGS.search(plain(rest)):
        return None
    parts = (plain(part) for part in re.split(r"/|\.(?=\D)", rest))
    untagged = (re.sub(r"^train(ing|er)?(_|$|(?=[a-z]{4}))|_train(ing)?$", "", x) for x in parts)
    *path, word = [part for part in untagged if part] or [""]
    while path and (word.isdigit() or (word in ("step", "epoch") and path[-1] == "loss")):
        word = f"{path.pop()}_{word}"
    period = re.search(r"^(step|epoch)_|_(step|epoch)$", word)
    if period and not re.fullmatch(f"{_STEPS}|{_PERHAPS_STEPS}", word):
        return Name(run, "/".join(path), word.replace(period[0], ""), period[0].strip("_"))
    return Name(run, "/".join(path), word, "")


def _named(names: Mapping[int, Name], pattern: str) -> list[int]:
    """Those with a path count only if none is without."""
    found = [j for j, name in names.items() if re.fullmatch(pattern, name.word)]
    return [j for j in found if not names[j].path] or found


def _counters(
    names: Mapping[int, Name], table: TextTable, given: Mapping[str, list[int]]
) -> list[Counter]:
    if "epoch" in given:
        return [Counter(j, True, True) for j in given["epoch"]]
    if "step" in given:
        return [Counter(j, "epoch" in plain(table.name(j)), True) for j in given["step"]]
    exported = any(name.run for name in names.values())
    counters = []
    for j, name in names.items():
        of_calls = table.name(j).endswith("_step") and name.word == "step" and not name.period
        of_calls = of_calls and "train" not in table.name(j).casefold()
        of_calls = of_calls or (exported and table.name(j) == "Step")
        certain = bool(re.fullmatch(_STEPS, name.word)) and not of_calls
        if certain or of_calls or re.fullmatch(_PERHAPS_STEPS, name.word):
            counters.append(Counter(j, bool(re.fullmatch(_EPOCHS, name.word)), certain, of_calls))
    return sorted(counters, key=lambda each: (not each.certain, each.of_calls, not each.epochs))


def _vector(table: TextTable, names: Mapping[int, Name], pattern: str, key: str) -> list[int]:
    found = _named(names, pattern)
    places = {j: tuple(map(int, re.findall(r"\d+", names[j].word))) for j in found}
    periods = {names[j].period for j in found}
    found = [j for j in found if len(periods) == 1 or names[j].period != "epoch"]
    for place in dict.fromkeys(places.values()):
        _the_one(table, [j for j in found if places[j] == place], key, "A,B,...")
    return sorted({places[j]: j for j in found}.values(), key=places.__getitem__)


def _scalars(table: TextTable, names: Mapping[int, Name], quantity: Logged) -> list[int]:
    """One column, or for the loss one for the steps and one for the epochs."""
    found = next(filter(None, (_named(names, each) for each in _NAMES[quantity])), [])
    series = [j for j in found if sum(not is_missing(x) for x in table.columns[j]) != 1]
    found = series or found  # a single value beside a series sums up the whole run
    by_epoch = [j for j in found if names[j].period == "epoch"]
    by_step = [j for j in found if j not in by_epoch]
    kept = [by_step, by_epoch] if quantity == "loss" else [by_step or by_epoch]
    return [j for each in kept for j in _the_one(table, each, quantity)]


def _the_one(
    table: TextTable, found: Sequence[int], quantity: str, example: str = ""
) -> Sequence[int]:
    if len({tuple(table.columns[j]) for j in found}) > 1:
        rivals = [table.name(j) for j in found]
        raise InputError(
            f"{listed(rivals)} differ, and each may be the run's {quantity}; "
            f"choose with {option(quantity, example or rivals[0])}"
        )
    return found[:1]
