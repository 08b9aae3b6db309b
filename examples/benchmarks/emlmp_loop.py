"""emlmp against a plain NumPy loop, on the slides' example 1 with their x₀, r₀ and ε."""

from functools import partial

import numpy as np

import moframe as mf
import moframe_emlmp
from papers import Draw, emlmp_example
from timing import duration, header, race, row


def compiled(draw: Draw, p: float) -> tuple[mf.Array, int]:
    loss = mf.Subproblem.weighted(mf.get_problem("lmp-l1", A=draw.A, b=draw.y, p=p), [1, 0])
    result = moframe_emlmp.minimize(loss, draw.x0, draw.radius, tol=1e-6**p)
    return result.x, result.iterations


def plain(draw: Draw, p: float) -> tuple[mf.Array, int]:
    """Steps 1 to 5 of the slides."""
    A, y, _, x, r = draw
    n, k = len(x), 0
    B, beta, growth = np.eye(n), np.sqrt((n - 1) / (n + 1)), n / np.sqrt(n**2 - 1)
    while True:
        residuals = A @ x - y
        g = (p * (np.sign(residuals) * np.abs(residuals) ** (p - 1)) @ A) @ B
        length = np.linalg.norm(g)
        if r * length <= 1e-6**p:
            return x, k
        xi = g / length
        along = B @ xi
        x = x - r / (n + 1) * along
        B += (beta - 1) * np.outer(along, xi)
        r, k = r * growth, k + 1


def main() -> None:
    draw = emlmp_example(seed=0)
    compiled(draw, 1)
    header("p", "emlmp", "Iterations", "‖x − x*‖", "NumPy loop", "Iterations", "‖x − x*‖")
    for p in (1, 1.25, 1.5, 1.75, 2):
        results = race(partial(compiled, draw, p), partial(plain, draw, p))
        (ours, _), (theirs, _) = results
        a, b = ([k, f"{np.linalg.norm(x - draw.truth):.0e}"] for _, (x, k) in results)
        row(p, duration(ours), *a, f"{duration(theirs)} ({theirs / ours:.1f}×)", *b)


if __name__ == "__main__":
    main()
