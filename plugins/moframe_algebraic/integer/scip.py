"""SCIP as the engine of integer programs with quadratic objectives or second-order cones."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyscipopt as scip
from scipy import sparse

import moframe as mf
from moframe_algebraic.integer.engine import Box, Engine, Outcome
from moframe_algebraic.interior import InteriorSession
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import Program
from moframe_algebraic.quadratic.roots import separable_root

LARGEST_COEFFICIENT = 100.0  # of an objective, as the tolerances of nonlinear rows are absolute
STATUSES = {
    "optimal": mf.Status.CONVERGED,
    "gaplimit": mf.Status.CONVERGED,
    "infeasible": mf.Status.INFEASIBLE,
    "unbounded": mf.Status.UNBOUNDED,
    "timelimit": mf.Status.LIMIT,
    "userinterrupt": mf.Status.LIMIT,
}
OPTIONS = {
    "misc/catchctrlc": False,
    "nlp/disable": True,  # its solver cannot run in two threads, and Clarabel does that part
    "numerics/feastol": 1e-7,
    "limits/gap": 1e-9,
    "constraints/nonlinear/tightenlpfeastol": False,
    "separating/maxrounds": 1,
    "propagating/obbt/freq": -1,
}
LINEAR_CUTS = (
    "aggregation", "cmir", "flowcover", "gomory", "gomorymi", "knapsackcover", "minor", "mixing",
    "rlt", "strongcg", "zerohalf",
)  # fmt: skip
"""They are switched off. On the dense tangents of a quadratic they take most of the time."""


class ScipEngine(Engine):
    accuracy = 1e-6

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        model = self._model = scip.Model()
        model.hideOutput()
        cuts = {f"separating/{name}/freq": -1 for name in LINEAR_CUTS}
        model.setParams(OPTIONS | {name: cuts[name] for name in cuts.keys() & model.getParams()})
        self._variables = [
            model.addVar(vtype="I" if whole else "C", lb=lower, ub=upper)
            for whole, lower, upper in zip(
                program.integers, program.lower, program.upper, strict=True
            )
        ]
        limits = zip(self._sums(program.A), program.row_lower, program.row_upper, strict=True)
        for row, lower, upper in limits:
            model.addCons(scip.ExprCons(row, max(lower, -1e20), min(upper, 1e20)))
        cones = program.cones
        sides = self._defined(-cones.G, cones.h)
        for cone in range(len(cones)):
            first, *rest = (sides[i] for i in np.flatnonzero(cones.owners == cone))
            model.chgVarLb(first, 0)
            model.addCons(scip.sqrt(scip.quicksum(side * side for side in rest)) <= first)

        self._units = program.objective_sizes / LARGEST_COEFFICIENT
        self._objectives = self._sums(program.C / self._units[:, None])
        for i, H in program.H.items():
            L = separable_root(H) / np.sqrt(2 * self._units[i])
            for term in self._defined(L, np.zeros(L.shape[0])):
                square = model.addVar(lb=0)  # one for each term gives tighter cuts than their sum
                model.addCons(term * term <= square)
                self._objectives[i] += square
        self._ceiling, self._posed = model.addVar(lb=None), list[Any]()
        model.setObjective(self._ceiling)

    def cancel(self) -> None:
        super().cancel()
        self._model.interruptSolve()

    def branch_and_bound(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        model, program = self._model, self.program
        if not subproblem.capped and self._relaxed(subproblem, box).status == mf.Status.UNBOUNDED:
            return Outcome(mf.Status.UNBOUNDED)  # SCIP would branch without end
        model.freeTransform()
        for variable, lower, upper in zip(self._variables, *np.clip(box, -1e20, 1e20), strict=True):
            model.chgVarLb(variable, -1e20)
            model.chgVarUb(variable, upper)
            model.chgVarLb(variable, lower)
        offset, unit = self._pose(subproblem)
        value = (
            np.inf
            if incumbent is None
            else subproblem.scalarize(program.objectives(incumbent[None])[0])
        )
        model.setObjlimit(min((value - offset) / unit, 1e20))
        model.setHeuristics(
            scip.SCIP_PARAMSETTING.DEFAULT if incumbent is None else scip.SCIP_PARAMSETTING.OFF
        )
        model.setParam("limits/time", np.clip(mf.seconds_left(subproblem.problem), 0, 1e20))
        if self.cancelled:
            return Outcome(mf.Status.LIMIT)
        model.optimizeNogil()
        word = model.getStatus()
        status, message = STATUSES.get(word, mf.Status.FAILED), f"SCIP ended with {word}"
        if word == "inforunbd":
            message = "the model is infeasible or unbounded"
        if status == mf.Status.INFEASIBLE and incumbent is not None:  # nothing is better
            return Outcome(mf.Status.CONVERGED, incumbent, value)
        if status not in (mf.Status.CONVERGED, mf.Status.LIMIT) or not model.getNSols():
            return Outcome(status, message=message)
        best = model.getBestSol()
        z = np.array([best[variable] for variable in self._variables])
        return Outcome(status, z, offset + unit * model.getDualbound(), message=message)

    def continuous_part(self, subproblem: mf.Subproblem, box: Box) -> mf.Array | None:
        return self._relaxed(subproblem, box).x

    def _relaxed(self, subproblem: mf.Subproblem, box: Box) -> mf.Solution:
        program = replace(
            self.program, lower=box[0], upper=box[1], integers=np.zeros(len(box[0]), bool)
        )
        unscaled = Compiled(program, np.arange(program.n), np.ones(program.n))
        return InteriorSession(unscaled).solve(subproblem)

    def _pose(self, subproblem: mf.Subproblem) -> tuple[float, float]:
        """The subproblem's value is offset + unit × SCIP's."""
        model, constants = self._model, self.program.constants
        for row in self._posed:
            model.delCons(row)
        W, offsets = subproblem.W * self._units, subproblem.W @ constants + subproblem.c
        offset, unit = float(offsets.max()), float(W.max())
        caps = (subproblem.caps - constants) / self._units
        rows = [self._objectives[i] <= caps[i] for i in np.flatnonzero(caps < np.inf)]
        for weights, own in zip(W / unit, (offsets - offset) / unit, strict=True):
            total = scip.quicksum(weights[i] * self._objectives[i] for i in np.flatnonzero(weights))
            rows.append(total + own <= self._ceiling)
        self._posed = [model.addCons(row) for row in rows]
        return offset, unit

    def _sums(self, matrix: Any) -> list[Any]:
        rows = sparse.lil_array(matrix)
        return [
            scip.quicksum(entry * self._variables[j] for j, entry in zip(*row, strict=True))
            for row in zip(rows.rows, rows.data, strict=True)
        ]

    def _defined(self, matrix: Any, offsets: mf.Array) -> list[Any]:
        """A new variable for each entry of matrix·z + offsets."""
        variables = [self._model.addVar(lb=None) for _ in offsets]
        for variable, row, offset in zip(variables, self._sums(matrix), offsets, strict=True):
            self._model.addCons(variable - row == offset)
        return variables
