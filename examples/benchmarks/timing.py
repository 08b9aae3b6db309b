"""Timing side by side, and Markdown tables."""

import os
import time
from collections.abc import Callable
from typing import Any

AS_A_USER = dict(os.environ)
"""The environment for the processes whose start is timed."""
os.environ.setdefault("NUMBA_DISABLE_JIT", "0")  # warm times: small jobs are compiled at once too


def race(*rivals: Callable[[], Any], seconds: float = 3.0) -> list[tuple[float, Any]]:
    """The least time of each rival, and its result.

    The rivals take turns, so that a noisy moment hits them alike. Each runs until it has used
    `seconds`, and so a slow one runs once. Compile beforehand.
    """
    times: list[list[float]] = [[] for _ in rivals]
    results: list[Any] = [None] * len(rivals)
    for _ in range(200):
        for i, rival in enumerate(rivals):
            if sum(times[i]) < seconds:
                results[i] = None  # free the last result's memory first
                started = time.perf_counter()
                results[i] = rival()
                times[i].append(time.perf_counter() - started)
    return list(zip(map(min, times), results, strict=True))


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
