"""Duality gaps: how far a model can be above the minimum of loss + λ·penalty under a cap.

For any θ with a value for each row, and g = Aᵀθ, the minimum is at least

    θ·b − loss*(θ) − max over allowed v of (g·v − λ·penalty(v)),

where loss* is the conjugate. The bound is tight where θ is the slope of the loss at a minimizer.
"""

from collections.abc import Sequence

import numpy as np

import moframe as mf
from moframe_regression.system import System

EPSILON = float(np.finfo(float).eps)


def duality_gaps(
    system: System,
    lambdas: mf.Array,
    caps: mf.Array,
    Y: mf.Array,
    certificates: Sequence[mf.Array | None],
) -> mf.Array:
    p = system.p
    r = system.residuals(Y)
    theta = 2 * r if p == 2 else p * np.sign(r) * np.abs(r) ** (p - 1)
    for i, certificate in enumerate(certificates):
        if certificate is not None and certificate.shape == system.target.shape:
            theta[i] = certificate
    if len(span := system.free_span):  # an unpenalized column allows no slope at all
        theta -= theta @ span.T @ span
    if p == 1:
        theta /= np.maximum(np.abs(theta).max(axis=1, keepdims=True), 1)

    # A slope within the rounding of its column counts as zero. Otherwise nothing could be proved
    # at λ = 0, or for a column 1e16 times the size of another.
    loss, penalty = system.loss(r), lambdas * system.penalty(Y)
    largest_theta = p * np.linalg.norm(np.abs(system.target) ** (p - 1))
    slack = 32 * EPSILON * largest_theta * system.lengths
    g = system.matrix.correlate(theta)
    pull = theta @ system.target
    np.abs(g, out=g)
    g -= slack
    np.maximum(g, 0, out=g)
    g /= np.where((system.scales > 0) & (system.lengths > system.noise), system.scales, np.inf)

    with np.errstate(all="ignore"):  # fmin passes over the NaN of 0/0 and 0·∞
        conjugate = _conjugate(theta, p)
        value = loss + penalty
        gaps = np.fmin(value, value - pull + conjugate + _support(g, lambdas, caps, system.q))
        if system.q == 1:  # shrink θ until no slope exceeds λ
            shrink = np.fmin(lambdas / g.max(axis=1), 1)
            conjugate *= shrink ** np.divide(p, p - 1)
            gaps = np.fmin(gaps, value - shrink * pull + conjugate)
    # Where large coefficients cancel, the loss itself is known only roughly.
    blur = EPSILON * np.sqrt(np.vecdot(theta, theta)) * (np.abs(Y) @ system.lengths)
    return np.asarray(np.maximum(gaps, 0) + blur + EPSILON * value)


def _conjugate(theta: mf.Array, p: float) -> mf.Array:
    if p == 1:
        return np.zeros(len(theta))
    if p == 2:
        return np.asarray(np.vecdot(theta, theta) / 4)
    return np.asarray((p - 1) * ((np.abs(theta) / p) ** (p / (p - 1))).sum(axis=1))


def _support(g: mf.Array, lambdas: mf.Array, caps: mf.Array, q: float) -> mf.Array:
    """The most of g·v − λ·penalty(v) under the cap. g holds moduli, per unit of scale."""
    if q == 1:
        excess = g.max(axis=1) - lambdas
        return np.where(excess <= 0, 0, caps * excess)
    length = np.sqrt(np.vecdot(g, g))
    radius = np.minimum(np.sqrt(caps), length / (2 * lambdas))
    return np.where(length == 0, 0, (length - lambdas * radius) * radius)
