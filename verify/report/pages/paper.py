"""`verify paper`: an index in the paper's order, then other sources, and a page for each item."""

from collections import Counter

from verify.report import blocks as b
from verify.report import figures
from verify.report.axes import short
from verify.report.blocks import Block, Bullets, Code, Heading, Inline, Paragraph, Strong, Table
from verify.report.sections import claims, images, runs, theory
from verify.report.sections.dataset import counted
from verify.report.sections.glossary import Glossary, glossary
from verify.schema.results import PaperResult
from verify.schema.studies import CheckRecord, ItemRecord, ItemRun, PanelRecord, SourceRecord
from verify.schema.verdicts import Verdict

MOST_SPELT_OUT = 3
"""A summary shows the checks of up to this many items."""
STATUSES = {
    "proved": "the paper, as restated, proves it or relies on its proof.",
    "closed form": "an exact solution, or what follows from it.",
    "predicted": "a sharp law: formal asymptotics, not a proof.",
    "reading": "a way to take the paper that a counterexample puts to the test.",
    "measured": "no claim covers it, so it is only observed.",
}
SOURCE_STATUSES = {
    "proved": "the item's source proves it.",
    "derived": "it is not in the source, and follows as the item's notes say.",
    "predicted": STATUSES["predicted"],
}
BASES = {
    "read": "the statement is taken from that paper itself",
    "second hand": "the statement is taken from an abstract or another's account of that paper",
}
DEPARTURES = (
    "These concern the statements as restated, and may not touch the typeset paper. Here "
    "confirmed means that the departure was measured."
)


def summary(document: PaperResult) -> list[Block]:
    items = document.items
    blocks = _opening(document, 3)
    if len(items) > MOST_SPELT_OUT:
        rows: list[list[Inline]] = [[Strong(item.verdict), item.title, item.id] for item in items]
        blocks.append(Table(["", "", ""], rows))
        blocks += _references(items)
        items = [item for item in items if Verdict(item.verdict).exit_code]
    for item in items:
        blocks += [_heading(item, 4), *_source(item), Paragraph(item.statement)]
        blocks += images.what_was_run(item.images) if item.images else []
        rows = [
            [_outcome(check), check.label, f"{check.statement}: {check.reason}"]
            for check in item.checks
        ]
        blocks.append(Table(["", "", ""], rows) if rows else Bullets(item.notes))
    return blocks


def report(document: PaperResult) -> list[Block]:
    items = document.items
    own, sources = [item for item in items if not item.source], _sources(items)
    blocks = _opening(document, 1, f" {claims.EVIDENCE}" + (f" {theory.RESTATED}" if own else ""))
    if inside := [item for item in own if item.section]:
        blocks += [Heading("In the paper's order"), _index(inside)]
    if beside := [item for item in own if not item.section]:
        blocks += [Heading("Where the measurements depart"), Paragraph(DEPARTURES), _index(beside)]
    for key, source in sources.items():
        stated = [item for item in items if item.source and item.source.key == key]
        blocks += [Heading(key), Paragraph(_cited(source)), _index(stated)]
    blocks += [Heading("How to read an item")]
    if own:
        blocks += [
            Paragraph("Each check says where its statement comes from:"),
            _meanings(STATUSES),
        ]
    if sources:
        lead = "Each check of another source says where its statement comes from:"
        blocks += [Paragraph(lead), _meanings(SOURCE_STATUSES)]
    return [*blocks, *(_page_with_notation(item, terms(document)) for item in items)]


def latex(document: PaperResult) -> list[Block]:
    blocks = [block for item in document.items for block in _proposition(item)]
    if any(not item.source for item in document.items):
        blocks.append(Paragraph(theory.RESTATED))
    return [*blocks, *_references(document.items)]


def latex_table(document: PaperResult) -> list[Block]:
    rows: list[list[Inline]] = [[i.title, i.id, Strong(i.verdict)] for i in document.items]
    return [Table(["As restated", "Item", "Verdict"], rows), *_references(document.items)]


def _proposition(item: ItemRecord) -> list[Block]:
    name = f"{item.title} ({item.id})"
    if item.verdict != Verdict.CONFIRMED:
        said = Paragraph([f"{name} is ", Strong(item.verdict), f". It says: {item.statement}"])
        if not item.images:
            return [said]
        seen = Bullets([f"{c.label.capitalize()}, {c.statement}: {c.reason}." for c in item.checks])
        return [said, seen, *images.what_was_run(item.images)]
    given: list[Block] = [Paragraph("Assume:"), Bullets(item.hypotheses)] if item.hypotheses else []
    then = "Then: " if given else ""
    evidence = (
        f"{name}: {item.status}. Here it is confirmed by {counted(len(item.checks), 'check')}."
    )
    stated = b.Proposition("confirmed numerically", [*given, Paragraph(then + item.statement)])
    return [stated, Paragraph(evidence)]


def terms(document: PaperResult) -> Glossary:
    """Items differ in their optimizers and their depth."""
    found = glossary().with_meaning("$t$", "the number of steps, or the time of gradient flow")
    words = "the training loss (L in an exponent is the depth)"
    return found.with_meaning("$L$", words, found.symbols["$L$"].exactly)


def attachments(document: PaperResult) -> dict[str, bytes]:
    return {b.file_name(name): text.encode() for name, text in document.datasets.items()}


def _sources(items: list[ItemRecord]) -> dict[str, SourceRecord]:
    return {item.source.key: item.source for item in items if item.source}


def _cited(source: SourceRecord) -> str:
    basis = f"{source.basis.capitalize()}: {BASES[source.basis]}."
    return f"{source.authors}, {source.title} ({source.published}). {basis}"


def _references(items: list[ItemRecord]) -> list[Block]:
    return [Paragraph(f"{key}: {_cited(source)}") for key, source in _sources(items).items()]


def _source(item: ItemRecord) -> list[Block]:
    return [Paragraph(f"{item.source.result} of {_cited(item.source)}")] if item.source else []


def _meanings(meanings: dict[str, str]) -> Bullets:
    return Bullets([[Strong(name), f": {meaning}"] for name, meaning in meanings.items()])


def _heading(item: ItemRecord, level: int) -> Heading:
    return Heading([f"{item.title} ({item.id}): ", Strong(item.verdict)], level)


def _opening(document: PaperResult, level: int, remark: str = "") -> list[Block]:
    counts = Counter(item.verdict for item in document.items)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
    subject = "Published results" if _sources(document.items) else "The paper, as restated"
    title = Heading([f"{subject}: ", Strong(document.verdict)], level)
    return [title, Paragraph(f"Items: {tally}.{remark}")]


def _index(items: list[ItemRecord]) -> Table:
    """Only the items of the paper itself have a section."""
    header, rows = ["In brief", "Item", "Checks", "Verdict"], []
    for item in items:
        link, verdict = b.Link(item.id, b.file_name(item.id)), Strong(item.verdict)
        row: list[Inline] = [item.title, link, str(len(item.checks)), verdict]
        rows.append([*row, item.section, item.status] if item.section else row)
    return Table([*header, "Section", "What it is"] if items[0].section else header, rows)


def _page_with_notation(item: ItemRecord, usual: Glossary) -> b.Page:
    page, symbols = _page(item), images.GLOSSARY if item.images else usual
    return b.Page(b.file_name(item.id), [*page, *symbols.section(page)])


def _page(item: ItemRecord) -> list[Block]:
    section = item.section
    place = f"{'Section' if section[:1].isdigit() else 'Appendix'} {section}: " if section else ""
    what = f"{place}{item.status}. "
    blocks: list[Block] = [
        _heading(item, 1),
        Paragraph([what[0].upper() + what[1:], b.Link("Index", "report"), "."]),
        *_source(item),
        Heading("Statement, as restated" if section or item.source else "The departure"),
        Paragraph(item.statement),
    ]
    blocks += [Paragraph("Hypotheses:"), Bullets(item.hypotheses)] if item.hypotheses else []
    if not item.checks:
        return [*blocks, Heading("Why it is not run"), *map(Paragraph, item.notes)]
    header = ["Run", "Statement", "Status", "Measurement", "Verdict"]
    blocks += [Heading("Measured"), Table(header, list(map(_check_row, item.checks)))]
    blocks += images.what_was_run(item.images) if item.images else []
    blocks += [*_pictures(item), Bullets(item.notes)]
    blocks += [*(images.details(item.images) if item.images else []), Heading("Runs")]
    blocks.append(Paragraph(["This page alone: ", Code(item.command), "."]))
    return [*blocks, *_runs(item.runs)]


def _check_row(check: CheckRecord) -> list[Inline]:
    label = check.label if check.run is None else f"{check.run + 1}. {check.label}"
    statement = b.Math(check.latex, check.statement) if check.latex else check.statement
    onset = check.figures.get("onset_log_t")
    measured = check.reason + (f", from log t = {short(onset, 2)}" if onset else "")
    return [label, statement, check.status, measured, _outcome(check)]


def _outcome(check: CheckRecord) -> Inline:
    if check.expected != Verdict.REFUTED:
        return Strong(check.found)
    if check.found == Verdict.REFUTED:
        return "refuted: the departure"
    return [Strong(check.found), ", so no departure is shown"]


def _pictures(item: ItemRecord) -> list[Block]:
    pictures: dict[str, list[PanelRecord]] = {}
    for panel in item.panels:
        pictures.setdefault(panel.picture, []).append(panel)
    blocks: list[Block] = []
    for name, shown in pictures.items():
        blocks += [Heading(name.replace("-", " ").capitalize(), 3)] if name else []
        file = f"{item.id}-{name}" if name else item.id
        blocks.append(figures.of_panels(shown, b.file_name(file)))
    return blocks


def _runs(stored: list[ItemRun]) -> list[Block]:
    rows: list[list[Inline]] = [
        [str(number), Code(run.command), runs.method(run), runs.ending(run)]
        for number, run in enumerate(stored, start=1)
    ]
    note = "Give these commands in this folder, which holds the data files."
    if any(run.verdict == Verdict.REFUTED for run in stored):
        note += " A command that refutes a claim exits with status 1."
    return [Paragraph(note), Table(["Run", "Command", "Method", "End"], rows)] if rows else []
