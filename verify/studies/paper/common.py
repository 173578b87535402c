"""The runs and the wording that several items share."""

from fractions import Fraction

from asymptotics.data.loading import load_dataset
from asymptotics.numerics.precision import ball, decimal, precision
from asymptotics.predict.references.geometry import solve_geometry
from verify.studies.paper.run import Run

PROVED = "proved in the paper"
ASSUMPTION_1 = (
    "Assumption 1: ℓ is strictly monotone (Definition 1), u f′(u) → ∞, f′ > 0 for large u, and "
    "u f′ has a limit."
)
ASSUMPTION_2 = "Assumption 2: f is analytic for large u, and f⁽ᵏ⁺¹⁾/f′ = O(u⁻ᵏ) for every k."
SLOPE = "f′ = Ω(log(u)^(1+ε)/u) for some ε > 0."
SMALL_STEP = "One layer, and a fixed step η < 2/β."
NON_DEGENERATE = "Non-degenerate data: every support has a positive dual weight."
UNEVEN = "For a lower bound, κ > 0: the paper sets aside data whose dual weights are all equal."

EXPONENTIAL = Run("u", "two-point")
LOGISTIC_ON_IRIS = Run("logistic", "iris", is_loss=True)
SQUARE, ROOT, LOG_CUBED = (Run(f, "generic") for f in ("u**2", "sqrt(u)", "log(u)**3"))
POLYNOMIAL = Run("2*log(u)", "two-point")


def gap_law(data: str, nu: str = "1") -> str:
    """gap ~ γκ/(ν log t) on a built-in dataset, as `--claim` takes it."""
    geometry = solve_geometry(load_dataset(data))
    with precision(64):
        constant = geometry.gamma() * geometry.kappa() / ball(Fraction(nu))
    return f"margin_gap ~ {decimal(constant, 7)}/log(t)"
