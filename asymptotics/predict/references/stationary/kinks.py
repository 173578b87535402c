"""Whether a run keeps its piece of a model with kinks, all the way to a KKT point of that piece.

The switches that are not held must keep their sides there, and the slopes of the others must be in
[0, 1]. Parameters that fade are zero at the point, but their switches turn on their direction. They
fall into groups that move independently, such as a neuron's, and each group turns to the leading
eigenvector of its own part of A. So the test is made a short way along those.
"""

import numpy as np

from asymptotics.numerics.arithmetic import floats, length
from asymptotics.numerics.precision import Array, Floats
from asymptotics.predict.references.stationary.equations import with_forces
from asymptotics.predict.references.stationary.point import KKTPoint
from asymptotics.problem.pieces import HELD, PieceRows, groups_of

SHORT_WAY, ZERO, SLACK = 1e-6, 1e-10, 1e-5


def keeps_its_piece(point: KKTPoint, theta: Array) -> bool:
    """`theta` is where the run is."""
    solution, count = point.solution, len(point.supports)
    rows, slopes = solution.rows, solution.own_slopes
    assert isinstance(rows, PieceRows)
    ahead = floats(point.direction)
    ahead[point.vanishing] = 0
    normals = rows.gradients(ahead[None])[0, count:]
    ahead[point.vanishing] = SHORT_WAY * _turned(point, normals, theta[point.vanishing])
    is_held, z = slopes == HELD, rows.switches(ahead[None])[0]
    if ((2 * slopes - 1) * z < -ZERO * SHORT_WAY).any():
        return False
    pulls = with_forces(rows, ahead, floats(solution.alpha[:count]), ZERO)
    rises = rows.forces(ahead[None], pulls[None])[0][is_held]
    return bool((np.abs(pulls[count:]) <= -rises * (HELD + SLACK) + ZERO * SHORT_WAY).all())


def _turned(point: KKTPoint, normals: Floats, entries: Array) -> Floats:
    """The direction that each group of the fading entries tends to; 0 for one that does not
    move."""
    fading, found = point.vanishing, np.zeros(len(entries))
    curvature, normals = point.tangent.curvature[np.ix_(fading, fading)], normals[:, fading]
    links = np.abs(curvature) + np.abs(normals).T @ np.abs(normals)
    for group in groups_of(links > ZERO):
        own = normals[:, group]
        free = np.eye(len(group)) - np.linalg.pinv(own, ZERO) @ own
        values, vectors = np.linalg.eigh(free @ curvature[np.ix_(group, group)] @ free)
        if values[-1] > ZERO and (size := length(entries[group])) > 0:
            leading = vectors[:, values > values[-1] - ZERO]
            part = leading @ (floats(entries[group] / size) @ leading)
            found[group] = part / (np.linalg.norm(part) or 1)
    return found
