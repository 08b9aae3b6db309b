"""Problems whose variables and constraints are those that the user has stated, by their names."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

import moframe as mf
from moframe_algebraic.conflicts import conflict_among, linear_conflict
from moframe_algebraic.formulation import Formulation
from moframe_algebraic.problem import AlgebraicProblem, Compiled, ModelProblem
from moframe_algebraic.program import FEASIBILITY, INFINITE, SMALL_VARIABLE, Program, row_kinds


class Origin(Protocol):
    """The user's own model, from which a problem has been translated."""

    def retranslated(self) -> "StatedProblem | None":
        """None if the model is known to be as it was."""

    def write(self, x: mf.Array) -> None: ...


class StatedProblem(ModelProblem):
    """What linear and nonlinear formulations share.

    The constraints of `evaluate` are the rows' upper limits, their lower ones, the ordered sets
    and the equalities.
    """

    origin: Origin | None = None

    def __init__(self, stated: Formulation) -> None:
        program, logic = stated.program.with_constant_rows_rounded(), stated.logic
        n = program.n - len(stated.terms or ())
        row_lower, row_upper, lower, upper = (
            np.where(np.abs(limits) >= INFINITE, np.copysign(np.inf, limits), limits)
            for limits in (program.row_lower, program.row_upper, program.lower, program.upper)
        )
        equal, *sides = row_kinds(row_lower, row_upper)
        kinds = *sides, equal
        counts = [int(np.count_nonzero(kind)) for kind in kinds]
        if n == 0:
            raise mf.InputError("The model has no variable.")
        super().__init__(
            n_var=n,
            n_obj=len(program.C),
            n_ieq_constr=counts[0] + counts[1] + len(logic.sets),
            n_eq_constr=counts[2],
            lower=lower[:n] if stated.terms else lower,
            upper=upper[:n] if stated.terms else upper,
            convex=not (logic or stated.terms),
            integers=program.integers[:n] if stated.terms else program.integers,
            maximize=stated.maximize,
            objective_names=stated.objective_names,
            variable_names=stated.variable_names,
        )
        free = np.full(program.n - n, np.inf)
        self.program = replace(
            program,
            C=self.signs[:, None] * program.C,
            constants=self.signs * program.constants,
            H={i: self.signs[i] * H for i, H in program.H.items() if H.count_nonzero()},
            row_lower=row_lower,
            row_upper=row_upper,
            lower=np.r_[self.lower, -free],
            upper=np.r_[self.upper, free],
            integers=np.pad(self.integers, (0, len(free))),
        )
        """With every objective minimized, and neither scaled nor with the `logic`."""
        self.logic, self.row_names, self.index_names = logic, stated.row_names, stated.index_names
        self._require_numbers()
        self._rows = np.concatenate([np.flatnonzero(kind) for kind in kinds])
        self._sides = np.repeat([1.0, -1.0, 1.0], counts)
        self._limits = np.where(self._sides > 0, row_upper[self._rows], row_lower[self._rows])
        self._constants = np.broadcast_to(stated.row_constants, program.m)[self._rows]
        self._first_set = counts[0] + counts[1]

    def refresh(self) -> None:
        if self.origin and (fresh := self.origin.retranslated()):
            vars(self).clear()
            vars(self).update(vars(fresh))
            self.__class__ = type(fresh)  # a product may have come into the model, or left it

    @property
    def constraint_columns(self) -> Sequence[mf.Column]:
        names, limits = (self.row_names[i] for i in self._rows), self._limits + self._constants
        columns = list(map(mf.Column, names, self._sides.tolist(), limits.tolist()))
        sets = [mf.Column(members.name, 1.0) for members in self.logic.sets]
        return columns[: self._first_set] + sets + columns[self._first_set :]

    def unpack(self, x: mf.Array) -> dict[str, float]:
        """The value of each variable at x, by its name."""
        return dict(zip(self.variable_names, np.asarray(x, dtype=float).tolist(), strict=True))

    def _write(self, x: mf.Array) -> None:
        if self.origin is None:
            return super()._write(x)
        return self.origin.write(x)

    def _duals(self, x: mf.Array, objective: int) -> dict[str, Any]:
        prices, multipliers = self._multipliers(x, objective)
        others = np.flatnonzero(np.arange(self.n_obj) != objective)
        slopes = -self.signs[objective] * np.r_[multipliers, (self.signs * prices)[others]] + 0.0
        names = [*self.row_names, *(self.objective_names[i] for i in others)]
        return mf.by_index(names, slopes, self.index_names)

    @abstractmethod
    def _multipliers(self, x: mf.Array, objective: int) -> tuple[mf.Array, mf.Array]:
        """Of the other objectives' caps, and of the rows: positive at an upper limit."""

    def conflict(self) -> list[str]:
        self.refresh()  # the user may have mended the last one
        return self._conflict()

    @abstractmethod
    def _conflict(self) -> list[str]: ...

    def _linear_conflict(self) -> list[str]:
        """Among the bounds and the rows that always hold, with any nonlinear terms left free."""
        always = ~np.isin(np.arange(self.program.m), list(self.logic.conditions))
        rows = list(compress(self.row_names, always))
        return linear_conflict(self, self.program.with_rows(always), rows)

    def _held_at(self, x: mf.Array) -> Program:
        """The continuous program that is left when the discrete choices are those of x."""
        program = self.program
        held, values = program.integers.copy(), np.zeros(program.n)
        values[: self.n_var] = x
        for members in self.logic.sets:
            zeros = members.zeros(x)
            held[zeros], values[zeros] = True, 0
        in_force = self.logic.in_force(x[None], program.m)[0]
        return replace(
            program,
            row_lower=np.where(in_force, program.row_lower, -np.inf),
            row_upper=np.where(in_force, program.row_upper, np.inf),
            lower=np.where(held, values, program.lower),
            upper=np.where(held, values, program.upper),
            integers=np.zeros(program.n, bool),
        )

    def _constraints(self, X: mf.Array, rows: mf.Array) -> mf.Array:
        """The last columns of `evaluate`, from the values of the rows."""
        values = self._sides * (rows[:, self._rows] - self._limits)
        if not self.logic:
            return np.asarray(values)
        values *= self.logic.in_force(X, self.program.m)[:, self._rows]
        return self._with_sets(values, [s.excess(X).min(axis=1) for s in self.logic.sets])

    def _slopes(self, x: mf.Array, rows: mf.Array) -> mf.Array:
        """The last rows of `jacobian`, from the slopes of the program's rows."""
        in_force = self.logic.in_force(x[None], self.program.m)[0]
        slopes = (self._sides * in_force[self._rows]) * rows[self._rows].T
        sets = [np.sign(x) * np.isin(np.arange(len(x)), s.zeros(x)) for s in self.logic.sets]
        return self._with_sets(slopes, sets).T

    def _tolerances(self, rows: mf.Array, scales: mf.Array) -> mf.Array:
        """Of the constraints, from those of the rows and the sizes of the variables."""
        sets = [FEASIBILITY * SMALL_VARIABLE * scales[s.columns].sum() for s in self.logic.sets]
        return self._with_sets(rows[None, self._rows], sets).ravel()

    def _with_sets(self, columns: mf.Array, sets: Sequence[Any]) -> mf.Array:
        before, after = np.hsplit(columns, [self._first_set])
        return np.column_stack([before, *sets, after])

    def _require_numbers(self) -> None:
        program, A = self.program, self.program.A
        goals = ~np.isfinite(program.C).all(axis=1) | ~np.isfinite(program.constants)
        for i, H in program.H.items():
            goals[i] |= not np.isfinite(H.data).all()
        rows = np.searchsorted(A.indptr, np.flatnonzero(~np.isfinite(A.data)), "right") - 1
        if goals.any() or len(rows):
            name = self.objective_names[goals.argmax()] if goals.any() else self.row_names[rows[0]]
            raise mf.InputError(f"{name} has a coefficient that is NaN or infinite.")
        reachable = (program.row_lower < np.inf) & (program.row_upper > -np.inf)
        if not reachable.all():
            name = self.row_names[int(reachable.argmin())]
            raise mf.InputError(f"{name} has a limit that is NaN or out of reach.")
        for i, (switch, _) in self.logic.conditions.items():
            if not (self.integers[switch] and self.lower[switch] >= 0 and self.upper[switch] <= 1):
                name = self.variable_names[switch]
                raise mf.InputError(f"{name} switches {self.row_names[i]}, and must be binary.")


class MatrixProblem(StatedProblem, AlgebraicProblem):
    """A moframe problem whose variables are those of a `Program`."""

    def __init__(
        self,
        program: Program,
        maximize: ArrayLike = False,
        objective_names: Sequence[str] | None = None,
        variable_names: Sequence[str] | None = None,
        row_names: Sequence[str] | None = None,
        row_constants: ArrayLike = 0.0,
        **more: Any,
    ) -> None:
        """The arguments are the fields of a `Formulation`."""
        rows = row_names or [f"row {i + 1}" for i in range(program.m)]
        names = objective_names, variable_names, rows
        super().__init__(Formulation(program, maximize, *names, row_constants, **more))
        self.program = self._convex(self.program)

    @cached_property
    def compiled(self) -> Compiled:
        return Compiled.of(self.logic.imposed_on(self.program), np.arange(self.n_var))

    def evaluate(self, X: mf.Array) -> mf.Array:
        X = np.asarray(X, dtype=float)
        constraints = self._constraints(X, (self.program.A @ X.T).T)
        return np.hstack([self.program.objectives(X), constraints])

    def jacobian(self, x: mf.Array) -> mf.Array:
        slopes = self.program.C.copy()
        for i, H in self.program.H.items():
            slopes[i] += H @ x
        return np.vstack([slopes, self._slopes(x, self.program.A.toarray())])

    def tolerances(self, x: mf.Array) -> mf.Array:
        compiled = self.compiled
        program, z = compiled.program, compiled.lifted(x[None])[0]
        rows = self._tolerances(program.row_tolerances(z) / compiled.row_factors, compiled.scales)
        return np.append(program.objective_tolerances(z), rows)

    def _multipliers(self, x: mf.Array, objective: int) -> tuple[mf.Array, mf.Array]:
        """From the point's own ε-constraint problem.

        The caps give way a little, so that at a corner the prices are those of one of its edges.
        """
        from moframe_algebraic.interior import InteriorPoint
        from moframe_algebraic.simplex import Simplex

        program = self._held_at(x)
        compiled = Compiled.of(program)
        weights = np.arange(self.n_obj) == objective
        room = compiled.program.objective_tolerances(x / compiled.scales, FEASIBILITY)
        caps = np.where(weights, np.inf, program.objectives(x[None])[0] + room)
        method = Simplex(compiled, {}, {}) if program.linear else InteriorPoint(compiled, {})
        answer = method.solve(mf.Subproblem.weighted(self, weights, caps))
        if answer.certificate is None:
            raise mf.MoframeError(f"The duals of this point were not found: {answer.message}.")
        sizes = self.n_obj, program.n, program.m
        prices, _, rows, _ = np.split(answer.certificate, np.cumsum(sizes))
        return prices, rows * compiled.row_factors

    def _conflict(self) -> list[str]:
        m, sets = self.program.m, self.logic.sets

        def program_of(kept: NDArray[np.bool_]) -> Program:
            some = [members for members, stays in zip(sets, kept[m:], strict=True) if stays]
            logic = replace(self.logic.with_rows(kept[:m]), sets=some)
            return logic.imposed_on(self.program.with_rows(kept[:m]))

        names = [*self.row_names, *(members.name for members in sets)]
        return self._linear_conflict() or conflict_among(self, names, program_of)
