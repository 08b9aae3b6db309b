"""The whole front of a linear objective against a quadratic one, as a polyline in the variables."""

from collections.abc import Iterator
from functools import cached_property, partial

import highspy
import numpy as np

import moframe as mf
from moframe_algebraic.duality import Certificate
from moframe_algebraic.highs_model import HighsModel
from moframe_algebraic.interior import InteriorPoint
from moframe_algebraic.problem import Compiled, compiled_of
from moframe_algebraic.program import Program
from moframe_algebraic.quadratic.homotopy import Lost, knots
from moframe_algebraic.quadratic.reduction import reduction_of
from moframe_algebraic.quadratic.tableau import Tableau
from moframe_algebraic.running import ContinuousSession, no_answer

SAME = 1e-11  # of the largest variable: knots that are no further apart are one design
ROUNDING = 1e-12  # of an objective's size, by which a cap at its minimum may be missed


class Path:
    """A *place* on it is the number of a knot plus a share of the way to the next.

    The linear objective grows along it, and the quadratic one falls. Weights and multipliers are
    linear between knots too, so every place has a certificate.
    """

    def __init__(self, compiled: Compiled, problem: mf.Problem) -> None:
        self._compiled, self._reduction = compiled, reduction_of(compiled)
        self.curved = self._reduction.curved
        H, program = self._reduction.reduced()
        units = np.abs(program.C).max(axis=1, initial=1e-300)
        units[self.curved] = max(units[self.curved], H.diagonal().max(initial=0))
        costs = (program.C / units[:, None])[[self.curved, 1 - self.curved]].T
        tableau = Tableau(H / units[self.curved], program, costs)
        _to_vertex(tableau, program, mf.Subproblem.weighted(problem, np.eye(2)[1 - self.curved]))

        levels, solutions = zip(*knots(tableau, lambda: mf.spend(0, problem)), strict=True)
        weights = np.array([[0.0, 1.0]] + [[1.0, level] for level in levels[1:]])
        self._weights = weights[:, [self.curved, 1 - self.curved]] / units
        self._U, prices = np.hsplit(np.array(solutions), [program.n])
        self._multipliers = -prices
        self.last = len(levels) - 1

    @cached_property
    def pieces(self) -> mf.Array:
        """The first knot of each stretch along which the design moves."""
        moves = np.abs(np.diff(self._U, axis=0)).max(axis=1)
        return np.flatnonzero(moves > SAME * np.abs(self._U).max()).astype(float)

    def objectives(self, places: mf.Array) -> mf.Array:
        return self._compiled.program.objectives(self._reduction.designs(_at(self._U, places)))

    def weights(self, places: mf.Array) -> mf.Array:
        """For which the designs at these places are optimal."""
        return _at(self._weights, places)

    def solutions(self, places: mf.Array, scales: mf.Array) -> mf.Solutions:
        """Each certificate is for its place's weights times its scale."""
        weights = scales[:, None] * self.weights(places)
        prices = scales[:, None] * _at(self._multipliers, places)
        Z = self._reduction.designs(_at(self._U, places))
        Y = self._reduction.multipliers(weights, Z, prices)
        return mf.Solutions(
            self._compiled.design(Z), Certificate(weights, Z, Y, Y[:, :0], Z).pack()
        )

    def place_for(self, weights: mf.Array) -> float:
        """Where their sum is least. A weight of 0 gets the end that is best in that objective."""
        own, linear = self._weights, 1 - self.curved
        if weights[linear] == 0:
            return float(self.last)
        excess = own[:, linear] * weights[self.curved] - own[:, self.curved] * weights[linear]
        knot = int((excess <= 0).argmax())
        return knot and knot - excess[knot] / (excess[knot] - excess[knot - 1])

    def place_at(self, objective: int, value: float) -> float:
        """Where an objective has a value, or the end that comes nearest."""
        from scipy.optimize import brentq

        def excess(place: float) -> float:
            return float(self.objectives(np.array([place]))[0, objective] - value)

        first, last = excess(0), excess(self.last)
        if first * last >= 0:
            return 0.0 if abs(first) < abs(last) else float(self.last)
        return float(brentq(excess, 0, self.last, xtol=1e-14, maxiter=500))


def path_of(problem: mf.Problem) -> Path | None:
    """Followed once for each model. None if it is infeasible, unbounded or too ill-conditioned."""
    compiled = compiled_of(problem)
    if "path" not in compiled.learnt:
        try:
            compiled.learnt["path"] = Path(compiled, problem)
        except (Lost, np.linalg.LinAlgError):
            compiled.learnt["path"] = None
    path: Path | None = compiled.learnt["path"]
    return path


def _at(table: mf.Array, places: mf.Array) -> mf.Array:
    knot = np.minimum(np.floor(places).astype(int), len(table) - 2)
    share = np.asarray(places - knot)[..., None]
    return np.asarray(table[knot] + share * (table[knot + 1] - table[knot]))


def _to_vertex(tableau: Tableau, program: Program, subproblem: mf.Subproblem) -> None:
    """Pivot to the basis at which the simplex method ends."""
    model, kinds = HighsModel(program, {}), highspy.HighsBasisStatus
    model.pose(subproblem)
    if not model.run(mf.seconds_left(subproblem.problem)).solved:
        mf.spend(0, subproblem.problem)
        raise Lost("the linear objective has no minimum")
    basis = model.highs.getBasis()
    states = np.array([int(state) for state in (*basis.col_status[:-1], *basis.row_status[2:])])
    at_lower, at_upper = states == int(kinds.kLower), states == int(kinds.kUpper)
    inputs = np.select([at_lower, at_upper], [tableau.lower, tableau.upper])
    held = states != int(kinds.kBasic)
    kept, exchanged = np.flatnonzero(held & tableau.held), np.flatnonzero(held != tableau.held)
    tableau.move(kept, inputs[kept])
    if len(exchanged):
        tableau.pivot(exchanged, inputs[exchanged])


def path_session(problem: mf.Problem) -> mf.Session:
    """Without a path, the interior-point method answers, or says what is wrong with the model."""
    if (path := path_of(problem)) is None:
        return ContinuousSession(problem, partial(InteriorPoint, compiled_of(problem), {}))
    sizes = np.abs(path.objectives(np.array([0.0, path.last]))).max(axis=0)

    def answers(batch: mf.Subproblems) -> Iterator[mf.Solution]:
        return (_answer(path, subproblem, ROUNDING * sizes) for subproblem in batch)

    return answers


def _answer(path: Path, subproblem: mf.Subproblem, slack: mf.Array) -> mf.Solution:
    """A weighted sum or an ε-constraint is read off the path, without a solve."""
    weights, caps = subproblem.W[0], subproblem.caps
    place, priced = path.place_for(weights), int(weights.argmin())

    def broken() -> list[int]:
        return list(np.flatnonzero(path.objectives(np.array([place]))[0] > caps + slack))

    if subproblem.capped and (beyond := broken()):
        priced = beyond[0]
        place = path.place_at(priced, caps[priced])
        if broken():
            return no_answer(subproblem, mf.Status.INFEASIBLE, "")
    own = path.weights(np.array([place]))[0, 1 - priced]  # 0 where a cap has an infinite price
    return path.solutions(np.array([place]), np.array([weights[1 - priced] / own if own else 0]))[0]
