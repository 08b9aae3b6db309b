"""Zooming in on an answer.

A first solve knows only the scales at the problem's start, which may be the middle of a huge box.
Its tolerances can then be wider than the whole front. So the answer is judged by the sizes found
there, and if those are far smaller, the solve is repeated in a smaller frame around it.
"""

from typing import NamedTuple

import numpy as np

from moframe.problems.probing import least_steps, magnitudes
from moframe.problems.resolution import known_noise
from moframe.problems.subproblem import Subproblem
from moframe.support.inputs import Array

OVERSIZED = 1e-2  # a frame or a unit that should shrink by more than this is replaced
DEEPEST = 1e-15  # the least zoom


class Frame(NamedTuple):
    centre: Array
    zoom: float
    """The share of the problem's variable scales that the frame spans."""
    unit: float
    """What the tolerance on the value is relative to."""


def closer(subproblem: Subproblem, frame: Frame, x: Array) -> Frame | None:
    """A frame around x, if `frame` was too coarse for what is there."""
    problem, n_obj = subproblem.problem, subproblem.problem.n_obj
    values, slopes = problem.evaluate(x[None])[0], np.abs(problem.jacobian(x.copy()))
    lengths = frame.zoom * problem.variable_scales
    weights = subproblem.W.max(axis=0)
    sizes = np.abs(values[:n_obj]) if subproblem.ranges is None else subproblem.ranges
    size = float(weights @ sizes)
    change = float(np.linalg.norm(weights @ slopes[:n_obj] * lengths))
    shrink = min(max(100 * size / change, 1e-6), 1.0) if change > 0 else 1.0

    limits = np.concatenate([subproblem.caps, np.zeros(problem.n_values - n_obj)])
    excess = values - limits
    excess[n_obj + problem.n_ieq_constr :] = np.abs(excess[n_obj + problem.n_ieq_constr :])
    size_of_x = magnitudes(problem, x)
    forgiven = slopes @ (1e-10 * size_of_x + least_steps(x) / 100) + known_noise(problem, values)
    forgiven += 1e-11 * np.abs(values)
    if subproblem.ranges is not None:
        forgiven[:n_obj] += 1e-9 * subproblem.ranges
    if (excess > forgiven).any():  # a constraint was loosened by too much
        shrink = min(shrink, 1e-3)

    resolved = frame.zoom <= DEEPEST or (lengths <= 1e-9 * size_of_x + least_steps(x)).all()
    if not problem.has_subgradients:  # finite differences see nothing much finer than x itself
        resolved = frame.zoom < 1e-10 or (lengths <= 100 * size_of_x).any()
        shrink = max(shrink, 1e-2 * OVERSIZED)
    if resolved or (shrink > OVERSIZED and not 0 < size < OVERSIZED * frame.unit):
        return None
    return Frame(x, frame.zoom * shrink, min(size, frame.unit))
