"""`verify sweep`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from verify.report import blocks as b
from verify.report import figures
from verify.report.blocks import Block, Code, Formula, Heading, Inline, Paragraph, Strong, Table
from verify.report.figures import Counts, Groups
from verify.report.pages.check import run_in_full
from verify.report.sections import (
    claims,
    dataset,
    limits,
    optimizers,
    proofs,
    propositions,
    runs,
    theory,
)
from verify.report.sections.dataset import MOST_LISTED
from verify.report.sections.glossary import Glossary, glossary
from verify.schema.base import csv_text
from verify.schema.results import SweepResult
from verify.schema.studies import (
    JOB_STATUSES,
    CellTally,
    ClaimTally,
    CounterexampleRecord,
    JobRecord,
    JobStatus,
)

ALWAYS_SHOWN = ("confirmed", "refuted", "undecided")
_COLUMNS = ("point", "rows", "columns", "index", "family", "status")
_DRAWN = {
    "nonseparable": "an overlap beside separable rows",
    "weights": "random weights",
    "mean": "the mean loss",
}
_LIMITS = {
    "global": "the global max margin",
    "local": "a local max margin",
    "saddle": "a saddle",
    "undecided": "an undecided limit",
}


def summary(document: SweepResult) -> list[Block]:
    blocks = _opening(document, 3)
    if len(document.cells) <= MOST_LISTED:
        blocks.append(_by_cell(document))
    split = [c for c in document.claims if c.counts["refuted"] or c.counts["undecided"]]
    if split and len(document.claims) > 1:
        blocks += [Heading("Claims not always confirmed", 4), _by_claim(split)]
    return [*blocks, *_troubles(document, 3, 4), *_counterexample(document, 4)]


def report(document: SweepResult) -> list[Block]:
    jobs = document.jobs
    cells = [(", ".join(_place(document, cell)), cell.counts) for cell in document.cells]
    families = _grouped((job.family, job.status) for job in jobs)
    supports = _grouped(sorted((job.geometry.supports, job.status) for job in jobs if job.geometry))
    chart = figures.of_shares(cells, supports)
    blocks = [*terms(document).defined(_opening(document, 1)), chart]
    blocks += [_by_cell(document), *_counterexample(document, 2)]
    if len(document.claims) > 1:
        blocks += [Heading("By claim"), _by_claim(document.claims)]
    blocks += [Heading("By geometry")]
    for title, groups in (("Family", families), ("Supports", supports)):
        blocks += [_table([title], [([name], counts) for name, counts in groups])]
    blocks += _troubles(document, MOST_LISTED, 2)
    blocks += [Paragraph(f"Every job is listed in jobs.csv. {claims.EVIDENCE} {theory.RESTATED}")]
    for run in document.runs:
        pictures = figures.of_run(run, "counterexample")
        blocks += [Heading("The run on the counterexample"), *run_in_full(run, pictures)]
    return blocks


def latex(document: SweepResult) -> list[Block]:
    """Only a counterexample, or a claim that held on every dataset, makes a proposition."""
    sizes = dict.fromkeys(f"{cell.rows} × {cell.columns}" for cell in document.cells)
    grid = [_values(point.values) for point in document.points if point.values]
    scope: list[Inline] = [f" The datasets' rows × columns are {', '.join(sizes)}."]
    scope += [f" The parameters are {'; '.join(grid)}."] if grid else []
    given_as = "given by" if document.subject.is_loss else "whose tail is given by"
    said = Paragraph(
        [f"Take the loss {given_as} ", _subject(document), ". ", _tally(document), scope]
    )
    blocks: list[Block] = [said, *_drawn(document)]
    if document.counts["confirmed"] == document.total:
        blocks = [b.Proposition(propositions.MEASURED, blocks)]
    if found := document.counterexample:
        run = document.runs[0]
        claim = next(claim for claim in run.claims if claim.id == found.claim)
        proved = claim.proof and claim.proof.status == "disproved"
        loss = propositions.loss_in_full(run, f"this loss{_where(found)}")
        given = ["Take ", loss, ", and ", _rows(found), f". Run {runs.method(run)}."]
        stated = Paragraph([given, " Then it is false that ", claims.statement(claim), "."])
        blocks += [b.Proposition(proofs.PROVED if proved else "measured, not proved", [stated])]
        blocks += [Paragraph([f"The evidence: {claim.reason}. ", propositions.ending(run)])]
    return blocks


def latex_table(document: SweepResult) -> list[Block]:
    return [*_opening(document, 2), _by_cell(document)]


def attachments(document: SweepResult) -> dict[str, bytes]:
    rows, measures = [], ("supports", "gamma", "kappa")
    columns = [*_COLUMNS, *(["classes"] if _has_many(document) else [])]
    columns += [name for name in ("start", "limit") if any(getattr(x, name) for x in document.jobs)]
    for job in document.jobs:
        geometry = (getattr(job.geometry, name, None) for name in measures)
        rows.append([*(getattr(job, name) for name in columns), *geometry, job.reason])
    found = document.counterexample
    example = {"counterexample.csv": found.csv.encode()} if found else {}
    example |= proofs.attachments(document.runs)
    return {"jobs.csv": csv_text([*columns, *measures, "reason"], rows).encode(), **example}


def terms(document: SweepResult) -> Glossary:
    usual = glossary(document.runs)
    if document.runs or document.optimizer not in ("flow", "path"):
        return usual
    return usual.with_meaning("$t$", f"the parameter of {optimizers.in_words(document.optimizer)}")


def _subject(document: SweepResult) -> Formula:
    points = document.points
    return Formula(points[0].tail.understood if len(points) == 1 else document.subject.formula)


def _opening(document: SweepResult, level: int) -> list[Block]:
    title = Heading(["Sweep of ", _subject(document), ": ", Strong(document.verdict)], level)
    resumed = (
        f" {document.resumed:,} of the jobs came from the journal." if document.resumed else ""
    )
    return [title, Paragraph([_tally(document), resumed]), *_drawn(document), *_limits(document)]


def _limits(document: SweepResult) -> list[Block]:
    kinds = Counter(job.limit for job in document.jobs if job.limit)
    shares = [f"{_LIMITS[kind]} {_share(n, kinds.total())}" for kind, n in kinds.most_common()]
    model: Inline = ["The model is ", b.Code(document.model), ". "] if document.model else ""
    ends = f"Its runs end at: {', '.join(shares)}." if kinds else ""
    return [Paragraph([model, ends])] if model or ends else []


def _tally(document: SweepResult) -> Inline:
    asked = [Formula(c.statement) for c in document.claims if c.statement]
    what: Inline = [f"The claim{'s' if len(asked) > 1 else ''} ", b.joined(asked, last=" and ")]
    points, counts, total = len(document.points), document.counts, document.total
    scope = f" tested under {optimizers.in_words(document.optimizer)}, on "
    starts = 1 + max(job.start for job in document.jobs)
    scope += dataset.counted(total // points // starts, "random dataset")
    scope += f", with {starts} seeds each" if starts > 1 else ""
    scope += f" at each of {points} grid points" if points > 1 else ""
    shares = ", ".join(f"{status} {_share(counts[status], total)}" for status in _shown(counts))
    verb = " was" if len(asked) == 1 else " were"
    return [
        what if asked else "The built-in claims",
        f"{verb}{scope} (seed {document.seed}): {shares}.",
    ]


def _drawn(document: SweepResult) -> list[Block]:
    options = document.data_options
    parts: list[Inline] = [text for name, text in _DRAWN.items() if name in options]
    parts += [
        [f"class {text} ", Code(str(options[name]))]
        for name, text in dataset.BY_CLASS.items()
        if name in options
    ]
    if _has_many(document):
        softmax = document.points[0].tail.name == "logistic"
        parts.append("softmax" if softmax else "the loss summed over pairs of classes")
    return [Paragraph(["The datasets have ", dataset.listed(parts), "."])] if parts else []


def _has_many(document: SweepResult) -> bool:
    return any(cell.classes > 2 for cell in document.cells)


def _shown(*tallies: Counts) -> list[JobStatus]:
    return [s for s in JOB_STATUSES if s in ALWAYS_SHOWN or any(tally.get(s) for tally in tallies)]


def _share(count: int, total: int) -> str:
    """Never rounded to 0% or 100% unless it is."""
    if not 0 < count < total:
        return f"{count:,} (100%)" if count else "0"
    return f"{count:,} ({min(max(100 * count / total, 0.001), 99.9):.3g}%)"


def _table(header: list[str], groups: Sequence[tuple[list[Inline], Counts]]) -> Table:
    shown = _shown(*(counts for _, counts in groups))
    rows = [
        [*names, *(_share(counts.get(status, 0), sum(counts.values())) for status in shown)]
        for names, counts in groups
    ]
    return Table([*header, *(status.capitalize() for status in shown)], rows)


def _values(values: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _place(document: SweepResult, item: CellTally | JobRecord) -> list[str]:
    """The grid point, if there is a grid, and the size of a job or of a cell."""
    values = _values(document.points[item.point].values)
    classes = [f"{item.classes} classes"] if _has_many(document) else []
    return [*([values] if values else []), *classes, f"{item.rows} × {item.columns}"]


def _by_cell(document: SweepResult) -> Table:
    header = (["Parameters"] if document.points[0].values else []) + (
        ["Classes"] if _has_many(document) else []
    )
    header += ["Rows × columns"]
    return _table(header, [([*_place(document, c)], c.counts) for c in document.cells])


def _by_claim(chosen: list[ClaimTally]) -> Table:
    names = [Formula(c.statement) if c.statement else claims.described(c.id) for c in chosen]
    return _table(["Claim"], [([n], c.counts) for n, c in zip(names, chosen, strict=True)])


def _grouped(statuses: Iterable[tuple[object, JobStatus]]) -> Groups:
    """The counts under each name, in the order in which the names first come."""
    groups: dict[str, Counter[JobStatus]] = {}
    for name, status in statuses:
        groups.setdefault(str(name), Counter())[status] += 1
    return list(groups.items())


def _troubles(document: SweepResult, most: int, level: int) -> list[Block]:
    items: list[Inline] = [
        f"{_values(point.values) or 'The formula'} is outside the theory: {point.reason}."
        for point in document.points
        if point.reason
    ]
    open_ = [job for job in document.jobs if job.status in ("undecided", "failed", "timed-out")]
    for job in open_[:most]:
        place = ", ".join([*_place(document, job), f"dataset {job.index}"])
        items.append(f"{place}: {job.status}; {job.reason}.")
    items += [f"{len(open_) - most:,} more are in jobs.csv."] if len(open_) > most else []
    return [Heading("Without a verdict", level), b.Bullets(items)] if items else []


def _counterexample(document: SweepResult, level: int) -> list[Block]:
    found, heading = document.counterexample, Heading("Counterexample", level)
    if found is None:
        unshown = Paragraph("None is given: a fresh run with more digits did not refute the claim.")
        return [heading, unshown] if document.counts["refuted"] else []
    run, job = document.runs[0], document.jobs[found.job]
    claim = next(claim for claim in run.claims if claim.id == found.claim)
    name = f"{claims.capitalized(claims.name(claim))}{_where(found)}, "
    said: Inline = [name, claims.statement(claim), ", is ", Strong("refuted")]
    limit = run.limit if run.training.is_general else None
    geometry = limits.where(run, limit) if limit else dataset.in_brief(run.data)
    return [
        heading,
        Paragraph([said, " on ", _rows(found), f": {claim.reason}."]),
        Paragraph([f"This dataset was shrunk from {job.rows} × {job.columns}. ", geometry]),
        *(proofs.of_run(run, brief=True) if level > 2 else ()),
        Paragraph("To reproduce it, in the report's folder:"),
        Paragraph(Code(found.command)),
    ]


def _where(found: CounterexampleRecord) -> str:
    return f" with {_values(found.values)}" if found.values else ""


def _rows(found: CounterexampleRecord) -> Inline:
    rows = ", ".join(_point(found, k) for k in range(len(found.rows))[:MOST_LISTED])
    more = ", …" if len(found.rows) > MOST_LISTED else ""
    if found.labels:
        return ["the points ", Code(rows + more)]
    return ["the rows ", Code(rows + more), ", each times its label"]


def _point(found: CounterexampleRecord, k: int) -> str:
    label = f" in class {found.labels[k]}" if found.labels else ""
    weight = f" with weight {found.weights[k]}" if found.weights else ""
    return f"({', '.join(found.rows[k])}){label}{weight}"
