"""Where to end a front whose best fit does not exist, or is out of reach.

Separable classes are fitted ever better as the coefficients grow without end. A large sparse matrix
with enough columns fits every row, at a cost far above that of all useful models. So λ falls step
by step from the null model until the fit saturates, or the coefficients settle.
"""

from collections.abc import Callable

import numpy as np

import moframe as mf
from moframe_regression.design import Design
from moframe_regression.system import System

SATURATED = 1e-3  # of the null model's loss, as in glmnet
INTERPOLATING = 1e-2  # likewise; the last hundredth would take ten times as long as all the rest
STALLED = 1e-5  # of it: what a step gains once only unbounded coefficients are left to grow
STEP, MOST_STEPS = 10**-0.5, 90  # of λ
PATIENCE = 3  # such steps


def saturated_end(
    design: Design, solve: Callable[[mf.Array], mf.Point]
) -> tuple[mf.Point, str] | None:
    """The end and what to say of it, or None if the best fit is in reach."""
    system = design.system
    null_loss, lam = system.null_loss, system.largest_lambda(system.null_model)
    enough = (INTERPOLATING if system.loss.is_attained else SATURATED) * null_loss
    loss, fit, end, quiet = null_loss, system.fits(system.null_model[None]), None, 0
    for _ in range(MOST_STEPS if lam > 0 else 0):
        point = solve(np.array([1, lam := lam * STEP]))
        if point.f[0] <= enough or not point.status.solved:
            end = point
            break
        moved = np.abs(fit - (fit := system.fits(design.to_system(point.x[None])))).max()
        stalls, loss = loss - point.f[0] <= STALLED * null_loss, point.f[0]
        end = (end or point) if stalls else None
        # In each step unbounded coefficients move some fit by log(1/STEP), and others ever less.
        quiet = quiet + 1 if stalls and moved > 0.5 and not system.loss.is_attained else 0
        if quiet == PATIENCE:
            break
        if stalls and (system.loss.is_attained or _is_stationary(system, fit[0])):
            return None
    else:
        return None
    assert end is not None
    why = (
        "beyond it the models only interpolate the rows"
        if system.loss.is_attained
        else "some rows are separable, so there is no best fit"
    )
    return end, (
        f"The front ends at λ = {mf.readable(end.weights[1], 4)}, where the fit saturates with "
        f"{1 - end.f[0] / null_loss:.2%} of the null model's loss explained: {why}."
    )


def _is_stationary(system: System, fit: mf.Array) -> bool:
    """Whether no column can gain anything. One in small units may enter at a far lower λ."""
    thetas = system.thetas(fit)
    pulls = np.abs(system.matrix.correlate(thetas)) / np.maximum(system.lengths, system.noise)
    return bool(system.limits is None and pulls.max() <= 1e-7 * np.linalg.norm(thetas))
