"""The minimizers of a quadratic objective plus λ times a linear one, from λ = ∞ down to 0.

They are linear in λ until a variable meets a limit or a price vanishes. One pivot then gives the
next piece. This is Markowitz's critical line algorithm, for any linear constraints. Where the
Hessian is singular or the active constraints are dependent, the pivot is an exchange of two, as in
the simplex method (Best, An Algorithm for the Solution of the Parametric Quadratic Programming
Problem, 1996).
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.quadratic.tableau import Tableau

ZERO = 1e-11  # a value or a price, in a program whose coefficients are about 1
SINGULAR = 1e-9  # a pivot, relative to the largest entry of its column
DRIFT = 1e-7  # an error of the outputs beyond which the path is not to be trusted
REFINEMENT_INTERVAL = 32  # pivots
PIVOTS_PER_INDEX = 50  # a path takes about one, so far more are a cycle
CONSTANT, LAMBDA, SHIFT = np.eye(3)


class Lost(ArithmeticError):
    """The path cannot be followed: it is unbounded, or rounding errors have taken over."""


def knots(tableau: Tableau, tick: Callable[[], None]) -> Iterator[tuple[float, mf.Array]]:
    """From a vertex that minimizes the linear objective: each λ with its solution.

    The first has λ = ∞, and its prices are those of the linear objective alone.
    """
    _break_ties(tableau, tick)
    start = tableau.solution(CONSTANT)[: tableau.n]
    yield np.inf, np.r_[start, tableau.solution(LAMBDA)[tableau.n :]]
    nothing = np.zeros(len(tableau.held), bool)
    for high, low in _pieces(tableau, LAMBDA, np.inf, nothing, tick):
        for level in (high, low) if high < np.inf else (low,):
            yield level, tableau.solution(CONSTANT + level * LAMBDA)


def _break_ties(tableau: Tableau, tick: Callable[[], None]) -> None:
    """Minimize the quadratic on the linear objective's optimal face.

    A shift of the costs makes the vertex optimal there, and is then taken back bit by bit.
    """
    outputs = tableau.outputs
    locked = tableau.held & (np.abs(outputs[:, 1]) > 10 * ZERO)
    inside = np.clip(np.linspace(1, 2, len(locked)), *tableau.ranges())
    inside += np.clip(-np.linspace(1, 2, len(locked)), *tableau.ranges())
    outputs[:, 2] = np.where(tableau.held & ~locked, inside - outputs[:, 0], 0)
    for _ in _pieces(tableau, SHIFT, 1.0, locked, tick):
        pass
    outputs[~locked, 1] = 0


def _pieces(
    tableau: Tableau,
    direction: mf.Array,
    level: float,
    locked: NDArray[np.bool_],
    tick: Callable[[], None],
) -> Iterator[tuple[float, float]]:
    """Lower a parameter to 0. Yields each interval of it in which the tableau is optimal."""
    for count in range(1, PIVOTS_PER_INDEX * len(locked) + 100):
        if count % REFINEMENT_INTERVAL == 0:
            tick()
            _refine(tableau)
        low, high = tableau.ranges()
        low[locked], high[locked] = -np.inf, np.inf
        finals, slopes = tableau.outputs[:, 0], tableau.outputs @ direction
        misses = np.clip(finals, low, high) - finals
        leaving = np.flatnonzero(np.abs(misses) > ZERO * (1 + np.abs(finals)))
        if len(leaving) == 0:
            _refine(tableau)
            yield level, 0.0
            return
        misses, inward = misses[leaving], slopes[leaving] * np.sign(misses[leaving])
        levels = np.abs(misses) / np.maximum(inward, 1e-150)
        if level < np.inf and (np.abs(misses) - level * inward).max() > 100 * DRIFT * (1 + level):
            raise Lost("an output is out of its range")
        levels = np.minimum(levels, level)
        first = np.where(levels >= levels.max() * (1 - 1e-13), inward, -np.inf).argmax()
        if levels[first] < level * (1 - 1e-13):
            yield level, levels[first]
            level = levels[first]
        _turn(tableau, leaving[first], np.sign(misses[first]), finals + level * slopes, low, high)
    raise Lost("the pivots cycle")


def _turn(
    tableau: Tableau, k: int, sign: float, now: mf.Array, low: mf.Array, high: mf.Array
) -> None:
    """Output k has come to the end of its range, so its input must now move, with this sign."""
    rates, end = sign * tableau.rates.columns(np.array([k]))[:, 0], low[k] if sign > 0 else high[k]
    negligible = SINGULAR * max(np.abs(rates).max(), 1e-3)
    if abs(rates[k]) > negligible:
        return tableau.pivot(np.array([k]), np.array([end]))
    # The input does not act on its own output. So it moves at once, until something stops it.
    ends, moving = np.where(rates > 0, high, low), np.abs(rates) > negligible
    speeds = np.where(moving, np.abs(rates), 1)
    room = np.maximum(np.where(rates > 0, high - now, now - low), 0)
    steps = np.where(moving, room / speeds, np.inf)
    longest = (steps + ZERO / speeds).min()
    limit = tableau.upper[k] if sign > 0 else tableau.lower[k]
    if tableau.held[k] and abs(limit - tableau.inputs[k]) < longest:
        return tableau.move(np.array([k]), np.array([limit]))
    if longest == np.inf:
        raise Lost("nothing stops a ray")
    # Of near ties the steadiest is taken, as in Harris's test.
    j = np.where(steps <= longest, speeds, 0).argmax()
    return tableau.pivot(np.array([k, j]), np.array([end, ends[j]]))


def _refine(tableau: Tableau) -> None:
    if tableau.refine() > DRIFT and tableau.refine() > ZERO:
        raise Lost("rounding errors have grown")
