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


class Tableau:
    def __init__(self, H: mf.Array, program: Program, costs: mf.Array) -> None:
        """`costs` has the constant term and that of λ. The outputs also have one for a shift."""
        self.n, A = program.n, program.A.toarray()
        self._matrix = np.block([[H, -A.T], [A, np.zeros((program.m, program.m))]])
        self._costs = np.pad(costs, [(0, program.m), (0, 0)])
        self.lower, self.upper = (
            np.r_[program.lower, program.row_lower],
            np.r_[program.upper, program.row_upper],
        )
        self._columns = np.arange(len(self.lower)) < self.n
        self.rates = np.array(self._matrix, order="F")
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
        self.outputs[:, 0] += self.rates[:, indices] @ (inputs - self.inputs[indices])
        self.inputs[indices] = inputs

    def pivot(self, indices: Indices, values: mf.Array) -> None:
        """These outputs become inputs, with these values."""
        rates, outputs = self.rates, self.outputs
        inverse = np.linalg.inv(rates[np.ix_(indices, indices)])
        columns, rows = rates[:, indices] @ inverse, rates[indices]
        misses = -outputs[indices]
        misses[:, 0] += values
        outputs += columns @ misses
        outputs[indices] = inverse @ misses
        outputs[indices, 0] += self.inputs[indices]
        dgemm(-1.0, columns, rows, 1.0, rates, overwrite_c=True)
        rates[:, indices], rates[indices] = columns, -inverse @ rows
        rates[np.ix_(indices, indices)] = inverse
        self.inputs[indices], self.held[indices] = values, ~self.held[indices]

    def refine(self) -> float:
        """One step of iterative refinement. Returns the largest change, relative to its column."""
        pivoted = (self.held != self._columns)[:, None]
        inputs, outputs = np.outer(self.inputs, [1, 0]), self.outputs[:, :2]
        unknowns, sides = np.where(pivoted, [outputs, inputs], [inputs, outputs])
        residuals = self._matrix @ unknowns + self._costs - sides
        change = residuals * ~pivoted - self.rates @ (residuals * pivoted)
        outputs += change
        return float((np.abs(change) / (1 + np.abs(outputs).max(axis=0))).max())
