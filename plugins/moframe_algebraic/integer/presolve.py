"""Taking the huge numbers out of an integer program, which an engine's tolerances cannot bear.

An engine takes 10⁻⁷ for 0, so x <= 10⁹·y lets x be 100 while y is off. But the other rows nearly
always imply a far smaller big M (Savelsbergh, ORSA Journal on Computing 6, 1994). Where they do
not, a subproblem's caps and its incumbent's value may.

Beside a prohibitive cost, such as 10¹² for a pair that must not be assigned, all real costs would
vanish. But under a cap, or against an incumbent, such a variable cannot move at all. So it is
fixed, and its cost becomes a constant.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.program import Box, Gate, Program

PROHIBITIVE = 1e3  # times the room that is left in an objective or a row
PROPAGATIONS = 8  # rounds, each of which carries a bound one row further


def tightened(program: Program) -> Program:
    """The same designs, with each big M as small as the program's own constraints allow."""
    return _with_less_big_m(program, implied_box(program), factor=2)


def implied_box(program: Program) -> Box:
    """The bounds, as narrow as the program's own constraints make them."""
    return _implied_box(program, *_inequalities(program))


def simplified(program: Program, subproblem: mf.Subproblem, value: float) -> Program:
    """A program with all the subproblem's designs up to this value, or else the same object."""
    from scipy import sparse

    # Rows of weights·F <= levels. A quadratic part only adds, so they hold without it.
    weights = np.vstack([np.eye(len(subproblem.caps)), subproblem.W])
    levels = np.r_[subproblem.caps, value - subproblem.c]
    weights, levels = weights[levels < np.inf], levels[levels < np.inf]
    if len(levels) and program.has_big_m:
        A, b = _inequalities(program)
        limits = levels - weights @ program.constants
        A = sparse.vstack([A, sparse.csr_array(weights @ program.C)], format="csr")
        lower, upper = _implied_box(program, A, np.r_[b, limits + 1e-6 * np.abs(limits)])
        # Widened to powers of 16, so that many subproblems share one program.
        box = np.clip([-_widened(-lower), _widened(upper)], program.lower, program.upper)
        program = _with_less_big_m(program, (box[0], box[1]), factor=PROHIBITIVE)
    for row, level in zip(weights, levels, strict=True):
        if np.count_nonzero(row) == 1:
            program = _without_prohibitive_costs(program, row.argmax(), level / row.max())
    return program


def with_gates(program: Program) -> Program:
    """Each row with one huge M on a binary gets a slack of at most M, which that binary gates.

    The slacks are the last variables. Without such a row, it is the same object.
    """
    from scipy import sparse

    huge, has_upper = program.huge_ms, program.row_upper < np.inf
    is_binary = (program.lower == 0) & (program.upper == 1)
    single = (np.diff(huge.indptr) == 1) & (abs(huge) @ ~is_binary == 0)
    gated = single & (has_upper != (program.row_lower > -np.inf))
    if not gated.any():
        return program
    rows, count = np.flatnonzero(gated), int(gated.sum())
    switches, bigs = huge.indices[huge.indptr[rows]], huge.data[huge.indptr[rows]]
    signs = np.where(has_upper[rows], 1.0, -1.0)
    tight = signs * bigs > 0  # the switch's value at which the row binds
    shifts = np.bincount(rows, bigs * tight, program.m)
    slacks = sparse.csr_array((-signs, (rows, np.arange(count))), (program.m, count))
    A = sparse.hstack([program.A - huge.multiply(gated[:, None]), slacks], format="csr")
    A.eliminate_zeros()
    columns = range(program.n, program.n + count)
    return replace(
        program.with_columns(np.zeros(count), np.abs(bigs), False),
        A=A,
        row_lower=program.row_lower - shifts,
        row_upper=program.row_upper - shifts,
        gates=(*program.gates, *map(Gate, switches.tolist(), map(int, tight), columns)),
    )


def _widened(upper: mf.Array) -> mf.Array:
    return np.where(upper > 0, 16 ** np.ceil(np.log2(np.maximum(upper, 1)) / 4), 0)


def _without_prohibitive_costs(program: Program, objective: np.intp, cap: float) -> Program:
    costs = program.C[objective]
    cheapest = np.select([costs > 0, costs < 0], [program.lower, program.upper])
    room = cap - program.constants[objective] - costs @ cheapest
    huge: NDArray[np.bool_] = program.integers & (np.abs(costs) > PROHIBITIVE * abs(room))
    if not 0 < PROHIBITIVE * np.abs(costs[~huge]).max(initial=0) < np.abs(costs).max():
        return program
    lower, upper = np.where(huge, cheapest, [program.lower, program.upper])
    constants = program.constants + program.C[:, huge] @ cheapest[huge]
    return replace(program, C=program.C * ~huge, constants=constants, lower=lower, upper=upper)


def _inequalities(program: Program) -> tuple[Any, mf.Array]:
    """(A, b) of Az <= b: the rows, and that no entry of a norm exceeds the norm's limit."""
    from scipy import sparse

    cones = program.cones
    norms = np.array([cone.kind == "second-order" for cone in cones.cones], bool)
    rows = np.flatnonzero(norms[cones.owners])
    heads = np.searchsorted(cones.owners, cones.owners[rows])
    blocks = [program.A, -program.A, *(cones.G[heads] + sign * cones.G[rows] for sign in (1, -1))]
    limits = [cones.h[heads] + sign * cones.h[rows] for sign in (1, -1)]
    b = np.concatenate([program.row_upper, -program.row_lower, *limits])
    A = sparse.vstack(blocks, format="csr")[b < np.inf]
    A.eliminate_zeros()
    return A, b[b < np.inf]


def _implied_box(program: Program, A: Any, b: mf.Array) -> Box:
    """No term of a row can exceed the row's limit less the least values of its other terms."""
    lower, upper = program.lower.copy(), program.upper.copy()
    rows, columns, entries = np.repeat(np.arange(len(b)), np.diff(A.indptr)), A.indices, A.data
    for _ in range(PROPAGATIONS):
        least = entries * np.where(entries > 0, lower[columns], upper[columns])
        endless = np.isinf(least)
        least[endless] = 0
        sums, sizes, counts = (
            np.bincount(rows, terms, len(b))[rows] for terms in (least, np.abs(least), endless)
        )
        rounding = 16 * mf.EPSILON * (sizes + np.abs(b[rows]))
        limits = np.where(counts > endless, np.inf, b[rows] - (sums - least) + rounding) / entries
        before = np.array([lower, upper])
        np.minimum.at(upper, columns[entries > 0], limits[entries > 0])
        np.maximum.at(lower, columns[entries < 0], limits[entries < 0])
        lower = np.where(program.integers, np.ceil(lower - 1e-6), lower)
        upper = np.where(program.integers, np.floor(upper + 1e-6), upper)
        if (lower > upper + 1e-6).any():  # it is infeasible, which is for the engine to say
            return program.lower, program.upper
        if np.allclose(before, [lower, upper], rtol=1e-3, atol=0):
            break
    return lower, upper


def _with_less_big_m(program: Program, box: Box, factor: float) -> Program:
    """Each big M that can be made smaller by this factor, for the designs in a box.

    Write a row as Σ terms <= limit, and let its terms exceed the limit by at most e. An integer
    with a coefficient above e switches the row off as soon as it leaves the bound at which its term
    is largest. A coefficient of e does so too.
    """
    from scipy import sparse

    A, m = program.A, program.m
    rows, columns = np.repeat(np.arange(m), np.diff(A.indptr)), A.indices
    has_upper = program.row_upper < np.inf
    one_sided = has_upper != (program.row_lower > -np.inf)
    signs = np.where(has_upper, 1.0, -1.0)
    limits = np.where(one_sided, np.where(has_upper, program.row_upper, -program.row_lower), 0)
    entries = signs[rows] * A.data

    def at_largest(lower: mf.Array, upper: mf.Array) -> mf.Array:
        return np.where(entries > 0, upper[columns], np.where(entries < 0, lower[columns], 0))

    ends = at_largest(*box)
    excess = np.maximum(np.bincount(rows, entries * ends, m) - limits, 0)
    big = program.integers[columns] & one_sided[rows] & (np.abs(entries) > factor * excess[rows])
    if not big.any():
        return program
    # The big terms first cancel in the limit, so that their rounding errors stay out of e.
    rest = limits - np.bincount(rows[big], (entries * ends)[big], m)
    exact = np.bincount(rows, ~program.integers[columns], m) == 0  # as `Program.admits` judges it
    rest += exact * 4 * mf.EPSILON * np.abs(limits)
    excess = np.maximum(np.bincount(rows[~big], (entries * ends)[~big], m) - rest, 0)
    entries[big] = np.sign(entries[big]) * excess[rows[big]]
    limits = signs * (rest + np.bincount(rows[big], entries[big] * ends[big], m))
    changed = np.bincount(rows[big], minlength=m) > 0
    A = sparse.csr_array((signs[rows] * entries, columns, A.indptr), A.shape, copy=True)
    A.eliminate_zeros()
    # A switch's implied bound may have rested on its big M, and so it becomes a stated one.
    switches = np.bincount(columns[big], minlength=program.n) > 0
    lower, upper = np.where(switches, box, [program.lower, program.upper])
    return replace(
        program,
        A=A,
        lower=lower,
        upper=upper,
        row_lower=np.where(changed & ~has_upper, limits, program.row_lower),
        row_upper=np.where(changed & has_upper, limits, program.row_upper),
    )
