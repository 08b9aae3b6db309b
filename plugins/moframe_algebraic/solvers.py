"""The solvers of algebraic models. Each keeps one model in its engine for a whole run."""

from abc import abstractmethod
from dataclasses import dataclass
from importlib.util import find_spec

import moframe as mf
from moframe_algebraic.problem import compiled_of, program_of
from moframe_algebraic.program import Program

LARGEST_TABLEAU = 4000  # it is dense, and a path costs the cube of its size


class AlgebraicSolver(mf.Solver):
    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        (answer,) = self.session(subproblem.problem)(mf.Subproblems.of([subproblem]))
        return answer if isinstance(answer, mf.Solution) else answer[0]

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        program = program_of(subproblem.problem)
        if program is None:
            return "it takes only algebraic models, such as those written in cvxpy"
        return self._refusal(program, subproblem)

    @abstractmethod
    def session(self, problem: mf.Problem) -> mf.Session: ...

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        return None


@dataclass(frozen=True)
class Highs(AlgebraicSolver):
    """HiGHS's simplex method and branch and bound, for linear models."""

    globally_optimal = takes_integers = True

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 12.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.integer.highs import HighsEngine
        from moframe_algebraic.integer.session import IntegerSession
        from moframe_algebraic.simplex import SimplexSession

        if problem.has_integers:
            return IntegerSession(problem, HighsEngine)
        return SimplexSession(problem)

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        return None if program.linear else "it takes only linear models"


@dataclass(frozen=True)
class Scip(AlgebraicSolver):
    """SCIP's branch and bound, for integer models with quadratic terms or norms."""

    globally_optimal = takes_integers = True

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 9.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.integer.scip import ScipEngine
        from moframe_algebraic.integer.session import IntegerSession

        return IntegerSession(problem, ScipEngine)

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        if not program.integers.any():
            return "it takes only models with integer variables"
        if others := {cone.kind for cone in program.cones.cones} - {"second-order"}:
            return f"it takes no {min(others)} cone"
        return None if find_spec("pyscipopt") else "it needs the extra moframe[scip]"


@dataclass(frozen=True)
class Clarabel(AlgebraicSolver):
    """Clarabel's interior-point method, for any continuous model."""

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 10.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.interior import InteriorSession

        return InteriorSession(compiled_of(problem))


@dataclass(frozen=True)
class ActiveSet(AlgebraicSolver):
    """A parametric active-set method, for a linear objective against a quadratic one."""

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 11.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.quadratic.session import path_session

        return path_session(problem)

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        from moframe_algebraic.quadratic.reduction import reduction_of

        if program.cones or len(program.C) != 2 or len(program.H) != 1:
            return (
                "it takes only a linear objective against a quadratic one, with linear constraints"
            )
        if len(subproblem.W) > 1:
            return "it takes only weighted sums and ε-constraints"
        if reduction_of(compiled_of(subproblem.problem)).size > LARGEST_TABLEAU:
            return f"it takes at most {LARGEST_TABLEAU:,} variables and constraints"
        return None
