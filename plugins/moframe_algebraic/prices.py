"""The Lagrange multipliers at a point of a front, from its own ε-constraint problem."""

import numpy as np

import moframe as mf
from moframe_algebraic.interior import InteriorPoint
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import FEASIBILITY, Program
from moframe_algebraic.simplex import Simplex


def multipliers(
    problem: mf.Problem, program: Program, x: mf.Array, objective: int
) -> tuple[mf.Array, mf.Array]:
    """Of the caps and the rows, where one objective is minimized with the others held at x.

    The caps give way a little, so that at a corner the prices are those of one of its edges.
    """
    compiled, weights = Compiled.of(program), np.arange(len(program.C)) == objective
    room = compiled.program.objective_tolerances(x / compiled.scales, FEASIBILITY)
    caps = np.where(weights, np.inf, program.objectives(x[None])[0] + room)
    method = Simplex(compiled, {}, {}) if program.linear else InteriorPoint(compiled, {})
    answer = method.solve(mf.Subproblem.weighted(problem, weights, caps))
    if answer.certificate is None:
        raise mf.MoframeError(f"The duals of this point were not found: {answer.message}.")
    prices, _, rows, _ = np.split(answer.certificate, np.cumsum([len(caps), program.n, program.m]))
    return prices, rows * compiled.row_factors
