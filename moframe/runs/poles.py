"""An objective that grows without limit towards a bound, as 1/x does at 0, has no end point.

By such a front's ranges all the rest of it would be one point. So it is cut off where it gains
under TRADE_OFF of what it loses.
"""

from collections.abc import Sequence

import numpy as np

from moframe.evaluation.binding import recall
from moframe.fronts.dominance import TRADE_OFF
from moframe.fronts.point import Point
from moframe.problems.base import Problem
from moframe.support.inputs import Array

STRETCH = 1e5  # of an objective along the front, over its usual scale, from which a pole is sought


def near_pole(problem: Problem, x: Array, stretch: float) -> bool:
    """Whether an end of great stretch leans on a bound at which the problem is undefined."""
    if not stretch > STRETCH:
        return False
    for bound in (problem.lower, problem.upper):
        x = np.where(np.abs(x - bound) < 1e-3 * problem.variable_scales, bound, x)
    with np.errstate(all="ignore"):
        return not np.isfinite(recall(problem, x[None])).all()


def before_pole(problem: Problem, ends: Sequence[Point], i: int, stretch: float) -> bool:
    """Whether end i of a convex front leans on the edge of the other objective's domain.

    Just beyond the end that objective could only be higher still, were it defined there.
    """
    if not (problem.convex and stretch > STRETCH):
        return False
    beyond = ends[i].x + (ends[i].x - ends[1 - i].x) / STRETCH
    with np.errstate(all="ignore"):
        value = recall(problem, np.clip(beyond, problem.lower, problem.upper)[None])[0, 1 - i]
    return not ends[i].f[1 - i] / 2 < value < np.inf


def remark_on_pole(problem: Problem, objective: int) -> str:
    return (
        f"{problem.objective_names[objective]} grows without limit towards one end, so the "
        f"front is cut off where it gains under {TRADE_OFF:g} of what it loses."
    )
