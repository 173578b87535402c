"""What a certificate holds. Numbers are text, and stand for exactly the value written."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

FORMAT = 1
MOST_BYTES = 2**26
MOST_ROWS, MOST_COLUMNS, MOST_TERMS = 2000, 64, 16
MOST_SEGMENTS, MOST_DEGREE, MOST_STAGES, MOST_BITS = 2000, 160, 200, 4096
MOST_STEPS = 10**6
"""Real steps, counted once for each row."""

Exact: TypeAlias = Annotated[
    str, Meta(pattern=r"^-?[0-9]+(/[1-9][0-9]*|(\.[0-9]+)?(e-?[0-9]{1,3})?)\Z", max_length=4000)
]
"""A fraction or a decimal, which is read as a rational."""
Number: TypeAlias = Annotated[
    str, Meta(pattern=r"^-?[0-9]+(\.[0-9]+)?(e-?[0-9]{1,9})?\Z", max_length=1300)
]
"""A decimal, which is read as a ball around it."""
Exponent: TypeAlias = Annotated[str, Meta(pattern=r"^-?[0-9]{1,18}(/[1-9][0-9]{0,17})?\Z")]
Vector: TypeAlias = Annotated[list[Exact], Meta(min_length=1, max_length=MOST_COLUMNS)]
Bounds: TypeAlias = Annotated[list[Number], Meta(min_length=2, max_length=2)]
Quantity: TypeAlias = Literal["margin_gap", "angle", "norm", "t*loss"]


class NotProved(Exception):
    """A step of the proof does not go through. That does not make its statement false."""


def require(holds: bool, failure: str) -> None:
    if not holds:
        raise NotProved(failure)


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class PowerTerm(Part, frozen=True):
    """c·u^a·log(u)^b, where c is a formula with no variable."""

    c: Annotated[str, Meta(max_length=1000)]
    a: Exponent
    b: Exponent


class StatedProblem(Part, frozen=True):
    """Gradient descent on Σ ℓ(row·w), or with no `step` its flow, from `start`."""

    rows: Annotated[list[Vector], Meta(min_length=1, max_length=MOST_ROWS)]
    start: Vector
    step: Exact | None
    tail: Literal["logistic", "probit"] | Annotated[list[PowerTerm], Meta(max_length=MOST_TERMS)]
    """The name of ℓ; or the terms of f, where −ℓ′ = exp(−f)."""
    junction: Exact | None
    """Below it, f keeps its value there."""


class RealSteps(Part, frozen=True, tag_field="kind", tag="steps"):
    count: Annotated[int, Meta(ge=1, le=MOST_STEPS)]


class PathPiece(Part, frozen=True, tag_field="kind", tag="piece"):
    """Until s = `end`, each entry of w is near a polynomial in s − `end`, constant term first."""

    end: Number
    w: list[Annotated[list[Number], Meta(min_length=1, max_length=MOST_DEGREE + 1)]]


class ProposedPath(Part, frozen=True):
    """Here s = log(t + `unit`). A piece is halved until its enclosure is within `resolution`."""

    unit: Number
    resolution: Number
    segments: Annotated[list[RealSteps | PathPiece], Meta(max_length=MOST_SEGMENTS)]


class ProposedTrap(Part, frozen=True):
    """The path ends at a g within `entry`. From then on y stays within `radius` of w̃, and ρ within
    `rho_radius` of `rho`. At each g of `stages` the first radius is made smaller."""

    w_hat: Vector
    w_tilde: list[Number]
    entry: Bounds
    radius: Number
    rho: list[Number]
    rho_radius: Number
    stages: Annotated[list[Number], Meta(max_length=MOST_STAGES)]


class StatedLaw(Part, frozen=True):
    """With r = log(t)^power·log(log(t))^log_power: for all log t ≥ `from_log_t`,
    quantity/(constant·r) is within `ratio_bounds`.

    If `error` is given, quantity/r also converges, to within `error` of `constant`.
    """

    quantity: Quantity
    constant: Number
    error: Number | None
    power: Exponent
    log_power: Exponent
    ratio_bounds: Bounds
    from_log_t: Number
    stage: Annotated[int, Meta(ge=0, lt=MOST_STAGES)]


class Proof(Part, frozen=True):
    """`name` is only a label."""

    name: Annotated[str, Meta(max_length=1000)]
    problem: StatedProblem
    laws: Annotated[list[StatedLaw], Meta(min_length=1, max_length=16)]
    bits: Annotated[int, Meta(ge=64, le=MOST_BITS)]
    path: ProposedPath
    trap: ProposedTrap


class Certificate(Part, frozen=True):
    format: Literal[1]
    proofs: Annotated[list[Proof], Meta(min_length=1, max_length=64)]
