"""The search under noise: the designs that may gain most over the estimated front.

Hypervolume is a mean over directions, of a power of how far the front reaches along each (Zhang and
Golovin, 2020). A candidate is judged by hopeful values, some standard errors better than its
estimates, and by its chance to keep the limits. The evaluated designs are candidates too, so one is
repeated while its own uncertainty is what may gain most.
"""

from collections.abc import Iterator, Sequence

import numpy as np

import moframe as mf
from moframe_search.goals import spread_directions
from moframe_search.space import Space

HOPE = 0.7  # standard errors
HELD = 0.95
"""The share of that hope which the estimated front gets too. So a repeat gains little, and comes
only where no new design gains more: a new one beside it would teach as much, and add a point."""
REFERENCE = 1.4  # ranges from the ideal point
CAUTION, SHARPNESS = 0.75, 1.5
"""The share of a limit's margin that a design needs now, and the factor by which its error is
expected to shrink."""
DREAD = 3  # the power of the chance that a call works, as a failure also teaches nothing
DIRECTIONS = 150
CANDIDATES, ROUNDS = 150, 3  # each later round varies the best so far
TURNS = 30  # in each growth of the evaluations by the factor e; each turn updates the estimates
MOST_DISTINCT = 40  # designs of a turn that nobody waits for; the rest of it repeats them
REFIT = 1.25  # the growth of the evaluations after which the kernels are fitted again
REPEATS = 4, 0.04  # the least number and share of evaluations that measure the noise itself


class ExpectedGain:
    def __init__(self, run: mf.Run, given: Sequence[mf.Subproblem] | None = None) -> None:
        self._run, self._given, self._space = run, given, Space(run.problem)
        self._rng = np.random.default_rng([run.plan.seed, 4])
        self._estimates: mf.Estimates | None = None
        self._fitted_at = 0
        self._under_way: dict[bytes, tuple[mf.Array, int]] = {}
        """Each design with the number of its calls that had ended when it was proposed."""

    def batches(self, last: int) -> Iterator[mf.Afresh]:
        """Until the run has spent so many evaluations."""
        run, batch = self._run, self._run.plan.batch
        while (left := last - run.spent) > 0:
            count = min(max(run.spent // TURNS // batch, 1) * batch, left)
            if len(X := self.propose(min(count, max(MOST_DISTINCT, batch)))) == 0:
                return
            yield mf.Afresh(np.resize(X, (count, X.shape[1])))

    def propose(self, count: int) -> mf.Array:
        """At most so many distinct designs, none of which is under way."""
        from scipy.special import log_ndtr

        estimates, k = self._update(), self._run.problem.n_obj
        self._aim(estimates)
        floors, caps = self._sides()

        def prospects(X: mf.Array, values: mf.Array, errors: mf.Array) -> tuple[mf.Array, mf.Array]:
            """For each design and goal its hopeful worth, and the log of its chance to count."""
            errors = errors + 1e-300
            room = np.minimum(caps - values[:, None], values[:, None] - floors) / errors[:, None]
            room[..., 0 if self._given else k :] -= CAUTION * estimates.margin
            chances = log_ndtr(np.clip(SHARPNESS * room, -1e6, 1e6)).sum(axis=2)
            chances += DREAD * np.log(estimates.chance_to_work(X) + 1e-9)[:, None]
            return self._worth(values[:, :k] - HOPE * errors[:, :k]), chances

        F, errors = estimates.values[self._leaders, :k], estimates.errors[self._leaders, :k]
        margins = estimates.margin * errors if self._given else 0
        meets = ((F + margins)[:, None] <= caps[:, :k]).all(axis=2)
        reached = (self._worth(F - HELD * HOPE * errors) * meets).max(axis=0, initial=0)
        if self._under_way:
            X = np.array([x for x, _ in self._under_way.values()])
            worth, chances = prospects(X, *estimates.predict(X))
            reached = np.maximum(reached, (worth * (chances > -1)).max(axis=0))

        rows = self._repeatable(estimates)
        X = estimates.X[rows]
        worth, chances = prospects(X, estimates.values[rows], estimates.errors[rows])
        seen = {x.tobytes() for x in estimates.X + 0.0} | self._under_way.keys()
        parents = estimates.X[self._parents(estimates)]
        for _ in range(ROUNDS):
            fresh = {x.tobytes(): x for x in self._varied(parents)}
            if new := [x for key, x in fresh.items() if key not in seen]:
                seen |= fresh.keys()
                more = prospects(np.array(new), *estimates.predict(np.array(new)))
                X = np.vstack([X, new])
                worth, chances = np.vstack([worth, more[0]]), np.vstack([chances, more[1]])
            if len(X):
                parents = X[_greedy(worth, chances, reached, max(count, 6))]

        told = estimates.replicates
        wanted = max(REPEATS[0], REPEATS[1] * told.calls.sum()) - (told.calls - 1).sum()
        old = min(max(int(wanted), 0), (count + int(self._rng.integers(3))) // 3, len(rows))
        chosen = _greedy(worth, chances, reached, count, first_among=(old, len(rows)))
        calls = dict(zip(rows.tolist(), told.calls[rows].tolist(), strict=True))
        for i in chosen:
            self._under_way[(X[i] + 0.0).tobytes()] = X[i], calls[rows[i]] if i < len(rows) else 0
        return X[chosen]

    def _update(self) -> mf.Estimates:
        told = self._run.replicates()
        if (total := told.calls.sum()) > REFIT * self._fitted_at:
            self._estimates, self._fitted_at = None, total
        self._estimates = mf.Estimates(self._run.problem, told, self._estimates)
        calls = dict(zip((x.tobytes() for x in told.X + 0.0), told.calls.tolist(), strict=True))
        self._under_way = {
            key: entry for key, entry in self._under_way.items() if calls.get(key, 0) <= entry[1]
        }
        return self._estimates

    def _aim(self, estimates: mf.Estimates) -> None:
        """Find the estimated front, scale the objectives by it, and draw new directions."""
        k, region = self._run.problem.n_obj, self._run.plan.region
        self._leaders = estimates.leaders
        F, errors = estimates.values[:, :k], estimates.errors[:, :k]
        rows = self._leaders if len(self._leaders) > 1 else np.isfinite(F).all(axis=1)
        F, errors = (F[rows], errors[rows]) if len(F[rows]) else np.ones((2, 1, k))
        low, high = F.min(axis=0), F.max(axis=0)
        if region:
            low, high = np.clip([low, high], region.floors, region.caps)
        self._ranges = np.maximum(high - low, 4 * np.median(errors, axis=0))
        self._ranges = np.where(self._ranges > 0, self._ranges, estimates.replicates.spreads[:k])
        self._ranges[self._ranges == 0] = 1
        self._reference = high + (REFERENCE - 1) * self._ranges
        directions = np.abs(self._rng.normal(size=(DIRECTIONS, k)))
        directions = spread_directions(k, DIRECTIONS, self._rng) + 0.01 * directions
        self._directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def _sides(self) -> tuple[mf.Array, mf.Array]:
        """The floors and the caps of all values: one row, or one for each given subproblem."""
        problem, region = self._run.problem, self._run.plan.region
        floors, caps = np.full((2, 1, problem.n_obj), np.inf) * [[[-1]], [[1]]]
        if self._given:
            caps = np.array([subproblem.caps for subproblem in self._given])
        elif region:
            floors, caps = region.floors[None], region.caps[None]
        limits = (0, 0), (0, problem.n_values - problem.n_obj)
        return np.pad(floors, limits, constant_values=-np.inf), np.pad(caps, limits)

    def _worth(self, F: mf.Array) -> mf.Array:
        """Of each row for each goal. It is never negative."""
        if self._given:
            worst = self._reference + 10 * self._ranges
            gains = [
                ((s.W @ worst + s.c).max() - (F @ s.W.T + s.c).max(axis=1))
                / (s.W @ self._ranges).max()
                for s in self._given
            ]
            return np.asarray(np.maximum(np.transpose(gains), 0))
        room = np.clip((self._reference - F) / self._ranges, 0, 10)
        return np.asarray((room[:, None] / self._directions).min(axis=2) ** F.shape[1])

    def _parents(self, estimates: mf.Estimates) -> np.ndarray:
        """The estimated front, or else the designs that are nearest to their limits."""
        if len(self._leaders):
            return self._leaders
        k = self._run.problem.n_obj
        excess = estimates.values[:, k:] / (estimates.replicates.spreads[k:] + 1e-300)
        return np.argsort(excess.max(axis=1, initial=-np.inf), kind="stable")[:5]

    def _repeatable(self, estimates: mf.Estimates) -> np.ndarray:
        """The front, and the latest of the others."""
        whole = np.isfinite(estimates.values).all(axis=1) & self._space.problem.are_designs(
            estimates.X
        )
        rows = np.union1d(
            self._rng.permutation(self._leaders)[:CANDIDATES], np.flatnonzero(whole)[-CANDIDATES:]
        )
        return rows[[(x + 0.0).tobytes() not in self._under_way for x in estimates.X[rows]]]

    def _varied(self, parents: mf.Array) -> mf.Array:
        space = self._space
        U = space.varied(space.encode(parents), CANDIDATES, 1.0, self._rng)
        if space.problem.has_design_constraints:  # each takes a solve
            U = U[: CANDIDATES // 10]
        X = space.decode(U) + 0.0
        return X[space.problem.are_designs(X)]


def _greedy(
    worth: mf.Array, chances: mf.Array, reached: mf.Array, count: int,
    first_among: tuple[int, int] = (0, 0),
) -> list[int]:  # fmt: skip
    """Each next row gains most beyond the earlier ones. So many are among so many first rows."""
    chosen: list[int] = []
    weights = np.exp(chances - chances.max(initial=-1e300))
    for turn in range(min(count, len(worth))):
        # Where none gains, the nearest miss goes first.
        gains = (weights * (np.maximum(worth - reached, 0) + 1e-6 * (1e-3 + worth))).sum(axis=1)
        gains[chosen] = -1
        chosen.append(i := int(gains[: first_among[1] if turn < first_among[0] else None].argmax()))
        reached = np.maximum(reached, worth[i] * (weights[i] > 0.3))
    return chosen
