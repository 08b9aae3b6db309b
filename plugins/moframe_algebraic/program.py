"""The matrix form that every algebraic model is brought to, whatever it was written in.

minimize    Fᵢ(z) = ½ zᵀHᵢz + Cᵢ·z + constantᵢ   for each objective i
subject to  row_lower <= Az <= row_upper,  lower <= z <= upper,  some z whole,  and any cones
            and gates.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import moframe as mf
from moframe_algebraic.cones import Cones
from moframe_algebraic.steps import common_step, grain

FEASIBILITY = 1e-7  # of a constraint's terms; interior-point answers are no more exact
SMALL_VARIABLE = 0.1  # of a scaled one: tolerances do not shrink further with its value
CONSTANT_ROW = 1e-9  # it has no terms to go by, so this tolerance is absolute
INFINITE = 1e20  # a limit from here on is none, as in the solvers and in MPS files
BIG_M = 1e3  # times the least coefficient of the constraints
HUGE_M = 1e5  # times the least coefficient of its own row
Box = tuple[mf.Array, mf.Array]
"""Lower and upper bounds."""


def row_kinds(lower: mf.Array, upper: mf.Array) -> tuple[NDArray[np.bool_], ...]:
    """Which rows are equalities, and which others have an upper limit and a lower one."""
    equal = (lower == upper) & np.isfinite(upper)
    return equal, (upper < np.inf) & ~equal, (lower > -np.inf) & ~equal


class Gate(NamedTuple):
    """The variable `column` is 0 wherever the binary `switch` has this value."""

    switch: int
    value: int
    column: int


@dataclass(frozen=True, eq=False)
class Program:
    """A linear, quadratic or conic program of several objectives. All matrices but C are sparse."""

    C: mf.Array
    constants: mf.Array
    H: dict[int, Any]
    """For each quadratic objective, symmetric and positive semidefinite."""
    A: Any
    row_lower: mf.Array
    row_upper: mf.Array
    lower: mf.Array
    upper: mf.Array
    integers: NDArray[np.bool_]
    cones: Cones
    gates: tuple[Gate, ...] = ()

    @property
    def n(self) -> int:
        return int(self.C.shape[1])

    @property
    def m(self) -> int:
        return len(self.row_lower)

    @property
    def linear(self) -> bool:
        return not (self.H or self.cones or self.gates)

    def objectives(self, Z: mf.Array) -> mf.Array:
        """A row for each row of Z."""
        F = Z @ self.C.T + self.constants
        for i, H in self.hessians.items():
            F[:, i] += np.vecdot(Z, (H @ Z.T).T) / 2
        return np.asarray(F)

    def row_tolerances(self, Z: mf.Array, share: float = FEASIBILITY) -> mf.Array:
        """By how much each row may be broken. Whole numbers bring only rounding errors."""
        return np.asarray((self._magnitudes @ self._errors(Z, share).T).T)

    def objective_tolerances(self, z: mf.Array, share: float = FEASIBILITY / 10) -> mf.Array:
        errors = self._errors(z, share)
        tolerances = np.abs(self.C) @ errors + 4 * mf.EPSILON * np.abs(self.constants)
        for i, H in self.hessians.items():
            tolerances[i] += np.abs(H @ z) @ errors + errors @ (H.diagonal() * errors)
        return np.asarray(tolerances)

    def admits(self, z: mf.Array) -> bool:
        return bool(self.excesses(z[None])[0] <= 0)

    def excesses(self, Z: mf.Array, share: float = FEASIBILITY) -> mf.Array:
        """Positive for each z that breaks a row, a bound or a cone by more than its tolerance."""
        rows = (self.A @ Z.T).T
        broken = np.maximum(self.row_lower - rows, rows - self.row_upper)
        beyond = np.hstack([
            broken - self.row_tolerances(Z, share),
            np.maximum(self.lower - Z, Z - self.upper) - self._errors(Z, share),
        ]).max(axis=1, initial=-1)  # fmt: skip
        if self.gates:
            switches, values, columns = np.transpose(self.gates)
            leaks = np.abs(Z[:, columns]) * (Z[:, switches].round() == values)
            beyond = np.maximum(beyond, leaks.max(axis=1) - share * SMALL_VARIABLE)
        return np.asarray(np.maximum(beyond, [self.cones.excess(z, share) for z in Z]))

    def with_bounds_from_rows(self) -> "Program":
        """A row of one variable becomes its bound. It goes, unless it is an equality."""
        A, lower, upper = self.A, self.lower.copy(), self.upper.copy()
        single = np.diff(A.indptr) == 1
        columns, entries = A.indices[A.indptr[:-1][single]], A.data[A.indptr[:-1][single]]
        limits = np.array([self.row_lower[single], self.row_upper[single]]) / entries
        limits.sort(axis=0)
        np.maximum.at(lower, columns, limits[0])
        np.minimum.at(upper, columns, limits[1])
        lower = np.where(self.integers, np.ceil(lower - 1e-9), lower)
        upper = np.where(self.integers, np.floor(upper + 1e-9), upper)
        if (lower > upper).any():  # the rows stay, for a solver to judge
            return self
        has_limit = (self.row_lower > -np.inf) | (self.row_upper < np.inf)
        kept = has_limit & (~single | (self.row_lower == self.row_upper))
        return replace(self.with_rows(kept), lower=lower, upper=upper)

    def with_rows(self, kept: NDArray[np.bool_]) -> "Program":
        return replace(
            self, A=self.A[kept], row_lower=self.row_lower[kept], row_upper=self.row_upper[kept]
        )

    def with_columns(self, lower: ArrayLike, upper: ArrayLike, integers: ArrayLike) -> "Program":
        """With further variables, which nothing uses yet. `lower` has an entry for each."""
        count = np.size(lower)
        size, cones = self.n + count, self.cones

        def joined(old: ArrayLike, new: ArrayLike) -> NDArray[Any]:
            return np.append(np.broadcast_to(old, self.n), np.broadcast_to(new, count))

        return replace(
            self,
            C=np.pad(self.C, ((0, 0), (0, count))),
            H={i: _resized(H, size, size) for i, H in self.H.items()},
            A=_resized(self.A, self.m, size),
            lower=joined(self.lower, lower),
            upper=joined(self.upper, upper),
            integers=joined(self.integers, integers),
            cones=Cones(_resized(cones.G, len(cones.h), size), cones.h, cones.cones),
        )

    def gated(self, box: Box) -> Box:
        """The box with 0 for each variable whose gate it keeps shut. It may then be empty."""
        lower, upper = box[0].copy(), box[1].copy()
        shut = [j for switch, value, j in self.gates if lower[switch] == value == upper[switch]]
        lower[shut], upper[shut] = np.maximum(lower[shut], 0), np.minimum(upper[shut], 0)
        return lower, upper

    def with_constant_rows_rounded(self) -> "Program":
        """A row whose variables are all fixed, such as 0.1 + 0.2 = 0.3, may miss by rounding."""
        limits = np.array([self.row_lower, self.row_upper])
        limits[(np.diff(self.A.indptr) == 0) & (np.abs(limits) < CONSTANT_ROW)] = 0
        return replace(self, row_lower=limits[0], row_upper=limits[1])

    def relaxed_within(self, box: Box) -> "Program":
        """Without whole numbers. What the box fixes moves into the rows' limits, with its big M."""
        box = self.gated(box)
        fixed = box[0] == box[1]
        shifts = self.A @ np.where(fixed, box[0], 0)
        A = self.A.multiply(~fixed).tocsr()
        A.eliminate_zeros()
        program = replace(
            self,
            A=A,
            row_lower=self.row_lower - shifts,
            row_upper=self.row_upper - shifts,
            lower=box[0],
            upper=box[1],
            integers=np.zeros(self.n, bool),
            gates=(),
        )
        return program.with_constant_rows_rounded().with_bounds_from_rows()

    @cached_property
    def digest(self) -> str:
        """The same for programs with the same numbers."""
        arrays = [self.C, self.constants, self.row_lower, self.row_upper, self.lower, self.upper]
        arrays += [self.cones.h, 1.0 * self.integers, np.array(list(self.H), float)]
        arrays += [np.array(self.gates, float)] if self.gates else []
        for matrix in (self.A, self.cones.G, *self.H.values()):
            arrays += [matrix.data, matrix.indices, matrix.indptr]
        total = sha256(repr(self.cones.cones).encode())
        for array in arrays:
            total.update(np.ascontiguousarray(array, float).data)
        return total.hexdigest()

    @cached_property
    def has_big_m(self) -> bool:
        entries = np.abs(self.A.data[self.A.data != 0])
        return bool(entries.max(initial=0) >= BIG_M * entries.min(initial=np.inf))

    @cached_property
    def huge_ms(self) -> Any:
        """The entries of A by which a fraction that an engine takes for 0 could switch a row on.

        Its presolve may round such a switch off, and so lose the designs that need it.
        """
        from scipy import sparse

        A = self.A.tocoo()
        sizes, least = np.abs(A.data), np.full(self.m, np.inf)
        np.minimum.at(least, A.row[sizes > 0], sizes[sizes > 0])
        huge = self.integers[A.col] & (sizes >= HUGE_M * least[A.row])
        return sparse.csr_array((A.data[huge], (A.row[huge], A.col[huge])), A.shape)

    @cached_property
    def objective_sizes(self) -> mf.Array:
        """The largest coefficient of each."""
        sizes = np.abs(self.C).max(axis=1)
        for i, H in self.hessians.items():
            sizes[i] = max(sizes[i], H.diagonal().max())
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def objective_steps(self) -> mf.Array:
        """A step needs an objective of integer variables alone."""
        steps = np.zeros(len(self.C))
        if not self.integers.any():
            return steps
        for i, row in enumerate(self.C):
            used, terms = row != 0, [row]
            if (H := self.H.get(i)) is not None:
                used, terms = used | (H.diagonal() != 0), [row, H.data, H.diagonal() / 2]
            if self.integers[used].all():
                steps[i] = common_step(np.concatenate(terms))
        return steps

    @cached_property
    def objective_grains(self) -> mf.Array:
        movable = self.integers & (self.lower < self.upper)
        pairs = zip(self.objective_steps, self.C, strict=True)
        return np.array([step or grain(row[movable]) for step, row in pairs])

    @cached_property
    def hessians(self) -> dict[int, Any]:
        """H, each as a dense array where products with that are faster."""
        return {i: H.toarray() if H.nnz > self.n**2 / 10 else H for i, H in self.H.items()}

    @cached_property
    def transposed(self) -> Any:
        return self.A.T.tocsr()

    @cached_property
    def _magnitudes(self) -> Any:
        return abs(self.A)

    def _errors(self, z: mf.Array, share: float) -> mf.Array:
        return np.where(self.integers, 1e-14 * np.abs(z), share * (np.abs(z) + SMALL_VARIABLE))


def _resized(matrix: Any, rows: int, columns: int) -> Any:
    matrix = matrix.copy()
    matrix.resize((rows, columns))
    return matrix
