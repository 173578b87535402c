"""From a tail to its class, its assumptions and its rates, with no data and no simulation."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

import sympy

from asymptotics.errors import InputError
from asymptotics.numerics.worker import OutOfTime, WorkerStopped, run_in_worker
from asymptotics.predict.symbolic.cases import derive_cases, read_assumptions
from asymptotics.predict.symbolic.printing import distinct_names
from asymptotics.predict.symbolic.result import GAMMA, Derivation, S
from asymptotics.problem.tail import Tail

__all__ = ["GAMMA", "MAX_TERMS", "Derivation", "S", "derive"]

MAX_TERMS = 12
MAX_PARAMETERS = 3
# The series work stops itself here, which leaves time to hand back what it has established.
_SHARE_OF_TIME = 0.75


def derive(
    tail: Tail,
    *,
    assume: Iterable[str] = (),
    terms: int = 1,
    depth: Fraction | int = 1,
    of_model: bool = False,
    seconds: float = 20,
) -> Derivation:
    """Everything that follows from the tail alone, in this much processor time.

    `assume` holds inequalities on the parameters, such as "0<a<1"; `terms` is the number of terms
    of g wanted, and `depth` the number of layers, or with `of_model` the degree.
    """
    parameters = tail.parameters
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"at most {MAX_PARAMETERS} parameters can be left without a value")
    if any(parameter.name == S.name for parameter in parameters):
        raise InputError("s stands for log t in the results: rename that parameter, or --set it")
    constraints, checked = read_assumptions(assume, tail)
    names = distinct_names(tail)
    new = {x: sympy.Symbol(names[x.name], real=True) for x in parameters if x.name in names}
    f, loss, *constraints = (
        None if each is None else each.xreplace(new) for each in (tail.f, tail.loss, *constraints)
    )
    blank = Derivation(replace(tail, f=f, loss=loss, renamed=tuple(names.items())), depth, of_model)
    share = _SHARE_OF_TIME * seconds
    try:
        found = run_in_worker(derive_cases, blank, terms, constraints, share, seconds=seconds)
    except OutOfTime:
        found = replace(blank, reason=f"the symbolic work took more than {seconds:g} s")
    except WorkerStopped as error:
        found = replace(blank, reason=f"the symbolic work was stopped: {error}")
    return replace(found, conditions=(*found.conditions, *checked))
