"""Copies of a computation that go on independently, and share what neither changes."""

from copy import copy
from typing import Any, ClassVar, Self


class Copyable:
    _changed_in_place: ClassVar[tuple[str, ...]] = ()
    """The attributes of which a copy needs its own."""

    def __copy__(self) -> Self:
        return self._with(**{name: copy(vars(self)[name]) for name in self._changed_in_place})

    def _with(self, **attributes: Any) -> Self:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(vars(self), **attributes)
        return duplicate
