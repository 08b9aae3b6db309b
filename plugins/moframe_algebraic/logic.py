"""Special ordered sets and indicator constraints, and how they reach the engines.

A set gets a binary for each window of neighbours that may be nonzero, of which one is open. On
bounded variables both rules are then rows with a big M, which any engine takes. What is left are
*gates*, for an engine's own indicator constraints: a variable is 0 whenever a binary has a certain
value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.integer.presolve import implied_box
from moframe_algebraic.program import Gate, Program

LARGEST_M = 1e10  # a bound beyond it would round a row's limit away, and counts as none


class OrderedSet(NamedTuple):
    """At most `order` of its variables are nonzero, and those are neighbours."""

    name: str
    order: int
    columns: NDArray[np.intp]

    @classmethod
    def by_weights(cls, name: str, order: int, weights: Mapping[int, float]) -> "OrderedSet":
        return cls(name, order, np.array(sorted(weights, key=weights.__getitem__), np.intp))

    @property
    def windows(self) -> NDArray[np.bool_]:
        """A row for each choice of the members that may be nonzero."""
        size = len(self.columns)
        after = np.arange(size) - np.arange(max(size - self.order, 0) + 1)[:, None]
        return np.asarray((after >= 0) & (after < self.order))

    def excess(self, X: mf.Array) -> mf.Array:
        """For each row of X and each window, the sum of the members outside it."""
        return np.asarray(np.abs(X[:, self.columns]) @ ~self.windows.T)

    def zeros(self, x: mf.Array) -> NDArray[np.intp]:
        """The columns outside the window that fits x best."""
        return np.asarray(self.columns[~self.windows[self.excess(x[None]).argmin()]])


@dataclass(frozen=True)
class Logic:
    """The rules of a model that are no plain rows."""

    sets: Sequence[OrderedSet] = ()
    conditions: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """By a row: the column of a binary, and the value of it at which the row must hold."""

    def __bool__(self) -> bool:
        return bool(self.sets or self.conditions)

    def with_rows(self, kept: NDArray[np.bool_]) -> "Logic":
        places = np.cumsum(kept) - 1
        conditions = {int(places[i]): when for i, when in self.conditions.items() if kept[i]}
        return replace(self, conditions=conditions)

    def in_force(self, X: mf.Array, m: int) -> NDArray[np.bool_]:
        """Whether each of the m rows must hold at each design."""
        holds = np.ones((len(X), m), bool)
        switches, values = np.array(list(self.conditions.values()), int).reshape(-1, 2).T
        holds[:, list(self.conditions)] = X[:, switches].round() == values
        return holds

    def imposed_on(self, program: Program) -> Program:
        """Further columns and rows follow the program's own, whose indicators lose their limits."""
        if not self:
            return program
        from scipy import sparse

        n, conditional = program.n, np.isin(np.arange(program.m), list(self.conditions))
        lower, upper = implied_box(program.with_rows(~conditional))
        more = _Additions(
            np.where(lower < -LARGEST_M, -np.inf, lower).tolist(),
            np.where(upper > LARGEST_M, np.inf, upper).tolist(),
        )
        A = program.A
        for i, (switch, value) in self.conditions.items():
            part = slice(*A.indptr[i : i + 2])
            terms = dict(zip(A.indices[part].tolist(), A.data[part].tolist(), strict=True))
            more.indicator(switch, value, terms, program.row_lower[i], program.row_upper[i])
        for members in self.sets:
            more.ordered_set(members)

        size = len(more.lower)
        rows, columns, entries = np.reshape(more.entries, (-1, 3)).T
        places = rows.astype(int), columns.astype(int)
        added = sparse.csr_array((entries, places), (len(more.limits), size))
        added.eliminate_zeros()
        row_lower, row_upper = np.reshape(more.limits, (-1, 2)).T
        binaries = np.isin(np.arange(n, size), more.binaries)
        wider = program.with_columns(more.lower[n:], more.upper[n:], binaries)
        return replace(
            wider,
            A=sparse.vstack([wider.A, added], format="csr"),
            row_lower=np.r_[np.where(conditional, -np.inf, program.row_lower), row_lower],
            row_upper=np.r_[np.where(conditional, np.inf, program.row_upper), row_upper],
            gates=tuple(more.gates),
        )


class _Additions:
    """Columns and rows that are added one at a time, and the gates that no rows can stand for."""

    def __init__(self, lower: list[float], upper: list[float]) -> None:
        self.lower, self.upper = lower, upper
        self.entries: list[tuple[int, int, float]] = []
        self.limits: list[tuple[float, float]] = []
        self.gates: list[Gate] = []
        self.binaries: list[int] = []

    def indicator(
        self, switch: int, value: int, terms: Mapping[int, float], floor: float, cap: float
    ) -> None:
        """Each side is ±terms <= limit + M·opening, or else has a slack behind a gate."""
        slope, offset = (-1, 1) if value else (1, 0)
        for sign, limit in ((1, cap), (-1, -floor)):
            row = {j: sign * entry for j, entry in terms.items() if entry}
            most = sum(e * (self.upper[j] if e > 0 else self.lower[j]) for j, e in row.items())
            if most <= limit:
                continue
            if most < np.inf:
                big_m = most - limit
                row[switch] = row.get(switch, 0) - slope * big_m
                self._row(row, -np.inf, limit + offset * big_m)
            else:
                slack = self._column(0, np.inf)
                self._row(row | {slack: -1.0}, -np.inf, limit)
                self.gates.append(Gate(switch, value, slack))

    def ordered_set(self, members: OrderedSet) -> None:
        if len(windows := members.windows) == 1:
            return
        choices = np.array([self._binary() for _ in windows])
        self._row(dict.fromkeys(choices.tolist(), 1.0), 1, 1)
        for column, around in zip(members.columns.tolist(), windows.T, strict=True):
            switch, *others = choices[around].tolist()
            if others:
                total = dict.fromkeys([switch, *others], 1.0)
                switch = self._binary()
                self._row(total | {switch: -1.0}, 0, 0)
            self.gate(Gate(switch, 0, column))

    def gate(self, gate: Gate) -> None:
        """With the opening y or 1 − y, the rows are lower·opening <= z <= upper·opening."""
        lower, upper = self.lower[gate.column], self.upper[gate.column]
        slope, offset = (-1, 1) if gate.value else (1, 0)
        if lower > -np.inf:
            self._row({gate.column: 1, gate.switch: -slope * lower}, offset * lower, np.inf)
        if upper < np.inf:
            self._row({gate.column: 1, gate.switch: -slope * upper}, -np.inf, offset * upper)
        if upper - lower == np.inf:
            self.gates.append(gate)

    def _binary(self) -> int:
        self.binaries.append(self._column(0, 1))
        return self.binaries[-1]

    def _column(self, lower: float, upper: float) -> int:
        self.lower.append(lower)
        self.upper.append(upper)
        return len(self.lower) - 1

    def _row(self, entries: Mapping[int, float], lower: float, upper: float) -> None:
        self.entries += [(len(self.limits), j, entry) for j, entry in entries.items()]
        self.limits.append((lower, upper))
