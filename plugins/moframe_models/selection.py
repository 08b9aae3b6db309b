"""Validated candidates, and the model that a rule selects from them."""

from dataclasses import dataclass
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np
import pandas as pd

import moframe as mf
from moframe_models import rules
from moframe_models.candidates import Candidates
from moframe_models.columns import Offset, columns_of
from moframe_models.data import Data
from moframe_models.model import Model
from moframe_models.recipes import Recipe
from moframe_models.samples import Rows
from moframe_models.validation import Validation, fold_path, split_intercepts
from moframe_paths import is_small, sparing_the_compiler
from moframe_regression import Regression, Squared
from moframe_tables import Table


@dataclass(frozen=True, eq=False)
class Selection:
    recipe: Recipe
    rule: str
    max_variables: int | None
    candidates: Candidates
    validation: Validation
    data: Data
    by_power: dict[float, float]
    """The least held-out error at each p that was tried."""
    on_new_groups: tuple[str, Validation] | None = None
    """An identifier that repeats, and the chosen model's errors in folds of its whole groups."""

    @property
    def problem(self) -> Regression:
        return self.candidates.problem

    @property
    def front(self) -> mf.Front:
        return self.candidates.front

    @property
    def notes(self) -> list[str]:
        """What was done to the data."""
        return self.data.notes

    @cached_property
    def picks(self) -> dict[str, int]:
        """For each rule, the row of `to_frame` that it would choose."""
        most = np.inf if self.max_variables is None else self.max_variables
        allowed = (self.candidates.variables <= most) & np.isfinite(self.front.points.f[:, 0])
        return rules.picks(self._scores, self.validation, allowed)

    @property
    def index(self) -> int:
        return self.picks[self.rule]

    @cached_property
    def model(self) -> Model:
        problem, recipe, data = self.problem, self.recipe, self.data
        validation = self.validation
        columns = {"lambda": self.candidates.lambdas, "explained": validation.explained}
        columns |= {"error": validation.mean, "se": validation.standard_error}
        row = {name: float(values[self.index]) for name, values in columns.items()}
        facts: dict[str, Any] = {"model": recipe.model, "loss": recipe.loss_name, "p": problem.p}
        facts |= {"options": {name: mf.plain(value) for name, value in recipe.options.items()}}
        facts |= {"lambda": row["lambda"], "rule": self.rule, "rows": problem.n_rows}
        facts |= {"score": self.validation.score}
        facts |= {k: None if np.isnan(row[k]) else row[k] for k in ("error", "se", "explained")}
        if isinstance(source := data.source, Table):
            facts |= {"decimal": source.notation.decimal, "separator": source.separator}
            facts |= {
                "missing_values": list(source.notation.markers),
                "unit": source.units["target"],
            }
            roles = [role for role in ("offset", "exposure") if role in source.roles]
            offsets = [Offset(source.roles[r], r == "exposure", source.units[r]) for r in roles]
        else:
            offsets = [Offset("offset", False)] * (source.offset is not None)
        intercept, x = self.intercept_and_coefficients
        parts = columns_of(data.predictors, x, getattr(source, "fills", False))
        link = "log" if data.logarithm else recipe.loss.link
        return Model(
            data.target, intercept, parts, facts | {"log_target": data.logarithm}, link,
            self._smearing(), data.classes, offsets[0] if offsets else None,
        )  # fmt: skip

    @property
    def intercept_and_coefficients(self) -> tuple[float, mf.Array]:
        intercepts, X = split_intercepts(self.problem, self.candidates.models[[self.index]])
        return float(intercepts[0]), X[0]

    @cached_property
    def held_out(self) -> list[tuple[Rows, mf.Array]]:
        """For each fold, its held-out rows and their fit by its own model at the chosen λ."""
        lambdas, folds, results = self.candidates.lambdas[[self.index]], self.data.folds, []
        small = is_small(self.recipe.loss, self.recipe.penalty, *self.problem.design.shape)
        for train, test in zip(folds.train, folds.test, strict=True):
            sample = self.data.learnt(train)
            with sparing_the_compiler(small):
                X = fold_path(self.recipe, sample, train)(lambdas)
            assert isinstance(sample, Rows)
            rows = sample.take(np.flatnonzero(test[sample.parts]))
            results.append((rows, rows.fits(*split_intercepts(self.problem, X))[0]))
        return results

    def _smearing(self) -> float:
        """The mean of e^residual, by which e^fit falls short of the mean (Duan, JASA 78, 1983)."""
        if not (self.data.logarithm and isinstance(self.recipe.loss, Squared)):
            return 1.0
        sums = self.data.gather(partial(_exponential_sums, *self.intercept_and_coefficients), add)
        return float(sums[0] / sums[1])

    def to_frame(self) -> pd.DataFrame:
        """A row for each candidate, from the simplest."""
        candidates, (loss, penalty) = self.candidates, self.front.points.f.T
        columns = {"lambda": candidates.lambdas, "loss": loss, "penalty": penalty}
        columns |= {"error": self.validation.mean, "se": self.validation.standard_error}
        columns |= {name: self._scores[name] for name in ("aic", "bic")}
        return pd.DataFrame(columns | {"freedom": candidates.freedom}).assign(
            variables=candidates.variables
        )

    @cached_property
    def _scores(self) -> dict[str, mf.Array]:
        return rules.scores(self.candidates, self.validation)


def _exponential_sums(intercept: float, x: mf.Array, _: int, rows: Rows) -> mf.Array:
    weights = np.ones(len(rows.b)) if rows.weights is None else rows.weights
    residuals = rows.b - rows.fits(np.array([intercept]), x[None])[0]
    return np.array([weights @ np.exp(residuals), weights.sum()])
