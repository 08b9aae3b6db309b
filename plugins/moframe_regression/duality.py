"""Lower bounds by duality on loss + λ·penalty under a cap.

For any θ with a value for each row, and g = Aᵀθ, the minimum is at least

    θ·b − loss*(θ) − max over allowed v of (g·v − λ·penalty(v)),

where loss* is the conjugate. The bound is tight where θ is the slope of the loss at a minimizer.
"""

import numpy as np

import moframe as mf
from moframe_regression.system import System


def lower_bounds(
    system: System, lambdas: mf.Array, caps: mf.Array, Y: mf.Array, sizes: mf.Array,
    thetas: mf.Array | None,
) -> mf.Array:  # fmt: skip
    """A row (1, price, least) for each: loss + price·penalty is never below `least`.

    `sizes` is how long the fit would be if none of its terms cancelled.
    """
    if thetas is None or thetas.shape != (len(Y), len(system.target)):
        thetas = _slopes(system, Y)
    elif not (given := np.isfinite(thetas[:, :1])).all():
        thetas = np.where(given, thetas, _slopes(system, Y))
    if len(system.free):  # an unpenalized column allows no slope at all
        thetas = thetas - thetas @ system.free_span.T @ system.free_span
    if system.p == 1:
        thetas = thetas / np.maximum(np.abs(thetas).max(axis=1, keepdims=True), 1)
    rows = map(
        np.ascontiguousarray, (thetas, system.matrix.correlate(thetas), sizes, lambdas, caps)
    )
    columns = system.scales, system.lengths, system.noise
    return _planes(system.target, system.floor, system.p, system.q, *columns, *rows)


def _slopes(system: System, Y: mf.Array) -> mf.Array:
    r, p = system.residuals(Y), system.p
    return 2 * r if p == 2 else p * np.sign(r) * np.abs(r) ** (p - 1)


@mf.compiled
def _planes(
    b: mf.Array, floor: float, p: float, q: float,
    scales: mf.Array, lengths: mf.Array, noise: mf.Array,
    thetas: mf.Array, G: mf.Array, sizes: mf.Array, lambdas: mf.Array, caps: mf.Array,
) -> mf.Array:  # fmt: skip
    # A slope within the rounding of its column counts as zero. Otherwise nothing could be proved
    # at λ = 0, or for a column 1e16 times the size of another.
    slack, inverse_scales, planes = 0.0, np.empty(len(scales)), np.empty((len(G), 3))
    for value in b:
        slack += value**2 if p == 2 else abs(value) ** (2 * p - 2)
    slack = 32 * mf.EPSILON * p * np.sqrt(slack)
    for j in range(len(scales)):
        inverse_scales[j] = 1 / scales[j] if scales[j] > 0 and lengths[j] > noise[j] else 0.0

    for k in range(len(G)):
        lam, theta = lambdas[k], thetas[k]
        pull = squares = conjugate = 0.0
        for i in range(len(b)):
            pull, squares = pull + theta[i] * b[i], squares + theta[i] ** 2
        if p == 2:
            conjugate = squares / 4
        elif p > 1:
            for value in theta:
                conjugate += (p - 1) * (abs(value) / p) ** (p / (p - 1))

        steepness = 0.0  # the norm of g that is dual to the penalty's
        for j in range(len(scales)):
            slope = (abs(G[k, j]) - slack * lengths[j]) * inverse_scales[j]
            if q == 2:
                steepness += slope**2 if slope > 0 else 0.0
            elif slope > steepness:
                steepness = slope

        # Raise λ by a price on the cap until it meets the slopes, or shrink θ until they meet λ.
        price, least = lam, pull - conjugate
        if q == 2 and steepness > 0:
            price = max(lam, np.sqrt(steepness) / np.sqrt(caps[k]) / 2) if caps[k] > 0 else lam
            least -= steepness / (4 * price)
        elif q == 1 and steepness > lam:
            shrink = lam / steepness
            shrunk = shrink * pull - (shrink ** (p / (p - 1)) * conjugate if p > 1 else 0.0)
            if least - caps[k] * (steepness - lam) > shrunk:
                price = steepness
            else:
                least = shrunk
        if not least - (caps[k] * (price - lam) if price > lam else 0.0) > 0:
            price, least = lam, 0.0
        # Where large coefficients cancel, the loss itself is known only roughly.
        blur = mf.EPSILON * (2 * (least + floor) + np.sqrt(squares) * sizes[k])
        planes[k, 0], planes[k, 1], planes[k, 2] = (
            1.0,
            price,
            least + floor - (blur if blur > 0 else 0.0),
        )
    return planes
