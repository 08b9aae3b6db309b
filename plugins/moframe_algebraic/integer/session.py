"""Subproblems of an integer program, on as many threads as the run has cores."""

from collections.abc import Callable, Iterator
from operator import methodcaller

import moframe as mf
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.integer.pool import Pool
from moframe_algebraic.integer.presolve import tightened
from moframe_algebraic.outcomes import no_answer
from moframe_algebraic.problem import compiled_of
from moframe_algebraic.program import Program
from moframe_algebraic.threads import Threads


class IntegerSession:
    def __init__(self, problem: mf.Problem, make_engine: Callable[[Program], Engine]) -> None:
        self._compiled = compiled_of(problem)
        self._pool, program = Pool(self._compiled.program), tightened(self._compiled.program)
        self._threads = Threads(mf.cores(problem), lambda: make_engine(program))
        self._round = 1 if mf.cores(problem) == 1 else 4 * mf.cores(problem)

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        for first in range(0, len(batch), self._round):
            subproblems = batch[first : first + self._round]
            # All starts are chosen beforehand, so that none depends on the threads' timing.
            tasks = [methodcaller("minimize", s, self._pool.starts(s)) for s in subproblems]
            for i, outcome in enumerate(self._threads.map(tasks)):
                yield self._solution(subproblems[i], outcome)

    def _solution(self, subproblem: mf.Subproblem, outcome: Outcome) -> mf.Solution:
        x = None if outcome.z is None else self._compiled.design(outcome.z)
        if outcome.z is None or not outcome.status.solved:
            return no_answer(subproblem, outcome.status, outcome.message, x)
        self._pool.add([outcome.z, *outcome.others])
        return mf.Solution(x, bound=outcome.bound)
