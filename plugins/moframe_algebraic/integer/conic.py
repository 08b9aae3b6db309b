"""An engine of quadratic and conic integer programs, whose relaxations Clarabel solves."""

from dataclasses import replace

import numpy as np

import moframe as mf
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.integer.presolve import with_gates
from moframe_algebraic.interior import InteriorPoint
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import Box, Program

FAR = 1e5  # a limit, in a scaled program
EXACT = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
"""For Clarabel, whose errors must not pass for differences between points."""


class ConicEngine(Engine):
    accuracy = 1e-6
    _gated: "ConicEngine | None" = None
    """The engine for the program with gates in place of its huge Ms."""

    def cancel(self) -> None:
        super().cancel()
        if self._gated:
            self._gated.cancel()

    def resume(self) -> None:
        super().resume()
        self._gated = None

    def _solve_box(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        """These engines have indicator constraints, and lose designs to a huge M."""
        program, n = self.program, self.program.n
        is_open = not (subproblem.capped or program.gates)
        if is_open and self.relaxation(subproblem, box).status == mf.Status.UNBOUNDED:
            return Outcome(mf.Status.UNBOUNDED)  # SCIP would branch without end
        if self._gated is None and (gated := with_gates(program)) is not program:
            self._gated = type(self)(gated, self.options)
        if self._gated is None:
            return self.branch_and_bound(subproblem, box, incumbent)
        gated = self._gated.program
        box = np.r_[box[0], gated.lower[n:]], np.r_[box[1], gated.upper[n:]]
        if incumbent is not None:
            rows = gated.A[:, :n] @ incumbent
            excess = rows - np.clip(rows, gated.row_lower, gated.row_upper)
            incumbent = np.r_[incumbent, np.maximum(-gated.A[:, n:].T @ excess, 0)]
        outcome = self._gated.branch_and_bound(subproblem, box, incumbent)
        return outcome if outcome.z is None else outcome._replace(z=outcome.z[:n])

    def relaxation(self, subproblem: mf.Subproblem, box: Box) -> Outcome:
        """An interior-point method loses its accuracy to far limits, so it first goes without."""
        program = self.program.relaxed_within(box)
        near = replace(
            program,
            lower=np.where(program.lower < -FAR, -np.inf, program.lower),
            upper=np.where(program.upper > FAR, np.inf, program.upper),
            row_lower=np.where(program.row_lower < -FAR, -np.inf, program.row_lower),
            row_upper=np.where(program.row_upper > FAR, np.inf, program.row_upper),
        )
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
