"""Getting assignments done, here or on a Dask cluster. Each way yields once for a stored run."""

import time
from collections.abc import Generator, Iterable
from functools import lru_cache
from itertools import islice
from typing import Any

from moframe.errors import InputError, MoframeError
from moframe.studies.agenda import Assignment
from moframe.studies.crew import Crew
from moframe.studies.folder import Folder, encode_run

PATIENCE = 60  # seconds, for a cluster that has no worker


def locally(
    assignments: Iterable[Assignment], folder: Folder, count: int
) -> Generator[None, None, None]:
    from joblib import Parallel, delayed

    crew = Crew()

    def finish(assignment: Assignment) -> None:
        folder.store(assignment.key, crew.perform(assignment))

    try:
        parallel = Parallel(count, backend="threading", return_as="generator_unordered")
        yield from parallel(map(delayed(finish), assignments))
    finally:
        crew.dismiss()


def on_cluster(
    assignments: Iterable[Assignment], folder: Folder, address: str
) -> Generator[None, None, None]:
    """Workers need moframe and the plugins, but neither the folder nor the data files."""
    try:
        from distributed import Client, KilledWorker, wait
    except ImportError:
        raise InputError("A scheduler needs Dask: install moframe[dask].") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None

    with client:
        waiting, flying, staffed = iter(assignments), dict[Any, str](), time.monotonic()
        latest, shared = b"", None  # a problem is sent once, not with each of its runs
        while True:
            if threads := sum(client.nthreads().values()):
                staffed = time.monotonic()
            elif time.monotonic() - staffed > PATIENCE:
                raise MoframeError(f"The cluster at {address} has had no worker for {PATIENCE} s.")
            for assignment in islice(waiting, max(4 * threads + 1 - len(flying), 0)):
                if assignment.problem is not latest:
                    latest, shared = assignment.problem, client.submit(bytes, assignment.problem)
                future = client.submit(
                    _on_worker, shared, assignment._replace(problem=b""), pure=False
                )
                flying[future] = assignment.key
            if not flying:
                return
            try:
                done = wait(list(flying), timeout=2, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                continue
            for future in done:
                try:
                    content = future.result()
                except KilledWorker:
                    content = encode_run({"status": "died", "reason": "Its Dask workers died."})
                except MoframeError:
                    raise
                except Exception as error:
                    raise MoframeError(f"A Dask worker cannot run moframe: {error!r}") from None
                folder.store(flying.pop(future), content)
                yield


def _on_worker(problem: bytes, assignment: Assignment) -> bytes:
    return _crew(assignment.sources).perform(assignment._replace(problem=problem))


@lru_cache(maxsize=1)
def _crew(sources: object) -> Crew:
    """A new one whenever the code has changed. The old one's processes end with their pipes."""
    return Crew()
