"""A problem from cvxpy expressions and constraints."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

import moframe as mf

FEASIBILITY = 1e-7  # of a constraint's size; interior-point answers are no more exact
STATUSES = {
    "Solved": mf.Status.CONVERGED,
    "PrimalInfeasible": mf.Status.INFEASIBLE,
    "DualInfeasible": mf.Status.UNBOUNDED,
}


class CvxpyProblem(mf.Problem):
    """cvxpy objectives and constraints. x is their variables, flattened, oldest first."""

    def __init__(
        self,
        objectives: Sequence[Any],
        constraints: Sequence[Any] = (),
        objective_names: Sequence[str] | None = None,
    ) -> None:
        """Each objective is a `Minimize`, a `Maximize`, or an expression to minimize."""
        try:
            import cvxpy as cp
        except ImportError:
            raise mf.InputError("This needs cvxpy; install the extra moframe[cvxpy].") from None

        try:
            goals = [
                o if isinstance(o, cp.Minimize | cp.Maximize) else cp.Minimize(o)
                for o in objectives
            ]
            self.constraints = list(constraints)
            cp.Problem(cp.Minimize(0), self.constraints)
        except (TypeError, ValueError) as error:
            raise mf.InputError(
                f"cvxpy cannot read the objectives or constraints: {error}"
            ) from None
        for kind, parts in {"objectives": goals, "constraints": self.constraints}.items():
            for i, part in enumerate(parts):
                if not hasattr(part, "is_dcp"):
                    raise mf.InputError(f"{kind}[{i}] is {part!r}, and not a cvxpy constraint.")
                if not part.is_dcp():
                    raise mf.InputError(f"{kind}[{i}] is not convex by cvxpy's rules.")
        maximize = [isinstance(goal, cp.Maximize) for goal in goals]
        self.objectives = [
            cp.sum(-g.expr if up else g.expr) for g, up in zip(goals, maximize, strict=True)
        ]
        whole = cp.Problem(cp.Minimize(sum(self.objectives)), self.constraints)
        self.variables = sorted(whole.variables(), key=lambda variable: variable.id)
        if whole.is_mixed_integer() or any(variable.is_complex() for variable in self.variables):
            raise mf.InputError("cvxpy variables must be real and continuous.")
        if any(v.attributes["diag"] or v.attributes["sparsity"] for v in self.variables):
            raise mf.InputError(
                "Write a diagonal or sparse cvxpy variable as a vector of its entries."
            )
        if any(parameter.value is None for parameter in whole.parameters()):
            raise mf.InputError("Every cvxpy Parameter needs a value.")
        self._conditions = self.constraints + [c for v in self.variables for c in v.domain]
        self._sizes = np.zeros(len(self._conditions))
        """The largest that each condition's sides have been near an answer."""
        self._proof: tuple[bytes, mf.Array] | None = None
        super().__init__(
            n_var=sum(variable.size for variable in self.variables),
            n_obj=len(goals),
            n_ieq_constr=len(self._conditions),
            convex=True,
            maximize=maximize,
            objective_names=objective_names,
            variable_names=[
                variable.name() + (str(list(index)) if index else "")
                for variable in self.variables
                for index in np.ndindex(variable.shape)
            ],
        )

    def unpack(self, x: mf.Array) -> dict[Any, mf.Array]:
        """The value of each cvxpy variable at x."""
        parts = np.split(np.array(x, dtype=float), np.cumsum([v.size for v in self.variables])[:-1])
        return {v: part.reshape(v.shape) for v, part in zip(self.variables, parts, strict=True)}

    def evaluate(self, X: mf.Array) -> mf.Array:
        rows = []
        with self._borrowed(), np.errstate(all="ignore"):
            for x in X:
                self._assign(x)
                violations = [np.max(condition.violation()) for condition in self._conditions]
                rows.append(
                    [*(f.value for f in self.objectives), *(violations - FEASIBILITY * self._sizes)]
                )
        return np.array(rows, dtype=float).reshape(len(X), self.n_values)

    def lower_bounds(
        self,
        weights: mf.Array,
        caps: mf.Array,
        X: mf.Array,
        F: mf.Array,
        certificates: mf.Array | None,
    ) -> mf.Array | None:
        """From the dual solution of this problem's own latest solve, if that is what is asked."""
        if self._proof is None or len(X) != 1 or self._proof[0] != X[0].tobytes():
            return None
        return self._proof[1][None]

    def minimize(self, subproblem: mf.Subproblem) -> mf.Solution:
        import cvxpy as cp

        from moframe_cvxpy import conic

        W, caps = subproblem.W, subproblem.caps
        ranges = np.ones(self.n_obj) if subproblem.ranges is None else subproblem.ranges
        unit, capped = float((W @ ranges).max()), np.flatnonzero(np.isfinite(caps))
        rows = [
            sum(w / unit * f for w, f in zip(row, self.objectives, strict=True) if w)
            + offset / unit
            for row, offset in zip(W, subproblem.c, strict=True)
        ]
        ceiling = rows[0] if len(rows) == 1 else cp.Variable()
        under = [row <= ceiling for row in rows] if len(rows) > 1 else []
        limits = [(self.objectives[i] - caps[i]) / ranges[i] <= 0 for i in capped]
        unused = [c for i in np.flatnonzero(~W.any(axis=0)) for c in self.objectives[i].domain]
        every = 0 * sum(cp.sum(variable) for variable in self.variables)  # so that all get a value
        program = cp.Problem(
            cp.Minimize(ceiling + every), under + limits + unused + self.constraints
        )

        with self._borrowed(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # "may be inaccurate": the gap says by how much
            outcome = conic.solve(program)
            status = STATUSES.get(outcome.status.removeprefix("Almost"), mf.Status.FAILED)
            if not status.solved:
                message = f"Clarabel ended with {outcome.status}"
                return mf.Solution(None, status, outcome.iterations, message=message)
            x = np.concatenate([np.ravel(v.value) for v in self.variables]).astype(float)
            for probe in (x, x / 2, x + outcome.size):
                self._assign(probe)
                self._sizes = np.fmax(
                    self._sizes, [_size(condition) for condition in self._conditions]
                )

        # The multipliers give the plane that supports the front here, and the dual its level.
        shares = np.maximum([float(np.sum(c.dual_value)) for c in under] or [1.0], 0)
        prices = (
            np.maximum([float(np.sum(c.dual_value)) for c in limits], 0) * unit / ranges[capped]
        )
        support = shares @ W
        support[capped] += prices
        least = unit * (program.solution.opt_val - outcome.doubt) - shares @ subproblem.c
        least += prices @ caps[capped]
        self._proof = x.tobytes(), np.append(support, least)
        return mf.Solution(x, mf.Status.CONVERGED, outcome.iterations)

    def _assign(self, x: mf.Array) -> None:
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


def _size(constraint: Any) -> float:
    """Of its larger side, where that is finite."""
    sides = [np.nan_to_num(np.abs(side.value), posinf=0) for side in constraint.args]
    return max(float(np.max(side)) for side in sides)
