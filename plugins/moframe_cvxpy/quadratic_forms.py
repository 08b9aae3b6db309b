"""The terms c·quad_form(x, P) of an objective, which go to the matrix form past cvxpy.

For a dense P, cvxpy's test of convexity and its compiler would take far longer than the front.
"""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.quad_form import QuadForm
from numpy.typing import NDArray
from scipy import sparse


class Form(NamedTuple):
    factor: Any
    """A constant expression, which may hold Parameters."""
    argument: Any
    matrix: Any

    def hessian(self, columns: NDArray[np.intp], n: int) -> Any:
        """Among n variables, of which the argument is these. `assume_PSD` lets P be unsymmetric."""
        P, factor = self.matrix.value, np.asarray(self.factor.value).item()
        P = P.reshape(len(columns), len(columns))
        P = P + P.T
        if sparse.issparse(P) or (np.diff(columns) <= 0).any() or not np.all(P):
            P = sparse.coo_array(P)
            return sparse.csr_array((factor * P.data, (columns[P.row], columns[P.col])), (n, n))
        starts = np.r_[0, np.bincount(columns, minlength=n).cumsum()] * len(columns)
        indices = np.tile(columns.astype(np.int32), len(columns))
        return sparse.csr_array((factor * np.ravel(P), indices, starts), (n, n))


def split_off_forms(expression: Any) -> tuple[list[Form], Any]:
    """Of a scalar expression: its quadratic forms, and the rest of it."""
    kind, arguments = type(expression), expression.args
    if kind is QuadForm and arguments[0].is_affine() and arguments[1].is_constant():
        if not arguments[0].is_constant():
            return [Form(cp.Constant(1.0), *arguments)], cp.Constant(np.zeros(expression.shape))
    elif kind in (AddExpression, NegExpression, multiply, DivExpression):
        parts = [split_off_forms(argument) for argument in arguments]
        forms = [
            form._replace(factor=form.factor * _slope(expression, i))
            for i, (own, _) in enumerate(parts)
            for form in own
        ]
        if (
            forms
            and all(form.factor.is_constant() for form in forms)
            and not (kind is DivExpression and parts[1][0])
        ):
            return forms, expression.copy([rest for _, rest in parts])
    return [], expression


def _slope(expression: Any, i: int) -> Any:
    """In its argument i."""
    if isinstance(expression, multiply):
        return expression.args[1 - i]
    if isinstance(expression, DivExpression):
        return 1 / expression.args[1]
    return -1 if isinstance(expression, NegExpression) else 1
