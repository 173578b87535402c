"""From a built-in name, a path, arrays or a data frame to a `Dataset`."""

from dataclasses import replace
from typing import Any

from asymptotics.data.dataset import Dataset
from asymptotics.data.readers.columns import Classes, Column, Columns
from asymptotics.data.readers.files import NoSuchFile
from asymptotics.data.readers.points import PACKAGED, read_points
from asymptotics.data.readers.table import File
from asymptotics.data.weighting import ByClass, with_class_options
from asymptotics.errors import InputError

# name: (folded rows, start)
_EXAMPLES: dict[str, tuple[list[list[float]], list[float]]] = {
    "two-point": ([[1, 0], [0, 2]], [1, 1]),
    "one-point": ([[1, 0]], [1, 1]),
    "generic": ([[1, 0.2, 0], [0.1, 1.5, 0], [2, 1.5, 0.7], [1.5, 0.9, -0.3]], [1, 1, 0.5]),
}
DEFAULT_DATASETS = tuple(_EXAMPLES)
BUILT_IN = (*DEFAULT_DATASETS, *PACKAGED)


def load_dataset(
    source: Any,
    *,
    label: Column = None,
    classes: Classes = None,
    bias: bool = False,
    standardize: bool = False,
    folded: bool = False,
    features: Columns = None,
    drop: Columns = None,
    drop_missing: bool = False,
    weights: Column = None,
    sample_weight: Any = None,
    label_file: File | None = None,
    class_weight: ByClass = None,
    class_scale: ByClass = None,
    class_offset: ByClass = None,
    mean: bool = False,
    nonseparable: bool = False,
) -> Dataset:
    """Load a built-in name, a path, a pair (X, y), one array, a data frame or a `Dataset`.

    A column is given by its name, or its number from 1. `classes` is "all", "A,B" or a list; of
    two, the first is +1.
    """
    if isinstance(source, str) and source in _EXAMPLES:
        rows, start = _EXAMPLES[source]
        source = Dataset.from_rows(rows, source, start).with_reading(
            source=source, format="built-in"
        )
    if (folded or isinstance(source, Dataset)) and (label is not None or classes is not None):
        subject = source.name if isinstance(source, Dataset) else "--folded data"
        raise InputError(f"{subject} has no label column, so --label and --classes do not apply")
    columns: dict[str, Any] = {
        "features": features,
        "drop": drop,
        "weights": weights,
        "label_file": label_file,
        "sample_weight": sample_weight,
    }
    if isinstance(source, Dataset):
        if given := [name for name, value in columns.items() if value is not None]:
            option = f"--{given[0].replace('_', '-')}".replace("--sample-weight", "sample_weight")
            raise InputError(f"{source.name} is not read from a table, so {option} does not apply")
        dataset = source
    else:
        try:
            dataset = read_points(
                source,
                label=label,
                classes=classes,
                folded=folded,
                drop_missing=drop_missing,
                **columns,
            )
        except NoSuchFile as error:
            raise InputError(f"{error} (the built-in datasets are {', '.join(BUILT_IN)})") from None
    if standardize:
        dataset = dataset.standardized()
    if bias:
        dataset = dataset.with_bias()
    dataset = with_class_options(dataset, class_weight, class_scale, class_offset)
    if mean or dataset.reading.mean:
        dataset = replace(dataset, divisor=dataset.total_weight).with_reading(mean=True)
    return replace(dataset, nonseparable=True) if nonseparable else dataset
