"""The max-margin geometry of a dataset, certified in exact arithmetic."""

from asymptotics.predict.references.geometry.solve import (
    Geometry,
    NotSeparableError,
    solve_geometry,
)

__all__ = ["Geometry", "NotSeparableError", "solve_geometry"]
