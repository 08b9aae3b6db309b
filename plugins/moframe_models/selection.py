"""Validated candidates, and the model that a rule selects from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import moframe as mf
from moframe_models import rules
from moframe_models.candidates import Candidates
from moframe_models.columns import columns_of
from moframe_models.data import Data
from moframe_models.model import Model
from moframe_models.validation import Validation
from moframe_regression import Regression
from moframe_tables import Table


@dataclass(frozen=True, eq=False)
class Selection:
    kind: str
    rule: str
    max_variables: int | None
    candidates: Candidates
    validation: Validation
    data: Data
    by_power: dict[float, float]
    """The least held-out error at each p that was tried."""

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
        problem, row = self.problem, self.to_frame().iloc[self.index]
        facts = {"model": self.kind, "p": problem.p, "lambda": row["lambda"], "rule": self.rule}
        facts |= {"rows": problem.n_rows, "score": self.validation.score}
        row["explained"] = self.validation.explained[self.index]
        facts |= {k: None if np.isnan(row[k]) else row[k] for k in ("error", "se", "explained")}
        if isinstance(table := self.data.source, Table):
            facts |= {"decimal": table.notation.decimal, "separator": table.separator}
            facts |= {"missing_values": list(table.notation.markers), "unit": table.unit}
        intercept = self.front.points.x[self.index, 0] if problem.intercept else 0.0
        coefficients = self.candidates.coefficients[self.index]
        columns = columns_of(self.data.predictors, coefficients, getattr(table, "fills", False))
        return Model(self.data.target, float(intercept), columns, facts)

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
