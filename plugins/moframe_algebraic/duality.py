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
SAME_VALUE = 1e-9  # of an objective's terms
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
    """For each quadratic objective in turn, the point at which it is linearized."""

    def pack(self) -> mf.Array:
        """One vector, or a row for each where the parts have rows."""
        return np.hstack(self)


def breaks_tie(program: Program, subproblem: mf.Subproblem, first: Certificate) -> bool:
    """Whether its only cap holds an objective at the minimum for which this is the certificate.

    By complementary slackness, the minimizers of a linear program are the designs in which each
    variable and row with a price stays at its limit. That face is nearly always tiny, and the tie
    is broken on it far sooner than under a dense row that leaves no room.
    """
    held = first.weights > 0
    if len(subproblem.W) > 1 or not np.array_equal(subproblem.caps < np.inf, held):
        return False
    room = subproblem.caps - program.objectives(first.z[None])[0]
    return bool((np.abs(room) <= program.objective_tolerances(first.z, SAME_VALUE))[held].all())


def supporting_planes(program: Program, certificates: mf.Array) -> mf.Array:
    """For each packed certificate, (w, least) such that w·F >= least where feasible, or NaN."""
    sizes = len(program.C), program.n, program.m, len(program.cones.h)
    planes = np.full((len(certificates), len(program.C) + 1), np.nan)
    if certificates.shape[1] != sum(sizes) + len(program.H) * program.n:
        return planes
    valid = np.isfinite(certificates).all(axis=1)
    weights, Z, Y, multipliers, tangents = np.hsplit(certificates[valid], np.cumsum(sizes))
    gradients, least = weights @ program.C, weights @ program.constants
    for place, (i, H) in enumerate(program.hessians.items()):
        points = tangents[:, place * program.n : (place + 1) * program.n]
        slopes = weights[:, [i]] * (H @ points.T).T
        gradients = gradients + slopes
        least = least - np.vecdot(slopes, points) / 2

    limits = np.where(Y > 0, program.row_upper, program.row_lower)
    Y, limits = np.where(np.isfinite(limits), [Y, limits], 0)
    reduced = gradients + (program.transposed @ Y.T).T
    least = least - np.vecdot(Y, limits)
    sound = (weights.min(axis=1) >= 0) & weights.any(axis=1)
    if cones := program.cones:
        sound &= np.array([cones.admits(row) for row in multipliers], bool)
        reduced = reduced + (cones.transposed @ multipliers.T).T
        least = least - multipliers @ cones.h

    corners = np.where(reduced > 0, program.lower, program.upper)
    scales = np.maximum(np.abs(gradients).max(axis=1), weights @ program.objective_sizes)
    endless = np.isinf(corners)
    sound &= np.abs(reduced * endless).max(axis=1) <= DUAL_FEASIBILITY * scales
    corners = np.where(endless, Z - np.sign(reduced) * REACH * np.maximum(np.abs(Z), 1), corners)
    least = least + np.vecdot(reduced, corners)
    planes[np.flatnonzero(valid)[sound]] = np.c_[weights, least][sound]
    return planes
