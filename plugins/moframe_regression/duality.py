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
    F: mf.Array,
    certificates: Sequence[mf.Array | None],
) -> mf.Array:
    p = system.p
    shape = system.target.shape
    if all(certificate is not None and certificate.shape == shape for certificate in certificates):
        theta = np.array(certificates, dtype=float)
    else:
        r = system.residuals(Y)
        theta = 2 * r if p == 2 else p * np.sign(r) * np.abs(r) ** (p - 1)
        for i, certificate in enumerate(certificates):
            if certificate is not None and certificate.shape == shape:
                theta[i] = certificate
    if len(span := system.free_span):  # an unpenalized column allows no slope at all
        theta -= theta @ span.T @ span
    if p == 1:
        theta /= np.maximum(np.abs(theta).max(axis=1, keepdims=True), 1)

    # A slope within the rounding of its column counts as zero. Otherwise nothing could be proved
    # at λ = 0, or for a column 1e16 times the size of another.
    largest_theta = p * np.linalg.norm(np.abs(system.target) ** (p - 1))
    slack = 32 * EPSILON * largest_theta * system.lengths
    g = system.matrix.correlate(theta)
    pull = theta @ system.target
    np.abs(g, out=g)
    g -= slack
    g *= 1 / np.where((system.scales > 0) & (system.lengths > system.noise), system.scales, np.inf)
    # The norm of the slopes that is dual to the penalty's.
    steepness = np.abs(g.max(axis=1, initial=0)) if system.q == 1 else _length(np.maximum(g, 0))

    with np.errstate(all="ignore"):  # fmin passes over the NaN of 0/0 and 0·∞
        conjugate = _conjugate(theta, p)
        value = np.maximum(F[:, 0] - system.floor, 0) + lambdas * F[:, 1]
        gaps = np.fmin(
            value, value - pull + conjugate + _support(steepness, lambdas, caps, system.q)
        )
        if system.q == 1:  # shrink θ until no slope exceeds λ
            shrink = np.fmin(lambdas / steepness, 1)
            conjugate *= shrink ** np.divide(p, p - 1)
            gaps = np.fmin(gaps, value - shrink * pull + conjugate)
    # Where large coefficients cancel, the loss itself is known only roughly.
    blur = EPSILON * _length(theta) * (np.abs(Y) @ system.lengths)
    return np.asarray(np.maximum(gaps, 0) + blur + EPSILON * (value + system.floor))


def _conjugate(theta: mf.Array, p: float) -> mf.Array:
    if p == 1:
        return np.zeros(len(theta))
    if p == 2:
        return np.asarray(np.vecdot(theta, theta) / 4)
    return np.asarray((p - 1) * ((np.abs(theta) / p) ** (p / (p - 1))).sum(axis=1))


def _support(steepness: mf.Array, lambdas: mf.Array, caps: mf.Array, q: float) -> mf.Array:
    """The most of g·v − λ·penalty(v) under the cap."""
    if q == 1:
        return np.where(steepness <= lambdas, 0, caps * (steepness - lambdas))
    radius = np.minimum(np.sqrt(caps), steepness / (2 * lambdas))
    return np.where(steepness == 0, 0, (steepness - lambdas * radius) * radius)


def _length(rows: mf.Array) -> mf.Array:
    return np.sqrt(np.vecdot(rows, rows))
