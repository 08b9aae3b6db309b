"""Checks of a population solver on one problem."""

from copy import deepcopy

import numpy as np

from moframe.evaluation.binding import evaluator_of
from moframe.evaluation.budget import Exhausted
from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.problems.tolerances import violations
from moframe.runs.choice import refusal
from moframe.solvers.population import Population, PopulationSolver, Task
from moframe.support.inputs import Array
from moframe.testing.harness import arrays_of, in_a_run, require_unchanged
from moframe.testing.report import Report

SIZE, EVALUATIONS = 12, 240


def try_population(report: Report, solver: PopulationSolver, label: str, problem: Problem) -> None:
    if problem.has_integers and not solver.takes_integers:
        return
    if refusal(solver, Subproblem.weighted(problem, np.ones(problem.n_obj)), problem):
        return
    where = f"on {label}"
    try:
        (first, designs), (again, _), (other, _) = (
            _evolve(report, where, solver, problem, seed, EVALUATIONS) for seed in (1, 1, 2)
        )
        if not solver.plans_by_budget:
            fewer = _evolve(report, where, solver, problem, 1, EVALUATIONS // 2)[1]
            evidence = f"{where} half the budget gave other designs; set plans_by_budget to True"
            same = np.array_equal(fewer, designs[: len(fewer)])
            report.require("prefix", same or not np.array_equal(first.X, again.X), evidence)
    except Exhausted:
        report.require("runs", False, f"{where} it spent more than task.evaluations")
        return
    report.require(
        "seed", np.array_equal(first.X, again.X), f"{where} one seed gave two populations"
    )
    varies = not np.array_equal(first.X, other.X)
    report.require("seed", varies, f"{where} two seeds gave one population")
    _judge(report, where, problem, first)


def _evolve(
    report: Report, where: str, solver: PopulationSolver, problem: Problem, seed: int, budget: int
) -> tuple[Population, Array]:
    """Its population, and all designs that it has evaluated."""
    task = Task(SIZE, budget, seed, deepcopy(problem.box()))
    before = deepcopy(arrays_of(problem) | {"box": np.array(task.box)})
    with in_a_run(problem, budget) as bound:
        population = Population(*map(np.asarray, solver.evolve(bound, task)))
    require_unchanged(report, where, before, arrays_of(problem) | {"box": np.array(task.box)})
    evaluator = evaluator_of(bound)
    assert evaluator is not None
    return population, evaluator.history.since(0)[0]


def _judge(report: Report, where: str, problem: Problem, population: Population) -> None:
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
    if (broken := violations(problem, true)).size:
        equalities = np.arange(broken.shape[1]) >= problem.n_ieq_constr
        met = broken <= 1e-9 * equalities * np.abs(problem.start_values[problem.n_obj :]).clip(1)
        nearest = broken[broken.max(axis=1).argmin()]
        name = problem.value_names[problem.n_obj + int(nearest.argmax())]
        evidence = f"{where} no point is feasible; the nearest breaks {name} by {nearest.max():.2g}"
        report.require("constraints", met.all(axis=1).any(), evidence)
