"""Minimize ½‖e − Σ Δⱼ·columnⱼ‖² + Σ wⱼ|yⱼ + Δⱼ| within limits, by an active-set method.

A coefficient is either held, at 0 or at a limit, or it is a member of the basis and moves within a
segment on which its penalty is linear. The members go to their minimum, or as far as the first end
of a segment. Then the held coefficient that gains most is released. So zeros are exact.
"""

import numpy as np

import moframe as mf
from moframe_paths.basis import ZERO, Basis, append, remove
from moframe_paths.products import (
    add_rows,
    chosen_dots,
    dots,
    solve_coefficients,
    solve_coordinates,
)

L1, L2, LOWER, UPPER, PLAIN_LENGTH, NOISE, LENGTH, WEIGHT = range(8)
"""The rows of `facts`. Each column has the penalty l1·|y| + l2·y²/2, limits, a length in the data,
a rounding error and a length with its rows' weights, and w = λ·l1."""
SLOPE, LOW, HIGH, MEMBER = range(4)
"""The rows of `segments`."""


@mf.compiled
def minimize(
    columns: mf.Array, facts: mf.Array, lam: float, negligible: float, basis: Basis, k: int,
    y: mf.Array, e: mf.Array,
) -> int:  # fmt: skip
    """y becomes y + Δ, and e the residual. Returns the new size of the basis.

    A pull below `negligible` times its column's plain length is rounding.
    """
    (Q, R, members, _), n = basis, len(y)
    segments, barred = np.zeros((4, n)), np.zeros(n, np.bool_)
    for j in range(n):
        facts[WEIGHT, j] = lam * facts[L1, j]
        _choose_segment(facts, segments, j, y[j], y[j])
    for i in range(k - 1, -1, -1):
        j = members[i]
        segments[MEMBER, j] = 1.0 if segments[LOW, j] < y[j] < segments[HIGH, j] else 0.0
        if not segments[MEMBER, j]:
            remove(basis, k, i)
            k -= 1
    for paid in range(2):  # free columns first, so that they yield only to each other
        for j in range(n):
            waiting = not segments[MEMBER, j] and (facts[WEIGHT, j] > 0) == paid
            if waiting and segments[LOW, j] < y[j] < segments[HIGH, j] and (paid or y[j] != 0):
                k = _release(columns, facts, basis, k, y, segments, j)

    released = ZERO - 1
    for _ in range(50 + 10 * n):
        move = _lacking_pulls(columns, basis, k, segments, e)
        step = move.copy()
        solve_coefficients(R, k, step)
        t, blocker = _advance(basis, k, y, segments, step, 1.0)
        add_rows(e, -t, move, Q, k)
        if blocker >= 0:
            if t > 0:
                barred.fill(False)
            barred[members[blocker]] = members[blocker] == released and t == 0
            remove(basis, k, blocker)
            k -= 1
            continue

        # The heaviest rows magnify the rounding of e, so correct it by the conditions themselves.
        add_rows(e, -1.0, _lacking_pulls(columns, basis, k, segments, e), Q, k)
        pulls, released, best = dots(columns, n, e), ZERO - 1, 0.0
        for j in range(n):
            if segments[MEMBER, j] or barred[j]:
                continue
            side = y[j] if y[j] != 0 else pulls[j]
            excess = pulls[j] - (facts[WEIGHT, j] if side > 0 else -facts[WEIGHT, j])
            room = facts[UPPER, j] - y[j] if excess > 0 else y[j] - facts[LOWER, j]
            gain = abs(excess) - 1e-13 * facts[WEIGHT, j] - negligible * facts[PLAIN_LENGTH, j]
            if room > 0 and gain > best * facts[LENGTH, j] and (y[j] != 0 or excess * side > 0):
                released, best = j, gain / facts[LENGTH, j]
        if released < 0:
            break
        before = y[released]
        _choose_segment(facts, segments, released, before, pulls[released])
        k = _release(columns, facts, basis, k, y, segments, released)
        if y[released] != before:
            barred.fill(False)
        elif not segments[MEMBER, released]:  # it gains nothing, until the basis changes
            barred[released] = True
    return k


@mf.compiled
def _lacking_pulls(
    columns: mf.Array, basis: Basis, k: int, segments: mf.Array, e: mf.Array
) -> mf.Array:
    """The coordinates of the part of e by which the members' pulls miss their slopes."""
    excess = chosen_dots(columns, basis.members[:k], e)
    for i in range(k):
        excess[i] -= segments[SLOPE, basis.members[i]]
    solve_coordinates(basis.R, k, excess)
    return excess


@mf.compiled
def _choose_segment(facts: mf.Array, segments: mf.Array, j: int, y: float, pull: float) -> None:
    """That on the coefficient's side of 0, or from 0 that of its pull."""
    w, low, high = facts[WEIGHT, j], facts[LOWER, j], facts[UPPER, j]
    if w > 0 and (y if y != 0 else pull) > 0:
        low = max(low, 0.0)
    elif w > 0:
        w, high = -w, min(high, 0.0)
    segments[SLOPE, j], segments[LOW, j], segments[HIGH, j] = w, low, high


@mf.compiled
def _release(
    columns: mf.Array, facts: mf.Array, basis: Basis, k: int, y: mf.Array, segments: mf.Array,
    j: int,
) -> int:  # fmt: skip
    """Add column j to the basis, and return the new size.

    If it depends on the members, trading it against them leaves the fit as it is. That goes on, in
    the direction that lowers the penalty or else towards 0, until one of them is held.
    """
    while not append(basis, k, j, columns[j], facts[NOISE, j]):
        trade = basis.R[k, :k].copy()
        solve_coefficients(basis.R, k, trade)
        saving, scale = -segments[SLOPE, j], 0.0  # for each unit that yⱼ rises
        for i in range(k):
            member = basis.members[i]
            saving += trade[i] * segments[SLOPE, member]
            scale = max(scale, facts[WEIGHT, member] * facts[LENGTH, j] / facts[LENGTH, member])
        goal = min(max(0.0, segments[LOW, j]), segments[HIGH, j])
        if abs(saving) > 1e-11 * (facts[WEIGHT, j] if facts[WEIGHT, j] > 0 else scale):
            goal = segments[HIGH, j] if saving > 0 else segments[LOW, j]
        direction = 1.0 if goal > y[j] else -1.0
        for i in range(k):
            trade[i] *= -direction
        t, blocker = _advance(basis, k, y, segments, trade, abs(goal - y[j]))
        if blocker < 0:
            y[j] = goal if t > 0 else y[j]
            return k
        y[j] += t * direction
        remove(basis, k, blocker)
        k -= 1
    segments[MEMBER, j] = 1.0
    return k + 1


@mf.compiled
def _advance(
    basis: Basis, k: int, y: mf.Array, segments: mf.Array, step: mf.Array, t: float
) -> tuple[float, int]:
    """Move the members up to t times `step`. Returns how far, and which of them is then held."""
    blocker, stop = -1, 0.0
    for i in range(k):
        j = basis.members[i]
        end = segments[HIGH, j] if step[i] > 0 else segments[LOW, j]
        if step[i] != 0 and abs(end) < np.inf and abs(end - y[j]) <= t * abs(step[i]):
            t, blocker, stop = abs((end - y[j]) / step[i]), i, end
    if t == np.inf:
        return 0.0, -1
    for i in range(k):
        j = basis.members[i]
        y[j] = min(max(y[j] + t * step[i], segments[LOW, j]), segments[HIGH, j])
    if blocker >= 0:
        y[basis.members[blocker]], segments[MEMBER, basis.members[blocker]] = stop, 0.0
    return t, blocker
