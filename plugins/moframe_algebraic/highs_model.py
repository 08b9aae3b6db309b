"""A linear program inside HiGHS, which stays there for a whole front.

Its first rows are the objectives, so that a cap is a row's limit. Its last column is the ceiling of
a subproblem that is the highest of several rows. Posing a subproblem thus changes only costs and
limits, and the simplex method goes on from the last basis.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import moframe as mf
from moframe_algebraic.program import Box, Program
from moframe_algebraic.steps import common_step

LARGEST_COEFFICIENT = 1000.0  # of an objective without a step, in the unit that HiGHS gets it in
_Status = highspy.HighsModelStatus
STATUSES = {
    _Status.kOptimal: mf.Status.CONVERGED,
    _Status.kInfeasible: mf.Status.INFEASIBLE,
    _Status.kUnbounded: mf.Status.UNBOUNDED,
    _Status.kTimeLimit: mf.Status.LIMIT,
    _Status.kInterrupt: mf.Status.LIMIT,
    _Status.kIterationLimit: mf.Status.LIMIT,
    _Status.kSolutionLimit: mf.Status.LIMIT,
}
COMMON = {"output_flag": False, "small_matrix_value": 1e-12, "large_matrix_value": 1e20}
SIMPLEX = {
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "simplex_strategy": 0,  # primal after a change of costs, and dual after one of limits
}


def refusal_of_option(name: str, value: Any) -> str | None:
    highs = highspy.Highs()
    highs.silent()
    if highs.getOptionType(name)[0] == highspy.HighsStatus.kError:
        return "there is no such option"
    try:
        _check(highs.setOptionValue(name, value), name)
    except (RuntimeError, TypeError):
        return f"it cannot be {value!r}"
    return None


def _check(status: Any, what: str) -> None:
    """HiGHS tells of a refusal only by what it returns, and would go on without the change."""
    if status == highspy.HighsStatus.kError:
        raise RuntimeError(f"HiGHS has refused {what}; scale the model")


class HighsModel:
    def __init__(
        self, program: Program, options: Mapping[str, Any], integral: bool = False
    ) -> None:
        """The user's `options` prevail over all of ours."""
        self.program, self._options, self._integral = program, options, integral
        self.highs = highspy.Highs()
        self._presolve = {"presolve": "off" if integral and program.huge_ms.nnz else "choose"}
        self.set_options((COMMON if integral else COMMON | SIMPLEX) | self._presolve)
        steps, k, n = program.objective_steps, len(program.C), program.n
        self._units = np.where(steps > 0, steps, program.objective_sizes / LARGEST_COEFFICIENT)
        self._stepped = steps > 0
        self.indices = np.arange(n + 1, dtype=np.int32)
        C = program.C / self._units[:, None]
        lower, upper = np.append(program.lower, 0), np.append(program.upper, 0)
        _check(self.highs.addVars(n + 1, lower, upper), "a bound")
        C = np.where(self._stepped[:, None], C.round(), C)
        # In a row of large entries, the rounding errors would exceed the tolerance.
        self._shrink = 2.0 ** -np.maximum(np.frexp(np.abs(C).max(axis=1))[1] - 10, 0)
        self._add_rows(self._shrink[:, None] * C, -np.inf, np.full(k, np.inf))
        self._add_rows(program.A, program.row_lower, program.row_upper)
        if integral:
            kinds = program.integers.astype(np.uint8)
            _check(self.highs.changeColsIntegrality(n, self.indices[:n], kinds), "an integer")
        # Of a whole objective HiGHS asks a gain of 1 less only its tolerance, which the rounding
        # errors of a big M exceed. An irrational step keeps it from seeing one.
        self._step = np.e if program.has_big_m else 1.0
        self._posed: mf.Subproblem | None = None
        self._caps, self.costs = np.full(k, np.inf), np.zeros(n + 1)
        self.unit, self.offset, self.step = 1.0, 0.0, 0.0
        """The subproblem's value is offset + unit × HiGHS's, which may move by a `step`."""

    def set_options(self, options: dict[str, Any]) -> None:
        for name, value in {**options, **self._options}.items():
            _check(self.highs.setOptionValue(name, value), f"the option {name}")

    def pose(self, subproblem: mf.Subproblem) -> None:
        last, self._posed = self._posed, subproblem
        self._set_caps((subproblem.caps - self.program.constants) / self._units)
        if last and np.array_equal(last.W, subproblem.W) and np.array_equal(last.c, subproblem.c):
            return
        program = self.program
        if last and len(last.W) > 1:
            rows = len(self._caps) + program.m + np.arange(len(last.W), dtype=np.int32)
            _check(self.highs.deleteRows(len(rows), rows), "to delete rows")
            _check(self.highs.changeColBounds(program.n, 0, 0), "a bound")
        slopes, offsets = subproblem.W @ program.C, subproblem.W @ program.constants + subproblem.c
        stepped = len(slopes) == 1 and self._stepped[subproblem.W[0] > 0].all()
        step = common_step(slopes[0]) if stepped else 0.0
        self.unit = step / self._step or float(np.abs(slopes).max() or 1) / LARGEST_COEFFICIENT
        self.offset = float(offsets.max())
        self.step = self._step if step > 0 else 0.0
        slopes = self._step * (slopes / step).round() if step else slopes / self.unit
        self.costs = np.append(slopes[0], 0.0)
        if len(slopes) > 1:
            under_ceiling = np.column_stack([slopes, -np.ones(len(slopes))])
            self._add_rows(under_ceiling, -np.inf, (self.offset - offsets) / self.unit)
            _check(self.highs.changeColBounds(program.n, -np.inf, np.inf), "a bound")
            self.costs = 1.0 * (self.indices == program.n)
        self._set_costs(self.costs)

    def shift(self, by_offset: bool) -> float:
        """Add the subproblem's offset to HiGHS's value, or else nothing. Returns what is added."""
        shift = self.offset / self.unit if by_offset else 0.0
        _check(self.highs.changeObjectiveOffset(shift), "an offset")
        return shift

    def bound(self, lower: mf.Array, upper: mf.Array) -> None:
        _check(self.highs.changeColsBounds(len(lower), self.indices[:-1], lower, upper), "a bound")

    @contextmanager
    def held(self, indices: NDArray[np.intp], values: mf.Array) -> Iterator[None]:
        """A block in which some of the variables and then the rows are fixed."""
        program, is_row = self.program, indices >= self.program.n
        columns, rows = indices[~is_row], indices[is_row] - program.n

        def limit(of_columns: Box, of_rows: Box) -> None:
            _check(self.highs.changeColsBounds(len(columns), columns, *of_columns), "a bound")
            _check(
                self.highs.changeRowsBounds(len(rows), len(self._caps) + rows, *of_rows), "a row"
            )

        limit((values[~is_row], values[~is_row]), (values[is_row], values[is_row]))
        try:
            yield
        finally:
            limit(
                (program.lower[columns], program.upper[columns]),
                (program.row_lower[rows], program.row_upper[rows]),
            )

    def start_from(self, basis: Any) -> None:
        if self.highs.setBasis(basis) == highspy.HighsStatus.kError:
            self.highs.clearSolver()

    def cancel(self) -> None:
        """From another thread. HiGHS reads its limit at each iteration, which costs nothing."""
        _check(self.highs.setOptionValue("time_limit", 0.0), "a time limit")

    def run(self, seconds: float) -> mf.Status:
        used = 0 if self._integral else self.highs.getRunTime()  # it runs on from solve to solve
        _check(self.highs.setOptionValue("time_limit", used + max(seconds, 1e-9)), "a time limit")
        status = self._run()
        if self.highs.getModelStatus() not in STATUSES and not self._integral:
            self.highs.clearSolver()  # the last basis may have been a bad start
            status = self._run()
        elif self.highs.getModelStatus() == _Status.kSolveError:
            status = self._run_without_presolve()
        if self.highs.getModelStatus() == _Status.kUnboundedOrInfeasible:
            return self._unbounded_if_feasible()
        return status

    @property
    def message(self) -> str:
        return f"HiGHS ended with {self.highs.modelStatusToString(self.highs.getModelStatus())}"

    @property
    def z(self) -> mf.Array:
        return np.array(self.highs.getSolution().col_value[:-1])

    @property
    def reduced_costs(self) -> mf.Array:
        return np.array(self.highs.getSolution().col_dual[:-1])

    def multipliers(self) -> tuple[mf.Array, mf.Array]:
        """The objectives' weights with the caps' multipliers, and the multipliers of the rows."""
        assert self._posed is not None
        duals, k = -np.array(self.highs.getSolution().row_dual), len(self._caps)
        prices, rows, shares = np.split(duals, [k, k + self.program.m])
        weights = np.maximum(shares, 0) @ self._posed.W if len(shares) else self._posed.W[0]
        prices = np.where(self._caps < np.inf, np.maximum(prices, 0), 0) * self._shrink
        return weights + prices * self.unit / self._units, rows * self.unit

    def _run(self) -> mf.Status:
        if self.highs.run() == highspy.HighsStatus.kError:
            return mf.Status.FAILED
        return STATUSES.get(self.highs.getModelStatus(), mf.Status.FAILED)

    def _run_without_presolve(self) -> mf.Status:
        """Under a cap that is missed by about the tolerance, its answer fails HiGHS's own check."""
        self.set_options({"presolve": "off"})
        self.highs.clearSolver()
        status = self._run()
        self.set_options(self._presolve)
        return status

    def _unbounded_if_feasible(self) -> mf.Status:
        self._set_costs(np.zeros(len(self.costs)))
        status = self._run()
        self._set_costs(self.costs)
        return mf.Status.UNBOUNDED if status.solved else status

    def _set_caps(self, caps: mf.Array) -> None:
        """In the objectives' units, of which one with a step takes only whole numbers."""
        whole = np.floor(caps + 1e-9 + 1e-14 * np.abs(np.nan_to_num(caps)))
        caps = np.where(self._stepped, whole, caps)
        for i in np.flatnonzero(caps != self._caps):
            _check(self.highs.changeRowBounds(i, -np.inf, self._shrink[i] * caps[i]), "a cap")
        self._caps = caps

    def _set_costs(self, costs: mf.Array) -> None:
        _check(self.highs.changeColsCost(len(costs), self.indices, costs), "a cost")

    def _add_rows(self, rows: Any, lower: mf.Array | float, upper: mf.Array) -> None:
        A, lower = sparse.csr_array(rows), np.full(len(upper), lower)
        status = self.highs.addRows(len(upper), lower, upper, A.nnz, A.indptr, A.indices, A.data)
        _check(status, f"rows with entries of up to {np.abs(A.data).max(initial=0):.0e}")
