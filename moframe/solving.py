"""`solve`: the one way from a problem to its front.

solve → a strategy asks → the evaluator or a solver answers → the checker → the record → Front
"""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from math import inf
from os import PathLike
from typing import Literal, TypeAlias

from moframe.errors import InputError, MoframeWarning
from moframe.evaluation.binding import bind, current
from moframe.evaluation.budget import Budget, Exhausted
from moframe.evaluation.costly import CostlyEvaluator, Resized
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.facilities import Facilities
from moframe.evaluation.restriction import restricted
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.problems.named_outputs import lengths_unknown
from moframe.registry.lookup import as_problem
from moframe.runs.plan import make_plan
from moframe.runs.progress import Progress
from moframe.runs.request import Request
from moframe.runs.run import Run
from moframe.scalarizations.base import Scalarization
from moframe.strategies.base import Strategy
from moframe.strategies.choice import choose_strategy
from moframe.strategies.record import Record
from moframe.support.clock import clock
from moframe.support.inputs import require_count
from moframe.support.signals import terminate_as_interrupt

Observer: TypeAlias = Callable[[Run, Strategy], None]
"""It is shown a run and its strategy just before they start."""


def solve(
    problem: object,
    solver: object = "auto",
    scalarization: str | Scalarization = "auto",
    placement: str = "adaptive",
    points: int | Literal["all"] | None = None,
    *,
    strategy: str | Strategy = "auto",
    tol: float | None = None,
    max_evaluations: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    batch: int | None = None,
    journal: str | PathLike[str] | None = None,
    known: object = None,
    within: Mapping[str, tuple[float | None, float | None]] | None = None,
) -> Front:
    """Find the Pareto front of a problem.

    Args:
        problem: A moframe or pymoo problem, or a Pyomo model.
        solver: "auto", a name from `moframe plugins`, a solver object, or a pymoo algorithm.
        scalarization: "auto", a name, or an object. One that carries its own weights or bounds,
            such as `Weighting([[1, 0.1], [1, 10]])`, is solved as given.
        placement: "adaptive" fills the largest gaps, and "uniform" is an even grid of parameters.
        points: The most points of the front, by default 50. "all" asks for every non-dominated
            point of an integer problem, or every corner of a linear or quadratic model.
        strategy: "auto", a name, or a `Strategy`.
        tol: Add points until `front.error_bound` is this small.
        max_evaluations: The most evaluations of the problem.
        time_limit: The most seconds.
        seed: For the random parts of a search.
        progress: A function `(done, total)` that is called along the way.
        jobs: Evaluate in this many processes. For an algebraic model, solve in this many threads.
        scheduler: Evaluate on the Dask cluster at this address.
        timeout: The most seconds for one evaluation.
        batch: How many designs a search proposes at a time, by default `jobs`.
        journal: A file that keeps every evaluation, and from which a later call goes on.
        known: A table of earlier designs, with their outputs or without.
        within: `(low, high)` by an objective's name, as in `{"cost": (None, 100)}`. All points
            then go to the part of the front that lies in this region.

    Returns:
        The front. If a budget, Ctrl-C or SIGTERM stops the run, it is the front so far. An error
        that ends the run has that as `error.front`.
    """
    request = Request(
        solver, scalarization, placement, points, strategy, tol, max_evaluations, time_limit, seed,
        progress, jobs, scheduler, timeout, batch, journal, known, within,
    )  # fmt: skip
    return carry_out(as_problem(problem), request)


def carry_out(problem: Problem, request: Request, observer: Observer | None = None) -> Front:
    """Run the request with the plainest evaluator that serves it."""
    seconds, jobs = request.time_limit or inf, request.jobs
    if problem.algebraic:
        if names := request.costly_options:
            raise InputError(f"{names[0]} is for costly functions, and not for an algebraic model.")
        require_count(cores := 1 if jobs is None else jobs, "jobs")
        return _solve(problem, Evaluator, request, seconds, observer, cores)
    if jobs is None and not request.costly_options and not lengths_unknown(problem):
        return _solve(problem, Evaluator, request, seconds, observer)

    facilities = Facilities(
        problem, jobs, request.scheduler, request.timeout, request.journal, request.known
    )
    with closing(facilities):
        costly, deadline = partial(CostlyEvaluator, facilities=facilities), clock() + seconds
        try:
            return _solve(problem, costly, request, seconds, observer)
        except Resized as resized:
            problem = resized.problem
        return _solve(problem, costly, request, deadline - clock(), observer)


def _solve(
    problem: Problem, make_evaluator: Callable[..., Evaluator], request: Request, seconds: float,
    observer: Observer | None, cores: int = 1,
) -> Front:  # fmt: skip
    max_evaluations = request.max_evaluations
    budget = Budget(max_evaluations or inf, cores)
    meter = Progress(request.progress) if request.progress else None
    evaluator = make_evaluator(problem, budget, meter.on_evaluation if meter else None)
    try:
        plan = make_plan(bind(evaluator, request.seed), request)
        if plan.region and plan.region_is_constraints:
            evaluator, bound = restricted(evaluator, plan.problem, plan.region)
            plan = replace(make_plan(bound, replace(request, within=None)), region=plan.region)
        strategy_name, chosen = choose_strategy(request.strategy, plan)
    except Exhausted as stop:  # a problem may evaluate to find its box
        if stop.budget is not budget:
            raise
        raise evaluator.error or InputError("max_evaluations is too small to begin.") from None

    open_ended = chosen.open_ended(plan)
    if meter:
        total = plan.points if plan.parameters is None else len(plan.parameters)
        meter.expect(
            evaluator, total, (max_evaluations or plan.usual_budget) * open_ended, plan.all_points
        )
    run = Run(plan, evaluator)
    record = Record(run)
    if observer:
        observer(run, chosen)
    budget.start(seconds)
    ending = _drive(chosen, run, record, meter)
    evaluator.finish()

    # A search has no end of its own, so it is whole if it has had the usual budget.
    spent_as_meant = open_ended and isinstance(ending, Exhausted) and budget.seconds_left > 0
    short = open_ended and budget.limit < plan.usual_budget
    error = evaluator.bug() or (
        None if isinstance(ending, Exhausted | KeyboardInterrupt) else ending
    )
    cut_short = ending is not None and not spent_as_meant
    # Where the strategy leads, and the solver is only one that we have picked to help it.
    leads = request.solver == "auto" and plan.solver is not None and not chosen.needs_solver
    name = strategy_name if leads else run.solver_name or strategy_name
    if error is not None:
        with suppress(Exception, Exhausted):  # nothing may hide the error itself
            _attach(error, record.front(name, stopped=True, cut_short=True, partial=True))
        raise error
    if plan.region and evaluator.spent_on_earlier_work:
        run.warn(
            f"The journal's {budget.spent:,} evaluations have used up max_evaluations, so none was "
            "left for the region; give a larger one."
        )
    front = record.front(
        name, stopped=ending is not None, cut_short=cut_short, partial=short or cut_short
    )
    try:
        for remark in [*evaluator.warnings(), *run.remarks]:
            warnings.warn(remark, MoframeWarning, stacklevel=3)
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
            run.evaluator.begin()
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
