"""The cuts that NFDA keeps, each written about the current point x.

Cut i says that its piece of the oracle, at x + s, is at least

    heights[i] + slopes[i]·s + ½ sᵀH s,

where H is the curvature that the problem guarantees for that piece, and is otherwise zero. A cut
of the objective must stay below z, and any other cut below 0. The walls are cuts that never leave.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf

Indices = NDArray[np.intp]

_FACTS = np.dtype((np.record, [
    ("n_cuts", np.intp),
    ("n_chosen", np.intp),  # the cuts to come from the latest trial point
    ("value", float),  # the objective at x
    ("steepness", float),  # the length of its first subgradient
    ("rounding", float),  # about how much rounding changes it at x
    ("least_rounding", float),
]))  # fmt: skip


class Bundle(NamedTuple):
    slopes: mf.Array
    heights: mf.Array
    pieces: Indices
    shares: mf.Array
    hessians: mf.Array
    levels: mf.Array
    """Each piece's value at x."""
    variation: mf.Array
    noise: mf.Array
    """About how much rounding changes each piece."""
    chosen: Indices
    """The pieces to cut with at the latest trial point."""
    facts: NDArray[Any]
    n_rows: int
    n_walls: int
    limit: int


def new_bundle(oracle: mf.Oracle) -> Bundle:
    """With the walls, and ready for `begin`."""
    n, count, (normals, room) = oracle.n, len(oracle.mix), oracle.walls
    limit = len(room) + 5 * n + 10 + min(count, 5 * n)
    slopes, heights = np.empty((limit + n + 2, n)), np.empty(limit + n + 2)
    if len(room):
        slopes[: len(room)], heights[: len(room)] = normals, -room
    own_shares, hessians = oracle.hessians
    shares, noise = np.zeros((count + 1, len(hessians))), np.zeros(count + 1)  # the walls come last
    shares[:count], noise[:count] = own_shares, oracle.rounding
    return Bundle(
        slopes, heights, np.empty(len(heights), np.intp), shares, hessians,
        oracle.first.values.copy(), np.empty(count), noise, np.empty(n + 2, np.intp),
        np.zeros(1, _FACTS), oracle.n_rows, len(room), limit,
    )  # fmt: skip


@mf.compiled
def begin(bundle: Bundle, values: mf.Array, slopes: mf.Array) -> None:
    """Cut at the origin: with the top row, and with the constraints that are nearest to binding."""
    facts, n, top = bundle.facts[0], slopes.shape[1], 0
    nearness = np.empty(len(values))
    for piece in range(len(values)):
        length = np.sqrt(dot(slopes[piece], slopes[piece]))
        bundle.variation[piece] = length + abs(values[piece]) + 1e7 * bundle.noise[piece]
        nearness[piece] = values[piece] if piece >= bundle.n_rows else -np.inf
        if piece < bundle.n_rows and (piece == 0 or values[piece] > values[top]):
            top, facts.steepness = piece, length
    facts.least_rounding = bundle.noise[top] + 1e-20 * facts.steepness
    bundle.chosen[0], facts.n_chosen = top, 1 + min(len(values) - bundle.n_rows, n)
    for i in range(1, facts.n_chosen):
        bundle.chosen[i] = _largest(nearness)
        nearness[bundle.chosen[i]] = -np.inf
    bundle.pieces.fill(len(values))
    facts.n_cuts = bundle.n_walls
    update(bundle, values, slopes, np.zeros(n), np.zeros(n), np.bool_(True))


@mf.compiled
def dot(a: mf.Array, b: mf.Array) -> float:
    """a·b over the length of a."""
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@mf.compiled
def copy(source: mf.Array, target: mf.Array) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@mf.compiled
def _largest(values: mf.Array) -> int:
    best = 0
    for i in range(len(values)):
        best = i if values[i] > values[best] else best
    return best


@mf.compiled
def _bend(shares: mf.Array, hessians: mf.Array, s: mf.Array) -> tuple[mf.Array, mf.Array]:
    """Hs for each Hessian, and ½ sᵀH s for each piece."""
    turns = np.empty(hessians.shape[:2])
    rises = np.zeros(len(shares))
    for h in range(len(hessians)):
        for j in range(hessians.shape[1]):
            turns[h, j] = dot(hessians[h, j], s)
        rise = max(dot(turns[h], s), 0.0) / 2
        for piece in range(len(shares)):
            rises[piece] += shares[piece, h] * rise
    return turns, rises


@mf.compiled
def step_length(
    bundle: Bundle, d: mf.Array, z: float, radius: float, mu: float, mu_constraints: float
) -> tuple[float, bool]:
    """t = min(μ·t_max, T), and whether the radius was what set it."""
    slopes, heights, pieces, shares, hessians = bundle[:5]
    _, rises = _bend(shares, hessians, d)
    haste = 1.0 if len(hessians) else 0.0  # 1/t; with curvature, t = 1 is Newton's step
    for i in range(bundle.facts[0].n_cuts):
        slack, rate, share = -heights[i], dot(slopes[i], d), mu
        if pieces[i] < bundle.n_rows:
            slack, rate = slack + z, rate - d[-1]
        elif i >= bundle.n_walls:
            share = mu_constraints
        # The cut is met where rate·t + rise·t² = slack.
        rate /= slack
        haste = max(haste, (rate + np.sqrt(rate**2 + 4 * rises[pieces[i]] / slack)) / (2 * share))
    to_radius = np.sqrt(dot(d[:-1], d)) / radius
    return 1 / np.float64(max(haste, to_radius)), to_radius > haste


@mf.compiled
def inspect(bundle: Bundle, values: mf.Array, slopes: mf.Array) -> tuple[float, float]:
    """The objective at a trial point, and the least share of its slack that a constraint keeps.

    The objective is NaN if anything there is not finite. It also chooses the pieces to cut with:
    the top row, then the constraints that lose the most slack.
    """
    chosen, levels, n_rows = bundle.chosen, bundle.levels, bundle.n_rows
    chosen[0], most = 0, 1 + min(len(values) - n_rows, slopes.shape[1] + 1)
    kept = np.empty(len(values))
    for piece in range(len(values)):
        if not np.isfinite(values[piece] + dot(slopes[piece], slopes[piece])):
            return np.nan, 0.0
        kept[piece] = np.inf if piece < n_rows else values[piece] / levels[piece]
        if piece < n_rows and values[piece] > values[chosen[0]]:
            chosen[0] = piece
    least, count = np.inf, 1
    while count < most:
        worst = 0
        for piece in range(n_rows, len(values)):
            if kept[piece] < kept[worst]:
                worst = piece
        if count > 1 and kept[worst] > 0.75:
            break
        least, kept[worst] = min(least, kept[worst]), np.inf
        chosen[count] = worst
        count += 1
    bundle.facts[0].n_chosen = count
    return values[chosen[0]], least


@mf.compiled
def update(
    bundle: Bundle, new_values: mf.Array, new_slopes: mf.Array, y: mf.Array, step: mf.Array,
    serious: bool | np.bool_,
) -> bool:  # fmt: skip
    """Add the cuts from y = x + step, and move there if the step is serious.

    Returns False if a cut lies above its function, which convexity forbids.
    """
    slopes, heights, pieces, shares, hessians, levels, variation = bundle[:7]
    facts = bundle.facts[0]
    n_old = facts.n_cuts
    facts.n_cuts += facts.n_chosen
    for i in range(n_old, facts.n_cuts):
        pieces[i] = bundle.chosen[i - n_old]
        heights[i] = new_values[pieces[i]]
        copy(new_slopes[pieces[i]], slopes[i])
    if serious:
        copy(new_values, levels)
        facts.value, size = heights[n_old], abs(heights[n_old])
        for j in range(len(y)):
            size += abs(slopes[n_old, j] * y[j])
        facts.rounding = facts.least_rounding + mf.EPSILON * size

    # Either the old cuts move forward to the trial point, or the new ones move back from it.
    first, last = 0 if serious else n_old, n_old if serious else facts.n_cuts
    sign = 1.0 if serious else -1.0
    turns, rises = _bend(shares, hessians, step)
    convex = True
    for i in range(first, last):
        piece, change = pieces[i], sign * dot(slopes[i], step)
        heights[i] += change + rises[piece]
        for h in range(len(hessians)):
            for j in range(len(step)):
                slopes[i, j] += sign * shares[piece, h] * turns[h, j]
        if piece < len(levels) and heights[i] > levels[piece]:
            reach = np.sqrt(dot(slopes[i], slopes[i]) * dot(step, step))
            rounding = 1e-5 * (variation[piece] + abs(levels[piece]) + reach)
            convex = convex and heights[i] - levels[piece] <= rounding
            heights[i] = levels[piece]
    return convex


@mf.compiled
def keep_best(bundle: Bundle, merits: mf.Array) -> None:
    """Make room for new cuts."""
    facts, kept = bundle.facts[0], bundle.n_walls
    doubts = np.empty(facts.n_cuts)
    for i in range(facts.n_cuts):
        doubts[i] = -np.inf if i < bundle.n_walls else -merits[i] if merits[i] < np.inf else 0.0
    for _ in range(facts.n_cuts - bundle.n_walls - 9 * (bundle.limit - bundle.n_walls) // 10):
        doubts[_largest(doubts)] = -np.inf
    for i in range(bundle.n_walls, facts.n_cuts):
        if doubts[i] != -np.inf:
            copy(bundle.slopes[i], bundle.slopes[kept])
            bundle.heights[kept], bundle.pieces[kept] = bundle.heights[i], bundle.pieces[i]
            kept += 1
    facts.n_cuts = kept
