"""A linear program inside HiGHS, which stays there for a whole front.

Its first rows are the objectives, so that a cap is a row's limit. Its last column is the ceiling of
a subproblem that is the highest of several rows. Posing a subproblem thus changes only costs and
limits, and the simplex method goes on from the last basis.
"""

from typing import Any

import highspy
import numpy as np
from scipy import sparse

import moframe as mf
from moframe_algebraic.program import Program
from moframe_algebraic.steps import common_step

LARGEST_COEFFICIENT = 1000.0  # of an objective without a step, in the unit that HiGHS gets it in
BIG_M = 1e3  # times the least coefficient of the constraints
_Status = highspy.HighsModelStatus
STATUSES = {
    _Status.kOptimal: mf.Status.CONVERGED,
    _Status.kInfeasible: mf.Status.INFEASIBLE,
    _Status.kUnbounded: mf.Status.UNBOUNDED,
    _Status.kTimeLimit: mf.Status.LIMIT,
    _Status.kInterrupt: mf.Status.LIMIT,
    _Status.kSolutionLimit: mf.Status.LIMIT,
}
COMMON = {"output_flag": False, "small_matrix_value": 1e-12}
SIMPLEX = {
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "simplex_strategy": 0,  # primal after a change of costs, and dual after one of limits
}


class HighsModel:
    def __init__(self, program: Program, integral: bool = False) -> None:
        self.program, self.highs, self._integral = program, highspy.Highs(), integral
        self.set_options(COMMON if integral else COMMON | SIMPLEX)
        steps, k, n = program.objective_steps, len(program.C), program.n
        self._units = np.where(steps > 0, steps, program.objective_sizes / LARGEST_COEFFICIENT)
        self._stepped, self.indices = steps > 0, np.arange(n + 1, dtype=np.int32)
        C = program.C / self._units[:, None]
        self.highs.addVars(n + 1, np.append(program.lower, 0), np.append(program.upper, 0))
        C = np.where(self._stepped[:, None], C.round(), C)
        # In a row of large entries, the rounding errors would exceed the tolerance.
        self._shrink = 2.0 ** -np.maximum(np.frexp(np.abs(C).max(axis=1))[1] - 10, 0)
        self._add_rows(self._shrink[:, None] * C, -np.inf, np.full(k, np.inf))
        self._add_rows(program.A, program.row_lower, program.row_upper)
        if integral:
            kinds = program.integers.astype(np.uint8)
            self.highs.changeColsIntegrality(n, self.indices[:n], kinds)
        # Of a whole objective HiGHS asks a gain of 1 less only its tolerance, which the rounding
        # errors of a big M exceed. An irrational step keeps it from seeing one.
        entries = np.abs(program.A.data[program.A.data != 0])
        self._step = np.e if entries.max(initial=0) >= BIG_M * entries.min(initial=np.inf) else 1.0
        self._posed: mf.Subproblem | None = None
        self._caps, self.costs = np.full(k, np.inf), np.zeros(n + 1)
        self.unit, self.offset, self.step = 1.0, 0.0, 0.0
        """The subproblem's value is offset + unit × HiGHS's, which may move by a `step`."""

    def set_options(self, options: dict[str, Any]) -> None:
        for name, value in options.items():
            self.highs.setOptionValue(name, value)

    def pose(self, subproblem: mf.Subproblem) -> None:
        program, last, self._posed = self.program, self._posed, subproblem
        caps = (subproblem.caps - program.constants) / self._units
        caps = np.where(
            self._stepped, np.floor(caps + 1e-9 + 1e-14 * np.abs(np.nan_to_num(caps))), caps
        )
        for i in np.flatnonzero(caps != self._caps):
            self.highs.changeRowBounds(i, -np.inf, self._shrink[i] * caps[i])
        self._caps = caps
        if last and np.array_equal(last.W, subproblem.W) and np.array_equal(last.c, subproblem.c):
            return
        if last and len(last.W) > 1:
            rows = len(caps) + program.m + np.arange(len(last.W), dtype=np.int32)
            self.highs.deleteRows(len(rows), rows)
            self.highs.changeColBounds(program.n, 0, 0)
        slopes, offsets = subproblem.W @ program.C, subproblem.W @ program.constants + subproblem.c
        stepped = len(slopes) == 1 and self._stepped[subproblem.W[0] > 0].all()
        step = common_step(slopes[0]) if stepped else 0.0
        self.unit = step / self._step or float(np.abs(slopes).max() or 1) / LARGEST_COEFFICIENT
        self.offset, self.step = float(offsets.max()), self._step * (step > 0)
        slopes = self._step * (slopes / step).round() if step else slopes / self.unit
        self.costs = np.append(slopes[0], 0.0)
        if len(slopes) > 1:
            under_ceiling = np.column_stack([slopes, -np.ones(len(slopes))])
            self._add_rows(under_ceiling, -np.inf, (self.offset - offsets) / self.unit)
            self.highs.changeColBounds(program.n, -np.inf, np.inf)
            self.costs = 1.0 * (self.indices == program.n)
        self.highs.changeColsCost(len(self.costs), self.indices, self.costs)

    def bound(self, lower: mf.Array, upper: mf.Array) -> None:
        self.highs.changeColsBounds(len(lower), self.indices[:-1], lower, upper)

    def run(self, seconds: float) -> mf.Status:
        if seconds < np.inf:  # the simplex method's clock runs on from solve to solve
            used = 0 if self._integral else self.highs.getRunTime()
            self.highs.setOptionValue("time_limit", used + max(seconds, 1e-9))
        self.highs.run()
        if self.highs.getModelStatus() not in STATUSES and not self._integral:
            self.highs.clearSolver()  # the last basis may have been a bad start
            self.highs.run()
        if self.highs.getModelStatus() == _Status.kUnboundedOrInfeasible:
            return self._unbounded_if_feasible()
        return STATUSES.get(self.highs.getModelStatus(), mf.Status.FAILED)

    @property
    def message(self) -> str:
        return f"HiGHS ended with {self.highs.modelStatusToString(self.highs.getModelStatus())}"

    @property
    def z(self) -> mf.Array:
        return np.array(self.highs.getSolution().col_value[:-1])

    def multipliers(self) -> tuple[mf.Array, mf.Array]:
        """The objectives' weights with the caps' multipliers, and the multipliers of the rows."""
        assert self._posed is not None
        duals, k = -np.array(self.highs.getSolution().row_dual), len(self._caps)
        prices, rows, shares = np.split(duals, [k, k + self.program.m])
        weights = np.maximum(shares, 0) @ self._posed.W if len(shares) else self._posed.W[0]
        prices = np.where(self._caps < np.inf, np.maximum(prices, 0), 0) * self._shrink
        return weights + prices * self.unit / self._units, rows * self.unit

    def _unbounded_if_feasible(self) -> mf.Status:
        self.highs.changeColsCost(len(self.costs), self.indices, np.zeros(len(self.costs)))
        self.highs.run()
        status = STATUSES.get(self.highs.getModelStatus(), mf.Status.FAILED)
        self.highs.changeColsCost(len(self.costs), self.indices, self.costs)
        return mf.Status.UNBOUNDED if status.solved else status

    def _add_rows(self, rows: Any, lower: mf.Array | float, upper: mf.Array) -> None:
        A, lower = sparse.csr_array(rows), np.full(len(upper), lower)
        self.highs.addRows(len(upper), lower, upper, A.nnz, A.indptr, A.indices, A.data)
