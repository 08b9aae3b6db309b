"""The lexicographic end points: each minimizes one objective, and then the others."""

from dataclasses import replace

import numpy as np

from moframe.fronts.dominance import TRADE_OFF
from moframe.fronts.indicators import spans
from moframe.fronts.point import Point
from moframe.problems.subproblem import Subproblem
from moframe.search.archive import POLE
from moframe.search.run import Run
from moframe.solvers.base import Status
from moframe.support.inputs import Array

TILT = 1e-5
"""The weight, relative to the ranges, that breaks ties for a solver that takes no caps."""


def find_ends(run: Run) -> list[Point]:
    """The ends in the order of their objectives, or one point if it is best in all.

    Sets `run.ranges` if there is a front between them, and leaves it None otherwise.
    """
    ends = _minimize_each(run, hints=[None] * run.problem.n_obj)
    run.ranges = None
    feasible = all(end.feasible for end in ends)
    if feasible and len(ends) > 2:
        # Each favours the next objective in turn, or ends that tie could all be the same corner.
        turns = [np.roll([0, 1] + [0.01] * (len(ends) - 2), i) for i in range(len(ends))]
        ends = [without_ties(run, end, favour) for end, favour in zip(ends, turns, strict=True)]
        F = np.array([end.f for end in ends])
        single = (np.ptp(F, axis=0) <= 1e-8 * np.abs(F).max(axis=0)).all() or all(
            _same_place(ends[0], end, run.problem.start) for end in ends
        )
        ends, run.ranges = (ends[:1], None) if single else (ends, spans(F))
    elif feasible:
        if not run.solver.exact and any(run.problem.end_point(i) is None for i in range(2)):
            ends = _refine(run, ends)
        elif (_ranges(ends) <= 1e-13 * np.abs(ends[0].f + ends[1].f)).any():
            ends = ends[1:] if _ranges(ends)[1] > 0 else ends[:1]
        run.ranges = _ranges(ends) if len(ends) == 2 else None
    run.on_points(len(ends))
    return ends


def without_ties(run: Run, point: Point, favour: Array | float = 1.0) -> Point:
    """Among the answers to a given subproblem, one that is also best in what it left free."""
    free = (point.weights == 0) & (point.caps - point.f > 1e-6 * np.abs(point.f))
    if run.solver.exact or run.is_known_end(point.x) or not (free.any() and point.status.solved):
        return point
    sizes = spans(point.f[None]) if run.ranges is None else run.ranges
    subproblem = Subproblem.weighted(
        run.problem, favour * free / sizes, caps=np.where(free, point.caps, point.f)
    )
    if run.solver.refusal(subproblem):
        return point
    subproblem.hint = None if run.starts else point.x
    (answer,) = run.solve([subproblem], report=False)
    if answer.feasible and (answer.f < point.f - 10 * TILT * sizes)[free].any():
        point = replace(point, x=answer.x, f=answer.f)
    return _with_cost_of(answer, point)


def _refine(run: Run, ends: list[Point]) -> list[Point]:
    """Make the minimizers accurate on the scale of the front, and then break their ties."""
    start = run.problem.start
    at_start = run.problem.start_values[:2]
    scale = np.nan_to_num(np.abs(at_start - [ends[0].f[0], ends[1].f[1]]), posinf=0)
    ends = [_short_of_pole(run, ends, i, scale) for i in range(2)]
    # So far the solver has had only the descent from the start to judge its accuracy by. A front
    # far smaller than that is solved again, and if it keeps shrinking it is a single point.
    for _ in range(3):
        if _coincide(ends, start):
            break
        run.ranges = _ranges(ends)
        if (run.ranges > 1e-3 * scale).all():
            ends, scale = _break_ties(run, ends)
            if (_ranges(ends) > 1e-3 * scale).all() and not _coincide(ends, start):
                return ends
            break
        scale = run.ranges
        again = _minimize_each(run, hints=[end.x for end in ends])
        ends = [_better(ends[i], again[i], i) for i in range(2)]
    # The ends nearly agree. The second is kept if it gains more than it loses.
    loses, gains = _ranges(ends) / np.maximum(scale, np.abs(_ranges(ends)) + 1e-300)
    kept, other = ends[::-1] if gains > loses else ends
    return [_with_cost_of(other, kept)]


def _short_of_pole(run: Run, ends: list[Point], i: int, scale: Array) -> Point:
    """The end of objective i, unless the other is infinite on the bound that it leans on."""
    problem, x = run.problem, ends[i].x
    if not (scale.all() and _ranges(ends)[1 - i] > POLE * scale[1 - i]):
        return ends[i]
    for bound in (problem.lower, problem.upper):
        x = np.where(np.abs(x - bound) < 1e-3 * problem.variable_scales, bound, x)
    with np.errstate(all="ignore"):
        if np.isfinite(problem.evaluate(x[None])).all():
            return ends[i]
    weights = np.where(np.arange(2) == i, 1, TRADE_OFF) / scale
    answer = run.solve([Subproblem.weighted(problem, weights)], report=False)[0]
    run.pole = 1 - i if answer.feasible else run.pole
    return _with_cost_of(ends[i], answer) if answer.feasible else ends[i]


def _minimize_each(run: Run, hints: list[Array | None]) -> list[Point]:
    subproblems = [Subproblem.weighted(run.problem, weights) for weights in np.eye(len(hints))]
    for subproblem, hint in zip(subproblems, hints, strict=True):
        subproblem.hint = hint if run.problem.convex else None
    return [run.solve([subproblem], report=False)[0] for subproblem in subproblems]


def _break_ties(run: Run, ends: list[Point]) -> tuple[list[Point], Array]:
    """The ends, and the scale at which their ties were broken.

    Unbroken ties can make the ranges far too wide to judge by. Then it is done again, more finely.
    """
    scale, tied = _ranges(ends), ends
    rounding = 1e-13 * np.abs(np.diag([end.f for end in ends]))
    for _ in range(3):
        run.ranges = used = scale
        tied = [_break_tie(run, ends[i], i, hint=tied[i].x) for i in range(2)]
        if (_ranges(tied) > 1e-3 * used).all() or (np.abs(_ranges(tied)) <= rounding).any():
            break
        scale = np.maximum(np.abs(_ranges(tied)), 1e-9 * used)
    return tied, used


def _break_tie(run: Run, end: Point, i: int, hint: Array) -> Point:
    """Minimize the other objective among the minimizers of objective i."""
    if not end.status.solved or run.problem.end_point(i) is not None:
        return end
    assert run.ranges is not None
    own = np.arange(2) == i
    capped = Subproblem.weighted(run.problem, 1.0 * ~own, caps=np.where(own, end.f, np.inf))
    tilted = Subproblem.weighted(run.problem, np.where(own, 1, TILT) / run.ranges)
    for subproblem in (capped, tilted):
        if run.solver.refusal(subproblem):
            continue
        subproblem.hint = hint
        if (answer := run.try_within(subproblem, run.meter.remaining / 20)) is None:
            return end  # a budget is better spent on the rest of the front
        # Both relaxations slide a little way along the front, which breaks no tie.
        change = (answer.f - end.f) / run.ranges
        if answer.feasible and change[i] <= TILT and change[1 - i] < -10 * TILT:
            end = replace(end, x=answer.x, f=answer.f)
        end = _with_cost_of(answer, end)
        if answer.status.solved:
            return end
    return replace(end, status=Status.LIMIT, message="the tie at this end was not broken")


def _ranges(ends: list[Point]) -> Array:
    return np.array([ends[1].f[0] - ends[0].f[0], ends[0].f[1] - ends[1].f[1]])


def _coincide(ends: list[Point], start: Array) -> bool:
    rounding = 1e-13 * np.abs(ends[0].f + ends[1].f)
    return bool((_ranges(ends) <= rounding).any() or _same_place(ends[0], ends[1], start))


def _same_place(first: Point, second: Point, start: Array) -> bool:
    precision = 1e-8 * np.abs(first.x) + 1e-24 * np.abs(first.x - start)
    return bool((np.abs(first.x - second.x) <= precision).all())


def _better(old: Point, new: Point, i: int) -> Point:
    improved = new.status.solved and new.f[i] <= old.f[i]
    return _with_cost_of(old, new) if improved else _with_cost_of(new, old)


def _with_cost_of(dropped: Point, kept: Point) -> Point:
    return replace(
        kept,
        iterations=kept.iterations + dropped.iterations,
        evaluations=kept.evaluations + dropped.evaluations,
    )
