"""A problem from cvxpy expressions and constraints."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic import (
    FEASIBILITY,
    AlgebraicProblem,
    Compiled,
    Program,
    conflict_among,
    needing,
)

DIRECT = {
    "Equality", "Inequality", "NonNeg", "NonPos", "Zero", "SOC", "PSD", "ExpCone", "PowCone3D",
}  # fmt: skip
ROUNDING = 1e-13  # of a scaled equality, whose tolerance then need not be worked out


class _Compiled(Compiled):
    """With the parts of the program that can be evaluated without its auxiliary variables."""

    @cached_property
    def indirect_objectives(self) -> NDArray[np.intp]:
        """Those that depend on auxiliary variables."""
        used = self.program.C != 0
        for i, H in self.program.H.items():
            used[i] |= H.diagonal() != 0
        return np.flatnonzero(used[:, self.auxiliary].any(axis=1))

    @cached_property
    def direct(self) -> Program:
        """With only the inequalities and cones that do not depend on auxiliary variables."""
        program, auxiliary, cones = self.program, self.auxiliary, self.program.cones
        rows = (abs(program.A) @ auxiliary == 0) & ~self.is_equality
        uses = np.bincount(cones.owners, abs(cones.G) @ auxiliary, minlength=len(cones))
        lower, upper = np.where(auxiliary, [[-np.inf], [np.inf]], [program.lower, program.upper])
        return replace(
            program.with_rows(rows), H={}, lower=lower, upper=upper, cones=cones.only(uses == 0)
        )

    @cached_property
    def is_equality(self) -> NDArray[np.bool_]:
        return np.asarray(self.program.row_lower == self.program.row_upper)

    @cached_property
    def equalities(self) -> tuple[Any, mf.Array]:
        """(A, b) of Az = b. One that depends on auxiliary variables is 0 = 0."""
        rows = self.program.with_rows(self.is_equality)
        direct = abs(rows.A) @ self.auxiliary == 0
        return rows.A.multiply(direct[:, None]).tocsr(), rows.row_upper * direct


class CvxpyProblem(AlgebraicProblem):
    """cvxpy objectives and constraints. x is their variables, flattened, oldest first."""

    def __init__(
        self,
        objectives: Sequence[Any] | Mapping[str, Any],
        constraints: Sequence[Any] | Mapping[str, Any] = (),
        objective_names: Sequence[str] | None = None,
    ) -> None:
        """Each objective is a `Minimize`, a `Maximize`, or an expression to minimize.

        Dictionaries give the objectives and the constraints names.
        """
        if isinstance(objectives, Mapping):
            objective_names = objective_names or list(objectives)
            objectives = list(objectives.values())
        with needing("cvxpy"):
            import cvxpy as cp

            from moframe_cvxpy.rewriting import domain_floors, floored, whole_entries

        try:
            goals = [
                o if isinstance(o, cp.Minimize | cp.Maximize) else cp.Minimize(o)
                for o in objectives
            ]
            named = _by_name(constraints)
            self.constraint_names, self.constraints = list(named), list(named.values())
            cp.Problem(cp.Minimize(0), self.constraints)
        except (TypeError, ValueError) as error:
            raise mf.InputError(
                f"cvxpy cannot read the objectives or constraints: {error}"
            ) from None
        maximize = [isinstance(goal, cp.Maximize) for goal in goals]
        self.objectives = [-g.expr if up else g.expr for g, up in zip(goals, maximize, strict=True)]
        _require_convex(self.objectives, self.constraints)
        model = cp.Problem(cp.Minimize(sum(self.objectives)), self.constraints)
        self.variables = sorted(model.variables(), key=lambda variable: variable.id)
        self._parameters = model.parameters()
        _require_plain(self.variables, self._parameters, self.constraints)
        indirect = [c for c in self.constraints if not _is_direct(c)]
        # An answer may miss the domain of a root by a rounding error, and cvxpy would give NaN.
        # So a variable gets a bound, and any other argument a constraint with a tolerance.
        floors = domain_floors([*self.objectives, *(side for c in indirect for side in c.args)])
        inner = [(above, floor) for above, floor in floors if not isinstance(above, cp.Variable)]
        self._evaluated = [floored(objective, inner) for objective in self.objectives]
        self._indirect = [floored(c, inner) for c in indirect]
        self._indirect += [above >= floor for above, floor in inner]
        self._latest: list[Any] = []
        """The Parameters' values, and the model that was compiled with them."""
        super().__init__(
            n_var=sum(variable.size for variable in self.variables),
            n_obj=len(goals),
            n_ieq_constr=1 + len(self._indirect),
            integers=np.concatenate([whole_entries(variable) for variable in self.variables]),
            lower=self._lower_bounds(floors),
            convex=True,
            maximize=maximize,
            objective_names=objective_names,
            variable_names=[
                variable.name() + (str(list(index)) if index else "")
                for variable in self.variables
                for index in np.ndindex(variable.shape)
            ],
        )
        self._compile()
        self.n_eq_constr = len(self.compiled.equalities[1])

    @property
    def value_names(self) -> list[str]:
        constraints = [
            "a constraint",
            *map(str, self._indirect),
            *["an equality"] * self.n_eq_constr,
        ]
        return [*self.objective_names, *constraints]

    def unpack(self, x: mf.Array) -> dict[Any, mf.Array]:
        """The value of each cvxpy variable at x."""
        parts = np.split(np.array(x, dtype=float), np.cumsum([v.size for v in self.variables])[:-1])
        return {v: part.reshape(v.shape) for v, part in zip(self.variables, parts, strict=True)}

    @property
    def compiled(self) -> _Compiled:
        """Anew only when a Parameter has a new value."""
        if not all(map(_equal, (p.value for p in self._parameters), self._latest[0])):
            self._compile()
        return cast("_Compiled", self._latest[1])

    def evaluate(self, X: mf.Array) -> mf.Array:
        """The matrix form gives what it can without its auxiliary variables, and cvxpy the rest."""
        compiled, values = self.compiled, np.empty((len(X), self.n_values))
        Z = compiled.lifted(X := np.asarray(X, dtype=float))
        values[:, : self.n_obj] = compiled.program.objectives(Z)
        values[:, self.n_obj] = compiled.direct.excesses(Z, share=0)
        A, b = compiled.equalities
        residuals = (A @ Z.T).T - b
        values[:, self.n_values - len(b) :] = np.where(np.abs(residuals) < ROUNDING, 0, residuals)
        if len(compiled.indirect_objectives) or self._indirect:
            with self._borrowed(), np.errstate(all="ignore"):
                for x, row in zip(X, values, strict=True):
                    self._write(x)
                    for i in compiled.indirect_objectives:
                        row[i] = np.sum(self._evaluated[i].value)
                    violations = [np.max(c.violation()) for c in self._indirect]
                    row[self.n_obj + 1 : self.n_obj + self.n_ieq_constr] = violations
        return values

    def tolerances(self, x: mf.Array) -> mf.Array:
        """The direct constraints' worst violation passes if each is within its own tolerance."""
        compiled, sizes = self.compiled, np.zeros(len(self._indirect))
        z = compiled.lifted(x[None])[0]
        direct = np.inf if compiled.direct.admits(z) else 0.0
        with self._borrowed(), np.errstate(all="ignore"):
            uneven = compiled.scales * np.linspace(1, 2, len(x))  # so that no difference cancels
            for probe in (x, x / 2, x + uneven) if self._indirect else ():
                self._write(probe)
                sizes = np.fmax(sizes, [_size(constraint) for constraint in self._indirect])
        equalities = compiled.program.row_tolerances(z)[compiled.is_equality]
        z[compiled.auxiliary] = 1  # about their size, once they are scaled
        return np.hstack(
            [compiled.program.objective_tolerances(z), direct, FEASIBILITY * sizes, equalities]
        )

    def conflict(self) -> list[str]:
        from moframe_cvxpy.compilation import compile_model

        def program_of(kept: NDArray[np.bool_]) -> Program:
            some = list(compress(self.constraints, kept))
            return compile_model([0 * self.variables[0].sum()], some, self.variables)[0]

        return conflict_among(self, self.constraint_names, program_of)

    def _duals(self, x: mf.Array, objective: int) -> dict[str, Any]:
        """Those of the constraints have cvxpy's shapes and signs."""
        from moframe_cvxpy.rewriting import multipliers

        others = [i for i in range(self.n_obj) if i != objective]
        caps = self.evaluate(x[None])[0, others] + self.tolerances(x)[others]
        limits = [self.objectives[i] <= cap for i, cap in zip(others, caps, strict=True)]
        found = multipliers(self.objectives[objective], self.constraints + limits, self.unpack(x))
        duals = dict(zip(self.constraint_names, found, strict=False))
        for i, price in zip(others, found[len(self.constraints) :], strict=True):
            duals[self.objective_names[i]] = float(-self.signs[objective] * self.signs[i] * price)
        return duals

    def _compile(self) -> None:
        from moframe_cvxpy.compilation import compile_model

        program, columns = compile_model(self.objectives, self.constraints, self.variables)
        compiled = replace(_Compiled.of(self._convex(program), columns), floors=self.lower)
        self._latest[:] = deepcopy([p.value for p in self._parameters]), compiled

    def _lower_bounds(self, floors: list[tuple[Any, Any]]) -> mf.Array:
        lower = {id(variable): np.full(variable.shape, -np.inf) for variable in self.variables}
        for above, floor in floors:
            if id(above) in lower:
                lower[id(above)] = np.maximum(lower[id(above)], floor.value)
        return np.concatenate([np.ravel(bounds) for bounds in lower.values()])

    def _write(self, x: mf.Array) -> None:
        for variable, value in self.unpack(x).items():
            variable.save_value(value)

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        """The variables are the user's, so they get their values back."""
        kept = [variable.value for variable in self.variables]
        try:
            yield
        finally:
            for variable, value in zip(self.variables, kept, strict=True):
                variable.save_value(value)


def _require_convex(objectives: list[Any], constraints: list[Any]) -> None:
    """Quadratic forms are judged later, by their Hessian."""
    import cvxpy as cp

    from moframe_cvxpy.compilation import split_off_forms

    if any(_holds(objective, cp.transforms.indicator) for objective in objectives):
        raise mf.InputError("Give an indicator's constraints as constraints of the model.")
    rests = [cp.Minimize(split_off_forms(objective)[1]) for objective in objectives]
    for kind, parts in {"objectives": rests, "constraints": constraints}.items():
        for i, part in enumerate(parts):
            if not hasattr(part, "is_dcp"):
                raise mf.InputError(f"{kind}[{i}] is {part!r}, and not a cvxpy constraint.")
            if not part.is_dcp():
                raise mf.InputError(f"{kind}[{i}] is not convex by cvxpy's rules.")


def _require_plain(variables: list[Any], parameters: list[Any], constraints: list[Any]) -> None:
    """What the matrix form cannot hold is refused."""
    import cvxpy as cp

    if any(variable.is_complex() for variable in variables):
        raise mf.InputError("cvxpy variables must be real.")
    if any(v.attributes["diag"] or v.attributes["sparsity"] for v in variables):
        raise mf.InputError("Write a diagonal or sparse cvxpy variable as a vector of its entries.")
    if any(parameter.value is None for parameter in parameters):
        raise mf.InputError("Every cvxpy Parameter needs a value.")
    if not variables:
        raise mf.InputError("The cvxpy model has no variable.")
    if any(isinstance(constraint, cp.FiniteSet) for constraint in constraints):
        raise mf.InputError("Write a FiniteSet with a boolean variable for each of its values.")


def _by_name(constraints: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Those of a list go by their labels, or else by their places. So does a list under a name."""
    if not isinstance(constraints, Mapping):
        constraints = list(constraints)
        labels = [getattr(constraint, "label", None) for constraint in constraints]
        times = Counter(labels)
        return {
            label if label and times[label] == 1 else f"{label or 'constraints'}[{i}]": constraint
            for i, (label, constraint) in enumerate(zip(labels, constraints, strict=True))
        }
    named: dict[str, Any] = {}
    for name, given in constraints.items():
        is_list = isinstance(given, list | tuple)
        named |= {f"{name}[{i}]": c for i, c in enumerate(given)} if is_list else {name: given}
    return named


def _size(constraint: Any) -> float:
    """Of its larger side, where that is finite."""
    sides = [np.nan_to_num(np.abs(side.value), posinf=0) for side in constraint.args]
    return max(float(np.max(side)) for side in sides)


def _holds(expression: Any, kind: type) -> bool:
    return isinstance(expression, kind) or any(_holds(part, kind) for part in expression.args)


def _is_direct(constraint: Any) -> bool:
    """Whether cvxpy compiles it without auxiliary variables."""
    return (
        type(constraint).__name__ in DIRECT
        and all(side.is_affine() for side in constraint.args)
        and not any(atom.__name__ in ("cumsum", "And", "Or", "Xor") for atom in constraint.atoms())
    )


def _equal(first: Any, second: Any) -> bool:
    """Of arrays, dense or sparse."""
    return not np.sum(first != second)
