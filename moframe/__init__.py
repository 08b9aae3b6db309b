"""Pareto fronts by scalarization, with solvers and problems as plugins.

The names below are the public interface, for users and for plugins alike.
"""

from moframe.errors import InputError, MoframeError, MoframeWarning, PluginError, unknown_name
from moframe.fronts.front import Front, load
from moframe.fronts.point import Point, Points
from moframe.inputs import Array, as_array, require_count, require_positive
from moframe.jit import compiled, compiled_in_order
from moframe.output import printable, spreadsheet_text, write_files
from moframe.problems.base import Kernel, Problem
from moframe.problems.functions import FunctionProblem
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.registry.hooks import hookimpl
from moframe.registry.lookup import get_problem, get_scalarization, get_solver
from moframe.scalarizations.base import Scalarization
from moframe.scalarizations.epsilon_constraint import EpsilonConstraint
from moframe.scalarizations.weighting import Weighting
from moframe.search.solve import solve
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status
from moframe.solvers.oracle import ConvexFunction, Oracle, Sample
from moframe.solvers.subgradient import Goal, Minimum, SubgradientSolver
from moframe.threads import single_threaded

__all__ = [
    "Array",
    "ConvexFunction",
    "EpsilonConstraint",
    "Front",
    "FunctionProblem",
    "Goal",
    "InputError",
    "Kernel",
    "Minimum",
    "MoframeError",
    "MoframeWarning",
    "Oracle",
    "PluginError",
    "Point",
    "Points",
    "Problem",
    "Sample",
    "Scalarization",
    "Session",
    "Solution",
    "Solutions",
    "Solver",
    "Status",
    "SubgradientSolver",
    "Subproblem",
    "Subproblems",
    "Weighting",
    "as_array",
    "compiled",
    "compiled_in_order",
    "get_problem",
    "get_scalarization",
    "get_solver",
    "hookimpl",
    "load",
    "printable",
    "require_count",
    "require_positive",
    "single_threaded",
    "solve",
    "spreadsheet_text",
    "unknown_name",
    "write_files",
]
