"""Whether a front is true to its problem, as far as that can be told without a solver.

It reads only the documented members of `Front` and `Problem`, and shares no tolerance with the
code that made the front. A limit's tolerance comes from that limit and that design.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError
from moframe.fronts.front import Front
from moframe.problems.base import Column, Problem
from moframe.registry.lookup import as_problem
from moframe.support.inputs import Array

PRECISION = 4e-9  # of a variable's size: the documented 1e-9, and room for a secant's error
ROUNDING = 1e-13  # of a sum's terms
CLEAR = 1e-6  # of a range: a difference that is well beyond any tolerance of a run
CALLS = 8  # at each design of a noisy front
UNLIKELY = 8.0  # standard errors, by which an estimate is a fault
MOST_ROWS, MOST_COLUMNS = 300, 30  # beyond these, an even sample is evaluated or compared


def check_front(problem: object, front: Front, *, evaluate: bool = True) -> None:
    """Raise an AssertionError that names a fault of the front, if it has one.

    It checks bounds, whole numbers, order, dominance, values, limits, the region, and that no claim
    contradicts another or the run's own points. Passing does not show that the points are optimal.
    The estimates of a noisy front are compared with the means of several calls.

    Args:
        problem: What was given to `solve` or `Search`.
        front: Its result.
        evaluate: False leaves out values and limits, for a function that cannot be called again.
    """
    if not hasattr(front, "members"):
        raise InputError(f"check_front needs a Front, not a {type(front).__name__}.")
    posed = as_problem(problem)
    with np.errstate(all="ignore"):
        if fault := next(_faults(posed, front, evaluate), None):
            raise AssertionError(fault)


def _faults(problem: Problem, front: Front, evaluate: bool) -> Iterator[str]:
    """Each begins with its kind, and a later check presumes that the earlier ones have passed."""
    yield from _contradictions(front)
    if len(front) == 0:
        return
    yield from _domain(problem, front)
    F = front.F * problem.signs
    attempts = front.points.f[np.isin(front.points.status, ["optimal", "converged", "limit"])]
    attempts = attempts * problem.signs
    ranges = np.ptp(attempts, axis=0)
    if front.ranges is not None:
        ranges = np.fmax(ranges, front.ranges)
    yield from _dominance(front, F)
    exact = front.standard_errors is None
    if evaluate:
        yield from (_values_and_limits if exact else _estimates)(problem, front)
    yield from _region_and_caps(problem, front, ranges, evaluate and exact)
    yield from _refutations(problem, front, attempts, ranges)


def _contradictions(front: Front) -> Iterator[str]:
    bound = front.error_bound
    if front.complete and front.partial:
        yield "claims: the front is both complete and partial"
    if bound is not None and (front.ranges is None or not 0 <= bound < np.inf):
        yield f"claims: the error bound is {bound} of the ranges {front.ranges}"
    if bound is not None and front.complete and bound > CLEAR:
        yield f"claims: the front is complete, but its error bound is {bound:.3g}"
    if (errors := front.standard_errors) is not None:
        if front.complete or bound is not None:
            yield "claims: the front is of estimates, but complete or with an error bound"
        if errors.shape != front.F.shape or not ((errors >= 0) & (errors < np.inf)).all():
            yield f"claims: the standard errors are {errors}"
    if front.failures > front.evaluations:
        yield f"claims: {front.failures} of {front.evaluations} evaluations have failed"
    if front.ending == "error" and not (front.partial or front.complete):
        yield "claims: an error has ended the run, but the front is not partial"
    has_solved = np.isin(front.points.status, ["optimal", "converged"]).any()
    if len(front) == 0 and front.complete and has_solved and not front.within:
        yield "claims: the front is complete, but lacks every attempt"
    if len(front) == 0:
        return
    status, gap = front.members.status, front.members.gap
    for i in np.flatnonzero(~np.isin(status, ["optimal", "converged", "limit"])):
        yield f"claims: point {i} is on the front with the status {status[i]}"
    for i in np.flatnonzero(~(gap >= 0) | ((status == "optimal") & (gap == np.inf))):
        yield f"claims: point {i} is {status[i]} with a gap of {gap[i]}"


def _domain(problem: Problem, front: Front) -> Iterator[str]:
    X, F, names = front.X, front.F, problem.variable_names
    if X.shape != (len(front), problem.n_var) or F.shape != (len(front), problem.n_obj):
        yield (
            f"shape: X is {X.shape} and F is {F.shape}, "
            f"for {problem.n_var} variables and {problem.n_obj} objectives"
        )
    for i in np.flatnonzero(~np.isfinite(X).all(axis=1) | ~np.isfinite(F).all(axis=1)):
        yield f"values: point {i} is not finite"
    for i, j in np.argwhere((problem.lower > X) | (problem.upper < X)):
        bounds = f"[{problem.lower[j]}, {problem.upper[j]}]"
        yield f"bounds: point {i} has {names[j]} = {X[i, j]}, outside {bounds}"
    if problem.has_integers:
        for i, j in np.argwhere(problem.integers & (X.round() != X)):
            yield f"whole numbers: point {i} has {names[j]} = {X[i, j]}"
    for i in np.flatnonzero(~problem.are_designs(X)):
        yield f"limits: point {i}, {X[i]}, is no design that the problem allows"


def _dominance(front: Front, F: Array) -> Iterator[str]:
    for i in np.flatnonzero(np.diff(front.F[:, 0]) < 0):
        yield f"order: points {i} and {i + 1} are not sorted by {front.objective_names[0]}"
    # Of two sorted objectives, a point that is beaten shows beside its neighbour.
    rows = _sample(len(F))
    if F.shape[1] == 2:
        unlike = np.flatnonzero(np.sign(np.diff(F, axis=0)).prod(axis=1) >= 0)
        rows = np.union1d(unlike, unlike + 1)
    for i in rows:
        for j in np.flatnonzero((F[i] >= F).all(axis=1) & (np.arange(len(F)) != i)):
            if (F[i] == F[j]).all():
                yield f"duplicates: points {i} and {j} are both {front.F[i]}"
            yield f"dominance: point {i}, {front.F[i]}, is dominated by point {j}, {front.F[j]}"


def _values_and_limits(problem: Problem, front: Front) -> Iterator[str]:
    rows, k = _sample(len(front)), problem.n_obj
    X = front.X[rows]
    try:
        fresh = np.asarray(problem.evaluate(X.copy()), dtype=float)
    except Exception as error:
        raise AssertionError(f"values: a design of the front fails with {error!r}") from error
    columns, equalities = _constraints(problem, front, fresh.shape[1] - k)
    names = [*problem.objective_names, *(column.output for column in columns)]
    for i, j in np.argwhere(~np.isfinite(fresh)):
        yield f"values: point {rows[i]} evaluates to {names[j]} = {fresh[i, j]}"

    signs = np.array([*problem.signs, *(column.sign for column in columns)])
    offsets = np.array([0.0] * k + [column.offset for column in columns])
    outputs = offsets + signs * fresh
    shown = outputs.copy()
    shown[:, :k] = front.F[rows]
    taken = {*problem.objective_names, *problem.variable_names}
    for j in k + _sample(len(columns), MOST_COLUMNS):
        if names[j] not in taken:
            with suppress(InputError):  # a large model's front keeps no limited outputs
                shown[:, j] = front[names[j]][rows]
    # Terms may cancel in a value, and its usual size on the front then stands for theirs.
    terms = np.abs(offsets) + np.median(np.abs(outputs), axis=0)
    errors = np.abs(shown - outputs) - 1e-10 * np.abs(outputs) - 10 * ROUNDING * terms
    for i, j in _unexplained(problem, X, errors):
        yield (
            f"values: point {rows[i]} has {names[j]} = {shown[i, j]}, "
            f"but its design gives {outputs[i, j]}"
        )

    excess = fresh - ROUNDING * np.abs(offsets)
    excess[:, :k] = 0
    last = slice(fresh.shape[1] - equalities, None)
    excess[:, last] = np.abs(fresh[:, last]) - ROUNDING * np.abs(offsets[last])
    for i, j in _unexplained(problem, X, excess):
        yield f"limits: point {rows[i]} has {names[j]} = {outputs[i, j]}, for {offsets[j]}"


def _estimates(problem: Problem, front: Front) -> Iterator[str]:
    """A call may fail by chance, or skip its outputs at a limit that it breaks by chance."""
    assert front.standard_errors is not None
    rows, k = _sample(len(front), MOST_COLUMNS), problem.n_obj
    draws: list[list[Array]] = [[] for _ in rows]
    for own, x in zip(draws, front.X[rows], strict=True):
        for _ in range(CALLS):
            with suppress(Exception):
                own.append(np.asarray(problem.evaluate(x[None].copy()), dtype=float)[0])
    for i in (i for i, own in zip(rows, draws, strict=True) if not own):
        yield f"values: every call at point {i} fails"
    tables = [np.ma.masked_invalid(own) for own in draws]
    counts = [table.count(axis=0) for table in tables]
    means = np.ma.vstack([table.mean(axis=0) for table in tables])
    variances = np.ma.vstack([table.var(axis=0) for table in tables])
    doubts = np.maximum(variances, variances.mean(axis=0)) / np.maximum(np.array(counts) - 1, 1)
    F, slack = front.F[rows] * problem.signs, 1e-9 * np.abs(means).max(axis=0)
    allowed = UNLIKELY * np.sqrt(doubts[:, :k] + front.standard_errors[rows] ** 2) + slack[:k]
    for i, j in np.argwhere((np.abs(F - means[:, :k]) > allowed).filled(False)):
        yield (
            f"values: point {rows[i]} has {problem.objective_names[j]} = {front.F[rows[i], j]}, "
            f"but its calls average {means[i, j] * problem.signs[j]}"
        )
    for i, j in np.argwhere((means > UNLIKELY * np.sqrt(doubts) + slack).filled(False)[:, k:]):
        yield f"limits: the calls at point {rows[i]} break constraint {j + 1} by {means[i, k + j]}"


def _constraints(problem: Problem, front: Front, count: int) -> tuple[Sequence[Column], int]:
    """The columns of `count` constraints, and how many of the last are equalities."""
    if count == problem.n_ieq_constr + problem.n_eq_constr:
        return problem.constraint_columns, problem.n_eq_constr
    # Outside a run a FunctionProblem counts its functions, but the front has named each entry.
    equalities = problem.n_eq_constr if problem.n_ieq_constr else count
    with suppress(InputError):
        while equalities < count:
            front[f"equality {equalities + 1}"]
            equalities += 1
    names = [f"inequality {j + 1}" for j in range(count - equalities)]
    names += [f"equality {j + 1}" for j in range(equalities)]
    return [Column(name, 1.0) for name in names], equalities


def _region_and_caps(
    problem: Problem, front: Front, ranges: Array, evaluate: bool
) -> Iterator[str]:
    F, names = front.F * problem.signs, problem.objective_names
    floors, caps = _region(problem, front)
    own_caps = front.members.caps * problem.signs
    for kind, sides, sign in ("region", floors, -1), ("region", caps, 1), ("caps", own_caps, 1):
        sides = np.broadcast_to(sides, F.shape)
        slack = PRECISION * (np.abs(sides) + 10 * ranges)
        excess = np.where(np.isfinite(sides), sign * (F - sides) - slack, 0)
        if evaluate:
            faults = list(_unexplained(problem, front.X, excess))
        else:
            faults = [(i, j) for i, j in np.argwhere(excess > CLEAR * ranges)]
        for i, j in faults:
            side = sides[i, j] * problem.signs[j]
            yield f"{kind}: point {i} has {names[j]} = {front.F[i, j]}, beyond {side}"


def _region(problem: Problem, front: Front) -> tuple[Array, Array]:
    """The floors and the caps of the minimized objectives."""
    sides = np.tile([-np.inf, np.inf], (problem.n_obj, 1))
    for name, (low, high) in front.within.items():
        j = problem.objective_names.index(name)
        sides[j] = -np.inf if low is None else low, np.inf if high is None else high
    floors, caps = np.sort(sides * problem.signs[:, None]).T
    return floors, caps


def _refutations(problem: Problem, front: Front, attempts: Array, ranges: Array) -> Iterator[str]:
    """What the run's own feasible attempts show to be false."""
    F, members, signs = front.F * problem.signs, front.members, problem.signs
    floors, caps = _region(problem, front)
    margin = CLEAR * ranges + 1e-10 * np.abs(F).min(axis=0)
    inside = attempts[(attempts <= caps).all(axis=1)]
    sizes = np.maximum(np.abs(attempts).max(axis=0) + ranges, problem.value_sizes)
    loose = members.gap > CLEAR * (members.weights @ sizes)
    for i in np.flatnonzero(loose & (members.status == "optimal")):
        yield f"claims: point {i} is optimal with a gap of {members.gap[i]}"
    for i in _sample(len(F)):
        better = (attempts <= F[i]).all(axis=1) & (attempts < F[i] - margin).any(axis=1)
        for f in attempts[better]:
            yield f"dominance: point {i}, {front.F[i]}, is dominated by the attempt {f * signs}"
        # Several weights may be those of a maximum, whose reference point the front does not tell.
        if np.count_nonzero(weights := members.weights[i]) == 1:
            j = weights.argmax()
            rivals = inside[(inside <= members.caps[i] * signs).all(axis=1)]
            for f in rivals[rivals[:, j] < F[i, j] - members.gap[i] / weights[j] - margin[j]]:
                yield f"claims: the attempt {f * signs} beats point {i} by more than its gap"

    if np.isfinite(floors).any():  # an attempt above a floor may be dominated from below it
        return
    if front.complete:
        for f in inside[_sample(len(inside))]:
            if not (f + margin >= F).all(axis=1).any():
                yield f"claims: the front is complete, but lacks the attempt {f * signs}"
    if front.error_bound is not None and front.ranges is not None:
        reach = F.min(axis=0) - front.error_bound * front.ranges - margin
        beyond = (inside < reach).any(axis=1)
        if problem.has_integers:  # no mix of points may be the match
            shifted = F - front.error_bound * front.ranges - margin
            for i in _sample(len(inside)):
                beyond[i] = not (shifted <= inside[i]).all(axis=1).any()
        for f in inside[beyond]:
            yield f"claims: the attempt {f * signs} lies beyond the error bound"


def _unexplained(problem: Problem, X: Array, excess: Array) -> Iterator[tuple[int, int]]:
    """The designs and columns whose excess is more than the imprecision of x explains."""
    broken = np.flatnonzero((excess > 0).any(axis=1))
    for i in broken[_sample(len(broken))]:
        left = excess[i].copy()
        for share in _tolerance(problem, X[i].copy()):
            if not ((left := left - share[: len(left)]) > 0).any():
                break
        else:
            yield int(i), int((left > 0).argmax())


def _tolerance(problem: Problem, x: Array) -> Iterator[Array]:
    """Each column's tolerance at x, as terms of a sum, so that a caller can stop at enough."""
    if (declared := problem.tolerances(x)) is not None:
        yield 2 * np.asarray(declared)
        return
    values = np.asarray(problem.evaluate(x[None].copy()), dtype=float)[0]
    widths = problem.upper - problem.lower
    scales = widths if np.isfinite(widths).all() else problem.variable_scales
    sizes = np.minimum(np.abs(x), np.maximum(scales, np.abs(x - problem.start)))  # no offset
    steps = PRECISION * (sizes + 1e-5 * scales) + 16 * np.spacing(np.abs(x))

    def moved(j: int, step: float) -> Array:
        probe = x.copy()
        probe[j] += step
        if problem.lower[j] <= probe[j] <= problem.upper[j]:
            with suppress(Exception):
                return np.asarray(problem.evaluate(probe[None])[0], dtype=float)
        return np.full(len(values), np.nan)

    for j in np.flatnonzero(~problem.integers & (widths > 0)).tolist():
        changes = []
        for step in steps[j], -steps[j]:  # a jump lies in only one of two steps in a row
            near, far = moved(j, step), moved(j, 2 * step)
            changes.append(np.minimum(np.abs(near - values), np.abs(far - near)))
        yield np.nan_to_num(np.fmax(*changes), posinf=0)
    # A whole number is exact, but a sum of its multiples is not: 3 × 0.1 − 0.3 is above 0. A step
    # of one shows a term's size. The least is taken, as a neighbour may have a penalty.
    whole = np.flatnonzero(problem.integers).tolist()
    terms = [np.abs(moved(j, step) - values) for j in whole for step in (1, -1)]
    least = np.min([np.where(term > 0, term, np.inf) for term in [*terms, 0 * values]], axis=0)
    yield np.where(least < np.inf, ROUNDING * least, 0)


def _sample(count: int, most: int = MOST_ROWS) -> NDArray[np.intp]:
    """Evenly spaced indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
