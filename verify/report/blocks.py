"""What a report is made of, in any format. A plain `str` is always literal text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Strong:
    """Emphasis. A terminal colours it if it is a verdict."""

    text: str


@dataclass(frozen=True)
class Math:
    latex: str
    text: str
    """The same for a terminal."""


@dataclass(frozen=True)
class Link:
    """To the `Page` with this name."""

    text: str
    page: str


Inline: TypeAlias = "str | Code | Strong | Math | Link | Sequence[Inline]"


@dataclass(frozen=True)
class Heading:
    content: Inline
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    content: Inline


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Inline]


@dataclass(frozen=True)
class Equation:
    latex: str


@dataclass(frozen=True)
class Table:
    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]


@dataclass(frozen=True)
class Picture:
    """`name` becomes a file's name, so it never holds a user's text."""

    name: str
    caption: str
    draw: Callable[["Figure"], None]


@dataclass(frozen=True)
class Page:
    """A file of its own beside the report, reached by a `Link`."""

    name: str
    blocks: Sequence["Block"]


Block: TypeAlias = Heading | Paragraph | Bullets | Equation | Table | Picture | Page


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block, those of further pages included."""
    for block in blocks:
        yield block
        if isinstance(block, Page):
            yield from walk(block.blocks)
