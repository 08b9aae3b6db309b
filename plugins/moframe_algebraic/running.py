"""What it takes to run any engine: threads, the clock, and the words for having no answer.

Engines work in threads of their own, so that `jobs` go side by side and Ctrl-C waits for none.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import takewhile
from operator import methodcaller
from threading import local
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar

import moframe as mf
from moframe_algebraic.problem import compiled_of

POLL = 0.02  # seconds
GRACE = 1.0  # seconds for a cancelled engine to hand over its best, before it is left to end alone
OVERTIME = 0.5  # seconds after the run's limit, by which an engine should have stopped by itself
QUICK = 10_000  # entries: such a continuous program is solved before anyone could stop it


class Cancellable(Protocol):
    def cancel(self) -> None:
        """From another thread. The solve under way ends soon, with the status `limit`."""

    def resume(self) -> None: ...


class ContinuousMethod(Cancellable, Protocol):
    def solve(self, subproblem: mf.Subproblem) -> mf.Solution: ...


Worker = TypeVar("Worker", bound=Cancellable)
Result = TypeVar("Result")


class Threads(Generic[Worker]):
    """Each thread makes one worker, and keeps it."""

    def __init__(self, count: int, make_worker: Callable[[], Worker]) -> None:
        self._count, self._make_worker = count, make_worker
        self._start()

    def map(
        self,
        tasks: Sequence[Callable[[Worker], Result]],
        overdue: Callable[[], bool],
        *,
        salvage: bool = False,
    ) -> Iterator[Result]:
        """The results in order. When they are overdue, or at Ctrl-C, the rest are cancelled.

        With `salvage`, what those under way have reached comes before the end or the exception.
        """
        futures, interrupt = deque[Future[Result]](), None
        try:
            futures.extend(self._executor.submit(self._run, task) for task in tasks)
            while futures:
                if wait([futures[0]], POLL).done:
                    yield futures.popleft().result()
                elif overdue():
                    break
        except KeyboardInterrupt as error:
            interrupt = error
        finally:
            self._cancel(futures)
        if salvage:
            yield from (future.result() for future in takewhile(_has_result, futures))
        if interrupt:
            raise interrupt

    def _start(self) -> None:
        self._executor, self._own = ThreadPoolExecutor(self._count), local()
        self._workers = list[Worker]()

    def _run(self, task: Callable[[Worker], Result]) -> Result:
        own, workers = self._own, self._workers
        if not hasattr(own, "worker"):
            own.worker = self._make_worker()
            workers.append(own.worker)
        return task(own.worker)

    def _cancel(self, futures: Sequence[Future[Any]]) -> None:
        running = [future for future in futures if not (future.done() or future.cancel())]
        if not running:
            return
        deadline = monotonic() + GRACE
        while not all(future.done() for future in running):
            for worker in self._workers:
                worker.cancel()
            if monotonic() > deadline:
                self._start()
                return
            wait(running, POLL)
        for worker in self._workers:
            worker.resume()


def _has_result(future: Future[Any]) -> bool:
    return future.done() and not future.cancelled() and not future.exception()


class ContinuousSession:
    """Subproblems of a continuous program, by one method."""

    def __init__(self, problem: mf.Problem, make_method: Callable[[], ContinuousMethod]) -> None:
        program = compiled_of(problem).program
        entries = sum(matrix.nnz for matrix in (program.A, program.cones.G, *program.H.values()))
        self._inline = make_method() if entries < QUICK and mf.cores(problem) == 1 else None
        self._threads, self._problem = Threads(mf.cores(problem), make_method), problem

    def __call__(
        self, batch: Sequence[mf.Subproblem], overdue: Callable[[], bool] = lambda: False
    ) -> Iterator[mf.Solution]:
        if self._inline:
            yield from map(self._inline.solve, batch)
            return
        yield from self._threads.map(
            [methodcaller("solve", subproblem) for subproblem in batch],
            lambda: mf.seconds_left(self._problem) < 0 or overdue(),
        )
        end_if_overdue(self._problem)


def reason_for(subproblem: mf.Subproblem, status: mf.Status) -> str | None:
    """What is wrong with the model, if anything is."""
    if status == mf.Status.INFEASIBLE:
        limits = " and the bounds on the objectives" if subproblem.capped else ""
        return f"no point meets the constraints{limits}"
    if status == mf.Status.UNBOUNDED:
        names = zip(subproblem.problem.objective_names, subproblem.W.max(axis=0), strict=True)
        weighed = " or ".join(name for name, weight in names if weight)
        return f"{weighed} can be improved without limit"
    return None


def seconds_for(subproblem: mf.Subproblem) -> float:
    return max(min(subproblem.seconds, mf.seconds_left(subproblem.problem)), 0)


def is_past_overtime(problem: mf.Problem) -> bool:
    return mf.seconds_left(problem) < -OVERTIME


def end_if_overdue(problem: mf.Problem) -> None:
    """An engine that has stopped for the run's time limit has not failed. The run ends here."""
    mf.spend(0, problem)


def no_answer(subproblem: mf.Subproblem, status: mf.Status, failure: str) -> mf.Solution:
    """`failure` is the engine's own word, for when nothing is wrong with the model."""
    if reason := reason_for(subproblem, status):
        return mf.Solution(None, status, message=reason)
    end_if_overdue(subproblem.problem)
    return mf.Solution(None, mf.Status.FAILED, message=failure)
