"""Optuna's samplers as a population solver, with constraints, integers, choices and log scales."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np

import moframe as mf

SAMPLERS = {
    "tpe": "TPESampler",
    "nsga2": "NSGAIISampler",
    "nsga3": "NSGAIIISampler",
    "gp": "GPSampler",  # it needs PyTorch
    "random": "RandomSampler",
}


@dataclass(frozen=True)
class Optuna(mf.PopulationSolver):
    """One of Optuna's samplers, by ask and tell."""

    sampler: str = "tpe"
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Further arguments of the sampler's class."""

    answers_evaluated = takes_integers = True
    plans_by_budget = False

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            raise mf.InputError(mf.unknown_name("sampler", self.sampler, SAMPLERS))

    def refusal(self, problem: mf.Problem) -> str | None:
        if find_spec("optuna") is None:
            return "it needs the extra moframe[optuna]"
        return "sampling cannot meet an equality exactly" if problem.n_eq_constr else None

    def evolve(self, problem: mf.Problem, task: mf.Task) -> mf.Population:
        import optuna  # every plugin is loaded at each start, and this import is slow

        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(max(verbosity, optuna.logging.WARNING))  # no line a trial
        try:
            return _best(problem, self._trials(problem, task), task.size)
        finally:
            optuna.logging.set_verbosity(verbosity)

    def _trials(self, problem: mf.Problem, task: mf.Task) -> mf.Population:
        import optuna

        sampler = getattr(optuna.samplers, SAMPLERS[self.sampler])(seed=task.seed, **self.settings)
        study = optuna.create_study(directions=["minimize"] * problem.n_obj, sampler=sampler)
        space = {f"x{j}": _distribution(problem, j, task) for j in range(problem.n_var)}
        X = np.empty((task.evaluations, problem.n_var))
        values = np.empty((task.evaluations, problem.n_values))
        for i in range(task.evaluations):
            trial = study.ask(space)
            X[i] = [trial.params[name] for name in space]
            values[i] = problem.evaluate(X[i : i + 1])[0]
            if not np.isfinite(values[i]).all():
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                continue
            for name, value in enumerate(values[i, problem.n_obj :].tolist()):
                trial.set_constraint(f"g{name}", value)
            study.tell(trial, values[i, : problem.n_obj].tolist())
        return mf.Population(X, values)


def _distribution(problem: mf.Problem, j: int, task: mf.Task) -> Any:
    from optuna import distributions

    low, high = float(task.box[0][j]), float(task.box[1][j])
    log = j in problem.log_scaled
    if j in problem.choice_labels:
        return distributions.CategoricalDistribution(range(int(high) + 1))
    if problem.integers[j]:
        return distributions.IntDistribution(int(low), int(high), log=log)
    return distributions.FloatDistribution(low, high, log=log)


def _best(problem: mf.Problem, trials: mf.Population, size: int) -> mf.Population:
    """Of all trials. Optuna's own `best_trials` takes longer than the search."""
    from moocore import is_nondominated

    X, values = trials
    F, G = np.split(values, [problem.n_obj], axis=1)
    rows = np.flatnonzero(np.isfinite(values).all(axis=1) & (G <= 0).all(axis=1))
    if len(rows):
        rows = rows[is_nondominated(F[rows], keep_weakly=True)]
        rows = rows[mf.thin(F[rows], size)]
    return mf.Population(X[rows], values[rows])
