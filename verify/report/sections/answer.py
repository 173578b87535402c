"""What one run shows, in plain sentences. The user's own claims come first."""

from collections.abc import Sequence
from decimal import Decimal

from verify.report.axes import short, vector
from verify.report.blocks import Block, Inline, Math, Paragraph
from verify.report.sections import claims, limits, optimizers, runs
from verify.schema.findings import FindingRecord
from verify.schema.runs import JudgedRun


def of_run(run: JudgedRun) -> list[Block]:
    if (limit := run.limit) and run.training.is_general:
        result = [limits.where(run, limit), limits.rate(run, limit), runs.ending(run)]
    else:
        result = [_limit(run), _rate(run), runs.ending(run)]
    lines = [*claims.own_in_full(run), result, *map(_stated, claims.spelt_out(run))]
    return [Paragraph(line) for line in (*lines, *claims.unconfirmed(run))]


def is_plain(run: JudgedRun) -> bool:
    """Whether it reaches the Euclidean max margin at the predicted rates, with no more to say."""
    laws = (_confirmed(run, id_) for id_ in ("margin-law", "angle-law"))
    is_usual = run.data.separable and run.training.norm == "l2" and not run.training.is_general
    has_more = claims.own(run) or claims.spelt_out(run) or run.training.own_norm
    is_shown = all(law and law.in_t for law in laws)
    return bool(run.verdict == "confirmed" and is_usual and is_shown and not has_more)


def the_rest(run: JudgedRun, shown: Sequence[str] = ()) -> list[Block]:
    """For a summary, which has no table of claims."""
    told = [*shown, "max-margin"] if _confirmed(run, "max-margin") else [*shown]
    told += (["margin-law"] if run.leading_law else []) + (
        ["minimiser"] if _converges(run) or (run.limit and run.limit.w) else []
    )
    return claims.also_confirmed(run, told)


def _stated(claim: FindingRecord) -> Inline:
    name = claims.capitalized(claims.name(claim))
    return [name, " is ", claims.verdict(claim), ": ", claims.statement(claim), f". {claim.note}"]


def _confirmed(run: JudgedRun, id_: str) -> FindingRecord | None:
    claim = claims.find(run, id_)
    return claim if claim and claim.verdict == "confirmed" else None


def _converges(run: JudgedRun) -> bool:
    return not run.data.supports and bool(_confirmed(run, "minimiser"))


def _limit(run: JudgedRun) -> Inline:
    training = run.training
    who = claims.capitalized(optimizers.in_words(training.optimizer))
    if _converges(run):
        penalised = run.limit and run.limit.w
        return f"{who} converges to the weights of least {'penalised ' if penalised else ''}loss. "
    w = run.limit.w if run.limit and _confirmed(run, "minimiser") else None
    if not (claim := _confirmed(run, "max-margin")):
        if w:
            return f"{who} converges to w* = {vector(w)}. "
        if observed := claims.find(run, "measurement"):
            if not training.model and (unmet := claims.find(run, "max-margin")):
                return f"The law of its limit does not apply: it {unmet.reason}. "
            return f"{claims.capitalized(observed.reason)}. "
        return "" if claims.built_in(run) else "No built-in claim applies to this run. "
    norm = training.limit_norm
    which = "the max margin" + (
        f" in the {norm} norm" if norm != "l2" or norm != training.norm else ""
    )
    if norm == "limit":
        which = "the max margin in the norm of its preconditioner"
    which += "" if run.data.separable else " of the rows that can be separated"
    if w and claims.misses_max_margin(claim):
        return [
            f"{who} converges to w* = {vector(w)}, short of {which}: ",
            claims.statement(claim),
            ". ",
        ]
    if claims.misses_max_margin(claim):
        return [f"{who} does not reach {which}: ", claims.statement(claim), ". ", _direction(run)]
    if w:
        return f"{who} converges to {vector(w)}, whose margin gap is 0. "
    value = "" if training.own_norm else f", {short(training.gamma_in_norm or run.data.gamma)}"
    return f"{who} reaches {which}{value}. "


def _direction(run: JudgedRun) -> str:
    if not run.limit_direction or run.training.norm != "l2":
        return ""
    best = vector([str(Decimal(x) * Decimal(run.data.gamma or 0)) for x in run.data.w_hat])
    limit = vector(run.limit_direction)
    return f"The predicted direction is {limit}, and that of the max margin {best}. "


def _rate(run: JudgedRun) -> Inline:
    if law := run.leading_law:
        claim = claims.find(run, "margin-law")
        onset = claim.onset_log_t if claim else None
        since = f"With its smaller terms, this law holds to 1% from log t = {short(onset, 2)}. "
        falls: Inline = ["The margin gap falls like ", Math(law.latex, law.margin_gap), ". "]
        return [falls, since if onset else ""]
    told = [claim.statement for claim in claims.spelt_out(run)]
    missed = any(map(claims.misses_max_margin, run.claims))
    if run.prediction and run.prediction.statement not in told and not missed:
        return ["The theory predicts ", Math(run.prediction.latex, run.prediction.statement), ". "]
    return ""
