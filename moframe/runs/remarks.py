"""What the user is told about a front that holds less than was asked for."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from moframe.evaluation.binding import current
from moframe.evaluation.budget import Budget, Ending, Exhausted
from moframe.evaluation.outcomes import place_of
from moframe.fronts.front import Front
from moframe.fronts.point import Points
from moframe.problems.base import Problem
from moframe.problems.region import Region
from moframe.problems.tolerances import breaks_inequality, violations
from moframe.runs.estimates import MARGIN
from moframe.runs.regimes import STOPPED, Selection
from moframe.runs.run import Run
from moframe.solvers.base import Status
from moframe.solvers.population import Population
from moframe.support.indexed import by_family
from moframe.support.inputs import Array
from moframe.support.output import listed, readable

NO_POINT_YET = "The run was stopped before it had a point to show."
MOST_NAMED = 12  # of the constraints in a conflict


def on_attempts(run: Run, points: Points, selection: Selection, solver: str) -> None:
    """Those that failed, and a region in which none has ended."""
    region = run.plan.region
    if not region and points.all_proved:
        return
    # A region beside the front makes every subproblem infeasible, which is no failure of a solver.
    missed = bool(region and (points.status == Status.INFEASIBLE).all() and not _undefined(run))
    routine = points.message == STOPPED
    if run.problem.n_obj > 2 and run.plan.parameters is None and points.feasible.any():
        # Such a front does not fill its box, so some of the caps that we place lie beside it.
        routine |= (points.status == Status.INFEASIBLE) & (points.caps < np.inf).any(axis=1)
    unsolved = np.flatnonzero(~points.solved & ~routine)
    if len(unsolved) and not missed:
        tally = Counter(points.status[unsolved].tolist())
        statuses = ", ".join(f"{number} {status}" for status, number in tally.items())
        cause = next((f": {message}" for message in points.message[unsolved] if message), "")
        run.warn(
            f"{solver} did not solve {len(unsolved)} of {len(points)} subproblems "
            f"({statuses}){cause}.{_on_conflict(run, points)}"
        )
    if region and len(points) and not len(selection.members) and (missed or len(selection.outside)):
        beside = run.regime.beside_region(points, selection)
        run.warn(_on_empty_region(run.problem, region, beside) + _on_conflict(run, points))


def on_front(run: Run, front: Front) -> None:
    if len(front.points) == 0:
        run.warn(NO_POINT_YET)
    elif front.ending is Ending.INTERRUPT and front.partial:
        run.warn("The run was interrupted, so its front is partial.")
    if (tol := run.plan.tol) and not front.partial and len(front) > 1:
        _on_missed_tol(run, front, tol)
    if run.plan.region and run.evaluator.starved:
        run.warn(
            f"The journal's {run.spent:,} evaluations have used up max_evaluations, so none was "
            "left for the region; give a larger one."
        )
    _on_comparisons(run)


def why_nothing(run: Run) -> tuple[str, Population | None]:
    """With the design that came nearest to the limits, if they are the reason."""
    if miss := _nearest_miss(run):
        surely = f" with {MARGIN:g} standard errors added" if run.noisy else ""
        return f"none of {run.spent:,} evaluations was feasible{surely}; {miss[0]}", miss[1]
    if name := _undefined(run):
        return f"{name} was unset, NaN or infinite in all {run.spent:,} evaluations", None
    wanted = "on the front within the region" if run.plan.region else "feasible"
    return f"none of {run.spent:,} evaluations was {wanted}", None


def _nearest_miss(run: Run) -> tuple[str, Population] | None:
    """The design whose worst breach is least, as a share of that limit's usual breach."""
    problem, (X, values) = run.problem, run.regime.judged_designs()
    excess, allowed = violations(problem, values), problem.are_designs(X)
    broken = np.isfinite(excess) & (excess > 0)
    if problem.algebraic or (allowed & (excess == 0).all(axis=1)).any():
        return None
    if not len(rows := np.flatnonzero(allowed & broken.any(axis=1))):
        return None
    usual = [np.median(e[b]) if b.any() else 1 for e, b in zip(excess.T, broken.T, strict=True)]
    worst = np.where(broken, excess / usual, 0).max(axis=1)
    skipped = (~np.isfinite(excess)).sum(axis=1)
    i = rows[np.lexsort((worst[rows], skipped[rows]))[0]]
    breaches = []
    for j in np.flatnonzero(broken[i]).tolist():
        name, sign, limit = problem.constraint_columns[j]
        side = "" if j >= problem.n_ieq_constr else "at most " if sign > 0 else "at least "
        value = limit + sign * values[i, problem.n_obj + j]
        never = "" if (excess[rows, j] == 0).any() else ", which none has met"
        breaches.append(f"{name} = {value:.7g} for {side}{limit:.7g}{never}")
    words = f"the nearest has {listed(breaches)}, at {place_of(problem, X[i])}"
    return words, Population(X[[i]], values[[i]])


def _undefined(run: Run) -> str | None:
    """The name of an objective or a constraint that has never had a value."""
    values = run.history()[0].values
    defined = np.isfinite(values[~breaks_inequality(run.problem, values)])  # those may skip it
    if len(defined) == 0 or defined.any(axis=0).all():
        return None
    return run.problem.value_names[defined.any(axis=0).argmin()]


def _on_conflict(run: Run, points: Points) -> str:
    if points.feasible.any() or not (points.status == Status.INFEASIBLE).any():
        return ""
    names: Sequence[str] = ()
    time_left = Budget()  # the run's own is closed by now
    time_left.start(run.evaluator.budget.seconds_left)
    with current(time_left), suppress(Exhausted):
        names = run.evaluator.problem.conflict()
    if len(names) > MOST_NAMED:  # the cause is seldom one entry among hundreds, so those go last
        families = sorted(by_family(names).items(), key=lambda family: len(family[1]))
        names = [
            names[places[0]] if len(places) == 1 else f"{family} ({len(places):,} entries)"
            for family, places in families
        ]
    return f" The conflict lies in {listed(names, MOST_NAMED)}." if names else ""


def _on_empty_region(problem: Problem, region: Region, beside: Array) -> str:
    from moocore import filter_dominated

    words = "No point of the front was found within the region"
    if len(beside) == 0:
        return f"{words}: no design in it was found to be feasible."
    if region.holds(beside).any():
        return f"{words}: every design in it is dominated by one outside."
    F = filter_dominated(beside) * problem.signs
    extents = (
        f"{name} from {readable(low, 4)} to {readable(high, 4)}"
        for name, low, high in zip(problem.objective_names, F.min(0), F.max(0), strict=True)
    )
    return f"{words}; those beside it have {listed(extents)}."


def _on_missed_tol(run: Run, front: Front, tol: float) -> None:
    problem = run.problem
    if front.error_bound is None:
        bounded = np.isfinite(problem.upper - problem.lower).all()
        cure = "a solver that uses gradients" if bounded else "finite bounds on the variables"
        advice = f"; {cure} would help" if problem.convex else ""
        run.warn(f"No error bound could be proved{advice}.")
    elif front.error_bound > tol:
        run.warn(
            f"The error bound is {front.error_bound:.1e}, above tol, with {len(front)} points."
        )


def _on_comparisons(run: Run) -> None:
    """In an array of floats, True and False can no longer be told from numbers."""
    problem = run.problem
    if problem.n_ieq_constr and not (problem.convex or problem.algebraic or problem.integers.all()):
        G = run.history()[0].values[:, problem.n_obj :][:, : problem.n_ieq_constr]
        binary = ((G == 0) | (G == 1) | np.isnan(G)).all(axis=0)
        for j in np.flatnonzero(binary & (G == 0).any(axis=0) & (G == 1).any(axis=0)):
            run.warn(
                f"Inequality {j + 1} is only ever 0 or 1, and was taken to hold at 0; if it is "
                "a comparison, write x[0] - 0.5 for x[0] <= 0.5."
            )
