"""COCO's bbob-biobj (Brockhoff et al., 2022) as a suite. It needs the extra `coco`."""

from collections.abc import Callable, Sequence
from itertools import product

import moframe as mf

FUNCTIONS = range(1, 56)


def problem(function: int, dimension: int = 5, instance: int = 1, bound: float = 5) -> mf.Problem:
    """A function of COCO's bbob-biobj, with every variable between −bound and bound."""
    try:
        from moframe_coco.biobjective import Biobjective
    except ImportError:
        raise mf.InputError("This needs COCO; install the extra moframe[coco].") from None
    return Biobjective(function, dimension, instance, bound)


def suite(
    functions: int | Sequence[int] = FUNCTIONS,
    dimensions: int | Sequence[int] = 5,
    instances: int | Sequence[int] = 1,
    bound: float = 5,
) -> dict[str, mf.Case]:
    """COCO's 55 pairs of functions, scored against their best known hypervolumes."""
    cases = {}
    for n, f, i in product(_several(dimensions), _several(functions), _several(instances)):
        options = {"function": f, "dimension": n, "instance": i, "bound": bound}
        cases[f"f{f:0>2}_i{i:0>2}_d{n:0>2}"] = mf.Case("coco", options)
    return cases


def _several(given: object) -> Sequence[object]:
    return given if isinstance(given, list | tuple | range) else [given]


@mf.hookimpl
def moframe_problems() -> dict[str, Callable[..., mf.Problem]]:
    return {"coco": problem}


@mf.hookimpl
def moframe_suites() -> dict[str, Callable[..., dict[str, mf.Case]]]:
    return {"bbob-biobj": suite}


@mf.hookimpl
def moframe_examples() -> dict[str, Callable[[], mf.Problem]]:
    return {"coco": lambda: problem(1, dimension=2)}
