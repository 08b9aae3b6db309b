"""Pareto fronts by scalarization, with solvers and problems as plugins.

The names below are the public interface, for users and for plugins alike.
"""

from moframe.asking import Search
from moframe.errors import InputError, MoframeError, MoframeWarning, PluginError, unknown_name
from moframe.evaluation.binding import cores, remaining, seconds_left, spend
from moframe.evaluation.to_pymoo import own_pymoo, pymoo_outputs, to_pymoo
from moframe.fronts.enclosure import Enclosure
from moframe.fronts.front import Front, Member, load
from moframe.fronts.indicators import epsilon_indicator, hypervolume, igd_plus, spans
from moframe.fronts.merging import merge
from moframe.fronts.point import Point, Points
from moframe.fronts.thinning import thin
from moframe.problems.base import Column, Kernel, Problem, ReferenceFront
from moframe.problems.from_pymoo import FromPymoo
from moframe.problems.functions import FunctionProblem
from moframe.problems.projection import Linearized
from moframe.problems.simulation import Simulation
from moframe.problems.subproblem import Subproblem, Subproblems
from moframe.problems.variables import Choice, Integer, Real
from moframe.registry.hooks import hookimpl
from moframe.registry.lookup import (
    as_problem,
    get_part,
    get_problem,
    get_scalarization,
    get_solver,
    names_of,
    options_of,
)
from moframe.runs.archive import Archive
from moframe.runs.estimates import Estimates
from moframe.runs.plan import Plan
from moframe.runs.record import Corners, Ends, Finding
from moframe.runs.replicates import Afresh, Replicates
from moframe.runs.run import Run
from moframe.scalarizations.base import Scalarization
from moframe.scalarizations.chebyshev import Chebyshev
from moframe.scalarizations.epsilon_constraint import AugmentedEpsilonConstraint, EpsilonConstraint
from moframe.scalarizations.weighting import Weighting
from moframe.solvers.base import Session, Solution, Solutions, Solver, Status
from moframe.solvers.oracle import ConvexFunction, Oracle, Sample
from moframe.solvers.population import Population, PopulationSolver, Task
from moframe.solvers.smooth import SmoothForm
from moframe.solvers.subgradient import Goal, Minimum, SubgradientSolver
from moframe.solving import solve
from moframe.strategies.base import Strategy, best_strategy, get_strategy
from moframe.strategies.narrowing import find_ends
from moframe.strategies.ties import break_ties
from moframe.studies.definition import Case, Method
from moframe.studies.study import Study, load_study
from moframe.support.formats import reading, require_format
from moframe.support.indexed import by_index, indexed_names
from moframe.support.inputs import EPSILON, Array, as_array, require_count, require_positive
from moframe.support.jit import compiled, compiled_for, compiled_in_order, interpreted
from moframe.support.kriging import Kriging
from moframe.support.labels import plain
from moframe.support.lattice import lattice
from moframe.support.output import (
    check_outputs,
    counted,
    listed,
    printable,
    readable,
    spreadsheet_text,
    write_files,
)
from moframe.support.pages import html_page, new_figure, plot_text, png, style
from moframe.support.terminal import parsed_options, print_table, progress_bar
from moframe.support.threads import single_threaded

__all__ = [
    "EPSILON",
    "Afresh",
    "Archive",
    "Array",
    "AugmentedEpsilonConstraint",
    "Case",
    "Chebyshev",
    "Choice",
    "Column",
    "ConvexFunction",
    "Corners",
    "Enclosure",
    "Ends",
    "EpsilonConstraint",
    "Estimates",
    "Finding",
    "FromPymoo",
    "Front",
    "FunctionProblem",
    "Goal",
    "InputError",
    "Integer",
    "Kernel",
    "Kriging",
    "Linearized",
    "Member",
    "Method",
    "Minimum",
    "MoframeError",
    "MoframeWarning",
    "Oracle",
    "Plan",
    "PluginError",
    "Point",
    "Points",
    "Population",
    "PopulationSolver",
    "Problem",
    "Real",
    "ReferenceFront",
    "Replicates",
    "Run",
    "Sample",
    "Scalarization",
    "Search",
    "Session",
    "Simulation",
    "SmoothForm",
    "Solution",
    "Solutions",
    "Solver",
    "Status",
    "Strategy",
    "Study",
    "SubgradientSolver",
    "Subproblem",
    "Subproblems",
    "Task",
    "Weighting",
    "as_array",
    "as_problem",
    "best_strategy",
    "break_ties",
    "by_index",
    "check_outputs",
    "compiled",
    "compiled_for",
    "compiled_in_order",
    "cores",
    "counted",
    "epsilon_indicator",
    "find_ends",
    "get_part",
    "get_problem",
    "get_scalarization",
    "get_solver",
    "get_strategy",
    "hookimpl",
    "html_page",
    "hypervolume",
    "igd_plus",
    "indexed_names",
    "interpreted",
    "lattice",
    "listed",
    "load",
    "load_study",
    "merge",
    "names_of",
    "new_figure",
    "options_of",
    "own_pymoo",
    "parsed_options",
    "plain",
    "plot_text",
    "png",
    "print_table",
    "printable",
    "progress_bar",
    "pymoo_outputs",
    "readable",
    "reading",
    "remaining",
    "require_count",
    "require_format",
    "require_positive",
    "seconds_left",
    "single_threaded",
    "solve",
    "spans",
    "spend",
    "spreadsheet_text",
    "style",
    "thin",
    "to_pymoo",
    "unknown_name",
    "write_files",
]
