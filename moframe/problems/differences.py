"""Gradients of constraints by finite differences, never evaluated outside the bounds."""

from collections.abc import Callable
from functools import cache

import numpy as np

from moframe.inputs import Array
from moframe.problems.base import Problem


def affine_gradient(
    function: Callable[[Array], float], problem: Problem
) -> Callable[[Array], Array]:
    """The gradient of an affine function is constant, and exact over a long step."""

    @cache
    def gradient() -> Array:
        slope = _slopes(function, problem, problem.start, step=0.25).mean(axis=0)
        change = np.abs(slope * problem.variable_scales).max()
        if 0 < change < (value := abs(function(problem.start.copy()))):  # the root is far away
            slope = _slopes(function, problem, problem.start, step=value / change).mean(axis=0)
        return np.asarray(slope)

    return lambda _: gradient()


def convex_subgradient(
    function: Callable[[Array], float], problem: Problem
) -> Callable[[Array], Array]:
    """Central differences; across a kink they are no subgradient, so there x steps aside."""
    aside = np.random.default_rng(0).uniform(-3e-7, 3e-7, problem.n_var)

    def subgradient(x: Array) -> Array:
        scales = problem.variable_scales
        for step in (2e-6, 5e-8):  # a sharp bend looks like a kink until the step is short enough
            left, right = _slopes(function, problem, x, step)
            if np.max((right - left) * scales) <= 1e-4 * np.max(np.abs(right + left) * scales):
                return np.asarray((left + right) / 2)
        x = np.clip(x + aside * _sizes(problem, x), problem.lower, problem.upper)
        return np.asarray(_slopes(function, problem, x, step=3e-9).mean(axis=0))

    return subgradient


def _sizes(problem: Problem, x: Array) -> Array:
    return np.maximum(problem.variable_scales, np.abs(x))


def _slopes(function: Callable[[Array], float], problem: Problem, x: Array, step: float) -> Array:
    """Backward and forward slopes as two rows. Near a bound, the other side stands in."""
    steps = step * _sizes(problem, x)
    steps = np.minimum(steps, (problem.upper - problem.lower) / 2)
    backward = np.where(x - steps >= problem.lower, x - steps, x + steps)
    forward = np.where(x + steps <= problem.upper, x + steps, x - steps)
    centre = function(x.copy())
    slopes = np.zeros((2, len(x)))
    for side, moved in enumerate((backward, forward)):
        for j in np.flatnonzero(moved != x):
            probe = x.copy()
            probe[j] = moved[j]
            slopes[side, j] = np.asarray(function(probe) - centre).item() / (moved[j] - x[j])
    return slopes
