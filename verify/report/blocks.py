"""What a report is made of, in any format. A plain `str` is always literal text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class UserName(str):
    """Plain text in which no letter is a symbol."""


@dataclass(frozen=True)
class Code:
    text: str


class Formula(Code):
    """Code in the notation of the laws, whose symbols the page defines."""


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


@dataclass(frozen=True)
class Folded:
    """In a report, hidden until the reader opens it."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Proposition:
    """For LaTeX. `standing` says whether it is proved or measured, briefly: it cannot break."""

    standing: str
    blocks: Sequence["Block"]


Block: TypeAlias = (
    Heading | Paragraph | Bullets | Equation | Table | Picture | Page | Folded | Proposition
)


def file_name(name: str) -> str:
    """An id may hold a slash, and a stored result may be edited; files stay inside the folder."""
    return re.sub(r"[^\w.-]|^\.", "-", name)


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    """Every block, those of further pages included."""
    for block in blocks:
        yield block
        if isinstance(block, Page | Folded | Proposition):
            yield from walk(block.blocks)


def pictures_in(blocks: Sequence[Block]) -> list[Picture]:
    return [block for block in walk(blocks) if isinstance(block, Picture)]


def leaves(content: Inline) -> Iterator[str | Code | Strong | Math | Link]:
    if isinstance(content, str | Code | Strong | Math | Link):
        yield content
    else:
        for part in content:
            yield from leaves(part)


def joined(items: Sequence[Inline], between: str = ", ", last: str | None = None) -> list[Inline]:
    marks = ["", *[between] * (len(items) - 2), last or between]
    return [[mark, item] for mark, item in zip(marks, items, strict=False)]
