"""A chosen model, and its file."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

import moframe as mf
from moframe_models.formula import (
    Category,
    Formula,
    Number,
    Offset,
    columns_of,
    offset_of,
    predictor_of,
)
from moframe_models.predictions import Predictions

FORMAT, VERSION = "moframe-model", 3
FIGURES = ("lambda", "error", "se", "explained")
"""A candidate's facts, which its front has as columns beside its size and any `factor`."""


class Model(Formula):
    """A fitted regression: `intercept` and `coefficients`, with `predict` and `save`."""

    def predict(
        self, data: Any, *, offset: ArrayLike | None = None, exposure: ArrayLike | None = None,
        **reading: Any,
    ) -> mf.Array:  # fmt: skip
        """For a table, whose columns are matched by name, or a matrix with them in order.

        A table may also be one row as a dictionary or a Series, a list of those, or a dictionary of
        columns. A row that lacks a needed value gets NaN, with a warning, unless the model fills
        gaps. An `offset` or an `exposure` stands in for the table's own column.
        """
        model = self
        data = _framed(data)
        if not (isinstance(data, str | PathLike) or hasattr(data, "columns")):
            bare = (replace(c, unit="") if isinstance(c, Number) else c for c in self.columns)
            model = replace(self, columns=tuple(bare))
            data = self._needed_columns(data)
            if self.offset and offset is None and exposure is None:
                raise mf.InputError("This model needs an offset or an exposure for each row.")
        added = offset_of(offset, exposure)
        model = model if added is None else replace(model, offset=None)
        fits = np.concatenate(list(Predictions(model, data, **reading).each(lambda _, fit: fit)))
        if added is not None and len(added) != len(fits):
            raise mf.InputError(f"There are {len(added)} offsets for {len(fits)} rows.")
        return self.means(fits if added is None else fits + added)

    def classify(self, data: Any, **options: Any) -> NDArray[np.object_]:
        """The likelier class of each row, or None where there is no prediction."""
        return self.labels(self.predict(data, **options))

    def at(self, point: mf.Member) -> "Model":
        """The model of another point, on the front that this one was chosen from."""
        if not isinstance(point, mf.Member):
            raise mf.InputError(
                "at takes a point such as choice.front[3], or choice.point(row) for a row of the "
                f"candidates, not a {type(point).__name__}."
            )
        predictors = list(map(predictor_of, self.columns))
        terms = [term for predictor in predictors for term in predictor.terms]
        names = list(point.design)
        has_intercept = len(names) == len(terms) + 1
        # A name that repeats has gained underscores.
        theirs, own = ([n.rstrip("_") for n in each] for each in (names[has_intercept:], terms))
        if theirs != own or not self._shares_validation(point):
            raise mf.InputError(
                "This is no point of the front that the model was chosen from: "
                "`choice.front`, or the front.npz beside its model.json."
            )
        smears = self.facts["log_target"] and len(point.constraints) > len(FIGURES) + 1
        fills = any(column.fill is not None for column in self.columns)
        return replace(
            self,
            intercept=float(point.x[0]) if has_intercept else 0.0,
            columns=columns_of(predictors, point.x[has_intercept:], fills),
            facts=self.facts | as_facts(point[name] for name in FIGURES) | {"rule": None},
            factor=float(point["factor"]) if smears else 1.0,
        )

    def _shares_validation(self, point: mf.Member) -> bool:
        """All candidates of one choice are compared with the same null model, in the same folds."""
        if len(point.constraints) <= len(FIGURES):
            return False
        error, explained = self.facts["error"], self.facts["explained"]
        if explained is None:
            return math.isnan(point["explained"])
        difference = point["error"] * (1 - explained) - error * (1 - point["explained"])
        sizes = point["error"] * (1 + abs(explained)) + error
        return not abs(difference) > 1e-9 * sizes

    def to_json(self) -> bytes:
        """The content of the file that `save` writes."""
        content = {"format": FORMAT, "version": VERSION} | vars(self)
        text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False, default=vars)
        return f"{text}\n".encode()

    def save(self, path: str | PathLike[str]) -> None:
        """Store the model as JSON, for `load_model` and `moframe predict`."""
        mf.write_files({Path(path): self.to_json()})

    def __repr__(self) -> str:
        used = sum(column.matters for column in self.columns)
        return f"<Model of {self.target!r} from {used} of {len(self.columns)} variables>"

    def _needed_columns(self, matrix: Any) -> pd.DataFrame:
        sparse = hasattr(matrix, "tocsc")
        matrix = matrix.tocsc() if sparse else mf.as_array(matrix, "data", ndim=2, allow="nan")
        if matrix.shape[1] != len(self.columns):
            raise mf.InputError(f"data has {matrix.shape[1]} columns, not {len(self.columns)}.")
        needed = [j for j, column in enumerate(self.columns) if column.matters] or [0]
        rows = matrix[:, needed].toarray() if sparse else matrix[:, needed]
        return pd.DataFrame(rows, columns=[self.columns[j].name for j in needed], copy=False)


def _framed(data: Any) -> Any:
    """Rows or columns that go by name become a DataFrame. Other data stays as it is."""
    if isinstance(data, Mapping) and any(map(pd.api.types.is_list_like, data.values())):
        try:
            return pd.DataFrame(dict(data))
        except ValueError:
            raise mf.InputError("The columns of data must be flat, and of one length.") from None
    rows = data if isinstance(data, list) else [data]
    if rows and all(_has_names(row) for row in rows):
        return pd.DataFrame([dict(row) for row in rows])
    return data


def _has_names(row: object) -> bool:
    if isinstance(row, pd.Series):
        return not isinstance(row.index, pd.RangeIndex)
    return isinstance(row, Mapping)


def as_facts(figures: Iterable[float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {k: None if math.isnan(v) else float(v) for k, v in zip(FIGURES, figures, strict=True)}


def load_model(path: str | PathLike[str]) -> Model:
    """The model that `Model.save` or `moframe regress` stored."""
    with mf.reading(path, "a model's file"):
        content = json.loads(Path(path).read_bytes())
        mf.require_format(content, FORMAT, VERSION, path)
        link = content.get("link", "identity")
        classes, offset = content.get("classes"), content.get("offset")
        if link not in ("identity", "log", "logit"):
            raise ValueError
        return Model(
            target=content["target"],
            intercept=_real(content["intercept"]),
            columns=tuple(map(_column, content["columns"])),
            facts=content["facts"],
            link=link,
            factor=_real(content.get("factor", 1)),
            classes=classes and (classes[0], classes[1]),
            offset=offset and Offset(**offset),
        )


def _column(stored: dict[str, Any]) -> Number | Category:
    """Version 1 has no `unit`, `range` or `fill`, and version 2 no `missing` or `counts`."""
    name = stored["name"]
    fill = None if stored.get("fill") is None else _real(stored["fill"])
    if "effects" in stored:
        effects = {level: _real(x) for level, x in stored["effects"].items()}
        counts = stored.get("counts") and {level: int(stored["counts"][level]) for level in effects}
        return Category(name, effects, _real(stored["unseen"]), fill, counts)
    ends = (_real(stored["range"][0]), _real(stored["range"][1])) if stored.get("range") else None
    missing = None if stored.get("missing") is None else _real(stored["missing"])
    unit = str(stored.get("unit", ""))
    return Number(name, _real(stored["coefficient"]), unit, ends, fill, missing)


def _real(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError
    return float(value)
