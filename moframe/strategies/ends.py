"""The lexicographic end points, or anchor points: each minimizes one objective, then the others.

Their ranges set every later tolerance. But the first solves have only the descent from the start to
judge their accuracy by. So a front that is far smaller than that descent is solved again on its own
scale, and if it keeps shrinking, the objectives agree and it is a single point.
"""

import numpy as np

from moframe.fronts.indicators import spans
from moframe.fronts.point import Point
from moframe.problems.probing import least_steps, magnitudes
from moframe.problems.resolution import known_noise
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import TRADE_OFF
from moframe.runs.archive import STRETCH, near_pole
from moframe.runs.record import Ends
from moframe.runs.run import Run
from moframe.strategies.ties import ranges_between, without_ties
from moframe.support.inputs import EPSILON, Array

SMALL = 1e-3  # of the scale at which the ends were solved: a range below it may be their error
MOST_ROUNDS = 5
MOST_CUT_OFF = 0.1  # of an objective's range: a part that gains more is no tail of a pole


def whole_ends(run: Run) -> Ends:
    """Those of the whole front, under any caps that are imposed on the run."""
    problem, solver = run.problem, run.plan.solver
    if run.plan.solves_globally:
        return _global_ends(run)
    if practical := _practical_ends(run):
        return practical
    ends = _minimize_each(run, [None] * problem.n_obj, None)
    if not all(end.feasible for end in ends):
        return Ends(tuple(ends))
    if all(map(run.is_known_end, ends)) or (solver is not None and solver.exact):
        return _accurate(run, ends)

    if not problem.convex and (short := _short_of_penalties(run)):
        return short
    ideal = _objectives(ends).min(axis=0)
    scale = np.abs(problem.start_values[: problem.n_obj] - ideal)
    if problem.convex and not np.isfinite(scale).all():  # the start is outside a domain
        middle = run.evaluate(np.mean([end.x for end in ends], axis=0)[None])
        scale = np.abs(middle.values[0, : problem.n_obj] - ideal)
    scale = np.nan_to_num(scale, posinf=0)
    if problem.n_obj > 2:
        return _refine_many(run, ends, scale)
    pole = None
    for i in (0, 1):
        if cut_off := _short_of_pole(run, ends, i, scale):
            ends[i], pole = cut_off, 1 - i
    return _refine_pair(run, ends, scale, pole)


def _practical_ends(run: Run) -> Ends | None:
    """Those of two objectives, if the problem ends its front short of a minimum."""

    def solve(weights: Array) -> Point:
        return run.solve(Subproblem.weighted(run.problem, weights))

    if run.problem.n_obj != 2:
        return None
    for i in (0, 1):
        if short := run.problem.practical_end(i, solve):
            end, remark = short
            run.warn(remark)
            run.regime.proofs.add_least_value(i, end.f[i])  # the error bound is that of this front
            other = solve(np.eye(2)[1 - i])
            other = without_ties(run, other, spans(np.array([end.f, other.f])), at_end=True)
            return _accurate(run, [other, end] if i else [end, other])
    return None


def _accurate(run: Run, ends: list[Point], rounding: float = 1e-13) -> Ends:
    """From ends that have no error but rounding."""
    if not all(end.feasible for end in ends):
        return Ends(tuple(ends))
    ranges = ranges_between(run, ends)
    if not _agree(run, ends, rounding):
        return Ends(tuple(ends), ranges)
    # With more time, one that was cut short may yet part from the others.
    return Ends(tuple(ends)) if any(end.cut_short for end in ends) else _single(run, ends, ranges)


def _global_ends(run: Run) -> Ends:
    """A global solver needs no second opinion, and so each end takes two solves."""
    ends, n_obj = list[Point](), run.problem.n_obj
    for weights in np.eye(n_obj):
        end = run.solve(Subproblem.weighted(run.problem, weights))
        # One free objective needs no scale, so its tie is broken while the solver is still there.
        ends.append(without_ties(run, end) if n_obj == 2 else end)
        if not end.feasible:
            return Ends(tuple(ends))
    if n_obj > 2:
        sizes = ranges_between(run, ends)
        ends = [
            without_ties(run, end, sizes, favour=_turn(i, n_obj), at_end=True)
            for i, end in enumerate(ends)
        ]
    return _accurate(run, ends, 1e-13 if run.problem.objective_steps.all() else 1e-10)


def _refine_pair(run: Run, ends: list[Point], scale: Array, pole: int | None) -> Ends:
    for _ in range(MOST_ROUNDS):
        if _coincide(run, ends, scale):
            break
        if (_ranges(ends) > SMALL * scale).all():
            ends, scale = _break_ties(run, ends)
            if (_ranges(ends) > SMALL * scale).all() and not _coincide(run, ends, scale):
                return Ends(tuple(ends), _ranges(ends), pole)
            break
        scale = _ranges(ends)
        ends = _again(run, ends, scale)
    return _single(run, ends, np.maximum(scale, ranges_between(run, ends)))


def _refine_many(run: Run, ends: list[Point], scale: Array) -> Ends:
    """With three or more objectives some may have no range, and the ends only estimate the rest."""
    ranges = None
    for _ in range(MOST_ROUNDS):
        too_small = np.ptp(_objectives(ends), axis=0) < SMALL * scale
        sizes = np.where(too_small, scale, ranges_between(run, ends))
        ends = [
            without_ties(run, end, sizes if ranges is None else ranges, favour=_turn(i, len(ends)))
            for i, end in enumerate(ends)
        ]
        if _coincide(run, ends, scale):
            break
        F = _objectives(ends)
        if (np.ptp(F, axis=0) > SMALL * scale)[scale > 0].any():
            return Ends(tuple(ends), ranges_between(run, ends))
        scale = ranges = spans(F)
        ends = _again(run, ends, ranges)
    return _single(run, ends, np.maximum(scale, ranges_between(run, ends)))


def _turn(i: int, n_obj: int) -> Array:
    """End i favours the next objective, or ends that tie could all be the same corner."""
    return np.roll([0.0, 1.0] + [0.01] * (n_obj - 2), i)


def _minimize_each(run: Run, hints: list[Array | None], ranges: Array | None) -> list[Point]:
    return [
        run.solve(Subproblem.weighted(run.problem, weights, hint=hint, ranges=ranges))
        for weights, hint in zip(np.eye(len(hints)), hints, strict=True)
    ]


def _again(run: Run, ends: list[Point], ranges: Array) -> list[Point]:
    """The better of each end and a new solve for it on a finer scale."""
    hints = [end.x if run.problem.convex else None for end in ends]
    pairs = zip(ends, _minimize_each(run, hints, ranges), strict=True)
    return [
        run.checker.amend(new, cost_of=old)
        if new.status.solved and new.f[i] <= old.f[i]
        else run.checker.amend(old, cost_of=new)
        for i, (old, new) in enumerate(pairs)
    ]


def _short_of_pole(run: Run, ends: list[Point], i: int, scale: Array) -> Point | None:
    """Where to end the front instead, if the other objective has a pole at end i, as 1/x at 0.

    By such a front's ranges all the rest of it would be one point. So it is cut off where it gains
    under TRADE_OFF of what it loses.
    """
    j, ranges = 1 - i, _ranges(ends)
    if not (scale.all() and ranges[j] > STRETCH * scale[j]):
        return None
    # The start may be at the other end, and then says nothing of the objective's usual size.
    halfway = run.evaluate((ends[0].x + ends[1].x)[None] / 2).values[0, j]
    scale = np.where(np.arange(2) == j, np.fmax(scale, halfway - ends[j].f[j]), scale)
    stretch = ranges[j] / scale[j]
    if not (near_pole(run.problem, ends[i].x, stretch) or _at_domains_edge(run, ends, i, stretch)):
        return None
    weights = np.where(np.arange(2) == i, 1, TRADE_OFF) / scale
    answer = run.solve(Subproblem.weighted(run.problem, weights))
    if not (answer.feasible and answer.f[i] - ends[i].f[i] < MOST_CUT_OFF * ranges[i]):
        return None
    return run.checker.amend(answer, cost_of=ends[i])


def _at_domains_edge(run: Run, ends: list[Point], i: int, stretch: float) -> bool:
    """Just beyond end i of a convex front, the other objective can only rise if it is defined."""
    problem, j = run.problem, 1 - i
    if not (problem.convex and stretch > STRETCH):
        return False
    beyond = np.clip(ends[i].x + (ends[i].x - ends[j].x) / STRETCH, problem.lower, problem.upper)
    with np.errstate(all="ignore"):
        value = problem._recall(beyond[None])[0, j]
    return not (ends[i].f[j] + ends[j].f[j]) / 2 < value < np.inf


def _short_of_penalties(run: Run) -> Ends | None:
    """The archive's ends, if some solve has run onto a penalty. None could find its edge."""
    (X, values), remarks = run.archive.without_penalties()
    if not remarks or len(X) < 2:
        return None
    run.warn(remarks[0])
    F = values[:, : run.problem.n_obj]
    scaled = (F - F.min(axis=0)) / spans(F)
    rows = (scaled + 1e-6 * scaled.sum(axis=1, keepdims=True)).argmin(axis=0)
    return Ends(tuple(run.check_design(X[i]) for i in rows), spans(F))


def _break_ties(run: Run, ends: list[Point]) -> tuple[list[Point], Array]:
    """The ends, and the scale at which their ties were broken.

    Unbroken ties can make the ranges far too wide to judge by. Then it is done again, more finely.
    """
    scale, tied = _ranges(ends), ends
    for _ in range(3):
        used = scale
        tied = [without_ties(run, ends[i], used, hint=tied[i].x, at_end=True) for i in range(2)]
        if (_ranges(tied) > SMALL * used).all() or _agree(run, tied, 1e-13, either_way=True):
            break
        scale = np.maximum(np.abs(_ranges(tied)), 1e-9 * used)
    return tied, used


def _single(run: Run, ends: list[Point], scale: Array) -> Ends:
    """The end that falls least short of the others."""
    F = _objectives(ends)
    best = int(((F - F.min(axis=0)) / (scale + 1e-300)).max(axis=1).argmin())
    point = ends[best]
    for other in ends[:best] + ends[best + 1 :]:
        point = run.checker.amend(point, cost_of=other)
    return Ends((point,))


def _coincide(run: Run, ends: list[Point], scale: Array) -> bool:
    """Whether the ends differ by no more than their errors."""
    problem, X = run.problem, np.array([end.x for end in ends])
    small = (np.ptp(_objectives(ends), axis=0) <= SMALL * scale).all()
    own = problem.tolerances(X[0])
    errors = 0.0 if own is None else own[: problem.n_obj]
    if _agree(run, ends, 1e-13 if small else 4 * EPSILON, errors):
        return True
    apart, floor = np.ptp(X, axis=0), 1e-24 * np.abs(X[0] - problem.start)
    if (apart <= least_steps(X[0]) / 100 + floor).all():
        return True
    near = (apart <= 1e-8 * magnitudes(problem, X[0]) + floor).all()
    return bool(near) and not _each_is_least(run, ends)


def _agree(
    run: Run,
    ends: list[Point],
    rounding: float,
    errors: Array | float = 0.0,
    either_way: bool = False,
) -> bool:
    """Whether one end is as good as all in every objective, but for rounding and these errors."""
    F, problem = _objectives(ends), run.problem
    noise = known_noise(problem, np.pad(F[0], (0, problem.n_values - problem.n_obj)))
    errors = errors + rounding * np.abs(F).sum(axis=0) + noise[: problem.n_obj]
    if len(ends) == 2:
        return bool(((np.abs(_ranges(ends)) if either_way else _ranges(ends)) <= errors).any())
    return bool((F - F.min(axis=0) <= errors).all(axis=1).any())


def _each_is_least(run: Run, ends: list[Point]) -> bool:
    """Whether each end is a minimum of its objective along the line to the others' centre.

    Close ends that are so are accurate, and a large offset in x is all that makes them seem close.
    """
    centre = np.mean([end.x for end in ends], axis=0)
    for i, end in enumerate(ends):
        X, values = run.evaluate(end.x + np.outer([-0.1, 0.1], centre - end.x))
        blocked = (end.x == X).all(axis=1) | (values[:, len(ends) :] > 0).any(axis=1)
        if blocked[1] or not (blocked | (values[:, i] > end.f[i])).all():
            return False
    return True


def _objectives(ends: list[Point]) -> Array:
    return np.array([end.f for end in ends])


def _ranges(ends: list[Point]) -> Array:
    """Of two ends. One is negative where an end is beaten in its own objective."""
    return np.array([ends[1].f[0] - ends[0].f[0], ends[0].f[1] - ends[1].f[1]])
