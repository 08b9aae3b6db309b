"""A chosen model: its predictions, and its file."""

import json
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

import moframe as mf
from moframe_tables import (
    BLANKS,
    Piece,
    Predictor,
    Source,
    Tally,
    checked_numbers,
    open_source,
    texts,
)

FORMAT, VERSION = "moframe-model", 1


@dataclass(frozen=True)
class Number:
    name: str
    coefficient: float

    @property
    def matters(self) -> bool:
        return self.coefficient != 0


@dataclass(frozen=True)
class Category:
    name: str
    effects: dict[str, float]
    unseen: float
    """For a level that training did not see: the mean effect over the training rows."""

    @property
    def matters(self) -> bool:
        return any(self.effects.values())


@dataclass(frozen=True)
class Model:
    target: str
    intercept: float
    columns: tuple[Number | Category, ...]
    facts: dict[str, Any]
    """How it was chosen, and from what."""

    @classmethod
    def of(
        cls, target: str, predictors: Sequence[Predictor], intercept: float,
        coefficients: mf.Array, facts: dict[str, Any],
    ) -> Self:  # fmt: skip
        values, columns = iter(coefficients.tolist()), list[Number | Category]()
        for predictor in predictors:
            if (counts := predictor.levels) is None:
                columns.append(Number(predictor.name, next(values)))
                continue
            effects = dict.fromkeys(counts, 0.0) | {k: next(values) for k in predictor.indicated}
            mean = sum(effects[level] * count for level, count in counts.items())
            columns.append(Category(predictor.name, effects, mean / sum(counts.values())))
        return cls(target, float(intercept), tuple(columns), facts)

    @property
    def coefficients(self) -> pd.Series:
        """In the data's units. Each level of a category has one, named `column=level`."""
        pairs = []
        for column in self.columns:
            if isinstance(column, Number):
                pairs.append((column.name, column.coefficient))
            else:
                pairs += [(f"{column.name}={level}", x) for level, x in column.effects.items()]
        return pd.Series([x for _, x in pairs], [name for name, _ in pairs])

    def predict(self, data: Any, **reading: Any) -> mf.Array:
        """For a table, whose columns are matched by name, or a matrix with them in order.

        A row that lacks a needed value gets NaN, with a warning.
        """
        if not (isinstance(data, str | PathLike) or hasattr(data, "columns")):
            data = data.toarray() if hasattr(data, "toarray") else data
            matrix = mf.as_array(data, "data", ndim=2, allow="nan")
            if matrix.shape[1] != len(self.columns):
                raise mf.InputError(f"data has {matrix.shape[1]} columns, not {len(self.columns)}.")
            data = pd.DataFrame(matrix, columns=[column.name for column in self.columns])
        return np.concatenate(
            [values for _, values in self.predictions(self.open(data, **reading))]
        )

    def open(self, data: object, **reading: Any) -> Source:
        source = open_source(data, [column.name for column in self.columns], **reading)
        source.keeps_blank_rows = True  # so that the predictions line up with the rows
        return source

    def decimal_of(self, source: Source) -> str:
        """Judged by the columns that judged it in training, where they are there."""
        names = [self.target, *(column.name for column in self.columns)]
        used = map(source.find, filter(source.has, names))
        return source.decimal(used, suspect_points=self.facts.get("decimal") == ",")

    def predictions(self, source: Source) -> Iterator[tuple[Piece, mf.Array]]:
        """Piece by piece. Columns are added in turn, so a row's sum never depends on its piece."""
        needed = {source.find(column.name): column for column in self.columns if column.matters}
        decimal = self.decimal_of(source)
        gaps, strangers = defaultdict[str, Tally](Tally), defaultdict[str, Tally](Tally)
        new_levels = defaultdict[str, Counter[str]](Counter)
        for piece in source.pieces():
            total = np.full(len(piece.places), self.intercept)
            for j, column in needed.items():
                if isinstance(column, Number):
                    share = column.coefficient * checked_numbers(source, piece, j, decimal)
                else:
                    words = texts(piece.columns[j], set(BLANKS) - set(column.effects)).to_pandas()
                    share = np.array(words.map(column.effects), dtype=float)
                    new = np.isnan(share) & words.notna().to_numpy()
                    share[new] = column.unseen
                    strangers[column.name] += Tally.of(new, piece)
                    new_levels[column.name].update(words[new])
                gaps[column.name] += Tally.of(np.isnan(share), piece)
                total += share
            yield piece, total

        for name, tally in strangers.items():
            if tally.count:
                levels = mf.listed(map(repr, new_levels[name]))
                _warn(
                    f"Column {name!r} holds {levels}, which training did not see, in "
                    f"{mf.counted(tally.count, 'row')} ({tally.where(source.place)}); "
                    "the mean effect of the known levels stands in."
                )
        if lacking := {name: tally for name, tally in gaps.items() if tally.count}:
            _warn(
                f"Rows with missing values have no prediction: {Tally.gaps(lacking, source.place)}."
            )

    def to_json(self) -> bytes:
        content = {"format": FORMAT, "version": VERSION} | asdict(self)
        return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n"

    def save(self, path: str | PathLike[str]) -> None:
        mf.write_files({Path(path): self.to_json()})

    def __repr__(self) -> str:
        used = sum(column.matters for column in self.columns)
        return f"<Model of {self.target!r} from {used} of {len(self.columns)} variables>"


def load_model(path: str | PathLike[str]) -> Model:
    """The model that `Model.save` or `moframe regress` stored."""
    with mf.reading(path, "a model's file"):
        content = json.loads(Path(path).read_bytes())
        mf.require_format(content, FORMAT, VERSION, path)
        columns = [
            Category(c["name"], {k: _real(x) for k, x in c["effects"].items()}, _real(c["unseen"]))
            if "effects" in c
            else Number(c["name"], _real(c["coefficient"]))
            for c in content["columns"]
        ]
        return Model(
            content["target"], _real(content["intercept"]), tuple(columns), content["facts"]
        )


def _real(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError
    return float(value)


def _warn(message: str) -> None:
    warnings.warn(message, mf.MoframeWarning, stacklevel=4)
