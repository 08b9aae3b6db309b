"""What all algebraic models share: a program, whose variables include the user's."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.duality import supporting_planes
from moframe_algebraic.program import Program


@dataclass(frozen=True, eq=False)
class Compiled:
    """A scaled program, and the way between its variables z and the problem's x."""

    program: Program
    columns: NDArray[np.intp]
    """Of each entry of x in z. Any others are auxiliary."""
    scales: mf.Array
    source: Program | None = None
    """Before it was scaled."""
    floors: mf.Array | None = None
    """Lower bounds on x that the program's cones only imply."""
    learnt: dict[str, Any] = field(default_factory=dict)
    """What a solver has found that holds for every run."""

    @classmethod
    def of(cls, program: Program, columns: NDArray[np.intp] | None = None) -> "Compiled":
        from moframe_algebraic.scaling import scaled

        columns = np.arange(program.n) if columns is None else columns
        well_scaled, scales = scaled(program)
        return cls(well_scaled, columns, scales[columns], source=program)

    def design(self, z: mf.Array) -> mf.Array:
        inside = np.clip(z, self.program.lower, self.program.upper)
        x = inside[..., self.columns] * self.scales + 0.0
        return np.asarray(x if self.floors is None else np.maximum(x, self.floors))

    def lifted(self, X: mf.Array) -> mf.Array:
        """Rows of z for rows of x, with 0 for the auxiliary variables."""
        Z = np.zeros((len(X), self.program.n))
        Z[:, self.columns] = X / self.scales
        return Z

    @cached_property
    def row_factors(self) -> mf.Array:
        """By which the source's rows have been multiplied."""
        assert self.source is not None
        own = np.bincount(self.columns, self.scales, self.program.n)
        before, after = abs(self.source.A) @ own, abs(self.program.A) @ (own > 0)
        return np.asarray(np.where(before > 0, after, 1) / np.where(before > 0, before, 1))

    @cached_property
    def auxiliary(self) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(self.program.n), self.columns)


class NotConvex(mf.InputError):
    """A quadratic objective is not, and so needs a global solver."""


class ModelProblem(mf.Problem):
    """A model that is given by formulas, and answers in its author's terms."""

    algebraic = True

    def assign(self, point: mf.Point) -> None:
        """Put a point's values into the variables of the user's own model."""
        self._write(self._design_of(point))

    def duals(self, point: mf.Point, of: str | None = None) -> dict[str, Any]:
        """By each constraint's name: how the objective `of` changes with its limit, at a point.

        That is the first one by default. The other objectives are held, and have their own duals
        under their names. The integers are held too. An indexed constraint gives a Series.
        """
        names = self.objective_names
        if of is not None and of not in names:
            raise mf.InputError(mf.unknown_name("objective", str(of), names))
        return self._duals(self._design_of(point), 0 if of is None else names.index(of))

    def _write(self, x: mf.Array) -> None:
        raise mf.InputError("This model has no variables of the user's to assign to.")

    def _duals(self, x: mf.Array, objective: int) -> dict[str, Any]:
        raise mf.InputError("This model has no duals.")

    def _design_of(self, point: mf.Point) -> mf.Array:
        if not isinstance(point, mf.Point):
            kind = type(point).__name__
            raise mf.InputError(f"Give a point, such as front[0] or front.select(), not a {kind}.")
        if len(point.x) != self.n_var:
            raise mf.InputError(
                f"The point has {len(point.x):,} variables, and this model has {self.n_var:,}."
            )
        if not point.feasible:
            raise mf.InputError(f"The point has no design, as its status is {point.status}.")
        if not isinstance(point, mf.Member) or point.variable_names == self.variable_names:
            return np.array(point.x, float)
        values = dict(zip(point.variable_names, point.x.tolist(), strict=True))
        if absent := [name for name in self.variable_names if name not in values]:
            raise mf.InputError(f"The point is another model's, as it has no variable {absent[0]}.")
        return np.array([values[name] for name in self.variable_names])


class AlgebraicProblem(ModelProblem):
    """Subclass it with `compiled` and `evaluate`, and the algebraic solvers take it."""

    @property
    @abstractmethod
    def compiled(self) -> Compiled: ...

    @property
    def digest(self) -> str:
        return (self.compiled.source or self.compiled.program).digest[:16]

    @property
    def objective_steps(self) -> mf.Array:
        return self.compiled.program.objective_steps

    @property
    def objective_grains(self) -> mf.Array:
        return self.compiled.program.objective_grains

    @property
    def variable_scales(self) -> mf.Array:
        """From the coefficients, so that nothing is probed."""
        widths = self.upper - self.lower
        scales = np.minimum(self.compiled.scales, widths)
        return np.asarray(np.where(self.integers & (widths < np.inf), widths, scales))

    def lower_bounds(
        self, weights: mf.Array, caps: mf.Array, X: mf.Array, F: mf.Array,
        certificates: mf.Array | None,
    ) -> mf.Array | None:  # fmt: skip
        if certificates is None:
            return None
        return supporting_planes(self.compiled.program, certificates)

    def _convex(self, program: Program) -> Program:
        """With each quadratic that is convex but for the rounding of its entries made so."""
        from moframe_algebraic.quadratic.roots import is_semidefinite, nearest_semidefinite

        repaired = {}
        for i in (i for i, H in program.hessians.items() if not is_semidefinite(H)):
            repaired[i], least = nearest_semidefinite(program.H[i])
            if repaired[i] is None:
                shape = "convex" if self.signs[i] > 0 else "concave, as it is maximized"
                cause = ""
                if least is not None:
                    cause = f", but its matrix has the eigenvalue {self.signs[i] * least / 2:.3g}"
                raise NotConvex(
                    f"The quadratic {self.objective_names[i]} must be {shape}{cause}. If it is a "
                    "covariance, give it with more digits, or estimate it from complete rows."
                )
        return replace(program, H=program.H | repaired) if repaired else program


def compiled_of(problem: mf.Problem) -> Compiled:
    assert isinstance(problem, AlgebraicProblem)
    return problem.compiled


def program_of(problem: mf.Problem) -> Program | None:
    return problem.compiled.program if isinstance(problem, AlgebraicProblem) else None
