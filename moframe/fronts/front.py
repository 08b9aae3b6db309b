"""A Pareto front, with the record of every attempt that led to it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moframe.errors import InputError, MoframeWarning, index_of, unknown_name
from moframe.evaluation.budget import Ending
from moframe.fronts import indicators, selection, storage
from moframe.fronts.active import marked_by_itself
from moframe.fronts.dominance import non_dominated
from moframe.fronts.point import FIELDS, Point, Points
from moframe.fronts.records import Guarantee, Labels, Provenance
from moframe.fronts.sandwich import Band
from moframe.fronts.trade_offs import normals
from moframe.problems.region import Interval
from moframe.problems.tolerances import RESOLUTION
from moframe.support.indexed import entries_of
from moframe.support.inputs import Array, as_array, has_names, weight_rows
from moframe.support.labels import distinct
from moframe.support.output import spreadsheet_text, write_files

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Front:
    """The non-dominated points that a run has found, sorted by the first objective.

    It is a sequence of points. `front[3]` is one, `front[mask]` and `front.where(...)` are smaller
    fronts, and `front["cost"]` is a column. An indexed variable is a DataFrame, with a row for each
    point. `select` picks a point, and `report` shows them all.
    """

    points: Points
    """Every attempt in order, with those that failed, repeat another or are dominated."""
    order: NDArray[np.intp]
    """Which of those are on the front."""
    labels: Labels
    guarantee: Guarantee
    provenance: Provenance

    @classmethod
    def of(
        cls,
        points: Sequence[Point],
        objective_names: Sequence[str],
        variable_names: Sequence[str],
        solver: str,
        signs: Array | None = None,
    ) -> Front:
        """The non-dominated ones among points from elsewhere, of which nothing is claimed."""
        k, n = len(objective_names), len(variable_names)
        signs = np.ones(k) if signs is None else signs
        table = (
            Points.of(points) if points else Points.of_designs(np.empty((0, n)), np.empty((0, k)))
        )
        order = non_dominated(replace(table, f=table.f * signs))[:: int(signs[0])]
        labels = Labels(tuple(objective_names), tuple(variable_names), signs)
        return cls(table, order, labels, Guarantee(), Provenance(solver))

    @property
    def objective_names(self) -> tuple[str, ...]:
        return self.labels.objective_names

    @property
    def variable_names(self) -> tuple[str, ...]:
        return self.labels.variable_names

    @property
    def signs(self) -> Array:
        """−1 for an objective that is maximized."""
        return self.labels.signs

    @property
    def choice_labels(self) -> dict[int, list[Any]]:
        """By a variable's index: what its values 0, 1, … stand for, as numbers or texts."""
        return {j: options.shown for j, options in self.labels.choices.items()}

    @property
    def complete(self) -> bool:
        """Whether it is proved to hold every non-dominated objective vector."""
        return self.guarantee.complete

    @property
    def ranges(self) -> Array | None:
        """Of the objectives between the end points, where those were solved for."""
        return self.guarantee.ranges

    @property
    def within(self) -> dict[str, Interval]:
        """The region that it was solved in, to which `complete` and `error_bound` refer."""
        return dict(self.guarantee.within)

    @property
    def solver(self) -> str:
        return self.provenance.solver

    @property
    def evaluations(self) -> int:
        return self.provenance.evaluations

    @property
    def failures(self) -> int:
        """How many of the evaluations failed."""
        return self.provenance.failures

    @property
    def ending(self) -> Ending | None:
        """It equals "finished", "max_evaluations", "time_limit", "interrupt" or "error"."""
        return self.provenance.ending

    @property
    def partial(self) -> bool:
        """Whether the run ended before it had done what it was asked for."""
        return self.provenance.partial

    @property
    def remarks(self) -> tuple[str, ...]:
        """The run's warnings about the front."""
        return self.provenance.remarks

    @cached_property
    def members(self) -> Points:
        """The points on the front, sorted by the first objective."""
        return self.points[self.order]

    @property
    def X(self) -> Array:
        """The variables, a row for each point. It holds an option's index, or a count of steps."""
        return self.members.x

    @property
    def F(self) -> Array:
        """The objectives in the user's signs, a row for each point."""
        return self.members.f

    @property
    def standard_errors(self) -> Array | None:
        """Of each entry of F, where noise has made them estimates, and otherwise None."""
        errors = self.guarantee.standard_errors
        return None if errors is None else errors[self.order]

    @property
    def confidence(self) -> float | None:
        """With which each point keeps each limit, under noise, and otherwise None."""
        return self.guarantee.confidence

    @property
    def corners(self) -> NDArray[np.bool_]:
        """Whether each row of X is a corner, on the exact front of a linear or quadratic model."""
        return self.members.corner

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[Member]:
        return map(self._member, range(len(self)))

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Member: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    @overload
    def __getitem__(self, key: slice | list[int] | list[bool] | NDArray[Any]) -> Front: ...
    def __getitem__(self, key: Any) -> Member | NDArray[Any] | pd.DataFrame | Front:
        if isinstance(key, str):
            return self._column(key) if (table := self._indexed(key)) is None else table
        if isinstance(key, list) and any(isinstance(item, str) for item in key):
            raise IndexError("A front takes one name at a time; to_frame() has them all.")
        rows = np.arange(len(self))[key if isinstance(key, slice | list) else np.asarray(key)]
        if isinstance(key, tuple) or rows.ndim > 1:
            raise IndexError("A front takes one index, a slice, a mask, or a list of indices.")
        if rows.ndim == 0:
            return self._member(int(rows))
        kept = np.unique(rows)
        guarantee = self.guarantee if len(kept) == len(self) else self.guarantee.of_a_part()
        return replace(self, order=self.order[kept], guarantee=guarantee)

    def with_columns(self, columns: Mapping[str, ArrayLike]) -> Front:
        """With further numbers for each point, by name. Tables, `where` and the page have them."""
        values = np.full((len(self.points), len(columns)), np.nan)
        for j, (name, given) in enumerate(columns.items()):
            column = as_array(given, f"The column {name!r}", ndim=1, allow="nan")
            if len(column) != len(self):
                raise InputError(f"{name!r} has {len(column)} values for {len(self)} points.")
            values[self.order, j] = column
        labels = replace(
            self.labels,
            output_names=(*self.labels.output_names, *map(str, columns)),
            sides=np.hstack([self.labels.sides, np.tile([[-np.inf], [np.inf]], len(columns))]),
        )
        points = replace(self.points, constraints=np.hstack([self.points.constraints, values]))
        return replace(self, points=points, labels=labels)

    def where(self, limits: Mapping[str, object] | None = None, /, **more: object) -> Front:
        """The points within some limits, as in `where(cost=(None, 100), material="steel")`.

        A name is that of an objective, a variable or a limited output; give a dictionary if it is
        no Python name. A limit is `(low, high)`, which includes both and leaves None open, or one
        value, or a set of values. For a choice, a list is a set of options too.
        """
        kept = np.ones(len(self), bool)
        for name, limit in {**(limits or {}), **more}.items():
            column = self._column(name)
            labels = self.choice_labels.get(self._place(name) - len(self.signs))
            kept &= selection.meets(column, limit, name, labels)
        return self[kept]

    def trade_offs(self, of: str, per: str) -> Array:
        """At each point, by how much the objective `of` worsens for each unit that `per` improves.

        Any other objectives are held. The rate is exact where a solve's Lagrange multipliers give
        it, and at a corner it lies between those of the two sides. Otherwise it is estimated from
        the neighbouring points, and is NaN if they are too few.
        """
        return self._trade_offs(of, per, list(range(len(self))))

    def report(self, title: str = "Pareto front", *, chosen: Member | None = None) -> bytes:
        """An interactive HTML page that needs no other file and no network.

        It opens on the point `chosen`, or else on the knee.
        """
        from moframe.fronts.page import facts_of, page

        return page(
            self.members,
            self.labels,
            title=title,
            facts=facts_of(len(self), self.guarantee, self.provenance, self._band),
            chosen=None if chosen is None else self._row_of(chosen),
            band=self._band,
            normals=self._normals,
            errors=self.standard_errors,
        )

    def _repr_html_(self) -> str:
        from moframe.fronts.plots import notebook_view

        return notebook_view(repr(self)[1:-1], self.to_frame(), len(self.signs), self.plot)

    def __repr__(self) -> str:
        kind = "Partial front" if self.partial else "Complete front" if self.complete else "Front"
        points = "points" if self.confidence is None else "estimated points"
        return f"<{kind}: {len(self)} {points} from {len(self.points)} attempts by {self.solver}>"

    @cached_property
    def error_bound(self) -> float | None:
        """Each true Pareto point is matched to within this share of `ranges` by one of ours.

        On a convex front, a mix of our points may be the match.
        """
        return self.guarantee.error_bound(self.F * self.signs)

    def hypervolume(self, ref: ArrayLike | None = None) -> float:
        """The volume between the front and `ref`, in the user's units.

        The default reference is the nadir plus 10% of the range, so that the ends count.
        """
        F = self.F * self.signs
        if ref is not None:
            return indicators.hypervolume(F, self._vector(ref, "ref", np.nan) * self.signs)
        return (
            indicators.hypervolume(F, F.max(axis=0) + 0.1 * indicators.spans(F)) if len(F) else 0.0
        )

    def igd_plus(self, reference: Front | ArrayLike) -> float:
        """The mean distance by which it falls short of a reference front, in that one's ranges."""
        return indicators.igd_plus(self.F * self.signs, self._reference(reference))

    def epsilon_indicator(self, reference: Front | ArrayLike) -> float:
        """The most by which it falls short of a reference front, in that one's ranges."""
        return indicators.epsilon_indicator(self.F * self.signs, self._reference(reference))

    def select(
        self,
        rule: str | None = None,
        *,
        weights: Mapping[str, float] | ArrayLike | None = None,
        reference: Mapping[str, float] | ArrayLike | None = None,
    ) -> Member:
        """Pick one point: the knee, the best under `weights`, or the best for a `reference`.

        Args:
            rule: "knee", the default, is where the front bulges most towards the ideal point, with
                the objectives scaled to their ranges. On a concave or straight front it is the
                point whose worst objective is best.
            weights: What a unit of each objective is worth, by name or in order. One that is left
                out counts for nothing.
            reference: Wished-for values, by name or in order. If some objectives are left out, it
                is the point that meets the wishes and is best in the rest. Otherwise, or if no
                point meets them, the worst shortfall is least, as a share of its range. A warning
                says if the point misses a wish.
        """
        if isinstance(rule, Mapping):
            raise InputError("Say what the numbers are: select(reference=…) or select(weights=…).")
        if rule not in (None, "knee"):
            raise InputError(unknown_name("rule", str(rule), ["knee"]))
        if sum(choice is not None for choice in (rule, weights, reference)) > 1:
            raise InputError("Select by one of 'knee', weights and reference.")
        if len(self) == 0:
            raise InputError("The front is empty, so there is no point to select.")
        F = self.F * self.signs
        if weights is not None:
            return self[selection.by_weights(F, weight_rows(self._vector(weights, "weights"))[0])]
        if reference is not None:
            wishes = self._vector(reference, "reference", np.nan) * self.signs
            row = selection.by_reference(F, wishes)
            if missed := selection.missed(F, row, wishes, self.objective_names, self.signs):
                warnings.warn(missed, MoframeWarning, stacklevel=2)
            return self[row]
        return self[selection.knee(F)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each point: the objectives, the status, the variables, the outputs.

        Under noise, the objectives' standard errors come last.
        """
        import pandas as pd

        labels, further = self.labels, self.labels.tabled
        if len(self) and (labels.choices or labels.whole is not None):
            variables = [self._variable(j).tolist() for j in range(self.X.shape[1])]
            columns = [*self.F.T, *variables, *self.members.constraints[:, further].T]
            frame = pd.DataFrame(dict(enumerate(columns)))
        else:
            frame = pd.DataFrame(np.hstack([self.F, self.X, self.members.constraints[:, further]]))
        frame.insert(self.F.shape[1], "status", self.members.status)
        names = [*self.objective_names, "status", *self.variable_names]
        names += [labels.output_names[j] for j in further]
        if (errors := self.standard_errors) is not None:
            frame = pd.concat([frame, pd.DataFrame(errors)], axis="columns")
            names += labels.error_names
        return frame.set_axis(distinct(names), axis="columns")

    def to_csv(self) -> bytes:
        """`to_frame` as CSV, with names and labels that a spreadsheet cannot take for formulas."""
        frame = self.to_frame().rename(columns=spreadsheet_text)
        for j in self.choice_labels:
            name = frame.columns[self.F.shape[1] + 1 + j]
            frame[name] = [spreadsheet_text(c) if isinstance(c, str) else c for c in frame[name]]
        return frame.to_csv(index=False).encode()

    def plot(self, ax: Axes | None = None, *, label: str | None = None) -> Axes:
        """Draw the front. Pass the same `ax` again to overlay fronts."""
        from moframe.fronts.plots import plot_front

        names, errors = self.objective_names, self.standard_errors
        return plot_front(self.members, self.corners, names, self._band, errors, ax, label)

    def plot_variables(
        self, ax: Axes | None = None, *, scales: ArrayLike = 1.0, along: Array | None = None
    ) -> Axes:
        """Draw each variable times its scale, against the last objective or a value for each point.

        A scale of 0 hides a variable.
        """
        from moframe.fronts.plots import plot_paths

        scales, n = as_array(scales, "scales"), len(self.variable_names)
        if scales.shape not in ((), (n,)):
            raise InputError(f"scales has shape {scales.shape}, but there are {n} variables.")
        scales = np.broadcast_to(scales, n)
        shown = np.flatnonzero(scales)
        names = [self.variable_names[j] for j in shown]
        paths = self._numbers[:, shown] * scales[shown]
        along, name = (self.F[:, -1], self.objective_names[-1]) if along is None else (along, "")
        return plot_paths(along, paths, name, names, ax)

    def save(self, path: str | PathLike[str]) -> None:
        """Store the whole front, for `moframe.load`."""
        write_files({Path(path): encode(self)})

    @property
    def _band(self) -> Band | None:
        bound, ranges, signs = self.error_bound, self.ranges, self.signs
        if bound is None or ranges is None or self.complete:
            return None
        convex = self.guarantee.enclosure_width is None
        exact = bound <= RESOLUTION and bool(self.corners.any())
        return Band(bound, -bound * ranges * signs, signs, convex, exact)

    def _member(self, row: int) -> Member:
        point = self.members[row]
        return Member(*(getattr(point, name) for name in FIELDS), _front=self, row=row)

    def _row_of(self, point: Member) -> int:
        """The point may come from a part of this front, where its row is another."""
        if isinstance(point, Member) and point.f.shape == self.signs.shape:
            for row in np.flatnonzero((point.f == self.F).all(axis=1)).tolist():
                if self[row] == point:
                    return int(row)
        raise InputError(
            "chosen must be a point of this front, such as front[3] or front.select()."
        )

    @cached_property
    def _names(self) -> list[str]:
        """Of the objectives, the variables and the limited outputs."""
        return distinct(self.objective_names + self.variable_names + self.labels.output_names)

    def _place(self, name: str) -> int:
        return index_of(name, self._names, "objective, variable or limit")

    def _indexed(self, name: str) -> pd.DataFrame | None:
        """The variables `name[…]` by their keys, unless the name is a column's own."""
        labels = self.labels
        if name in self._names or not (
            entries := entries_of(name, self.variable_names, labels.index_names)
        ):
            return None
        import pandas as pd

        places, keys = entries
        if labels.choices:
            return pd.DataFrame({j: self._variable(j) for j in places}).set_axis(keys, axis=1)
        values = self._numbers[:, places]
        whole = all(map(labels.is_integer, places)) and (np.abs(values) < 2**53).all()
        return pd.DataFrame(values.astype(int if whole else float), columns=keys)

    def _column(self, name: str) -> NDArray[Any]:
        j, k, n = self._place(name), len(self.objective_names), len(self.variable_names)
        if j >= k + n:
            return np.array(self.members.constraints[:, j - k - n])
        if not len(self):
            return np.empty(0)
        return np.array(self.F[:, j]) if j < k else self._variable(j - k)

    @cached_property
    def _numbers(self) -> Array:
        return self.labels.numbers(self.X)

    def _variable(self, j: int, rows: slice = slice(None)) -> NDArray[Any]:
        """A column of X as the user knows it. Where it does not exist it is NaN, or no label."""
        column = self._numbers[rows, j]
        if options := self.labels.choices.get(j):
            return np.array([options.shown[int(i)] if i >= 0 else None for i in column], object)
        whole = self.labels.is_integer(j) and (np.abs(column) < 2**53).all()
        return column.astype(int if whole else float)

    @cached_property
    def _whole(self) -> tuple[Array, NDArray[np.intp]]:
        """The minimized front before any narrowing, and the row there of each of our points."""
        minimized = replace(self.points, f=self.points.f * self.signs)
        rows = np.union1d(non_dominated(minimized), self.order)
        by_first = np.argsort(minimized.f[rows, 0], kind="stable")
        return minimized.f[rows[by_first]], np.argsort(by_first)[np.searchsorted(rows, self.order)]

    def _normals(self, rows: list[int]) -> Array:
        if not rows:
            return np.empty((0, len(self.signs)))
        (F, places), points = self._whole, self.members[np.array(rows)]
        known = (
            self.guarantee.weights_are_normals & points.solved & np.isinf(points.caps).all(axis=1)
        )
        return normals(
            F, places[rows].tolist(), points.weights * known[:, None], self.guarantee.planes
        )

    def _trade_offs(self, of: str, per: str, rows: list[int]) -> Array:
        i, j = (index_of(name, self.objective_names, "objective") for name in (of, per))
        if i == j:
            raise InputError(f"A trade-off needs two objectives, and not {of!r} twice.")
        found = self._normals(rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            return found[:, j] / found[:, i]

    def _vector(self, values: Any, name: str, default: float = 0.0) -> Array:
        """A number for each objective. Those that are left out or None get the default."""
        names = distinct(self.objective_names)
        if isinstance(values, list | tuple) and len(values) == len(names):
            values = dict(zip(names, values, strict=True))
        if has_names(values):
            vector = np.full(len(self.signs), np.nan)
            for key, value in values.items():
                j = index_of(key, names, "objective")
                vector[j] = np.nan if value is None else as_array(value, f"{name}[{key!r}]", ndim=0)
            if np.isnan(vector).all():
                raise InputError(f"{name} needs a number for at least one objective.")
            return np.where(np.isnan(vector), default, vector)
        vector = as_array(values, name)
        if vector.shape != self.signs.shape:
            raise InputError(f"{name} must hold {len(self.signs)} numbers, one for each objective.")
        return vector

    def _reference(self, reference: Front | ArrayLike) -> Array:
        F = (
            reference.F
            if isinstance(reference, Front)
            else as_array(reference, "reference", ndim=2)
        )
        if F.shape[1] != len(self.signs):
            raise InputError(f"The reference has {F.shape[1]} objectives, not {len(self.signs)}.")
        return F * self.signs


@dataclass(frozen=True, slots=True, eq=False)
class Member(Point):
    """A point of a front. `member["cost"]` is an objective, a variable or a limited output.

    An indexed variable is a Series. Members with the same design and objectives are equal.
    """

    _front: Front = field(repr=False, kw_only=True)
    row: int = field(kw_only=True)
    """Its place in the front's `F` and `X`."""

    @property
    def variable_names(self) -> tuple[str, ...]:
        """Of the entries of `x`."""
        return self._front.variable_names

    @property
    def design(self) -> dict[str, Any]:
        """The variables that exist, by name, as a Simulation's `run` gets them.

        A file has only the labels of options.
        """
        return self._design(distinct(self._front.variable_names))

    def to_dict(self) -> dict[str, Any]:
        """The objectives and then the `design`, by name."""
        names, k = distinct(self._front.objective_names + self._front.variable_names), len(self.f)
        return dict(zip(names[:k], self.f.tolist(), strict=True)) | self._design(names[k:])

    def _design(self, names: list[str]) -> dict[str, Any]:
        front, own, design = self._front, slice(self.row, self.row + 1), {}
        for j in np.flatnonzero(~np.isnan(front._numbers[self.row])).tolist():
            if options := front.labels.choices.get(j):
                design[names[j]] = options.labels[int(self.x[j])]
            else:
                design[names[j]] = front._variable(j, own).tolist()[0]
        return design

    def trade_off(self, of: str, per: str) -> float:
        """By how much the objective `of` worsens here for each unit by which `per` improves."""
        return float(self._front._trade_offs(of, per, [self.row])[0])

    def keys(self) -> KeysView[str]:
        """Those of `to_dict`."""
        return self.to_dict().keys()

    def __getitem__(self, name: str) -> Any:
        if (table := self._front._indexed(name)) is not None:
            return table.iloc[self.row].rename(name)
        return self._front._column(name)[self.row : self.row + 1].tolist()[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Member):
            return NotImplemented
        return np.array_equal(self.x, other.x) and np.array_equal(self.f, other.f)

    def __hash__(self) -> int:
        return hash(tuple(self.f.tolist()))


def encode(front: Front) -> bytes:
    """The content of the file that `Front.save` writes."""
    parts = {"order": front.order} | front.points.stored(front.labels.output_names)
    parts |= front.labels.stored()
    parts |= front.guarantee.stored(len(front.signs)) | front.provenance.stored()
    return storage.pack(parts)


def load(path: str | PathLike[str]) -> Front:
    """Open a front that `Front.save` or `moframe solve` has stored. No code in the file is run."""
    with storage.unpacked(Path(path)) as parts:
        labels = Labels.restored(parts)
        n_var, n_obj = len(labels.variable_names), len(labels.signs)
        points = Points.restored(parts, n_var, n_obj, labels.output_names)
        order = parts.array("order", (None,), "iu")
        storage.require(len(np.intersect1d(order, np.flatnonzero(points.feasible))) == len(order))
        for j, options in labels.choices.items():
            storage.require(np.isin(points.x[order, j], range(len(options.shown))).all())
        if parts.header["version"] < 3:
            points = marked_by_itself(points, order, labels)
        guarantee = Guarantee.restored(parts, labels, len(points))
        return Front(points, order, labels, guarantee, Provenance.restored(parts))
