"""What a claim may name."""

import re

from asymptotics.predict.sample import OBSERVABLES, OF_A_MODEL
from asymptotics.problem.norms import NORMS

GAPS = {f"{norm.name}_gap": rf"\mathrm{{gap}}_{{\mathrm{{{norm.name}}}}}" for norm in NORMS}
"""The margin gap in each norm."""
MEASURED = {
    **GAPS,
    **{name: side.latex for name, side in OBSERVABLES.items()},
    **{name: side.latex for name, side in OF_A_MODEL.items()},
    "min_margin": r"\left(\min_n x_n \cdot w\right)",
    "val_loss": r"\mathcal{L}_{\mathrm{val}}",
    "val_error": r"\mathrm{err}_{\mathrm{val}}",
}
"""With their LaTeX, as are the next three."""
GROWTH = {"g": "g", "f_prime": "f'(g)"}
CONSTANTS = {"gamma": r"\gamma", "kappa": r"\kappa", "eta": r"\eta"}
VECTORS = {"w": "w", "w_hat": r"\hat w", "w_tilde": r"\tilde w", "w_0": "w_0"}
ALIASES = {
    "gap": "margin_gap",
    "step": "eta",
    "what": "w_hat",
    "wtilde": "w_tilde",
    "w0": "w_0",
    "least_margin": "min_margin",
}
INDEXED = re.compile(r"(w|w_hat|w_tilde|margin|x)_?([1-9]\d{0,8})")
"""An entry of a vector, the margin of a row, or that row."""
OF_GEOMETRY = {"gamma", "kappa", "w_hat", "w_tilde", "min_margin", *GROWTH, *GAPS}
OF_THE_LIMIT = {"limit_gap", "limit_angle"}
PARAMETER = "$"
"""It stands before the name of one of a model's parameters."""
WHOLE_SIDES = {
    **{name.replace("_", ""): name for name in OBSERVABLES},
    **dict.fromkeys(("gap", "margin-gap"), "margin_gap"),
    **dict.fromkeys(("1-cos(angle)", "1-cosine"), "1-cos"),
}
"""As the whole of a left side, these may have any case and any spaces."""
LISTED = (
    "t, w, w_1, margin_1, margin_gap, angle, loss, norm, val_loss, val_error, gamma, kappa, w_hat, "
    "w_tilde, g and eta; of a model, theta_norm, normalized_margin and limit_gap"
)


def canonical(word: str) -> str | None:
    """None if it is not one of these names."""
    word = ALIASES.get(word, word)
    if found := INDEXED.fullmatch(word):
        return f"{found[1]}_{found[2]}"
    return word if any(word in table for table in (MEASURED, GROWTH, CONSTANTS, VECTORS)) else None


def split(name: str) -> tuple[str, int | None]:
    """Its stem, and its index from 1 if it has one."""
    found = INDEXED.fullmatch(name)
    return (found[1], int(found[2])) if found else (name, None)


def is_vector(name: str) -> bool:
    return name in VECTORS or (split(name)[0] == "x" and name != "x")


def is_parameter(name: str) -> bool:
    return name.startswith(PARAMETER)


def is_application(name: str) -> bool:
    """Whether it is a symbol that stands for a function of arrays."""
    return name.startswith("@")


def is_constant(name: str) -> bool:
    """Whether it keeps its value through a run."""
    return name in CONSTANTS or (name != "x" and split(name)[0] in ("w_hat", "w_tilde", "w_0", "x"))


def latex_of(name: str) -> str | None:
    stem, index = split(name)
    if index is None:
        return {**MEASURED, **GROWTH, **CONSTANTS, **VECTORS}.get(name)
    if stem == "margin":
        return rf"\mathrm{{margin}}_{{{index}}}"
    return rf"{VECTORS.get(stem, stem)}_{{{index}}}"
