"""Where to end a front whose best fit does not exist, or is out of reach.

Separable classes are fitted ever better as the coefficients grow without end. A large matrix with
enough columns fits every row, at a cost far above that of all useful models. So λ falls step by
step from the null model until the fit saturates, or the best fit is reached.

A share of the null model's loss does not show that alone: a few huge counts or strong predictors
can make up nearly all of it, while the error on new rows still falls.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_regression.design import Design
from moframe_regression.matrices import Sparse
from moframe_regression.system import System

SATURATED = 1e-3  # of `_plain_loss`, as in glmnet
INTERPOLATING = 1e-2  # likewise; the last hundredth would take ten times as long as all the rest
STALLED = 1e-5  # of the loss: what a step gains once only unbounded coefficients are left to grow
MOST_STEPS = 90  # of half a decade of λ
PATIENCE = 3  # stalled steps

INTERPOLATES = "beyond it the models only interpolate the rows"
SEPARABLE = "some rows are separable, so beyond it their coefficients only grow"
FREELY_SEPARABLE = "an unpenalized column separates some rows, so its coefficient has no best value"


def may_saturate(system: System) -> bool:
    return _may_interpolate(system) or bool(_open_rows(system).any())


def saturation(
    design: Design, solve: Callable[[float], mf.Array | None]
) -> tuple[float, str] | None:
    """The last λ and what to say of it, or None if the best fit is in reach.

    `solve(λ)` gives x, or None if it fails.
    """
    system, open_rows = design.system, _open_rows(design.system)
    null_loss = system.null_loss
    top = system.largest_lambda(system.null_model)
    loss, fit, quiet = null_loss, system.fits(system.null_model[None])[0], 0
    freely = False
    plain_loss = _plain_loss(system)
    estimate = null_loss
    end: tuple[float, float] | None = None  # λ and the loss where the steps began to stall

    def ending(lam: float, loss: float, reason: str) -> tuple[float, str]:
        return lam, (
            f"The front ends at λ = {mf.readable(lam, 4)}, where the fit saturates with "
            f"{1 - loss / null_loss:.2%} of the null model's loss explained: {reason}."
        )

    def is_best(lam: float, fit: mf.Array, loss: float) -> bool:
        """If the fit is not stationary yet, one far smaller λ shows whether more is to come."""
        if not open_rows.any() or _is_stationary(system, fit):
            return True
        if freely or not probes or (x := solve(probes.pop() * lam)) is None:
            return False
        far = system.fits(design.to_system(x[None]))[0]
        stays = np.abs(far - fit).max() < 0.5 and loss - system.losses(far) <= STALLED * loss
        return bool(stays and _is_stationary(system, far))

    probes = [] if _may_interpolate(system) else [1e-6]
    for step in range(MOST_STEPS if top > 0 else 0):
        if (x := solve(lam := top * 0.1 ** ((step + 1) / 2))) is None:
            return lam, (
                f"The front is cut short at λ = {mf.readable(lam, 4)}, where the solver fails; "
                "better fits exist beyond it."
            )
        before, fit = fit, system.fits(design.to_system(x[None]))[0]
        last_loss = loss
        loss = float(system.losses(fit) + system.floor)
        freely = _separates_freely(system, fit, open_rows) if step == 0 else freely
        # In each step unbounded coefficients move some fit by log √10, and others ever less.
        moves = np.abs(fit - before)[open_rows].max(initial=0) > 0.5
        last_estimate = estimate
        estimate = _generalized_cross_validation(system, x, loss)
        learns = estimate < last_estimate
        if _may_interpolate(system) and loss <= INTERPOLATING * plain_loss and not learns:
            return ending(lam, loss, SEPARABLE if moves else INTERPOLATES)
        if moves and loss <= SATURATED * plain_loss and (open_rows.all() or _is_wide(system)):
            return ending(lam, loss, SEPARABLE)

        stalls = last_loss - loss <= STALLED * last_loss
        end = (end or (lam, loss)) if stalls else None
        quiet = quiet + 1 if stalls and moves else 0
        if end and (quiet == PATIENCE or (freely and _is_stationary(system, fit))):
            return ending(*end, FREELY_SEPARABLE if freely else SEPARABLE)
        if loss < 1e-9 * plain_loss or (stalls and not moves and is_best(lam, fit, loss)):
            break
    return None


def _plain_loss(system: System) -> float:
    """The null model's. A likelihood has a scale of its own: noise costs about ½ for each row."""
    if system.loss.link == "identity":
        return system.null_loss
    rows = len(system.target) if system.weights is None else float(system.weights.sum())
    return min(system.null_loss, rows)


def _generalized_cross_validation(system: System, x: mf.Array, loss: float) -> float:
    """An estimate of the loss on new rows (Craven and Wahba, Numerische Mathematik 31, 1979).

    It counts only while the model leaves half of the rows' freedom.
    """
    spent = np.count_nonzero(x) / len(system.target)
    return float(loss / (1 - spent) ** 2) if spent < 0.5 else np.inf


def _is_wide(system: System) -> bool:
    m, n = system.matrix.shape
    return n >= m


def _may_interpolate(system: System) -> bool:
    """At great cost, which the exact Lasso and Ridge paths of dense data do not have."""
    if not _is_wide(system) or (system.p == system.q == 2 and system.limits is None):
        return False
    is_large = isinstance(system.matrix, Sparse) and system.matrix.is_large
    return is_large or (system.q != 1 and system.matrix.shape[1] > 500)


def _open_rows(system: System) -> NDArray[np.bool_]:
    """Those whose loss falls without end in one direction, as that of a class or a count of 0."""
    if system.loss.is_attained or system.theta_range is None:
        return np.zeros(len(system.target), bool)
    return np.asarray((system.theta_range[0] == 0) | (system.theta_range[1] == 0))


def _separates_freely(system: System, fit: mf.Array, open_rows: NDArray[np.bool_]) -> bool:
    """Whether some mix of the unpenalized columns touches only rows that have no loss left."""
    ordinary = ~open_rows | (system.loss.value(fit, system.target) > 1e-8)
    if not ordinary.any():
        raise mf.InputError("The unpenalized columns alone separate the classes; penalize them.")
    span = system.free_span
    return bool(len(span) and np.linalg.matrix_rank(span[:, ordinary], 1e-8) < len(span))


def _is_stationary(system: System, fit: mf.Array) -> bool:
    """Whether no column can gain anything. One in small units may enter at a far lower λ."""
    thetas = system.thetas(fit)
    pulls = np.abs(system.matrix.correlate(thetas)) / np.maximum(system.lengths, system.noise)
    return bool(system.limits is None and pulls.max() <= 1e-7 * np.linalg.norm(thetas))
