"""The data of a regression, checked, and centred if there is an intercept."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf

EPSILON = float(np.finfo(float).eps)
LARGEST = 1e70  # fourth powers of the data must not overflow, nor underflow


class Design:
    """The residuals are `level + A @ β − b`. With an intercept, A and b are centred."""

    def __init__(self, A: ArrayLike, b: ArrayLike, intercept: bool, standardize: bool) -> None:
        A, b = mf.as_array(A, "A", ndim=2), mf.as_array(b, "b", ndim=1)
        if A.shape[0] == 0 or A.shape[1] == 0:
            raise mf.InputError(f"A has no {'rows' if len(A) == 0 else 'columns'}.")
        if len(A) != len(b):
            raise mf.InputError(f"A has {len(A)} rows, but b has {len(b)} values.")
        for name, sizes in {"A": np.abs(A).max(axis=0), "b": np.abs(b).max(keepdims=True)}.items():
            if len(extreme := sizes[(sizes > LARGEST) | ((sizes > 0) & (sizes < 1 / LARGEST))]):
                raise mf.InputError(
                    f"{name} has a column of size {extreme[0]:.0e}; "
                    f"rescale it to between {1 / LARGEST:g} and {LARGEST:g}."
                )

        self.intercept = intercept
        centred, means = _centre(A)
        self.norms: mf.Array = _first_positive(np.linalg.norm(A, axis=0), 1.0)
        """The length of each column as given, which sets its rounding error."""
        deviations = np.linalg.norm(centred, axis=0)
        self.scales = np.ones(A.shape[1])
        """The penalty is on `scales * β`."""
        if standardize:
            self.scales = _first_positive(deviations, self.norms) / np.sqrt(len(A))
        self.A, self.means = (centred, means) if intercept else (A.copy(), np.zeros_like(means))
        self.b, self.target_mean = _centre(b) if intercept else (b.copy(), np.zeros(()))

    @cached_property
    def spectrum(self) -> tuple[mf.Array, mf.Array, mf.Array]:
        """The SVD of A/norms, cut to its numerical rank. The columns' units do not affect it."""
        U, singular, Vt = np.linalg.svd(self.A / self.norms, full_matrices=False)
        kept = singular > 4 * EPSILON * max(singular[0], 1) * np.sqrt(max(*self.A.shape, 25))
        return U[:, kept], singular[kept], Vt[kept]

    def point(self, level: float, coefficients: mf.Array) -> mf.Array:
        """x in the user's units: the intercept, if there is one, and then the coefficients."""
        if not self.intercept:
            return coefficients
        return np.concatenate(
            [[level + self.target_mean - self.means @ coefficients], coefficients]
        )

    def split(self, X: mf.Array) -> tuple[mf.Array, mf.Array]:
        """The level and the coefficients of each row of X."""
        if not self.intercept:
            return np.zeros(len(X)), X
        return X[:, 0] - self.target_mean + X[:, 1:] @ self.means, X[:, 1:]


def _centre(values: mf.Array) -> tuple[mf.Array, mf.Array]:
    shifted = values - values[0]  # so that a constant column becomes exactly zero
    means = shifted.mean(axis=0)
    return shifted - means, values[0] + means


def _first_positive(values: mf.Array, otherwise: mf.Array | float) -> mf.Array:
    return np.where(values > 0, values, otherwise)
