"""Weights, scales and offsets that are given class by class."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.readers.labels import class_index
from asymptotics.errors import InputError
from asymptotics.numerics.precision import Array

ByClass: TypeAlias = str | Mapping[Any, Any] | None
"""Text such as "a=1,b=10", or a mapping from classes to numbers."""

LARGEST_FACTOR = 10**30
LARGEST_OFFSET = 200


def with_class_options(
    dataset: Dataset, weight: ByClass, scale: ByClass, offset: ByClass
) -> Dataset:
    """A class that is not named has weight 1, scale 1 and offset 0."""
    if weight is not None:
        classes = _classes(dataset, "--class-weight")
        own = np.array(dataset.weights or [Fraction(1)] * len(classes), object)
        if isinstance(weight, str) and weight.strip().lower() == "balanced":
            totals = [own[classes == k].sum() for k in range(classes.max() + 1)]
            factors = tuple(own.sum() / (len(totals) * total) for total in totals)
        else:
            factors = _factors(dataset, weight, "--class-weight")
        weights = tuple(own * np.array(factors, object)[classes])
        dataset = replace(dataset, weights=weights).with_reading(class_weight=factors)
    if scale is not None:
        classes = _classes(dataset, "--class-scale")
        factors = _factors(dataset, scale, "--class-scale")
        dataset = dataset.with_scales([factors[k] for k in classes]).with_reading(
            class_scale=factors
        )
    if offset is not None:
        classes = _classes(dataset, "--class-offset")
        shifts = _by_class(dataset, offset, "--class-offset", Fraction(0))
        if max(map(abs, shifts)) > LARGEST_OFFSET:
            raise InputError(
                f"--class-offset takes numbers from -{LARGEST_OFFSET} to {LARGEST_OFFSET}"
            )
        offsets = tuple(shifts[k] for k in classes) if any(shifts) else None
        dataset = replace(dataset, offsets=offsets).with_reading(class_offset=shifts)
    return replace(dataset, weights=None) if set(dataset.weights or ()) == {1} else dataset


def _classes(dataset: Dataset, option: str) -> Array:
    if dataset.reading.classes is None:
        raise InputError(
            f"{dataset.name}: {option} needs the labels, and these rows have theirs folded in"
        )
    return dataset.class_indices


def _factors(dataset: Dataset, given: ByClass, option: str) -> tuple[Fraction, ...]:
    factors = _by_class(dataset, given, option, Fraction(1))
    if min(factors) <= 0:
        raise InputError(f"{option} takes positive numbers; to leave a class out, use --classes")
    if max(factors) > LARGEST_FACTOR or min(factors) * LARGEST_FACTOR < 1:
        raise InputError(f"{option} takes numbers from 1e-30 to 1e30")
    return factors


def _by_class(dataset: Dataset, given: Any, option: str, default: Fraction) -> tuple[Fraction, ...]:
    names: Sequence[str] = dataset.reading.classes or ()
    form = f"{option} takes CLASS=NUMBER,CLASS=NUMBER"
    if option.endswith("weight"):
        form += " or balanced"
    if isinstance(given, str) and all("=" in part for part in given.split(",")):
        items = [part.rpartition("=")[::2] for part in given.split(",")]
    elif hasattr(given, "items"):
        items = list(given.items())
    else:
        raise InputError(f"{form}, not {given!r}")
    values: dict[int, Fraction] = {}
    for name, text in items:
        if (k := class_index(names, name)) is None:
            known = ", ".join(map(repr, names))
            raise InputError(f"{option} names {str(name).strip()!r}, and the classes are {known}")
        if values.setdefault(k, value := _number(text, form)) != value:
            raise InputError(f"{option} gives {names[k]!r} two values")
    return tuple(values.get(k, default) for k in range(len(names)))


def _number(text: Any, form: str) -> Fraction:
    """A decimal or a quotient of two."""
    try:
        parts = [Decimal(part) for part in str(text).split("/", 1)]
        if all(part.is_finite() and abs(part.adjusted()) < 400 for part in parts):
            return Fraction(parts[0]) / Fraction(parts[1] if len(parts) > 1 else 1)
    except (InvalidOperation, ZeroDivisionError):
        pass
    raise InputError(f"{form}, and {str(text).strip()!r} is not a number that it can take")
