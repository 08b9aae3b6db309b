"""The optimality conditions of a convex quadratic program, as a tableau for principal pivoting.

Each variable and each row has a primal value within its limits, and a dual value: its reduced cost
or its price. One that is *held* at a limit has that limit as its input, and the dual as its output.
Any other has the dual 0 as its input, and the primal as its output. The outputs are linear in the
inputs and the parameters, and the conditions hold while each is within its range. A pivot exchanges
an input with its output (Cottle, Pang and Stone, The Linear Complementarity Problem, chapter 4).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dgemm

import moframe as mf
from moframe_algebraic.program import Program

Indices = NDArray[np.intp]

DELAY = 48  # pivots, which then reach the whole matrix in one product


class Rates:
    """A matrix under principal pivots, as `base − leftᵀ·right`, so that one costs only O(n)."""

    def __init__(self, matrix: mf.Array) -> None:
        self._base, self._count = matrix.copy(), 0
        self._left, self._right = np.empty((2, DELAY, len(matrix)))

    def times(self, vectors: mf.Array) -> mf.Array:
        left, right = self._left[: self._count], self._right[: self._count]
        return np.asarray(self._base @ vectors - left.T @ (right @ vectors))

    def columns(self, indices: Indices) -> mf.Array:
        left, right = self._left[: self._count], self._right[: self._count]
        return np.asarray(self._base[:, indices] - left.T @ right[:, indices])

    def pivot(self, indices: Indices) -> mf.Array:
        """Returns the new columns of these indices."""
        left, right = self._left[: self._count], self._right[: self._count]
        columns, rows = self.columns(indices), self._base[indices] - left[:, indices].T @ right
        block, identity = columns[indices], np.eye(len(indices))
        columns[indices], rows[:, indices] = identity, -identity
        columns = columns @ (1 / block if len(indices) == 1 else np.linalg.inv(block))
        # The update gives the pivots' own rows and columns afresh, so nothing cancels in them.
        self._base[indices] = self._base[:, indices] = left[:, indices] = right[:, indices] = 0
        if (count := self._count + len(indices)) <= DELAY:
            self._left[self._count : count], self._right[self._count : count] = columns.T, rows
        else:
            left, right, count = np.vstack([left, columns.T]), np.vstack([right, rows]), 0
            dgemm(-1.0, right.T, left.T, 1.0, self._base.T, trans_b=True, overwrite_c=True)
        self._count = count
        return np.asarray(columns)


class Tableau:
    def __init__(self, H: mf.Array, program: Program, costs: mf.Array) -> None:
        """`costs` has the constant term and that of λ. The outputs also have one for a shift."""
        self.n, A = program.n, program.A.toarray()
        self._matrix = np.block([[H, -A.T], [A, np.zeros((program.m, program.m))]])
        self._costs = np.pad(costs, [(0, program.m), (0, 0)])
        self.lower = np.r_[program.lower, program.row_lower]
        self.upper = np.r_[program.upper, program.row_upper]
        self._columns = np.arange(len(self.lower)) < self.n
        self.rates = Rates(self._matrix)
        """Of each output in each input. It stays positive semidefinite, though not symmetric."""
        self.held, self.inputs = self._columns.copy(), np.zeros(len(self.lower))
        self.outputs = np.pad(self._costs, [(0, 0), (0, 1)])

    def ranges(self) -> tuple[mf.Array, mf.Array]:
        """Of the outputs. A dual may push only against the limit at which its primal is held."""
        low = np.where(self.inputs == self.upper, -np.inf, 0)
        high = np.where(self.inputs == self.lower, np.inf, 0)
        return np.where(self.held, low, self.lower), np.where(self.held, high, self.upper)

    def solution(self, parameters: mf.Array) -> mf.Array:
        """The variables, and then the rows' prices."""
        inputs = parameters[0] * self.inputs
        return np.where(self.held == self._columns, inputs, self.outputs @ parameters)

    def move(self, indices: Indices, inputs: mf.Array) -> None:
        changes = np.zeros(len(self.inputs))
        changes[indices] = inputs - self.inputs[indices]
        self.outputs[:, 0] += self.rates.times(changes)
        self.inputs[indices] = inputs

    def pivot(self, indices: Indices, values: mf.Array) -> None:
        """These outputs become inputs, with these values."""
        outputs, misses = self.outputs, -self.outputs[indices]
        misses[:, 0] += values
        outputs[indices] = 0
        outputs += self.rates.pivot(indices) @ misses
        outputs[indices, 0] += self.inputs[indices]
        self.inputs[indices], self.held[indices] = values, ~self.held[indices]

    def refine(self) -> float:
        """One step of iterative refinement. Returns the largest change, relative to its column."""
        pivoted = (self.held != self._columns)[:, None]
        inputs, outputs = np.outer(self.inputs, [1, 0]), self.outputs[:, :2]
        unknowns, sides = np.where(pivoted, [outputs, inputs], [inputs, outputs])
        residuals = self._matrix @ unknowns + self._costs - sides
        change = residuals * ~pivoted - self.rates.times(residuals * pivoted)
        outputs += change
        return float((np.abs(change) / (1 + np.abs(outputs).max(axis=0))).max())
