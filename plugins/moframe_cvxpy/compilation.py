"""From cvxpy's expressions to the matrix form, by one pass of cvxpy's own compiler.

It compiles Σ wᵢ·fᵢ + tags·x, where w and the tags are Parameters. Setting one weight at a time then
reads off each objective, and numbering the tags reads off the column of each of the user's entries.

The terms c·quad_form(x, P) go past the compiler. For a dense P, that and cvxpy's test of convexity
would take far longer than the front.
"""

import warnings
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.quad_form import QuadForm
from numpy.typing import NDArray
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cone, Cones, Program
from moframe_cvxpy.rewriting import is_logic, linearized, marked, relaxed, rewritten, whole_entries

INFINITE = 1e20


def compile_model(
    objectives: Sequence[Any], constraints: Sequence[Any], variables: Sequence[Any]
) -> tuple[Program, NDArray[np.intp]]:
    """The program, and the column of each of the user's entries."""
    objectives, constraints, stand_ins = _continuous(objectives, constraints, variables)
    forms, rests = zip(*map(split_off_forms, objectives), strict=True)
    tagged, arguments = [stand_ins.get(v.id, v) for v in variables], {}
    for form in chain(*forms):
        argument = form.argument
        if not isinstance(argument, cp.Variable):
            argument = cp.Variable(argument.shape)
            constraints.append(argument == form.argument)
            tagged.append(argument)
        arguments[id(form)] = argument.id

    weights, tag = [cp.Parameter(nonneg=True, value=0.0) for _ in rests], cp.Parameter(value=1.0)
    total = sum(w * cp.sum(rest) for w, rest in zip(weights, rests, strict=True))
    numbers, firsts = _numbers(tagged), np.cumsum([v.size for v in tagged])[:-1]
    shares = np.split(numbers / np.bincount(numbers)[numbers], firsts)
    for variable, share in zip(tagged, shares, strict=True):
        total += tag * (share @ (variable if variable.ndim == 1 else cp.vec(variable, order="C")))
    problem = cp.Problem(cp.Minimize(total), constraints)

    data, _ = _conic_form(problem)
    by_number = np.zeros(numbers.max() + 1, np.intp)
    n = len(data["c"])
    by_number[data["c"].round().astype(int)] = np.arange(n)
    places = dict(zip((v.id for v in tagged), np.split(by_number[numbers], firsts), strict=True))
    columns = by_number[numbers[: sum(variable.size for variable in variables)]]
    C, constants, H = np.empty((len(weights), n)), np.empty(len(weights)), {}
    for i in range(len(weights)):
        for parameter in (tag, *weights):
            parameter.value = float(parameter is weights[i])
        part, constants[i] = _conic_form(problem)
        C[i] = part["c"]
        terms = [form.hessian(places[arguments[id(form)]], n) for form in forms[i]]
        if "P" in part:
            terms.append(_tidy((part["P"] + part["P"].T) / 2))
        if terms := [term for term in terms if term.data.any()]:
            H[i] = sum(terms[1:], terms[0])
    A, b, dims = _tidy(data["A"]), data["b"], data["dims"]
    if not all(np.isfinite(a).all() for a in (C, constants, A.data, *(h.data for h in H.values()))):
        raise mf.InputError("The cvxpy model has a coefficient that is NaN or infinite.")

    integers, lower, upper = np.zeros(n, bool), np.full(n, -np.inf), np.full(n, np.inf)
    integers[columns] = np.concatenate([whole_entries(v) for v in variables])
    binary = columns[np.concatenate([marked(v, "boolean") for v in variables])]
    lower[binary], upper[binary] = 0, 1
    m = dims.zero + dims.nonneg
    row_upper = np.where(b[:m] >= INFINITE, np.inf, b[:m])
    row_lower = np.where(np.arange(m) < dims.zero, row_upper, -np.inf)
    program = Program(
        C, constants, H, A[:m], row_lower, row_upper, lower, upper, integers,
        Cones(A[m:], b[m:], _cones(dims)),
    )  # fmt: skip
    return program.with_constant_rows_rounded().with_bounds_from_rows(), columns


def _continuous(
    objectives: Sequence[Any], constraints: Sequence[Any], variables: Sequence[Any]
) -> tuple[list[Any], list[Any], dict[int, Any]]:
    """Without integers, logic and Parameters. Also what stands in for those, by their ids."""
    model = cp.Problem(cp.Minimize(sum(objectives)), list(constraints))
    stand_ins = {p.id: _constant(p) for p in model.parameters()}
    stand_ins |= {v.id: relaxed(v) for v in variables if whole_entries(v).any()}
    if not stand_ins:
        return list(objectives), list(constraints), {}
    links: list[Any] = []

    def rule(node: Any, arguments: list[Any]) -> Any | None:
        if isinstance(node, cp.Variable | cp.Parameter):
            return stand_ins.get(node.id)
        return linearized(node, arguments, links) if is_logic(node) else None

    goals = [rewritten(objective, rule) for objective in objectives]
    rows = [rewritten(constraint, rule) for constraint in constraints]
    return goals, rows + links, stand_ins


def _numbers(variables: Sequence[Any]) -> NDArray[np.intp]:
    """From 1 on, for each entry. Those of a symmetric matrix share one with their mirror image."""
    parts, first = [], 1
    for variable in variables:
        numbers = first + np.arange(variable.size).reshape(variable.shape)
        if any(variable.attributes[name] for name in ("symmetric", "PSD", "NSD")):
            numbers = np.minimum(numbers, numbers.swapaxes(-1, -2))
        parts.append(numbers.ravel())
        first += variable.size
    return np.concatenate(parts)


def _constant(parameter: Any) -> Any:
    """Its product with a weight would not be linear in the Parameters."""
    constant = cp.Constant(parameter.value)
    return cp.psd_wrap(constant) if parameter.attributes["PSD"] else constant


def _conic_form(problem: Any) -> tuple[dict[str, Any], float]:
    """With the objective's constant. Only the first call compiles."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # its advice is on Parameters that the user never made
            data, _, inverse = problem.get_problem_data(cp.CLARABEL)
    except (cp.SolverError, cp.DCPError, ValueError, NotImplementedError) as error:
        raise mf.InputError(f"cvxpy cannot compile the model: {error}") from None
    return data, float(inverse[-1][cp.settings.OFFSET])


def _tidy(matrix: Any) -> Any:
    matrix = sparse.csr_array(matrix, copy=True)
    matrix.eliminate_zeros()
    return matrix


def _cones(dims: Any) -> list[Cone]:
    """In the order of their rows."""
    return [
        *(Cone("second-order", size) for size in dims.soc),
        *(Cone("semidefinite", order * (order + 1) // 2) for order in dims.psd),
        *[Cone("exponential", 3)] * dims.exp,
        *(Cone("power", 3, (alpha, 1 - alpha)) for alpha in dims.p3d),
        *(Cone("power", len(alphas) + 1, tuple(alphas)) for alphas in getattr(dims, "pnd", ())),
    ]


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
