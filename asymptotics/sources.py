"""A digest of the program's source, for whatever is kept from one run to the next."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest(package: str) -> str:
    """Of every Python file of `asymptotics` or `verify`."""
    digest = hashlib.sha256()
    for path in sorted((Path(__file__).parents[1] / package).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
