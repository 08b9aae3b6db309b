"""Scaling a program, so that its units change nothing.

Every solver has some absolute tolerances. So rows and columns get the factors that bring the
logarithms of all entries, limits and bounds nearest to 0 (Curtis and Reid, Journal of the Institute
of Mathematics and its Applications 10, 1972). The factors are powers of two, and add no rounding.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg

import moframe as mf
from moframe_algebraic.cones import Cones
from moframe_algebraic.program import Program

NO_LIMIT = 1e15  # a bound beyond it says nothing about the size of a variable
RESIDUE = 1e-15  # nor does one below this, which is what is left of 0.1 + 0.2 − 0.3
WELL_SCALED = 8
"""Powers of two within which an integer program is left alone, to keep its whole coefficients."""


def scaled(program: Program) -> tuple[Program, mf.Array]:
    """The program in the variables z / scales, and those scales. Objectives keep their units."""
    exponents = _exponents(program).round()
    if program.integers.any():
        exponents[np.abs(exponents) <= WELL_SCALED] = 0
    factors, cones = 2.0**exponents, program.cones
    columns, rows = factors[: program.n], factors[program.n : program.n + program.m]
    conic = factors[program.n + program.m + cones.owners]
    return replace(
        program,
        C=program.C * columns,
        H={i: _times(columns, H, columns) for i, H in program.H.items()},
        A=_times(rows, program.A, columns),
        row_lower=rows * program.row_lower,
        row_upper=rows * program.row_upper,
        lower=program.lower / columns,
        upper=program.upper / columns,
        cones=Cones(_times(conic, cones.G, columns), conic * cones.h, cones.cones),
    ), columns


def _times(rows: mf.Array, matrix: Any, columns: mf.Array) -> Any:
    matrix.sum_duplicates()  # SciPy would do so later, in the indices that both matrices share
    data = columns.take(matrix.indices)
    data *= matrix.data
    data *= rows.repeat(np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def _telling(limits: mf.Array) -> mf.Array:
    return np.where((np.abs(limits) > RESIDUE) & (np.abs(limits) < NO_LIMIT), limits, 0)


def _exponents(program: Program) -> mf.Array:
    """Of the columns, the rows, the cones and the objectives, by least squares."""
    n, m, cones = program.n, program.m, program.cones
    first_objective = n + m + len(cones)
    fixed = first_objective + len(program.C)  # stands for an exponent that is 0
    column = np.where(program.integers, fixed, np.arange(n))
    A, G, C = (sparse.coo_array(matrix) for matrix in (program.A, cones.G, program.C))
    # Beside continuous variables, an integer's coefficient may be a big M, which tells no size.
    mixed = (abs(program.A) @ ~program.integers > 0)[A.row] & program.integers[A.col]
    big = np.full(m, np.inf)
    np.minimum.at(big, A.row[mixed], np.abs(A.data[mixed]) / 2)
    row_limits = np.array([program.row_lower, program.row_upper])
    row_limits = np.where(np.abs(row_limits) < big, row_limits, 0)
    # Each entry e, with the unknowns u and v and the power p for which log e + u + p·v should be 0.
    groups: list[tuple[mf.Array, Any, Any, int]] = [
        (A.data * ~mixed, n + A.row, column[A.col], 1),
        (G.data, n + m + cones.owners[G.row], column[G.col], 1),
        (C.data, first_objective + C.row, column[C.col], 1),
        (cones.h, n + m + cones.owners, fixed, 1),
        *((_telling(limits), n + np.arange(m), fixed, 1) for limits in row_limits),
        *((_telling(bounds), fixed, column, -1) for bounds in (program.lower, program.upper)),
        *((H.diagonal(), first_objective + i, column, 2) for i, H in program.H.items()),
    ]
    pairs, diagonal, right = [], np.zeros(fixed + 1), np.zeros(fixed + 1)
    for entries, us, vs, power in groups:
        kept = entries != 0
        u, v = (np.broadcast_to(index, entries.shape)[kept] for index in (us, vs))
        logarithms = np.log2(np.abs(entries[kept]))
        pairs.append((np.full(len(u), float(power)), u, v))
        for index, weight in ((u, 1), (v, power)):
            diagonal += weight**2 * np.bincount(index, minlength=fixed + 1)
            right -= weight * np.bincount(index, logarithms, minlength=fixed + 1)
    diagonal = np.maximum(diagonal[:-1], 1) + 1e-9  # the equations are singular without a limit
    powers, u, v = map(np.concatenate, zip(*pairs, strict=True))
    kept = (u < fixed) & (v < fixed)
    coupling = sparse.csr_array((powers[kept], (u[kept], v[kept])), shape=(fixed, fixed))
    normal = coupling + coupling.T + sparse.diags_array(diagonal)
    jacobi = sparse.diags_array(1 / diagonal)
    return np.asarray(cg(normal, right[:-1], rtol=1e-7, maxiter=300, M=jacobi)[0])
