"""The search of a nonconvex front, where no single solve can be trusted to be global.

Five moves feed one archive, in the turns that `schedule` gives them.

- `evolve`: some generations of an evolutionary solver, which finds new basins and pieces.
- `extend`: a local solve for each end.
- `mutate`: jumps of one variable, which spread a good point along the front or leave its basin.
- `polish`: local solves that carry points of the archive onto the front.
- `blend`: mixes of neighbouring points, which fill a piece at one evaluation each.

No jump meets an equality. So there only the solves run, and one more finds new basins:

- `scatter`: a local solve after a jump, in a random direction.
"""

from dataclasses import replace
from itertools import cycle

import numpy as np

import moframe as mf

POPULATION = 40
TURN = 200  # evaluations
STEPS = 25  # of a local solve, each about as many evaluations as there are variables
CONCESSION = 1e-7  # how much of its range an end gives up while the other objectives are minimized


class Exploration:
    def __init__(self, run: mf.Run, scalarization: mf.Scalarization) -> None:
        self.run, self.scalarization, self.count = run, scalarization, run.plan.points
        self.problem, self.archive = run.problem, run.archive
        self._scales = run.problem.variable_scales
        self.unbounded = self.has_solved = False
        self.turn = max(TURN, run.plan.points)
        """A move's evaluations. Choosing many points takes long, so it must be worth it."""
        self._rng = np.random.default_rng(run.plan.seed)
        self._population: mf.Population | None = None
        self._polished: list[mf.Array] = []
        self._ends = np.full(run.problem.n_obj, np.inf)
        self._end_ranges = np.zeros(run.problem.n_obj)
        """The ranges with which each end was last solved."""
        self._patience = 6.0 * STEPS
        self.cut_short = 0
        """How many solves under equalities ran out of time, and so left nothing."""
        self._restarts = cycle(range(run.problem.n_obj))

    def evolve(self) -> None:
        box, evaluations = self._box(), int(min(2 * self.turn, self.run.remaining))
        if self.run.plan.population_solver is None or evaluations < POPULATION:
            self.sample(min(evaluations, 10))
            return
        parents = self._population
        if parents is not None and len(self.archive.F):
            X, values = self.archive.best
            guests = self._rng.permutation(len(X))[: POPULATION // 4]
            parents = mf.Population(
                np.vstack([parents.X, X[guests]]), np.vstack([parents.values, values[guests]])
            )
        task = mf.Task(POPULATION, evaluations, int(self._rng.integers(2**31)), box, parents)
        self._population = self.run.evolve(task)

    def extend(self) -> None:
        """Improve each end that has moved. If none has, try one from a random start."""
        problem, archive = self.problem, self.archive
        least = archive.F.min(axis=0, initial=np.inf)
        finer = archive.ranges < 1e-2 * self._end_ranges
        # Only solves fill the archive of a problem with equalities, so at first it has no ranges.
        untried = (self._end_ranges == 0) & (problem.n_eq_constr > 0)
        improved = least < self._ends - 1e-4 * archive.ranges
        moved = np.flatnonzero(improved | finer | untried).tolist()
        for i in moved or [next(self._restarts)]:
            own, ranges = np.arange(problem.n_obj) == i, archive.ranges
            hint = None
            if not moved and (len(archive.F) or self._rng.random() < 0.5) and self.has_solved:
                hint = self._rng.uniform(*self._box())
            afresh = untried[i] or (problem.n_eq_constr and not moved)
            alone = mf.Subproblem.weighted(problem, own, hint=problem.start if untried[i] else hint)
            point = self._solve(alone, scaled=not afresh)
            self.unbounded |= point is not None and point.status is mf.Status.UNBOUNDED
            if point and point.feasible and (moved or point.f[i] < least[i] - 1e-4 * ranges[i]):
                caps = np.where(own, point.f + CONCESSION * ranges, np.inf)
                others = mf.Subproblem.weighted(problem, ~own / ranges, caps, hint=point.x)
                self._polished += [point.f] * (problem.n_eq_constr > 0)
                if (point := self._solve(others, brief=True)) and point.feasible:
                    self._polished.append(point.f)
            self._ends[i], self._end_ranges[i] = archive.F[:, i].min(initial=np.inf), ranges[i]
            self.unbounded |= self._runs_off(i)

    def _runs_off(self, i: int) -> bool:
        """Whether an end is very far out, and the same way again would still improve it."""
        problem, (X, values) = self.problem, self.archive.best
        if len(X) == 0:
            return False
        way = X[values[:, i].argmin()] - problem.start
        way[
            (np.abs(way) <= 1e4 * self._scales)
            | np.isfinite(np.where(way > 0, problem.upper, problem.lower))
        ] = 0
        if not way.any():
            return False
        farther = self.run.evaluate([X[values[:, i].argmin()] + 1e3 * way]).values[0]
        return bool(farther[i] < values[:, i].min() and (farther[problem.n_obj :] <= 0).all())

    def mutate(self) -> None:
        """A jump that betters its parent in every objective is then tried across the front."""
        (lower, upper), problem, rng = self._box(), self.problem, self._rng
        count, k = self.turn // 8, problem.n_obj
        for _ in range(4):
            X, values = self.archive.best
            feasible = len(X) > 0
            X = X if feasible else self.archive.nearest[None]
            chances = self._chances(X)
            parents, j = rng.integers(len(X), size=count), rng.choice(len(lower), count, p=chances)
            jumps = (upper - lower)[j] * rng.normal(size=count) * 0.5 * 0.04 ** rng.random(count)
            trials = X[parents]
            trials[np.arange(count), j] = np.clip(
                trials[np.arange(count), j] + jumps, lower[j], upper[j]
            )
            trials, outcomes = self.run.evaluate(trials)
            if not feasible:
                continue
            gains = (values[parents, :k] - outcomes[:, :k]) / self.archive.ranges
            better = (
                (gains.min(axis=1) >= 0)
                & (gains.max(axis=1) > 1e-3)
                & (outcomes[:, k:] <= 0).all(axis=1)
            )
            if better.any():
                heirs = X[mf.thin(values[:, :k], 3 * k, effort=100)]
                heirs[:, j[better]] = trials[better, j[better]]
                self.run.evaluate(heirs)

    def polish(self) -> None:
        """Solve through the chosen points, or their gaps, that are farthest from any solve."""
        from scipy.spatial import KDTree

        spent, n_obj = self.run.spent, self.problem.n_obj
        if len(self.archive.F) == 0:
            return
        X, values = self.archive.chosen(self.count, effort=200)
        F, ranges = values[:, :n_obj], self.archive.ranges
        if self.problem.n_eq_constr or len(X) < self.count:  # blending cannot fill these gaps
            pairs = self._rng.integers(len(X), size=(4 * self.count, 2))
            X, F = np.vstack([X, X[pairs].mean(axis=1)]), np.vstack([F, F[pairs].mean(axis=1)])
        for _ in range(len(X)):
            solved = np.array(self._polished or [F[0] + 1e3 * ranges])
            distances = np.asarray(KDTree(solved / ranges).query(F / ranges)[0])
            i = int(distances.argmax())
            if distances[i] < 1e-3 or self.run.spent > spent + self.turn:
                break
            point = self._solve(
                through(self.run, self.scalarization, X[i], ranges, target(self.archive, F[i]))
            )
            self._polished += [F[i], point.f] if point and point.feasible else [F[i]]

    def scatter(self) -> None:
        """Redraw all variables of a point or only one, and improve on the objectives there."""
        (X, _), rng, ranges = self.archive.best, self._rng, self.archive.ranges
        x = rng.uniform(*self._box())
        if len(X) and rng.random() < 0.75:
            x = np.where(
                np.arange(len(x)) == rng.choice(len(x), p=self._chances(X)), x, rng.choice(X)
            )
        f = self.run.evaluate([x]).values[0, : len(ranges)]
        if not np.isfinite(f).all():
            return
        widths = ranges * 0.01 ** rng.random(len(ranges))
        point = self._solve(through(self.run, self.scalarization, x, widths, f))
        self._polished += [point.f] if point and point.feasible else []

    def blend(self) -> None:
        """Step from chosen points towards or away from their neighbours, by any fraction."""
        from scipy.spatial import KDTree

        X, values = self.archive.chosen(self.count, effort=400)
        n_obj, rng = self.problem.n_obj, self._rng
        if len(X) < 2:
            return
        points = values[:, :n_obj] / self.archive.ranges
        points = np.minimum(points, 1e100)
        nearest = np.asarray(KDTree(points).query(points, min(2 * n_obj, len(X)))[1])[:, 1:]
        centres = rng.integers(len(X), size=int(min(self.turn / 2, self.run.remaining)))
        trials = X[centres]
        for _ in range(n_obj - 1):
            partners = nearest[centres, rng.integers(nearest.shape[1], size=len(centres))]
            far = rng.random(len(centres)) < 0.2  # across a gap, or beyond an end
            partners[far] = rng.integers(len(X), size=np.count_nonzero(far))
            trials = trials + rng.normal(0.1, 0.3 + 0.3 * far)[:, None] * (X[partners] - X[centres])
        self.run.evaluate(trials)

    def _solve(
        self, subproblem: mf.Subproblem, scaled: bool = True, brief: bool = False
    ) -> mf.Point | None:
        """None if it takes too long.

        Its progress is in the archive even then, unless there are equalities. Those it may meet
        only at its end, so there it gets the time to finish.
        """
        ranges = self.archive.ranges if scaled and len(self.archive.F) else None
        patient = self.problem.n_eq_constr and not brief
        steps = self._patience if patient else STEPS
        subproblem = replace(subproblem, ranges=ranges)
        point = self.run.attempt(subproblem, steps * (self.problem.n_var + 4))
        self.has_solved |= point is not None
        if patient:
            self._patience = max(steps * (1.5 if point is None else 0.9), 3 * STEPS)
            self.cut_short += point is None
        return point

    def _chances(self, X: mf.Array) -> mf.Array:
        """Of each variable to jump. Those that change along the front get more."""
        lower, upper = self._box()
        spread = np.ptp(X, axis=0) / np.maximum(upper - lower, 1e-300) + 1e-9
        return np.asarray(0.8 / len(lower) + 0.2 * spread / spread.sum())

    def sample(self, count: int) -> None:
        with np.errstate(all="ignore"):
            self.run.evaluate(self._rng.uniform(*self._box(), (count, self.problem.n_var)))

    def _box(self) -> tuple[mf.Array, mf.Array]:
        """The bounds, or where there are none, a margin around the start and all that was found."""
        problem = self.problem
        X = np.vstack([problem.start, self.archive.best.X])
        margin = np.ptp(X, axis=0) / 2 + 2 * self._scales
        return (
            np.where(np.isfinite(problem.lower), problem.lower, X.min(axis=0) - margin),
            np.where(np.isfinite(problem.upper), problem.upper, X.max(axis=0) + margin),
        )


def through(
    run: mf.Run, scalarization: mf.Scalarization, x: mf.Array, widths: mf.Array, f: mf.Array
) -> mf.Subproblem:
    """Start at x, and aim at f."""
    parameter = scalarization.aim(f + np.outer([-0.5, 0.5], widths))
    return replace(scalarization.subproblem(run.problem, parameter), hint=x)


def target(archive: mf.Archive, f: mf.Array) -> mf.Array:
    """Where to aim so as to improve on f.

    With more than two objectives f may be on the front's edge, at the least value of one. A solve
    could not improve them all there, so that one is given a little room.
    """
    room = 0.005 * archive.ranges * (len(f) > 2)
    return np.asarray(np.maximum(f, archive.F.min(axis=0) + room))
