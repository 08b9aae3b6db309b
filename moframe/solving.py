"""`solve`: the one way from a problem to its front.

solve → a plan, with its regime → a strategy asks → evaluator or solver → checker → record → Front
"""

import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from math import inf
from os import PathLike
from typing import Literal, TypeAlias

from moframe.errors import InputError, MoframeWarning
from moframe.evaluation.binding import current
from moframe.evaluation.budget import Budget, Ending, Exhausted
from moframe.evaluation.callers import Caller, InWorkers, Journalled
from moframe.evaluation.evaluation_journal import EvaluationJournal
from moframe.evaluation.evaluator import Evaluator
from moframe.evaluation.journal import Journal
from moframe.evaluation.known import Known, gathered, lines_of, sources_of
from moframe.evaluation.replay import free_calls, learn_lengths, paid_calls
from moframe.fronts.front import Front
from moframe.problems.base import Problem
from moframe.registry.catalogue import read_table
from moframe.registry.lookup import as_problem
from moframe.registry.ranking import Named
from moframe.runs.plan import Plan, Request, make_plan
from moframe.runs.progress import Progress
from moframe.runs.record import Record
from moframe.runs.run import Run
from moframe.runs.solve_journal import Solve, SolveLines
from moframe.scalarizations.base import Scalarization
from moframe.strategies.base import Strategy, choose_strategy
from moframe.support.signals import TERMINATED, sigterm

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
    gap: float | None = None,
    max_evaluations: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    batch: int | None = None,
    asynchronous: bool = False,
    journal: str | PathLike[str] | None = None,
    known: object = None,
    within: Mapping[str, tuple[float | None, float | None]] | None = None,
) -> Front:
    """Find the Pareto front of a problem.

    Args:
        problem: A moframe or pymoo problem, or a model of Pyomo, PuLP, linopy or gurobipy.
        solver: "auto", a name from `moframe plugins`, a solver object, or a pymoo algorithm.
        scalarization: "auto", a name, or an object. One that carries its own weights or bounds,
            such as `EpsilonConstraint({"gain": 30})`, is solved as given.
        placement: "adaptive" fills the largest gaps, and "uniform" is an even grid of parameters.
        points: The most points of the front, by default 50. "all" asks for every non-dominated
            point of an integer problem or of a search, or every corner of a linear or quadratic
            model.
        strategy: "auto", a name, or a `Strategy`.
        tol: Add points until `front.error_bound` is this small.
        gap: For an integer or nonlinear model, end each solve within this share of its bound.
        max_evaluations: The most evaluations of the problem.
        time_limit: The most seconds.
        seed: For the random parts of a search.
        progress: A function `(done, total)` that is called along the way.
        jobs: Evaluate in this many processes. For an algebraic model, solve in this many threads.
        scheduler: Evaluate on the Dask cluster at this address.
        timeout: The most seconds for one evaluation.
        batch: How many designs a search proposes at a time, by default `jobs`.
        asynchronous: Give each worker a new design as soon as it is free. The result then depends
            on the timing.
        journal: A file that keeps every evaluation, or each solve of an algebraic model, and from
            which a later call goes on.
        known: Earlier designs, with their outputs or without: a table, the path of one or of the
            journal from before a change, or a list of these.
        within: `(low, high)` by an objective's name, as in `{"cost": (None, 100)}`. All points
            then go to the part of the front that lies in this region.

    Returns:
        The front. If a budget or Ctrl-C stops the run, it is the front so far, and its `ending`
        says why. An error that ends the run has that as `error.front`, and so has the SystemExit
        that follows SIGTERM.
    """
    request = Request(
        solver=solver,
        scalarization=scalarization,
        placement=placement,
        points=points,
        strategy=strategy,
        tol=tol,
        gap=gap,
        max_evaluations=max_evaluations,
        time_limit=time_limit,
        seed=seed,
        progress=progress,
        jobs=jobs,
        scheduler=scheduler,
        timeout=timeout,
        batch=batch,
        asynchronous=asynchronous,
        journal=journal,
        known=known,
        within=within,
    )
    return carry_out(as_problem(problem), request)


def carry_out(problem: Problem, request: Request, observer: Observer | None = None) -> Front:
    with sigterm.ends_program(), ExitStack() as stack:
        try:
            problem.refresh()
            budget = Budget(request.max_evaluations or inf)
            budget.start(request.time_limit or inf)
            if problem.algebraic:
                evaluator, known = Evaluator(problem, budget), Known()
                journal = _prepare_solves(problem, request, budget, stack)
            else:
                evaluator, known = _prepare_calls(problem, request, budget, stack)
                journal = None
            plan, strategy = _planned(evaluator, request)
            run = Run(plan, journal)
        except KeyboardInterrupt:
            return _delivered(Record.before_any_run(problem), [])
        record = Record(run)
        if observer:
            observer(run, strategy.plugin)
        stop = _drive(strategy.plugin, run, record, request, known)
        with sigterm.postponed():
            evaluator.adopt_stored()
            front = _concluded(strategy, run, record, request, stop)
            return _delivered(front, evaluator.warnings())


def _prepare_solves(
    model: Problem, request: Request, budget: Budget, stack: ExitStack
) -> Journal[Solve] | None:
    """An algebraic model's `jobs` are its solver's threads, and its journal is of solves."""
    for name in ("scheduler", "timeout", "known"):
        if getattr(request, name) is not None:
            raise InputError(f"{name} is for costly functions, and not for an algebraic model.")
    budget.cores = request.jobs or 1
    if request.journal is None:
        return None
    return stack.enter_context(closing(Journal(request.journal, SolveLines(model))))


def _prepare_calls(
    problem: Problem, request: Request, budget: Budget, stack: ExitStack
) -> tuple[Evaluator, Known]:
    """Start the workers, open the journal, and find out what of the earlier work still holds."""
    sources = sources_of(request.known, problem, read_table)
    caller = Caller(problem)
    if any(wish is not None for wish in (request.jobs, request.scheduler, request.timeout)):
        workers = InWorkers(problem, request.jobs or 1, request.scheduler, request.timeout)
        caller = stack.enter_context(closing(workers))
    journal = None
    if request.journal is not None:
        journal = stack.enter_context(closing(EvaluationJournal(request.journal, problem)))
        journal.drop_outage()
        journal.require_to_hold(partial(free_calls, caller, budget))
        caller = Journalled(caller, journal)
    calls = partial(paid_calls, caller, budget)
    witnesses = [witness for source in sources for witness in source.check(calls)]
    known = gathered(sources)
    if journal:
        known = known._replace(
            evaluated=journal.keep(lines_of(sources), witnesses),
            presumed=known.presumed or journal.presumed,
        )
    return Evaluator(learn_lengths(caller, known, budget, request.seed), budget, caller), known


def _planned(evaluator: Evaluator, request: Request) -> tuple[Plan, Named[Strategy]]:
    """The clock stands meanwhile, as planning may compile a model or look for its box."""
    budget, seconds = evaluator.budget, evaluator.budget.seconds_left
    budget.start(inf)
    try:
        plan = make_plan(evaluator, request)
        strategy = choose_strategy(request.strategy, plan)
    except Exhausted as stop:
        if stop.budget is not budget:
            raise
        raise evaluator.error or InputError("max_evaluations is too small to begin.") from None
    budget.start(seconds)
    return plan, strategy


def _drive(
    strategy: Strategy, run: Run, record: Record, request: Request, known: Known
) -> BaseException | None:
    """Record what the strategy yields. Returns what has stopped it, if anything has."""
    evaluator, meter = run.evaluator, None
    if request.progress:
        meter = Progress(request.progress, run.plan, open_ended=strategy.open_ended(run.plan))
        if run.problem.algebraic:
            run.after_solve = partial(meter.on_solve, record.so_far)
            run.after_solve()
        else:
            evaluator.after_call = meter.on_evaluation
    try:
        with current(evaluator.budget):
            if request.asynchronous:  # it would never ask for the same designs again
                evaluator.adopt_stored()
            evaluator.begin(known)
            for finding in strategy.search(run) or ():
                count = record.add(finding)
                if meter:
                    meter.on_points(count)
    except BaseException as stop:
        if isinstance(stop, Exhausted) and stop.budget is not evaluator.budget:
            raise  # that of an outer run, whose function has called `solve`
        return stop
    finally:
        evaluator.budget.closed = True  # threads that a solver has left must not go on evaluating
    return None


def _concluded(
    strategy: Named[Strategy],
    run: Run,
    record: Record,
    request: Request,
    stop: BaseException | None,
) -> Front:
    """The front, or else the error that has ended the run, with the front so far."""
    error: BaseException | None = run.evaluator.bug()
    if error is None and not isinstance(stop, Exhausted | KeyboardInterrupt):
        error = stop
    open_ended = strategy.plugin.open_ended(run.plan)
    ending = _ending(run, stop, error, open_ended)
    # A search has no end of its own, so to spend its evaluations is all that it can do.
    as_meant = ending is Ending.FINISHED or (open_ended and ending is Ending.MAX_EVALUATIONS)
    # Where the strategy leads, the solver is only one that we have picked to help it.
    leads = request.solver == "auto" and run.plan.solver and not strategy.plugin.needs_solver
    name = strategy.name if leads else run.solver_name or strategy.name

    def front() -> Front:
        return record.front(name, ending, stopped=stop is not None, partial=not as_meant)

    if error is not None and not sigterm.received:
        with suppress(Exception, Exhausted):  # nothing may hide the error itself
            _attach(error, front())
        raise error
    try:
        return front()
    except KeyboardInterrupt:  # the work is done, and only a second Ctrl-C throws it away
        ending = Ending.INTERRUPT
        return front()


def _delivered(front: Front, remarks: list[str]) -> Front:
    """With its warnings. After SIGTERM it goes with the exception that ends the program."""
    try:
        if sigterm.received:
            raise SystemExit(TERMINATED)
        for remark in [*remarks, *front.remarks]:
            warnings.warn(remark, MoframeWarning, stacklevel=4)
    except (SystemExit, MoframeWarning) as stop:  # the user may have made warnings errors
        _attach(stop, front)
        raise
    return front


def _ending(
    run: Run, stop: BaseException | None, error: BaseException | None, open_ended: bool
) -> Ending:
    if sigterm.received or (error is None and isinstance(stop, KeyboardInterrupt)):
        return Ending.INTERRUPT
    if error is not None:
        return Ending.ERROR
    if isinstance(stop, Exhausted):
        return stop.ending
    return Ending.MAX_EVALUATIONS if open_ended and run.remaining <= 0 else Ending.FINISHED


def _attach(error: BaseException, front: Front) -> None:
    vars(error)["front"] = front
    if len(front):
        error.add_note(f"The front so far, {front!r}, is this error's attribute `front`.")
