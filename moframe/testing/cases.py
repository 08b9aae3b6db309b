"""Small problems to try a solver on. In each, the feature in its name decides the answer."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from moframe.errors import MoframeError
from moframe.problems.base import Problem
from moframe.problems.functions import FunctionProblem
from moframe.registry.catalogue import installed
from moframe.support.inputs import Array

CENTRES = np.array([[2.0, -1.0, 0.5], [-1.0, 1.5, 3.0]])
CURVATURES = np.array([[1.0, 4.0, 0.5], [3.0, 0.7, 1.0]])
BOX: dict[str, Any] = {"lower": -4.0, "upper": 5.0}


def _bowls(units: tuple[float, float] = (1, 1), power: int = 2, **options: Any) -> Problem:
    terms = list(zip(CENTRES, CURVATURES * np.array(units)[:, None], strict=True))

    def value(c: Array, d: Array) -> Any:
        return lambda x: d @ np.abs(x - c) ** power

    def slope(c: Array, d: Array) -> Any:
        return lambda x: power * d * np.sign(x - c) * np.abs(x - c) ** (power - 1)

    values, slopes = ([f(*term) for term in terms] for f in (value, slope))
    return FunctionProblem(values, 3, gradients=slopes, convex=True, **options)


def smooth_cases() -> dict[str, Problem]:
    ball: dict[str, Any] = {
        "inequalities": [lambda x: x @ x - 1],
        "inequality_gradients": [lambda x: 2 * x],
    }
    return {
        "two quadratics": _bowls(),
        "quadratics in a wide box": _bowls(**BOX),
        "quadratics with active bounds": _bowls(lower=[0.8, -0.5, -1], upper=[3, 0.1, 1]),
        "quadratics in a ball": _bowls(**BOX, **ball),
        "quadratics on a plane": _bowls(**BOX, equalities=[lambda x: x.sum() + 1]),
        "quadratics in units of 1e-6": _bowls((1e-6, 1e-6), **BOX),
    }


def strategy_cases() -> dict[str, Problem]:
    bowls = smooth_cases()
    corners = [lambda x, c=c: (x - c) @ (x - c) for c in np.eye(3)]
    slopes = [lambda x, c=c: 2 * (x - c) for c in np.eye(3)]
    concave = [lambda x: x[0], lambda x: 1 - x[0] ** 2 + (x[1] - 0.3) ** 2]
    return {
        "quadratics in a wide box": bowls["quadratics in a wide box"],
        "quadratics in a ball": bowls["quadratics in a ball"],
        "three quadratics": FunctionProblem(corners, 3, gradients=slopes, convex=True, **BOX),
        "a concave front": FunctionProblem(concave, 2, lower=0, upper=1),
        "whole numbers": _bowls(integers=[True, False, True], **BOX),
    }


def scalarization_cases() -> dict[str, Problem]:
    return {
        "two quadratics": _bowls(**BOX),
        "quadratics in units of 1e-3 and 1e4": _bowls((1e-3, 1e4), **BOX),
        "three quadratics": strategy_cases()["three quadratics"],
    }


def other_cases() -> Iterator[tuple[str, Problem]]:
    """Those on which a method for smooth functions may fairly stop short."""
    yield "absolute values", _bowls(power=1, **BOX)
    yield "whole numbers", _bowls(integers=[True, False, True], **BOX)
    for name in installed().claims("example"):
        with suppress(MoframeError, ImportError):  # its extra is not installed
            yield f"the example of {name}", installed().find("example", name).factory()
