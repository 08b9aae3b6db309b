"""Checks of a population solver on one problem."""

from copy import deepcopy

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.solvers.population import Population, PopulationSolver, Task
from moframe.support.inputs import Array
from moframe.testing.harness import Overspent, arrays_of, in_a_run, refusal, require_unchanged
from moframe.testing.report import Report

CHECKS = (
    "runs", "constraints", "values", "progress", "answers_evaluated", "input", "seed", "prefix",
)  # fmt: skip
SIZE, EVALUATIONS = 12, 236  # no whole number of generations
SAMPLES = 20  # of random designs, the worst of which a search must match


def try_population(report: Report, solver: PopulationSolver, where: str, problem: Problem) -> None:
    if problem.has_integers and not solver.takes_integers:
        return
    if refusal(solver, Subproblem.weighted(problem, np.ones(problem.n_obj)), problem):
        return

    def evolve(seed: int, budget: int = EVALUATIONS) -> tuple[Population, Array]:
        """Its population, and all designs that it has evaluated."""
        task = Task(SIZE, budget, seed, deepcopy(problem.box()))
        arrays = arrays_of(problem) | {"task.box[0]": task.box[0], "task.box[1]": task.box[1]}
        before = deepcopy(arrays)
        with in_a_run(problem, budget) as run:
            population = Population(*map(np.asarray, solver.evolve(run.problem, task)))
        require_unchanged(report, where, before, arrays)
        return population, run.designs()

    try:
        population, designs = evolve(seed=1)
        _judge(report, where, problem, population, designs)
        if solver.answers_evaluated:
            seen = (population.X[:, None] == designs).all(axis=2).any(axis=1)
            evidence = f"{where} it returned a design that it had not evaluated"
            report.require("answers_evaluated", seen.all(), evidence)
        repeats = np.array_equal(population.X, evolve(seed=1)[0].X)
        report.require("seed", repeats, f"{where} one seed gave two populations")
        varies = not np.array_equal(designs, (other := evolve(seed=2))[1])
        varies |= not np.array_equal(population.X, other[0].X)
        report.require("seed", varies, f"{where} two seeds gave one population")
        if repeats and not solver.plans_by_budget:
            fewer = evolve(seed=1, budget=EVALUATIONS // 2)[1]
            evidence = f"{where} half the budget gave other designs; set plans_by_budget to True"
            report.require("prefix", np.array_equal(fewer, designs[: len(fewer)]), evidence)
    except Overspent:
        report.require("runs", False, f"{where} it spent more than task.evaluations")


def _judge(
    report: Report, where: str, problem: Problem, population: Population, designs: Array
) -> None:
    X, values = population
    if len(X) == 0:
        report.require("constraints", False, f"{where} it returned no point")
        return
    report.require("runs", len(X) <= SIZE, f"{where} it returned more than task.size designs")
    excesses = {
        "is not whole, by": np.abs(X - X.round()) * problem.integers,
        "is outside task.box by": np.abs(X - np.clip(X, *problem.box())),
    }
    for fault, excess in excesses.items():
        name = problem.variable_names[excess.max(axis=0).argmax()]
        report.require(
            "constraints", not excess.any(), f"{where} {name} {fault} {excess.max():.2g}"
        )
    true = problem.evaluate(X.copy())
    same = values.shape == true.shape and np.allclose(values, true, 1e-9, 0, equal_nan=True)
    report.require("values", same, f"{where} its values are not those at X")
    if problem.n_values > problem.n_obj:
        _require_feasible(report, where, problem, true, problem.evaluate(designs.copy()))
    elif len(designs) > 4 * SIZE and np.isfinite(problem.box()).all():
        _require_progress(report, where, problem, true)


def _violations(problem: Problem, values: Array) -> tuple[Array, NDArray[np.bool_]]:
    """By how much each constraint is broken, and which rows meet them all."""
    constraints = values[:, problem.n_obj :]
    equalities = np.arange(constraints.shape[1]) >= problem.n_ieq_constr
    broken = np.where(equalities, np.abs(constraints), constraints.clip(0))
    slack = 1e-9 * equalities * np.abs(problem.start_values[problem.n_obj :]).clip(1)
    return broken, np.asarray((broken <= slack).all(axis=1))


def _require_feasible(
    report: Report, where: str, problem: Problem, returned: Array, evaluated: Array
) -> None:
    """Infeasible members are routine, but they must not crowd out the feasible ones."""
    broken, met = _violations(problem, returned)
    found = int(_violations(problem, evaluated)[1].sum())
    j = int((broken > 0).sum(axis=0).argmax())
    name = problem.value_names[problem.n_obj + j]
    evidence = (
        f"{where} {met.sum()} of its {len(met)} points are feasible, of {found} that it has seen; "
        f"it breaks {name} by up to {broken[:, j].max():.2g}"
    )
    report.require("constraints", met.any() and 2 * met.sum() >= min(len(met), found), evidence)


def _require_progress(report: Report, where: str, problem: Problem, F: Array) -> None:
    """After many evaluations, it must do as well as the worst of some small random samples."""
    X = np.random.default_rng(0).uniform(*problem.box(), (SAMPLES * SIZE, problem.n_var))
    X = np.where(problem.integers, X.round(), X)
    samples = problem.evaluate(X).reshape(SAMPLES, SIZE, -1)
    worst = np.fmax.reduce(np.fmin.reduce(samples, axis=1), axis=0)
    behind = F.min(axis=0) > worst
    j = int(behind.argmax())
    evidence = (
        f"{where} its least {problem.value_names[j]} is {F[:, j].min():.3g}, and that of "
        f"{SIZE} random designs is seldom above {worst[j]:.3g}"
    )
    report.require("progress", not behind.any(), evidence)
