"""A local model of every objective and constraint: a quadratic plus a cubic radial basis.

Several blends are fitted to the same designs, from nearly a pure quadratic to a smoothing one, each
to the values and to their logarithms. For each value the one that best predicts designs that are
left out is used. Those errors come with the inverse of the kernel matrix at no further cost (Rippa,
Advances in Computational Mathematics 11, 1999).
"""

from typing import NamedTuple

import numpy as np

import moframe as mf


class Blend(NamedTuple):
    cubic: float
    """The weight of the radial basis beside the quadratic."""
    ridge: float
    """The share of a value that may be noise."""


BLENDS = Blend(1e-6, 1e-11), Blend(0.3, 1e-10), Blend(0.0, 3e-2)
LINEAR = 100.0  # so that a plane costs the fit next to nothing
SEPARABLE = 4.0  # the squares of single variables are likelier than their products


class Model:
    """Of steps S from a centre, nearest first, which should be scaled to a length of about 1."""

    def __init__(self, S: mf.Array, values: mf.Array) -> None:
        self._S, self._squares = S, S * S
        self._norms = self._squares.sum(axis=1)
        count, width = values.shape
        self._low = values.min(axis=0)
        self._unit = (
            np.sort(values, axis=0)[count // 2] - self._low + 1e-9 * np.ptp(values, axis=0) + 1e-300
        )
        plain = (values - self._low) / self._unit
        targets = np.hstack([plain, np.log1p(plain)])

        polynomial, distances = self._kernels(S)
        cubes, nearness = (
            distances * distances * distances,
            1 / (self._norms + self._norms[count // 2] / 4 + 1e-300),
        )
        fits = np.empty((len(BLENDS), count, 2 * width))
        left_out = np.empty_like(fits)
        for b, (cubic, ridge) in enumerate(BLENDS):
            kernel = polynomial + cubic * cubes
            kernel.flat[:: count + 1] += ridge
            fits[b], diagonal = _solved(kernel, targets)
            left_out[b] = targets - fits[b] / diagonal[:, None]
        left_out[..., width:] = np.expm1(np.minimum(left_out[..., width:], 50))
        errors = nearness @ np.log1p(np.abs(left_out - np.hstack([plain, plain])))
        errors = np.fmin(errors, np.inf).reshape(-1, width)  # NaN is the worst
        blends, warped = np.divmod(errors.argmin(axis=0), 2)
        self._warped = warped == 1
        weights = fits[blends, :, warped * width + np.arange(width)].T
        self._weights = np.where(errors.min(axis=0) < np.inf, weights, 0)
        self._radial = self._weights * np.array([blend.cubic for blend in BLENDS])[blends]

    def predict(self, S: mf.Array) -> tuple[mf.Array, mf.Array]:
        """The values at each step, and its distance from each fitted design."""
        polynomial, distances = self._kernels(S)
        cubes = distances * distances * distances
        return self._unwarped(polynomial @ self._weights + cubes @ self._radial), distances

    def linearize(self, s: mf.Array) -> tuple[mf.Array, mf.Array]:
        """The values at one step, and their Jacobian."""
        offsets, products = s - self._S, self._S @ s
        lengths = np.sqrt(np.vecdot(offsets, offsets))
        plain = LINEAR + products * (LINEAR + products) + SEPARABLE * (self._squares @ (s * s))
        values = self._unwarped(plain @ self._weights + lengths**3 @ self._radial)
        slopes = (LINEAR + 2 * products)[:, None] * self._S + self._squares * (2 * SEPARABLE * s)
        raw = self._weights.T @ slopes + (self._radial.T * (3 * lengths)) @ offsets
        return values, self._rates(values)[:, None] * raw

    def derivatives(self, count: int) -> tuple[mf.Array, mf.Array]:
        """The gradients and Hessians of the first values, at the centre."""
        S, weights, radial = self._S, self._weights[:, :count].T, 3 * self._radial[:, :count].T
        lengths = np.sqrt(self._norms) + 1e-300
        H = ((2 * weights + radial / lengths)[:, None] * S.T) @ S
        diagonal = 2 * SEPARABLE * weights @ self._squares + (radial @ lengths)[:, None]
        H += diagonal[:, None] * np.eye(S.shape[1])
        values, jacobian = self.linearize(np.zeros(S.shape[1]))
        rates, slopes = self._rates(values)[:count, None, None], jacobian[:count]
        bends = self._warped[:count, None, None] * slopes[:, None] * slopes[..., None] / rates
        return slopes, rates * H + bends

    def _unwarped(self, raw: mf.Array) -> mf.Array:
        shares = np.where(self._warped, np.expm1(np.minimum(raw, 50)), raw)
        return np.asarray(self._low + self._unit * shares)

    def _rates(self, values: mf.Array) -> mf.Array:
        """Of each value with what was fitted in its place."""
        return np.asarray(self._unit + self._warped * (values - self._low))

    def _kernels(self, S: mf.Array) -> tuple[mf.Array, mf.Array]:
        products, squares = S @ self._S.T, S * S
        polynomial = (
            LINEAR + products * (LINEAR + products) + SEPARABLE * (squares @ self._squares.T)
        )
        distances = squares.sum(axis=1)[:, None] + self._norms - 2 * products
        return polynomial, np.sqrt(np.maximum(distances, 0))


def _solved(kernel: mf.Array, targets: mf.Array) -> tuple[mf.Array, mf.Array]:
    """The weights, and the inverse's diagonal. Cholesky's way is far faster, where it works."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    factor, indefinite = dpotrf(kernel.T, lower=True)
    if indefinite:
        try:
            inverse = np.asarray(np.linalg.inv(kernel))
        except np.linalg.LinAlgError:  # a far design's terms have rounded the ridge away
            inverse = np.full_like(kernel, np.nan)  # so another blend is used
        return inverse @ targets, inverse.diagonal()
    root = dtrtri(factor, lower=True, overwrite_c=True)[0]
    return root.T @ (root @ targets), np.vecdot(root.T, root.T)


class Patchwork:
    """Where some calls have skipped outputs: a Model for the values that the same designs have."""

    def __init__(self, S: mf.Array, values: mf.Array) -> None:
        self._S, self._width = S, values.shape[1]
        patterns, kinds = np.unique(np.isfinite(values).T, axis=0, return_inverse=True)
        self._parts = []
        for kind, rows in enumerate(patterns):
            columns = np.flatnonzero(kinds.ravel() == kind)
            if rows.sum() > 1:
                self._parts.append((columns, Model(S[rows], values[rows][:, columns])))
            else:  # nothing is known of their slopes
                level = np.tile(values[rows][:, columns].sum(axis=0), (len(S), 1))
                self._parts.append((columns, Model(S, level)))

    def predict(self, S: mf.Array) -> tuple[mf.Array, mf.Array]:
        values = np.empty((len(S), self._width))
        for columns, model in self._parts:
            values[:, columns] = model.predict(S)[0]
        return values, np.linalg.norm(S[:, None] - self._S, axis=2)

    def linearize(self, s: mf.Array) -> tuple[mf.Array, mf.Array]:
        values, jacobian = np.empty(self._width), np.empty((self._width, len(s)))
        for columns, model in self._parts:
            values[columns], jacobian[columns] = model.linearize(s)
        return values, jacobian

    def derivatives(self, count: int) -> tuple[mf.Array, mf.Array]:
        n = self._S.shape[1]
        slopes, hessians = np.empty((count, n)), np.empty((count, n, n))
        for columns, model in self._parts:
            if len(first := columns[columns < count]):
                slopes[first], hessians[first] = model.derivatives(len(first))
        return slopes, hessians


def model_of(S: mf.Array, values: mf.Array) -> Model | Patchwork:
    return Model(S, values) if np.isfinite(values).all() else Patchwork(S, values)
