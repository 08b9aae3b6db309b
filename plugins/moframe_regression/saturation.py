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
STEP, MOST_STEPS = 10**-0.5, 90  # of λ
PATIENCE = 3  # stalled steps

INTERPOLATES = "beyond it the models only interpolate the rows"
SEPARABLE = "some rows are separable, so beyond it their coefficients only grow"
FREELY_SEPARABLE = "an unpenalized column separates some rows, so its coefficient has no best value"


def may_saturate(system: System) -> bool:
    return _may_interpolate(system) or bool(_open_rows(system).any())


def saturated_end(
    design: Design, solve: Callable[[mf.Array], mf.Point]
) -> tuple[mf.Point, str] | None:
    """The end and what to say of it, or None if the best fit is in reach."""
    system, open_rows = design.system, _open_rows(design.system)
    null_loss, lam = system.null_loss, system.largest_lambda(system.null_model)
    loss, fit, end, quiet = null_loss, system.fits(system.null_model[None])[0], None, 0
    freely, plain_loss, estimate = False, _plain_loss(system), null_loss
    for step in range(MOST_STEPS if lam > 0 else 0):
        point = solve(np.array([1, lam := lam * STEP]))
        if not point.status.solved:
            return point, (
                f"The front is cut short at λ = {mf.readable(lam, 4)}, where the solver fails; "
                "better fits exist beyond it."
            )
        before, fit = fit, system.fits(design.to_system(point.x[None]))[0]
        freely = _separates_freely(system, fit, open_rows) if step == 0 else freely
        # In each step unbounded coefficients move some fit by log(1/STEP), and others ever less.
        moves = np.abs(fit - before)[open_rows].max(initial=0) > 0.5
        earlier, estimate = estimate, _generalized_cross_validation(system, point)
        learns = estimate < earlier
        if _may_interpolate(system) and point.f[0] <= INTERPOLATING * plain_loss and not learns:
            return point, _remark(point, null_loss, SEPARABLE if moves else INTERPOLATES)
        if moves and point.f[0] <= SATURATED * plain_loss and (open_rows.all() or _is_wide(system)):
            return point, _remark(point, null_loss, SEPARABLE)

        stalls, loss = loss - point.f[0] <= STALLED * loss, point.f[0]
        end, quiet = (end or point) if stalls else None, quiet + 1 if stalls and moves else 0
        if end and (quiet == PATIENCE or (freely and _is_stationary(system, fit))):
            return end, _remark(end, null_loss, FREELY_SEPARABLE if freely else SEPARABLE)
        settles = not moves and (not open_rows.any() or _is_stationary(system, fit))
        if (stalls and settles) or loss < 1e-9 * plain_loss:
            break
    return None


def _remark(end: mf.Point, null_loss: float, reason: str) -> str:
    return (
        f"The front ends at λ = {mf.readable(end.weights[1], 4)}, where the fit saturates with "
        f"{1 - end.f[0] / null_loss:.2%} of the null model's loss explained: {reason}."
    )


def _plain_loss(system: System) -> float:
    """The null model's. A likelihood has a scale of its own: noise costs about ½ for each row."""
    if system.loss.link == "identity":
        return system.null_loss
    rows = len(system.target) if system.weights is None else float(system.weights.sum())
    return min(system.null_loss, rows)


def _generalized_cross_validation(system: System, point: mf.Point) -> float:
    """An estimate of the loss on new rows (Craven and Wahba, Numerische Mathematik 31, 1979).

    It counts only while the model leaves half of the rows' freedom.
    """
    spent = np.count_nonzero(point.x) / len(system.target)
    return float(point.f[0] / (1 - spent) ** 2) if spent < 0.5 else np.inf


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
