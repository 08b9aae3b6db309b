"""Checks of a population solver."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from moframe.problems.base import Problem
from moframe.problems.subproblem import Subproblem
from moframe.runs.choice import refusal
from moframe.solvers.population import Population, PopulationSolver, Task
from moframe.support.inputs import Array
from moframe.testing.cases import whole_box
from moframe.testing.harness import Overspent, arrays_of, in_a_run, unchanged
from moframe.testing.report import Report

CHECKS = (
    "runs", "constraints", "values", "progress", "reach", "answers_evaluated", "input", "seed",
    "prefix",
)  # fmt: skip
SIZE, EVALUATIONS = 12, 236  # no whole number of generations
SEARCHING = 4 * SIZE  # evaluations, beyond which it is held to have searched
SAMPLES = 20  # of random designs, the worst of which a search must match


def population_trials(
    report: Report, solver: PopulationSolver, cases: Mapping[str, Problem]
) -> dict[str, Callable[[], None]]:
    """Few problems get a second run before all have had a first, as the time may run out."""
    across = whole_box(integers=bool(solver.takes_integers))
    wide = Trial(report, solver, "on a front across the box", across)
    each = [Trial(report, solver, f"on {label}", problem) for label, problem in cases.items()]
    firsts = [(trial, "", trial.judge) for trial in each]
    repeats = [(trial, " run again", trial.repeat) for trial in [wide, *each]]
    steps = [(wide, "", wide.reach), repeats[0], *firsts, *repeats[1:]]
    return {trial.where + how: partial(trial.run, step) for trial, how, step in steps}


class Trial:
    """A population solver on one problem."""

    def __init__(
        self, report: Report, solver: PopulationSolver, where: str, problem: Problem
    ) -> None:
        self._report = report
        self._solver = solver
        self.where = where
        self._problem = problem

    def run(self, step: Callable[[], None]) -> None:
        solver, problem = self._solver, self._problem
        if problem.has_integers and not solver.takes_integers:
            return
        if refusal(solver, Subproblem.weighted(problem, np.ones(problem.n_obj)), problem):
            return
        try:
            step()
        except Overspent:
            self._report.require("runs", False, f"{self.where} it spent more than task.evaluations")

    def judge(self) -> None:
        report, where, problem = self._report, self.where, self._problem
        population, designs = self._first
        if len(population.X) == 0:
            report.require("constraints", False, f"{where} it returned no point")
            return
        values = self._require_sound(where, population, designs)
        if problem.n_values > problem.n_obj:
            _require_feasible(report, where, problem, values, problem.evaluate(designs.copy()))
        elif len(designs) > SEARCHING and np.isfinite(problem.box()).all():
            _require_progress(report, where, problem, values)

    def reach(self) -> None:
        """Where the front needs all of the box, it must try both outer thirds of each variable."""
        self.judge()
        if len(designs := self._first[1]) <= SEARCHING:
            return
        problem = self._problem
        for name, x, low, high in zip(
            problem.variable_names, designs.T, problem.lower, problem.upper, strict=True
        ):
            evidence = (
                f"{self.where} it tried {name} only from {x.min():.3g} to {x.max():.3g}, "
                f"and the front needs {low:g} to {high:g}"
            )
            unvisited = max(x.min() - low, high - x.max())
            self._report.require("reach", unvisited < (high - low) / 3, evidence)

    def repeat(self) -> None:
        """With the same seed, another seed, half the budget, and from its own population."""
        require, where = self._report.require, self.where
        population, designs = self._first
        repeats = np.array_equal(population.X, self._evolve(seed=1)[0].X)
        require("seed", repeats, f"{where} one seed gave two populations")
        other, others = self._evolve(seed=2)
        same = np.array_equal(designs, others) and np.array_equal(population.X, other.X)
        require("seed", not same, f"{where} two seeds gave one population")
        if repeats and not self._solver.plans_by_budget:
            fewer = self._evolve(seed=1, budget=EVALUATIONS // 2)[1]
            evidence = f"{where} half the budget gave other designs; set plans_by_budget to True"
            require("prefix", np.array_equal(fewer, designs[: len(fewer)]), evidence)
        if len(population.X) == SIZE:
            later, new = self._evolve(seed=3, budget=SEARCHING, parents=deepcopy(population))
            if len(later.X):
                evaluated = np.vstack([designs, new])
                self._require_sound(f"{where}, from task.parents,", later, evaluated)

    @cached_property
    def _first(self) -> tuple[Population, Array]:
        return self._evolve(seed=1)

    def _evolve(
        self, seed: int, budget: int = EVALUATIONS, parents: Population | None = None
    ) -> tuple[Population, Array]:
        """Its population, and all designs that it has evaluated."""
        problem = self._problem
        task = Task(SIZE, budget, seed, deepcopy(problem.box()), parents)
        arrays = arrays_of(problem) | {"task.box[0]": task.box[0], "task.box[1]": task.box[1]}
        with unchanged(self._report, self.where, arrays), in_a_run(problem, budget) as run:
            population = Population(*map(np.asarray, self._solver.evolve(run.problem, task)))
        return population, run.designs()

    def _require_sound(self, where: str, population: Population, designs: Array) -> Array:
        """Returns the true values of its members."""
        require, problem = self._report.require, self._problem
        X, values = population
        require("runs", len(X) <= SIZE, f"{where} it returned more than task.size designs")
        excesses = {
            "is not whole, by": np.abs(X - X.round()) * problem.integers,
            "is outside task.box by": np.abs(X - np.clip(X, *problem.box())),
        }
        for fault, excess in excesses.items():
            name = problem.variable_names[excess.max(axis=0).argmax()]
            require("constraints", not excess.any(), f"{where} {name} {fault} {excess.max():.2g}")
        true = problem.evaluate(X.copy())
        same = values.shape == true.shape and np.allclose(values, true, 1e-9, 0, equal_nan=True)
        require("values", same, f"{where} its values are not those at X")
        if self._solver.answers_evaluated:
            seen = (X[:, None] == designs).all(axis=2).any(axis=1)
            evidence = f"{where} it returned a design that it had not evaluated"
            require("answers_evaluated", seen.all(), evidence)
        return true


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
