"""The readings of a log: its steps, what its loss is taken over, and how a library ran the recipe.

Libraries differ where a recipe is silent. With weights, a mean is over the total weight (PyTorch's
`CrossEntropyLoss`, which in a batch takes the batch's own) or over the number of points
(`BCEWithLogitsLoss`, Keras). An epoch ends with a short batch, or without it. Keras adds Adam's ε
before the correction of v and the others' under the root, and its momentum is a sum of steps, not
of gradients. A second `fit` may keep the optimizer, or make a new one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from fractions import Fraction
from typing import NamedTuple

from asymptotics.problem.objectives import objective_of
from asymptotics.problem.rules.batches import Batching
from verify.studies.log.columns import TrainingLog
from verify.studies.log.replay import Replayer

KERAS_EPS = Fraction("1e-7")
_ADAM = (
    "m = beta1*m + (1 - beta1)*grad; v = beta2*v + (1 - beta2)*grad**2; "
    "w = {} - eta*sqrt(1 - beta2**(t + 1))/(1 - beta1**(t + 1))*m/(sqrt(v) + eps)"
)
KERAS_ADAM, KERAS_ADAMW = _ADAM.format("w"), _ADAM.format("(1 - eta*weight_decay)*w")
_KERAS_EPSILONS = {
    "adam": ("before the correction of v", KERAS_ADAM),
    "adamw": ("before the correction of v", KERAS_ADAMW),
    "adagrad": (
        "under the root, with 0.1 as the start of v",
        "v = v + grad**2; w = w - eta*grad/sqrt(v + 0.1 + eps)",
    ),
    "rmsprop": (
        "under the root",
        "v = alpha*v + (1 - alpha)*grad**2; b = momentum*b + eta*grad/sqrt(v + eps); w = w - b",
    ),
}
"""By the rule's name: where Keras adds ε, and its formula. A user's formula is taken as it is."""
KERAS_MOMENTUM = "b = momentum*b + eta*grad; w = w - b"
KERAS_NESTEROV = "b = momentum*b + eta*grad; w = w - (eta*grad + momentum*b)"


class Averaging(IntEnum):
    """What a loss may be taken over. Each allows those before it."""

    ONE_STEP = 0
    PERIODS = 1
    """Those that the log or the recipe gives, such as the steps since the row before."""
    GUESSED_WINDOWS = 2


class LogReading(NamedTuple):
    log: TrainingLog
    replayer: Replayer

    @property
    def stride(self) -> int:
        """How many updates make one unit of the log's counter."""
        return self.epoch if self.log.counts_epochs else 1

    @property
    def epoch(self) -> int:
        """How many updates make one pass over the data."""
        rule, points = self.replayer.rule, len(self.replayer.problem.dataset.integers)
        return rule.batching.steps_per_epoch(points, rule.points_per_step or points)

    def key(self, count: int) -> tuple[object, ...]:
        """Equal for readings of one recipe whose replays agree on so many of the first rows."""
        steps, replayer = self.log.columns[0].steps[:count], self.replayer
        restarts = tuple(t for t in replayer.restarts if t <= (steps[-1] + 1) * self.stride)
        rule, divisor = replayer.rule, replayer.problem.dataset.divisor
        recipe = rule.formula(), tuple(rule.settings.items()), rule.batching
        return steps.tobytes(), self.stride, recipe, divisor, restarts

    def first_rows(self, count: int) -> "LogReading":
        return LogReading(self.log.first_rows(count), self.replayer)


def readings_of(
    logs: Sequence[TrainingLog], given: Replayer, most: Averaging = Averaging.GUESSED_WINDOWS
) -> list[LogReading]:
    """The likeliest first."""
    replayers = [given]
    for vary in (_divisors, _remainders, _epsilons, _schedules):
        replayers += [other for each in replayers for other in vary(each)]
    plain = [LogReading(log, replayer) for replayer in replayers for log in logs]
    plain += [_restarted(each) for each in plain if each.log.restarts and not given.is_memoryless]
    has_loss = any(column.quantity == "loss" for log in logs for column in log.columns)
    if not (has_loss and given.rule.discrete and most):
        return plain
    guesses = most is Averaging.GUESSED_WINDOWS
    return plain + [
        LogReading(replace(log, averaged=True, guesses_window=guesses), replayer)
        for log, replayer in plain
    ]


def _divisors(given: Replayer) -> Iterator[Replayer]:
    problem, dataset = given.problem, given.problem.dataset
    if not (dataset.reading.mean and dataset.weights):
        return
    if given.rule.points_per_step and not given.rule.is_random:
        yield _batched(given, "the mean over each batch's own weights", Batching(own_weights=True))
    if dataset.divisor != len(dataset.integers):
        counted = replace(dataset, divisor=Fraction(len(dataset.integers)))
        other = given.with_problem(
            replace(problem, objective=objective_of(problem.objective.point_loss, counted))
        )
        yield _named(other, "the mean over the number of points, and not their weights")


def _remainders(given: Replayer) -> Iterator[Replayer]:
    rule, points = given.rule, len(given.problem.dataset.integers)
    if rule.points_per_step and points % rule.points_per_step and not rule.is_random:
        own = rule.batching.own_weights
        yield _batched(given, "a short batch to end each epoch", Batching("short", own))
        yield _batched(given, "each epoch's last points dropped", Batching("dropped", own))


def _epsilons(given: Replayer) -> Iterator[Replayer]:
    settings = given.rule.settings
    where, formula = _KERAS_EPSILONS.get(given.rule.name, ("", ""))
    keeps_decay = "weight_decay" in formula or not settings.get("weight_decay")
    if formula and settings["eps"] and keeps_decay:
        yield (keras := _rewritten(given, f"ε added {where}, as in Keras", formula))
        if "eps" not in given.spec.plan.options:
            yield _named(
                keras.with_rule(keras.rule.configured({"eps": KERAS_EPS})), "its ε of 1e-7"
            )


def _schedules(given: Replayer) -> Iterator[Replayer]:
    averages = given.rule.averages
    has_momentum = averages.momentum and "momentum" in given.rule.settings
    if given.sums_gradients and has_momentum and given.problem.training.schedule:
        formula = KERAS_NESTEROV if averages.nesterov else KERAS_MOMENTUM
        yield _rewritten(given, "the schedule inside the momentum, as in Keras", formula)


def _restarted(reading: LogReading) -> LogReading:
    times = tuple(step * reading.stride for step in reading.log.restarts)
    replayer = replace(reading.replayer, restarts=times)
    return LogReading(reading.log, _named(replayer, "a new optimizer where the steps begin again"))


def _batched(given: Replayer, text: str, batching: Batching) -> Replayer:
    return _named(given.with_rule(replace(given.rule, batching=batching)), text)


def _rewritten(given: Replayer, text: str, formula: str) -> Replayer:
    entry = replace(given.rule.entry, formula=formula)
    return _named(given.with_rule(replace(given.rule, entry=entry)), text)


def _named(replayer: Replayer, text: str) -> Replayer:
    return replace(replayer, conventions=(*replayer.conventions, text))
