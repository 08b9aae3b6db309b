"""Copies of cvxpy's expressions with some nodes replaced, to compile, evaluate or price them."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

import moframe as mf


def rewritten(node: Any, rule: Callable[[Any, list[Any]], Any | None]) -> Any:
    """`rule(node, its rewritten arguments)` gives a node's replacement, or None to keep it."""
    arguments = [rewritten(argument, rule) for argument in node.args]
    if (replacement := rule(node, arguments)) is not None:
        return replacement
    return _with_arguments(node, arguments)


def whole_entries(variable: Any) -> NDArray[np.bool_]:
    return marked(variable, "integer") | marked(variable, "boolean")


def marked(variable: Any, attribute: str) -> NDArray[np.bool_]:
    """The attribute is True, False or an index, which each version of cvxpy reads differently."""
    given = variable.attributes[attribute]
    if isinstance(given, bool):
        return np.full(variable.size, given)
    rounded = cp.Variable(variable.shape, integer=given).project(np.full(variable.shape, 0.25))
    return np.ravel(rounded == 0)


def relaxed(variable: Any) -> Any:
    attributes = variable.attributes | {"integer": False, "boolean": False}
    if variable.attributes["boolean"] is True:
        attributes["nonneg"] = True
    return cp.Variable(variable.shape, **attributes)


def is_logic(node: Any) -> bool:
    return type(node).__module__.endswith(".logic")


def linearized(node: Any, arguments: list[Any], links: list[Any]) -> Any:
    """Not, And, Or or Xor of values that are 0 or 1. It adds the constraints that define it."""

    def both(a: Any, b: Any) -> Any:
        product = cp.Variable((a + b).shape, nonneg=True)
        links.extend([product <= a, product <= b, product >= a + b - 1])
        return product

    operations = {
        "And": both,
        "Or": lambda a, b: a + b - both(a, b),
        "Xor": lambda a, b: a + b - 2 * both(a, b),
    }
    kind = type(node).__name__
    return 1 - arguments[0] if kind == "Not" else reduce(operations[kind], arguments)


def domain_floors(parts: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Pairs of an expression and the fixed floor that an atom puts under it, as a root puts 0."""
    limits = [limit for part in parts for limit in part.domain]
    sides = [limit.args for limit in limits if isinstance(limit, cp.constraints.Inequality)]
    return [
        (above, below)
        for below, above in sides
        if isinstance(below, cp.Constant) and not above.is_constant()
    ]


def floored(node: Any, floors: Sequence[tuple[Any, Any]]) -> Any:
    """With those expressions raised to their floors, so that it has a value just below them."""
    by_identity = {id(expression): floor for expression, floor in floors}

    def raised(node: Any, arguments: list[Any]) -> Any | None:
        if id(node) not in by_identity:
            return None
        return cp.maximum(_with_arguments(node, arguments), by_identity[id(node)])

    return rewritten(node, raised) if floors else node


def _with_arguments(node: Any, arguments: list[Any]) -> Any:
    unchanged = all(new is old for new, old in zip(arguments, node.args, strict=True))
    return node if unchanged else node.copy(arguments)


def multipliers(
    objective: Any, constraints: Sequence[Any], design: Mapping[Any, mf.Array]
) -> list[Any]:
    """For each constraint, where the objective is minimized with the design's integers held."""
    copies, held = {}, []
    for variable, value in design.items():
        whole = whole_entries(variable)
        copies[variable.id] = cp.Constant(value) if whole.all() else relaxed(variable)
        if whole.any() and not whole.all():
            held.append(cp.vec(copies[variable.id], order="C")[whole] == np.ravel(value)[whole])

    def copied(node: Any, arguments: list[Any]) -> Any | None:
        if is_logic(node):
            return cp.Constant(node.numeric([argument.value for argument in arguments]))
        return copies[node.id] if isinstance(node, cp.Variable) else None

    own = [rewritten(constraint, copied) for constraint in constraints]
    varying = [constraint for constraint in own if constraint.variables()]
    problem = cp.Problem(cp.Minimize(rewritten(objective, copied)), varying + held)
    try:
        problem.solve(cp.CLARABEL)
    except cp.SolverError as error:
        raise mf.MoframeError(f"The duals of this point were not found: {error}") from None
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise mf.MoframeError(f"The duals of this point were not found: it is {problem.status}.")
    return [c.dual_value if c.variables() else np.zeros(c.shape)[()] for c in own]
