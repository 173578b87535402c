"""`verify compare`."""

from itertools import zip_longest

from verify.report import blocks as b
from verify.report import figures
from verify.report.axes import MISSING, short
from verify.report.blocks import Block, Code, Heading, Inline, Paragraph, Strong, Table
from verify.report.pages.check import run_in_full
from verify.report.sections import claims, dataset, limits, propositions, runs, settings, theory
from verify.report.sections.glossary import Glossary, glossary
from verify.report.sections.symbols import Symbol
from verify.report.typeset import prose
from verify.schema.results import CompareResult
from verify.schema.runs import JudgedRun
from verify.schema.studies import UNDECIDED, EntryRecord, PairRecord, RankRecord

NAMES = {"margin_gap": "Margin gap", "angle": "Angle"}
MOST_UNDECIDED = 2
METHOD = (
    "Each run is measured up to its own last step against common functions of t. "
    "The gap is divided by γ, since normalized methods rescale the data. "
    "A ranking is about the limit, so the curves may cross before they obey it."
)
_WITH_MODELS = {
    "the margin gap": Symbol("gap", "how far an entry's normalized margin falls short of $γ$"),
    "the angle": Symbol("angle", "between the weights and $ŵ$, or a model's own limit"),
}


def summary(document: CompareResult) -> list[Block]:
    return [*_answer(document, 3), *_setting(document, False)]


def _answer(document: CompareResult, level: int) -> list[Block]:
    title: Inline = ["Comparison on ", dataset.title(document.data), ": ", Strong(document.verdict)]
    blocks: list[Block] = [Heading(title, level)]
    blocks += [b.Bullets([_in_words(document, name) for name in NAMES])] if document.pairs else []
    return [*blocks, *latex_table(document)]


def latex_table(document: CompareResult) -> list[Block]:
    blocks: list[Block] = [_table(document)]
    if document.pairs:
        tie = f"{100 * float(document.tolerance):g}%"
        key = f"Rank 1 is fastest; = marks a tie within {tie}, and a range is undecided."
        blocks += [Paragraph(key)]
    if reasons := [pair.reason for pair in document.pairs if pair.outcome in UNDECIDED]:
        blocks += [Paragraph(f"Why the first such pair is undecided: {reasons[0]}.")]
    remarks = [remark for entry in document.entries for remark in _remarks(document, entry)]
    remarks += _own_limits(document)
    return [*blocks, b.Bullets(remarks)] if remarks else blocks


def _own_limits(document: CompareResult) -> list[Inline]:
    return [
        [Code(str(run.label)), " is measured against its own limit. ", limits.where(run, run.limit)]
        for run in document.runs
        if run.training.is_general and run.limit
    ]


def terms(document: CompareResult) -> Glossary:
    """An entry's gap is divided by the max margin that it is measured from."""
    usual, norms = glossary(document.runs, document.data), {r.training.norm for r in document.runs}
    norm = f"the {' or '.join(sorted(norms))} norm"
    gamma = "the Euclidean max margin" if norms <= {"l2"} else f"the max margin in {norm}"
    if not any(run.training.is_general for run in document.runs):
        return usual if norms <= {"l2"} else usual.with_meaning("$γ$", gamma)
    of_limit = Symbol("γ", f"{gamma}, or for a model the normalized margin of its own limit")
    return Glossary(usual.symbols | _WITH_MODELS | {"$γ$": of_limit})


def report(document: CompareResult) -> list[Block]:
    blocks = _answer(document, 1)
    if document.runs:
        blocks = [*terms(document).defined(blocks), figures.of_comparison(document.runs)]
        blocks += [Paragraph(f"{METHOD} {claims.EVIDENCE}")]
    blocks += _setting(document, True)
    if document.pairs:
        entries = document.entries
        rows = [[NAMES[p.observable], _sentence(entries, p), p.reason] for p in document.pairs]
        blocks += [Heading("Every pair"), Table(["Quantity", "Outcome", "Because"], rows)]
    blocks += [Heading("The runs")]
    pages = [_page(run, f"run-{k}") for k, run in enumerate(document.runs, start=1)]
    links = [b.Link(str(r.label), p.name) for r, p in zip(document.runs, pages, strict=True)]
    return [*blocks, b.Bullets(links), *pages]


def latex(document: CompareResult) -> list[Block]:
    data, entries = document.data, document.entries
    given = ["The dataset is ", dataset.title(data), ": ", dataset.what_was_read(data, notes=False)]
    decided = [pair for pair in document.pairs if pair.outcome not in UNDECIDED]
    blocks: list[Block] = [Paragraph([given, " No pair of entries was decided."])]
    if decided:
        methods = [
            [" The entry ", Code(entry.label), " is ", _method(entry, document.runs[entry.run])]
            for entry in entries
            if entry.run is not None
        ]
        lead = Paragraph([given, methods, prose(" Then, as $t → ∞$:")])
        ranked = b.Bullets([_in_words(document, name, undecided=False) for name in NAMES])
        blocks = [b.Proposition(propositions.MEASURED, [lead, ranked])]
        tie = f"A tie in the gap or the angle is within {100 * float(document.tolerance):g}%."
        blocks += [Paragraph(f"{METHOD} {tie} {propositions.ROUNDED}")]
    open_ = [pair for pair in document.pairs if pair.outcome in UNDECIDED]
    remarks: list[Inline] = [
        [f"{NAMES[p.observable]}: ", _sentence(entries, p), "."] for p in open_
    ]
    remarks += [remark for entry in entries for remark in _remarks(document, entry)]
    return [*blocks, b.Bullets([*remarks, *_own_limits(document)])]


def _method(entry: EntryRecord, run: JudgedRun) -> Inline:
    loss = propositions.loss_in_full(run, b.Formula(entry.tail.understood))
    return [f"{runs.method(run)}, for ", loss, "."]


def _setting(document: CompareResult, in_full: bool) -> list[Block]:
    """What was read, and what it does: once, or for each group of entries where they differ."""
    data, made = document.data, document.runs
    blocks: list[Block] = []
    if in_full or data.format != "built-in":
        blocks += [dataset.described(data)]
    said = [settings.effects(run.data, run.training) for run in made]
    for effect in (effect for place in zip_longest(*said) for effect in place if effect):
        labels = [Code(str(r.label)) for r, own in zip(made, said, strict=True) if effect in own]
        if len(labels) < len(made):
            effect = Paragraph(["For ", dataset.listed(labels), ": ", effect.content])
        blocks += [effect] if effect not in blocks else []
    return blocks


def _table(document: CompareResult) -> Table:
    rows: list[list[Inline]] = []
    for entry in sorted(document.entries, key=_order):
        cells: list[Inline] = [MISSING] * 5
        if entry.run is not None and (final := document.runs[entry.run].final):
            places = (getattr(entry, name) for name in NAMES)
            cells = [cell for place in places for cell in (_rank(place), _law(place))]
            cells += [f"t = {short(final.t, 3)}" if final.t else f"log t = {short(final.log_t, 3)}"]
        rows.append([Code(entry.label), *cells, Strong(entry.verdict)])
    return Table(["Entry", "Rank", "Margin gap/γ", "Rank", "Angle", "Run to", "Its claims"], rows)


def _order(entry: EntryRecord) -> list[int]:
    return [1] if entry.run is None else [0, *(_middle(getattr(entry, name)) for name in NAMES)]


def _middle(place: RankRecord) -> int:
    return place.rank + place.worst_rank


def _rank(place: RankRecord) -> str:
    ends = dict.fromkeys(map(str, (place.rank, place.worst_rank)))
    return "–".join(ends) + ("=" if place.tied_with else "")


def _law(place: RankRecord) -> Inline:
    match place.kind:
        case "zero" | "unknown" as word:
            return word
        case "Theta":
            return b.Math(rf"\Theta\left({place.latex}\right)", f"Θ({place.law})")
        case "O":
            return b.Math(rf"O\left({place.latex}\right)", f"O({place.law})")
    return [
        "stalls at " if place.kind == "limit" else "",
        b.Math(place.latex or "", place.law or ""),
    ]


def _in_words(document: CompareResult, name: str, undecided: bool = True) -> Inline:
    """Each entry against the next in rank with which it is decided; then what is undecided."""
    entries = document.entries
    ranked = [k for k, entry in enumerate(entries) if entry.run is not None]
    ranked.sort(key=lambda k: _middle(getattr(entries[k], name)))
    pairs = {frozenset(p.entries): p for p in document.pairs if p.observable == name}
    open_ = [pair for pair in pairs.values() if undecided and pair.outcome in UNDECIDED]
    told = []
    for place, k in enumerate(ranked):
        later = (pairs[frozenset((k, j))] for j in ranked[place + 1 :])
        told += [pair for pair in later if pair.outcome not in UNDECIDED][:1]
    sentences = [_sentence(entries, pair) for pair in told + open_[:MOST_UNDECIDED]]
    if (more := len(open_) - MOST_UNDECIDED) > 0:
        sentences.append(f"so {'is' if more == 1 else 'are'} {more} more")
    return [Strong(NAMES[name]), ": ", b.joined(sentences or ["undecided"], "; "), "."]


def _sentence(entries: list[EntryRecord], pair: PairRecord) -> Inline:
    indices = sorted(pair.entries, key=lambda k: k != pair.faster)
    first, second = (Code(entries[k].label) for k in indices)
    match pair.outcome:
        case "order":
            return [first, " beats ", second, " by a factor that grows without bound"]
        case "constant":
            return [first, " beats ", second, f" by a factor of {short(pair.factor, 4)}"]
        case "tie":
            return [first, " ties with ", second]
        case "same-order":
            return [first, " and ", second, " have the same order, with the constant undecided"]
    return [first, " against ", second, " is undecided"]


def _remarks(document: CompareResult, entry: EntryRecord) -> list[Inline]:
    if entry.run is None:
        return [[Code(entry.label), f" is not ranked: {str(entry.reason).rstrip('.')}."]]
    run = document.runs[entry.run]
    notes = ["out of time; a longer --timeout would go further"] if run.timed_out else []
    for verdict in ("refuted", "inconclusive"):
        if names := [claims.name(claim) for claim in run.claims if claim.verdict == verdict]:
            listed = ", ".join(names) if len(names) <= MOST_UNDECIDED else f"{len(names)} claims"
            notes.append(f"{verdict}: {listed}")
    return [[Code(entry.label), f", {'; '.join(notes)}."]] if notes else []


def _page(run: JudgedRun, name: str) -> b.Page:
    heading = Heading([Code(str(run.label)), ": ", Strong(run.verdict)], 1)
    body = [heading, *run_in_full(run), Paragraph(theory.RESTATED)]
    return b.Page(name, [*body, *glossary([run]).section(body)])
