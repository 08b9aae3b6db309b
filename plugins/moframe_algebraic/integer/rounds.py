"""The front of a hard model at any moment: a few ε-constraints, solved again with ever more time.

The first round leaves each only the time for a dive, which spreads feasible designs over the range.
Each later one improves them and their bounds, until all are solved. A round takes the ends first,
and then cuts the largest box between its answers, again and again. So it is spread at any moment,
and its caps follow the ends as those improve.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import moocore
import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.program import Box
from moframe_algebraic.steps import between_steps

DIVE_SECONDS = 0.02  # for each solve of the first round
SEARCH_SECONDS = 0.3  # of a round for the heuristics alone. A run with a gap wants its proofs
PROOF_SECONDS = [4.0**i for i in range(1, 16)]  # long from the start, as one cut short is lost
FIRST_POINTS = 8  # their number doubles with each round
TRIES_PER_POINT = 3  # a cap in a hole of the front gives no new point
DEEPEST = 0.3  # of the height of a box's diagonal: a front is seldom below it
NEARLY_ALL = 0.95  # of a box's side
SHIFTS = -0.25, -0.1, 0.1, 0.25  # of a box's side
NEAR = 0.15  # of a box's side: an earlier cap so near its middle is kept, and with it its bound


class _Cut(NamedTuple):
    weights: mf.Array
    caps: mf.Array
    box: Box | None = None
    """That which the caps cut."""


class _Solve(NamedTuple):
    aim: _Cut
    answer: mf.Point

    @property
    def is_open(self) -> bool:
        return self.answer.cut_short

    @property
    def estimate(self) -> mf.Array:
        """Of the optimum's objectives. An early design may be far off, and must not mislead."""
        (weights, caps, box), f = self.aim, self.answer.f
        if not self.is_open or box is None:
            return f
        sides = box[1] - box[0]
        chord = ((box[1] - caps) / sides)[weights == 0].mean() * sides  # its height at the caps
        height = np.fmax(np.fmin(f - box[0], chord), DEEPEST * chord)
        return np.where(weights > 0, box[0] + height, caps)


class Rounds:
    def __init__(
        self, run: mf.Run, minimized: NDArray[np.bool_], final: Sequence[mf.Point]
    ) -> None:
        """Without `final` points, which are proved and include the ends, it looks for those too."""
        self._run, self._minimized, self._final = run, minimized, list(final)
        self._solves: list[_Solve] = []
        """Those of this round, and the finished ones of all rounds."""
        self._earlier_caps: list[mf.Array] = []
        region = run.plan.region
        self._floors = region.floors if region else np.full(run.problem.n_obj, -np.inf)

    def solve(self, ends: Sequence[mf.Point] = ()) -> list[mf.Point]:
        """The new non-dominated points, and the failures. Some `ends` may have been tried."""
        plan = self._run.plan
        # Without a gap, the first that was cut short took the solver by surprise, and had no dive.
        surprise = next((end for end in ends if end.cut_short and not plan.gap), None)
        for end in ends:
            if end is not surprise:
                self._solves.append(_Solve(_Cut(end.weights, np.full(len(end.f), np.inf)), end))
        most = len(self._final) + FIRST_POINTS if plan.all_points else plan.points
        wanted = min(len(self._final) + max(FIRST_POINTS, plan.problem.n_obj), most)
        self._round(wanted, DIVE_SECONDS)
        for seconds in PROOF_SECONDS if plan.gap else [SEARCH_SECONDS, *PROOF_SECONDS]:
            self._earlier_caps = [solve.aim.caps for solve in self._solves if solve.is_open]
            if wanted == most and not self._earlier_caps:
                break
            self._solves = [solve for solve in self._solves if not solve.is_open]
            wanted = min(2 * wanted, most)
            self._round(wanted, seconds)
        new = [point for point in self._points() if point not in self._final]
        # Under a cap of our own, an infeasible subproblem is only a proof.
        return new + [
            answer
            for aim, answer in self._solves
            if not answer.feasible and (answer.status != mf.Status.INFEASIBLE or aim.box is None)
        ]

    def _round(self, wanted: int, seconds: float) -> None:
        k = self._run.problem.n_obj
        asked = [aim.weights.argmax() for aim, _ in self._solves if aim.box is None]
        ends = [] if self._final else [np.eye(k)[i] for i in range(k) if i not in asked]
        self._ask([_Cut(weights, np.full(k, np.inf)) for weights in ends], seconds, wanted)
        while len(self._solves) < TRIES_PER_POINT * wanted:
            if not (aims := self._next_aims(wanted - self._count())):
                return
            self._ask(aims, seconds, wanted)

    def _ask(self, aims: list[_Cut], seconds: float, wanted: int) -> None:
        """Under a time limit, a round shares all that is left unless that would do for another."""
        run, problem = self._run, self._run.problem
        turns = ceil(max(wanted - self._count(), 1) / mf.cores(problem))
        if (share := mf.seconds_left(problem) / turns) < 2 * seconds:
            seconds = max(share, DIVE_SECONDS)
        subproblems = [
            replace(
                mf.Subproblem.weighted(problem, weights, caps),
                gap=self._gap(weights),
                seconds=seconds,
            )
            for weights, caps, _ in aims
        ]
        answers = [answer for table in run.solve_each(subproblems) for answer in table]
        self._solves += map(_Solve, aims, answers)
        for solve in self._solves[len(self._solves) - len(aims) :]:
            if solve.is_open:
                self._collect(solve.aim)

    def _collect(self, aim: _Cut) -> None:
        """A search leaves fine designs on both sides of its caps, which a stopped run should have.

        The solver answers a subproblem without time from the designs that it knows.
        """
        run, (weights, caps, box) = self._run, aim
        if box is None:
            return
        nearby = [
            mf.Subproblem.weighted(run.problem, weights, caps + shift * (box[1] - box[0]))
            for shift in SHIFTS
        ]
        list(run.solve_each([replace(subproblem, seconds=0) for subproblem in nearby]))

    def _gap(self, weights: mf.Array) -> float:
        """With `tol`, a quarter of it goes to the solves, and a half to the boxes between them."""
        F = np.array([point.f for point in self._points()])
        if not (tol := self._run.plan.tol) or len(F) < 2:
            return 0.0
        sizes = np.maximum(np.abs(F).max(axis=0), mf.spans(F))
        return float(tol / 4 * (weights @ mf.spans(F)) / (weights @ sizes))

    def _count(self) -> int:
        """Of the points, with one for each open solve."""
        finished = [solve for solve in self._solves if not solve.is_open]
        return len(self._points(finished)) + len(self._solves) - len(finished)

    def _next_aims(self, missing: int) -> list[_Cut]:
        """One for each core, towards so many more points."""
        count = min(missing, mf.cores(self._run.problem))
        estimates = [solve.estimate for solve in self._solves]
        estimates = [f for f in estimates if np.isfinite(f).all()]
        F = np.array([point.f for point in self._final] + estimates)
        if count <= 0 or len(F) < 2 or not self._points():
            return []
        ranges, tol = mf.spans(F), self._run.plan.tol
        lower, upper = self._boxes(F, ranges)
        sides, steps = (upper - lower) / ranges, self._run.problem.objective_steps
        sizes = sides.min(axis=1) - tol / 2 if tol else sides.prod(axis=1)
        parts = _parts(sizes, missing) if len(ranges) == 2 and not tol else np.full(len(sizes), 2)
        middles = lower + self._shares(lower, parts) * (upper - lower)
        middles = between_steps(middles, self._points()[0].f, steps)
        chosen, capped = list[_Cut](), ~self._minimized
        for i in np.argsort(-sizes, kind="stable"):
            if sizes[i] <= 0 or len(chosen) == count:
                break
            caps, near = np.where(capped, middles[i], np.inf), NEAR * (upper[i] - lower[i])
            for earlier in self._earlier_caps:
                if (np.abs(earlier - middles[i]) <= near)[capped].all():
                    caps = earlier
                    break
            asked = [*chosen, *(solve.aim for solve in self._solves)]
            if not any(np.array_equal(caps, other.caps) for other in asked):
                chosen.append(_Cut(self._minimized.astype(float), caps, (lower[i], upper[i])))
        return chosen

    def _shares(self, lower: mf.Array, parts: NDArray[np.intp]) -> mf.Array:
        """Of each box, at which it is capped. Above an empty half, the rest is likely empty too."""
        shares, capped = (parts // 2 / parts)[:, None], ~self._minimized
        for (_, caps, box), answer in self._solves:
            if box is None or answer.cut_short:
                continue
            if not (answer.f > box[0] + NEAR * (box[1] - box[0]))[capped].any():
                shares[(lower == caps)[:, capped].all(axis=1)] = NEARLY_ALL
        return shares

    def _boxes(self, F: mf.Array, ranges: mf.Array) -> tuple[mf.Array, mf.Array]:
        """In which points would be missing if these objectives were optimal."""
        enclosure = mf.Enclosure(self._run.problem, ranges)
        if self._final:
            enclosure.add_empty_zones(self._run.empty_zones)
        for solve in self._solves:
            (weights, caps, _), least = solve.aim, np.nan_to_num(solve.estimate, nan=np.inf)
            enclosure.add_empty_zones(np.where(weights > 0, least, caps)[None])
        for f in F:
            enclosure.add_point(f)
        lower, upper = enclosure.boxes()
        lower = np.maximum(lower, np.maximum(F.min(axis=0), self._floors))
        upper = np.minimum(upper, F.max(axis=0) + 0.1 * ranges)
        solid = (lower < upper).all(axis=1)
        return lower[solid], upper[solid]

    def _points(self, solves: list[_Solve] | None = None) -> list[mf.Point]:
        """The non-dominated ones. Of copies, that with the least gap."""
        solves = self._solves if solves is None else solves
        answers = [solve.answer for solve in solves if solve.answer.feasible]
        answers.sort(key=lambda answer: (not answer.status.solved, answer.gap or 0))
        if not (points := self._final + answers):
            return []
        kept = moocore.is_nondominated(np.array([point.f for point in points]))
        return [points[i] for i in np.flatnonzero(kept)]


def _parts(areas: mf.Array, missing: int) -> NDArray[np.intp]:
    """Into how many each box of two objectives should be cut by the missing points, at least two.

    Along a straight front, n equal parts leave 1/n of a box's area. Halving alone would space eight
    points by eighths, with one gap of a quarter.
    """
    parts = np.ones(len(areas), np.intp)
    for _ in range(missing if len(areas) else 0):
        parts[(areas / (parts * (parts + 1))).argmax()] += 1
    return np.maximum(parts, 2)
