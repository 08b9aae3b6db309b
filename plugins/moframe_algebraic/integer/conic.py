"""An engine of quadratic and conic integer programs, whose relaxations Clarabel solves."""

from dataclasses import replace

import numpy as np

import moframe as mf
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.interior import InteriorPoint
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import Box, Program

FAR = 1e5  # a limit, in a scaled program
EXACT = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
"""For Clarabel, whose errors must not pass for differences between points."""


class ConicEngine(Engine):
    accuracy = 1e-6

    def relaxation(self, subproblem: mf.Subproblem, box: Box) -> Outcome:
        """An interior-point method loses its accuracy to far limits, so it first goes without."""
        program = self.program.relaxed_within(box)
        lower, row_lower = (
            np.where(b < -FAR, -np.inf, b) for b in (program.lower, program.row_lower)
        )
        upper, row_upper = (
            np.where(b > FAR, np.inf, b) for b in (program.upper, program.row_upper)
        )
        near = replace(program, lower=lower, upper=upper, row_lower=row_lower, row_upper=row_upper)
        answer = _interior_point(near, subproblem)
        holds = answer.x is not None and program.admits(answer.x)
        if not (holds or answer.status == mf.Status.INFEASIBLE or near.digest == program.digest):
            answer = _interior_point(program, subproblem)
        if answer.x is None:
            return Outcome(answer.status, message=answer.message)
        weights = None if answer.certificate is None else answer.certificate[: len(program.C)]
        return Outcome(answer.status, answer.x, self.value(subproblem, answer.x), weights=weights)


def _interior_point(program: Program, subproblem: mf.Subproblem) -> mf.Solution:
    unscaled = Compiled(program, np.arange(program.n), np.ones(program.n))
    return InteriorPoint(unscaled, EXACT).solve(subproblem)
