"""The nonlinear parts of Pyomo's expressions, taken apart into terms of one operation each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import isfinite, log
from typing import Any

import pyomo.environ as pyo
from pyomo.common.errors import PyomoException
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr import numeric_expr as nodes

import moframe as mf
from moframe_algebraic import Affine, Formulation, Term, Terms

ONE = Affine({}, 1.0)


class Expressions:
    """A term that occurs many times gets one column, which tightens SCIP's relaxations too."""

    def __init__(self, columns: Mapping[int, int]) -> None:
        self._columns = columns
        """By each variable's identity."""
        self._terms: list[Term] = []
        self._places: dict[object, int] = {}
        self._parts: dict[int, Affine] = {}
        self._name = ""

    def add(self, row: int, name: str, expression: Any) -> None:
        """The rows are the objectives, and then the constraints."""
        self._name = name
        try:
            self._parts[row] = self._affine(expression)
        except RecursionError:
            raise mf.InputError(f"{name} is nested too deeply; give its parts variables.") from None
        except mf.InputError:
            raise
        except (ValueError, TypeError, ArithmeticError, PyomoException) as error:
            raise mf.InputError(f"Pyomo cannot evaluate {name}: {error}") from None

    def added_to(self, stated: Formulation) -> Formulation:
        terms = Terms(len(self._columns), self._terms)
        return stated.with_terms(terms, self._parts) if self._parts else stated

    def _affine(self, node: Any) -> Affine:
        if type(node) in pyo.native_numeric_types or node.is_fixed():
            if not isfinite(value := float(pyo.value(node))):
                raise mf.InputError(f"{self._name} has a coefficient that is NaN or infinite.")
            return Affine({}, value)
        if node.is_variable_type():
            return Affine({self._columns[id(node)]: 1.0}, 0.0)
        if node.is_named_expression_type():
            return self._affine(node.expr)
        if isinstance(node, nodes.Expr_ifExpression | nodes.ExternalFunctionExpression):
            if not (isinstance(node, nodes.Expr_ifExpression) and pyo.is_fixed(node.args[0])):
                raise self._refusal(node.getname())
            return self._affine(node.args[1 if pyo.value(node.args[0]) else 2])
        parts = list(map(self._affine, node.args))
        if isinstance(node, nodes.SumExpression):
            return _sum((1.0, part) for part in parts)
        if isinstance(node, nodes.NegationExpression):
            return _sum([(-1.0, parts[0])])
        if isinstance(node, nodes.ProductExpression):
            return self._product(*parts)
        if isinstance(node, nodes.DivisionExpression):
            return self._quotient(*parts)
        if isinstance(node, nodes.PowExpression):
            if parts[1].coefficients:
                self._require_sign(node.args[0])
            return self._power(*parts)
        if isinstance(node, nodes.UnaryFunctionExpression):
            return self._function(node.getname(), parts[0])
        raise self._refusal(node.getname())

    def _product(self, first: Affine, second: Affine) -> Affine:
        for factor, other in ((first, second), (second, first)):
            if not factor.coefficients:
                return _sum([(factor.constant, other)])
        if first == second:
            return self._power(first, Affine({}, 2.0))
        return self._term(Term("product", first, second))

    def _quotient(self, dividend: Affine, divisor: Affine) -> Affine:
        if not divisor.coefficients:
            return _sum([(1 / divisor.constant, dividend)])
        return self._term(Term("quotient", dividend, divisor))

    def _power(self, base: Affine, exponent: Affine) -> Affine:
        """Under an exponent that varies, the base is positive."""
        if exponent.coefficients:
            varies = bool(base.coefficients)
            logarithm = self._function("log", base) if varies else Affine({}, log(base.constant))
            return self._function("exp", self._product(exponent, logarithm))
        if exponent.constant in (0, 1):
            return base if exponent.constant else ONE
        return self._term(Term("power", base, exponent))

    def _require_sign(self, base: Any) -> None:
        if (least := compute_bounds_on_expr(base)[0]) is None or least < 0:
            raise mf.InputError(
                f"{self._name} has a power whose exponent varies, so the bounds must keep its "
                f"base, {base}, from being negative."
            )

    def _function(self, name: str, argument: Affine) -> Affine:
        if name == "sqrt":
            return self._power(argument, Affine({}, 0.5))
        if name == "log10":
            return _sum([(1 / log(10), self._function("log", argument))])
        if name not in ("exp", "log", "sin", "cos", "abs"):
            raise self._refusal(name)
        return self._term(Term(name, argument))

    def _term(self, term: Term) -> Affine:
        sides = [(frozenset(side.coefficients.items()), side.constant) for side in term[1:]]
        key = term.operation, frozenset(sides) if term.operation == "product" else tuple(sides)
        if key not in self._places:
            self._places[key] = len(self._columns) + len(self._terms)
            self._terms.append(term)
        return Affine({self._places[key]: 1.0}, 0.0)

    def _refusal(self, operation: str) -> mf.InputError:
        return mf.InputError(
            f"{self._name} has {operation}, and a model may have only products, quotients, powers, "
            "sqrt, abs, exp, log, log10, sin and cos."
        )


def _sum(multiples: Iterable[tuple[float, Affine]]) -> Affine:
    coefficients, constant = defaultdict[int, float](float), 0.0
    for factor, affine in multiples:
        constant += factor * affine.constant
        for column, coefficient in affine.coefficients.items():
            coefficients[column] += factor * coefficient
    return Affine({j: c for j, c in coefficients.items() if c}, constant)
