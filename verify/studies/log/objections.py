"""Why a comparison may decide nothing, whether the log fits or departs.

- The batches come in a random order, or a deep network starts at random. The output says how many
  of the log's values are within 4 standard deviations of the mean of 8 replays, or of `--seeds`.
  That is no verdict.
- The log is further from the replay than rounding usually takes a run, but not further than it can.
- The run is so sensitive that rounding can move w by 10%.
- It follows to float32's precision only, though its digits are float64's, as when only the loss is
  computed in float64.
- It departs with no cause, by no more than four times what moving the start by a score's float32
  rounding does. Adam scales a gradient that is 0 in theory up to a step, and a margin on a kink may
  be given either slope.
- It departs late and with no cause, under an update that jumps, such as `sign` or the hinge loss;
  or under one that is not stable at its limit, such as Adam with weight decay.
- It departs with no cause, or has values from before its first weights, and its rows do not show
  the start. Give `--w0`, even if it is zero.
- A step is logged twice with different values, and the log fits only without the earlier rows, or
  the later.
- It does not fit, and its steps are not known: it has no counter, or only the `_step` of Weights &
  Biases, which counts calls, or a counter that begins again after a number of steps that the rows
  do not show.
- A column's values stop early, or a row has only part of w.
- It fits only as an average, and a plainer reading fits with another step, momentum or ε. The loss
  of one step is plainer than any average, and a guessed window is the least plain.
- It has so few digits that a run that never moved would fit too.
- Its loss is an average and it goes past step 2,000,000, or `--timeout` passed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asymptotics.problem.norms import L2
from asymptotics.problem.rules.stability import is_unstable
from verify.studies.log.columns import TrainingLog
from verify.studies.log.conventions import Averaging, readings_of
from verify.studies.log.matching import ColumnMatch, LogMatch
from verify.studies.log.nans import MAY_BE_NAN
from verify.studies.log.replay import Replayer
from verify.studies.log.search import following_match
from verify.studies.log.starts import has_closed_form, start_is_open

UNRESOLVED = 0.1
"""With an error above this share of ‖w‖, a replay that agrees with the log proves nothing."""
COINCIDENCE = 5e-4
"""Values show the start if those from another start would fit with a smaller chance."""
SETTLED = 0.01
"""The share of w by which a replay that is near its end still moves."""
GIVE_START = "give --w0, even if it is zero"


def objection_to_fit(match: LogMatch) -> str | None:
    """What keeps a log in which no value departs from being confirmed."""
    if match.log.stop:
        return match.log.stop
    weights = match.log.weights
    if weights and len(partial := weights.steps[np.isinf(weights.units).any(axis=1)]):
        return f"no value departs, but step {partial[0]:,.0f} has only part of w; {MAY_BE_NAN}"
    if unchecked := [c.column.steps[c.unchecked] for c in match.columns if c.unchecked.any()]:
        count, first = sum(map(len, unchecked)), min(each[0] for each in unchecked)
        lead = f"no value departs, but {count:,} could not be compared, from step {first:,.0f}"
        if match.start.is_logged and first <= match.columns[0].column.steps[0]:
            return (
                f"{lead}: the start was not logged, and was not found from the weights; give --w0"
            )
        cause = "a loss is averaged no further" if match.log.averaged else "the replay overflows"
        return f"{lead}: {cause}; cut the log there"
    if fits_without_moving(match):
        return "its values fit, but would also fit a run that never moved; log more digits"
    return unresolved(match)


def fits_without_moving(match: LogMatch) -> bool:
    return all((np.abs(c.column.values - c.initial) <= c.usual).all() for c in match.columns)


def unresolved(match: LogMatch) -> str | None:
    replay = match.replay
    sizes = np.maximum.accumulate(np.linalg.norm(replay.w, axis=1))
    if not (vague := match.rounding.usual > UNRESOLVED * sizes)[-1]:
        return None
    step = replay.times[1:][vague[1:]][0] + match.start.step
    return (
        f"no value departs, but from about step {step:,.0f} this run is so sensitive that "
        f"rounding can move w by over {UNRESOLVED:.0%}"
    )


def objection_to_departure(
    logs: Sequence[TrainingLog], match: LogMatch, given: Replayer
) -> str | None:
    """What else could account for a departure that has no known cause."""
    log = match.log
    if not all(np.isfinite(each.column.values[each.compared]).all() for each in match.columns):
        return None
    if match.agreeing and match.has_one_faulty_step and not match.start.lead:
        return None
    if match.within_worst:
        return (
            f"it is further from the replay than {match.rounding.arithmetic} rounding usually "
            "takes a run, but not further than it can"
        )
    if match.agreeing and _has_jumps(given):
        return (
            "it follows at first, and this update jumps where a sign or a piece of the loss "
            "changes, so one rounding can send a run another way"
        )
    if match.agreeing and _is_thrown_off(match):
        return (
            "it follows at first, and these steps are not stable where the gradient balances the "
            "decay, so rounding decides when a run is thrown off"
        )
    if objection := _coarser_rounding(logs, given):
        return objection
    if all((each.values == each.values[0]).all() and len(each.steps) > 2 for each in log.columns):
        return None  # whatever its start and its steps, this run did not train
    return _unknown_start(match) or _unknown_steps(match)


def _coarser_rounding(logs: Sequence[TrainingLog], given: Replayer) -> str | None:
    """Part of a run may be in float32 whatever its digits show, and an update that is not in
    proportion to the gradient can make much of that."""
    single = [
        replace(log, columns=tuple(replace(each, arithmetic="float32") for each in log.columns))
        for log in logs
    ]
    if logs[0].arithmetic == "float64" and following_match(readings_of(single, given)):
        return "it follows to float32's precision only, and its numbers are not float32's"
    magnifies = _has_jumps(given) or _is_adaptive(given)
    noisy = [replace(log, noisy_gradient=True) for log in single]
    if magnifies and following_match(readings_of(noisy, given, Averaging.PERIODS)):
        return (
            "this run is so sensitive to the rounding of its gradient that it can account for the "
            "difference, as where Adam scales up a gradient that is 0 in theory, or a margin is on "
            "a kink of the loss"
        )
    return None


def _is_thrown_off(match: LogMatch) -> bool:
    """Whether it departs only once the replay is near its end, where the steps are not stable."""
    replay, replayer = match.replay, match.replay.replayer
    first = min(each.times[each.departs].min(initial=np.inf) for each in match.columns)
    late = replay.w[replay.times >= first]
    is_near = np.abs(late - replay.w[-1]).max(initial=0) < SETTLED * np.abs(replay.w[-1]).max()
    return bool(is_near) and is_unstable(replayer.rule, replayer.problem, replay.w[-1])


def _is_adaptive(given: Replayer) -> bool:
    """Whether a step may be far from a multiple of the gradient, entry by entry."""
    return bool(given.rule.update and not (given.sums_gradients or given.rule.form))


def _has_jumps(given: Replayer) -> bool:
    by_signs = given.rule.scale_free or given.problem.training.norm is not L2
    return by_signs or bool(given.formula and given.formula.kinks)


def _unknown_start(match: LogMatch) -> str | None:
    log, given = match.reading
    if not start_is_open(given):
        return None
    if (
        not match.start.is_logged
        and np.prod(list(map(_chance_of_fit, match.columns))) < COINCIDENCE
    ):
        return None
    if log.weights is None:
        return (
            "it does not fit from the recipe's own start, and no weights were logged to show "
            f"another, such as the random one of PyTorch's layers; {GIVE_START}"
        )
    if match.start.lead:
        if any((each.times[each.departs] >= match.start.lead).any() for each in match.columns):
            return None
        return f"the weights follow, but do not determine the values before them; {GIVE_START}"
    would_be_found = has_closed_form(match.reading) and not _has_jumps(given)
    if given.is_memoryless or match.agreeing > len(match.columns) or would_be_found:
        return None
    return f"its start was not logged, and none was found that leads to its weights; {GIVE_START}"


def _chance_of_fit(match: ColumnMatch) -> float:
    """That a run from another start would fit the values before the departure. Each may lie
    anywhere in the range that is still to be covered. One first row alone may be at fault."""
    if not match.compared.any():
        return 1.0
    early = match.fits & (match.column.steps < match.departure)
    if match.departs[0] and not match.departs[1:].any():
        early = match.fits
    ranges = np.abs(match.expected[early] - match.expected[match.compared][-1])
    return float(np.fmin(match.usual[early] / ranges, 1).prod())


def _unknown_steps(match: LogMatch) -> str | None:
    log = match.log
    if log.counts_calls and not match.agreeing:
        return (
            f"{log.counter!r} counts the calls that log, which need not be the steps; log the step "
            "too, or if they are the same say so with --column step=NAME"
        )
    for each in match.columns if log.restarts else ():
        later = each.column.steps >= log.restarts[0]
        sparse = np.diff(each.column.steps).max(initial=0) > 1
        if (
            sparse
            and match.departure >= log.restarts[0]
            and each.departs[later][1:3].all()
            and later.sum() > 1
        ):
            return (
                "it follows until its steps begin again, and the rows do not show how many had "
                "been made by then; number the steps through the whole run"
            )
    return None
