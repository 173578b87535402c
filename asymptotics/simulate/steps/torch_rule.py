"""An optimizer of `torch.optim` as a user's rule. PyTorch is imported only when one is given."""

import inspect
from copy import deepcopy
from fractions import Fraction
from typing import Any

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats
from asymptotics.problem.training import Problem
from asymptotics.simulate.steps.custom import CustomRule, StepState


def own_rule(choice: Any) -> CustomRule:
    """A function of a `StepState`; or an optimizer, or whatever makes one from `params`."""
    if hasattr(choice, "param_groups"):
        return TorchRule(choice)
    if not callable(choice):
        raise InputError(f"an optimizer is a name, a function or a torch optimizer, not {choice!r}")
    takes_params = next(iter(inspect.signature(choice).parameters), None) == "params"
    return TorchRule(choice) if takes_params else CustomRule(choice)


class TorchRule(CustomRule):
    """w is one float64 parameter, with a row for each class or else one row."""

    is_random = False

    def __init__(self, source: Any) -> None:
        self._source, self._classes = source, 1
        if len(groups := (example := self._optimizer(2)).param_groups) != 1:
            raise InputError("w is one parameter, so the optimizer must have one group of them")
        if inspect.signature(example.step).parameters["closure"].default is not None:
            raise InputError(f"{type(example).__name__} needs a closure, which is not supported")
        try:
            example.step()
        except RuntimeError as error:
            raise InputError(f"{type(example).__name__} cannot take a step here: {error}") from None
        self.name, self._rate = f"torch {type(example).__name__}", float(groups[0]["lr"])

    def on(self, problem: Problem, overlapping: bool) -> "TorchRule":
        return self.having(_classes=problem.dataset.pairs.classes if problem.dataset.pairs else 1)

    def default_step(self, problem: Problem) -> Fraction:
        return Fraction(repr(self._rate))

    def function(self, state: StepState) -> Floats:
        if not state.memory:
            optimizer = self._optimizer(len(state.w))
            (parameter,) = (group := optimizer.param_groups[0])["params"]
            views = (each.detach().numpy().reshape(-1) for each in (parameter, parameter.grad))
            state.memory["parts"] = optimizer, group, *views
        optimizer, group, w, gradient = state.memory["parts"]
        w[:], gradient[:], group["lr"] = state.w, state.gradient, state.step
        optimizer.step()
        return w

    def _optimizer(self, size: int) -> Any:
        import torch

        parameter = torch.zeros(self._classes, size // self._classes, dtype=torch.float64)
        parameter.requires_grad_().grad = torch.zeros_like(parameter)
        if not hasattr(self._source, "param_groups"):
            return self._source([parameter])
        optimizer = deepcopy(self._source)
        optimizer.state.clear()
        optimizer.param_groups[0]["params"] = [parameter]
        return optimizer
