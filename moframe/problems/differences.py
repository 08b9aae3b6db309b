"""Subgradients of a convex problem by finite differences, never evaluated outside the bounds."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from moframe.support.inputs import Array

if TYPE_CHECKING:
    from moframe.problems.base import Problem

Function: TypeAlias = Callable[[Array], Array]

STEPS = 2e-6 / 30.0 ** np.arange(8)  # relative to each variable's size


def differenced(problem: Problem) -> list[Function]:
    """A gradient function for each column of `evaluate`."""
    unequal = problem.n_obj + problem.n_ieq_constr
    return [
        (convex_subgradient if k < unequal else affine_gradient)(
            partial(_column, problem, k), problem
        )
        for k in range(problem.n_values)
    ]


def _column(problem: Problem, k: int, x: Array) -> Array:
    return problem.evaluate(x[None].copy())[0, k : k + 1]


def affine_gradient(function: Function, problem: Problem) -> Function:
    """The gradient of an affine function is constant, and exact over a long step."""

    @cache
    def gradient() -> Array:
        start = problem.start
        steps = np.maximum(problem.variable_scales, np.abs(start)) / 4
        slope = _slopes(function, problem, start, steps).mean(axis=0)
        change = np.abs(slope * steps).max()
        if 0 < change < (value := abs(function(start).item())):  # the root is far away
            slope = _slopes(function, problem, start, steps * value / change).mean(axis=0)
        return np.asarray(slope)

    return lambda _: gradient()


def convex_subgradient(function: Function, problem: Problem) -> Function:
    """Central differences, over a step so short that the slopes on both sides nearly agree.

    Across a kink they never do, and their mean is no subgradient, so there x steps aside.
    """
    aside = np.random.default_rng(0).uniform(-100, 100, problem.n_var)

    def subgradient(x: Array) -> Array:
        sizes, earlier = np.maximum(problem.variable_scales, np.abs(x)), np.inf
        for share in STEPS:
            steps = np.maximum(share * sizes, 1e-9 * np.abs(x))
            left, right = slopes = _slopes(function, problem, x, steps)
            jump = np.max((right - left) * sizes)
            if not jump > 1e-4 * np.max(np.abs(left + right) * sizes):
                return np.asarray((left + right) / 2)
            lost = np.max(np.abs(slopes) * steps) < 1e-7 * np.abs(function(x))
            if earlier < np.inf and (lost or (steps > share * sizes).all()):
                if jump < earlier / 2:  # a bend, not a kink
                    return np.asarray((left + right) / 2)
                break
            earlier = jump
        x = np.clip(x + aside * steps, problem.lower, problem.upper)
        return np.asarray(_slopes(function, problem, x, steps).mean(axis=0))

    return subgradient


def _slopes(function: Function, problem: Problem, x: Array, steps: Array) -> Array:
    """Backward and forward slopes as two rows. Beyond a bound, a parabola stands in."""
    steps = np.minimum(steps, (problem.upper - problem.lower) / 4)
    centre = function(x)

    def slope(j: int, step: float) -> float:
        probe = x.copy()
        probe[j] += step
        return float((function(probe) - centre).item() / (probe[j] - x[j]))

    slopes = np.zeros((2, len(x)))
    for j in np.flatnonzero(x + steps != x).tolist():
        for side, step in enumerate((-steps[j], steps[j])):
            inside = problem.lower[j] <= x[j] + step <= problem.upper[j]
            slopes[side, j] = (
                slope(j, step) if inside else 3 * slope(j, -step) - 2 * slope(j, -2 * step)
            )
    return slopes
