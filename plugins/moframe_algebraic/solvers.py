"""The solvers of algebraic models. Each keeps one model in its engine for a whole run."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from math import inf
from typing import Any, ClassVar

import moframe as mf
from moframe_algebraic.nonlinear.problem import NonlinearProblem
from moframe_algebraic.problem import compiled_of, program_of
from moframe_algebraic.program import Program
from moframe_algebraic.running import ContinuousSession

LARGEST_TABLEAU = 4000  # it is dense, and a path costs the cube of its size
LARGE = 3000  # rows: with fewer, the simplex method is never far behind
OUR_OPTIONS = {
    "time_limit": "time_limit",
    "limits/time": "time_limit",
    "mip_rel_gap": "gap",
    "mip_abs_gap": "gap",
    "limits/gap": "gap",
    "limits/absgap": "gap",
    "TimeLimit": "time_limit",
    "MIPGap": "gap",
    "MIPGapAbs": "gap",
    "Cutoff": "within",
    "BestObjStop": "within",
    "BestBdStop": "within",
    "objective_bound": "within",
    "objective_target": "within",
}
"""The engines' options that would mean something else in each subproblem, and those of `solve`."""
GATED = {"misc/allowstrongdualreds": False, "misc/allowweakdualreds": False}
"""For SCIP, whose dual reductions lose optima behind indicators on unbounded variables."""


class AlgebraicSolver(mf.Solver):
    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        (answer,) = self.session(subproblem.problem)(mf.Subproblems.of([subproblem]))
        return answer if isinstance(answer, mf.Solution) else answer[0]

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        program = program_of(subproblem.problem)
        if program is None:
            return "it takes only linear, quadratic and conic models, such as those of cvxpy"
        if program.integers.any() and not self.takes_integers:
            return "it takes no indicators or special ordered sets"
        return self._refusal(program, subproblem)

    @abstractmethod
    def session(self, problem: mf.Problem) -> mf.Session: ...

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        return None


@dataclass(frozen=True)
class EngineSolver(AlgebraicSolver):
    """One that stands on another library."""

    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The engine's own, by its own names."""
    _module: ClassVar[str]
    """It has the engine's `refusal_of_option`."""

    def __post_init__(self) -> None:
        if not isinstance(self.options, Mapping):
            raise mf.InputError(f"options must be a dictionary, and not {self.options!r}.")
        for name, value in self.options.items():
            if name in OUR_OPTIONS:
                raise mf.InputError(f"Give {OUR_OPTIONS[name]}= to solve, in place of {name}.")
            try:
                engine = import_module(f"moframe_algebraic.{self._module}")
            except ImportError as error:
                raise mf.InputError(f"This solver needs the package {error.name}.") from None
            if reason := engine.refusal_of_option(str(name), value):
                raise mf.InputError(f"{type(self).__name__} refuses the option {name!r}: {reason}.")


@dataclass(frozen=True)
class Highs(EngineSolver):
    """HiGHS's simplex method and branch and bound, for linear models."""

    globally_optimal = takes_integers = True
    _module = "highs_model"

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 12.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.integer.highs import HighsEngine
        from moframe_algebraic.integer.session import IntegerSession
        from moframe_algebraic.simplex import Simplex

        if compiled_of(problem).program.integers.any():
            return IntegerSession(problem, partial(HighsEngine, options=self.options))
        return ContinuousSession(problem, partial(Simplex, compiled_of(problem), self.options, {}))

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        if program.gates:
            return "it takes indicators and special ordered sets only on bounded variables"
        return None if program.linear else "it takes only linear models"


@dataclass(frozen=True)
class LargeLinear(AlgebraicSolver):
    """HiGHS's simplex or Clarabel's interior-point method, whichever suits a large linear model."""

    globally_optimal = True

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 13.0 if compiled_of(subproblem.problem).program.m >= LARGE else 8.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.large_linear import LargeLinearSession

        return LargeLinearSession(problem)

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        return None if program.linear else "it takes only linear models"


@dataclass(frozen=True)
class Scip(EngineSolver):
    """SCIP's branch and bound, for nonlinear models, and integer ones with squares or norms."""

    globally_optimal = takes_integers = True
    _module = "integer.scip"

    def refusal(self, subproblem: mf.Subproblem) -> str | None:
        is_nonlinear = isinstance(subproblem.problem, NonlinearProblem)
        if not is_nonlinear and (reason := super().refusal(subproblem)):
            return reason
        return None if find_spec("pyscipopt") else "it needs the extra moframe[scip]"

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 9.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.integer.scip import ScipEngine
        from moframe_algebraic.integer.session import IntegerSession
        from moframe_algebraic.nonlinear.spatial import SpatialSession

        if isinstance(problem, NonlinearProblem):
            return SpatialSession(problem, self.options)
        own = GATED if compiled_of(problem).program.gates else {}
        return IntegerSession(problem, partial(ScipEngine, options={**own, **self.options}))

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        if not program.integers.any():
            return "it takes only models with integer variables"
        if others := {cone.kind for cone in program.cones.cones} - {"second-order"}:
            return f"it takes no {min(others)} cone"
        return None


@dataclass(frozen=True)
class Gurobi(EngineSolver):
    """Gurobi, for linear models, and for integer ones with quadratic terms or norms."""

    globally_optimal = takes_integers = True
    _module = "gurobi"

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return -inf  # its licence may be for small models only, or be paid by the hour

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.gurobi import GurobiEngine, GurobiSimplex
        from moframe_algebraic.integer.session import IntegerSession

        if (compiled := compiled_of(problem)).program.integers.any():
            return IntegerSession(problem, partial(GurobiEngine, options=self.options))
        return ContinuousSession(problem, partial(GurobiSimplex, compiled, self.options))

    def _refusal(self, program: Program, subproblem: mf.Subproblem) -> str | None:
        if not (program.linear or program.integers.any()):
            return "it takes a continuous model only if that is linear"
        if others := {cone.kind for cone in program.cones.cones} - {"second-order"}:
            return f"it takes no {min(others)} cone"
        return None if find_spec("gurobipy") else "it needs the extra moframe[gurobi]"


@dataclass(frozen=True)
class Clarabel(EngineSolver):
    """Clarabel's interior-point method, for any continuous model."""

    _module = "interior"

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 10.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.interior import InteriorPoint

        return ContinuousSession(
            problem, partial(InteriorPoint, compiled_of(problem), self.options)
        )


@dataclass(frozen=True)
class ActiveSet(AlgebraicSolver):
    """A parametric active-set method, for a linear objective against a quadratic one."""

    def suitability(self, subproblem: mf.Subproblem) -> float:
        return 11.0

    def session(self, problem: mf.Problem) -> mf.Session:
        from moframe_algebraic.quadratic.path import path_session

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
