"""Clarabel on a cvxpy program, in scaled form, with a lower bound worked out from its dual point.

cvxpy's form is: minimize ½xᵀPx + c·x subject to b − Ax in a cone. Clarabel balances A but not b,
and its tolerances are partly absolute, so with variables near 1e6 it stops far from the minimum.
Here rows, columns and objective are scaled so that the entries' logarithms are least, and the
result does not depend on units.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

import moframe as mf

TOLERANCES = (1e-11, 1e-8)
DUAL_FEASIBILITY = 1e-7  # in the scaled problem; above it nothing is claimed


class Outcome(NamedTuple):
    status: str
    iterations: int
    doubt: float
    """How far the value may be above the minimum."""
    size: float
    """Of a typical variable."""


def solve(program: Any) -> Outcome:
    """Solve, and leave the values and multipliers in cvxpy's objects."""
    import cvxpy as cp

    data, chain, inverse = program.get_problem_data(cp.CLARABEL, solver_opts={})
    n = len(data["c"])
    P: Any = sparse.csc_array(data["P"] if data.get("P") is not None else (n, n))
    rows, columns, worth = _scales(
        sparse.coo_array(data["A"]), data["b"], data["c"], P, data["dims"]
    )
    R, C = sparse.diags_array(rows), sparse.diags_array(columns)
    A, b, c, P = (
        R @ data["A"] @ C,
        rows * data["b"],
        worth * columns * data["c"],
        worth * (C @ P @ C),
    )
    scaled = data | {"A": sparse.csc_array(A), "b": b, "c": c, "P": sparse.csc_array(P)}
    for tolerance in TOLERANCES:
        options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
        mf.spend(0)  # ends the run if its time is up
        options["time_limit"] = mf.seconds_left()
        raw = chain.solve_via_data(program, scaled, solver_opts=options)
        if (status := str(raw.status)) in ("Solved", "PrimalInfeasible", "DualInfeasible"):
            break
    if status == "MaxTime":
        mf.spend(0)
    if not status.endswith("Solved"):
        return Outcome(status, raw.iterations, np.inf, 0.0)

    # For z in the dual cone the minimum is at least −b·z − ½xᵀPx + residual·x*. The last term is
    # taken at ten times the size of x, or of a scaled variable.
    x, z = np.array(raw.x), np.array(raw.z)
    residual = np.abs(P @ x + A.T @ z + c)
    doubt = abs(x @ P @ x + c @ x + b @ z) + 10 * residual @ np.maximum(np.abs(x), 1)
    if residual.max() > DUAL_FEASIBILITY * max(1, np.abs(c).max()):
        doubt = np.inf
    unscaled = SimpleNamespace(
        status=raw.status, solve_time=raw.solve_time, iterations=raw.iterations,
        obj_val=raw.obj_val / worth, x=x * columns, z=z * rows / worth,
    )  # fmt: skip
    program.unpack_results(unscaled, chain, inverse)
    return Outcome(status, raw.iterations, float(doubt / worth), float(np.median(columns)))


def _scales(
    A: Any, b: mf.Array, c: mf.Array, P: Any, dims: Any
) -> tuple[mf.Array, mf.Array, float]:
    """Factors for the rows, the columns and the objective. A cone's rows share one."""
    sizes = [1] * (dims.zero + dims.nonneg) + list(dims.soc) + [k * (k + 1) // 2 for k in dims.psd]
    sizes += [3] * (dims.exp + len(dims.p3d))
    sizes += [len(b) - sum(sizes)]
    cone, first, last = np.repeat(np.arange(len(sizes)), sizes), len(sizes), len(sizes) + len(c)
    P, each = sparse.coo_array(P), np.arange(len(c))
    # Each entry, with the unknown logarithms that multiply it.
    groups = [
        (A.data, [cone[A.row], first + A.col]),
        (b, [cone]),
        (c, [first + each, np.full(len(c), last)]),
        (P.data, [first + P.row, first + P.col, np.full(P.nnz, last)]),
    ]
    blocks, logarithms = [], []
    for entries, unknowns in groups:
        kept = np.flatnonzero(entries)
        places = (
            np.tile(np.arange(len(kept)), len(unknowns)),
            np.concatenate([u[kept] for u in unknowns]),
        )
        blocks.append(
            sparse.coo_array((np.ones(len(places[0])), places), shape=(len(kept), last + 1))
        )
        logarithms.append(-np.log(np.abs(entries[kept])))
    factors = np.exp(
        lsqr(sparse.vstack(blocks), np.concatenate(logarithms), atol=1e-9, btol=1e-9)[0]
    )
    return factors[cone], factors[first:last], float(factors[last])
