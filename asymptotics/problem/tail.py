"""The tail f of a loss ℓ, defined by −ℓ′(u) = exp(−f(u)); and the losses that have a name."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import sympy as sp

from asymptotics.errors import InputError
from asymptotics.formula.evaluate import compile_expr
from asymptotics.formula.functions import rebuild
from asymptotics.formula.parser import U, bounded, parse_formula
from asymptotics.formula.pieces import last_piece
from asymptotics.formula.tokens import plain_letters
from asymptotics.formula.values import quoted
from asymptotics.numerics.precision import ball, precision


@dataclass(frozen=True)
class NamedLoss:
    name: str
    formula: str
    defaults: tuple[tuple[str, str], ...] = ()
    aliases: tuple[str, ...] = ()


LOSSES = (
    NamedLoss("exponential", "exp(-u)", aliases=("exp", "adaboost")),
    NamedLoss(
        "logistic",
        "log(1+exp(-u))",
        aliases=("log", "logit", "cross-entropy", "binary-cross-entropy", "bce", "softplus"),
    ),
    NamedLoss("probit", "-log(erfc(-u/sqrt(2))/2)"),
    NamedLoss("focal", "log(1+exp(-u))/(1+exp(u))**gamma", (("gamma", "2"),)),
    NamedLoss("poly1", "log(1+exp(-u))+epsilon/(1+exp(u))", (("epsilon", "1"),), ("poly",)),
    NamedLoss("savage", "1/(1+exp(u))**2"),
    NamedLoss("sigmoid", "1/(1+exp(u))"),
    NamedLoss("gce", "(1-(1+exp(-u))**(-q))/q", (("q", "0.7"),), ("generalized-cross-entropy",)),
    NamedLoss("cloglog", "-log(1-exp(-exp(u)))", aliases=("complementary-log-log",)),
    NamedLoss("cauchy", "-log(1/2+atan(u)/pi)", aliases=("cauchit",)),
    NamedLoss(
        "dwd",
        "Piecewise((1-u,u<=1/2),(1/(4*u),True))",
        aliases=("distance-weighted-discrimination",),
    ),
    NamedLoss("matsushita", "sqrt(u**2+4)-u", aliases=("matusita",)),
    NamedLoss("hinge", "max(0,1-u)", aliases=("svm",)),
    NamedLoss("squared-hinge", "max(0,1-u)**2"),
    NamedLoss(
        "label-smoothing", "(1-epsilon)*log(1+exp(-u))+epsilon*log(1+exp(u))", (("epsilon", "0.1"),)
    ),
    NamedLoss("tangent", "(2*atan(u)-1)**2"),
)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removesuffix("loss")


_BY_KEY = {_key(name): loss for loss in LOSSES for name in (loss.name, *loss.aliases)}


def find_loss(name: str) -> NamedLoss | None:
    """The loss of this name, whatever its case, hyphens or trailing "loss"."""
    return _BY_KEY.get(_key(name))


_SYNONYMS = {"eps": "epsilon", "epsilon": "eps"}


@dataclass(frozen=True)
class Tail:
    """`f` holds for all large u, and is None if the loss has stopped falling by then."""

    f: sp.Expr | None
    loss: sp.Expr | None = None
    name: str | None = None
    values: tuple[tuple[str, sp.Expr], ...] = field(default=(), compare=False)
    """The parameters that were given a value."""
    renamed: tuple[tuple[str, str], ...] = ()
    """The name as typed and the name in the formulas, for each parameter where they differ."""

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The parameters that have no value, by name."""
        given: sp.Expr = self.f if self.loss is None else self.loss
        return tuple(sorted(given.free_symbols - {U}, key=str))

    @property
    def understood(self) -> str:
        """The formula as it was read."""
        if self.loss is None:
            return f"f(u) = {self.f}"
        return f"ℓ(u) = {self.loss}" + (f" ({self.name})" if self.name else "")

    def require_values(self) -> None:
        if self.parameters:
            names = ", ".join(map(str, self.parameters))
            raise InputError(
                f"no value for {names} in {self.understood}: give one with --set"
                f" {self.parameters[0]}=VALUE"
            )


def read_tail(text: str | sp.Expr, values: Mapping[str, Any] | None = None) -> Tail:
    """The tail with this formula; `values` gives parameters their values, by name."""
    if isinstance(text, str) and (named := find_loss(text)):
        raise InputError(f"{named.name} is the name of a loss, not a formula for a tail")
    f, numbers = _read(text, values or {}, {})
    return Tail(f, values=numbers)


def read_loss(
    text: str | sp.Expr, values: Mapping[str, Any] | None = None, free: Collection[str] = ()
) -> Tail:
    """The tail of the loss with this name or formula. Parameters in `free` take no default."""
    named = find_loss(text) if isinstance(text, str) else None
    if not named:
        _refuse_unknown_name(text)
    freed = {_SYNONYMS.get(name) for name in free}.union(free)
    defaults = {name: x for name, x in named.defaults if name not in freed} if named else {}
    loss, numbers = _read(named.formula if named else text, values or {}, defaults)
    return Tail(bounded(_tail_of, loss), loss, named.name if named else None, numbers)


def minus_log(expr: sp.Expr) -> sp.Expr:
    """−log(expr), with the factors that are positive for every real u taken out of the log."""
    terms, rest = [], []
    coefficient, product = sp.factor_terms(expr).as_coeff_Mul()
    for factor in sp.Mul.make_args(product):
        base, exponent = factor.as_base_exp()
        if base.is_positive and exponent.is_real:
            terms.append(exponent * sp.log(base))
        else:
            rest.append(factor)
    return -sp.Add(*terms) - sp.log(coefficient * sp.Mul(*rest))


def _refuse_unknown_name(text: str | sp.Expr) -> None:
    if not isinstance(text, str) or not re.fullmatch(r"[A-Za-z][\w -]{2,40}", text.strip()):
        return
    if {"u", "z", "x"} & set(re.findall(r"[a-z]+", text)):
        return
    close = [_BY_KEY[key].name for key in difflib.get_close_matches(_key(text), _BY_KEY, 1)]
    names = ", ".join(loss.name for loss in LOSSES)
    hint = f"did you mean {close[0]}?" if close else f"give a formula in u, or one of {names}"
    raise InputError(f"unknown loss {quoted(text)}; {hint}")


def _read(
    text: str | sp.Expr, values: Mapping[str, Any], defaults: dict[str, Any]
) -> tuple[sp.Expr, tuple[tuple[str, sp.Expr], ...]]:
    expr = parse_formula(text)
    names = {symbol.name for symbol in expr.free_symbols - {U}}
    given = defaults | {parameter_named(str(name), names): value for name, value in values.items()}
    numbers = {name: parameter_value(name, value) for name, value in given.items()}
    if numbers:
        try:
            expr = bounded(rebuild, expr, numbers)
        except InputError as error:
            settings = ", ".join(f"{name} = {value}" for name, value in numbers.items())
            raise InputError(f"cannot use the formula with {settings}: {error}") from None
    if not expr.has(U):
        raise InputError(f"the formula {quoted(str(expr))} does not depend on the margin u")
    return expr, tuple(numbers.items())


def parameter_named(typed: str, names: Collection[str]) -> str:
    name = plain_letters(typed).strip().removeprefix("\\")
    for candidate in (name, _SYNONYMS.get(name)):
        if candidate and candidate in names:
            return candidate
    known = f"its parameters are {', '.join(sorted(names))}" if names else "it has none"
    raise InputError(f"the formula has no parameter {quoted(typed)}: {known}")


def parameter_value(name: str, value: Any) -> sp.Expr:
    number = parse_formula(value if isinstance(value, sp.Expr) else str(value))
    if number.free_symbols:
        raise InputError(f"the value of {name} must be a number, not {quoted(str(value))}")
    return number


def _tail_of(loss: sp.Expr) -> sp.Expr | None:
    descent = -last_piece(loss, U).diff(U)
    if descent.is_zero:
        return None
    if descent.free_symbols <= {U}:
        with precision(64):
            at = compile_expr(descent, U)
            if all(at(ball(3**k)) < 0 for k in (20, 41, 83, 167)):
                return None
    return minus_log(descent)
