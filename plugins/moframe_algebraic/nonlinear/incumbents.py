"""The best known designs of a nonlinear model, spread over its front by local solves.

Between neighbouring points lies a local upper bound u. A local solve from one of them goes as far
below u as it can in all objectives at once (Pascoletti and Serafini, Journal of Optimization Theory
and Applications 42, 1984), which halves the gap between them.
"""

import warnings
from dataclasses import replace

import moocore
import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.nonlinear.local import LocalSolver, augmented
from moframe_algebraic.nonlinear.problem import NonlinearProblem

SAME = 1e-6  # of the ranges: a design that gains no more is not new
STEEPEST = 1e-6  # a point that gains less for each unit that it loses is an unbroken tie
SHORT_SOLVE = 1.0  # seconds for SCIP, where a model is too large for local solves
SEARCH_SHARE = 0.5  # of the time that is left
MOST_SEARCH_SECONDS = 10.0


class Incumbents:
    def __init__(self, run: mf.Run, problem: NonlinearProblem, caps: mf.Array) -> None:
        """Only designs under the `caps` count."""
        self._run, self._problem, self._caps = run, problem, caps
        self._local = LocalSolver(problem) if LocalSolver.takes(problem) else None
        self.points: list[mf.Point] = []
        """The non-dominated ones."""
        self.F = np.empty((0, problem.n_obj))
        self.ranges = problem.sizes(problem.least_design)[: problem.n_obj]
        self._probed = set[bytes]()
        self._enclosure: mf.Enclosure | None = None

    def adopt(self, point: mf.Point) -> None:
        """A solve's answer, which may be neither locally optimal nor the best of its ties."""
        if point.feasible and self.gain(point.f) > SAME:
            better = self._below(point.f, point.x) if self._local else None
            if better is None or not self._add_design(better) or self.gain(point.f) > 1e3 * SAME:
                self._add(self._checked(point.x) if point.cut_short else point)

    def extend_ends(self) -> None:
        """Each objective's minimum, from the point that is best in it."""
        if self._local is None:
            return
        for i, weights in enumerate(np.eye(self._problem.n_obj)):
            alone = mf.Subproblem.weighted(self._problem, weights, self._caps, ranges=self.ranges)
            if (x := self._local.minimize(alone, self.points[self.F[:, i].argmin()].x)) is not None:
                self._add_design(x)

    def spread(self, depth: float, most: int) -> None:
        """Until the front is nowhere so far below the points, by their ranges, or they are many."""
        while len(self.points) < most:
            points, F, ranges = list(self.points), self.F, self.ranges
            self._enclosure = enclosure_of(self._problem, F, ranges, self._enclosure)
            zones = self._enclosure.zones
            depths, corners = _expected_depths(zones / ranges, F / ranges)
            depths[[zone.tobytes() in self._probed for zone in zones]] = 0
            if (deepest := depths.max(initial=0)) <= depth:
                return
            order = np.argsort(-depths, kind="stable")
            for i in order[depths[order] > max(depth, deepest / 2)]:
                self._probed.add(zones[i].tobytes())
                is_open = not (zones[i] > self.F).all(axis=1).any()
                if is_open and len(self.points) < most:
                    self._probe(zones[i], [points[j] for j in dict.fromkeys(corners[i])], depths[i])

    def search(self) -> None:
        """The search of black boxes, for the basins that SCIP has had no time to find."""
        plan, seconds = self._run.plan, SEARCH_SHARE * mf.seconds_left(self._problem)
        mf.spend(0, self._problem)
        with warnings.catch_warnings(action="ignore", category=mf.MoframeWarning):
            front = mf.solve(
                _BlackBox(self._problem),
                strategy="search",
                max_evaluations=plan.usual_budget,
                time_limit=float(np.clip(seconds, 1e-3, MOST_SEARCH_SECONDS)),
                seed=plan.seed,
            )
        if front.ending == "interrupt":
            raise KeyboardInterrupt
        for point in [self._checked(x) for x in front.X]:
            self.adopt(point)

    def _probe(self, zone: mf.Array, around: list[mf.Point], expected: float) -> None:
        """From between the points, and then from each, as a hole in the front may stop a solve."""
        starts = [point.x for point in around]
        if self._local and len(starts) > 1:
            starts.insert(0, np.mean(starts, axis=0))
        for start in starts:
            if (x := self._below(zone, start)) is None:
                continue
            f = self._problem.values(x[None])[0, : len(zone)]
            if (gain := self.gain(f)) > expected / 20:
                self._add_design(x)
            if gain > expected / 3 or not self._local:
                return

    def _below(self, zone: mf.Array, start: mf.Array) -> mf.Array | None:
        finite, ranges = zone < np.inf, self.ranges
        W, c = np.diag(1 / ranges)[finite], -(zone / ranges)[finite]
        subproblem = mf.Subproblem(self._problem, W, c, self._caps, start, ranges)
        subproblem = augmented(subproblem)
        mf.spend(0, self._problem)
        if self._local:
            return self._local.descend(subproblem, start)
        shift = 1 - subproblem.scalarize(self._problem.values(start[None])[0, : len(zone)])
        answer = self._run.solve(replace(subproblem, c=c + shift, gap=1e-3, seconds=SHORT_SOLVE))
        return answer.x if answer.feasible else None

    def gain(self, f: mf.Array) -> float:
        """The share of the ranges by which the known points fall short of f."""
        return float(((self.F - f) / self.ranges).max(axis=1).min(initial=np.inf))

    def _checked(self, x: mf.Array) -> mf.Point:
        nothing = mf.Subproblem.weighted(self._problem, np.zeros(self._problem.n_obj), self._caps)
        return self._run.check(nothing, mf.Solution(x))

    def _add_design(self, x: mf.Array) -> bool:
        return (point := self._checked(x)).feasible and self._add(point)

    def _add(self, point: mf.Point) -> bool:
        if self.gain(point.f) <= SAME:
            return False
        points, F = [*self.points, point], np.vstack([self.F, point.f])
        scaled = F / self.ranges
        kept = moocore.is_nondominated(scaled + STEEPEST * scaled.sum(axis=1, keepdims=True))
        self.points, self.F = [points[i] for i in np.flatnonzero(kept)], F[kept]
        widths = np.ptp(self.F, axis=0)
        usual = self._problem.sizes(self.points[0].x)[: len(widths)]
        self.ranges = np.where(widths > SAME * usual, widths, usual)
        return bool(kept[-1])


def enclosure_of(
    problem: mf.Problem, F: mf.Array, ranges: mf.Array, earlier: mf.Enclosure | None
) -> mf.Enclosure:
    """An earlier one is carried on, if the points match or dominate all of its own."""
    enclosure = mf.Enclosure(problem, ranges)
    if earlier and np.array_equal(earlier.ranges, ranges):
        covers = (F[:, None] <= earlier.points).all(axis=2)
        enclosure = earlier if covers.any(axis=0).all() else enclosure
    known = {f.tobytes() for f in enclosure.points}
    for f in (f for f in F if f.tobytes() not in known):
        enclosure.add_point(f)
    return enclosure


def _expected_depths(zones: mf.Array, F: mf.Array) -> tuple[mf.Array, NDArray[np.intp]]:
    """How far each local upper bound is above the plane through its points, and those points."""
    room = zones[:, None] - F
    is_below = (room >= -1e-12).all(axis=2, keepdims=True)
    corners = np.where(is_below, np.minimum(room, 1e300), np.inf).argmin(axis=1)
    finite = zones < np.inf
    corners = np.where(finite, corners, corners[np.arange(len(zones)), finite.argmax(axis=1), None])
    sides = np.maximum(zones - F[corners].min(axis=1), 1e-300)
    return 1 / (1 / sides).sum(axis=1), corners


class _BlackBox(mf.Problem):
    """The model without its formulas, which is how a search takes it."""

    def __init__(self, model: NonlinearProblem) -> None:
        super().__init__(
            n_var=model.n_var,
            n_obj=model.n_obj,
            n_ieq_constr=model.n_ieq_constr,
            n_eq_constr=model.n_eq_constr,
            lower=model.lower,
            upper=model.upper,
            integers=model.integers,
        )
        self._model = model

    def evaluate(self, X: mf.Array) -> mf.Array:
        return self._model.values(X)
