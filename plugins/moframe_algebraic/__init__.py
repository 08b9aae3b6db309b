"""Linear, quadratic and conic models, with or without integers, in one sparse matrix form.

A modelling language needs only a `Translation`. The engines are imported when they first run.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

import moframe as mf
from moframe_algebraic.arrays import DECOMPRESSORS, linear
from moframe_algebraic.cones import Cone, Cones
from moframe_algebraic.conflicts import conflict_among
from moframe_algebraic.corners import CornerSearch
from moframe_algebraic.formulation import Formulation
from moframe_algebraic.integer.search_region import SearchRegion
from moframe_algebraic.logic import Logic, OrderedSet
from moframe_algebraic.matrix_problem import MatrixProblem
from moframe_algebraic.nonlinear.facets import FacetSearch
from moframe_algebraic.nonlinear.problem import NonlinearProblem
from moframe_algebraic.nonlinear.terms import Affine, Term, Terms
from moframe_algebraic.problem import AlgebraicProblem, Compiled
from moframe_algebraic.program import FEASIBILITY, Program
from moframe_algebraic.quadratic.critical_line import CriticalLine
from moframe_algebraic.solvers import ActiveSet, Clarabel, Gurobi, Highs, LargeLinear, Scip
from moframe_algebraic.translation import Translation, needing

__all__ = [
    "FEASIBILITY",
    "Affine",
    "AlgebraicProblem",
    "Clarabel",
    "Compiled",
    "Cone",
    "Cones",
    "Formulation",
    "Logic",
    "MatrixProblem",
    "OrderedSet",
    "Program",
    "Term",
    "Terms",
    "Translation",
    "conflict_among",
    "needing",
]


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"linear": linear}


@mf.hookimpl
def moframe_readers() -> dict[str, Callable[..., mf.Problem]]:
    kinds, packings = (".mps", ".mop", ".lp"), ("", *DECOMPRESSORS)
    return {kind + packing: linear for kind in kinds for packing in packings}


@mf.hookimpl
def moframe_solvers() -> dict[str, type[mf.Solver]]:
    return {
        "active-set": ActiveSet,
        "clarabel": Clarabel,
        "gurobi": Gurobi,
        "highs": Highs,
        "large-lp": LargeLinear,
        "scip": Scip,
    }


@mf.hookimpl
def moframe_strategies() -> dict[str, type[mf.Strategy]]:
    return {
        "corners": CornerSearch,
        "critical-line": CriticalLine,
        "facets": FacetSearch,
        "search-region": SearchRegion,
    }


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    straight = partial(linear, [[3, 1, 2], [1, 4, 2]], A_eq=[[1, 1, 1]], b_eq=[4], lower=0, upper=3)
    curved = partial(straight, Q=[np.diag([1, 2, 3]), None])
    return {
        "linear": straight,
        "corners": straight,
        "critical-line": curved,
        "facets": lambda: _concave(curved()),
        "search-region": partial(straight, integers=True),
        "scip": partial(curved, integers=True),
    }


def _concave(convex: MatrixProblem) -> mf.Problem:
    """With its quadratic objective maximized."""
    return NonlinearProblem(
        Formulation(convex.program, [True, False], None, None, convex.row_names)
    )
