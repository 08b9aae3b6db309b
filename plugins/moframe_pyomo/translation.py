"""From the components of a Pyomo model to the matrix form, and a design back."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.collections import ComponentSet
from pyomo.common.errors import PyomoException
from pyomo.core.base.block import BlockData
from pyomo.core.base.component import ComponentData
from pyomo.core.expr.visitor import identify_variables
from pyomo.repn import StandardRepn, generate_standard_repn
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cones, Formulation, Logic, OrderedSet, Program, Translation
from moframe_pyomo.expressions import Expressions

UNDERSTOOD = {pyo.Block, pyo.Constraint, pyo.Objective, pyo.SOSConstraint, pyo.Suffix}
"""Of the components that can be active. Any other, such as a disjunction, would be a lost rule."""


class PyomoTranslation(Translation):
    def __init__(self, model: Any, objectives: object, maximize: object) -> None:
        if not isinstance(model, BlockData) or not model.parent_component().is_constructed():
            raise mf.InputError(
                "The model must be a ConcreteModel, or an AbstractModel's instance."
            )
        if isinstance(objectives, Mapping):
            objectives = {name: _by_name(given) for name, given in objectives.items()}
        elif isinstance(objectives, list | tuple):
            objectives = list(map(_by_name, objectives))
        super().__init__(model, objectives, maximize)

    def state(self) -> list[Any]:
        """All that a user changes between solves."""
        model = self.model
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
            [
                (members.level, [(id(v), weight) for v, weight in members.get_items()])
                for members in model.component_data_objects(pyo.SOSConstraint, active=True)
            ],
        ]

    def read(self, expressions: Mapping[str, Any]) -> Formulation:
        model = self.model
        for part in model.component_objects(active=True):
            if hasattr(part, "deactivate") and part.ctype not in UNDERSTOOD:
                raise mf.InputError(
                    f"{part.name} is a {part.ctype.__name__}; transform it into constraints."
                )
        objectives, constraints = self._components(expressions)
        sets = list(model.component_data_objects(pyo.SOSConstraint, active=True))
        row_names = _names(constraints)
        goals = [_terms(name, goal, quadratic=True) for name, goal in objectives.items()]
        rows = [_terms(name, c.body) for name, c in zip(row_names, constraints, strict=True)]
        variables = self._variables = _variables(model, goals + rows, sets)
        columns, n = {id(variable): j for j, variable in enumerate(variables)}, len(variables)
        maximize = [
            getattr(goal, "ctype", None) is pyo.Objective and not goal.is_minimizing()
            for goal in objectives.values()
        ]
        H = {i: _hessian(goal, columns) for i, goal in enumerate(goals) if goal.quadratic_vars}
        matrix, constants = _linear_parts(goals + rows, columns)

        k, shifts = len(goals), constants[len(goals) :]
        limits = _limits(constraints, lambda c: (c.lb, c.ub)) - shifts
        limits[np.abs(limits) < 16 * mf.EPSILON * np.abs(shifts)] = 0
        bounds = _limits(variables, lambda v: (v.value, v.value) if v.fixed else v.bounds)
        program = Program(
            C=matrix[:k].toarray(),
            constants=constants[:k],
            H=H,
            A=matrix[k:],
            row_lower=limits[0],
            row_upper=limits[1],
            lower=bounds[0],
            upper=bounds[1],
            integers=_integers(variables),
            cones=Cones.none(n),
        )
        ordered = [
            OrderedSet.by_weights(s.name, s.level, {columns[id(v)]: w for v, w in s.get_items()})
            for s in sets
        ]
        stated = Formulation(
            program,
            maximize,
            list(objectives),
            _names(variables),
            row_names,
            shifts,
            Logic(ordered),
        )
        curved = Expressions(columns)
        names = [*objectives, *row_names]
        for i, terms in enumerate(goals + rows):
            if terms.nonlinear_expr is not None:
                curved.add(i, names[i], terms.nonlinear_expr)
        return curved.added_to(stated)

    def write(self, x: mf.Array) -> None:
        for variable, value in zip(self._variables, x.tolist(), strict=True):
            if not variable.fixed:
                variable.set_value(value, skip_validation=True)

    def _components(self, expressions: Mapping[str, Any]) -> tuple[dict[str, Any], list[Any]]:
        """The objectives by name, and the constraints. Any that is chosen counts, active or not."""
        model, objectives = self.model, dict(expressions)
        constraints = list(model.component_data_objects(pyo.Constraint, active=True))
        own = {
            objective.name: objective
            for block in model.block_data_objects(active=True)
            for objective in block.component_data_objects(pyo.Objective, descend_into=False)
        }
        if self.wanted is None:
            return own, constraints
        for name in (name for name in self.wanted.values() if isinstance(name, str)):
            part = own.get(name)
            part = model.find_component(name) if part is None else part
            if part is None:
                known = [*own, *_names(constraints)]
                raise mf.InputError(mf.unknown_name("objective or constraint", name, known))
            if part.is_indexed():
                raise mf.InputError(f"{name} is indexed; choose one of its entries, or their sum.")
            if part.ctype is not pyo.Constraint:
                objectives.setdefault(name, part)
            elif not part.active:
                constraints.append(part)
        return objectives, constraints


def _by_name(given: Any) -> Any:
    return given.name if isinstance(given, ComponentData | pyo.Component) else given


def _names(parts: list[Any]) -> list[str]:
    return [part.name for part in parts]


def _terms(name: str, expression: Any, quadratic: bool = False) -> Any:
    """A nonlinear expression stays as it is written: multiplied out, its relaxations are weaker."""
    try:
        terms = generate_standard_repn(expression, quadratic=quadratic)
    except (ValueError, TypeError, AttributeError, ArithmeticError, PyomoException) as error:
        raise mf.InputError(f"Pyomo cannot evaluate {name}: {error}") from None
    if terms.nonlinear_expr is not None:
        terms = StandardRepn()
        terms.nonlinear_expr = expression
    return terms


def _variables(model: Any, expressions: list[Any], sets: list[Any]) -> list[Any]:
    """Those that are used or fixed, in the order of their declaration."""
    used = {id(v): v for terms in expressions for v in terms.linear_vars}
    used |= {id(v): v for terms in expressions for pair in terms.quadratic_vars for v in pair}
    used |= {id(v): v for members in sets for v in members.get_variables()}
    for terms in expressions:
        if terms.nonlinear_expr is not None:
            used |= {id(v): v for v in identify_variables(terms.nonlinear_expr, False)}
    declared = model.component_data_objects(pyo.Var)
    own = {id(v): v for v in declared if id(v) in used or (v.fixed and v.value is not None)}
    return list((own | used).values())


def _integers(variables: list[Any]) -> Any:
    """A domain is asked only once, as that is slow."""
    by_domain = {id(variable.domain): variable for variable in variables}
    for variable in by_domain.values():
        if not (variable.is_integer() or variable.is_continuous()):
            raise mf.InputError(f"The domain of {variable.name} is neither real nor integer.")
    whole = {key for key, variable in by_domain.items() if variable.is_integer()}
    return np.array([id(variable.domain) in whole for variable in variables], bool)


def _limits(components: list[Any], pair_of: Callable[[Any], Any]) -> mf.Array:
    pairs = []
    for component in components:
        try:
            pairs.append(pair_of(component))
        except (ValueError, TypeError, ArithmeticError, PyomoException) as error:
            raise mf.InputError(f"Pyomo cannot evaluate {component.name}: {error}") from None
    limits = np.array(pairs, float).reshape(-1, 2)
    return np.where(np.isnan(limits), [-np.inf, np.inf], limits).T


def _linear_parts(expressions: list[Any], columns: Mapping[int, int]) -> tuple[Any, mf.Array]:
    entries = [entry for terms in expressions for entry in terms.linear_coefs]
    indices = [columns[id(v)] for terms in expressions for v in terms.linear_vars]
    starts = np.cumsum([0, *(len(terms.linear_vars) for terms in expressions)])
    matrix = sparse.csr_array((entries, indices, starts), (len(expressions), len(columns)), float)
    return matrix, np.array([terms.constant for terms in expressions], float)


def _hessian(terms: Any, columns: Mapping[int, int]) -> Any:
    i, j = np.array([[columns[id(v)] for v in pair] for pair in terms.quadratic_vars]).T
    Q = sparse.csr_array((np.array(terms.quadratic_coefs, float), (i, j)), (len(columns),) * 2)
    return (Q + Q.T).tocsr()
