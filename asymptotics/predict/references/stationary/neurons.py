"""The most that Σ pₙqₙ can be on the unit sphere, for a model with one layer of kinks.

Such a model has degree 2, and its switches are linear in θ. Its parameters fall into independent
groups, the neurons, and the sum is largest with one neuron alone. So the bound holds at any width.

The planes on which a neuron's switches are zero cut its space into cones, and on each face of a
cone the sum is a quadratic form. The maximum is at a leading eigenvector of one of those forms.
Every face has an edge, so all the faces are found by going through the edges.
"""

import math
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from asymptotics.numerics.deadline import check_time
from asymptotics.numerics.precision import Array, Floats
from asymptotics.problem.margins import ModelRows
from asymptotics.problem.pieces import PieceRows, Piecewise, groups_of

MOST_FACES, MOST_ENTRIES, AT_ONCE = 300_000, 3 * 10**7, 5000
ZERO = 1e-10


class BestNeuron(NamedTuple):
    value: float
    entries: list[Array]
    """Of θ: those of each neuron that can attain it."""
    direction: Floats
    """Of the first of these."""


def best_neuron(model: Piecewise, rows: ModelRows, p: Floats) -> BestNeuron | None:
    """None if the model is of another kind, or has too many faces. `rows` are the supports."""
    count = len(np.unique(rows.dataset.owners[rows.indices]))
    if not model.has_one_layer_of_kinks or count * model.kinks * model.size > MOST_ENTRIES:
        return None
    origin, axes = np.zeros((1, model.size)), np.eye(model.size)

    def form(slopes: Floats) -> Floats:
        piece = PieceRows.of(model, rows, slopes)
        return piece.hessians(origin, p[None])[0] / 2

    none = np.zeros((model.kinks, count))
    normals = np.moveaxis(PieceRows.of(model, rows, none).switches(axes), 0, -1)
    base, mixed = form(none), np.random.default_rng(0).uniform(0.6, 1, none.shape)
    reached, whole = np.abs(normals).sum(axis=1), form(mixed)
    groups = groups_of(np.abs(base) + np.abs(whole) + reached.T @ reached > 0)
    switches = [np.flatnonzero(reached[:, group].any(axis=1)) for group in groups]
    parts: list[list[Floats]] = [[] for _ in groups]
    for rank, point in product(range(max(map(len, switches))), range(count)):
        check_time()  # a switch of each group at once
        slopes, having = none.copy(), [k for k, own in enumerate(switches) if rank < len(own)]
        slopes[[switches[k][rank] for k in having], point] = 1
        change = form(slopes) - base
        for k in having:
            parts[k].append(change[np.ix_(groups[k], groups[k])])
    found: dict[bytes, BestNeuron] = {}
    for group, own, added in zip(groups, switches, parts, strict=True):
        planes, first = normals[own][..., group].reshape(-1, len(group)), base[np.ix_(group, group)]
        each = np.reshape(added, (-1, *first.shape))
        key = np.concatenate([x.ravel() for x in (planes, each, first)]).tobytes()
        if key not in found:
            if (best := _largest(planes, first, each)) is None:
                return None
            found[key] = BestNeuron(best[0], [], best[1])
        found[key].entries.append(group)
    return max(found.values(), key=lambda each: each.value)


def _largest(planes: Floats, base: Floats, parts: Floats) -> tuple[float, Floats] | None:
    """Of vᵀ(base + the parts whose plane has v on its positive side)v."""
    planes = planes / np.maximum(np.linalg.norm(planes, axis=1, keepdims=True), 1e-300)
    if (faces := _faces(planes)) is None:
        return None
    best, flat = (-np.inf, base[0]), parts.reshape(len(parts), base.size)
    for signs in np.array_split(faces, len(faces) // AT_ONCE + 1):
        check_time()
        held = planes * (signs == 0)[..., None]
        free = np.eye(len(base)) - np.linalg.pinv(held, ZERO) @ held
        forms = base + ((signs > 0) @ flat).reshape(-1, *base.shape)
        vectors = np.linalg.eigh(free @ forms @ free)[1][..., -1]
        vectors = np.vstack([vectors, -vectors])
        forms = base + ((vectors @ planes.T > 0) @ flat).reshape(-1, *base.shape)
        values = np.einsum("fi,fij,fj->f", vectors, forms, vectors)
        best = max(best, (float(values.max()), vectors[values.argmax()]), key=lambda x: x[0])
    return best


def _faces(planes: Floats) -> Array | None:
    """The signs that the planes take together, a row for each face, and some that they do not."""
    _, values, right = np.linalg.svd(planes) if len(planes) else (0, np.zeros(0), planes)
    rank = int((values > ZERO).sum())
    faces, total = [np.zeros((1, len(planes)), np.int8)], 0
    if rank and 2 * math.comb(len(planes), rank - 1) * 3 ** (rank - 1) > MOST_FACES:
        return None
    inside = planes @ right[:rank].T
    for chosen in combinations(range(len(planes)), rank - 1) if rank else ():
        along = inside @ np.linalg.svd(np.vstack([inside[list(chosen)], np.zeros(rank)]))[2][-1]
        through = np.flatnonzero((np.abs(along) < ZERO) & inside.any(axis=1))
        if (total := total + 2 * 3 ** len(through)) > MOST_FACES:
            return None
        signs = np.tile(np.sign(along).astype(np.int8), (3 ** len(through), 1))
        signs[:, through] = list(product((-1, 0, 1), repeat=len(through)))
        faces += [signs, -signs]
    return np.unique(np.vstack(faces), axis=0)
