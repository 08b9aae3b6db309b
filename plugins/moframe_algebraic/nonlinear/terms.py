"""The nonlinear terms of a model, as a factorable program (McCormick, 1976).

Each term is one operation on affine functions of the variables and of earlier terms. With the terms
as further columns, every objective and constraint is a linear row. Terms of one kind and depth are
evaluated together, so the cost in Python goes by the depth of the formulas and not by their number.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import moframe as mf

DENSE = 40_000  # entries, up to which a dense matrix is the faster
TINY = 1e-12  # at which the slope of a root or a logarithm is taken, in place of 0


class Affine(NamedTuple):
    """Σ coefficient × column + constant."""

    coefficients: Mapping[int, float]
    constant: float


class Term(NamedTuple):
    operation: str
    first: Affine
    second: Affine = Affine({}, 0.0)
    """The other factor, the divisor, or the exponent, which is a constant."""


def _off_zero(a: mf.Array) -> mf.Array:
    return np.where(a == 0, TINY, a)


def _power(a: mf.Array, b: mf.Array) -> mf.Array:
    """A root's argument may miss 0 by the rounding of its sum."""
    return np.asarray(np.where((a < 0) & (a > -TINY) & (b % 1 != 0), 0, a) ** b)


OPERATIONS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "product": (np.multiply, lambda a, b: (b, a)),
    "quotient": (np.divide, lambda a, b: (1 / b, -a / b**2)),
    "power": (_power, lambda a, b: (b * np.where(b % 1, np.maximum(a, TINY), a) ** (b - 1),)),
    "exp": (lambda a, _: np.exp(a), lambda a, _: (np.exp(a),)),
    "log": (lambda a, _: np.log(a), lambda a, _: (1 / _off_zero(a),)),
    "sin": (lambda a, _: np.sin(a), lambda a, _: (np.cos(a),)),
    "cos": (lambda a, _: np.cos(a), lambda a, _: (-np.sin(a),)),
    "abs": (lambda a, _: np.abs(a), lambda a, _: (np.sign(a),)),
}
"""Each with its value, and its slopes by the arguments that may vary."""


class _Layer(NamedTuple):
    operation: str
    columns: NDArray[np.intp]
    arguments: Any
    """The rows of all first arguments, and then of all second ones."""
    constants: mf.Array


class Terms(Sequence[Term]):
    """Term j is the column n + j, after the n variables."""

    def __init__(self, n: int, terms: Sequence[Term]) -> None:
        self.n, self._terms = n, terms

    def __len__(self) -> int:
        return len(self._terms)

    def __getitem__(self, j: Any) -> Any:
        return self._terms[j]

    def lifted(self, X: mf.Array) -> mf.Array:
        """A column for each row of X: the variables, and the terms. NaN is outside a domain."""
        V = np.zeros((self.n + len(self), len(X)))
        V[: self.n] = X.T
        for operation, columns, arguments, constants in self._layers:
            both = arguments @ V + constants[:, None]
            V[columns] = OPERATIONS[operation][0](both[: len(columns)], both[len(columns) :])
        return V

    def slopes(self, v: mf.Array) -> mf.Array:
        """Of each entry of a lifted design by the variables, by the forward chain rule."""
        J = np.eye(len(v), self.n)
        for operation, columns, arguments, constants in self._layers:
            both, inner = (arguments @ v + constants).reshape(2, -1), arguments @ J
            outer = OPERATIONS[operation][1](*both)
            J[columns] = outer[0][:, None] * inner[: len(columns)]
            if len(outer) > 1:
                J[columns] += outer[1][:, None] * inner[len(columns) :]
        return J

    def errors(self, v: mf.Array, of_variables: mf.Array) -> mf.Array:
        """By how much each entry of a lifted design moves when the variables are off by so much."""
        errors = np.pad(of_variables, (0, len(self)))
        for operation, columns, arguments, constants in self._layers:
            a, b = (arguments @ v + constants).reshape(2, -1)
            da, db = (abs(arguments) @ errors).reshape(2, -1)
            function = OPERATIONS[operation][0]
            changes = [
                np.abs(function(*moved) - v[columns]) for moved in ((a + da, b), (a, b + db))
            ]
            both = da * db if operation == "product" else 0
            errors[columns] = np.nan_to_num(sum(changes) + both, posinf=0)
        return errors

    def is_singular(self, v: mf.Array, errors: mf.Array) -> bool:
        """Whether a divisor or a logarithm's argument is 0, to within these errors."""
        for operation, _, arguments, constants in self._layers:
            both = (arguments @ v + constants).reshape(2, -1)
            zero_a, zero_b = np.abs(both) <= (abs(arguments) @ errors).reshape(2, -1)
            poles = {"quotient": zero_b, "log": zero_a, "power": zero_a & (both[1] < 0)}
            if np.any(poles.get(operation, False)):
                return True
        return False

    @cached_property
    def _layers(self) -> list[_Layer]:
        depths = [0] * self.n
        for _, first, second in self._terms:
            inputs = (*first.coefficients, *second.coefficients)
            depths.append(1 + max((depths[j] for j in inputs), default=0))

        def kind(j: int) -> tuple[int, str]:
            return depths[self.n + j], self._terms[j].operation

        layers = []
        for (_, operation), group in groupby(sorted(range(len(self)), key=kind), kind):
            members = list(group)
            sums = [self[j].first for j in members] + [self[j].second for j in members]
            constants = np.array([affine.constant for affine in sums])
            matrix = quick(rows_of(sums, len(depths)))
            layers.append(_Layer(operation, self.n + np.array(members), matrix, constants))
        return layers


def rows_of(sums: Sequence[Affine], width: int) -> Any:
    """The sparse matrix of their coefficients."""
    from scipy import sparse

    entries = [entry for affine in sums for entry in affine.coefficients.values()]
    columns = [column for affine in sums for column in affine.coefficients]
    starts = np.cumsum([0, *(len(affine.coefficients) for affine in sums)])
    return sparse.csr_array((entries, columns, starts), (len(sums), width), float)


def quick(matrix: Any) -> Any:
    """In the form in which products with it are faster."""
    return matrix.toarray() if np.prod(matrix.shape) <= DENSE else matrix
