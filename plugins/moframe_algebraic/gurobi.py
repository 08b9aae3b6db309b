"""Gurobi as an engine, for those who have a licence.

Each objective has a variable above it. So a cap is a bound, a weighted sum is a few costs, and the
model stays in Gurobi for a whole front.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gurobipy as gp
import numpy as np
from gurobipy import GRB
from scipy import sparse

import moframe as mf
from moframe_algebraic.duality import Certificate
from moframe_algebraic.integer.conic import ConicEngine
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import Box, Program, row_kinds
from moframe_algebraic.quadratic.roots import separable_root
from moframe_algebraic.running import no_answer, seconds_for

LARGEST_COEFFICIENT = 100.0  # of an objective without a step, in the unit that Gurobi gets it in
TOLERANCE = 1e-7
LIMITS = (
    GRB.TIME_LIMIT, GRB.INTERRUPTED, GRB.NODE_LIMIT, GRB.ITERATION_LIMIT, GRB.SOLUTION_LIMIT,
    GRB.WORK_LIMIT, GRB.MEM_LIMIT,
)  # fmt: skip
STATUSES = dict.fromkeys(LIMITS, mf.Status.LIMIT) | {
    GRB.OPTIMAL: mf.Status.CONVERGED,
    GRB.INFEASIBLE: mf.Status.INFEASIBLE,
    GRB.UNBOUNDED: mf.Status.UNBOUNDED,
}
WORDS = {getattr(GRB.Status, name): name.lower() for name in dir(GRB.Status) if name.isupper()}
CONTINUOUS = {"FeasibilityTol": 1e-9, "OptimalityTol": 1e-9}
INTEGRAL = {"FeasibilityTol": TOLERANCE, "IntFeasTol": TOLERANCE, "MIPGapAbs": 0.0}


@contextmanager
def _licensed() -> Iterator[None]:
    """No other subproblem would fare better, so the run ends."""
    try:
        yield
    except gp.GurobiError as error:
        if error.errno in (GRB.Error.NO_LICENSE, GRB.Error.SIZE_LIMIT_EXCEEDED):
            raise mf.InputError(f"Gurobi refuses the model: {error}") from None
        raise RuntimeError(str(error)) from error


def _environment() -> Any:
    """One serves only one thread."""
    with _licensed():
        return gp.Env(params={"OutputFlag": 0, "Threads": 1})


def refusal_of_option(name: str, value: Any) -> str | None:
    with _environment() as environment, gp.Model(env=environment) as model:
        if name not in dir(GRB.Param):
            return "there is no such option"
        _, kind, _, least, most, _ = model.getParamInfo(name)
    if kind is str:
        return None if isinstance(value, str) else f"it cannot be {value!r}"
    fits = isinstance(value, int | kind) and least <= value <= most
    return None if fits else f"it cannot be {value!r}"


class GurobiModel:
    def __init__(
        self, program: Program, options: Mapping[str, Any], environment: Any, integral: bool
    ) -> None:
        """The user's `options` prevail over all of ours."""
        self.program, self.model = program, gp.Model(env=environment)
        model, steps = self.model, program.objective_steps
        for name, value in {**(INTEGRAL if integral else CONTINUOUS), **options}.items():
            model.setParam(name, value)
        kinds = np.where(program.integers & integral, GRB.INTEGER, GRB.CONTINUOUS)
        z = self.z = model.addMVar(program.n, program.lower, program.upper, vtype=kinds)

        places = [np.flatnonzero(kind) for kind in row_kinds(program.row_lower, program.row_upper)]
        self._origins = np.concatenate(places)
        senses = np.repeat(["=", "<", ">"], list(map(len, places)))
        limits = np.where(
            senses == ">", program.row_lower[self._origins], program.row_upper[self._origins]
        )
        self._rows = model.addMConstr(program.A[self._origins], z, senses, limits)
        for switch, value, column in program.gates if integral else ():
            binary = model.addVar(vtype=GRB.BINARY)
            model.addConstr(binary == z[switch].item())
            model.addGenConstrIndicator(binary, value, z[column].item() == 0)
        cones = program.cones
        for cone in range(len(cones)):
            rows = np.flatnonzero(cones.owners == cone)
            sides = self._defined(-cones.G[rows], cones.h[rows])
            sides[0].LB = 0
            model.addConstr(sides[1:] @ sides[1:] <= sides[0] * sides[0])

        self._units = np.where(steps > 0, steps, program.objective_sizes / LARGEST_COEFFICIENT)
        C = program.C / self._units[:, None]
        C = np.where((steps > 0)[:, None] & (not program.H), C.round(), C)
        self._levels = model.addMVar(len(C), -np.inf)
        squares = model.addMVar(len(C), 0, [np.inf if i in program.H else 0 for i in range(len(C))])
        for i, H in program.H.items():
            L = separable_root(H) / np.sqrt(2 * self._units[i])
            terms = self._defined(L, np.zeros(L.shape[0]))
            model.addConstr(terms @ terms <= squares[i])
        self._objectives = model.addConstr(sparse.csr_array(C) @ z + squares == self._levels)
        self._ceiling = model.addVar(-np.inf)
        self._posed: list[Any] = []
        self._unit = 1.0
        """Of Gurobi's value."""

    def solve(self, subproblem: mf.Subproblem, box: Box, seconds: float) -> mf.Status:
        model = self.model
        self._pose(subproblem)
        self.z.LB, self.z.UB = box
        model.Params.TimeLimit = max(seconds, 0)
        with _licensed():
            model.optimize()
            if model.Status == GRB.INF_OR_UNBD:
                model.Params.DualReductions = 0
                model.optimize()
        return STATUSES.get(model.Status, mf.Status.FAILED)

    @property
    def message(self) -> str:
        return f"Gurobi ended with {WORDS.get(self.model.Status)}"

    @property
    def value(self) -> float:
        return float(self._unit * self.model.ObjVal)

    @property
    def bound(self) -> float:
        bound = getattr(self.model, "ObjBound", -np.inf)
        return float(self._unit * bound) if abs(bound) < GRB.INFINITY else -np.inf

    def certificate(self) -> Certificate:
        """Of a linear program. The price of an objective's row is its weight, with its cap's."""
        weights = np.maximum(-self._objectives.Pi, 0) * self._unit / self._units
        rows = np.bincount(self._origins, -self._rows.Pi * self._unit, self.program.m)
        return Certificate(weights, self.z.X, rows.astype(float), np.empty(0), np.empty(0))

    def _pose(self, subproblem: mf.Subproblem) -> None:
        model, constants = self.model, self.program.constants
        self._levels.UB = (subproblem.caps - constants) / self._units
        W = subproblem.W * self._units
        self._unit = float(W.max()) or 1.0
        W, offsets = W / self._unit, (subproblem.W @ constants + subproblem.c) / self._unit
        model.remove(self._posed)
        if len(W) == 1:
            self._posed = []
            self._levels.Obj, self._ceiling.Obj = W[0], 0
        else:
            below = model.addConstr(W @ self._levels - self._ceiling <= offsets.max() - offsets)
            self._posed = below.tolist()
            self._levels.Obj, self._ceiling.Obj = 0, 1
        model.ObjCon = offsets.max()

    def _defined(self, matrix: Any, offsets: mf.Array) -> Any:
        """A new variable for each entry of matrix·z + offsets."""
        variables = self.model.addMVar(len(offsets), -np.inf)
        self.model.addConstr(variables - sparse.csr_array(matrix) @ self.z == offsets)
        return variables


class GurobiSimplex:
    """Subproblems of a continuous linear program, each from the last basis."""

    def __init__(self, compiled: Compiled, options: Mapping[str, Any]) -> None:
        self._compiled = compiled
        self._model = GurobiModel(compiled.program, options, _environment(), integral=False)

    def cancel(self) -> None:
        self._model.model.terminate()

    def resume(self) -> None:
        """A solve forgets that the last one was ended."""

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        model, program = self._model, self._compiled.program
        status = model.solve(subproblem, (program.lower, program.upper), seconds_for(subproblem))
        if not status.solved:
            return no_answer(subproblem, status, model.message)
        certificate = model.certificate()
        return mf.Solution(
            self._compiled.design(certificate.z),
            iterations=int(model.model.IterCount),
            certificate=certificate.pack(),
        )


class GurobiEngine(ConicEngine):
    def __init__(self, program: Program, options: Mapping[str, Any]) -> None:
        super().__init__(program, options)
        environment = _environment()
        self._model = GurobiModel(program, options, environment, integral=True)
        self._relaxation: GurobiModel | None = None
        if not (program.H or program.cones):
            self._relaxation = GurobiModel(program, options, environment, integral=False)
            self.accuracy = Engine.accuracy

    def cancel(self) -> None:
        super().cancel()
        for model in filter(None, (self._model, self._relaxation)):
            model.model.terminate()

    def branch_and_bound(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        model = self._model
        if self.cancelled:
            return Outcome(mf.Status.LIMIT)
        model.model.Params.MIPGap = subproblem.gap
        model.z.Start = GRB.UNDEFINED if incumbent is None else incumbent
        status = model.solve(subproblem, box, seconds_for(subproblem))
        if status == mf.Status.INFEASIBLE and incumbent is not None:
            return Outcome(mf.Status.FAILED, message="Gurobi took a feasible model for infeasible")
        if status not in (mf.Status.CONVERGED, mf.Status.LIMIT):
            return Outcome(status, message=model.message)
        z = model.z.X if model.model.SolCount else None
        return Outcome(status, z, model.bound, message=model.message)

    def relaxation(self, subproblem: mf.Subproblem, box: Box) -> Outcome:
        if (model := self._relaxation) is None:
            return super().relaxation(subproblem, box)
        box, seconds = self.program.gated(box), mf.seconds_left(subproblem.problem)
        if (box[0] == box[1])[self.program.integers].all() and self.program.has_big_m:
            model.model.reset()  # a fixed variable that stays basic may be off by the tolerance
        if not (status := model.solve(subproblem, box, seconds)).solved:
            return Outcome(status, message=model.message)
        weights = model.certificate().weights
        return Outcome(status, model.z.X, model.value, prices=model.z.RC, weights=weights)
