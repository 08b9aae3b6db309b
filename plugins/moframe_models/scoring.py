"""How well a model's predictions match a target that comes in pieces."""

from collections import Counter

import numpy as np

import moframe as mf
from moframe_models.model import Model
from moframe_regression import Loss


class Score:
    def __init__(self, model: Model) -> None:
        self._model, self._sums, self._origin = model, Counter[str](), np.nan
        self._loss: Loss | None = None
        name, facts = model.facts.get("loss"), model.facts
        if name in {*mf.names_of("loss")} - {"squared", "power"} and not facts["log_target"]:
            options = {
                k: v for k, v in facts["options"].items() if k in mf.options_of("loss", name)
            }
            self._loss = mf.get_part("loss", name, **options)

    def add(self, observed: mf.Array, fits: mf.Array) -> None:
        known = ~np.isnan(observed - fits)
        y, errors = observed[known], observed[known] - self._model.means(fits[known])
        if len(y) and np.isnan(self._origin):  # a large offset must not cost the variance's digits
            self._origin = y[0]
        terms = {"rows": np.ones(len(y)), "y": y - self._origin, "y²": (y - self._origin) ** 2}
        terms |= {"e²": errors**2, "|e|": np.abs(errors), "right": 1.0 * (np.abs(errors) < 0.5)}
        terms["below"] = (errors <= 0).astype(float)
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
        elif self._model.facts.get("loss") == "quantile":
            facts.append(f"{mean['below']:.1%} at or below the prediction")
        else:
            facts.append(f"root mean squared error {mf.readable(mean['e²'] ** 0.5, 4)}")
            facts.append(f"mean absolute error {mf.readable(mean['|e|'], 4)}")
            if (variance := mean["y²"] - mean["y"] ** 2) > 0:
                facts.append(f"R² {1 - mean['e²'] / variance:.3f}")
        where = f"On the {mf.counted(int(rows), 'row')} with {self._model.target!r}"
        return f"{where}: {', '.join(facts)}."
