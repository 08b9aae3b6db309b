"""When two values are the same, and when a limit holds.

Tolerances are relative, so units change nothing. Objectives are compared on the scale of the
front. A limit's tolerance comes from that limit and that design, and other designs can only narrow
it: a penalty of 1e14 elsewhere says nothing of the rounding here.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.problems.probing import magnitudes
from moframe.support.inputs import EPSILON, Array

ROUNDING = 32 * EPSILON
"""The share of itself by which a short sum may be off, as 0.1 + 0.2 is."""
LONG_SUM = 1e-13
"""The share of its level by which an equality may be off, where no probe can be afforded."""
FEASIBILITY = 1e-9
"""The share of itself by which x, or a bound on an objective, may be off."""
ACTIVE = 1e-4
"""A design is on a limit that it would reach if x moved by this share of itself."""
OPTIMALITY = 1e-8
"""The gap that counts as optimal, relative to the weighted objectives' sizes or ranges."""
RESOLUTION = 1e-7
"""Points closer than this share of the ranges in every objective are one point."""
TIE = 1e-9
"""Answers closer than this share of the range in the objective that they minimize are tied."""
TRADE_OFF = 1e-4
"""A point that gains less than this for each unit that it loses may be an unbroken tie."""
NEAR_TIE = 1e-6
"""It is one if another point is also as good to within this share of the ranges."""
SAME = 1e-9
"""The share of its size by which another processor may round an output otherwise."""
JUMP = 1e3
"""A step of so many times the extent of all lower values sets a penalty apart."""

BLOCK = 2**20  # numbers in the probes that are evaluated at a time


def resolution_of(problem: Problem, ranges: Array) -> Array:
    """The least difference that counts in each objective: its step, where it moves in steps."""
    steps = problem.objective_steps
    return np.where(steps > 0, steps, RESOLUTION * ranges)


def optimal_gaps(problem: Problem, weights: Array, F: Array, ranges: Array | None) -> Array:
    """The largest gaps that are `optimal`. Beyond a hundred ranges, a size is only an offset."""
    sizes = np.abs(F)
    if ranges is not None:
        sizes = np.minimum(np.maximum(sizes, ranges), 100 * ranges)
    return np.asarray(OPTIMALITY * np.vecdot(weights, np.fmax(sizes, problem.value_sizes)))


def loosened(caps: Array, ranges: Array | None) -> Array:
    """A subproblem's caps, with what a solver's answer may exceed them by."""
    sizes = np.abs(caps)
    if ranges is not None:
        sizes = np.minimum(sizes, 100 * ranges) + 10 * ranges
    return np.asarray(caps + FEASIBILITY * sizes + 4 * EPSILON * np.abs(caps))


def blurred(problem: Problem, ranges: Array) -> NDArray[np.bool_]:
    """Whether each objective is known to move by less than the least difference that counts."""
    grains = problem.objective_grains
    return np.asarray((grains > 0) & (grains < resolution_of(problem, ranges)))


def exceeds(
    excess: Array, limits: Array | float, usual: Callable[[], Array] | None = None
) -> NDArray[np.bool_]:
    """Whether values that are this far beyond their limits are so by more than rounding.

    A limit of 0 has no size to go by. But what is left of a sum that cancels, as 0.1 + 0.2 − 0.3
    does, is a few units in the last place of its terms. So it is at most five binary digits long,
    and far below every other value of its column: the `usual` ones, or else those of these rows.
    """
    beyond = excess > ROUNDING * np.abs(limits)
    doubtful = beyond & (excess < FEASIBILITY) & (limits == 0)
    if doubtful.any():
        others = np.abs(known if usual and len(known := usual()) else excess)
        is_value = np.isfinite(others) & ~_may_be_residue(others)
        least = others.min(axis=0, initial=np.inf, where=is_value)
        beyond &= ~(doubtful & _may_be_residue(excess) & (1e6 * excess < least) & (least < np.inf))
    return np.asarray(beyond)


def usual_values(problem: Problem, columns: slice) -> Array:
    """Of the first designs. Only the largest, if a continuous variable can bring them near 0."""
    values = np.abs(problem._first_values()[:, columns])
    if problem.integers.all() or len(values) == 0:
        return values
    largest = values.max(axis=0, initial=0, where=np.isfinite(values), keepdims=True)
    return np.where(_may_be_residue(largest), 1, largest)  # a repair may leave nothing but residues


def below_first_jump(values: Array) -> Array:
    """In ascending order. A penalty may cover most of a box, so no quantile would tell it."""
    values = np.sort(values)
    extents = (values - values[0])[:-1]
    jumps = (np.diff(values) / JUMP > extents) & (extents > 0) & (np.arange(len(extents)) >= 3)
    return values[: jumps.argmax() + 1] if jumps.any() else values


def _may_be_residue(values: Array) -> NDArray[np.bool_]:
    mantissas = np.frexp(np.nan_to_num(values))[0]
    return np.asarray((np.abs(values) < FEASIBILITY) & (mantissas * 32 % 1 == 0))


def violations(problem: Problem, values: Array) -> Array:
    """By how much each constraint is broken, or 0 if it holds but for rounding."""
    excess = values[..., problem.n_obj :].copy()
    excess[..., problem.n_ieq_constr :] = np.abs(excess[..., problem.n_ieq_constr :])
    if (excess > 0).any():
        usual = partial(usual_values, problem, slice(problem.n_obj, None))
        excess[~exceeds(excess, problem._limit_levels, usual) & np.isfinite(excess)] = 0
    return np.asarray(np.maximum(excess, 0))


def breaks_inequality(problem: Problem, values: Array) -> NDArray[np.bool_]:
    """Whether one that has a value is broken. The other values may be NaN."""
    return np.asarray((violations(problem, values)[..., : problem.n_ieq_constr] > 0).any(axis=-1))


def strictly_feasible(problem: Problem, X: Array, values: Array) -> NDArray[np.bool_]:
    """With nothing forgiven but rounding."""
    met = np.isfinite(values).all(axis=1) & ~violations(problem, values).any(axis=1)
    return np.asarray(met & problem.are_designs(X))


def precision(problem: Problem, X: Array) -> Array:
    """By how much each variable may be off."""
    relative = FEASIBILITY * magnitudes(problem, X) + 4 * EPSILON * np.abs(X)
    return np.asarray(relative + 1e-14 * problem.variable_scales)


def sensitivity(
    problem: Problem, evaluate: Callable[[Array], Array], x: Array, values: Array, needed: Array
) -> Array:
    """How much each value changes when the continuous variables move by their precision.

    That takes evaluations for each variable. One move of all at once shows a part of it, and most
    often that part is all that is `needed`. `evaluate` may give NaN for what it cannot afford.
    """
    axes = np.flatnonzero(~problem.integers & (problem.lower < problem.upper))
    if len(axes) == 0:
        return np.zeros(len(values))
    steps = precision(problem, x)
    steps = np.where(x + steps <= problem.upper, steps, -steps)

    def changes(moves: Array) -> Array:
        """The lesser change over two steps in a row, as only one can cross a penalty's edge."""
        first, second = (
            evaluate(np.clip(x + count * moves, problem.lower, problem.upper)) for count in (1, 2)
        )
        at_bound = (np.clip(x + 2 * moves, problem.lower, problem.upper) != x + 2 * moves).any(1)
        with np.errstate(all="ignore"):
            further = np.where(at_bound[:, None], np.nan, np.abs(second - first))
            lesser = np.where(np.isnan(first), 0, np.fmin(np.abs(first - values), further))
        return np.asarray(np.nan_to_num(lesser, posinf=0).sum(axis=0))

    together = np.zeros((1, len(x)))
    together[0, axes] = steps[axes] * (0.6 + 0.4 * np.cos(2 * axes))  # unequal, lest they cancel
    if ((part := changes(together)) >= needed).all():
        return part
    equalities = slice(len(values) - problem.n_eq_constr, None)
    levels = np.append(np.zeros(problem.n_obj), problem._limit_levels)
    part[equalities] = np.maximum(part, LONG_SUM * np.abs(levels))[equalities]
    total = np.zeros(len(values))
    for block in np.array_split(axes, 1 + len(axes) * len(x) // BLOCK):
        moves = np.zeros((len(block), len(x)))
        moves[np.arange(len(block)), block] = steps[block]
        total += changes(moves)
    return np.maximum(total, part)
