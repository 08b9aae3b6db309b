"""From cvxpy's expressions to the matrix form, by one pass of cvxpy's own compiler.

It compiles Σ wᵢ·fᵢ + tags·x, where w and the tags are Parameters. Setting one weight at a time then
reads off each objective, and numbering the tags reads off the column of each of the user's entries.
"""

import warnings
from collections.abc import Sequence
from itertools import chain
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

import moframe as mf
from moframe_algebraic import Cone, Cones, Program
from moframe_cvxpy.quadratic_forms import split_off_forms
from moframe_cvxpy.rewriting import is_logic, linearized, rewritten

INFINITE = 1e20


def compile_model(
    objectives: Sequence[Any], constraints: Sequence[Any], variables: Sequence[Any]
) -> tuple[Program, NDArray[np.intp]]:
    """The program, and the column of each of the user's entries."""
    whole = cp.Problem(cp.Minimize(sum(objectives)), list(constraints))
    stand_ins = {p.id: _constant(p) for p in whole.parameters()}
    stand_ins |= {v.id: relaxed(v) for v in variables if whole_entries(v).any()}
    links: list[Any] = []

    def continuous(node: Any, arguments: list[Any]) -> Any | None:
        if isinstance(node, cp.Variable | cp.Parameter):
            return stand_ins.get(node.id)
        return linearized(node, arguments, links) if is_logic(node) else None

    objectives, constraints = (
        [rewritten(part, continuous) if stand_ins else part for part in parts]
        for parts in (objectives, constraints)
    )
    constraints += links
    forms, rests = zip(*map(split_off_forms, objectives), strict=True)
    tagged, arguments = [stand_ins.get(v.id, v) for v in variables], {}
    for form in chain(*forms):
        if not isinstance(argument := form.argument, cp.Variable):
            constraints.append((argument := cp.Variable(argument.shape)) == form.argument)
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
    by_number[data["c"].round().astype(int)] = np.arange(n := len(data["c"]))
    places = dict(zip((v.id for v in tagged), np.split(by_number[numbers], firsts), strict=True))
    columns = by_number[numbers[: sum(variable.size for variable in variables)]]
    C, constants, H = np.empty((len(weights), n)), np.empty(len(weights)), {}
    for i in range(len(weights)):
        for parameter in (tag, *weights):
            parameter.value = float(parameter is weights[i])
        part, constants[i] = _conic_form(problem)
        C[i] = part["c"]
        terms = [form.hessian(places[arguments[id(form)]], n) for form in forms[i]]
        terms += [_tidy((part["P"] + part["P"].T) / 2)] if "P" in part else []
        if terms := [term for term in terms if term.data.any()]:
            H[i] = sum(terms[1:], terms[0])
    A, b, dims = _tidy(data["A"]), data["b"], data["dims"]
    if not all(np.isfinite(a).all() for a in (C, constants, A.data, *(h.data for h in H.values()))):
        raise mf.InputError("The cvxpy model has a coefficient that is NaN or infinite.")

    integers, lower, upper = np.zeros(n, bool), np.full(n, -np.inf), np.full(n, np.inf)
    integers[columns] = np.concatenate([whole_entries(v) for v in variables])
    binary = columns[np.concatenate([_marked(v, "boolean") for v in variables])]
    lower[binary], upper[binary] = 0, 1
    m = dims.zero + dims.nonneg
    row_upper = np.where(b[:m] >= INFINITE, np.inf, b[:m])
    row_lower = np.where(np.arange(m) < dims.zero, row_upper, -np.inf)
    program = Program(
        C, constants, H, A[:m], row_lower, row_upper, lower, upper, integers,
        Cones(A[m:], b[m:], _cones(dims)),
    )  # fmt: skip
    return program.with_constant_rows_rounded().with_bounds_from_rows(), columns


def whole_entries(variable: Any) -> NDArray[np.bool_]:
    return _marked(variable, "integer") | _marked(variable, "boolean")


def _marked(variable: Any, attribute: str) -> NDArray[np.bool_]:
    """The attribute is True, False or an index, which each version of cvxpy reads differently."""
    given = variable.attributes[attribute]
    if isinstance(given, bool):
        return np.full(variable.size, given)
    rounded = cp.Variable(variable.shape, integer=given).project(np.full(variable.shape, 0.25))
    return np.ravel(rounded == 0)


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


def relaxed(variable: Any) -> Any:
    attributes = variable.attributes | {"integer": False, "boolean": False}
    if variable.attributes["boolean"] is True:
        attributes["nonneg"] = True
    return cp.Variable(variable.shape, **attributes)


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
