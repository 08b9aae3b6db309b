"""Conformance checks for plugins.

A check fails only on evidence: a point that beats a claimed optimum, breaks a constraint or lies
below a claimed bound. Passing is no proof, since the points are a sample.
"""

from moframe.testing.fronts import check_front
from moframe.testing.parts import check_loss, check_penalty, examine_loss, examine_penalty
from moframe.testing.problems import check_problem, examine_problem
from moframe.testing.report import Pace, Report
from moframe.testing.scalarizations import check_scalarization, examine_scalarization
from moframe.testing.solvers import check_solver, examine_solver
from moframe.testing.strategies import check_strategy, examine_strategy

__all__ = [
    "Pace",
    "Report",
    "check_front",
    "check_loss",
    "check_penalty",
    "check_problem",
    "check_scalarization",
    "check_solver",
    "check_strategy",
    "examine_loss",
    "examine_penalty",
    "examine_problem",
    "examine_scalarization",
    "examine_solver",
    "examine_strategy",
]
