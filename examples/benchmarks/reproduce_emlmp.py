"""The three tables of Stetsyuk, Stovba and Korablov (2024), with ours beside their figures."""

from functools import partial

import numpy as np

import moframe as mf
import moframe_emlmp
from papers import EMLMP_COEFFICIENTS, EMLMP_RUNS, Draw, emlmp_dependent, emlmp_example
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


def timed_table(outliers: bool) -> None:
    """The plain loop has no guard against rounding, so it races only on example 1."""
    draw = emlmp_example(seed=0, outliers=outliers)
    compiled(draw, 1.5)
    titles = [
        f"{what}, {whose}"
        for what in ("Time", "Iterations", "‖x − x*‖")
        for whose in ("slides", "ours")
    ]
    header("p", *titles, *["NumPy loop", "Its ‖x − x*‖"] * (not outliers))
    for p, published in EMLMP_RUNS.items():
        seconds, iterations, distance = published[outliers]
        rivals = [compiled] if outliers else [compiled, plain]
        (ours, (x, count)), *others = race(*(partial(rival, draw, p) for rival in rivals))
        cells = [duration(seconds), duration(ours), iterations, count]
        cells += [f"{distance:.2g}", f"{np.linalg.norm(x - draw.truth):.2g}"]
        for theirs, (x, _) in others:
            cells += [
                f"{duration(theirs)} ({theirs / ours:.1f}×)",
                f"{np.linalg.norm(x - draw.truth):.2g}",
            ]
        row(p, *cells)


def dependent_table() -> None:
    header("λ", "Variant", "Whose", *(f"x{j}" for j in "₁₂₃₄₅₆₇"))
    for (lam, variant), published in EMLMP_COEFFICIENTS.items():
        A, y = emlmp_dependent({1: 0.3, 2: 0.8}[variant])
        value = mf.Subproblem.weighted(mf.get_problem("lmp-l1", A=A, b=y, p=2), [1, lam])
        x = moframe_emlmp.minimize(value, np.zeros(7), radius=1000, tol=1e-6).x
        for whose, values in {"slides": published, "ours": x.round(2) + 0.0}.items():
            row(lam, variant, whose, *(f"{v:.3g}" for v in values))


if __name__ == "__main__":
    timed_table(outliers=False)
    timed_table(outliers=True)
    dependent_table()
