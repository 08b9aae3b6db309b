"""Subproblems of an integer program, on as many threads as the run has cores.

Nothing is lost from one solve to the next: designs go to the pool, and bounds are remembered.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import methodcaller
from time import monotonic

import numpy as np

import moframe as mf
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.integer.heuristic import Heuristic
from moframe_algebraic.integer.pool import Pool
from moframe_algebraic.integer.presolve import tightened
from moframe_algebraic.problem import compiled_of
from moframe_algebraic.program import Program
from moframe_algebraic.running import Threads, end_if_overdue, is_past_overtime, reason_for

SHORTEST_PROOF = 0.3  # seconds: with less, branch and bound would not get past its root
HEURISTIC_SHARE = 0.5  # at most, of a solve's time
SHARE_OF_PROOFS = 0.2  # and at most this share of the time that proofs have lately taken
UNFINISHED = 5  # a proof that was cut short is taken to need so many times as long


class IntegerSession:
    def __init__(self, problem: mf.Problem, make_engine: Callable[[Program], Engine]) -> None:
        self._problem, self._compiled = problem, compiled_of(problem)
        self._pool = Pool(self._compiled.program)
        program = tightened(self._compiled.program)
        self._threads = Threads(mf.cores(problem), lambda: _Worker(make_engine(program)))
        self._round = 1 if mf.cores(problem) == 1 else 4 * mf.cores(problem)
        self._bounds = defaultdict[bytes, list[tuple[mf.Array, float]]](list)
        """By the objective, each with its caps."""
        self._is_hard = False
        """Whether some solve has reached a limit."""

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        for first in range(0, len(batch), self._round):
            subproblems = batch[first : first + self._round]
            # All starts are chosen beforehand, so that none depends on the threads' timing.
            tasks = [self._task(subproblem) for subproblem in subproblems]
            outcomes = self._threads.map(tasks, self._is_overdue, salvage=True)
            for i, outcome in enumerate(outcomes):
                self._learn(subproblems[i], outcome)
                yield self._solution(subproblems[i], outcome)
            if self._is_hard or self._is_overdue():
                end_if_overdue(self._problem)

    def recall(self, subproblem: mf.Subproblem, solution: mf.Solution) -> None:
        """An answer of an earlier run."""
        bound = -np.inf if solution.bound is None else solution.bound
        z = None if solution.x is None else self._compiled.lifted(solution.x[None])[0]
        z = z if solution.certificate is None else solution.certificate
        self._learn(subproblem, Outcome(solution.status, z, bound))

    def _is_overdue(self) -> bool:
        return is_past_overtime(self._problem)

    def _task(self, subproblem: mf.Subproblem) -> Callable[["_Worker"], Outcome]:
        bound = self._known_bound(subproblem) if self._is_hard or subproblem.gap else -np.inf
        if not (subproblem.gap or (self._is_hard and subproblem.seconds < np.inf)):
            return methodcaller("minimize", subproblem, self._pool.starts(subproblem), bound)
        if subproblem.seconds == 0:
            best = self._pool.best(subproblem)
            return lambda _: Outcome(mf.Status.LIMIT, best, bound, message="it had no time")
        starts = self._pool.around(subproblem)
        return methodcaller("minimize_hard", subproblem, starts, bound)

    def _known_bound(self, subproblem: mf.Subproblem) -> float:
        """That of the same objective under looser caps holds too."""
        bounds = self._bounds[_objective_of(subproblem)]
        return max((b for caps, b in bounds if (caps >= subproblem.caps).all()), default=-np.inf)

    def _learn(self, subproblem: mf.Subproblem, outcome: Outcome) -> None:
        self._is_hard |= outcome.status == mf.Status.LIMIT
        if outcome.z is not None:
            self._pool.add([outcome.z, *outcome.others])
        if np.isfinite(outcome.bound):
            self._bounds[_objective_of(subproblem)].append((subproblem.caps, outcome.bound))

    def _solution(self, subproblem: mf.Subproblem, outcome: Outcome) -> mf.Solution:
        compiled, status, z = self._compiled, outcome.status, outcome.z
        if status == mf.Status.UNBOUNDED:
            z = None
        elif z is not None and (status == mf.Status.FAILED or outcome.bound == -np.inf):
            status = mf.Status.LIMIT
        return mf.Solution(
            None if z is None else compiled.design(z),
            status,
            message="" if status.solved else reason_for(subproblem, status) or outcome.message,
            certificate=z if compiled.auxiliary.any() else None,  # for `recall`
            bound=outcome.bound if np.isfinite(outcome.bound) else None,
        )


def _objective_of(subproblem: mf.Subproblem) -> bytes:
    return subproblem.W.tobytes() + subproblem.c.tobytes()


class _Worker:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._heuristic = engine, Heuristic(engine)
        self._proof_seconds = SHORTEST_PROOF
        """A running mean."""

    def cancel(self) -> None:
        self._engine.cancel()

    def resume(self) -> None:
        self._engine.resume()

    def minimize(
        self, subproblem: mf.Subproblem, starts: Sequence[mf.Array], bound: float
    ) -> Outcome:
        return self._settled(subproblem, starts, bound) or self._proved(subproblem, starts)

    def minimize_hard(
        self, subproblem: mf.Subproblem, starts: Sequence[mf.Array], bound: float
    ) -> Outcome:
        """The heuristic goes first, and the proof gets the time that it leaves."""
        engine, deadline = self._engine, monotonic() + subproblem.seconds
        if settled := self._settled(subproblem, starts, bound):
            return settled
        if (seconds := subproblem.seconds) > 2 * SHORTEST_PROOF:
            seconds = min(HEURISTIC_SHARE * seconds, SHARE_OF_PROOFS * self._proof_seconds)
        outcome = self._heuristic.improve(replace(subproblem, seconds=seconds), starts, bound)
        if outcome.z is not None and engine.is_within_gap(subproblem, outcome.z, outcome.bound):
            return outcome._replace(status=mf.Status.CONVERGED)
        seconds = deadline - monotonic()
        if not (starts or outcome.others):  # only branch and bound can give a first design
            seconds = max(seconds, SHORTEST_PROOF)
        # A heuristic that ends early has exhausted a small model, whose proof will be quick too.
        if engine.cancelled or seconds < min(SHORTEST_PROOF, subproblem.seconds / 2):
            return outcome._replace(message="its time was up")
        rest = replace(subproblem, seconds=seconds)
        found = [] if outcome.z is None else [outcome.z]
        proof = self._proved(rest, found)
        z, bound = proof.z, max(proof.bound, outcome.bound)
        if z is not None and subproblem.gap:  # no second solve will break its tie
            z = self._heuristic.untied(subproblem, [z, *found], bound)
        return proof._replace(z=z, bound=bound, others=[*outcome.others, *proof.others])

    def _proved(self, subproblem: mf.Subproblem, starts: Sequence[mf.Array]) -> Outcome:
        started = monotonic()
        outcome = self._engine.minimize(subproblem, starts)
        seconds = (monotonic() - started) * (UNFINISHED if outcome.status == mf.Status.LIMIT else 1)
        self._proof_seconds = (self._proof_seconds + seconds) / 2
        return outcome

    def _settled(
        self, subproblem: mf.Subproblem, starts: Sequence[mf.Array], bound: float
    ) -> Outcome | None:
        """The answer, if an earlier solve's bound already proves the first start."""
        if bound == -np.inf:
            return None
        for z in self._engine.completions(subproblem, starts[:1]):
            if self._engine.is_within_gap(subproblem, z, bound):
                return Outcome(mf.Status.CONVERGED, z, bound)
        return None
