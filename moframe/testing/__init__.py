"""Conformance checks for plugins.

A check fails only on evidence: a point that beats a claimed optimum, breaks a constraint or lies
below a claimed bound. Passing is no proof, since the points are a sample.
"""

from moframe.testing.problems import check_problem, examine_problem
from moframe.testing.report import Report
from moframe.testing.solvers import check_solver, examine_solver

__all__ = ["Report", "check_problem", "check_solver", "examine_problem", "examine_solver"]
