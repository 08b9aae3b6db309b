"""From a linopy model to the matrix form, and a design back.

linopy numbers the entries of its variables by *labels*, with −1 for one that is masked.
"""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any

import linopy
import numpy as np
from linopy.constants import SOS_DIM_ATTR, SOS_TYPE_ATTR
from linopy.objective import Objective
from numpy.typing import NDArray
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cones, Formulation, Logic, OrderedSet, Program, Translation


class LinopyTranslation(Translation):
    def read(self, expressions: Mapping[str, Any]) -> Formulation:
        if not isinstance(model := self.model, linopy.Model):
            raise mf.InputError(f"The model must be linopy's, not a {type(model).__name__}.")
        if name := next(iter(model.semi_continuous), None):
            raise mf.InputError(f"{name} is semicontinuous; give it a binary instead.")
        labelled = model.variables.label_index
        self._labels, self._columns = labelled.vlabels, labelled.label_to_pos
        self._index_names: dict[str, list[str]] = {}
        n = len(self._labels)
        names, (lower, upper), integers = self._variables()
        rows, A, (row_lower, row_upper), conditions = self._constraints()

        goals = dict(expressions)
        if not model.objective.expression.empty:
            goals.setdefault("objective", model.objective)
        parts = [self._parts(name, goal) for name, goal in goals.items()]
        program = Program(
            C=np.reshape([costs for costs, _, _ in parts], (len(parts), n)),
            constants=np.array([constant for _, constant, _ in parts]),
            H={i: H for i, (_, _, H) in enumerate(parts) if H is not None},
            A=A,
            row_lower=row_lower,
            row_upper=row_upper,
            lower=lower,
            upper=upper,
            integers=integers,
            cones=Cones.none(n),
        )
        return Formulation(
            program,
            maximize=[isinstance(g, Objective) and g.sense == "max" for g in goals.values()],
            objective_names=list(goals),
            variable_names=names,
            row_names=rows,
            logic=Logic(list(self._sets()), conditions),
            index_names=self._index_names,
        )

    def write(self, x: mf.Array) -> None:
        model, values = self.model, np.full(len(self._columns) + 1, np.nan)
        values[self._labels] = x
        model.reset_solution()  # the duals of an earlier solve belong to another design
        for _, variable in model.variables.items():
            variable.solution = variable.labels.copy(data=values[variable.labels.values])
        model.status, model.termination_condition = "ok", "optimal"
        costs, constant, H = self._parts("objective", model.objective)
        model.objective.set_value(costs @ x + constant + (0 if H is None else x @ H @ x / 2))

    def _variables(self) -> tuple[list[str], mf.Array, NDArray[np.bool_]]:
        """Their names, their lower and upper bounds, and which are integers."""
        names, bounds, integers = list[str](), [np.empty((2, 0))], [np.empty(0, bool)]
        for name, variable in self.model.variables.items():
            present = variable.labels.values.ravel() != -1
            names += self._names(name, variable.labels, present)
            both = np.array([variable.lower.values, variable.upper.values])
            bounds.append(both.reshape(2, -1)[:, present])
            is_integer = variable.attrs["binary"] or variable.attrs["integer"]
            integers.append(np.full(present.sum(), is_integer))
        return names, np.hstack(bounds), np.concatenate(integers)

    def _constraints(self) -> tuple[list[str], Any, mf.Array, dict[int, tuple[int, int]]]:
        """Their names, their matrix, their lower and upper limits, and any indicators."""
        rows, conditions = list[str](), dict[int, tuple[int, int]]()
        blocks, limits = [sparse.csr_array((0, len(self._labels)))], [np.empty((2, 0))]
        labelled = self.model.variables.label_index
        for name, constraint in self.model.constraints.items():
            A, labels, sides, signs = constraint.to_matrix_with_rhs(labelled)
            every = constraint.labels.values.ravel()
            present = np.isin(every, labels, kind="table")
            if (empty := (every != -1) & ~present).any():
                self._require_met(name, constraint, empty)
            if constraint.is_indicator:
                switches, values = (
                    np.broadcast_to(part, constraint.labels.shape).ravel()[present].tolist()
                    for part in (constraint.binary_var, constraint.binary_val)
                )
                if -1 in switches:
                    raise mf.InputError(f"{name} has an entry whose binary is masked.")
                pairs = zip(self._columns[switches].tolist(), values, strict=True)
                conditions |= dict(enumerate(pairs, len(rows)))
            rows += self._names(name, constraint.labels, present)
            blocks.append(A)
            limits.append(np.where([signs == "<", signs == ">"], [[-np.inf], [np.inf]], sides))
        A = sparse.vstack(blocks, format="csr")
        A.eliminate_zeros()
        return rows, A, np.hstack(limits), conditions

    def _names(self, name: str, labels: Any, present: NDArray[np.bool_]) -> Iterator[str]:
        axes = [labels.get_index(dimension) for dimension in labels.dims]
        self._index_names[name] = [
            str(level or dimension)
            for dimension, axis in zip(labels.dims, axes, strict=True)
            for level in axis.names
        ]
        return compress(mf.indexed_names(name, *axes), present.tolist())

    def _require_met(self, name: str, constraint: Any, empty: NDArray[np.bool_]) -> None:
        """linopy leaves out a row without variables, even one that says 0 >= 5."""
        sides, signs = constraint.rhs.values.ravel(), constraint.sign.values.ravel()
        broken = empty & (((sides > 0) & (signs != "<=")) | ((sides < 0) & (signs != ">=")))
        if row := next(self._names(name, constraint.labels, broken), None):
            raise mf.InputError(f"{row} has no variable, and does not hold without one.")

    def _parts(self, name: str, goal: Any) -> tuple[mf.Array, float, Any]:
        """The costs, the constant and any Hessian of an expression, summed over its dimensions."""
        if isinstance(goal, Objective):
            goal = goal.expression
        elif isinstance(goal, linopy.Variable):
            goal = goal.to_linexpr()
        if not isinstance(goal, linopy.LinearExpression | linopy.QuadraticExpression):
            raise mf.InputError(f"{name} is a {type(goal).__name__}, and no linopy expression.")
        if goal.model is not self.model:
            raise mf.InputError(f"{name} is an expression of another model.")
        labels, coefficients = goal.linear_terms()
        if (self._columns[labels] == -1).any():
            raise mf.InputError(f"{name} has a variable that has been removed from the model.")
        costs = np.bincount(self._columns[labels], coefficients, len(self._labels))
        H = None
        if isinstance(goal, linopy.QuadraticExpression):
            H = sparse.csr_array(goal.to_matrix())[self._labels][:, self._labels]
        return costs.astype(float), float(goal.const.sum()), H

    def _sets(self) -> Iterator[OrderedSet]:
        for name, variable in self.model.variables.items():
            if order := variable.attrs.get(SOS_TYPE_ATTR):
                labels = variable.labels.transpose(..., variable.attrs[SOS_DIM_ATTR])
                others = (labels.get_index(dimension) for dimension in labels.dims[:-1])
                rows = labels.values.reshape(-1, labels.shape[-1])
                for own, row in zip(mf.indexed_names(f"{name}-sos", *others), rows, strict=True):
                    yield OrderedSet(own, int(order), self._columns[row[row != -1]])
