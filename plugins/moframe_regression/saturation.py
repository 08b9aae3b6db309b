"""Where to end a front whose best fit does not exist, or is out of reach.

Separable classes are fitted ever better as the coefficients grow without end. A large sparse matrix
with enough columns fits every row, at a cost far above that of all useful models. So λ falls step
by step from the null model until the fit saturates, or the coefficients settle.
"""

from collections.abc import Callable

import numpy as np

import moframe as mf
from moframe_regression.system import System

SATURATED = 1e-3  # of the null model's loss, as in glmnet
STALLED = 1e-5  # of it: what a step gains once only unbounded coefficients are left to grow
SETTLED = 1e-5  # the penalty's relative growth in a step
STEP, DEPTH = 10**-0.5, 1e-9  # of λ: each step, and all of them once the fit has moved


def saturated_end(
    system: System, solve: Callable[[mf.Array], mf.Point]
) -> tuple[mf.Point, str] | None:
    """The end and what to say of it, or None if the best fit is in reach."""
    lam, null_loss = system.largest_lambda(system.null_model), system.null_loss
    before, stalled, least = np.array([null_loss, np.inf]), None, 1e-20 * lam
    while lam > least:
        point = solve(np.array([1, lam := lam * STEP]))
        gain, growth = before[0] - point.f[0], point.f[1] - before[1]
        if point.f[0] <= SATURATED * null_loss or not point.status.solved:
            stalled = point
            break
        if 0 <= growth <= SETTLED * point.f[1] and gain <= STALLED * null_loss:
            return None
        if gain < (null_loss - point.f[0]) / 2:
            least = max(least, DEPTH * lam)
        before, stalled = point.f, None if gain > STALLED * null_loss else stalled or point
    if stalled is None:
        return None
    why = (
        "beyond it the models only interpolate the rows"
        if system.loss.is_attained
        else "some rows are separable, so there is no best fit"
    )
    return stalled, (
        f"The front ends at λ = {mf.readable(stalled.weights[1], 4)}, where the fit saturates with "
        f"{1 - stalled.f[0] / null_loss:.1%} of the null model's loss explained: {why}."
    )
