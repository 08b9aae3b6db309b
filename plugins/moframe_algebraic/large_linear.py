"""A large linear program, by the simplex or the interior-point method, whichever suits it.

What the interior-point method will cost can be told beforehand, from the fill of its factors. What
the simplex method will cost cannot. So that starts, and loses its place if one of the first solves
takes a few times as long as the other method would. It does on long time series with storage, whose
bases have dense inverses while the factors stay sparse. Where it keeps its place, its warm starts
make the later solves far cheaper than any cold one.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from time import process_time, thread_time

import moframe as mf
from moframe_algebraic.interior import InteriorPoint
from moframe_algebraic.problem import compiled_of
from moframe_algebraic.running import ContinuousSession
from moframe_algebraic.simplex import Simplex

PATIENCE = 2.5  # interior-point solves; a front by the simplex method costs a few of its first
ITERATIONS = 25  # of an interior-point solve
SECONDS_PER_ENTRY = 5e-8  # of the factor, in one iteration
SECONDS_PER_PRODUCT = 2e-9


class LargeLinearSession:
    def __init__(self, problem: mf.Problem) -> None:
        self._problem, self._compiled = problem, compiled_of(problem)
        self._simplex = ContinuousSession(problem, partial(Simplex, self._compiled, {}, {}))
        self._interior: ContinuousSession | None = None
        self._trials = 2 * problem.n_obj  # the ends, and their ties
        self._analysed = [InteriorPoint(self._compiled, {})]
        """The first thread takes over the method that has told its fill."""

    def __call__(self, batch: mf.Subproblems) -> Iterator[mf.Solution]:
        done = 0
        while self._trials and not self._interior and done < len(batch):
            self._trials -= 1
            if solutions := list(self._simplex([batch[done]], self._timer())):
                done += 1
                yield solutions[0]
            else:
                self._interior = ContinuousSession(self._problem, self._interior_point)
        rest = batch[done:]
        if self._interior is None:
            yield from self._simplex(rest)
            return
        for i, solution in enumerate(self._interior(rest)):
            # The simplex method settles what the other cannot, such as a cap that leaves no room.
            yield from [solution] if solution.status.solved else self._simplex([rest[i]])

    def _interior_point(self) -> InteriorPoint:
        try:
            return self._analysed.pop()
        except IndexError:
            return InteriorPoint(self._compiled, {})

    def _timer(self) -> Callable[[], bool]:
        """Whether a solve that starts now is overdue. The fill is found only in doubt."""
        started, without_fill = _workers_time(), self._seconds(self._compiled.program.A.nnz)

        def overdue() -> bool:
            used = (_workers_time() - started) / PATIENCE
            return used > without_fill and used > self._seconds_with_fill

        return overdue

    @cached_property
    def _seconds_with_fill(self) -> float:
        return self._seconds(self._analysed[0].factor_entries())

    def _seconds(self, entries: int) -> float:
        """About those of an interior-point solve whose factor has so many entries."""
        program = self._compiled.program
        order = 2 * program.n + program.m
        products = entries**2 / order
        return ITERATIONS * (SECONDS_PER_ENTRY * (entries + order) + SECONDS_PER_PRODUCT * products)


def _workers_time() -> float:
    """Processor time but for that of this thread, which only waits for them and finds the fill."""
    return process_time() - thread_time()
