"""The max-margin geometry of a dataset, certified in exact arithmetic."""

from asymptotics.predict.references.geometry.solve import Geometry, solve_geometry
from asymptotics.predict.references.geometry.witness import NotSeparableError

__all__ = ["Geometry", "NotSeparableError", "solve_geometry"]
