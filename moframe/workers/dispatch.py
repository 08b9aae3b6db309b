"""Getting tasks done, here or on a Dask cluster. Either way each runs in a pool's process."""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent import futures
from contextlib import suppress
from functools import partial
from math import inf
from typing import Any, TypeAlias

from moframe.errors import InputError, MoframeError
from moframe.support.inputs import require_count
from moframe.workers.pool import Lost, ProcessPool, Program, WorkItem

PATIENCE = 60  # seconds, for a cluster that has no worker
LONGEST_WAIT = 2  # seconds between looks at a cluster's size
LONGEST_FAREWELL = 5  # seconds, for a cluster whose workers may all have died
QUEUED_PER_WORKER = 4  # so that no worker waits for this process

Store: TypeAlias = Callable[[int, Any], None]
"""Takes a task's index, and its answer or Lost. Any thread may call it."""
Indices: TypeAlias = Generator[int, None, None]


def require_one_place(jobs: int, scheduler: str | None) -> None:
    require_count(jobs, "jobs")
    if scheduler is not None and jobs != 1:
        raise InputError("Give jobs or a scheduler; a cluster's workers set its number of jobs.")


def dispatcher(program: Program, jobs: int, scheduler: str | None) -> "Dispatcher":
    return _Local(program, jobs) if scheduler is None else _Cluster(program, scheduler)


class Dispatcher(ABC):
    def run(self, tasks: Iterable[WorkItem], store: Store, seconds: float = inf) -> Indices:
        """Store each task's answer as soon as it ends, and then yield its index.

        Those of a list are queued ahead. An iterator is drawn on only when a worker is free, and
        may itself run tasks. Those that are running after `seconds`, or when the generator is
        closed, are killed.
        """
        depth = QUEUED_PER_WORKER if isinstance(tasks, Sequence) else 1
        waiting, flying, deadline = enumerate(tasks), dict[Any, int](), time.monotonic() + seconds
        try:
            while time.monotonic() <= deadline:
                room = depth * self.workers()
                while len(flying) < room and (drawn := next(waiting, None)):
                    index, task = drawn
                    flying[self._submit(task, partial(store, index))] = index
                if not flying:
                    return
                left = max(deadline - time.monotonic(), 0)
                for future in self._ended(list(flying), min(left, LONGEST_WAIT)):
                    index = flying.pop(future)
                    self._collect(future, partial(store, index))
                    yield index
        finally:
            if flying:
                self._abandon(list(flying))

    @abstractmethod
    def workers(self) -> int:
        """How many tasks can run at a time just now."""

    @abstractmethod
    def close(self) -> None:
        """End every process."""

    @abstractmethod
    def _submit(self, task: WorkItem, store: Callable[[Any], None]) -> Any:
        """A future. Its answer is stored once, either by itself or by `_collect`."""

    @abstractmethod
    def _collect(self, future: Any, store: Callable[[Any], None]) -> None: ...

    @abstractmethod
    def _ended(self, flying: list[Any], seconds: float) -> Iterable[Any]:
        """It returns as soon as any has."""

    @abstractmethod
    def _abandon(self, flying: list[Any]) -> None: ...


class _Local(Dispatcher):
    def __init__(self, program: Program, jobs: int) -> None:
        self._program, self._jobs, self._pool = program, jobs, ProcessPool(program)
        self._threads = futures.ThreadPoolExecutor(jobs)

    def workers(self) -> int:
        return self._jobs

    def close(self) -> None:
        self._pool.close()
        self._threads.shutdown(cancel_futures=True)

    def _submit(self, task: WorkItem, store: Callable[[Any], None]) -> Any:
        pool = self._pool = ProcessPool(self._program) if self._pool.closed else self._pool
        pool.start(self._jobs)
        return self._threads.submit(lambda: store(pool.perform(task)))  # before it takes another

    def _collect(self, future: Any, store: Callable[[Any], None]) -> None:
        future.result()

    def _ended(self, flying: list[Any], seconds: float) -> Iterable[Any]:
        return futures.wait(flying, seconds, futures.FIRST_COMPLETED).done

    def _abandon(self, flying: list[Any]) -> None:
        self._pool.close()
        futures.wait(flying)  # they end at once, and one may be storing its answer


class _Cluster(Dispatcher):
    """Its workers need moframe and the plugins, but neither our scripts nor our files."""

    def __init__(self, program: Program, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A scheduler needs Dask: install moframe[dask].") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
        self._program, self._address, self._pool_name = program, address, uuid.uuid4().hex
        self._empty_since = inf
        self._shared: tuple[bytes | None, Any] = None, None

    def close(self) -> None:
        try:
            self._abandon([])
        finally:
            self._client.close()

    def workers(self) -> int:
        threads = int(sum(self._client.nthreads().values()))
        self._empty_since = inf if threads else min(self._empty_since, time.monotonic())
        if time.monotonic() - self._empty_since > PATIENCE:
            raise MoframeError(
                f"The cluster at {self._address} has had no worker for {PATIENCE} s."
            )
        return max(threads, 1)

    def _submit(self, task: WorkItem, store: Callable[[Any], None]) -> Any:
        if task.shared is not self._shared[0]:
            self._shared = task.shared, self._client.submit(bytes, task.shared)
        # In a partial, Dask does not search the request for keys and tasks of its own.
        perform = partial(_perform, self._pool_name, self._program, task.request)
        return self._client.submit(perform, self._shared[1], pure=False)

    def _collect(self, future: Any, store: Callable[[Any], None]) -> None:
        store(self._answer(future))

    def _ended(self, flying: list[Any], seconds: float) -> list[Any]:
        from distributed import wait

        with self._client.as_current(), suppress(TimeoutError):
            return list(wait(flying, timeout=seconds, return_when="FIRST_COMPLETED").done)
        return []

    def _answer(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return Lost("its Dask workers died")
        except futures.CancelledError:
            raise MoframeError(f"The cluster at {self._address} has dropped our work.") from None
        except Exception as error:
            raise MoframeError(f"A Dask worker cannot run moframe: {error!r}") from None

    def _abandon(self, flying: list[Any]) -> None:
        name, self._pool_name = self._pool_name, uuid.uuid4().hex
        if self._client.status == "running":
            with suppress(OSError):  # a cluster that is gone has nothing left to end
                self._client.cancel(flying)
                self._client.run(
                    _close,
                    name,
                    self._program,
                    on_error="ignore",
                    callback_timeout=LONGEST_FAREWELL,
                )


_pools: dict[str, ProcessPool] = {}
"""In a Dask worker: one for each client, so that no run meets code that an earlier one loaded."""


def _perform(name: str, program: Program, request: Any, shared: bytes) -> Any:
    if name not in _pools:
        for pool in list(_pools.values()):
            pool.end_idle()  # a client that was killed could not close its own
    return _pools.setdefault(name, ProcessPool(program)).perform(WorkItem(shared, request))


def _close(name: str, program: Program) -> None:
    """The pool stays listed, to turn away a task that is still on its way."""
    _pools.setdefault(name, ProcessPool(program)).close()
