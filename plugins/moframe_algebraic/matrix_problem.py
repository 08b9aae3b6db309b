"""A problem whose variables are just those of its program: from arrays, a file or Pyomo."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_algebraic.problem import AlgebraicProblem, Compiled
from moframe_algebraic.program import Program, row_kinds

INFINITE = 1e20  # a limit from here on is none, as in the solvers and in MPS files


class MatrixProblem(AlgebraicProblem):
    """A moframe problem whose variables are those of a `Program`."""

    def __init__(
        self, program: Program, maximize: ArrayLike = False,
        objective_names: Sequence[str] | None = None, variable_names: Sequence[str] | None = None,
        row_names: Sequence[str] | None = None, row_constants: ArrayLike = 0.0,
    ) -> None:  # fmt: skip
        """`program` has the objectives as the user wrote them, to be maximized or not.

        `row_constants` have been moved from the rows into their limits, and reports move them back.
        """
        program = program.with_constant_rows_rounded()
        row_lower, row_upper, lower, upper = (
            np.where(np.abs(limits) >= INFINITE, np.copysign(np.inf, limits), limits)
            for limits in (program.row_lower, program.row_upper, program.lower, program.upper)
        )
        equal, *sides = row_kinds(row_lower, row_upper)
        kinds = *sides, equal
        counts = [int(np.count_nonzero(kind)) for kind in kinds]
        super().__init__(
            n_var=program.n, n_obj=len(program.C), n_ieq_constr=counts[0] + counts[1],
            n_eq_constr=counts[2], lower=lower, upper=upper, convex=True, integers=program.integers,
            maximize=maximize, objective_names=objective_names, variable_names=variable_names,
        )  # fmt: skip
        minimized = replace(
            program, C=self.signs[:, None] * program.C, constants=self.signs * program.constants,
            H={i: self.signs[i] * H for i, H in program.H.items() if H.count_nonzero()},
            row_lower=row_lower, row_upper=row_upper, lower=self.lower, upper=self.upper,
            integers=self.integers,
        )  # fmt: skip
        self._program = self._convex(minimized)
        self._compiled = Compiled.of(self._program)
        self._rows = np.concatenate([np.flatnonzero(kind) for kind in kinds])
        self._sides = np.repeat([1.0, -1.0, 1.0], counts)
        self._limits = np.where(self._sides > 0, row_upper[self._rows], row_lower[self._rows])
        self._row_names = row_names
        scaled = abs(self._compiled.program.A) @ np.ones(self.n_var)
        self._row_scales = abs(program.A) @ self._compiled.scales / np.where(scaled, scaled, 1)
        self._constants = np.broadcast_to(row_constants, len(row_upper))[self._rows]

    @property
    def constraint_columns(self) -> Sequence[mf.Column]:
        names = (self._row_names[i] if self._row_names else f"row {i + 1}" for i in self._rows)
        limits = self._limits + self._constants
        return list(map(mf.Column, names, self._sides.tolist(), limits.tolist()))

    @property
    def compiled(self) -> Compiled:
        return self._compiled

    def evaluate(self, X: mf.Array) -> mf.Array:
        X = np.asarray(X, dtype=float)
        constraints = self._sides * ((self._program.A @ X.T).T[:, self._rows] - self._limits)
        return np.hstack([self._program.objectives(X), constraints])

    def jacobian(self, x: mf.Array) -> mf.Array:
        slopes = self._program.C.copy()
        for i, H in self._program.H.items():
            slopes[i] += H @ x
        return np.vstack([slopes, self._sides[:, None] * self._program.A[self._rows].toarray()])

    def tolerances(self, x: mf.Array) -> mf.Array:
        program, z = self.compiled.program, x / self.compiled.scales
        rows = program.row_tolerances(z) * self._row_scales
        return np.append(program.objective_tolerances(z), rows[self._rows])

    def unpack(self, x: mf.Array) -> dict[str, float]:
        """The value of each variable at x, by its name."""
        return dict(zip(self.variable_names, np.asarray(x, dtype=float).tolist(), strict=True))
