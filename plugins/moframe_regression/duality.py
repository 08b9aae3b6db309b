"""Duality gaps: how far a model can be above the minimum of loss + λ·penalty under a cap.

For any θ with a value for each row, and g = Aᵀθ, the minimum is at least

    θ·b − loss*(θ) − max over allowed v of (g·v − λ·penalty(v)),

where loss* is the conjugate. The bound is tight where θ is the slope of the loss at a minimizer.
"""

import numpy as np

import moframe as mf
from moframe_regression.system import System

EPSILON = float(np.finfo(float).eps)


def duality_gaps(
    system: System,
    lambdas: mf.Array,
    caps: mf.Array,
    Y: mf.Array,
    F: mf.Array,
    theta: mf.Array | None,
) -> mf.Array:
    p = system.p
    if theta is None or theta.shape != (len(Y), len(system.target)):
        theta = _slopes(system, Y)
    elif not (given := np.isfinite(theta[:, :1])).all():
        theta = np.where(given, theta, _slopes(system, Y))
    if len(system.free):  # an unpenalized column allows no slope at all
        theta = theta - theta @ system.free_span.T @ system.free_span
    if p == 1:
        theta = theta / np.maximum(np.abs(theta).max(axis=1, keepdims=True), 1)

    # A slope within the rounding of its column counts as zero. Otherwise nothing could be proved
    # at λ = 0, or for a column 1e16 times the size of another.
    slack = 32 * EPSILON * p * _length(np.abs(system.target) ** (p - 1)) * system.lengths
    inverse_scales = (system.lengths > system.noise) / np.where(
        system.scales, system.scales, np.inf
    )
    g = system.matrix.correlate(theta)
    np.abs(g, out=g)
    g -= slack
    g *= inverse_scales
    # The norm of the slopes that is dual to the penalty's.
    steepness = np.abs(g.max(axis=1, initial=0)) if system.q == 1 else _length(np.maximum(g, 0))

    pull, size = theta @ system.target, _length(theta)
    with np.errstate(all="ignore"):  # fmax passes over the NaN of 0/0 and 0·∞
        conjugate = size**2 / 4 if p == 2 else _conjugate(theta, p)
        least = np.fmax(pull - conjugate - _support(steepness, lambdas, caps, system.q), 0)
        if system.q == 1:  # or shrink θ until no slope exceeds λ
            shrink = np.fmin(lambdas / steepness, 1)
            least = np.fmax(least, shrink * pull - shrink ** np.divide(p, p - 1) * conjugate)
    value = F[:, 0] + lambdas * F[:, 1]
    # Where large coefficients cancel, the loss itself is known only roughly.
    blur = EPSILON * (value + size * (np.abs(Y) @ system.lengths))
    return np.asarray(np.maximum(value - system.floor - least, 0) + blur)


def _slopes(system: System, Y: mf.Array) -> mf.Array:
    r, p = system.residuals(Y), system.p
    return 2 * r if p == 2 else p * np.sign(r) * np.abs(r) ** (p - 1)


def _conjugate(theta: mf.Array, p: float) -> mf.Array:
    if p == 1:
        return np.zeros(len(theta))
    return np.asarray((p - 1) * ((np.abs(theta) / p) ** (p / (p - 1))).sum(axis=1))


def _support(steepness: mf.Array, lambdas: mf.Array, caps: mf.Array, q: float) -> mf.Array:
    """The most of g·v − λ·penalty(v) under the cap."""
    if q == 1:
        return np.where(steepness <= lambdas, 0, caps * (steepness - lambdas))
    radius = np.minimum(np.sqrt(caps), steepness / (2 * lambdas))
    return np.where(steepness == 0, 0, (steepness - lambdas * radius) * radius)


def _length(rows: mf.Array) -> mf.Array:
    return np.sqrt(np.vecdot(rows, rows))
