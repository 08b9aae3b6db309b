"""The problem that a study's trials have shown so far. Optuna defines its space as it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import sqrt
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

import moframe as mf

Variable = mf.Real | mf.Integer | mf.Choice
Conditions = dict[str, list[Any]]


class Space:
    """Each parameter over the widest range that it has had, and the constraints' names."""

    def __init__(self) -> None:
        self.variables: dict[str, Variable] = {}
        self.constraints: list[str] = []
        self._distributions: dict[str, list[Any]] = {}
        self._complete: list[Mapping[str, Any]] = []
        """The parameters of trials that ran to their end, and so lack only what did not exist."""

    def learn(self, trials: Sequence[FrozenTrial]) -> bool:
        """Whether these finished trials have changed it."""
        before = self.variables, self.constraints
        for trial in trials:
            for name, distribution in trial.distributions.items():
                if distribution not in (seen := self._distributions.setdefault(name, [])):
                    seen.append(distribution)
            if trial.state == TrialState.COMPLETE:
                self._complete.append(trial.params)
                self.constraints = list(dict.fromkeys([*self.constraints, *trial.constraints]))
        self.variables = {}
        for name, distributions in self._distributions.items():
            self.variables[name] = _variable(distributions, self._conditions(name))
        return (self.variables, self.constraints) != before

    def design(self, params: Mapping[str, Any], proposed: Mapping[str, Any]) -> dict[str, Any]:
        """A trial's design. What it has not used is as we proposed it, or else in the middle."""
        design: dict[str, Any] = {}
        for name, variable in self.variables.items():
            needs: Mapping[str, Any] = variable.when or {}
            if all(parent in design and design[parent] in needs[parent] for parent in needs):
                design[name] = params.get(name, proposed.get(name, _middle(variable)))
        return design

    def _conditions(self, name: str) -> Conditions | None:
        """An earlier choice whose options tell the trials with this parameter from the others."""
        having = [params for params in self._complete if name in params]
        lacking = [params for params in self._complete if name not in params]
        for parent, variable in self.variables.items() if having and lacking else ():
            if isinstance(variable, mf.Choice) and all(parent in params for params in having):
                without = {params[parent] for params in lacking if parent in params}
                if without.isdisjoint(params[parent] for params in having):
                    return {parent: [o for o in variable.options if o not in without]}
        return None


def _variable(distributions: list[Any], when: Conditions | None) -> Variable:
    first = distributions[0]
    if isinstance(first, CategoricalDistribution):  # whose options Optuna lets nobody change
        return mf.Choice(list(dict.fromkeys(first.choices)), when=when)
    low, high = min(d.low for d in distributions), max(d.high for d in distributions)
    kind = mf.Integer if isinstance(first, IntDistribution) else mf.Real
    variable = kind(low, high, log=first.log, when=when)
    has_one_grid = all((d.low, d.step) == (low, first.step) for d in distributions)
    return replace(variable, step=first.step) if has_one_grid else variable


def _middle(variable: Variable) -> Any:
    if isinstance(variable, mf.Choice):
        return variable.options[0]
    low, high = variable.lower, variable.upper
    middle = sqrt(low) * sqrt(high) if variable.log else (low + high) / 2
    return _on_grid(middle, low, high, variable.step)


def nearest(value: Any, distribution: Any) -> Any:
    """A range may depend on the trial's other parameters, and so be narrower than ours."""
    if isinstance(distribution, CategoricalDistribution):
        return value
    return _on_grid(value, distribution.low, distribution.high, distribution.step)


def _on_grid(value: float, low: float, high: float, step: float | None) -> float:
    if step is not None:
        value = low + step * round((value - low) / step)
    return min(max(value, low), high)
