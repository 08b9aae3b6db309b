"""Copies of cvxpy's expressions with some of their nodes replaced."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import cvxpy as cp


def rewritten(node: Any, rule: Callable[[Any, list[Any]], Any | None]) -> Any:
    """`rule(node, its rewritten arguments)` gives a node's replacement, or None to keep it."""
    arguments = [rewritten(argument, rule) for argument in node.args]
    if (replacement := rule(node, arguments)) is not None:
        return replacement
    return _with_arguments(node, arguments)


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
