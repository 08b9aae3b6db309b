"""The problem that a study's trials have shown so far. Optuna defines its space as it runs.

A categorical parameter goes by its option's index, as the options may be any objects. The index is
a text, since a Choice would put numbers in the order of their size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import sqrt
from typing import Any

from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

import moframe as mf

Variable = mf.Real | mf.Integer | mf.Choice
Conditions = dict[str, list[Any]]

SETTLED = 5  # trials in a row with one range, which then replaces the earlier ones
MOST_CASES = 20  # values of an integer on which other parameters may depend


class Space:
    """Each parameter over the ranges that it has had, and the constraints' names."""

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
                (seen := self._distributions.setdefault(name, [])).append(distribution)
                if seen[-SETTLED:].count(distribution) == SETTLED:
                    del seen[:-SETTLED]
            self.constraints = list(dict.fromkeys([*self.constraints, *trial.constraints]))
            if trial.state == TrialState.COMPLETE:
                self._complete.append(_coded(trial))
        self.variables = {}
        for name, distributions in self._distributions.items():
            self.variables[name] = _variable(distributions, self._conditions(name))
        return (self.variables, self.constraints) != before

    def design(self, trial: FrozenTrial, proposed: Mapping[str, Any]) -> dict[str, Any]:
        """What the trial has not used is as we proposed it, or else in the middle."""
        given = {**proposed, **_coded(trial)}
        design: dict[str, Any] = {}
        for name, variable in self.variables.items():
            needs: Mapping[str, Any] = variable.when or {}
            if all(parent in design and design[parent] in needs[parent] for parent in needs):
                design[name] = given.get(name, _middle(variable))
        return design

    def _conditions(self, name: str) -> Conditions | None:
        """An earlier parameter whose values tell the trials with this one from the others."""
        having = [params for params in self._complete if name in params]
        lacking = [params for params in self._complete if name not in params]
        if not (having and lacking):
            return None
        for parent, variable in self.variables.items():
            if (cases := _cases(variable)) and all(parent in params for params in having):
                without = {params[parent] for params in lacking if parent in params}
                allowed = [case for case in cases if case not in without]
                if allowed and without.isdisjoint(params[parent] for params in having):
                    return {parent: allowed}
        return None


def nearest(value: Any, distribution: Any) -> Any:
    """The parameter for a design's value. Its range may be narrower in this trial than in ours."""
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[int(value)]
    return _on_grid(value, distribution.low, distribution.high, distribution.step)


def middle(distribution: Any) -> Any:
    return nearest(_middle(_variable([distribution], None)), distribution)


def is_within(value: Any, distribution: Any) -> bool:
    is_option = isinstance(distribution, CategoricalDistribution)
    return is_option or bool(distribution.low <= value <= distribution.high)


def _coded(trial: FrozenTrial) -> dict[str, Any]:
    params = dict(trial.params)
    for name, distribution in trial.distributions.items():
        if isinstance(distribution, CategoricalDistribution):
            params[name] = str(int(distribution.to_internal_repr(params[name])))
    return params


def _variable(distributions: list[Any], when: Conditions | None) -> Variable:
    first = distributions[0]
    if isinstance(first, CategoricalDistribution):  # whose options Optuna lets nobody change
        options: Sequence[Any] = first.choices
        indices = list(range(len(options)))
        if are_numbers := all(type(option) in (int, float) for option in options):
            indices.sort(key=options.__getitem__)
        return mf.Choice(map(str, indices), ordered=are_numbers, when=when)
    low, high = min(d.low for d in distributions), max(d.high for d in distributions)
    kind = mf.Integer if isinstance(first, IntDistribution) else mf.Real
    variable = kind(low, high, log=first.log, when=when)
    has_one_grid = all((d.low, d.step) == (low, first.step) for d in distributions)
    return replace(variable, step=first.step) if has_one_grid else variable


def _cases(variable: Variable) -> Sequence[Any]:
    """The values on which another parameter may depend."""
    if isinstance(variable, mf.Choice):
        return variable.options
    if isinstance(variable, mf.Integer) and variable.upper - variable.lower < MOST_CASES:
        return range(variable.lower, variable.upper + 1, variable.step)
    return ()


def _middle(variable: Variable) -> Any:
    if isinstance(variable, mf.Choice):
        return variable.options[0]
    low, high = variable.lower, variable.upper
    middle = sqrt(low) * sqrt(high) if variable.log else (low + high) / 2
    return _on_grid(middle, low, high, variable.step)


def _on_grid(value: float, low: float, high: float, step: float | None) -> float:
    if step is not None:
        value = low + step * round((value - low) / step)
    return min(max(value, low), high)
