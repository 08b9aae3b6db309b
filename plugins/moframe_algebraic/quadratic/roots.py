"""Square roots of a Hessian, by which a quadratic objective becomes a sum of squares."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

NEGLIGIBLE = 1e-13  # an eigenvalue of the correlation matrix, relative to the largest
ROUNDED = 1e-8  # the same, below 0, as in a covariance matrix that was saved with eight digits
REPAIRED = 1e-4  # the same, as with five digits: the nearest semidefinite matrix stands for it
LARGEST_REPAIR = 5000  # variables, since it takes a dense eigendecomposition


class Root(NamedTuple):
    L: Any
    """LᵀL = H."""
    inverse: Any
    """L·inverse = I."""


def root_of(H: Any) -> Root:
    n, diagonal = H.shape[0], H.diagonal()
    labels = connected_components(H, directed=False)[1]
    linked = np.bincount(labels)[labels] > 1
    alone = np.flatnonzero(~linked & (diagonal > 0))
    coupled = np.flatnonzero(linked & (diagonal > 0))
    sizes = np.sqrt(diagonal[coupled])
    squares, axes = np.linalg.eigh(H[coupled][:, coupled].toarray() / np.outer(sizes, sizes))
    kept = squares > NEGLIGIBLE * squares.max(initial=0)
    identity = sparse.eye_array(n, format="csr")

    def power(p: float) -> Any:
        dense = sparse.csr_array((axes[:, kept] * squares[kept] ** p).T * sizes ** (2 * p))
        plain = sparse.diags_array(diagonal[alone] ** p) @ identity[alone]
        return sparse.vstack([plain, dense @ identity[coupled]], format="csr")

    return Root(power(0.5), power(-0.5).T.tocsr())


def separable_root(H: Any) -> Any:
    """An L with LᵀL = H, of which as much as can be is a square of a single variable.

    Where a variable can be switched off, its own square has the far tighter perspective relaxation
    (Frangioni and Gentile, Mathematical Programming 106, 2006).
    """
    used = np.flatnonzero(H.diagonal() > 0)
    root = root_of(H)
    if root.L.shape[0] < len(used) or H.count_nonzero() == len(used):
        return root.L
    # Of each variable's square, the part that the others cannot explain.
    own = 1 / root.inverse.multiply(root.inverse).sum(axis=1)[used]
    own *= 0.999 * np.linalg.eigvalsh(H[used][:, used].toarray() / np.sqrt(np.outer(own, own)))[0]
    spread = sparse.eye_array(H.shape[0], format="csr")[used]
    singles = sparse.diags_array(np.sqrt(np.maximum(own, 0))) @ spread
    return sparse.vstack([singles, root_of((H - singles.T @ singles).tocsr()).L], format="csr")


def is_semidefinite(H: Any) -> bool:
    """Of a dense or sparse matrix, by pivots that have the signs of its eigenvalues."""
    diagonal = H.diagonal()
    if (diagonal < 0).any() or abs(H[diagonal == 0]).sum():
        return False
    shift = np.where(diagonal > 0, ROUNDED * len(diagonal) * diagonal, 1)
    try:
        if isinstance(H, np.ndarray):
            shifted = H.copy()
            shifted[np.diag_indices(len(H))] += shift
            return bool(dpotrf(shifted.T, lower=True, clean=False, overwrite_a=True)[1] == 0)
        shifted = (H + sparse.diags_array(shift)).tocsc()
        factors = splu(shifted, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError:
        return False
    return bool((factors.U.diagonal() > 0).all())


def nearest_semidefinite(H: Any) -> tuple[Any | None, float | None]:
    """That matrix if only rounding parts H from it, and H's least eigenvalue if it is in reach."""
    used = np.unique(H.indices)
    if len(used) > LARGEST_REPAIR:
        return None, None
    block = H[used][:, used].toarray()
    least = float(np.linalg.eigvalsh(block)[0])
    if (block.diagonal() <= 0).any():
        return None, least
    sizes = np.sqrt(block.diagonal())
    squares, axes = np.linalg.eigh(block / np.outer(sizes, sizes))
    if squares[0] < -REPAIRED * squares[-1]:
        return None, least
    squares[squares < -2 * squares[0]] = 0  # rounding moves an eigenvalue of 0 either way
    root = sizes[:, None] * axes * np.sqrt(squares)
    spread = sparse.eye_array(H.shape[0], format="csr")[used]
    return (spread.T @ sparse.csr_array(root @ root.T) @ spread).tocsr(), least
