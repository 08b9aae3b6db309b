"""The main loop of NFDA (Freire, Trends in Computational and Applied Mathematics 25, 2024).

To minimize F, minimize z over the epigraph F(x) <= z, which is known only through cuts. From a
point (x, z) strictly inside, two linear systems with one matrix give a direction that lowers z and
bends away from the cuts. If a step along it stays inside, the point moves (a serious step). Either
way the trial point gives a new cut. docs/methods.md lists the departures from the paper.

`iterate` is plain Python that numba can also compile. It runs compiled with a compiled kernel and
interpreted with a Python one, so there is one loop for both.

A step is about as long as the slacks allow. A point that comes close to the graph, or to a
constraint, before it is close to the minimum can only crawl from then on. `_clear_height`, the lift
after a serious step and `_retreat` prevent that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_nfda.bundle import (
    Bundle,
    begin,
    copy,
    dot,
    inspect,
    keep_best,
    new_bundle,
    step_length,
    update,
)
from moframe_nfda.systems import (
    Systems,
    assemble,
    leverages,
    new_systems,
    proves,
    solve,
    solve_by_lapack,
)

XI = 0.7  # ξ: the share of d₁'s descent that the deflection must leave
RHO = 0.5  # the largest deflection
MU, MU_CONSTRAINTS = 0.75, 0.45  # μ: the share of the way to the nearest cut that a step goes
KEPT_SLACK = 0.45  # the share of each constraint's slack that a serious step must keep
LIFT = 0.3  # after a serious step, z is above the graph by this share of its fall
RETREAT_BELOW = 0.6  # the share of the slack that a retreat would guarantee
FIRST_RADIUS, LAST_RADIUS = 0.25, 1e18
THREADED_FROM, THREADS_PAY_FROM = 24, 400  # variables; below the first, BLAS starts none anyway
SLICE = 256  # iterations between returns to Python, where Ctrl-C is heard

RUNNING, UNFACTORED, CONVERGED, NOT_CONVEX, UNBOUNDED = range(5)
ENDINGS = {
    RUNNING: (mf.Status.LIMIT, ""),
    CONVERGED: (mf.Status.CONVERGED, ""),
    NOT_CONVEX: (mf.Status.FAILED, "it is not convex, or a subgradient is wrong"),
    UNBOUNDED: (mf.Status.UNBOUNDED, "the value keeps falling as x grows without end"),
}
_FACTS = np.dtype((np.record, [
    *((name, float) for name in ("z", "radius", "best", "tau", "tolerance")),
    ("omega", float),  # the height of the trial point
    ("at_radius", bool),  # whether the radius set its step
    ("constraint_rounding", float),
    *((name, float) for name in ("first_value", "last_height", "last_best")),
]))  # fmt: skip


class Walk(NamedTuple):
    """Where the method is, in the oracle's coordinates."""

    x: mf.Array
    best_x: mf.Array
    step: mf.Array
    y: mf.Array
    """The trial point, x + step."""
    first: mf.Array
    """Each piece's value at the origin."""
    first_slopes: mf.Array
    facts: NDArray[Any]
    absolute: float
    relative: float
    expected: float
    """Those of the goal."""


Frame = tuple[mf.Array, mf.Array, mf.Array, mf.Array]
Pieces = tuple[mf.Array, mf.Array]


def descend(oracle: mf.Oracle, goal: mf.Goal, max_iterations: int) -> mf.Minimum:
    bundle, (function, data, counted) = new_bundle(oracle), oracle.kernel
    systems, loop = new_systems(bundle), iterate
    x, best_x, step, y = np.zeros((4, oracle.n))
    walk = Walk(x, best_x, step, y, *oracle.first, np.zeros(1, _FACTS), *map(float, goal))
    if pointer := oracle.pointer:
        loop, function = _compiled_iterate, pointer
    frame = oracle.origin, oracle.basis, oracle.lower, oracle.upper

    k, outcome, facts = 0, RUNNING, walk.facts[0]
    facts.best = max(walk.first[: oracle.n_rows].tolist())
    with mf.single_threaded(THREADED_FROM <= oracle.n < THREADS_PAY_FROM):
        while outcome in (RUNNING, UNFACTORED) and k < max_iterations:
            if resumes := outcome == UNFACTORED:
                solve_by_lapack(bundle, systems, facts.tau, facts.radius)
            first = k
            last = int(min(k + SLICE, max_iterations, k + max(oracle.budget.remaining, 1)))
            k, outcome = loop(
                function, data, frame, (oracle.mix, oracle.offset), bundle, systems, walk,
                first, last, resumes,
            )  # fmt: skip
            oracle.budget.spend(0 if counted else k - first)
    status, message = ENDINGS[outcome]
    return mf.Minimum(oracle.point(best_x), float(facts.best), status, k, message)


def iterate(
    kernel: Callable[[Any, mf.Array, mf.Array, mf.Array], None], data: Any, frame: Frame,
    pieces: Pieces, bundle: Bundle, systems: Systems, walk: Walk, first: int, last: int,
    resumes: bool,
) -> tuple[int, int]:  # fmt: skip
    """Run iterations `first` to `last`. If it `resumes`, the first one's systems are solved."""
    if first == 0 and not resumes and not _start(bundle, walk):
        return 0, CONVERGED
    n_var, n_values = len(frame[0]), pieces[0].shape[1]
    design, values, jacobian = np.empty(n_var), np.empty(n_values), np.zeros((n_values, n_var))
    for k in range(first, last):
        outcome = _propose(bundle, systems, walk, frame, design, k, resumes and k == first)
        if outcome != RUNNING:
            return k, outcome
        kernel(data, design, values, jacobian)
        outcome = _judge(bundle, systems, walk, frame[1], pieces, values, jacobian)
        if outcome != RUNNING:
            return k + 1, outcome
    return last, RUNNING


_compiled_iterate: Any = mf.compiled(iterate)


@mf.compiled
def _start(bundle: Bundle, walk: Walk) -> bool:
    """False if the origin is a minimizer."""
    begin(bundle, walk.first, walk.first_slopes)
    at, facts = bundle.facts[0], walk.facts[0]
    facts.first_value = facts.last_best = at.value
    facts.last_height, facts.radius = np.inf, FIRST_RADIUS
    if FIRST_RADIUS * at.steepness > walk.expected > 1e4 * at.rounding:
        facts.radius = walk.expected / at.steepness
    facts.z = at.value + facts.radius * at.steepness
    return bool(at.steepness != 0)


@mf.compiled
def _propose(
    bundle: Bundle, systems: Systems, walk: Walk, frame: Frame, design: mf.Array, k: int,
    is_solved: bool,
) -> int:  # fmt: skip
    """Find the next trial point and its design, unless the best point is proved good enough."""
    at, facts, n = bundle.facts[0], walk.facts[0], len(walk.x)
    if not is_solved:
        facts.tolerance = walk.absolute + walk.relative * max(-facts.best, 0.0)
        facts.tolerance += 10 * (at.rounding + facts.constraint_rounding)  # no less can be proved
        facts.z = at.value + _clear_height(bundle, walk, k)
        facts.tau = assemble(bundle, systems, facts.z, facts.radius)
        if len(bundle.levels) > bundle.n_rows:
            facts.constraint_rounding = 0.0
            for i in range(at.n_cuts):
                facts.constraint_rounding += systems.multipliers[i] * bundle.noise[bundle.pieces[i]]
        if not solve(systems, at.n_cuts):
            return UNFACTORED

    d1, d2, d = systems.d[0], systems.d[1], np.empty(n + 1)
    rho = RHO if d2[n] <= 0 else min(RHO, (XI - 1) * d1[n] / d2[n])
    for j in range(n + 1):
        d[j] = d1[j] + rho * d2[j]
    d[n] *= facts.tau
    if facts.tau <= 10 * facts.tolerance:
        reach = max(facts.radius, 1 + np.sqrt(dot(walk.x, walk.x)))  # it covers the unit ball
        if proves(bundle, systems, facts.tolerance - facts.best, rho, reach):
            return CONVERGED

    t, at_radius = step_length(bundle, d, facts.z, facts.radius, MU, MU_CONSTRAINTS)
    share = _retreat(bundle, walk)
    facts.omega = facts.z if share else facts.z + t * d[n]
    facts.at_radius = at_radius and not share
    for j in range(n):
        walk.step[j] = -share * walk.x[j] if share else t * d[j]
        walk.y[j] = walk.x[j] + walk.step[j]
    origin, basis, lower, upper = frame
    for i in range(len(design)):
        design[i] = min(max(origin[i] + dot(walk.y, basis[i]), lower[i]), upper[i])
    return RUNNING


@mf.compiled
def _judge(
    bundle: Bundle, systems: Systems, walk: Walk, basis: mf.Array, pieces: Pieces,
    own_values: mf.Array, jacobian: mf.Array,
) -> int:  # fmt: skip
    """Take in the kernel's answer at the trial point, and move there if the step is serious."""
    at, facts = bundle.facts[0], walk.facts[0]
    values, slopes = _sample(basis, pieces, own_values, jacobian)
    value, slack_kept = inspect(bundle, values, slopes)
    if np.isnan(value):  # y is outside the domain
        facts.radius = np.sqrt(dot(walk.step, walk.step)) / 4
        return RUNNING
    if slack_kept > 0 and value < facts.best:
        facts.best = value
        copy(walk.y, walk.best_x)

    serious = value < facts.omega and slack_kept >= KEPT_SLACK
    if at.n_cuts > bundle.limit:
        keep_best(bundle, leverages(systems, at.n_cuts))
    if not update(bundle, values, slopes, walk.y, walk.step, serious):
        return NOT_CONVEX
    if serious:
        copy(walk.y, walk.x)
        lifted = max(facts.omega, value + LIFT * (facts.z - facts.omega))
        facts.z = lifted if lifted < facts.z else facts.omega
        facts.radius *= 2 if facts.at_radius else 1
    return UNBOUNDED if facts.radius > LAST_RADIUS else RUNNING


@mf.compiled
def _sample(
    basis: mf.Array, pieces: Pieces, values: mf.Array, jacobian: mf.Array
) -> tuple[mf.Array, mf.Array]:
    """Each piece's value, and its subgradient in the oracle's coordinates."""
    (mix, offset), n = pieces, basis.shape[1]
    levels, slopes, mixed = offset.copy(), np.zeros((len(mix), n)), np.empty(len(basis))
    for piece in range(len(mix)):
        levels[piece] += dot(mix[piece], values)
        mixed.fill(0.0)
        for row in range(len(values)):
            if mix[piece, row] != 0:
                for i in range(len(basis)):
                    mixed[i] += mix[piece, row] * jacobian[row, i]
        for i in range(len(basis)):
            if mixed[i] != 0:
                for j in range(n):
                    slopes[piece, j] += mixed[i] * basis[i, j]
    return levels, slopes


@mf.compiled
def _clear_height(bundle: Bundle, walk: Walk, k: int) -> float:
    """That of z above the graph: raised if the method crawls, or is nearer than the proof needs."""
    at, facts = bundle.facts[0], walk.facts[0]
    height = facts.z - at.value
    if k % (2 * len(walk.x) + 10) == 0:
        if height > facts.last_height / 10:
            height = max(height, facts.last_best - facts.best)
        facts.last_height, facts.last_best = height, facts.best
    return float(max(height, facts.tolerance / (2 * at.n_cuts) + 2 * at.rounding))


@mf.compiled
def _retreat(bundle: Bundle, walk: Walk) -> float:
    """The share θ of the way back to the origin that x should go instead of a step; mostly 0.

    By convexity that restores θ of each constraint's slack at the origin, and gives up at most
    θ of the descent so far. θ is such that this uses half of the room under z.
    """
    value, facts = bundle.facts[0].value, walk.facts[0]
    room = facts.z - value
    theta = room / max(facts.first_value - value, room) / 2
    for piece in range(bundle.n_rows, len(bundle.levels)):
        if bundle.levels[piece] / walk.first[piece] < RETREAT_BELOW * theta:
            return float(theta)
    return 0.0
