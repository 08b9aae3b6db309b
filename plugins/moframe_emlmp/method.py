"""Running the ellipsoid loop: compiled or interpreted, and on a larger ball if need be."""

from dataclasses import replace
from typing import Any

import numpy as np

import moframe as mf
from moframe_emlmp.ellipsoid import BEST, CONVERGED, RUNNING, UNDEFINED, iterate

GROWTH, MOST_GROWTH = 32.0, 1e18
SLICE = 4096  # iterations between returns to Python, where Ctrl-C is heard

_compiled_iterate: Any = mf.compiled(iterate)


def descend(oracle: mf.Oracle, goal: mf.Goal, max_iterations: int) -> mf.Minimum:
    """Minimize over the unit ball. If it is only a guess, grow it while its edge is in the way."""
    used, grown, growth = 0, 1.0, GROWTH
    while True:
        result, distance = _minimize_in_ball(oracle, goal, max_iterations - used)
        used += result.iterations
        result = replace(result, iterations=used)
        if result.status is mf.Status.FAILED and distance > 0 and used < max_iterations:
            # A centre left the function's domain. Go on in a ball that stops short of it.
            oracle, grown, growth = oracle.at(result.x, growth=distance / 2), 1.0, 2.0
            continue
        if oracle.enclosed or distance < 0.9 or not result.status.solved:
            return result
        gain = oracle.first.values[: oracle.n_rows].max() - result.value
        if grown > 1 and gain <= goal.tolerance(result.value):
            return result  # a valley of minimizers runs out of the ball
        if grown > MOST_GROWTH:
            return replace(
                result,
                status=mf.Status.UNBOUNDED,
                message="the value keeps falling as x grows without end",
            )
        oracle, grown = oracle.at(result.x, growth=growth), grown * growth


def _minimize_in_ball(
    oracle: mf.Oracle, goal: mf.Goal, max_iterations: int
) -> tuple[mf.Minimum, float]:
    """The minimum, and its distance from the first centre, or from an undefined last one."""
    function, data, counted = oracle.kernel
    loop = iterate
    if pointer := oracle.pointer:
        loop, function = _compiled_iterate, pointer

    frame = oracle.origin, oracle.basis, oracle.lower, oracle.upper
    pieces = oracle.mix, oracle.offset, oracle.n_rows
    u, best_u, B = np.zeros(oracle.n), np.zeros(oracle.n), np.eye(oracle.n)
    scalars = np.array([1.0, oracle.first.values[: oracle.n_rows].max()])

    k, outcome = 0, RUNNING
    while outcome == RUNNING and k < max_iterations:
        first, last = k, int(min(k + SLICE, max_iterations, k + max(oracle.budget.remaining, 1)))
        k, outcome = loop(
            function, data, frame, pieces, oracle.walls, goal.absolute, goal.relative,
            u, B, scalars, best_u, k, last,
        )  # fmt: skip
        oracle.budget.spend(0 if counted else k - first)

    status, message = {
        RUNNING: (mf.Status.LIMIT, ""),
        UNDEFINED: (
            mf.Status.FAILED,
            "a value or subgradient is NaN or infinite within the bounds",
        ),
        CONVERGED: (mf.Status.CONVERGED, ""),
    }[outcome]
    undefined = outcome == UNDEFINED
    minimum = mf.Minimum(oracle.point(best_u), float(scalars[BEST]), status, k + undefined, message)
    return minimum, float(np.linalg.norm(best_u - u if undefined else best_u))
