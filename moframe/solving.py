"""`solve`: the one way from a problem to its front.

solve → a strategy asks → the evaluator or a solver answers → the checker → the record → Front
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from math import inf

from moframe.errors import InputError, MoframeWarning, unknown_name
from moframe.evaluation.binding import bind, current
from moframe.evaluation.budget import Budget, Exhausted
from moframe.evaluation.evaluator import Evaluator
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.problems.from_pymoo import as_problem
from moframe.registry.catalogue import installed
from moframe.registry.lookup import get_scalarization
from moframe.runs.choice import choose_solver
from moframe.runs.plan import PLACEMENTS, Plan, example_of
from moframe.runs.progress import Progress
from moframe.runs.run import Run
from moframe.scalarizations.base import Scalarization
from moframe.solvers.base import Solver
from moframe.solvers.population import PopulationSolver
from moframe.strategies.base import Strategy
from moframe.strategies.choice import choose_strategy
from moframe.strategies.record import Record
from moframe.support.inputs import require_count, require_positive
from moframe.support.limits import MOST_CELLS, MOST_POINTS, require_at_most
from moframe.support.signals import terminate_as_interrupt

USUAL_POINTS, MOST_POINTS_FOR_TOL = 50, 1000


def solve(
    problem: object,
    solver: object = "auto",
    scalarization: str | Scalarization = "auto",
    placement: str = "adaptive",
    points: int | None = None,
    *,
    strategy: str | Strategy = "auto",
    tol: float | None = None,
    max_evaluations: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Front:
    """The Pareto front of a moframe or pymoo problem: at most `points` points, by default 50.

    `tol` adds points until `front.error_bound` is that small. A scalarization that carries its own
    parameters is solved as given. `max_evaluations`, `time_limit` (in seconds), Ctrl-C and SIGTERM
    return the front so far, and an error that ends the run has it as `error.front`.
    `progress(done, total)` is called along the way.
    """
    require_count(seed, "seed", least=0)
    if max_evaluations is not None:
        require_count(max_evaluations, "max_evaluations")
    if time_limit is not None:
        require_positive(time_limit, "time_limit")
    budget = Budget(max_evaluations or inf)
    meter = Progress(progress, budget) if progress else None
    evaluator = Evaluator(as_problem(problem), budget, meter.on_evaluation if meter else None)
    plan = _plan(
        bind(evaluator, seed), scalarization, placement, points, tol, max_evaluations, seed
    )
    try:
        named = choose_solver(solver, plan.example, plan.free_hand)
        if named and isinstance(named.solver, Solver):
            plan = replace(plan, solver=named.solver)
        elif named and isinstance(named.solver, PopulationSolver):
            plan = replace(plan, named_population_solver=named.solver)
        strategy_name, chosen = choose_strategy(strategy, plan)
    except Exhausted as stop:  # a problem may evaluate to find its box
        if stop.budget is not budget:
            raise
        raise evaluator.error or InputError("max_evaluations is too small to begin.") from None

    open_ended = chosen.open_ended(plan)
    if meter:
        total = plan.points if plan.parameters is None else len(plan.parameters)
        meter.expect(total, (max_evaluations or plan.usual_budget) * open_ended)
    run = Run(plan, evaluator)
    record = Record(run)
    budget.start(time_limit or inf)
    ending = _drive(chosen, run, record, meter)

    # A search has no end of its own, so it is whole if it has had the usual budget.
    spent_as_meant = open_ended and isinstance(ending, Exhausted) and budget.seconds_left > 0
    short = open_ended and budget.limit < plan.usual_budget
    error = evaluator.bug() or (
        None if isinstance(ending, Exhausted | KeyboardInterrupt) else ending
    )
    cut_short = ending is not None and not spent_as_meant
    name = strategy_name
    if run.solvers_used:
        used = run.solvers_used[0]
        name = named.name if named and named.solver is used else installed().name_of(type(used))
    if error is not None:
        with suppress(Exception, Exhausted):  # nothing may hide the error itself
            _attach(error, record.front(name, stopped=True, cut_short=True, partial=True))
        raise error
    front = record.front(
        name, stopped=ending is not None, cut_short=cut_short, partial=short or cut_short
    )
    try:
        for remark in [*evaluator.warnings(), *run.remarks]:
            warnings.warn(remark, MoframeWarning, stacklevel=2)
    except MoframeWarning as warning:  # the user has made warnings errors
        _attach(warning, front)
        raise
    return front


def _drive(
    strategy: Strategy, run: Run, record: Record, meter: Progress | None
) -> BaseException | None:
    """Record what the strategy yields. Returns what has stopped it, if anything has."""
    budget = run.evaluator.budget
    try:
        with terminate_as_interrupt(), current(budget):
            for finding in strategy.search(run) or ():
                count = record.add(finding)
                if meter:
                    meter.on_points(count)
    except BaseException as ending:
        if isinstance(ending, Exhausted) and ending.budget is not budget:
            raise  # that of an outer run, whose function has called `solve`
        budget.closed = True  # threads that a solver has left behind must not go on evaluating
        return ending
    return None


def _attach(error: BaseException, front: Front) -> None:
    vars(error)["front"] = front
    if len(front):
        error.add_note(f"The front so far, {front!r}, is this error's attribute `front`.")


def _plan(
    problem: Problem, scalarization: object, placement: str, points: int | None, tol: float | None,
    max_evaluations: int | None, seed: int,
) -> Plan:  # fmt: skip
    free_hand = scalarization == "auto" and placement == "adaptive" and tol is None
    if placement not in PLACEMENTS:
        raise InputError(unknown_name("placement", str(placement), PLACEMENTS))
    if points is None:
        points = max(USUAL_POINTS if tol is None else MOST_POINTS_FOR_TOL, problem.n_obj)
    require_count(points, "points", least=problem.n_obj)
    if isinstance(scalarization, str):
        automatic = "weighting" if problem.convex else "chebyshev"
        scalarization = get_scalarization(automatic if scalarization == "auto" else scalarization)
    if not isinstance(scalarization, Scalarization):
        raise InputError(f"scalarization must be a name or a Scalarization, not {scalarization!r}.")
    given = scalarization.given(problem)
    count = points if given is None else len(given)
    require_at_most(count, MOST_POINTS, "The number of points")
    require_at_most(count * problem.n_var, MOST_CELLS, "Points times variables")
    if tol is not None:
        _require_provable(problem, placement, tol, given is not None)
    example = example_of(scalarization, problem, given)
    return Plan(
        problem, scalarization, example, free_hand, given, placement, int(points), tol,
        max_evaluations, seed,
    )  # fmt: skip


def _require_provable(problem: Problem, placement: str, tol: float, given: bool) -> None:
    require_positive(tol, "tol")
    if not problem.convex or problem.n_obj > 3 or placement != "adaptive":
        raise InputError(
            "tol needs a convex problem of two or three objectives, placed adaptively."
        )
    if not (problem.has_lower_bounds or problem.proves_by_cuts):
        raise InputError("tol needs a proof, so give gradients and inequality_gradients.")
    if given:
        raise InputError("tol places its own points, so it cannot go with given weights or bounds.")
