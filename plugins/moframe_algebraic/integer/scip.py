"""SCIP as the engine of integer programs with quadratic objectives, norms or indicators."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyscipopt as scip
from scipy import sparse

import moframe as mf
from moframe_algebraic.integer.conic import ConicEngine
from moframe_algebraic.integer.engine import Outcome
from moframe_algebraic.program import Box, Program
from moframe_algebraic.quadratic.roots import separable_root
from moframe_algebraic.running import seconds_for

LARGEST_COEFFICIENT = 100.0  # of an objective, as the tolerances of nonlinear rows are absolute
STATUSES = {
    "optimal": mf.Status.CONVERGED,
    "gaplimit": mf.Status.CONVERGED,
    "infeasible": mf.Status.INFEASIBLE,
    "unbounded": mf.Status.UNBOUNDED,
    "timelimit": mf.Status.LIMIT,
    "nodelimit": mf.Status.LIMIT,
    "totalnodelimit": mf.Status.LIMIT,
    "stallnodelimit": mf.Status.LIMIT,
    "sollimit": mf.Status.LIMIT,
    "bestsollimit": mf.Status.LIMIT,
    "memlimit": mf.Status.LIMIT,
    "userinterrupt": mf.Status.LIMIT,
}
OPTIONS = {
    "misc/catchctrlc": False,
    "nlp/disable": True,  # its solver cannot run in two threads, and Clarabel does that part
    "numerics/feastol": 1e-7,
    "constraints/nonlinear/tightenlpfeastol": False,
    "separating/maxrounds": 1,
    "propagating/obbt/freq": -1,
}
NO_REDUCTIONS = dict.fromkeys(
    ["misc/allowstrongdualreds", "misc/allowweakdualreds", "lp/presolving"], False
)
LINEAR_CUTS = (
    "aggregation", "cmir", "flowcover", "gomory", "gomorymi", "knapsackcover", "minor", "mixing",
    "rlt", "strongcg", "zerohalf",
)  # fmt: skip
"""They are switched off. On the dense tangents of a quadratic they take most of the time."""


def refusal_of_option(name: str, value: Any) -> str | None:
    model = scip.Model()
    model.hideOutput()
    if name not in model.getParams():
        return "there is no such option"
    try:
        model.setParam(name, value)
    except (ValueError, TypeError, LookupError):
        return f"it cannot be {value!r}"
    return None


def status_of(word: str) -> tuple[mf.Status, str]:
    """For SCIP's own word, with a message."""
    if word == "inforunbd":
        return mf.Status.FAILED, "the model is infeasible or unbounded"
    return STATUSES.get(word, mf.Status.FAILED), f"SCIP ended with {word}"


class ScipEngine(ConicEngine):
    def __init__(self, program: Program, options: Mapping[str, Any]) -> None:
        super().__init__(program, options)
        model = self._model = scip.Model()
        model.hideOutput()
        cuts = {f"separating/{name}/freq": -1 for name in LINEAR_CUTS}
        model.setParams(OPTIONS | {name: cuts[name] for name in cuts.keys() & model.getParams()})
        if program.huge_ms.nnz or program.gates:  # with either, its reductions have lost designs
            model.setPresolve(scip.SCIP_PARAMSETTING.OFF)
            model.setParams(NO_REDUCTIONS)
        self._variables = [
            model.addVar(vtype="I" if whole else "C", lb=lower, ub=upper)
            for whole, lower, upper in zip(
                program.integers, program.lower, program.upper, strict=True
            )
        ]
        limits = zip(self._sums(program.A), program.row_lower, program.row_upper, strict=True)
        for row, lower, upper in limits:
            model.addCons(scip.ExprCons(row, max(lower, -1e20), min(upper, 1e20)))
        for switch, value, column in program.gates:
            binary = model.addVar(vtype="B")
            model.addCons(binary == self._variables[switch])
            for side in (self._variables[column], -self._variables[column]):
                model.addConsIndicator(side <= 0, binary, activeone=bool(value))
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
        self._ceiling = model.addVar(lb=None)
        self._posed: list[Any] = []
        model.setObjective(self._ceiling)

    def cancel(self) -> None:
        super().cancel()
        self._model.interruptSolve()

    def branch_and_bound(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        model = self._model
        model.freeTransform()
        for variable, lower, upper in zip(self._variables, *np.clip(box, -1e20, 1e20), strict=True):
            model.chgVarLb(variable, -1e20)
            model.chgVarUb(variable, upper)
            model.chgVarLb(variable, lower)
        offset, unit = self._pose(subproblem)
        value = np.inf if incumbent is None else self.value(subproblem, incumbent)
        cutoff = value - subproblem.gap * abs(value) if value < np.inf else value
        model.setObjlimit(min((cutoff - offset) / unit, 1e20))
        model.setHeuristics(
            scip.SCIP_PARAMSETTING.DEFAULT if incumbent is None else scip.SCIP_PARAMSETTING.OFF
        )
        model.setParam("limits/time", min(seconds_for(subproblem), 1e20))
        model.setParam("limits/gap", max(subproblem.gap, 1e-9))
        model.setParams(dict(self.options))
        if self.cancelled:
            return Outcome(mf.Status.LIMIT)
        try:
            model.optimizeNogil()
        except Exception as error:  # PySCIPOpt has no class of its own for an LP's troubles
            return Outcome(mf.Status.FAILED, message=str(error))
        status, message = status_of(model.getStatus())
        if status == mf.Status.INFEASIBLE and incumbent is not None:  # nothing is better
            return Outcome(mf.Status.CONVERGED, incumbent, cutoff)
        if status not in (mf.Status.CONVERGED, mf.Status.LIMIT):
            return Outcome(status, message=message)
        bound = model.getDualbound()
        bound = -np.inf if model.isInfinity(-bound) else min(offset + unit * bound, cutoff)
        if not model.getNSols():
            return Outcome(mf.Status.LIMIT, bound=bound, message=message)
        best = model.getBestSol()
        z = np.array([best[variable] for variable in self._variables])
        return Outcome(status, z, bound, message=message)

    def _pose(self, subproblem: mf.Subproblem) -> tuple[float, float]:
        """The subproblem's value is offset + unit × SCIP's."""
        model, constants = self._model, self.program.constants
        for row in self._posed:
            model.delCons(row)
        W, offsets = subproblem.W * self._units, subproblem.W @ constants + subproblem.c
        offset = 0.0 if subproblem.gap else float(offsets.max())  # a relative gap counts constants
        unit = float(W.max())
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
