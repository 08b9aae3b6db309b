"""Where the search stands: the scale of the front, and the leading design for each goal."""

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_search.floors import Floors
from moframe_search.goals import REFERENCE, Goals, spread_directions, unit_rows
from moframe_search.ledger import Ledger, Rows, keys
from moframe_search.pace import BRISK, SMALL, THOROUGH
from moframe_search.space import Space

DIRECTIONS_PER_POINT, FEWEST_DIRECTIONS, MOST_DIRECTIONS = 3, 100, 400
FEW_OBJECTIVES = 4
FARTHEST = 1e12  # ranges; a scaled objective is clipped there, or its powers would overflow


class Leaderboard:
    def __init__(
        self, run: mf.Run, horizon: int, costly: bool, given: list[mf.Subproblem] | None = None
    ) -> None:
        self.run, self.problem, self.horizon, self._given = run, run.problem, horizon, given
        self.pace = THOROUGH if costly or horizon <= SMALL else BRISK
        self.space, self.floors = Space(run.problem), Floors(run)
        self.ledger = Ledger(run, self.space)
        self.rng = np.random.default_rng([run.plan.seed, 2])
        k, wanted = run.problem.n_obj, DIRECTIONS_PER_POINT * run.plan.points
        self.ideal, self.ranges = np.zeros(k), np.ones(k)
        count = min(max(wanted, FEWEST_DIRECTIONS), MOST_DIRECTIONS)
        self.goals = self._all_goals = Goals.along(spread_directions(k, count, self.rng))
        self.unbounded = False
        """Whether an objective keeps falling as x grows without end."""
        self.leaders: Rows = np.empty(0, np.intp)
        """A row of the ledger for each goal. None while no design is feasible."""
        self.best = np.empty(0)
        """Their scores."""
        self.closing = False
        """Whether the goals have narrowed to the points that the front will have."""
        self._judged = self._rescaled = self._archived = 0

    @property
    def turn(self) -> int:
        """The designs that a move is asked for."""
        return self.pace.turn(self.ledger.count, self.horizon)

    @property
    def unhurried(self) -> bool:
        """Whether each design is worth milliseconds of thought."""
        return self.pace is THOROUGH and self.turn == 1

    @property
    def is_given(self) -> bool:
        """Whether the goals are the user's own subproblems."""
        return self._given is not None

    def has_ordinary_values(self, rows: Rows) -> NDArray[np.bool_]:
        """Whether each call gave values that a model may fit. A penalty counts as a failure."""
        worked = self.ledger.violation[rows] < np.inf
        if len(self.leaders):
            worked &= ~self.floors.archive.remote(self.ledger.F[rows])
        return worked

    def scaled(self, F: mf.Array) -> mf.Array:
        shares = (self.floors.lifted(F) - self.ideal) / self.ranges
        return np.asarray(np.clip(shares, -FARTHEST, FARTHEST))

    def centres(self) -> Rows:
        """The distinct leaders, or else the designs that are nearest to being feasible."""
        if len(self.leaders):
            return np.unique(self.leaders)
        violation = self.ledger.violation[: self.ledger.count]
        nearest = np.argsort(violation, kind="stable")[:3]
        return nearest[violation[nearest] < np.inf]

    def ranking(self, rows: Rows, goal: int) -> Rows:
        """The places in `rows`, best first: by violation, and then by the goal."""
        scores = self.goals.scores(self.scaled(self.ledger.F[rows]), np.array([goal]))[:, 0]
        return np.lexsort((scores, self.ledger.violation[rows]))

    def judge(self) -> tuple[Rows, mf.Array]:
        """Update the leaders. Returns the rows that are new, and what each has gained."""
        ledger = self.ledger
        new, self._judged = np.arange(self._judged, ledger.count), ledger.count
        gains, feasible = np.zeros(len(new)), ledger.feasible[new]
        if not (len(self.leaders) or feasible.any()):
            return new, self._towards_feasible(new)
        known = np.unique(np.concatenate([self.leaders, self._rescale()]))
        known = known[known < ledger.count - len(new)]
        rows = np.concatenate([known, new[feasible]])
        scores = self.goals.scores(self.scaled(ledger.F[rows]))
        self.leaders, self.best = rows[scores.argmin(axis=0)], scores.min(axis=0)
        before = scores[: max(len(known), 1)].min(axis=0)
        steps = np.vstack([before, scores[len(known) :]])
        better = np.append(True, (steps[1:] < before).any(axis=1))
        worth = self.goals.worth(np.minimum.accumulate(steps[better]), np.arange(len(self.goals)))
        gains[np.flatnonzero(feasible)[better[1:]]] = np.diff(worth, axis=0).sum(axis=1)
        return new, np.minimum(gains, 1)

    @property
    def lone(self) -> bool:
        """Whether the front is a single point."""
        return self._archived == 1

    def chosen(self) -> mf.Array:
        """The objectives of the points that the front would have now."""
        count = min(self.run.plan.points, MOST_DIRECTIONS)
        return self.floors.archive.chosen(count, effort=400).values[:, : self.problem.n_obj]

    def volume(self, F: mf.Array) -> float:
        goals = self._all_goals
        best = goals.scores(self.scaled(F)).min(axis=0)
        return float(goals.worth(best, np.arange(len(goals))).sum())

    def close_in(self) -> None:
        """From now on, strive only for the points that would be chosen."""
        if self._given is None and len(self.floors.archive.F) > self.run.plan.points:
            k, count = self.problem.n_obj, min(self.run.plan.points, MOST_DIRECTIONS)
            self.goals = (
                Goals.on_lattice(k, count)
                if k > FEW_OBJECTIVES
                else Goals.along(unit_rows(REFERENCE - self.scaled(self.chosen())))
            )
            self._rescaled, self.closing = 0, True
            self.judge()

    def open_up(self) -> None:
        if self.closing:
            self.goals, self._rescaled, self.closing = self._all_goals, 0, False
            self.judge()

    def _rescale(self) -> Rows:
        """Take the scale from the archive, and return its rows. A large one is asked seldom."""
        ledger, k = self.ledger, self.problem.n_obj
        pause = max(self.pace.staleness * self._archived * k, self.turn)
        if self._rescaled and ledger.count < self._rescaled + pause:
            return np.empty(0, np.intp)
        if self.floors.review():
            self.goals, self._rescaled, self.closing = self._all_goals, 0, False
        archive = self.floors.archive
        X, F = archive.best.X, archive.F
        first_look, self._rescaled, self._archived = not self._rescaled, ledger.count, len(F)
        if len(F) == 0:
            return np.empty(0, np.intp)
        ordinary = ~archive.remote(F)
        self.ideal, self.ranges = F[ordinary].min(axis=0), archive.ranges
        if self._given:
            self.goals = Goals.of(self._given, self.ideal, self.ranges)
        if len(X) > MOST_DIRECTIONS and not first_look:
            X = X[self.rng.choice(len(X), MOST_DIRECTIONS, replace=False)]
        rows = ledger.find(keys(X))
        return rows[rows >= 0]

    def _towards_feasible(self, new: Rows) -> mf.Array:
        """The share by which each has cut the least violation."""
        least = np.minimum.accumulate(np.minimum(self.ledger.violation[: self.ledger.count], 1e300))
        before = least[np.maximum(new - 1, 0)]
        return np.asarray(0.1 * (before - least[new]) / np.maximum(before, 1e-300))
