"""From the components of a Pyomo model to the matrix form."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentMap, ComponentSet
from pyomo.common.errors import PyomoException
from pyomo.core.base.block import BlockData
from pyomo.repn import generate_standard_repn
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cones, MatrixProblem, Program

UNDERSTOOD = {pyo.Block, pyo.Constraint, pyo.Objective, pyo.Suffix}
"""Of the components that can be active. Any other, such as a disjunction, would be a lost rule."""


class PyomoProblem(MatrixProblem):
    """A Pyomo model, as it is when it is solved."""

    def __init__(self, model: Any) -> None:
        super().__init__(*_translated(model))
        self.model, self._state = model, _state(model)

    def refresh(self) -> None:
        if _state(self.model) != self._state:
            fresh = vars(PyomoProblem(self.model))
            vars(self).clear()
            vars(self).update(fresh)


def _state(model: Any) -> list[Any]:
    """All that a user changes between solves. It takes far less time than a translation."""
    parameters = [p for p in model.component_objects(pyo.Param) if p.mutable]
    formulas = [
        *model.component_data_objects(pyo.Constraint, active=True),
        *model.component_data_objects((pyo.Objective, pyo.Expression)),
    ]
    return [
        [parameter.extract_values() for parameter in parameters],
        [
            (v.fixed and (v.value,), v.bounds, v.is_integer())
            for v in model.component_data_objects(pyo.Var)
        ],
        [objective.sense for objective in model.component_data_objects(pyo.Objective)],
        ComponentSet(formula.expr for formula in formulas),
    ]


def _translated(model: Any) -> tuple[Any, ...]:
    """The arguments of a `MatrixProblem`."""
    if not isinstance(model, BlockData) or not model.parent_component().is_constructed():
        raise mf.InputError("The model must be a ConcreteModel, or an AbstractModel's instance.")
    for part in model.component_objects(active=True):
        if hasattr(part, "deactivate") and part.ctype not in UNDERSTOOD:
            raise mf.InputError(
                f"{part.name} is a {part.ctype.__name__}; transform it into linear constraints."
            )
    blocks = list(model.block_data_objects(active=True))
    objectives = [
        o for b in blocks for o in b.component_data_objects(pyo.Objective, descend_into=False)
    ]
    if len(objectives) < 2:
        raise mf.InputError(f"The model needs two or more objectives, and has {len(objectives)}.")
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))
    goals = [_terms(objective, quadratic=True) for objective in objectives]
    rows = [_terms(constraint, quadratic=False) for constraint in constraints]

    variables = _variables(model, goals + rows)
    columns, n = ComponentMap((v, j) for j, v in enumerate(variables)), len(variables)
    for variable in variables:
        if not (variable.is_integer() or variable.is_continuous()):
            raise mf.InputError(f"The domain of {variable.name} is neither real nor integer.")
    shifts = np.array([row.constant for row in rows], float)
    limits = _limits(constraints, lambda c: (c.lb, c.ub)) - shifts
    row_lower, row_upper = np.where(np.abs(limits) < 16 * mf.EPSILON * np.abs(shifts), 0, limits)
    lower, upper = _limits(variables, lambda v: (v.value, v.value) if v.fixed else v.bounds)
    program = Program(
        _linear_parts(goals, columns).toarray(), np.array([goal.constant for goal in goals], float),
        {i: _hessian(goal, columns) for i, goal in enumerate(goals)}, _linear_parts(rows, columns),
        row_lower, row_upper, lower, upper, np.array([v.is_integer() for v in variables]),
        Cones.none(n),
    )  # fmt: skip
    maximize = [not objective.is_minimizing() for objective in objectives]
    goal_names, variable_names, row_names = (
        [part.name for part in parts] for parts in (objectives, variables, constraints)
    )
    return program, maximize, goal_names, variable_names, row_names, shifts


def _evaluated(component: Any, function: Callable[[Any], Any]) -> Any:
    try:
        return function(component)
    except (ValueError, TypeError, ArithmeticError, PyomoException) as error:
        raise mf.InputError(f"Pyomo cannot evaluate {component.name}: {error}") from None


def _terms(component: Any, quadratic: bool) -> Any:
    """Of an objective, which may be quadratic, or else of a constraint."""
    terms = _evaluated(
        component,
        lambda c: generate_standard_repn(c.expr if quadratic else c.body, quadratic=quadratic),
    )
    if terms.nonlinear_expr is not None:
        raise mf.InputError(f"{component.name} is not linear{' or quadratic' * quadratic}.")
    if not np.isfinite([terms.constant, *terms.linear_coefs, *terms.quadratic_coefs]).all():
        raise mf.InputError(f"{component.name} has a coefficient that is NaN or infinite.")
    return terms


def _variables(model: Any, expressions: list[Any]) -> list[Any]:
    """Those that are used or fixed, in the order of their declaration."""
    used = {id(v): v for terms in expressions for v in terms.linear_vars}
    used |= {id(v): v for terms in expressions for pair in terms.quadratic_vars for v in pair}
    declared = model.component_data_objects(pyo.Var)
    own = {id(v): v for v in declared if id(v) in used or (v.fixed and v.value is not None)}
    return list((own | used).values())


def _limits(components: list[Any], pair_of: Callable[[Any], Any]) -> mf.Array:
    limits = np.array([_evaluated(c, pair_of) for c in components], float).reshape(-1, 2)
    return np.where(np.isnan(limits), [-np.inf, np.inf], limits).T


def _linear_parts(expressions: list[Any], columns: Any) -> Any:
    entries = [entry for terms in expressions for entry in terms.linear_coefs]
    indices = [columns[v] for terms in expressions for v in terms.linear_vars]
    starts = np.cumsum([0, *(len(terms.linear_vars) for terms in expressions)])
    return sparse.csr_array((entries, indices, starts), (len(expressions), len(columns)), float)


def _hessian(terms: Any, columns: Any) -> Any:
    i, j = (
        np.array([[columns[v] for v in pair] for pair in terms.quadratic_vars], int)
        .reshape(-1, 2)
        .T
    )
    Q = sparse.csr_array((np.array(terms.quadratic_coefs, float), (i, j)), (len(columns),) * 2)
    return (Q + Q.T).tocsr()
