"""Pareto fronts by scalarization, with solvers and problems as plugins.

The names below are the public interface, for users and for plugins alike.
"""

from moframe.errors import InputError, MoframeError, MoframeWarning, PluginError, unknown_name
from moframe.fronts.front import Front, load
from moframe.fronts.indicators import epsilon_indicator, hypervolume, igd_plus
from moframe.fronts.point import Point, Points
from moframe.problems.base import Kernel, Problem
from moframe.problems.functions import FunctionProblem
from moframe.problems.meter import remaining, spend
from moframe.problems.pymoo_bridge import as_problem, pymoo_outputs, to_pymoo
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.registry.hooks import hookimpl
from moframe.registry.lookup import get_problem, get_scalarization, get_solver
from moframe.scalarizations.base import Scalarization, lattice
from moframe.scalarizations.chebyshev import Chebyshev
from moframe.scalarizations.epsilon_constraint import AugmentedEpsilonConstraint, EpsilonConstraint
from moframe.scalarizations.weighting import Weighting
from moframe.search.solve import solve
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status
from moframe.solvers.oracle import ConvexFunction, Oracle, Sample
from moframe.solvers.population import Population, PopulationSolver, Task
from moframe.solvers.smooth import SmoothForm
from moframe.solvers.subgradient import Goal, Minimum, SubgradientSolver
from moframe.studies.definition import Case, Method
from moframe.studies.study import Study, load_study
from moframe.support.formats import reading, require_format
from moframe.support.inputs import EPSILON, Array, as_array, require_count, require_positive
from moframe.support.jit import compiled, compiled_in_order
from moframe.support.output import (
    check_outputs,
    counted,
    listed,
    printable,
    spreadsheet_text,
    write_files,
)
from moframe.support.pages import html_page, new_figure, plot_text, png, style
from moframe.support.terminal import print_table, progress_bar
from moframe.support.threads import single_threaded

__all__ = [
    "EPSILON",
    "Array",
    "AugmentedEpsilonConstraint",
    "Case",
    "Chebyshev",
    "ConvexFunction",
    "EpsilonConstraint",
    "Front",
    "FunctionProblem",
    "Goal",
    "InputError",
    "Kernel",
    "Method",
    "Minimum",
    "MoframeError",
    "MoframeWarning",
    "Oracle",
    "PluginError",
    "Point",
    "Points",
    "Population",
    "PopulationSolver",
    "Problem",
    "Sample",
    "Scalarization",
    "Session",
    "SmoothForm",
    "Solution",
    "Solutions",
    "Solver",
    "Status",
    "Study",
    "SubgradientSolver",
    "Subproblem",
    "Subproblems",
    "Task",
    "Weighting",
    "as_array",
    "as_problem",
    "check_outputs",
    "compiled",
    "compiled_in_order",
    "counted",
    "epsilon_indicator",
    "get_problem",
    "get_scalarization",
    "get_solver",
    "hookimpl",
    "html_page",
    "hypervolume",
    "igd_plus",
    "lattice",
    "listed",
    "load",
    "load_study",
    "new_figure",
    "plot_text",
    "png",
    "print_table",
    "printable",
    "progress_bar",
    "pymoo_outputs",
    "reading",
    "remaining",
    "require_count",
    "require_format",
    "require_positive",
    "single_threaded",
    "solve",
    "spend",
    "spreadsheet_text",
    "style",
    "to_pymoo",
    "unknown_name",
    "write_files",
]
