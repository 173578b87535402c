"""The meanings of the symbols that some blocks really use."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from verify.report import blocks as b
from verify.report.blocks import Block, Inline
from verify.report.sections.symbols import Symbol, symbols_for
from verify.report.typeset import prose
from verify.schema.datasets import DatasetRecord
from verify.schema.runs import RunRecord
from verify.schema.training import TrainingRecord

_CUSTOMARY = ("$a ~ b$", "$O(b)$", "$o(b)$", "$Ω(b)$", "$Θ(b)$", "measured/predicted")
"""Only a report's list explains these."""
_IN_A_SENTENCE = 3
_GIVEN = r"\\mathtt\{([\w\\]+)\}"
"""A name of the user's, in LaTeX."""


@dataclass(frozen=True)
class Glossary:
    symbols: dict[str, Symbol]
    known: Collection[str] = ()
    """Those that a summary explains in its own sentences."""

    def with_meaning(self, name: str, words: str, exactly: str = "") -> "Glossary":
        symbol = self.symbols[name]._replace(words=words, exactly=exactly)
        return replace(self, symbols={**self.symbols, name: symbol})

    def defined(self, blocks: Sequence[Block]) -> list[Block]:
        """The blocks, with a sentence after each part that uses a symbol for the first time."""
        left = {n: x for n, x in self.symbols.items() if n not in {*self.known, *_CUSTOMARY}}
        starts = [k for k, each in enumerate(blocks) if k and isinstance(each, b.Heading)]
        found: list[Block] = []
        for first, end in pairwise([0, *starts, len(blocks)]):
            new = Glossary(left)._entries(part := blocks[first:end], brief=True)
            found += [*part, *_paragraph(new.values())]
            left = {name: symbol for name, symbol in left.items() if name not in new}
        return found

    def section(self, blocks: Sequence[Block]) -> list[Block]:
        rows = list(self._entries(blocks, brief=False).values())
        return [b.Heading("Notation"), b.Table(["Symbol", "Meaning"], rows)] if rows else []

    def paragraph(self, blocks: Sequence[Block]) -> list[Block]:
        """For a paper: a sentence for every few symbols."""
        used = self._entries(blocks, brief=False)
        is_defined_by_gamma = "$γ$" in used and self.symbols["$γ$"].words == "the max margin"
        left_out = (*_CUSTOMARY, "the max margin") if is_defined_by_gamma else _CUSTOMARY
        entries = [entry for name, entry in used.items() if name not in left_out]
        said = [[name, " is ", meaning] for name, meaning in entries]
        sentences: list[Inline] = [
            ["Also " if k else "Here ", b.joined(said[k : k + _IN_A_SENTENCE], "; "), ". "]
            for k in range(0, len(said), _IN_A_SENTENCE)
        ]
        return [b.Paragraph(sentences)] if said else []

    def _entries(self, blocks: Sequence[Block], brief: bool) -> dict[str, list[Inline]]:
        """Those of the blocks, and then those that their meanings use."""
        page = _text([each for block in b.walk(blocks) for each in _inlines(block)], brief)
        found: dict[str, Inline] = {}
        text = page
        while new := [n for n, s in self.symbols.items() if n not in found and _uses(text, s)]:
            found |= {name: _meaning(self.symbols[name], brief) for name in new}
            meanings = list(b.leaves([found[name] for name in new]))
            text = _text([x for x in meanings if not brief or isinstance(x, b.Math)], True)
        return {n: [_name(n, s, page), found[n]] for n, s in self.symbols.items() if n in found}


def glossary(
    runs: Sequence[RunRecord] = (), data: DatasetRecord | None = None, depth: int | None = None
) -> Glossary:
    """`data` and `depth` are for a page that has no run."""
    datasets: list[DatasetRecord] = [run.data for run in runs] or ([data] if data else [])
    trainings: list[TrainingRecord] = [run.training for run in runs]
    deepest = max((training.depth for training in trainings), default=depth or 1)
    return Glossary(symbols_for(datasets, trainings, deepest))


def _paragraph(entries: Iterable[list[Inline]]) -> list[Block]:
    parts = [[name, " is ", meaning] for name, meaning in entries]
    return [b.Paragraph(["Here ", b.joined(parts, "; "), "."])] if parts else []


def _uses(text: str, symbol: Symbol) -> bool:
    """No Latin letter may touch it, but a digit or a Greek one may, as in `2t` and `γκ`."""
    before, after = r"(?<![A-Za-z_\\'])", r"(?![A-Za-z\u0300-\u036f]|_[A-Za-z]{2})"
    return bool(re.search(rf"(?:{before}|(?=\\))(?:{symbol.pattern}){after}", text))


def _name(name: str, symbol: Symbol, page: str) -> Inline:
    typed = symbol.typed and re.search(rf"(?<![\\\w]){symbol.typed}\b", page)
    return [prose(name), [" (", b.Code(symbol.typed), ")"] if typed else ""]


def _meaning(symbol: Symbol, brief: bool) -> Inline:
    return prose(symbol.words + (f", {symbol.exactly}" if symbol.exactly and not brief else ""))


def _text(content: Inline, brief: bool) -> str:
    """Without `Code`, which holds users' names and commands, and without Greek words."""
    parts = []
    for part in b.leaves(content):
        if isinstance(part, b.Math):
            parts.append(_without_given_names(part, brief))
        elif isinstance(part, str | b.Formula) and not isinstance(part, b.UserName):
            parts.append(part if isinstance(part, str) else part.text)
    return re.sub("[Ά-ώ]{3,}", "", " ".join(parts))


def _without_given_names(math: b.Math, brief: bool) -> str:
    if not brief:
        return re.sub(_GIVEN, r"\\mathtt ", math.latex)
    given = (name.replace("\\", "") for name in re.findall(_GIVEN, math.latex))
    return re.sub(rf"\b({'|'.join(given)})\b", "", math.text)


def _inlines(block: Block) -> Iterator[Inline]:
    match block:
        case b.Heading(content) | b.Paragraph(content) | b.Bullets(content):
            yield content
        case b.Table(header, rows):
            yield [header, rows]
        case b.Equation(latex):
            yield b.Math(latex, "")
        case b.Picture(_, caption):
            yield caption
