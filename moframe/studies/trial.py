"""One run of a method on a problem, and its record.

It is the only part of a study that reaches inside `solve`.
"""

import hashlib
import random
import traceback
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import moocore
import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError, MoframeWarning, unknown_name
from moframe.evaluation.history import Entry
from moframe.fronts.front import Front, encode
from moframe.fronts.point import Points
from moframe.problems.base import Problem
from moframe.problems.tolerances import FEASIBILITY
from moframe.runs.choice import solver_of
from moframe.runs.plan import PLACEMENTS, Request
from moframe.runs.run import Run
from moframe.scalarizations.base import Scalarization
from moframe.solving import Observer, carry_out
from moframe.strategies.base import Strategy, strategy_of
from moframe.studies.folder import ProblemEntry, RunRecord
from moframe.support.clock import clock
from moframe.support.inputs import Array
from moframe.workers.sources import Home, home_of

STEPS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)  # of the checkpoints in each decade
CHECKPOINTS = np.unique(np.outer(10.0 ** np.arange(13), STEPS).round()).astype(int)
MOST_WAITING = 2**18  # numbers in designs, which are dropped once they have been judged


@dataclass(frozen=True)
class Arguments:
    """Those of `solve` that make a method."""

    solver: object = "auto"
    scalarization: object = "auto"
    placement: str = "adaptive"
    strategy: object = "auto"
    batch: int | None = None


class Settings(NamedTuple):
    """Those of `solve` that are the same for every method."""

    points: int
    max_evaluations: int | None = None
    time_limit: float | None = None
    seed: int = 0
    tol: float | None = None


def check_argument(name: str, value: object) -> None:
    """Refuse one of the `Arguments` that `solve` would refuse on every problem."""
    if name == "batch":
        Request(batch=value)  # type: ignore[arg-type]
    elif name == "placement":
        if str(value) not in PLACEMENTS:
            raise InputError(unknown_name("placement", str(value), PLACEMENTS))
    elif value == "auto":
        return
    elif name == "solver":
        solver_of(value)
    elif name == "strategy":
        strategy_of(value)
    elif not isinstance(value, Scalarization):
        raise InputError(f"It must be a name or a Scalarization, not {value!r}.")


def perform(problem: Problem, method: Arguments, settings: Settings) -> tuple[RunRecord, bytes]:
    """With its saved front, if it has one."""
    trace = Trace()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", MoframeWarning)
        try:
            # For solvers that draw from the global generators.
            random.seed(settings.seed)
            np.random.seed(settings.seed % 2**32)  # noqa: NPY002
            started = clock()
            front = _solve(problem, method, settings, trace.follow)
            seconds = clock() - started
        except InputError as error:
            return RunRecord("refused", str(error), digest="refused"), b""
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error} ({_place(error)})"
            return RunRecord("crashed", reason, traceback=traceback.format_exc()), b""
    said = dict.fromkeys(str(w.message) for w in caught if w.category is MoframeWarning)

    record = RunRecord(
        status="finished",
        reason=" ".join(said),
        F=front.F.tolist(),
        trace=trace.improvements(front),
        digest=trace.digest(front),
        solver=front.solver,
        partial=front.partial,
        plans_by_budget=trace.plans_by_budget,
        evaluations=int(front.evaluations),
        seconds=seconds,
        error_bound=front.error_bound,
    )
    return record, encode(front)


def refusal(problem: Problem, method: Arguments, settings: Settings) -> str:
    """Why the run would be refused, as far as its plan shows, or else nothing."""

    class Planned(BaseException):
        pass

    def stop(run: Run, strategy: Strategy) -> None:
        raise Planned

    with warnings.catch_warnings(action="ignore"), suppress(Planned, Exception):
        try:
            _solve(problem, method, settings, stop)
        except InputError as error:
            return str(error)
    return ""


def imported(F: Array, problem: ProblemEntry) -> tuple[RunRecord, bytes]:
    """Another tool's rows, in the user's signs, as a run and its saved front."""
    signs = np.array(problem.signs)
    # With a wrong sign most rows seem dominated, so it shows only before they are dropped.
    typical = np.median(F * signs, axis=0).tolist() if len(F) else None
    F = F[moocore.is_nondominated(F * signs)] if len(F) else F
    F = F[np.argsort(F[:, 0])]
    points = Points.of_designs(np.empty((len(F), 0)), F)
    front = Front.of(points, problem.objectives, (), "file", signs)
    digest = hashlib.sha256(F.tobytes()).hexdigest()[:24] if len(F) else ""
    record = RunRecord(
        "finished", F=F.tolist(), digest=digest, solver="file", partial=False, typical=typical
    )
    return record, encode(front)


def checkpoints(evaluations: int) -> NDArray[np.int_]:
    """The counts of evaluations at which a run is scored. The last is its end."""
    return np.append(CHECKPOINTS[evaluations > CHECKPOINTS], evaluations)


class Evaluated(NamedTuple):
    """What a trace keeps of some designs, with a row for each."""

    spent: NDArray[np.int_]
    """The evaluations that had been paid for when it was recorded."""
    identity: NDArray[np.int64]
    F: Array
    within_limits: NDArray[np.bool_]
    """Whether it meets its bounds, whole numbers and inequalities, with nothing forgiven."""
    H: Array
    """The residuals of the equalities."""


class Trace:
    """A run's progress: which evaluation found which objective vector."""

    def follow(self, run: Run, strategy: Strategy) -> None:
        self.plans_by_budget = bool(strategy.plans_by_budget(run.plan))
        self._problem = run.evaluator.problem
        self._budget = run.evaluator.budget
        self._waiting: list[tuple[int, Entry]] = []
        self._numbers_waiting = 0
        self._judged: list[Evaluated] = []
        self._digest = hashlib.sha256()
        run.evaluator.history.follower = self._hear

    def improvements(self, front: Front) -> Array:
        """Rows (evaluation, objectives…) of the designs that were non-dominated at a checkpoint."""
        table = self._feasible(front)
        table[:, 0] = table[:, 0].clip(1, front.evaluations)
        table = table[np.argsort(table[:, 0], kind="stable")]
        kept = np.zeros(len(table), bool)
        best = np.empty(0, int)
        ends = np.searchsorted(table[:, 0], checkpoints(front.evaluations), "right")
        for new in filter(len, np.split(np.arange(len(table)), ends)):
            best = np.append(best, new)
            best = best[moocore.is_nondominated(table[best, 1:])]
            kept[best] = True
        return np.asarray(table[kept])

    def digest(self, front: Front) -> str:
        """Of the designs that the method has asked for, their values, and its front."""
        self._judge()
        return hashlib.sha256(self._digest.digest() + front.F.tobytes()).hexdigest()[:24]

    def _feasible(self, front: Front) -> Array:
        """A design counts if it meets the constraints, or if the checker has passed that design."""
        self._judge()
        points = front.points
        passed = points.solved | (points.status == "limit")
        at_end = np.insert(points.f[passed] * front.signs, 0, front.evaluations, axis=1)
        if not self._judged:
            return np.asarray(at_end)
        seen = Evaluated(*map(np.concatenate, zip(*self._judged, strict=True)))
        met = seen.within_limits & (np.abs(seen.H) <= self._rounding(front)).all(axis=1)
        met |= np.isin(seen.identity, _identities(points.x[passed]))
        met &= np.isfinite(seen.F).all(axis=1)
        # A batch is paid for at once, so a design came at least one evaluation before the next.
        order = np.arange(len(met))
        evaluation = order + np.minimum.accumulate((seen.spent - order)[::-1])[::-1]
        return np.vstack([np.column_stack([evaluation[met], seen.F[met]]), at_end])

    def _rounding(self, front: Front) -> Array:
        """How far each equality moves with x's last digits, in the middle of the front.

        No method meets an equality exactly. These evaluations are the study's, and not the run's.
        """
        problem, count = self._problem, self._problem.n_eq_constr
        if count and len(front):
            x = front.X[len(front) // 2]
            if (own := problem.tolerances(x)) is not None:
                return np.asarray(own[-count:])
            steps = FEASIBILITY * np.abs(x) * ~problem.integers
            moved = x + np.diag(np.where(x + steps <= problem.upper, steps, -steps))[steps > 0]
            with suppress(Exception):
                H = problem.evaluate(np.vstack([x, moved.clip(problem.lower)]))[:, -count:]
                return np.asarray(np.nan_to_num(np.abs(H - H[0]), posinf=0).sum(axis=0))
        return np.zeros(count)

    def _hear(self, entry: Entry) -> None:
        """It goes by the budget, which also counts the work of compiled kernels."""
        self._waiting.append((self._budget.spent, entry))
        self._numbers_waiting += entry.X.size
        if self._numbers_waiting > MOST_WAITING:
            self._judge()

    def _judge(self) -> None:
        if not self._waiting:
            return
        spent, entries = zip(*self._waiting, strict=True)
        self._waiting = []
        self._numbers_waiting = 0
        sizes = np.array([len(entry.X) for entry in entries])
        X = np.concatenate([entry.X for entry in entries])
        values = np.concatenate([entry.values for entry in entries])
        # The core's own measurements of a problem follow the seed, whatever the method.
        asked = ~np.repeat([entry.probe for entry in entries], sizes)
        self._digest.update(np.hstack([X, values])[asked].tobytes())
        k = self._problem.n_obj
        F, G, H = np.split(values, [k, k + self._problem.n_ieq_constr], axis=1)
        within_limits = self._problem.are_designs(X) & ((G <= 0) & (-np.inf < G)).all(axis=1)
        self._judged.append(
            Evaluated(np.repeat(spent, sizes), _identities(X), F.copy(), within_limits, H.copy())
        )


def _identities(X: Array) -> NDArray[np.int64]:
    """Two designs may share their objectives, so only x tells which one the checker has passed."""
    return np.array([hash(x.tobytes()) for x in X + 0.0], np.int64)  # the sum drops −0


def _solve(problem: Problem, method: Arguments, settings: Settings, observer: Observer) -> Front:
    request = Request(**vars(method), **settings._asdict(), solver_alone=True)
    return carry_out(problem, request, observer)


def _place(error: BaseException) -> str:
    """The innermost line of the user's own code, if there is one."""
    frames = list(traceback.walk_tb(error.__traceback__))[1:]
    own = [f for f in frames if home_of(f[0].f_globals.get("__name__", "")) is not Home.LIBRARY]
    frame, line = (own or frames)[-1]
    return f"{Path(frame.f_code.co_filename).name}, line {line}"
