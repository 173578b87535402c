"""From a tail to its class, its assumptions and its rates, with no data and no simulation."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sympy

from asymptotics.errors import InputError
from asymptotics.numerics.deadline import Deadline
from asymptotics.numerics.worker import OutOfTime, WorkerStopped, run_in_worker
from asymptotics.predict.symbolic.analysis import Request, analyse
from asymptotics.predict.symbolic.cases import derive_cases, read_assumptions
from asymptotics.predict.symbolic.printing import distinct_names
from asymptotics.predict.symbolic.result import GAMMA, Derivation, S
from asymptotics.predict.theorems import conclusions_for
from asymptotics.problem.tail import Tail
from asymptotics.series.cells import ParameterPoint

__all__ = ["GAMMA", "MAX_TERMS", "Derivation", "S", "derive"]

MAX_TERMS = 12
MAX_PARAMETERS = 3
# The series work stops itself here, which leaves time to hand back what it has established.
_SHARE_OF_TIME = 0.75


def derive(
    tail: Tail, *, assume: Iterable[str] = (), terms: int = 1, depth: int = 1, seconds: float = 20
) -> Derivation:
    """Everything that follows from the tail alone, in this much processor time.

    `assume` holds inequalities on the parameters, such as "0<a<1"; `terms` is the number of terms
    of g wanted, and `depth` the number of layers.
    """
    if not 1 <= terms <= MAX_TERMS:
        raise InputError(f"the number of terms must be between 1 and {MAX_TERMS}, not {terms}")
    if depth < 1:
        raise InputError(f"the depth must be at least 1, not {depth}")
    parameters = tail.parameters
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"at most {MAX_PARAMETERS} parameters can be left without a value")
    if any(parameter.name == S.name for parameter in parameters):
        raise InputError("s stands for log t in the results: rename that parameter, or --set it")
    constraints, checked = read_assumptions([assume] if isinstance(assume, str) else assume, tail)
    names = distinct_names(tail)
    new = {x: sympy.Symbol(names[x.name], real=True) for x in parameters if x.name in names}
    f, loss, *constraints = (
        None if each is None else each.xreplace(new) for each in (tail.f, tail.loss, *constraints)
    )
    tail = replace(tail, f=f, loss=loss, renamed=tuple(names.items()))
    try:
        found = run_in_worker(_derive, tail, terms, depth, constraints, seconds, seconds=seconds)
    except OutOfTime:
        found = Derivation(tail, depth, reason=f"the symbolic work took more than {seconds:g} s")
    except WorkerStopped as error:
        found = Derivation(tail, depth, reason=f"the symbolic work was stopped: {error}")
    return replace(found, conditions=(*found.conditions, *checked))


def _derive(
    tail: Tail, terms: int, depth: int, constraints: Sequence[sympy.Rel], seconds: float
) -> Derivation:
    deadline = Deadline(_SHARE_OF_TIME * seconds, time.process_time)
    request = Request(tail, terms, depth, deadline, conclusions_for)
    if tail.parameters:
        return derive_cases(request, constraints)
    return analyse(request, ParameterPoint(), {})
