"""The front of a nonlinear model: points from local solves, and a bound from a few global ones.

A global ε-constraint solve proves one corner of a staircase below the front, so a bound of 1% takes
a hundred of them. But a weighted sum under caps proves a whole *facet*: nothing under the caps lies
below its plane. Facets follow a curve to second order, so about ten prove as much. Each is laid a
margin below the known points, which spares SCIP the last digits. If it finds a design there
instead, local solves spread from that one, and the facets are laid anew.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil, log2
from time import monotonic

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.nonlinear.incumbents import SAME, Incumbents, enclosure_of
from moframe_algebraic.nonlinear.problem import NonlinearProblem

END_SECONDS = 0.1  # for the first designs, which local solves then improve
END_GAP = 1e-3
FIRST_SECONDS = 2.0  # for each facet
GROWTH = 4  # of the time, from round to round
LONGEST = 1e5  # seconds: a solve that stops short of that has met a limit of the engine's own
USUAL_FACETS = 12  # which share what is left of a time limit
USUAL_SECONDS = 30.0  # for all, if neither a tolerance nor a time is given
SPACING = 0.5  # of the bound: what is left to the gaps between the points
MARGIN = 0.3  # of the bound: what is left to SCIP, at least
OVERSAMPLING = 3  # times the points that are wanted, from which those are chosen
LEAST_BOUND = 1e-3  # that is sought for a number of points
MOST_TRIES = 3  # for a zone in one round
NEWS = 0.1  # of the bound: a solve whose design gains so much is no vain try


@dataclass(frozen=True)
class FacetSearch(mf.Strategy):
    """Locally optimal points of a nonlinear model, and a proved bound on what they miss."""

    takes = ("tol", "within")

    def refusal(self, plan: mf.Plan) -> str | None:
        if not (isinstance(plan.problem, NonlinearProblem) and plan.solves_globally):
            return "it needs a nonlinear model and a global solver"
        if plan.problem.n_obj > mf.Enclosure.MOST_OBJECTIVES:
            return f"it takes at most {mf.Enclosure.MOST_OBJECTIVES} objectives"
        return None if plan.automatic or plan.tol else "it chooses its own subproblems"

    def suitability(self, plan: mf.Plan) -> float:
        return 3.0

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        assert isinstance(run.problem, NonlinearProblem)
        return _Prover(run, run.problem).findings()


class _NoFront(Exception):
    """With the answers that say why."""


class _Prover:
    def __init__(self, run: mf.Run, problem: NonlinearProblem) -> None:
        self._run, self._problem, plan = run, problem, run.plan
        is_bounded = plan.tol or plan.gap or mf.seconds_left(problem) < np.inf
        self._deadline = np.inf if is_bounded else monotonic() + USUAL_SECONDS
        self._floors = plan.region.floors if plan.region else np.full(problem.n_obj, -np.inf)
        self._has_searched = False
        self._known: mf.Array | None = None
        self._latest: tuple[list[mf.Point], float, mf.Enclosure] | None = None
        self._answers: list[mf.Point] = []
        """The feasible ones of SCIP, be they dominated or not."""

    def findings(self) -> Iterator[mf.Finding]:
        try:
            if failures := self._begin():
                raise _NoFront(*failures)
            points = self._within_gap() if self._run.plan.gap else self._enclosed()
        except _NoFront as found:
            yield mf.Ends(found.args)
            return
        F = np.array([point.f for point in points]).reshape(-1, self._problem.n_obj)
        if not points:
            yield mf.Ends(tuple(self._best.points))
            return
        ends = dict.fromkeys(F.argmin(axis=0).tolist())
        for j in self._poles():
            self._run.warn(
                f"{self._problem.objective_names[j]} has a pole at an end of the front, which is "
                "therefore not worked out; give that objective a limit by within."
            )
        yield mf.Ends(tuple(points[i] for i in ends), self._ranges(F))
        yield from (point for i, point in enumerate(points) if i not in ends)

    def _begin(self) -> list[mf.Point]:
        """Find a design near each end. Returns the answers that say why there is none."""
        run, problem, seconds = self._run, self._problem, END_SECONDS
        if run.plan.region and run.plan.region.has_floors:
            with run.time_share(FIRST_SECONDS):
                mf.find_ends(run)  # of two objectives, it turns a floor into the other's cap
        alone = [mf.Subproblem.weighted(problem, weights) for weights in np.eye(problem.n_obj)]
        while True:
            ends = self._solve([replace(end, gap=END_GAP, seconds=seconds) for end in alone])
            if hopeless := [end for end in ends if not (end.feasible or end.cut_short)]:
                is_wrong = (end.status != mf.Status.FAILED for end in hopeless)
                if any(is_wrong) or len(hopeless) == len(ends):
                    return hopeless[:1]
            self._best = Incumbents(run, problem, ends[0].caps)
            for end in ends:
                self._best.adopt(end)
            if not self._best.points and seconds > FIRST_SECONDS / 2:
                self._search_once()
            if self._best.points:
                return []
            if monotonic() > self._deadline or seconds > LONGEST:
                return ends[:1]
            seconds *= GROWTH

    def _chosen(self) -> tuple[list[mf.Point], float]:
        """The points of the front, and the bound that is to be proved for them."""
        best, plan = self._best, self._run.plan
        best.extend_ends()
        if plan.tol:
            best.spread(SPACING * plan.tol, plan.points)
        else:
            best.spread(SPACING * LEAST_BOUND, OVERSAMPLING * plan.points)
        rows = np.flatnonzero((self._floors <= best.F).all(axis=1))
        if len(rows) == 0:
            return [], np.inf
        if len(best.F) == 1:  # a front may yet hide within a share of the objectives' sizes
            return best.points, min(LEAST_BOUND, 0.99 * (plan.tol or 1))
        kept = rows[mf.thin(best.F[rows], plan.points)]
        missed = ((best.F[kept, None] - best.F[rows]) / best.ranges).max(axis=2).min(axis=0).max()
        reachable = missed / (1 - MARGIN)
        if not plan.tol:  # the front is as far again below all known points as is usual for them
            reachable = max(reachable / (1 - 1 / OVERSAMPLING), LEAST_BOUND)
        return [best.points[i] for i in kept], max(reachable, 0.99 * (plan.tol or 0))

    def _enclosed(self) -> list[mf.Point]:
        """In rounds, of which each tries to prove every zone, with ever more time.

        From the first solve that is cut short, the bound comes down by halves, so that a stop
        finds all zones equally far proved.
        """
        patience, tries, is_cut_short = 1, Counter[tuple[float, bytes]](), False
        while True:
            points, bound, enclosure = self._state()
            zones, depths = enclosure.zones, enclosure.depths()
            depths[~(zones > self._floors).all(axis=1)] = 0
            deepest = min(depths.max(initial=0), 1)
            if (is_cut_short or patience > 1) and deepest > bound:
                bound *= 2 ** (ceil(log2(deepest / bound)) - 1)
            is_tried = [tries[bound, zone.tobytes()] >= MOST_TRIES for zone in zones]
            depths[(depths <= bound) | np.array(is_tried, bool)] = 0
            left = min(mf.seconds_left(self._problem), self._deadline - monotonic())
            is_done = enclosure.refuted or self._poles() or not (depths.any() or is_cut_short)
            if is_done or monotonic() > self._deadline or patience * FIRST_SECONDS > LONGEST:
                return points
            if not depths.any():
                patience, tries, is_cut_short = GROWTH * patience, Counter(), False
                continue
            share = min(patience * np.clip(left / USUAL_FACETS, END_SECONDS, FIRST_SECONDS), left)
            facets = list(self._facets(zones, depths, 0.99 * bound, enclosure.ranges))
            answers = self._solve([replace(facet, seconds=share) for facet, _ in facets])
            for (_, rows), answer in zip(facets, answers, strict=True):
                keys = [(bound, zone.tobytes()) for zone in zones[rows]]
                if answer.cut_short or answer.status == mf.Status.FAILED:
                    tries.update(keys * MOST_TRIES)
                elif not (answer.feasible and self._best.gain(answer.f) > NEWS * bound):
                    tries.update(keys)
                self._best.adopt(answer)
                if answer.cut_short:
                    is_cut_short = True
                    self._search_once()

    def _state(self) -> tuple[list[mf.Point], float, mf.Enclosure]:
        """`_chosen`, anew only if the incumbents have changed, with all proofs so far."""
        run, best = self._run, self._best
        if self._latest is None or self._known is not best.F:
            points, bound = self._chosen()
            F = np.array([point.f for point in points]).reshape(-1, self._problem.n_obj)
            earlier = self._latest[2] if self._latest else None
            enclosure = enclosure_of(self._problem, F, self._ranges(F), earlier)
            self._known, self._latest = best.F, (points, bound, enclosure)
        enclosure = self._latest[2]
        enclosure.add_empty_zones(run.empty_zones[len(enclosure.empty_zones) :])
        enclosure.add_facets(run.facets[len(enclosure.facets) :])
        return self._latest

    def _poles(self) -> list[int]:
        """The objectives that have no limit along the front."""
        ends = (self._best.points[i] for i in self._best.F.argmin(axis=0))
        return np.flatnonzero(np.any([self._problem.poles(end.x) for end in ends], axis=0)).tolist()

    def _ranges(self, F: mf.Array) -> mf.Array:
        """An objective in which the points do not differ goes by its size there."""
        widths, usual = np.ptp(F, axis=0) if len(F) else 0, self._best.ranges
        return np.where(widths > SAME * usual, widths, usual)

    def _facets(
        self, zones: mf.Array, depths: mf.Array, bound: float, ranges: mf.Array
    ) -> Iterator[tuple[mf.Subproblem, NDArray[np.intp]]]:
        """For each core, a facet under the deepest zone and as many of its neighbours as fit."""
        points = self._best.points + self._answers
        F, zones = np.array([point.f for point in points]) / ranges, zones / ranges
        for _ in range(mf.cores(self._problem)):
            if not depths.any():
                return
            deepest = zones[depths.argmax()]
            finite = deepest < np.inf
            alike = np.flatnonzero((depths > 0) & ((zones < np.inf) == finite).all(axis=1))
            U = zones[alike][:, finite]
            order = np.argsort(np.abs(U - deepest[finite]).sum(axis=1), kind="stable")
            count, normal = _largest_group(U[order], F[:, finite], bound)
            rows = alike[order[:count]]
            depths[rows] = 0
            weights = np.zeros(len(ranges))
            weights[finite] = normal

            # In these units the plane is at 1 − gap, and the best known design under the caps at 1.
            caps = zones[rows].max(axis=0) - bound
            least = (U[order[:count]] @ normal).max() - bound
            values = np.where((caps >= F).all(axis=1), F @ weights, np.inf)
            best = values.argmin()
            gap = values[best] - least if least < values[best] < np.inf else MARGIN * bound
            level = values[best] if values[best] < np.inf else least + gap
            subproblem = mf.Subproblem.weighted(
                self._problem, weights / ranges, caps * ranges, hint=points[best].x, ranges=ranges
            )
            yield replace(subproblem, c=np.array([1 - level]), gap=float(gap)), rows

    def _within_gap(self) -> list[mf.Point]:
        """Each point as the answer to its own ε-constraint, or an end to its objective alone."""
        points, _ = self._chosen()
        F, k = np.array([point.f for point in points]), self._problem.n_obj
        subproblems = []
        for i, point in enumerate(points):
            is_best = F.argmin(axis=0) == i
            weights = np.arange(k) == is_best.argmax()
            caps = np.where(weights | is_best.any(), np.inf, point.f)
            subproblems.append(
                mf.Subproblem.weighted(self._problem, weights, caps, ranges=self._best.ranges)
            )
        seconds, rows = FIRST_SECONDS / GROWTH, list(range(len(points)))
        while rows and seconds < LONGEST:
            share = min(seconds, max(mf.seconds_left(self._problem) / len(rows), END_SECONDS))
            batch = [replace(subproblems[i], hint=points[i].x, seconds=share) for i in rows]
            for i, answer in zip(rows, self._solve(batch), strict=True):
                points[i] = answer if answer.feasible else points[i]
            rows = [i for i in rows if points[i].cut_short]
            seconds *= GROWTH
        return points

    def _search_once(self) -> None:
        if not self._has_searched:
            self._has_searched = True
            self._best.search()

    def _solve(self, subproblems: list[mf.Subproblem]) -> list[mf.Point]:
        answers = [answer for table in self._run.solve_each(subproblems) for answer in table]
        if unbounded := [answer for answer in answers if answer.status == mf.Status.UNBOUNDED]:
            raise _NoFront(unbounded[0])
        self._answers += [answer for answer in answers if answer.feasible]
        return answers


def _largest_group(zones: mf.Array, F: mf.Array, bound: float) -> tuple[int, mf.Array]:
    """How many of the first zones one plane serves, with a margin to the points, and its normal."""
    k = zones.shape[1]
    best = 1, np.full(k, 1 / k)
    for count in np.unique(np.geomspace(1, len(zones), 16).round().astype(int)).tolist():
        near = F[(zones[:count].max(axis=0) + 1e-12 >= F).all(axis=1)]
        centred = near - near.mean(axis=0)
        normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
        normal = np.maximum(normal * np.sign(normal.sum() or 1), 0)
        normal /= normal.sum()
        if (near @ normal).min() - (zones[:count] @ normal).max() >= -(1 - MARGIN) * bound:
            best = count, normal
    return best
