"""The solver `path` against the fastest accurate peer for each model.

Our time is the whole public call: `get_problem` and `solve`, with the core's checks and gaps. An
error is the largest (F(x) − F*)/F(0) over the λ, where F* is the lower bound that our gap proves.
Name some of lasso, sparse, ridge, moduli, powers, growth, rows, loose and fronts to run only those.
"""

import sys
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import highspy
import numpy as np
from celer import celer_path
from scipy import sparse
from sklearn.linear_model import lars_path

import moframe as mf
import outside
from timing import duration, header, race, row

DENSE = [(500, 100), (10_000, 200), (100_000, 100), (200, 5000), (1000, 20_000)]
SQUARE, SPARSE = (2000, 2000), (20_000, 50_000)
ROBUST = [(200, 20), (1000, 30), (5000, 50)]


class Work(NamedTuple):
    A: Any
    b: mf.Array
    lambdas: mf.Array
    p: float
    q: int


def make(shape: tuple[int, int], p: float = 2, q: int = 1) -> Work:
    """Columns correlated by 0.5, or 0.1% dense; 20 true coefficients; signal three times noise."""
    rng, (m, n) = np.random.default_rng(0), shape
    if n >= SPARSE[1]:
        A = sparse.random_array(shape, density=1e-3, rng=rng, data_sampler=rng.standard_normal)
        A = sparse.csc_matrix(A)
    else:
        A = (rng.normal(size=shape) + rng.normal(size=(m, 1))) / np.sqrt(2)
    signal = A[:, :20] @ ((-1.0) ** np.arange(20) * np.exp(-np.arange(20) / 10))
    b = signal + signal.std() / 3 * rng.normal(size=m)
    largest = np.abs(p * np.sign(b) * np.abs(b) ** (p - 1) @ A).max()
    return Work(A, b, largest * np.logspace(0, -2 if n > m else -3, 100 if p == 2 else 50), p, q)


def ours(work: Work) -> mf.Front:
    A, b, lambdas, p, q = work
    model, options = ("lmp-l1", {"p": p}) if p < 2 else ("lasso" if q == 1 else "ridge", {})
    weights = mf.Weighting(np.column_stack([np.ones(len(lambdas)), lambdas]))
    return mf.solve(mf.get_problem(model, A=A, b=b, **options), scalarization=weights)


def lars(work: Work) -> mf.Array:
    A, b, lambdas, _, _ = work
    alphas, gram = lambdas / (2 * len(b)), "auto" if A.shape[0] > A.shape[1] else None
    knots, _, X = lars_path(A, b, Gram=gram, method="lasso", alpha_min=alphas[-1], max_iter=10**5)
    place = np.interp(-alphas, -knots, np.arange(len(knots)))
    before = np.minimum(place.astype(int), len(knots) - 2)
    return (X[:, before] + (place - before) * (X[:, before + 1] - X[:, before])).T


def celer(work: Work) -> mf.Array:
    """Its tolerance is a gap relative to ‖b‖²/rows on half our objective: 1e-10·F(0), like ours."""
    A, b, lambdas, _, _ = work
    return celer_path(A, b, "lasso", alphas=lambdas / (2 * len(b)), tol=5e-11, max_iter=200)[1].T


def svd(work: Work) -> mf.Array:
    U, singular, Vt = np.linalg.svd(work.A, full_matrices=False)
    return (work.b @ U * singular / (singular**2 + work.lambdas[:, None])) @ Vt


def highs(work: Work, low: float = -1, high: float = 1) -> mf.Array:
    """Maximize b·θ over low <= θ <= high and |Aᵀθ| <= λ. Only the row bounds change."""
    A, b, lambdas, _, _ = work
    (m, n), rows, solver = A.shape, sparse.csr_array(A.T), highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.addVars(m, np.full(m, low), np.full(m, high))
    solver.changeColsCost(m, np.arange(m), -b)
    solver.addRows(n, np.zeros(n), np.zeros(n), rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
    X = []
    for lam in lambdas:
        for j in range(n):
            solver.changeRowBounds(j, -lam, lam)
        solver.run()
        X.append(solver.getSolution().row_dual)
    return -np.array(X)


def clarabel(work: Work) -> mf.Array:
    A, b, lambdas, p, _ = work
    x, weight = cp.Variable(A.shape[1]), cp.Parameter(nonneg=True)
    loss = cp.sum(cp.power(cp.abs(A @ x - b), p))
    program, X = cp.Problem(cp.Minimize(loss + weight * cp.norm1(x))), []
    for lam in lambdas:
        weight.value = lam
        program.solve(cp.CLARABEL)
        X.append(x.value)
    return np.array(X)


def errors(work: Work, front: mf.Front, X: mf.Array) -> tuple[str, str]:
    """Ours and the peer's, both evaluated here on the raw data."""
    A, b, lambdas, p, q = work
    least = np.vecdot(front.points.weights, front.points.f) - front.points.gap

    def error(X: mf.Array) -> str:
        values = (np.abs(X @ A.T - b) ** p).sum(axis=1) + lambdas * (np.abs(X) ** q).sum(axis=1)
        return f"{np.abs(values - least).max() / (np.abs(b) ** p).sum():.0e}"

    return error(front.points.x), error(X)


def compare(name: str, peer: Callable[[Work], mf.Array], shapes: list, **powers: float) -> None:
    for shape in shapes:
        work = make(shape, **powers)
        ours(work._replace(lambdas=work.lambdas[:3]))
        (mine, front), (theirs, X) = race(partial(ours, work), partial(peer, work))
        my_error, their_error = errors(work, front, X)
        size, times = "{}×{}".format(*shape), f"{duration(theirs)} ({theirs / mine:.1f}×)"
        row(name, size, duration(mine), my_error, peer.__name__, times, their_error)


def growth() -> None:
    """Time and traced memory. The allowance is 3·A + the result + 16k² bytes + 50 MB."""
    header("Model", "Size", "Time", "Memory", "Allowance")
    cases = [("Lasso", shape, 2) for shape in [(100_000, 100), (10**6, 100), *DENSE[3:], SPARSE]]
    cases += [(f"p = {p}", (m, 50), p) for p in (1, 1.5) for m in (5000, 50_000)]
    for name, shape, p in cases:
        work = make(shape, p)
        ours(work._replace(lambdas=work.lambdas[:3]))
        ((seconds, _),) = race(partial(ours, work))
        tracemalloc.start()
        X = ours(work).points.x
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        data = 12 * work.A.nnz if sparse.issparse(work.A) else work.A.nbytes
        k = np.count_nonzero(X, axis=1).max()
        allowance = 3 * data + X.nbytes + 16 * k**2 + 50e6
        sizes = (f"{size / 1e6:.0f} MB" for size in (peak, allowance))
        row(name, "{}×{}".format(*shape), duration(seconds), *sizes)


def more_rows() -> None:
    """The two sizes take turns, as the machine's speed drifts."""
    header("Model", "5000×50", "50000×50", "Ratio")
    for p in (1, 1.5):
        works = [make((m, 50), p) for m in (5000, 50_000)]
        ours(works[0])
        (few, _), (many, _) = race(*(partial(ours, work) for work in works), seconds=6)
        row(f"p = {p}", duration(few), duration(many), f"{many / few:.1f}")


def loose() -> None:
    """glmnet and adelie at their default tolerance."""
    header("Size", "`path`", "Error", *(x for peer in outside.PEERS for x in (peer, "Error")))
    for shape in [*DENSE, SQUARE, SPARSE]:
        work, cells = make(shape), []
        ours(work._replace(lambdas=work.lambdas[:3]))
        ((mine, front),) = race(partial(ours, work))
        for peer in outside.PEERS[: 1 if shape == SPARSE else 2]:
            theirs, X = outside.path_by(peer, *work[:3])
            cells += [
                f"{duration(theirs)} ({theirs / mine:.1f}×)",
                errors(work, front, X[:, 1:])[1],
            ]
        row("{}×{}".format(*shape), duration(mine), errors(work, front, front.points.x)[0], *cells)


def fronts() -> None:
    """The default call, from the null model to the best fit."""
    header("Size", "50 points", "Largest gap", "The path of 100 λ")
    for shape in [SQUARE, DENSE[4]]:
        work = make(shape)
        whole = partial(lambda A, b: mf.solve(mf.get_problem("lasso", A=A, b=b)), *work[:2])
        (path, _), (seconds, front) = race(partial(ours, work), whole)
        gap = (front.points.gap / np.maximum(front.points.weights[:, 0], 1e-300)).max()
        row(
            "{}×{}".format(*shape),
            duration(seconds),
            f"{gap / (work.b @ work.b):.0e}",
            duration(path),
        )


RACES = {
    "lasso": partial(compare, "Lasso", lars, DENSE),
    "sparse": partial(compare, "Lasso, sparse", celer, [SPARSE]),
    "ridge": partial(compare, "Ridge", svd, DENSE, q=2),
    "moduli": partial(compare, "p = 1", highs, ROBUST, p=1),
    "powers": partial(compare, "p = 1.5", clarabel, ROBUST, p=1.5),
}
PARTS = RACES | {"growth": growth, "rows": more_rows, "loose": loose, "fronts": fronts}

if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="cvxpy")
    chosen = sys.argv[1:] or list(PARTS)
    if chosen[0] in RACES:
        header("Model", "Size", "`path`", "Error", "Peer", "Its time", "Error")
    for part in chosen:
        PARTS[part]()
