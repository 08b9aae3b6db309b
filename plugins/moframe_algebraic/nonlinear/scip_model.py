"""A nonlinear model inside SCIP, which stays there for a whole front."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from operator import mul, truediv
from os import getpid
from typing import Any, NamedTuple

import numpy as np
import pyscipopt as scip
from numpy.typing import NDArray
from pyscipopt.scip import buildGenExprObj
from scipy import sparse

import moframe as mf
from moframe_algebraic.integer.engine import Outcome
from moframe_algebraic.integer.scip import status_of
from moframe_algebraic.matrix_problem import StatedProblem
from moframe_algebraic.nonlinear.terms import Affine, Terms
from moframe_algebraic.running import seconds_for

WELL_SCALED = 0.1, 1e3  # a variable or a row of such a size is left alone
FUNCTIONS = {"exp": scip.exp, "log": scip.log, "sin": scip.sin, "cos": scip.cos, "abs": abs}
OPERATORS = {"product": mul, "quotient": truediv}
OPTIONS: dict[str, Any] = {
    "misc/catchctrlc": False,
    "numerics/feastol": 1e-7,
    "constraints/nonlinear/tightenlpfeastol": False,
}


class _Result(NamedTuple):
    status: str
    bound: float
    z: mf.Array | None


@cache
def _nlp_thread(process: int) -> ThreadPoolExecutor:
    """The one thread of a process in which SCIP's heuristics may call Ipopt.

    Ipopt cannot run in two at once. CppAD, which gives it derivatives, crashes in the 65th thread
    that has ever used it.
    """
    return ThreadPoolExecutor(1)


class SpatialModel:
    def __init__(
        self,
        problem: StatedProblem,
        terms: Terms,
        sizes: mf.Array,
        options: Mapping[str, Any],
        kept: NDArray[np.bool_] | None = None,
    ) -> None:
        """`sizes` are the objectives' and the rows'. Of the rows and sets, some may be `kept`."""
        program, k = problem.program, problem.n_obj
        self.units, self._options = sizes[:k], options
        model = self.model = scip.Model()
        model.hideOutput()
        model.setParams(OPTIONS)
        self._constants = program.constants
        self._scales = np.where(
            problem.integers, 1, _excess_size(problem.variable_scales).clip(max=1)
        )
        self._variables = [
            model.addVar(vtype="I" if whole else "C", lb=lower, ub=upper)
            for whole, lower, upper in zip(
                problem.integers, problem.lower / self._scales, problem.upper / self._scales,
                strict=True,
            )
        ]  # fmt: skip
        self._columns = list(map(mul, self._scales.tolist(), self._variables))
        for operation, first, second in terms:
            if operation in OPERATORS:
                term = OPERATORS[operation](self._factor(first), self._factor(second))
            else:
                argument = buildGenExprObj(self._sum(first))  # no polynomial is multiplied out
                term = FUNCTIONS.get(operation, partial(pow, exp=second.constant))(argument)
            self._columns.append(term)

        kept = np.ones(program.m + len(problem.logic.sets), bool) if kept is None else kept
        factors = 1 / _excess_size(sizes[k:])
        limits = np.clip(factors * [program.row_lower, program.row_upper], -1e20, 1e20).T.tolist()
        for i, row in enumerate(self._rows(program.A, factors)):
            if kept[i]:
                model.addCons(scip.ExprCons(row, *limits[i]))
        for members, stays in zip(problem.logic.sets, kept[program.m :], strict=True):
            if stays:
                add = model.addConsSOS1 if members.order == 1 else model.addConsSOS2
                add([self._variables[j] for j in members.columns])
        self._levels = [model.addVar(lb=None) for _ in range(k)]
        for row, level in zip(self._rows(program.C, 1 / self.units), self._levels, strict=True):
            model.addCons(row - level <= 0)
        self._ceiling = model.addVar(lb=None)
        self._posed: list[Any] = []

    def is_infeasible(self, seconds: float) -> bool:
        self.model.setParam("limits/time", max(seconds, 0))
        return self._optimize().status == "infeasible"

    def minimize(self, subproblem: mf.Subproblem, cutoff: float, least_gap: float) -> Outcome:
        """Among the designs below a cutoff. Its `z` is the problem's x, to SCIP's tolerances."""
        model, unit = self.model, self._pose(subproblem)
        model.setObjlimit(min(cutoff / unit, 1e20))
        settings = scip.SCIP_PARAMSETTING
        model.setHeuristics(settings.DEFAULT if subproblem.hint is None else settings.OFF)
        model.setParam("limits/time", min(seconds_for(subproblem), 1e20))
        model.setParam("limits/gap", 0.98 * subproblem.gap)  # a polished design may be worse
        model.setParam("limits/absgap", least_gap / unit)
        model.setParams(dict(self._options))
        try:
            word, bound, z = self._optimize()
        except Exception as error:  # PySCIPOpt raises nothing narrower
            return Outcome(mf.Status.FAILED, message=str(error))
        status, message = status_of(word)
        if status == mf.Status.INFEASIBLE and cutoff < np.inf:
            return Outcome(mf.Status.CONVERGED, bound=cutoff)
        if status not in (mf.Status.CONVERGED, mf.Status.LIMIT):
            return Outcome(status, message=message)
        bound = -np.inf if model.isInfinity(abs(bound)) else min(unit * bound, cutoff)
        return Outcome(status, None if z is None else self._scales * z, bound, message=message)

    def _optimize(self) -> _Result:
        def solved() -> _Result:
            try:
                model.optimizeNogil()
                best = model.getBestSol() if model.getNSols() else None
                z = None if best is None else np.array([best[v] for v in self._variables])
                return _Result(model.getStatus(), model.getDualbound(), z)
            finally:
                model.freeTransform()

        if (model := self.model).getParam("nlp/disable"):
            return solved()
        return _nlp_thread(getpid()).submit(solved).result()

    def _pose(self, subproblem: mf.Subproblem) -> float:
        """Returns the unit of SCIP's value."""
        model, levels = self.model, self._levels
        for row in self._posed:
            model.delCons(row)
        caps = np.clip((subproblem.caps - self._constants) / self.units, -1e20, 1e20)
        for level, cap in zip(levels, caps.tolist(), strict=True):
            model.chgVarUb(level, cap)
        W, offsets = subproblem.W * self.units, subproblem.W @ self._constants + subproblem.c
        unit = float(W.max()) or 1.0
        rows = [
            scip.quicksum(map(mul, weights, levels)) + offset
            for weights, offset in zip((W / unit).tolist(), (offsets / unit).tolist(), strict=True)
        ]
        self._posed = [model.addCons(row <= self._ceiling) for row in rows] if len(W) > 1 else []
        model.setObjective(self._ceiling if self._posed else rows[0])
        return unit

    def _factor(self, affine: Affine) -> Any:
        """A sum of terms gets a variable. SCIP would multiply it out, and lose its interval."""
        total, columns = self._sum(affine), affine.coefficients
        if len(columns) + (affine.constant != 0) > 1 and max(columns) >= len(self._variables):
            own = self.model.addVar(lb=None)
            self.model.addCons(total - own == 0)
            return buildGenExprObj(own)
        return buildGenExprObj(total)

    def _sum(self, affine: Affine) -> Any:
        terms = (entry * self._columns[j] for j, entry in affine.coefficients.items())
        return scip.quicksum(terms) + affine.constant

    def _rows(self, matrix: Any, factors: mf.Array) -> Iterator[Any]:
        rows = sparse.lil_array(sparse.diags_array(factors) @ matrix)
        for columns, entries in zip(rows.rows, rows.data, strict=True):
            yield self._sum(Affine(dict(zip(columns, entries, strict=True)), 0.0))


def _excess_size(sizes: mf.Array) -> mf.Array:
    """The power of two by which each is too large or too small for SCIP's absolute tolerances."""
    return np.asarray(2.0 ** np.log2(sizes / np.clip(sizes, *WELL_SCALED)).round())
