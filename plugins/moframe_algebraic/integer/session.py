"""Subproblems of an integer program, on as many threads as the run has cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import local

import moframe as mf
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.integer.pool import Pool
from moframe_algebraic.integer.presolve import tightened
from moframe_algebraic.outcomes import no_answer
from moframe_algebraic.problem import compiled_of
from moframe_algebraic.program import Program


class IntegerSession:
    """Even one engine runs in a thread of its own, so that Ctrl-C need not wait for it."""

    def __init__(self, problem: mf.Problem, make_engine: Callable[[Program], Engine]) -> None:
        self._compiled, self._make_engine = compiled_of(problem), make_engine
        self._program = tightened(self._compiled.program)
        self._pool, self._engines = Pool(self._compiled.program), list[Engine]()
        self._threads, self._own = ThreadPoolExecutor(mf.cores(problem)), local()
        self._round = 1 if mf.cores(problem) == 1 else 4 * mf.cores(problem)

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        for first in range(0, len(batch), self._round):
            subproblems = batch[first : first + self._round]
            for subproblem, outcome in zip(
                subproblems, self._side_by_side(subproblems), strict=True
            ):
                if outcome.z is None or not outcome.status.solved:
                    yield no_answer(
                        subproblem, outcome.status, outcome.message, self._design(outcome)
                    )
                else:
                    self._pool.add([outcome.z, *outcome.others])
                    yield mf.Solution(self._design(outcome), bound=outcome.bound)

    def _design(self, outcome: Outcome) -> mf.Array | None:
        return None if outcome.z is None else self._compiled.design(outcome.z)

    def _side_by_side(self, subproblems: mf.Subproblems) -> list[Outcome]:
        """The pool takes no answer meanwhile, so no start depends on the threads' timing."""
        solves = []
        try:
            for subproblem in subproblems:
                starts = self._pool.starts(subproblem)
                solves.append(self._threads.submit(self._minimize, subproblem, starts))
            return [solve.result() for solve in solves]
        except BaseException:
            for solve in solves:
                solve.cancel()
            while wait([solve for solve in solves if not solve.cancelled()], 0.01).not_done:
                for engine in self._engines:
                    engine.cancel()
            for engine in self._engines:
                engine.resume()
            raise

    def _minimize(self, subproblem: mf.Subproblem, starts: Sequence[mf.Array]) -> Outcome:
        if not hasattr(self._own, "engine"):
            self._own.engine = self._make_engine(self._program)
            self._engines.append(self._own.engine)
        engine: Engine = self._own.engine
        return engine.minimize(subproblem, starts)
