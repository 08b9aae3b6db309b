"""Finite differences, with steps that fit the function's resolution and stay inside the bounds."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from moframe.problems.probing import Probed, least_steps, magnitudes
from moframe.problems.resolution import FINE, resolution_at
from moframe.support.inputs import Array

Evaluate: TypeAlias = Callable[[Array], Array]

STEPS = 2e-6 / 30.0 ** np.arange(8)  # for a subgradient, relative to each variable's size
BLOCK = 2**20  # numbers in the probes that are evaluated at a time


def smooth_jacobian(
    problem: Probed, evaluate: Evaluate, x: Array, values: Array, zoom: float
) -> Array:
    """Forward differences, or central ones over a longer step for a value that is noisy."""
    scales = problem.variable_scales
    resolution = resolution_at(problem, x, values, zoom)
    jacobian = np.zeros((len(values), len(x)))
    if not resolution.steps.all():
        wanted, least = FINE * zoom * scales, least_steps(x)
        if (least > 100 * wanted).any():  # over so long a step, a forward difference is too crude
            jacobian = _both_sides(problem, evaluate, x, values, wanted + least).mean(axis=0)
        else:
            jacobian = _forward(problem, evaluate, x, values, np.maximum(wanted, least))
        flat = np.asarray(~jacobian.any(axis=1))
        resolution = resolution_at(problem, x, values, zoom, flat)
    shares = 4.0 ** np.round(np.log(resolution.steps + 1e-300) / np.log(4)) * (resolution.steps > 0)
    for share in np.unique(shares[shares > 0]):  # rounded, so that like values share their probes
        wide = _both_sides(problem, evaluate, x, values, share * scales).mean(axis=0)
        jacobian = np.where((shares == share)[:, None] & np.isfinite(wide), wide, jacobian)
    return jacobian


def subgradients(problem: Probed, x: Array, columns: Iterable[int]) -> list[Array]:
    """Of some columns of a convex problem's `evaluate`. They share their probes."""
    known: dict[bytes, Array] = {}

    def evaluate(X: Array) -> Array:
        if (key := X.tobytes()) not in known:
            known[key] = problem.evaluate(X.copy())
        return known[key]

    unequal = problem.n_obj + problem.n_ieq_constr
    return [
        _subgradient(problem, evaluate, x, k) if k < unequal else _affine(problem, evaluate, k)
        for k in columns
    ]


def _affine(problem: Probed, evaluate: Evaluate, k: int) -> Array:
    """The gradient of an affine function is constant, and exact over a long step."""
    if (key := (_affine, k)) not in problem._learnt:
        start = problem.start
        values = evaluate(start[None])[0]
        steps = np.maximum(problem.variable_scales, np.abs(start)) / 4
        slope = _both_sides(problem, evaluate, start, values, steps)[:, k].mean(axis=0)
        change = np.abs(slope * steps).max()
        if 0 < change < abs(values[k]):  # the root is far away
            steps *= abs(values[k]) / change
            slope = _both_sides(problem, evaluate, start, values, steps)[:, k].mean(axis=0)
        problem._learnt[key] = slope
    return np.array(problem._learnt[key])


def _subgradient(problem: Probed, evaluate: Evaluate, x: Array, k: int) -> Array:
    """Central differences, over a step so short that the slopes on both sides nearly agree.

    Across a kink they never do, and their mean is no subgradient, so there x steps aside.
    """

    def sides(x: Array, steps: Array) -> Array:
        return _both_sides(problem, evaluate, x, evaluate(x[None])[0], steps)[:, k]

    values, size_of_x = evaluate(x[None])[0], magnitudes(problem, x)
    sizes, earlier = np.maximum(problem.variable_scales, size_of_x), np.inf
    flat = np.zeros(len(values), bool)
    for share in STEPS:
        if wide := resolution_at(problem, x, values, flat=flat).steps[k]:
            return np.asarray(sides(x, wide * problem.variable_scales).mean(axis=0))
        steps = np.maximum(share * sizes, 1e-9 * size_of_x + least_steps(x))
        left, right = slopes = sides(x, steps)
        if not (slopes.any() or flat[k]):
            flat[k] = True
            continue
        jump = np.max((right - left) * sizes)
        if not jump > 1e-4 * np.max(np.abs(left + right) * sizes):
            return np.asarray((left + right) / 2)
        lost = np.max(np.abs(slopes) * steps) < 1e-7 * abs(values[k])
        if earlier < np.inf and (lost or (steps > share * sizes).all()):
            if jump < earlier / 2:  # a bend, not a kink
                return np.asarray((left + right) / 2)
            break
        earlier = jump
    aside = np.random.default_rng(0).uniform(-100, 100, len(x))
    x = np.clip(x + aside * steps, problem.lower, problem.upper)
    return np.asarray(sides(x, steps).mean(axis=0))


def _forward(problem: Probed, evaluate: Evaluate, x: Array, values: Array, steps: Array) -> Array:
    """Backwards instead where a bound, or the end of the function's domain, is just ahead."""
    steps = np.where(x + steps > problem.upper, -steps, steps)
    jacobian = np.zeros((len(values), len(x)))
    lacking = np.flatnonzero(problem.lower < problem.upper)
    for side in (1, -1):
        jacobian[:, lacking] = axis_slopes(problem, evaluate, x, values, lacking, side * steps)
        lacking = np.flatnonzero(~np.isfinite(jacobian).all(axis=0))
    return jacobian


def _both_sides(
    problem: Probed, evaluate: Evaluate, x: Array, values: Array, steps: Array
) -> Array:
    """A backward and a forward Jacobian. Beyond a bound, a parabola stands in."""
    steps = np.minimum(steps, (problem.upper - problem.lower) / 4)
    moving, jacobians = x + steps != x, np.zeros((2, len(values), len(x)))
    inside = moving & np.array([x - steps >= problem.lower, x + steps <= problem.upper])
    for side, sign in enumerate((-1, 1)):
        axes = np.flatnonzero(inside[side])
        jacobians[side][:, axes] = axis_slopes(problem, evaluate, x, values, axes, sign * steps)
    for side, sign in enumerate((-1, 1)):
        axes = np.flatnonzero(moving & ~inside[side])
        farther = axis_slopes(problem, evaluate, x, values, axes, -2 * sign * steps)
        jacobians[side][:, axes] = 3 * jacobians[1 - side][:, axes] - 2 * farther
    return jacobians


def axis_slopes(
    problem: Probed,
    evaluate: Evaluate,
    x: Array,
    values: Array,
    axes: NDArray[np.intp],
    steps: Array,
) -> Array:
    """A column of difference quotients for each of the axes."""
    slopes, width = np.empty((len(values), len(axes))), 1 + BLOCK // len(x)
    for first in range(0, len(axes), width):
        part = axes[first : first + width]
        reached = np.clip(x[part] + steps[part], problem.lower[part], problem.upper[part])
        probes = np.tile(x, (len(part), 1))
        probes[np.arange(len(part)), part] = reached
        with np.errstate(all="ignore"):
            slopes[:, first : first + width] = (evaluate(probes) - values).T / (reached - x[part])
    return slopes
