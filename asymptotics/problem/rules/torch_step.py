"""An optimizer of `torch.optim` as a user's rule. PyTorch is imported only when one is given."""

import inspect
from copy import deepcopy
from typing import Any

from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats
from asymptotics.problem.rules.own import StepState


def is_torch_optimizer(choice: Any) -> bool:
    """Whether it is one, or makes one from `params`."""
    if hasattr(choice, "param_groups"):
        return True
    return next(iter(inspect.signature(choice).parameters), None) == "params"


class TorchStep:
    """w is one float64 parameter, a matrix with this many rows."""

    def __init__(self, source: Any, rows: int = 1) -> None:
        self.source, self._rows = source, rows
        if len(groups := (example := self._optimizer(2 * rows)).param_groups) != 1:
            raise InputError("w is one parameter, so the optimizer must have one group of them")
        if inspect.signature(example.step).parameters["closure"].default is not None:
            raise InputError(f"{type(example).__name__} needs a closure, which is not supported")
        try:
            example.step()
        except RuntimeError as error:
            raise InputError(f"{type(example).__name__} cannot take a step here: {error}") from None
        self.name, self.rate = f"torch {type(example).__name__}", float(groups[0]["lr"])

    def __call__(self, state: StepState) -> Floats:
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

        parameter = torch.zeros(self._rows, size // self._rows, dtype=torch.float64)
        parameter.requires_grad_().grad = torch.zeros_like(parameter)
        if not hasattr(self.source, "param_groups"):
            return self.source([parameter])
        optimizer = deepcopy(self.source)
        optimizer.state.clear()
        optimizer.param_groups[0]["params"] = [parameter]
        return optimizer
