"""The exact front of an integer model, by ε-constraint solves in its search region.

Every solve minimizes the same objective under caps on the others, so a known point is nearly always
feasible and serves as the incumbent. With the caps at a zone's corner, a solve finds a new point or
closes the zone, and one that finds a weakly dominated point is put right by the next (Tamby and
Vanderpooten, INFORMS Journal on Computing 33, 2021). That is the cheapest way to all points. To
spread fewer points, the caps halve the largest box in which points may be missing, and a second
solve breaks the tie.

All that assumes quick solves. At the first that is not, `Rounds` takes over, so that there is a
good front at any moment. When that has proved its points, the search goes on from them.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.integer.rounds import Rounds
from moframe_algebraic.problem import program_of
from moframe_algebraic.steps import between_steps

PATIENCE = 0.4  # seconds: a model with a longer solve is hard
PATIENT_SHARE = 0.03  # of a time limit, if that is less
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
        until = (1 - SWEEP_SHARE) * mf.seconds_left(run.problem)
        patience = min(PATIENCE, PATIENT_SHARE * mf.seconds_left(run.problem))
        with run.time_share(patience):
            ends = mf.find_ends(run)
        # With floors or more objectives, the rounds may leave open some zones beyond their ends.
        has_floors = run.plan.region is not None and run.plan.region.has_floors
        rounds_reach_tol = run.plan.tol and run.problem.n_obj == 2 and not has_floors
        is_hard, refined = any(end.cut_short for end in ends.points), list[mf.Point]()
        if is_hard or run.plan.gap:
            refined = Rounds(run, _minimized(run), []).solve(ends.points)
            if run.plan.gap or rounds_reach_tol:
                yield from _with_ends(refined)
                return
            ends = mf.find_ends(run)
        yield ends
        if ends.ranges is None:
            return
        search = _ZoneSearch(run, ends, ends.ranges)
        if not is_hard:
            with suppress(_Hard), run.time_share(patience):
                yield from search.finish(until)
                return
            refined = Rounds(run, _minimized(run), search.final).solve()
            if rounds_reach_tol:
                yield from refined
                return
        yield from search.resume(refined)
        yield from search.finish(until)


class _Hard(Exception):
    """A solve has used up its share of time."""


def _minimized(run: mf.Run) -> NDArray[np.bool_]:
    """The objective that every solve minimizes, while the others are capped."""
    problem, program, region = run.problem, program_of(run.problem), run.plan.region

    def merit(i: int) -> tuple[bool, ...]:
        # Only a cap can hold an objective up at its floor; of two, the other's cap does that.
        has_floor = region is not None and region.floors[i] > -np.inf and problem.n_obj > 2
        # A cap is exact on an objective that has a step, and is best put on a linear one.
        return not has_floor, problem.objective_steps[i] == 0, bool(program and i in program.H)

    return np.asarray(np.arange(problem.n_obj) == max(range(problem.n_obj), key=merit))


def _with_ends(points: Sequence[mf.Point]) -> Iterator[mf.Finding]:
    """Those that are best in an objective are the ends."""
    F = np.array([point.f for point in points])
    if len(points) < 2 or not all(point.feasible for point in points):
        yield mf.Ends(tuple(points))
        return
    rows = dict.fromkeys(F.argmin(axis=0).tolist())
    yield mf.Ends(tuple(points[i] for i in rows), mf.spans(F))
    yield from (point for i, point in enumerate(points) if i not in rows)


class _Aim(NamedTuple):
    zone: mf.Array
    caps: mf.Array
    closing: bool
    """Whether the caps take in the whole zone."""


class _ZoneSearch:
    def __init__(self, run: mf.Run, ends: mf.Ends, ranges: mf.Array) -> None:
        problem, program = run.problem, program_of(run.problem)
        self._run, self._ranges, self._steps = run, ranges, problem.objective_steps
        self._enclosure = mf.Enclosure(problem, ranges)
        self._enclosure.add_empty_zones(run.empty_zones)
        region = run.plan.region  # its caps are imposed on every solve, and its floors are not
        self._floors = region.floors if region else np.full(problem.n_obj, -np.inf)
        self.count = sum(self._enclosure.add_point(e.f) and self._counts(e) for e in ends.points)
        self._ideal, self._wanted = ends.F.min(axis=0), run.plan.most_points
        self._minimized = _minimized(run)
        self._continuous = not (program.integers if program else problem.integers).all()
        self._width = 1 if mf.cores(problem) == 1 else 3 * mf.cores(problem)
        self._missed, self._tried = set[bytes](), set[bytes]()
        self.has_segments = False
        self.final = list(ends.points)
        """The points that have been yielded."""
        self._waiting: list[mf.Point] = []
        """Those of the sweep that an open zone still reaches."""
        self._is_hard = False

    def finish(self, until: float) -> Iterator[mf.Point]:
        run = self._run
        if run.plan.all_points and run.remaining == np.inf:
            yield from self._sweep(until)
        yield from self._spread()
        if self.count <= run.plan.points and not self.has_segments:
            self._try_to_close()

    def resume(self, points: Sequence[mf.Point]) -> Iterator[mf.Point]:
        """With the answers of the rounds, and from now on with all the time that a solve needs."""
        self._is_hard = True
        self._tried.clear()
        self._take_empty_zones()
        yield from self._accepted(points)

    def _sweep(self, until: float) -> Iterator[mf.Point]:
        """Close zones while so many seconds are left. A point waits until none reaches it."""
        run, enclosure, waiting = self._run, self._enclosure, self._waiting
        while mf.seconds_left(run.problem) >= until and not self.has_segments:
            if self.count >= self._wanted or not (aims := self._largest_zones()):
                break
            for point in self._solve(aims):
                if not point.status.solved:
                    yield point
                elif enclosure.add_point(point.f):
                    beaten = enclosure.dominated(self._objectives(waiting), by=point.f)
                    waiting[:] = [*(waiting[i] for i in np.flatnonzero(~beaten)), point]
            efficient = enclosure.efficient(self._objectives(waiting))
            proved = [waiting[i] for i in np.flatnonzero(efficient)]
            waiting[:] = [waiting[i] for i in np.flatnonzero(~efficient)]
            yield from map(self._counted, proved)
        for point in self._without_ties(waiting):
            enclosure.add_point(point.f)
            yield self._counted(point)

    def _spread(self) -> Iterator[mf.Point]:
        idle = 0
        while self.count < self._wanted and idle < MOST_IDLE and (aims := self._largest_boxes()):
            points, before = self._solve(aims), self.count
            yield from (point for point in points if not point.status.solved)
            yield from self._accepted(points)
            if self.count > before:
                idle = 0
            elif self.has_segments:
                idle += 1

    def _accepted(self, points: Sequence[mf.Point]) -> Iterator[mf.Point]:
        """The new ones among the solved, each with its tie broken."""
        new = {p.f.tobytes(): p for p in points if p.status.solved and self._is_new(p)}
        missing = max(self._wanted - self.count, 0)
        for point in self._without_ties(list(new.values())[:missing]):
            if self._enclosure.add_point(point.f):
                yield self._counted(point)

    def _counted(self, point: mf.Point) -> mf.Point:
        self.count += self._counts(point)
        self.final.append(point)
        return point

    def _try_to_close(self) -> None:
        """The points that were asked for may be all that there are."""
        while aims := self._largest_zones():
            answers = self._solve(aims)
            if self.has_segments or any(not p.status.solved or self._is_new(p) for p in answers):
                return

    def _largest_zones(self) -> list[_Aim]:
        """By their shadow on the capped objectives, as one solve closes all zones within it."""
        zones = self._enclosure.zones
        sides = (self._finite(zones, self._ideal) - self._ideal) / self._ranges
        order = np.argsort(-sides[:, ~self._minimized].prod(axis=1), kind="stable")
        aims = self._untried((self._closing(zones[i]) for i in order), self._width)
        if len(aims) < self._width and len(self._ranges) == 2:
            aims += self._largest_boxes(SMALLEST_SHARE, self._width - len(aims))
        return aims

    def _largest_boxes(self, smallest: float = 0.0, count: int = 0) -> list[_Aim]:
        lower, zones = self._enclosure.boxes()
        wanted = (zones > self._floors).all(axis=1)
        lower = np.maximum(lower[wanted], np.maximum(self._ideal, self._floors))
        zones = zones[wanted]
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
        closing = self._closing(zone)
        if zone.tobytes() in self._missed and closing.caps.tobytes() not in self._tried:
            return closing
        middle = between_steps((lower + self._finite(zone, lower)) / 2, self._ideal, self._steps)
        halved = ~self._minimized
        if zone.tobytes() in self._missed:  # a segment may run along the zone's side
            sides = np.where(halved, (self._finite(zone, lower) - lower) / self._ranges, -1)
            halved = np.arange(len(zone)) == sides.argmax()
        caps = np.where(halved, np.minimum(middle, closing.caps), closing.caps)
        futile = np.array_equal(caps, closing.caps) or caps.tobytes() in self._tried
        return closing if futile else _Aim(zone, caps, closing=False)

    def _finite(self, zones: mf.Array, lower: mf.Array) -> mf.Array:
        """A zone without a limit is taken to end a little beyond the known points."""
        highest = np.maximum(self._enclosure.points.max(axis=0), lower)
        return np.asarray(np.minimum(zones, highest + 0.1 * self._ranges + self._steps))

    def _solve(self, aims: list[_Aim]) -> list[mf.Point]:
        """The answers, but for those that only prove something."""
        run, points = self._run, []
        subproblems = [
            mf.Subproblem.weighted(run.problem, self._minimized, aim.caps, ranges=self._ranges)
            for aim in aims
        ]
        answers = [point for table in run.solve_each(subproblems) for point in table]
        self._require_quick(answers)
        for aim, point in zip(aims, answers, strict=True):
            if not (point.feasible and (point.f < self._enclosure.caps(aim.zone))[self._minimized]):
                self._missed.add(aim.zone.tobytes())
            elif self._slid(point, aim):
                if not self.has_segments and run.plan.all_points:
                    self._wanted = self.count + run.plan.points
                self.has_segments = True
                continue
            if point.status != mf.Status.INFEASIBLE:
                points.append(point)
        self._take_empty_zones()
        return points

    def _slid(self, point: mf.Point, aim: _Aim) -> bool:
        """Whether continuous variables have brought it to its zone's side, by a known point."""
        enclosure = self._enclosure
        if not self._continuous:
            return False
        whole = self._run.problem.integers
        for known in self.final:  # at the end of a curve, a tie-break slides past the side
            beside = (np.abs(known.f - point.f) <= BESIDE * self._ranges).all()
            if beside and np.array_equal(known.x[whole], point.x[whole]):
                return True
        near = point.f > enclosure.caps(aim.zone) - enclosure.resolution / 4
        if not (near & (self._steps == 0) & ~self._minimized).any():
            return False
        distances = (np.abs(enclosure.points - point.f) / self._ranges).max(axis=1)
        return aim.closing or bool(distances.min() < BESIDE)

    def _without_ties(self, points: list[mf.Point]) -> list[mf.Point]:
        units = self._steps if self._steps[~self._minimized].all() else self._ranges
        weights = 1 / np.where(self._minimized, 1, units)
        points = mf.break_ties(self._run, points, weights, self._ranges)
        self._require_quick(points)
        self._take_empty_zones()
        return points

    def _require_quick(self, answers: Sequence[mf.Point]) -> None:
        if not self._is_hard and any(answer.cut_short for answer in answers):
            raise _Hard

    def _take_empty_zones(self) -> None:
        self._enclosure.add_empty_zones(self._run.empty_zones[len(self._enclosure.empty_zones) :])

    def _counts(self, point: mf.Point) -> bool:
        slack = np.where(self._steps > 0, 1e-7, 1) * self._enclosure.resolution  # for rounding
        return bool((point.f >= self._floors - slack).all())

    def _is_new(self, point: mf.Point) -> bool:
        return bool(self._enclosure.zones_of(point.f).any())

    def _objectives(self, points: list[mf.Point]) -> mf.Array:
        return np.array([point.f for point in points]).reshape(-1, len(self._ranges))
