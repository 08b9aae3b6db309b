"""Our search behind Optuna's interface for samplers. The study's storage is all that it keeps."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler
from optuna.samplers._base import _process_constraints_after_trial
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState

import moframe as mf
from moframe_optuna.space import Space, is_within, middle, nearest

FINISHED = TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL
Constraints = Callable[[FrozenTrial], Sequence[float]]


class Sampler(BaseSampler):
    """moframe's search, for a study of two or more objectives.

    Args:
        seed: For its random numbers. Processes that share a storage need different ones, or None.
        constraints_func: As for Optuna's own samplers. `trial.set_constraint` works without it.
    """

    def __init__(self, seed: int | None = None, *, constraints_func: Constraints | None = None):
        self._seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        self._constraints_func = constraints_func
        self._random = RandomSampler(self._seed)
        self._lock = Lock()
        self._studies = WeakKeyDictionary[Study, _Proposer]()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None, "_studies": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=Lock(), _studies=WeakKeyDictionary())

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """None, as that would have to be known before the trial has asked for its parameters."""
        return {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """From the trial's design. A parameter that is new to the search is drawn at random."""
        if len(study.directions) < 2:
            raise mf.InputError("moframe's Sampler needs a study of two or more objectives.")
        if trial.number == 0:  # where every search begins
            return middle(param_distribution)
        with self._lock:
            proposer = self._studies.setdefault(study, _Proposer(self._seed))
            value = proposer.design_of(study, trial.number).get(param_name)
            # Were every value beyond the range clipped, the same corner would come again and again.
            if value is not None and (trial.number % 2 or is_within(value, param_distribution)):
                return nearest(value, param_distribution)
            return self._random.sample_independent(study, trial, param_name, param_distribution)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        if self._constraints_func is not None:
            _process_constraints_after_trial(self._constraints_func, study, trial, state)


class _Proposer:
    """The search of one study. It begins again, with all trials, whenever their space changes."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._space = Space()
        self._search: mf.Search | None = None
        self._told: dict[int, FrozenTrial] = {}
        self._proposed: dict[int, dict[str, Any]] = {}

    def design_of(self, study: Study, number: int) -> dict[str, Any]:
        if number not in self._proposed:
            self._catch_up(study)
            designs = self._search.ask(1) if self._search else []
            self._proposed[number] = designs[0] if designs else {}
        return self._proposed[number]

    def _catch_up(self, study: Study) -> None:
        finished = study.get_trials(deepcopy=False, states=FINISHED)
        new = [trial for trial in finished if trial.number not in self._told]
        self._told |= {trial.number: trial for trial in new}
        if self._space.learn(new) and self._space.variables:
            new = list(self._told.values())
            problem = self._problem(study, start=None)
            with suppress(mf.InputError):  # so that no further trial goes to the box's middle
                problem = self._problem(study, start=self._design(new[-1]))
            self._search = mf.Search(problem, self._seed)
            self._seed += 1  # or it would propose again what the running trials have
        if self._search is None:
            return
        for trial in new:
            outputs = self._outputs(trial, len(study.directions))
            with suppress(mf.InputError):  # it was enqueued, or its range has since been narrowed
                self._search.tell([self._design(trial)], [outputs])

    def _design(self, trial: FrozenTrial) -> dict[str, Any]:
        return self._space.design(trial, self._proposed.get(trial.number, {}))

    def _problem(self, study: Study, start: dict[str, Any] | None) -> mf.Simulation:
        senses = {_objective(i): sense for i, sense in enumerate(study.directions)}
        return mf.Simulation(
            None,
            self._space.variables,
            minimize=[name for name in senses if senses[name] == StudyDirection.MINIMIZE],
            maximize=[name for name in senses if senses[name] == StudyDirection.MAXIMIZE],
            limits={_constraint(name): (None, 0) for name in self._space.constraints},
            start=start,
        )

    def _outputs(self, trial: FrozenTrial, n_obj: int) -> dict[str, float | None] | None:
        """A pruned trial has no objectives, but may have found a constraint broken."""
        if trial.state == TrialState.FAIL:
            return None
        values = trial.values if trial.state == TrialState.COMPLETE else [None] * n_obj
        # For Optuna, a constraint holds where a trial has not set it.
        excesses = {name: trial.constraints.get(name, 0.0) for name in self._space.constraints}
        limited = {_constraint(name): 0.0 if e == -np.inf else e for name, e in excesses.items()}
        return {_objective(i): value for i, value in enumerate(values)} | limited


def _objective(i: int) -> str:
    return f"objective {i}"


def _constraint(name: str) -> str:
    return f"constraint {name}"
