"""Special ordered sets and indicator constraints, and how they reach the engines.

Both come down to *gates*: a variable is 0 whenever a binary has a certain value. An indicator's row
gets a slack with a gate. A set gets a binary for each window of neighbours that may be nonzero, of
which one is open. A gate on a bounded variable is two rows, which any engine takes. Only the others
are left to an engine's own indicator constraints.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.cones import Cones
from moframe_algebraic.integer.presolve import implied_box
from moframe_algebraic.program import Gate, Program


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
        """The program keeps its columns and rows, and further ones follow them."""
        if not self:
            return program
        from scipy import sparse

        n, conditional = program.n, np.array(list(self.conditions), int)
        lower, upper = implied_box(program.with_rows(~np.isin(np.arange(program.m), conditional)))
        A = program.A[conditional]
        rising, falling = A.multiply(A > 0).tocsr(), A.multiply(A < 0).tocsr()
        rising.eliminate_zeros()
        falling.eliminate_zeros()
        with np.errstate(invalid="ignore"):  # a side without a limit needs no slack
            below = np.fmin(rising @ lower + falling @ upper - program.row_lower[conditional], 0)
            above = np.fmax(rising @ upper + falling @ lower - program.row_upper[conditional], 0)

        more = _Additions([*lower, *below], [*upper, *above])
        for slack, (switch, value) in enumerate(self.conditions.values(), n):
            more.gate(Gate(switch, value, slack))
        for members in self.sets:
            more.ordered_set(members)

        size, first_binary = len(more.lower), n + len(conditional)
        slacks = -np.ones(len(conditional)), (conditional, np.arange(n, first_binary))
        own = _widened(program.A, program.m, size) + sparse.csr_array(slacks, (program.m, size))
        rows, columns, entries = np.reshape(more.entries, (-1, 3)).T
        places = rows.astype(int), columns.astype(int)
        added = sparse.csr_array((entries, places), (len(more.limits), size))
        added.eliminate_zeros()
        row_lower, row_upper = np.reshape(more.limits, (-1, 2)).T
        return Program(
            C=np.pad(program.C, ((0, 0), (0, size - n))),
            constants=program.constants,
            H={i: _widened(H, size, size) for i, H in program.H.items()},
            A=sparse.vstack([own, added], format="csr"),
            row_lower=np.r_[program.row_lower, row_lower],
            row_upper=np.r_[program.row_upper, row_upper],
            lower=np.r_[program.lower, more.lower[n:]],
            upper=np.r_[program.upper, more.upper[n:]],
            integers=np.r_[program.integers, np.arange(n, size) >= first_binary],
            cones=Cones(
                _widened(program.cones.G, len(program.cones.h), size),
                program.cones.h,
                program.cones.cones,
            ),
            gates=tuple(more.gates),
        )


class _Additions:
    """Columns and rows that are added one at a time, and the gates that no rows can stand for."""

    def __init__(self, lower: list[float], upper: list[float]) -> None:
        self.lower, self.upper = lower, upper
        self.entries: list[tuple[int, int, float]] = []
        self.limits: list[tuple[float, float]] = []
        self.gates: list[Gate] = []

    def ordered_set(self, members: OrderedSet) -> None:
        if len(windows := members.windows) == 1:
            return
        choices = np.array([self._binary() for _ in windows])
        self._row(dict.fromkeys(choices.tolist(), 1.0), 1, 1)
        for column, around in zip(members.columns.tolist(), windows.T, strict=True):
            switch, *others = choices[around].tolist()
            if others:
                total = dict.fromkeys([switch, *others], 1.0)
                self._row(total | {(switch := self._binary()): -1.0}, 0, 0)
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
        self.lower.append(0)
        self.upper.append(1)
        return len(self.lower) - 1

    def _row(self, entries: Mapping[int, float], lower: float, upper: float) -> None:
        self.entries += [(len(self.limits), j, entry) for j, entry in entries.items()]
        self.limits.append((lower, upper))


def _widened(matrix: Any, rows: int, columns: int) -> Any:
    matrix = matrix.copy()
    matrix.resize((rows, columns))
    return matrix
