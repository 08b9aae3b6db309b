"""Validated candidates, the rules that select one, and its model."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np
import pandas as pd

import moframe as mf
from moframe_models.candidates import Candidates, place_on
from moframe_models.data import Data
from moframe_models.folds import Mask
from moframe_models.formula import Offset, columns_of
from moframe_models.model import FIGURES, Model, as_facts
from moframe_models.recipes import Recipe
from moframe_models.samples import Rows
from moframe_models.validation import Validation, fold_path, split_intercepts
from moframe_paths import sparing_the_compiler
from moframe_regression import Regression, Squared
from moframe_tables import Table

CLEARLY = 2  # standard errors of a model's differences from the best, fold by fold
RULES = {
    "paired": "the simplest model within one standard error of the best, and not clearly worse "
    "fold by fold",
    "one-se": "the simplest model within one standard error of the least held-out error",
    "min": "the least held-out error",
    "aic": "the least Akaike information criterion",
    "bic": "the least Bayesian information criterion",
    "knee": "the knee of the front",
}


@dataclass(frozen=True, eq=False)
class Selection:
    recipe: Recipe
    rule: str
    max_variables: int | None
    candidates: Candidates
    validation: Validation
    data: Data
    by_power: dict[float, float] = field(default_factory=dict)
    """The least held-out error at each p that was tried."""
    on_new_groups: dict[str, Validation] = field(default_factory=dict)
    """For each identifier that repeats, the chosen model's errors in folds of whole groups."""

    @property
    def problem(self) -> Regression:
        return self.candidates.problem

    @cached_property
    def front(self) -> mf.Front:
        """The candidates, with the columns from which `Model.at` makes a model of any."""
        front = self.candidates.front_through(self.index)
        columns = self._figures | {"variables": self.candidates.variables}
        if self._smears:
            columns["factor"] = self._smearing(self.candidates.models)
        names = tuple(f"{name}_" if name in columns else name for name in front.variable_names)
        front = replace(front, labels=replace(front.labels, variable_names=names))
        return front.with_columns({name: values[front.order] for name, values in columns.items()})

    @property
    def notes(self) -> list[str]:
        """What was done to the data."""
        return self.data.notes

    @cached_property
    def picks(self) -> dict[str, int]:
        """For each rule, the row of `to_frame` that it would choose."""
        most = np.inf if self.max_variables is None else self.max_variables
        solved = np.isfinite(self.candidates.front.points.f[:, 0])
        allowed = (self.candidates.variables <= most) & solved
        return _picks(self._scores, self.validation, allowed)

    @property
    def index(self) -> int:
        return self.picks[self.rule]

    def point(self, row: int) -> mf.Member:
        """The point of `front` for a row of `to_frame`. Equal candidates share one."""
        return self.front[place_on(self.front, row)]

    @cached_property
    def model(self) -> Model:
        problem, recipe, data = self.problem, self.recipe, self.data
        facts: dict[str, Any] = {"model": recipe.model, "loss": recipe.loss_name, "p": problem.p}
        facts |= {"options": {name: mf.plain(value) for name, value in recipe.options.items()}}
        facts |= {"rule": self.rule, "rows": problem.n_rows, "score": self.validation.score}
        facts |= as_facts(values[self.index] for values in self._figures.values())
        offset, fills = None, False
        if isinstance(source := data.source, Table):
            facts |= {"decimal": source.notation.decimal, "separator": source.separator}
            facts["missing_values"] = list(source.notation.markers)
            facts["unit"] = source.units["target"]
            fills = source.fills
            for role in source.roles.keys() & {"offset", "exposure"}:
                offset = Offset(source.roles[role], role == "exposure", source.units[role])
        elif source.offset is not None:
            offset = Offset("offset", is_exposure=False)
        intercept, x = self.intercept_and_coefficients
        factor = self._smearing(self.candidates.models[[self.index]])[0] if self._smears else 1
        return Model(
            target=data.target,
            intercept=intercept,
            columns=columns_of(data.predictors, x, fills),
            facts=facts | {"log_target": data.logarithm},
            link="log" if data.logarithm else recipe.loss.link,
            factor=float(factor),
            classes=data.classes,
            offset=offset,
        )

    @property
    def intercept_and_coefficients(self) -> tuple[float, mf.Array]:
        intercepts, X = split_intercepts(self.problem, self.candidates.models[[self.index]])
        return float(intercepts[0]), X[0]

    @cached_property
    def held_out(self) -> list[tuple[Rows, mf.Array]]:
        """For each fold, its held-out rows and their fit by its own model at the chosen λ."""
        lambdas = self.candidates.lambdas[[self.index]]
        folds = self.data.folds
        results = []
        small = self.recipe.is_small(*self.problem.design.shape)
        for train, test in zip(folds.train, folds.test, strict=True):
            sample = self.data.learnt(train)
            with sparing_the_compiler(small):
                X = fold_path(self.recipe, sample, train)(lambdas)
            X = self.data.with_unseen_levels(train, X)
            assert isinstance(sample, Rows)
            rows = sample.take(np.flatnonzero(test[sample.parts]))
            results.append((rows, rows.fits(*split_intercepts(self.problem, X))[0]))
        return results

    @cached_property
    def _figures(self) -> dict[str, mf.Array]:
        held_out = self.validation
        columns = (
            self.candidates.lambdas,
            held_out.mean,
            held_out.standard_error,
            held_out.explained,
        )
        return dict(zip(FIGURES, columns, strict=True))

    @property
    def _smears(self) -> bool:
        return self.data.logarithm and isinstance(self.recipe.loss, Squared)

    def _smearing(self, models: mf.Array) -> mf.Array:
        """The mean of e^residual, by which e^fit falls short of the mean (Duan, JASA 78, 1983)."""
        work = partial(_exponential_sums, *split_intercepts(self.problem, models))
        sums = self.data.gather(work, add)
        return np.asarray(sums[1:] / sums[0])

    def to_frame(self) -> pd.DataFrame:
        """A row for each candidate, from the simplest."""
        candidates, (loss, penalty) = self.candidates, self.candidates.front.points.f.T
        columns = {"lambda": candidates.lambdas, "loss": loss, "penalty": penalty}
        columns |= {"error": self.validation.mean, "se": self.validation.standard_error}
        columns |= {name: self._scores[name] for name in ("aic", "bic")}
        frame = pd.DataFrame(columns)
        return frame.assign(freedom=candidates.freedom, variables=candidates.variables)

    @cached_property
    def _scores(self) -> dict[str, mf.Array]:
        return _scores(self.candidates, self.validation)


def _exponential_sums(intercepts: mf.Array, X: mf.Array, _: int, rows: Rows) -> mf.Array:
    """The rows' weight, and then each model's sum."""
    weights = np.ones(len(rows.b)) if rows.weights is None else rows.weights
    fits = (rows.fits(intercepts[[i]], X[[i]])[0] for i in range(len(X)))
    return np.array([weights.sum(), *(weights @ np.exp(rows.b - fit) for fit in fits)])


def _scores(candidates: Candidates, validation: Validation) -> dict[str, mf.Array]:
    """What each rule but "paired" and "one-se" minimizes."""
    F = candidates.front.points.f
    ranges = np.nanmax(F, axis=0) - np.nanmin(F, axis=0)
    return {
        "min": validation.mean,
        "aic": candidates.criterion(2),
        "bic": candidates.criterion(np.log(candidates.problem.n_rows)),
        "knee": (F - np.nanmin(F, axis=0)) @ (1 / np.where(ranges > 0, ranges, 1)),
    }


def _picks(scores: dict[str, mf.Array], validation: Validation, allowed: Mask) -> dict[str, int]:
    """The candidate of each rule that can be applied. Ties go to the first, which is simplest."""
    chosen = {}
    for rule, values in scores.items():
        usable = allowed & np.isfinite(values)
        if usable.any():
            least = values[usable].min()
            chosen[rule] = int((usable & (values <= least + 1e-12 * abs(least))).argmax())
    if len(allowed) == 1 and allowed[0]:
        return dict.fromkeys(RULES, 0)
    if len(validation.errors) == 0 and allowed[0]:  # nothing speaks for more than the simplest
        chosen |= dict.fromkeys(("paired", "one-se", "min"), 0)
    elif (best := chosen.get("min")) is not None:
        near = validation.mean <= validation.mean[best] + validation.margin(best)
        near[best] = True  # one fold gives no standard error
        chosen["one-se"] = int((allowed & near).argmax())
        worse = validation.mean > validation.mean[best] + CLEARLY * validation.paired_error(best)
        chosen["paired"] = int((allowed & near & ~worse).argmax())
    return {rule: chosen[rule] for rule in RULES if rule in chosen}
