"""The exact front of an integer model, by ε-constraint solves in its search region.

Every solve minimizes the same objective under caps on the others, so a known point is nearly always
feasible and serves as the incumbent. With the caps at a zone's corner, a solve finds a new point or
closes the zone, and one that finds a weakly dominated point is put right by the next (Tamby and
Vanderpooten, INFORMS Journal on Computing 33, 2021). That is the cheapest way to all points. To
spread fewer points, the caps halve the largest box in which points may be missing, and a second
solve breaks the tie.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_algebraic.problem import program_of

SWEEP_SHARE = 0.1  # of a time limit, after which the front may not get finished, and is spread
MOST_IDLE = 100  # rounds without a point: the boxes beside a segment can be halved without end
BESIDE = 1e-3  # of the ranges
SMALLEST_SHARE = 0.03  # of a range: a narrower zone is not worth halving for another thread


@dataclass(frozen=True)
class SearchRegion(mf.Strategy):
    """Proved points of an integer model, up to all of them."""

    takes = ("all", "tol", "within")

    def refusal(self, plan: mf.Plan) -> str | None:
        if plan.problem.convex or not plan.solves_globally:
            return "it needs an integer model and a global solver"
        if plan.problem.n_obj > mf.Enclosure.MOST_OBJECTIVES:
            return f"it takes at most {mf.Enclosure.MOST_OBJECTIVES} objectives"
        if not (plan.automatic or plan.tol or plan.example.capped):
            return "it solves ε-constraints"
        return None

    def suitability(self, plan: mf.Plan) -> float:
        return 2.0

    def search(self, run: mf.Run) -> Iterator[mf.Finding]:
        seconds = mf.seconds_left(run.problem)
        yield (ends := mf.find_ends(run))
        if ends.ranges is None:
            return
        search = _Search(run, ends, ends.ranges)
        if run.plan.all_points and run.remaining == np.inf:
            yield from search.sweep(until=(1 - SWEEP_SHARE) * seconds)
        yield from search.spread()
        if search.count == run.plan.points and not search.has_segments:
            search.try_to_close()


class _Aim(NamedTuple):
    zone: mf.Array
    caps: mf.Array
    closing: bool
    """Whether the caps take in the whole zone."""


class _Search:
    def __init__(self, run: mf.Run, ends: mf.Ends, ranges: mf.Array) -> None:
        problem, program = run.problem, program_of(run.problem)
        self._run, self._ranges, self._steps = run, ranges, problem.objective_steps
        self._enclosure = mf.Enclosure(problem, ranges)
        self._enclosure.add_empty_zones(run.empty_zones)
        region = run.plan.region  # its caps are imposed on every solve, and its floors are not
        self._floors = region.floors if region else np.full(problem.n_obj, -np.inf)
        self.count = sum(self._enclosure.add_point(e.f) and self._counts(e) for e in ends.points)
        self._ideal, self._wanted = ends.F.min(axis=0), run.plan.most_points
        # A cap is best put on a linear objective, and is exact on one that has a step.
        curved = np.isin(np.arange(problem.n_obj), list(program.H) if program else [])
        # Only a cap can hold an objective up at its floor; of two, the other's cap does that.
        unheld = (self._floors == -np.inf) & (problem.n_obj > 2)
        merits = 4 * unheld + 2 * (self._steps == 0) + curved
        self._minimized = np.arange(problem.n_obj) == merits.argmax()
        self._continuous = not (program.integers if program else problem.integers).all()
        self._width = 1 if mf.cores(problem) == 1 else 3 * mf.cores(problem)
        self._missed, self._tried = set[bytes](), set[bytes]()
        self.has_segments = False

    def sweep(self, until: float) -> Iterator[mf.Point]:
        """Close zones while so many seconds are left. A point waits until none reaches it."""
        run, enclosure, waiting = self._run, self._enclosure, list[mf.Point]()
        while mf.seconds_left(run.problem) >= until and not self.has_segments:
            if self.count >= self._wanted or not (aims := self._largest_zones()):
                break
            for point in self._solve(aims):
                if not point.status.solved:
                    yield point
                elif enclosure.add_point(point.f):
                    beaten = enclosure.dominated(self._objectives(waiting), by=point.f)
                    waiting = [*(waiting[i] for i in np.flatnonzero(~beaten)), point]
            efficient = enclosure.efficient(self._objectives(waiting))
            proved = [waiting[i] for i in np.flatnonzero(efficient)]
            waiting = [waiting[i] for i in np.flatnonzero(~efficient)]
            self.count += sum(map(self._counts, proved))
            yield from proved
        for point in self._without_ties(waiting):
            enclosure.add_point(point.f)
            self.count += self._counts(point)
            yield point

    def spread(self) -> Iterator[mf.Point]:
        idle = 0
        while self.count < self._wanted and idle < MOST_IDLE and (aims := self._largest_boxes()):
            points, idle = self._solve(aims), idle + self.has_segments
            yield from (point for point in points if not point.status.solved)
            new = {p.f.tobytes(): p for p in points if p.status.solved and self._is_new(p)}
            for point in self._without_ties(list(new.values())):
                if self._enclosure.add_point(point.f):
                    self.count += (counts := self._counts(point))
                    idle *= not counts
                    yield point

    def try_to_close(self) -> None:
        """The points that were asked for may be all that there are."""
        while aims := self._largest_zones():
            if (
                any(not p.status.solved or self._is_new(p) for p in self._solve(aims))
                or self.has_segments
            ):
                return

    def _largest_zones(self) -> list[_Aim]:
        """By their shadow on the capped objectives, as one solve closes all zones within it."""
        zones = self._enclosure.zones
        sides = ((self._finite(zones, self._ideal) - self._ideal) / self._ranges)[
            :, ~self._minimized
        ]
        order = np.argsort(-sides.prod(axis=1), kind="stable")
        aims = self._untried((self._closing(zones[i]) for i in order), self._width)
        if len(aims) < self._width and len(self._ranges) == 2:
            aims += self._largest_boxes(SMALLEST_SHARE, self._width - len(aims))
        return aims

    def _largest_boxes(self, smallest: float = 0.0, count: int = 0) -> list[_Aim]:
        lower, zones = self._enclosure.boxes()
        wanted = (zones > self._floors).all(axis=1)
        lower, zones = (
            np.maximum(lower[wanted], np.maximum(self._ideal, self._floors)),
            zones[wanted],
        )
        sides = (self._finite(zones, lower) - lower) / self._ranges
        tol, shortest = self._run.plan.tol, ((zones - lower) / self._ranges).min(axis=1)
        order = np.argsort(-(shortest if tol else sides.prod(axis=1)), kind="stable")
        order = order[shortest[order] > (tol or smallest)]
        aims = (self._halving(lower[i], zones[i]) for i in order)
        return self._untried(aims, count or min(self._width, self._wanted - self.count))

    def _untried(self, aims: Iterator[_Aim], count: int) -> list[_Aim]:
        """The first few, each in a zone of its own. One that has failed is not asked again."""
        chosen: dict[bytes, _Aim] = {}
        for aim in aims:
            if aim.caps.tobytes() not in self._tried and aim.zone.tobytes() not in chosen:
                self._tried.add(aim.caps.tobytes())
                chosen[aim.zone.tobytes()] = aim
                if len(chosen) == count:
                    break
        return list(chosen.values())

    def _closing(self, zone: mf.Array) -> _Aim:
        return _Aim(zone, np.where(self._minimized, np.inf, self._enclosure.caps(zone)), True)

    def _halving(self, lower: mf.Array, zone: mf.Array) -> _Aim:
        """A zone in whose half nothing was found is likely to be empty, and so is taken whole."""
        whole, steps = self._closing(zone), self._steps
        if zone.tobytes() in self._missed and whole.caps.tobytes() not in self._tried:
            return whole
        middle = (lower + self._finite(zone, lower)) / 2
        counts = np.floor((middle - self._ideal) / np.where(steps > 0, steps, 1))
        middle = np.where(steps > 0, self._ideal + (counts + 0.5) * steps, middle)
        halved = ~self._minimized
        if zone.tobytes() in self._missed:  # a segment may run along the zone's side
            sides = np.where(halved, (self._finite(zone, lower) - lower) / self._ranges, -1)
            halved = np.arange(len(zone)) == sides.argmax()
        caps = np.where(halved, np.minimum(middle, whole.caps), whole.caps)
        futile = np.array_equal(caps, whole.caps) or caps.tobytes() in self._tried
        return whole if futile else _Aim(zone, caps, False)

    def _finite(self, zones: mf.Array, lower: mf.Array) -> mf.Array:
        """A zone without a limit is taken to end a little beyond the known points."""
        beyond = (
            np.maximum(self._enclosure.points.max(axis=0), lower) + 0.1 * self._ranges + self._steps
        )
        return np.asarray(np.minimum(zones, beyond))

    def _solve(self, aims: list[_Aim]) -> list[mf.Point]:
        """The answers, but for those that only prove something."""
        run, points = self._run, []
        subproblems = [
            mf.Subproblem.weighted(run.problem, self._minimized, aim.caps, ranges=self._ranges)
            for aim in aims
        ]
        answers = [point for table in run.solve_each(subproblems) for point in table]
        for aim, point in zip(aims, answers, strict=True):
            if not (point.feasible and (point.f < self._enclosure.caps(aim.zone))[self._minimized]):
                self._missed.add(aim.zone.tobytes())
            elif self._slid(point, aim):
                if not self.has_segments and run.plan.all_points:
                    self._wanted = self.count + run.plan.points
                self.has_segments = True
                continue
            points += [point] * (point.status != mf.Status.INFEASIBLE)
        self._take_empty_zones()
        return points

    def _slid(self, point: mf.Point, aim: _Aim) -> bool:
        """Whether continuous variables have brought it to its zone's side, by a known point."""
        enclosure = self._enclosure
        near = point.f > enclosure.caps(aim.zone) - enclosure.resolution / 4
        if not (self._continuous and (near & (self._steps == 0) & ~self._minimized).any()):
            return False
        distances = (np.abs(enclosure.points - point.f) / self._ranges).max(axis=1)
        return aim.closing or bool(distances.min() < BESIDE)

    def _without_ties(self, points: list[mf.Point]) -> list[mf.Point]:
        units = self._steps if self._steps[~self._minimized].all() else self._ranges
        weights = 1 / np.where(self._minimized, 1, units)
        points = mf.break_ties(self._run, points, weights, self._ranges)
        self._take_empty_zones()
        return points

    def _take_empty_zones(self) -> None:
        self._enclosure.add_empty_zones(self._run.empty_zones[len(self._enclosure.empty_zones) :])

    def _counts(self, point: mf.Point) -> bool:
        slack = np.where(self._steps > 0, 1e-7, 1) * self._enclosure.resolution  # for rounding
        return bool((point.f >= self._floors - slack).all())

    def _is_new(self, point: mf.Point) -> bool:
        return bool(self._enclosure.zones_of(point.f).any())

    def _objectives(self, points: list[mf.Point]) -> mf.Array:
        return np.array([point.f for point in points]).reshape(-1, len(self._ranges))
