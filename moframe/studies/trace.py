"""A run's progress, read from its journal: which evaluation found which objective vector."""

import moocore
import numpy as np
from numpy.typing import NDArray

from moframe.checks.feasibility import strictly_feasible
from moframe.evaluation.journal import Entry
from moframe.fronts.front import Front
from moframe.runs.run import Run
from moframe.strategies.base import Strategy
from moframe.support.inputs import Array

STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)  # of the checkpoints in each decade
CHECKPOINTS = np.unique(np.outer(10.0 ** np.arange(13), STEPS).round()).astype(int)
MOST_WAITING = 2**18  # numbers in designs, which are dropped once they have been judged


def checkpoints(evaluations: int) -> NDArray[np.int_]:
    """The counts of evaluations at which a run is scored. The last is its end."""
    return np.append(CHECKPOINTS[evaluations > CHECKPOINTS], evaluations)


class Trace:
    def follow(self, run: Run, strategy: Strategy) -> None:
        self.open_ended = bool(strategy.open_ended(run.plan))
        self.plans_by_budget = bool(strategy.plans_by_budget(run.plan))
        self._problem, self._budget = run.problem, run.evaluator.budget
        self._waiting: list[tuple[int, Entry]] = []
        self._size, self._tables = 0, [np.empty((0, run.problem.n_obj + 2))]
        """Rows (evaluation, whether feasible with nothing forgiven, objectives…)."""
        run.evaluator.journal.follower = self._hear

    def improvements(self, front: Front) -> Array:
        """Rows (evaluation, objectives…) of the designs that were non-dominated at a checkpoint.

        A design counts if it meets the constraints exactly, or if the checker has passed it.
        """
        self._judge()
        table, points = np.vstack(self._tables), front.points
        passed = points.f[points.solved | (points.status == "limit")] * front.signs
        checked = np.all([np.isin(*pair) for pair in zip(table[:, 2:].T, passed.T, strict=True)], 0)
        table = np.delete(table[(table[:, 1] == 1) | checked], 1, axis=1)
        table[:, 0] = table[:, 0].clip(1, front.evaluations)
        table = table[np.argsort(table[:, 0], kind="stable")]
        kept, best = np.zeros(len(table), bool), np.empty(0, int)
        ends = np.searchsorted(table[:, 0], checkpoints(front.evaluations), "right")
        for new in filter(len, np.split(np.arange(len(table)), ends)):
            best = np.append(best, new)
            best = best[moocore.is_nondominated(table[best, 1:])]
            kept[best] = True
        return np.asarray(table[kept])

    def _hear(self, entry: Entry) -> None:
        """It goes by the budget, which also counts the work of compiled kernels."""
        self._waiting.append((self._budget.spent, entry))
        self._size += entry.X.size
        if self._size > MOST_WAITING:
            self._judge()

    def _judge(self) -> None:
        if not self._waiting:
            return
        spent, entries = zip(*self._waiting, strict=True)
        self._waiting, self._size = [], 0
        sizes = np.array([len(entry.X) for entry in entries])
        X, values = (np.concatenate([e[column] for e in entries]) for column in (1, 2))
        evaluation = np.repeat(spent - sizes.cumsum(), sizes) + np.arange(1, len(X) + 1)
        candidate = ~np.repeat([entry.probe for entry in entries], sizes)
        feasible = candidate & strictly_feasible(self._problem, X, values)
        self._tables.append(
            np.column_stack([evaluation, feasible, values[:, : self._problem.n_obj]])
        )
