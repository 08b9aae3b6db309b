"""The solver `cvxpy`."""

from dataclasses import dataclass

import moframe as mf
from moframe_cvxpy.problem import CvxpyProblem


@dataclass(frozen=True)
class Cvxpy(mf.Solver):
    """Clarabel's interior-point method, for problems written in cvxpy."""

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        written = isinstance(subproblem.problem, CvxpyProblem)
        return None if written else "it takes only problems written in cvxpy"

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 10.0

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        assert isinstance(subproblem.problem, CvxpyProblem)
        return subproblem.problem.minimize(subproblem)
