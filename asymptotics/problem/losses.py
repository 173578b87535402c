"""Losses that have a name, as formulas in the margin u."""

import difflib
import re
from dataclasses import dataclass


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
        "label-smoothing",
        "(1-epsilon)*log(1+exp(-u))+epsilon*log(1+exp(u))",
        (("epsilon", "0.1"),),
    ),
    NamedLoss("tangent", "(2*atan(u)-1)**2"),
)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removesuffix("loss")


_BY_KEY = {_key(name): loss for loss in LOSSES for name in (loss.name, *loss.aliases)}


def find_loss(name: str) -> NamedLoss | None:
    """The loss of this name, whatever its case, hyphens or trailing "loss"."""
    return _BY_KEY.get(_key(name))


def closest_loss(name: str) -> NamedLoss | None:
    close = difflib.get_close_matches(_key(name), _BY_KEY, 1)
    return _BY_KEY[close[0]] if close else None
