"""Small problems to try a solver on. In each, the feature in its name decides the answer."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from moframe.errors import MoframeError
from moframe.problems.base import Problem
from moframe.problems.functions import FunctionProblem
from moframe.registry.catalogue import installed
from moframe.registry.lookup import get_problem
from moframe.support.inputs import Array

CENTRES = np.array([[2.0, -1.0, 0.5], [-1.0, 1.5, 3.0]])
CURVATURES = np.array([[1.0, 4.0, 0.5], [3.0, 0.7, 1.0]])
BOX: dict[str, Any] = {"lower": -4.0, "upper": 5.0}
MOST_LISTED = 30_000  # designs of a grid


def _bowls(units: tuple[float, float] = (1, 1), power: int = 2, **options: Any) -> Problem:
    terms = list(zip(CENTRES, CURVATURES * np.array(units)[:, None], strict=True))

    def value(c: Array, d: Array) -> Any:
        return lambda x: d @ np.abs(x - c) ** power

    def slope(c: Array, d: Array) -> Any:
        return lambda x: power * d * np.sign(x - c) * np.abs(x - c) ** (power - 1)

    values, slopes = ([f(*term) for term in terms] for f in (value, slope))
    return FunctionProblem(values, 3, gradients=slopes, convex=True, **options)


def _spheres(n_var: int, n_obj: int, **options: Any) -> Problem:
    """The squared distances to the first few unit vectors."""
    centres = np.eye(n_obj, n_var)
    values = [lambda x, c=c: (x - c) @ (x - c) for c in centres]
    slopes = [lambda x, c=c: 2 * (x - c) for c in centres]
    return FunctionProblem(values, n_var, gradients=slopes, convex=True, **BOX, **options)


def _valleys(**options: Any) -> Problem:
    """The variables are coupled, so that no axis leads to the answer, and no clipping does."""
    Q = np.array([[1.0, 0.9, -0.5], [0.9, 1.0, -0.4], [-0.5, -0.4, 0.6]])
    values = [lambda x, c=c: (x - c) @ Q @ (x - c) for c in CENTRES]
    slopes = [lambda x, c=c: 2 * Q @ (x - c) for c in CENTRES]
    return FunctionProblem(values, 3, gradients=slopes, convex=True, **options)


def _knapsack(label: str, items: int, integers: bool) -> dict[str, Problem]:
    """As a linear model, if a plugin reads those.

    The first profits follow the weights closely, so that a solver with a loose gap stops too soon.
    """
    rng = np.random.default_rng(0)
    weights = rng.integers(1000, 9000, (2, items))
    profits = [10 * weights[0] + rng.integers(0, 50, items), rng.integers(-9000, 9000, items)]
    limits = {"A_ub": weights, "b_ub": weights.sum(axis=1) // 2, "lower": 0, "upper": 1}
    with suppress(MoframeError):
        return {label: get_problem("linear", C=-np.array(profits), integers=integers, **limits)}
    return {}


def _inequalities(n_var: int, first: int, second: int) -> dict[str, Any]:
    """The first and the last decide the answer. That between them has room to spare."""
    axes = np.eye(n_var)
    return {
        "inequalities": [lambda x: x[first] + 1.2, lambda x: x @ x - 60, lambda x: 1.8 - x[second]],
        "inequality_gradients": [lambda x: axes[first], lambda x: 2 * x, lambda x: -axes[second]],
    }


def smooth_cases() -> dict[str, Problem]:
    """The most telling come first, as the time may run out."""
    ball: dict[str, Any] = {
        "inequalities": [lambda x: x @ x - 1],
        "inequality_gradients": [lambda x: 2 * x],
    }
    planes = [lambda x: x[0] + x[1] - x[3], lambda x: x[2] - x[3] + 0.5]
    mixed = [lambda x: x[3] + 2, lambda x: x[0] - x[1] - 0.1 * x[2] - 0.3]
    return {
        "two quadratics": _bowls(),
        "quadratics under three inequalities": _bowls(**BOX, **_inequalities(3, 0, 1)),
        "three quadratics": _spheres(3, 3),
        "quadratics on two planes": _spheres(4, 2, equalities=planes),
        "quadratics with active bounds": _bowls(lower=[0.8, -0.5, -1], upper=[3, 0.1, 1]),
        "coupled quadratics": _valleys(start=[-3, -3, 4]),
        "coupled quadratics with active bounds": _valleys(lower=[1.2, -2, -1], upper=[4, 2, 2.2]),
        "quadratics in a wide box": _bowls(**BOX),
        "quadratics in a ball": _bowls(**BOX, **ball),
        "quadratics on a plane": _bowls(**BOX, equalities=[lambda x: x.sum() + 1]),
        "quadratics in units of 1e-6": _bowls((1e-6, 1e-6), **BOX),
        "three quadratics under inequalities and equalities": _spheres(
            6, 3, equalities=mixed, **_inequalities(6, 4, 5)
        ),
    }


def other_cases() -> Iterator[tuple[str, Problem]]:
    """Those on which a method for smooth functions may fairly stop short."""
    yield "absolute values", _bowls(power=1, **BOX)
    yield "whole numbers", _bowls(integers=[True, False, True], **BOX)
    for name in installed().claims("example"):
        with suppress(MoframeError, ImportError):  # its extra is not installed
            yield f"the example of {name}", installed().find("example", name).factory()


def global_cases() -> Iterator[tuple[str, Problem]]:
    """For the claims `exact` and `globally_optimal`. `grid` lists their best designs, or nearly."""
    wells = [lambda x, c=c: (x - c) @ (x - c) / 8 - np.cos(3 * x).sum() for c in (2.1, 4.2)]
    yield "many local minima", FunctionProblem(wells, 2, **BOX)
    tied = [lambda x: (x[0] - 1) ** 2, lambda x: x[0] ** 2 + (x[1] - 3) ** 2]
    yield "an objective with many minimizers", FunctionProblem(tied, 2, convex=True, **BOX)
    yield "whole numbers alone", _bowls(integers=True, **BOX)
    yield from _knapsack("a knapsack", items=12, integers=True).items()


def whole_box(integers: bool) -> Problem:
    """Every design is on the front, whose ends are two opposite corners of the box."""
    lower, upper = np.array([1.0, 0.0, -4.0]), np.array([3.0, 1.0, 5.0])
    values = [lambda x, c=c: np.abs(x - c) @ (1 / (upper - lower)) for c in (lower, upper)]
    flags = [integers, integers, False]
    return FunctionProblem(values, 3, lower=lower, upper=upper, integers=flags)


def strategy_cases() -> dict[str, Problem]:
    bowls = smooth_cases()
    concave = [lambda x: x[0], lambda x: 1 - x[0] ** 2 + (x[1] - 0.3) ** 2]
    return {
        "quadratics in a wide box": bowls["quadratics in a wide box"],
        "a concave front": FunctionProblem(concave, 2, lower=0, upper=1),
        "quadratics in a ball": bowls["quadratics in a ball"],
        "three quadratics": bowls["three quadratics"],
        "whole numbers": _bowls(integers=[True, False, True], **BOX),
        "whole numbers alone": _bowls(integers=True, lower=-1, upper=3),
        **_knapsack("a linear program", items=8, integers=False),
        **_knapsack("a knapsack", items=8, integers=True),
    }


def scalarization_cases() -> dict[str, Problem]:
    return {
        "two quadratics": _bowls(**BOX),
        "quadratics in units of 1e-3 and 1e4": _bowls((1e-3, 1e4), **BOX),
        "three quadratics": _spheres(3, 3),
    }


def grid(problem: Problem) -> Array:
    """The objectives of all feasible designs of a small integer problem, or of a plane grid."""
    lower, upper, none = problem.lower, problem.upper, np.empty((0, problem.n_obj))
    counts = np.where(problem.integers, upper - lower + 1, 91)
    if not np.isfinite(upper - lower).all() or np.log(counts).sum() > np.log(MOST_LISTED):
        return none
    X = np.stack(np.meshgrid(*map(np.linspace, lower, upper, counts.astype(int))), axis=-1)
    X = X.reshape(-1, problem.n_var)
    values = problem.evaluate(np.where(problem.integers, X.round(), X))
    F, G, H = np.split(values, [problem.n_obj, problem.n_obj + problem.n_ieq_constr], axis=1)
    return np.asarray(F[np.isfinite(F).all(axis=1) & (G <= 0).all(axis=1) & (H == 0).all(axis=1)])
