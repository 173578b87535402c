"""The datasets that the options name."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from asymptotics.data.dataset import Dataset
from asymptotics.data.loading import DEFAULT_DATASETS, load_dataset
from asymptotics.errors import InputError
from verify.schema.options import DataOptions


def read_datasets(options: Mapping[str, Any]) -> list[Dataset]:
    data = options.get("data")
    sources = list(DEFAULT_DATASETS if data is None else data if _is_several(data) else [data])
    reading = {k: v for k, v in options.items() if k in DataOptions.__optional_keys__}
    if options.get("validation") is not None and len(sources) > 1:
        raise InputError("--validation goes with one dataset; give --data once")
    examples = [isinstance(source, str) and source in DEFAULT_DATASETS for source in sources]
    if not sources:
        raise InputError("the list of datasets is empty")
    # Beside a file, the options about columns are meant for the file.
    return [
        load_dataset(source, **({} if example and not all(examples) else reading))
        for source, example in zip(sources, examples, strict=True)
    ]


def _is_several(data: Any) -> bool:
    """Whether this is a list of datasets, rather than the rows of one or its (X, y)."""

    def is_source(item: Any) -> bool:
        pair = isinstance(item, tuple) and len(item) == 2 and np.ndim(item[0]) == 2
        return (
            pair
            or isinstance(item, str | os.PathLike | Dataset)
            or any(hasattr(item, name) for name in ("columns", "target"))
        )

    return isinstance(data, list | tuple) and all(map(is_source, data))
