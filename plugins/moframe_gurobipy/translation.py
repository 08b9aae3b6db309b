"""From a gurobipy model to the matrix form, and a design back."""

from collections.abc import Iterator, Mapping
from typing import Any

import gurobipy as gp
import numpy as np
from gurobipy import GRB
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cones, Formulation, Logic, OrderedSet, Program, Translation

UNREAD = {
    "NumPWLObjVars": "a piecewise-linear objective",
    "NumScenarios": "scenarios",
    "NumNLConstrs": "nonlinear constraints",
}
"""By the attribute that counts them, which an older Gurobi may lack."""


class GurobipyTranslation(Translation):
    def read(self, expressions: Mapping[str, Any]) -> Formulation:
        if not isinstance(model := self.model, gp.Model):
            raise mf.InputError(f"The model must be gurobipy's, not a {type(model).__name__}.")
        model.update()
        self._require_linear()
        variables = self._variables = model.getVars()
        names, n = model.getAttr("VarName", variables), len(variables)
        kinds = _letters(model.getAttr("VType", variables))
        if (semicontinuous := np.isin(kinds, [b"S", b"N"])).any():
            name = names[semicontinuous.argmax()]
            raise mf.InputError(f"{name} is semicontinuous; give it a binary instead.")
        lower, upper = (np.array(model.getAttr(side, variables), float) for side in ("LB", "UB"))
        binary = kinds == b"B"

        constraints = model.getConstrs()
        rows, senses, sides = (
            list[Any](model.getAttr(part, constraints) if constraints else ())
            for part in ("ConstrName", "Sense", "RHS")
        )
        blocks, conditions = [sparse.csr_array(model.getA() if constraints else (0, n))], {}
        for constraint in model.getGenConstrs():
            switch, value, row, sense, side = model.getGenConstrIndicator(constraint)
            conditions[len(rows)] = switch.index, int(value)
            rows.append(constraint.GenConstrName)
            senses.append(sense)
            sides.append(side - row.getConstant())
            blocks.append(self._row(row))
        A, signs = sparse.vstack(blocks, format="csr"), _letters(senses)
        A.eliminate_zeros()

        goals = {name: (self._scalar(name, given), False) for name, given in expressions.items()}
        for name, goal, is_maximized in self._own_objectives():
            goals.setdefault(name, (goal, is_maximized))
        parts = [self._parts(goal) for goal, _ in goals.values()]
        program = Program(
            C=np.reshape([costs for costs, _, _ in parts], (len(parts), n)),
            constants=np.array([constant for _, constant, _ in parts]),
            H={i: H for i, (_, _, H) in enumerate(parts) if H is not None},
            A=A,
            row_lower=np.where(signs == b"<", -np.inf, sides),
            row_upper=np.where(signs == b">", np.inf, sides),
            lower=np.where(binary, np.maximum(lower, 0), lower),
            upper=np.where(binary, np.minimum(upper, 1), upper),
            integers=kinds != b"C",
            cones=Cones.none(n),
        )
        return Formulation(
            program,
            maximize=[is_maximized for _, is_maximized in goals.values()],
            objective_names=list(goals),
            variable_names=names,
            row_names=rows,
            logic=Logic(list(self._sets()), conditions),
        )

    def write(self, x: mf.Array) -> None:
        """Only a solve of Gurobi's own can set `X`."""
        self.model.setAttr("Start", self._variables, x.tolist())
        self.model.update()

    def _require_linear(self) -> None:
        model = self.model
        if quadratic := model.getQConstrs():
            name = quadratic[0].QCName or "A constraint"
            raise mf.InputError(f"{name} is quadratic; write such a model in cvxpy or Pyomo.")
        for constraint in model.getGenConstrs():
            if constraint.GenConstrType != GRB.GENCONSTR_INDICATOR:
                raise mf.InputError(
                    f"{constraint.GenConstrName} is a general constraint, and of those only "
                    "indicators are taken."
                )
        for attribute, what in UNREAD.items():
            if getattr(model, attribute, 0):
                raise mf.InputError(f"The model has {what}, which cannot be taken.")
        if getattr(model, "IsNLP", 0) and not model.IsQP:
            raise mf.InputError("The model's objective is nonlinear; write such a model in Pyomo.")
        if model.Params.LazyConstraints:
            raise mf.InputError(
                "LazyConstraints is set, and a callback's constraints would be lost."
            )

    def _own_objectives(self) -> Iterator[tuple[str, Any, bool]]:
        """A negative weight is how Gurobi gives an objective the other sense."""
        model, is_maximized = self.model, self.model.ModelSense == GRB.MAXIMIZE
        if not model.IsMultiObj:
            yield "objective", model.getObjective(), is_maximized
            return
        current, taken = model.Params.ObjNumber, set[str]()
        for i in range(model.NumObj):
            model.Params.ObjNumber = i
            name, weight = model.ObjNName or f"f{i + 1}", model.ObjNWeight
            model.Params.ObjNumber = current
            if name in taken:
                name = f"{name}{i + 1}"
            taken.add(name)
            yield name, model.getObjective(i), is_maximized != (weight < 0)

    def _scalar(self, name: str, given: Any) -> Any:
        if isinstance(given, gp.MVar | gp.MLinExpr | gp.MQuadExpr):
            given = given.sum().item()
        if not isinstance(given, gp.Var | gp.LinExpr | gp.QuadExpr):
            raise mf.InputError(f"{name} is a {type(given).__name__}, and no gurobipy expression.")
        given = gp.LinExpr(given) if isinstance(given, gp.Var) else given
        linear = given.getLinExpr() if isinstance(given, gp.QuadExpr) else given
        used = list(map(linear.getVar, range(linear.size())))
        if linear is not given:
            used += [get(i) for get in (given.getVar1, given.getVar2) for i in range(given.size())]
        for variable in used:
            known = 0 <= variable.index < len(self._variables)
            if not (known and variable.sameAs(self._variables[variable.index])):
                raise mf.InputError(
                    f"{name} is an expression of another model, or of a removed variable."
                )
        return given

    def _parts(self, goal: Any) -> tuple[mf.Array, float, Any]:
        """The costs, the constant and any Hessian."""
        H, n = None, len(self._variables)
        if isinstance(goal, gp.QuadExpr):
            terms = range(goal.size())
            places = [goal.getVar1(i).index for i in terms], [goal.getVar2(i).index for i in terms]
            Q = sparse.csr_array(([goal.getCoeff(i) for i in terms], places), (n, n), float)
            H, goal = (Q + Q.T).tocsr(), goal.getLinExpr()
        return self._row(goal).toarray()[0], goal.getConstant(), H

    def _row(self, linear: Any) -> Any:
        terms = range(linear.size())
        columns = [variable.index for variable in map(linear.getVar, terms)]
        parts = list(map(linear.getCoeff, terms)), columns, [0, len(terms)]
        row = sparse.csr_array(parts, (1, len(self._variables)), float)
        row.sum_duplicates()
        return row

    def _sets(self) -> Iterator[OrderedSet]:
        for i, members in enumerate(self.model.getSOSs()):
            order, variables, weights = self.model.getSOS(members)
            by_column = {v.index: weight for v, weight in zip(variables, weights, strict=True)}
            yield OrderedSet.by_weights(f"sos[{i}]", order, by_column)


def _letters(texts: list[str]) -> Any:
    return np.frombuffer("".join(texts).encode(), "S1")
