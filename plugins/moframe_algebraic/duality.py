"""Lower bounds for a continuous program, from any multipliers.

For weights w, replace each quadratic objective by its tangent at some point, and move the rows and
cones into the objective with their multipliers. What is left is linear, and its minimum within the
bounds is below w·F at every feasible point. Wrong multipliers only make that bound loose.
"""

from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_algebraic.program import Program

DUAL_FEASIBILITY = 1e-7
"""Of the gradient: the largest slope towards an infinite bound that is taken for rounding."""
REACH = 10  # such a slope is followed for this many times the size of its variable


class Certificate(NamedTuple):
    """A solver's primal and dual solution. It travels as one vector."""

    weights: mf.Array
    """The subproblem's own, plus the multiplier of each cap."""
    z: mf.Array
    rows: mf.Array
    """Their multipliers: positive at an upper limit, and negative at a lower one."""
    cones: mf.Array
    tangents: mf.Array
    """For each quadratic objective, the point at which it is linearized."""

    def pack(self) -> mf.Array:
        return np.concatenate([np.ravel(part) for part in self])

    @classmethod
    def unpack(cls, program: Program, vector: mf.Array) -> "Certificate | None":
        sizes = len(program.C), program.n, program.m, len(program.cones.h)
        if len(vector) != sum(sizes) + len(program.H) * program.n or not np.isfinite(vector).all():
            return None
        weights, z, rows, cones, tangents = np.split(vector, np.cumsum(sizes))
        return cls(weights, z, rows, cones, tangents.reshape(-1, program.n))


def supporting_plane(program: Program, vector: mf.Array) -> mf.Array:
    """(w, least) such that w·F >= least on the feasible set, or NaN."""
    nothing, certificate = np.full(len(program.C) + 1, np.nan), Certificate.unpack(program, vector)
    if certificate is None or certificate.weights.min() < 0:
        return nothing
    weights, z, y, multipliers, tangents = certificate
    gradient, least = weights @ program.C, weights @ program.constants
    for (i, H), point in zip(program.H.items(), tangents, strict=True):
        slope = weights[i] * (H @ point)
        gradient, least = gradient + slope, least - slope @ point / 2

    limits = np.where(y > 0, program.row_upper, program.row_lower)
    y = np.where(np.isfinite(limits), y, 0)
    reduced, least = gradient + program.transposed @ y, least - y @ np.where(y == 0, 0, limits)
    if cones := program.cones:
        if not cones.admits(multipliers):
            return nothing
        reduced, least = reduced + multipliers @ cones.G, least - multipliers @ cones.h

    corner = np.where(reduced > 0, program.lower, program.upper)
    size = max(np.abs(gradient).max(), weights @ program.objective_sizes)
    reach = REACH * np.maximum(np.abs(z), 1)
    endless = np.isinf(corner)
    if np.abs(reduced[endless]).max(initial=0) > DUAL_FEASIBILITY * size:
        return nothing
    corner = np.where(endless, z - np.sign(reduced) * reach, corner)
    return np.append(weights, least + reduced @ corner)
