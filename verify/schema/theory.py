"""What the symbolic layer found. Formulas are strings that SymPy parses."""

from typing import Literal, TypeAlias

from msgspec import field

from verify.schema.base import Record, require

TailKind: TypeAlias = Literal["super-polynomial", "polynomial", "outside", "undecided"]


class TailEcho(Record, frozen=True):
    """The formula as it was read; and its class, where that was derived."""

    f: str | None
    loss: str | None
    name: str | None
    understood: str
    kind: TailKind | None = field(name="class", default=None)


class TailRecord(Record, frozen=True):
    f: str | None
    kind: TailKind = field(name="class")
    max_margin: bool | None
    understood: str
    loss: str | None = None
    name: str | None = None
    f_leading: str | None = None
    reason: str | None = None
    conditions: list[str] = field(default_factory=list)
    q: str | None = None
    depth: int | None = None
    of_model: bool = False
    """Whether the runs are of a model that is no linear network of one score."""
    renamed: dict[str, str] = field(default_factory=dict)
    """What sentences and LaTeX call a parameter that is named like a symbol of the laws."""


class ExpansionRecord(Record, frozen=True):
    terms: list[str]
    error: str


class RatesRecord(Record, frozen=True):
    """Leading terms in s = log t. `margin_scale` is 1/(g f′), and `notes` says why one is null. The
    last ones are from `--terms`."""

    g: str | None
    log_g: str | None
    margin_scale: str | None
    inverse_f: str | None
    g_expansion: str | None = None
    g_terms: list[str] = field(default_factory=list)
    g_error: str | None = None
    notes: list[str] = field(default_factory=list)
    expansions: dict[str, ExpansionRecord] = field(default_factory=dict)
    """Of `w`, `margin_gap` and `angle`."""

    def __post_init__(self) -> None:
        require(self.g_expansion or not self.g_terms, "g_expansion", "be given with `g_terms`")


class FactRecord(Record, frozen=True):
    id: str
    statement: str
    holds: bool | None
    detail: str
    status: Literal["holds", "fails", "undecided"]
    text: str


class ConclusionRecord(Record, frozen=True):
    id: str
    title: str
    applies: bool | None
    text: str
    latex: str
    rate: str | None


class StepRecord(Record, frozen=True):
    text: str
    latex: str


class Theory(Record, frozen=True):
    """The assumptions' clauses, the results that apply, and the steps in LaTeX. In their formulas,
    `rho_perp` and `w_tilde` are the lengths of ρ⊥ and Pw̃. A parameter named like a symbol keeps
    its name, as `Symbol('gamma')`, and the max margin is then `gamma_data`."""

    tail: TailRecord
    rates: RatesRecord
    assumptions: list[FactRecord]
    theorems: list[ConclusionRecord]
    derivation: list[StepRecord]


class CaseRecord(Theory, frozen=True):
    """The theory for one range of the parameters."""

    condition: str
    when: str
    latex: str
    text: str
