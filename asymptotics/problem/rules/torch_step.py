"""An optimizer of `torch.optim` as a user's rule. PyTorch is imported only when one is given."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from asymptotics.catalogue.rules import RuleEntry, all_rules
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Floats
from asymptotics.problem.rules.own import StepState
from asymptotics.problem.torch_model import has_gradient_hooks

_INCIDENTAL = ("params", "param_names", "lr", "initial_lr", "foreach", "fused", "capturable")
"""Options that change no step, or that are read apart."""


def is_torch_optimizer(choice: Any) -> bool:
    """Whether it is one, or makes one from `params`."""
    if hasattr(choice, "param_groups"):
        return True
    return callable(choice) and next(iter(inspect.signature(choice).parameters), "") == "params"


def named_rule(choice: Any) -> RuleEntry | None:
    """The rule that has a name, with its settings, if the optimizer is of PyTorch's own class and
    every option that the rule lacks has its default."""
    import torch

    optimizer = choice
    if not hasattr(choice, "param_groups"):
        start = torch.tensor([[-1e3, 0.3]])
        optimizer = choice([probe := start.clone().requires_grad_()])
        if not torch.equal(probe, start):
            raise InputError("the function that makes the optimizer changes w; give w0 instead")
    kind, (group, *others) = type(optimizer), optimizer.param_groups
    if others or kind is not getattr(torch.optim, kind.__name__, None) or _is_altered(optimizer):
        return None
    if optimizer is not choice and _has_own_state(optimizer):
        return None
    name, given = kind.__name__.lower(), {k: x for k, x in group.items() if k not in _INCIDENTAL}
    if name == "sgd":
        name = "nesterov" if given.pop("nesterov") else "heavy-ball" if given["momentum"] else "gd"
    if given.pop("decoupled_weight_decay", False):
        name = "adamw"
    if (entry := all_rules().get(name)) is None:
        return None
    defaults = {k: x.default for k, x in inspect.signature(kind).parameters.items()}
    if any(x != defaults.get(k) for k, x in given.items() if k not in entry.defaults):
        return None
    own = {k: x for k, x in given.items() if k in entry.defaults and (x or entry.defaults[k])}
    own |= {"polar": "newton-schulz"} if "polar" in entry.defaults else {}
    return replace(
        entry, defaults={**entry.defaults, **own}, step=Fraction(repr(float(group["lr"])))
    )


def _is_altered(optimizer: Any) -> bool:
    """By a hook, or by another `step` than its class's. A scheduler only wraps that."""
    step = vars(optimizer).get("step")
    is_replaced = step is not None and not hasattr(step, "_wrapped_by_lr_sched")
    hooks = (getattr(optimizer, f"_optimizer_step_{when}_hooks") for when in ("pre", "post"))
    return is_replaced or any(hooks) or _has_gradient_hooks(optimizer)


def _has_gradient_hooks(optimizer: Any) -> bool:
    return any(has_gradient_hooks(group["params"]) for group in optimizer.param_groups)


def _has_own_state(optimizer: Any) -> bool:
    """Whether its memory starts at something other than 0."""
    import torch

    values = (x for state in optimizer.state.values() for x in state.values() if x is not None)
    return any(torch.as_tensor(x).any() for x in values)


class TorchStep:
    """w is one float64 parameter, a matrix with this many rows."""

    def __init__(self, source: Any, rows: int = 1) -> None:
        self.source, self._rows = source, rows
        if len(groups := (example := self._optimizer(2 * rows)).param_groups) != 1:
            raise InputError("w is one parameter, so the optimizer must have one group of them")
        if _has_gradient_hooks(example):
            raise InputError("a hook on the gradient would not be run; put it in a step's hook")
        if hasattr(source, "param_groups") and _is_altered(source):
            raise InputError(
                "a copy of this optimizer would lose its hooks or its own step; "
                "give a function that makes it from params"
            )
        self.name, self.rate = f"torch {type(example).__name__}", float(groups[0]["lr"])
        closure = inspect.signature(example.step).parameters.get("closure")
        if closure is not None and closure.default is not None:
            raise InputError(f"{type(example).__name__} needs a closure, which is not supported")
        try:
            example.step()
        except RuntimeError as error:
            raise InputError(f"{type(example).__name__} cannot take a step here: {error}") from None

    def __call__(self, state: StepState) -> Floats:
        if not state.memory:
            optimizer = self._optimizer(len(state.w))
            (parameter,) = (group := optimizer.param_groups[0])["params"]
            views = (each.detach().numpy().reshape(-1) for each in (parameter, parameter.grad))
            state.memory["parts"] = optimizer, group, *views
        optimizer, group, w, gradient = state.memory["parts"]
        w[:], gradient[:] = state.w, state.gradient
        if state.memory.get("step") != state.step:  # otherwise a hook may have a schedule for it
            group["lr"] = state.memory["step"] = state.step
        optimizer.step()
        return w

    def _optimizer(self, size: int) -> Any:
        import torch

        parameter = torch.zeros(self._rows, size // self._rows, dtype=torch.float64)
        parameter.requires_grad_().grad = torch.zeros_like(parameter)
        return _made(self.source, [parameter])


def _made(source: Any, parameters: list[Any]) -> Any:
    if not hasattr(source, "param_groups"):
        return source(parameters)
    optimizer = deepcopy(source)
    optimizer.state.clear()
    optimizer.param_groups[0]["params"] = parameters
    return optimizer


def require_one_parameter_serves(source: Any, module: Any) -> None:
    """A module's tensors are trained as one, so the optimizer must treat them all alike."""
    import torch

    trained = {k: x for k, x in module.named_parameters() if x.requires_grad}
    given = {id(x) for group in getattr(source, "param_groups", ()) for x in group["params"]}
    left = [name for name, x in trained.items() if id(x) not in given]
    if 0 < len(left) < len(trained):
        raise InputError(f"the optimizer leaves out {left[0]}; use requires_grad_(False) for that")
    if len(sizes := [x.numel() for x in trained.values()]) == 1:
        return
    start, *gradients = torch.tensor(np.random.default_rng(0).normal(size=(4, sum(sizes))))

    def stepped(split: Callable[[Any], list[Any]]) -> Any:
        optimizer = _made(source, parts := [x.clone().requires_grad_() for x in split(start)])
        for gradient in gradients:
            for part, own in zip(parts, split(gradient), strict=True):
                part.grad = own.clone()
            optimizer.step()
        return torch.cat([x.detach().ravel() for x in parts])

    def apart(flat: Any) -> list[Any]:
        return list(map(torch.Tensor.view_as, flat.split(sizes), trained.values()))

    try:
        is_alike = torch.allclose(stepped(apart), stepped(lambda x: [x[None]]), 0)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the optimizer cannot take a step on the module: {error}") from None
    if not is_alike:
        raise InputError("the optimizer treats the module's tensors apart, and here they are one")
