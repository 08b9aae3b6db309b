"""Weighted sums and ε-constraints, answered from the path without a solve."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import moframe as mf
from moframe_algebraic.interior import InteriorPoint
from moframe_algebraic.outcomes import no_answer
from moframe_algebraic.problem import compiled_of
from moframe_algebraic.quadratic.path import Path, path_of
from moframe_algebraic.threads import ContinuousSession

ROUNDING = 1e-12  # of an objective's size, by which a cap at its minimum may be missed


def path_session(problem: mf.Problem) -> mf.Session:
    """Without a path, the interior-point method answers, or says what is wrong with the model."""
    if (path := path_of(problem)) is None:
        return ContinuousSession(problem, partial(InteriorPoint, compiled_of(problem), {}))
    sizes = np.abs(path.objectives(np.array([0.0, path.last]))).max(axis=0)

    def answers(batch: mf.Subproblems) -> Iterator[mf.Solution]:
        return (_answer(path, subproblem, ROUNDING * sizes) for subproblem in batch)

    return answers


def _answer(path: Path, subproblem: mf.Subproblem, slack: mf.Array) -> mf.Solution:
    weights, caps = subproblem.W[0], subproblem.caps
    place, priced = path.place_for(weights), int(weights.argmin())

    def broken() -> list[int]:
        return list(np.flatnonzero(path.objectives(np.array([place]))[0] > caps + slack))

    for priced in broken()[:1] if subproblem.capped else ():
        place = path.place_at(priced, caps[priced])
        if broken():
            return no_answer(subproblem, mf.Status.INFEASIBLE, "")
    own = path.weights(np.array([place]))[0, 1 - priced]  # 0 where a cap has an infinite price
    return path.solutions(np.array([place]), np.array([weights[1 - priced] / own if own else 0]))[0]
