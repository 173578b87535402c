"""Which of a claim's names have a meaning on a run, and what a model adds to them."""

import re
from collections.abc import Collection

import sympy

from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL
from asymptotics.predict.setting import Setting
from asymptotics.problem.models import Model
from asymptotics.problem.norms import L2
from verify.judge.claims import names
from verify.judge.claims.values import rows_of

_NORM, _LEAST, _GAP, _ANGLE = sympy.symbols("norm min_margin margin_gap angle", real=True)
OF_A_LINEAR_MODEL = {
    "theta_norm": _NORM,
    "normalized_margin": _LEAST / _NORM,
    "limit_gap": _GAP,
    "limit_angle": _ANGLE,
}
"""There θ is w, and its limit is ŵ."""
_OF_ANY_MODEL = {"t", "loss", "eta", *OF_A_MODEL, *names.GROWTH}
_OF_THE_MARGIN = {*names.OF_GEOMETRY, *(name for name, side in OBSERVABLES.items() if side.parts)}
_NO_LIMIT = (
    "a rule that becomes gradient flow, a homogeneous model, and a tail faster than any power"
)


def parameter_words(model: Model, given: Collection[str]) -> dict[str, tuple[str, int]]:
    """What may be typed for each, with its name and its number of axes. A name that means something
    else keeps that meaning, and the parameter is always NAME_param."""
    words: dict[str, tuple[str, int]] = {}
    for name, shape in model.shapes.items():
        word = re.sub(r"^(?=\d)", "layer_", re.sub(r"\W", "_", name))
        known = names.canonical(word)
        is_taken = known is not None and (model.has_predictor or names.split(known)[0] != "w")
        free = [] if is_taken or word in ("t", "C", *given) else [word]
        words |= dict.fromkeys([*free, f"{word}_param"], (name, len(shape)))
    return words


def missing(name: str, setting: Setting) -> str:
    """Why this name has no meaning, if it has none."""
    (stem, index), dataset = names.split(name), setting.dataset
    if names.is_parameter(name):
        return ""
    if name in names.GROWTH and not (
        setting.rule.has_flow_time and setting.derivation.kind != "outside"
    ):
        return "g is for a loss within the theory, and an optimizer that follows gradient flow"
    if name in names.OF_THE_LIMIT and setting.model.is_linear:
        return ""  # see `missing_alias`
    if name in names.OF_THE_LIMIT and not setting.reads_limit:
        return f"{name} needs {_NO_LIMIT}"
    if name == "normalized_margin" and setting.model.degree is None:
        return "normalized_margin needs a homogeneous model; min_margin and theta_norm do not"
    is_of_limit = name in ("gamma", "kappa") and setting.is_general and setting.reads_limit
    if is_of_limit or (name in _OF_ANY_MODEL and not setting.model.is_linear):
        return ""
    if not setting.model.has_predictor:
        shown = "norm(w)" if name == "norm" else name
        return (
            f"{shown} is of a linear predictor, and this model has none; write limit_gap, "
            "limit_angle, normalized_margin, theta_norm or a parameter's name"
        )
    if stem in _OF_THE_MARGIN and not setting.has_margin:
        return f"{name} needs a margin, and no row of {dataset.name} is separable"
    norms = setting.training.norm.name, setting.training.measured_norm.name
    if name in names.GAPS and (norm := name.removesuffix("_gap")) not in norms:
        if setting.rule.reads_norm:
            return f"this run has no {name}, and another --norm would change the optimizer's steps"
        return f"this run has no {name}; give --norm {norm}, and write margin_gap"
    if name.startswith("val_") and setting.validation is None:
        return f"{name} needs --validation FILE"
    return "" if index is None else _missing_entry(name, stem, index, setting)


def missing_alias(text: str, setting: Setting) -> str:
    """On a linear model, limit_gap and limit_angle are of the max margin in the rule's norm."""
    typed = names.OF_THE_LIMIT.intersection(re.findall(r"\w+", text))
    rule, is_own = setting.rule, setting.training.norm is not L2 or setting.rule.is_preconditioned
    has_law = rule.has_flow_time or setting.law_form or rule.scale_free
    is_known = has_law and not setting.overlap and (is_own or not setting.training.other_norm)
    if typed and not (is_known and setting.derivation.kind == "super-polynomial"):
        return f"{min(typed)} needs a run whose limit is a max margin; write margin_gap or angle"
    return ""


def row_notes(used: Collection[str], setting: Setting) -> list[str]:
    """For each row that is named, if a header or a row that was left out shifts its number."""
    named = {index for stem, index in map(names.split, used) if index and stem in ("margin", "x")}
    numbers = list(setting.dataset.row_numbers) if named else []
    return [
        f"Row {index} is point {place} of those used: every line of a file counts."
        for index in sorted(named.intersection(numbers))
        if (place := numbers.index(index) + 1) != index
    ]


def _missing_entry(name: str, stem: str, index: int, setting: Setting) -> str:
    dataset = setting.dataset
    if stem not in ("margin", "x"):
        return f"there is no {name}: w has {dataset.d} entries" if index > dataset.d else ""
    first, last = dataset.row_numbers[0], dataset.row_numbers[-1]
    if not len(rows_of(dataset, index)):
        return f"{dataset.name} has no row {index}; its rows have numbers from {first} to {last}"
    is_row = stem == "x" and dataset.pairs is not None
    return f"with many classes write margin_{index}" if is_row else ""
