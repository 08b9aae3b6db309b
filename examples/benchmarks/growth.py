"""How the time of `solve` grows with ten times the evaluations or points, on cheap functions."""

import time
import warnings
from collections.abc import Callable

import numpy as np

import moframe as mf
from timing import duration, header, row


def bowls(n_obj: int, convex: bool, costly: bool = False) -> mf.Problem:
    centres = np.random.default_rng(0).normal(size=(n_obj, 4))
    values = [lambda x, c=c: (x - c) @ (x - c) for c in centres]
    slopes = [lambda x, c=c: 2 * (x - c) for c in centres] if convex else None
    problem = mf.FunctionProblem(values, 4, gradients=slopes, lower=-5, upper=5, convex=convex)
    problem.costly = costly
    return problem


def ridge() -> mf.Problem:
    A = np.random.default_rng(0).normal(size=(200, 20))
    return mf.get_problem("ridge", A=A, b=A[:, 0] + A[:, 1] ** 2)


WORK: dict[str, tuple[int, Callable[[int], mf.Front]]] = {
    "Evaluations of a search, a model for each": (
        100,
        lambda n: mf.solve(bowls(2, False, costly=True), max_evaluations=n),
    ),
    "Evaluations of a search, 2 objectives": (
        10_000,
        lambda n: mf.solve(bowls(2, False), max_evaluations=n),
    ),
    "Evaluations of a search, 3 objectives": (
        10_000,
        lambda n: mf.solve(bowls(3, False), max_evaluations=n),
    ),
    "Points of a search, 200 evaluations each": (
        50,
        lambda n: mf.solve(bowls(2, False), points=n, max_evaluations=200 * n),
    ),
    "Points by largest box": (2000, lambda n: mf.solve(ridge(), points=n)),
    "Points by uniform placement": (
        20_000,
        lambda n: mf.solve(ridge(), placement="uniform", points=n),
    ),
    "Points by error bound, 2 objectives": (1000, lambda n: mf.solve(ridge(), tol=1e-12, points=n)),
    "Points by error bound, 3 objectives": (
        300,
        lambda n: mf.solve(bowls(3, True), "slsqp", points=n),
    ),
    "Points by widest pair, 3 objectives": (
        300,
        lambda n: mf.solve(bowls(3, True), "slsqp", "chebyshev", points=n),
    ),
}


def seconds(work: Callable[[int], mf.Front], size: int) -> float:
    started = time.perf_counter()
    work(size)
    return time.perf_counter() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore", mf.MoframeWarning)
    header("Work", "Size", "Time", "At ten times the size")
    for name, (size, work) in WORK.items():
        work(max(size // 10, 10))
        small, large = seconds(work, size), seconds(work, 10 * size)
        row(name, f"{size:,}", duration(small), f"{duration(large)} ({large / small:.1f}×)")
