"""From a PuLP model to the matrix form, and a design back."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pulp
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cones, Formulation, Logic, OrderedSet, Program, Translation


class PulpTranslation(Translation):
    def __init__(
        self, model: Any, objectives: object, maximize: object, families: Mapping[str, Any]
    ) -> None:
        if not isinstance(model, pulp.LpProblem):
            raise mf.InputError(f"The model must be an LpProblem, not a {type(model).__name__}.")
        if not isinstance(families, Mapping):
            raise mf.InputError("variables must be a dictionary, as in {'make': make}.")
        super().__init__(model, objectives, maximize)
        self._families = families

    def read(self, expressions: Mapping[str, Any]) -> Formulation:
        model, goals = self.model, dict(expressions)
        if model.objective is not None:
            goals.setdefault(model.objective.name or "OBJ", model.objective)
        for name, goal in goals.items():
            if not isinstance(goal, pulp.LpAffineExpression | pulp.LpVariable):
                raise mf.InputError(f"{name} is a {type(goal).__name__}, and no PuLP expression.")
        # PuLP keeps an unnamed constraint's name only as its key.
        names, constraints = list(model._constraints), list(model._constraints.values())
        sums = [*map(pulp.LpAffineExpression, goals.values()), *(c.expr for c in constraints)]
        sets = [(1, key, weights) for key, weights in model.sos1.items()]
        sets += [(2, key, weights) for key, weights in model.sos2.items()]

        used = list(chain.from_iterable(sums))
        members = chain.from_iterable(weights for _, _, weights in sets)
        by_identity = {id(variable): variable for variable in chain(used, members)}
        indexed = {
            id(variable): mf.indexed_names(name, *([key] for key in keys))[0]
            for name, family in self._families.items()
            for keys, variable in _entries(family, ())
        }
        order = dict.fromkeys(chain((key for key in indexed if key in by_identity), by_identity))
        columns = {key: j for j, key in enumerate(order)}
        variables = self._variables = [by_identity[key] for key in order]

        entries = np.fromiter(chain.from_iterable(s.values() for s in sums), float, len(used))
        places = np.fromiter(map(columns.__getitem__, map(id, used)), int, len(used))
        starts = np.cumsum([0, *map(len, sums)])
        matrix = sparse.csr_array((entries, places, starts), (len(sums), len(variables)))
        matrix.eliminate_zeros()
        limits = -np.array([c.constant for c in constraints], float)
        senses = np.array([c.sense for c in constraints])
        program = Program(
            C=matrix[: len(goals)].toarray(),
            constants=np.array([s.constant for s in sums[: len(goals)]], float),
            H={},
            A=matrix[len(goals) :],
            row_lower=np.where(senses == pulp.LpConstraintLE, -np.inf, limits),
            row_upper=np.where(senses == pulp.LpConstraintGE, np.inf, limits),
            lower=np.array([-np.inf if v.lowBound is None else v.lowBound for v in variables]),
            upper=np.array([np.inf if v.upBound is None else v.upBound for v in variables]),
            integers=np.array([v.cat == pulp.LpInteger for v in variables], bool),
            cones=Cones.none(len(variables)),
        )
        ordered = [
            OrderedSet.by_weights(
                f"sos{order}[{key}]", order, {columns[id(v)]: w for v, w in weights.items()}
            )
            for order, key, weights in sets
        ]
        return Formulation(
            program,
            maximize=[
                g is model.objective and model.sense == pulp.LpMaximize for g in goals.values()
            ],
            objective_names=list(goals),
            variable_names=[indexed.get(id(v)) or v.name for v in variables],
            row_names=names,
            row_constants=np.array([c.expr.constant for c in constraints], float),
            logic=Logic(ordered),
        )

    def write(self, x: mf.Array) -> None:
        for variable, value in zip(self._variables, x.tolist(), strict=True):
            variable.varValue = value
        self.model.assignStatus(pulp.LpStatusOptimal, pulp.LpSolutionIntegerFeasible)


def _entries(family: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """The variables in nested dictionaries or lists, each with its keys."""
    if isinstance(family, pulp.LpVariable):
        yield keys, family
    elif isinstance(family, Mapping | list | tuple | np.ndarray):
        for key, part in family.items() if isinstance(family, Mapping) else enumerate(family):
            yield from _entries(part, (*keys, key))
    else:
        raise mf.InputError(f"variables holds a {type(family).__name__}, which is no LpVariable.")
