"""Which limits and bounds a design is on.

A design is on a limit if it would reach it when its continuous variables move by the share `ACTIVE`
of their sizes. That is the rule of the feasibility tolerance, but much wider, since a
search stops just short of a limit. Nothing is evaluated: the slopes are those towards known designs
nearby, and one that is too small only leaves a limit unmarked. A model that gives its own
tolerances is solved to them, so they serve as they are.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from moframe.evaluation.history import History
from moframe.fronts.point import Points, named_marks
from moframe.fronts.records import Labels
from moframe.problems.base import Problem
from moframe.problems.tolerances import ACTIVE, FEASIBILITY, exceeds
from moframe.support.inputs import Array

NEAREST = 1e-3  # of a variable's size; nearer, noise or a step would pass for a slope
FARTHEST = 2.0
MOST_NUMBERS = 2 * 10**7  # that are looked at for one front


def marked_in_run(
    points: Points, rows: NDArray[np.intp], problem: Problem, history: History
) -> Points:
    """With `active` set in some rows."""
    columns = slice(problem.n_obj, problem.n_obj + problem.n_ieq_constr)
    X, slack = points.x[rows], -points.constraints[rows, : problem.n_ieq_constr]
    if slack.size == 0:
        return points
    names = [column.output for column in problem.constraint_columns]
    active = ~exceeds(slack, problem._limit_levels[: problem.n_ieq_constr])
    if len(doubtful := np.flatnonzero(~active.all(axis=1))):
        own = [problem.tolerances(x) for x in X[doubtful]]
        if own[0] is not None:
            reach = np.nan_to_num(np.array(own)[:, columns], posinf=0)
        else:
            Y, values = history.since(0, probes=True)
            # Beyond a limit there may be a penalty, though not in a convex problem.
            others = np.where(
                (values[:, columns] <= 0) | problem.convex, -values[:, columns], np.nan
            )
            widths = np.where(problem.integers, 0, problem.upper - problem.lower)
            reach = _reach(X[doubtful], slack[doubtful], Y, others, widths)
        active[doubtful] |= slack[doubtful] <= reach
    return _marked(points, rows, names, active)


def marked_by_itself(points: Points, rows: NDArray[np.intp], labels: Labels) -> Points:
    """For a file that does not say. It has only its own designs, so a limit's size counts too."""
    low, high = labels.sides
    X, values = points.x[rows], points.constraints[rows]
    slack = np.minimum(values - low, high - values)
    slack[:, (low == high) | np.isinf(labels.sides).all(axis=0)] = np.nan
    if slack.size == 0:
        return points
    levels, widths = np.where(values - low < high - values, low, high), _widths(labels)
    reach = _reach(X, slack, X, slack, widths)
    if widths.any():
        reach = np.maximum(reach, ACTIVE * np.minimum(np.abs(levels), high - low))
    active = (slack <= reach) | (~exceeds(slack, levels) & ~np.isnan(slack))
    return _marked(points, rows, labels.output_names, active)


def on_bounds(X: Array, labels: Labels) -> NDArray[np.bool_]:
    """A bound of 0 has no size, so there only what is lost beside the rest of the design counts.

    The rest counts up to 1, as it may be in other units: a share of 0.4 is not 0 beside a billion.
    """
    if labels.bounds is None:
        return np.zeros(X.shape, bool)
    bounds, widths = labels.bounds[:, None], _widths(labels)
    reach = ACTIVE * np.minimum(np.nan_to_num(np.abs(bounds), posinf=0), widths)
    lost = FEASIBILITY * np.minimum(np.abs(X).max(axis=1, keepdims=True).clip(max=1), widths)
    return np.asarray((np.abs(X - bounds) <= np.where(bounds == 0, lost, reach)).any(axis=0))


def _widths(labels: Labels) -> Array:
    """How far each variable can move by degrees."""
    widths = np.full(len(labels.variable_names), np.inf)
    if labels.bounds is not None:
        widths = labels.bounds[1] - labels.bounds[0]
    return widths if labels.whole is None else np.where(labels.whole, 0, widths)


def _reach(X: Array, slack: Array, Y: Array, others: Array, widths: Array) -> Array:
    """How much of its slack each design may lose, judged by the `others` at the designs Y."""
    step = 1 + len(X) * (Y.size + others.size) // MOST_NUMBERS
    Y, others, reach = Y[::step], others[::step], np.zeros(slack.shape)
    for i, x in enumerate(X):
        # A variable that passes through 0 has the size that it has next to it on the front.
        sizes = np.minimum(np.abs(X[max(i - 1, 0) : i + 2]).max(axis=0), widths)
        with np.errstate(all="ignore"):
            distances = np.fmax.reduce(np.abs(Y - x) / sizes, axis=1, initial=NEAREST)
            near = distances <= FARTHEST
            slopes = np.abs(others[near] - slack[i]) / distances[near, None]
        reach[i] = ACTIVE * slopes.max(axis=0, initial=0, where=np.isfinite(slopes))
    return reach


def _marked(
    points: Points, rows: NDArray[np.intp], names: Sequence[str], active: NDArray[np.bool_]
) -> Points:
    marks = points.active.copy()
    marks[rows] = named_marks(active, names)
    return replace(points, active=marks)
