"""How well a model's predictions match a target that comes in pieces."""

from collections import Counter

import numpy as np

import moframe as mf
from moframe_models.model import Model
from moframe_regression import Loss, loss_and_penalty


class Score:
    def __init__(self, model: Model) -> None:
        self._model, self._sums, self._origin = model, Counter[str](), np.nan
        self._loss: Loss | None = None
        name = model.facts.get("loss")
        if name in ("logistic", "poisson", "quantile") and not model.facts["log_target"]:
            options = {k: v for k, v in model.facts["options"].items() if k == "tau"}
            self._loss = loss_and_penalty(name, "l1", options, ())[0]

    def add(self, observed: mf.Array, fits: mf.Array) -> None:
        known = ~np.isnan(observed - fits)
        y, errors = observed[known], observed[known] - self._model.means(fits[known])
        if len(y) and np.isnan(self._origin):  # a large offset must not cost the variance's digits
            self._origin = y[0]
        terms = {"rows": np.ones(len(y)), "y": y - self._origin, "y²": (y - self._origin) ** 2}
        terms |= {"e²": errors**2, "|e|": np.abs(errors), "right": 1.0 * (np.abs(errors) < 0.5)}
        if self._loss:
            terms["deviance"] = self._loss.deviance(fits[known], y)
        self._sums.update({name: values.sum() for name, values in terms.items()})

    def sentence(self) -> str | None:
        if (rows := self._sums["rows"]) == 0:
            return None
        mean = {name: total / rows for name, total in self._sums.items()}
        facts = [f"{self._loss.score} {mf.readable(mean['deviance'], 4)}"] if self._loss else []
        if self._model.classes:
            facts.append(f"{mean['right']:.1%} classified rightly")
        else:
            facts.append(f"root mean squared error {mf.readable(mean['e²'] ** 0.5, 4)}")
            facts.append(f"mean absolute error {mf.readable(mean['|e|'], 4)}")
            if (variance := mean["y²"] - mean["y"] ** 2) > 0:
                facts.append(f"R² {1 - mean['e²'] / variance:.3f}")
        where = f"On the {mf.counted(int(rows), 'row')} with {self._model.target!r}"
        return f"{where}: {', '.join(facts)}."
