"""The arguments of `Search.tell`, checked whole before any of them counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from moframe.errors import InputError, unknown_name
from moframe.evaluation.failures import FailedEvaluation
from moframe.evaluation.outcomes import Evaluation, Outcome
from moframe.problems.base import Problem
from moframe.problems.designs import Designs
from moframe.problems.functions import FunctionProblem
from moframe.problems.named_outputs import output_names
from moframe.problems.outputs import truth_values
from moframe.problems.simulation import Simulation
from moframe.support.inputs import Array, as_array


def read_told(problem: Problem, designs: Any, outputs: Any, settled: bool) -> list[Evaluation]:
    """Unless `settled`, the first row of outputs may show that the inequalities are vectors."""
    if isinstance(designs, Mapping):
        designs, outputs = [designs], [outputs]
    designs, outputs = _rows(designs, "designs"), _rows(outputs, "outputs")
    if len(designs) != len(outputs):
        raise InputError(f"There are {len(designs)} designs, but outputs for {len(outputs)}.")
    reader, told = Designs(problem), []
    for i, (design, result) in enumerate(zip(designs, outputs, strict=True)):
        try:
            x = _design(problem, reader, design)
            if _has_failed(problem, result):
                outcome = Outcome({}, FailedEvaluation("It was told as a failure."))
            elif isinstance(problem, Simulation):
                outcome = Outcome(problem.checked(result))
            else:
                values = as_array(result, "Its outputs", ndim=1, allow="nan")
                if not settled and isinstance(problem, FunctionProblem) and problem.lengths_unknown:
                    problem = problem.with_lengths(max(len(values) - problem.n_obj, 1), 0)
                outcome = Outcome(_named(problem, result, values))
        except InputError as error:
            raise InputError(f"Design {i}: {error}") from None
        told.append(Evaluation(x, outcome))
    return told


def _rows(given: Any, name: str) -> list[Any]:
    if not (isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim)):
        raise InputError(f"{name} must be a list or an array, not a {type(given).__name__}.")
    return list(given)


def _design(problem: Problem, reader: Designs, design: Any) -> Array:
    names = problem.variable_names
    if isinstance(design, Mapping):
        if unknown := [name for name in design if name not in names]:
            raise InputError(unknown_name("variable", str(unknown[0]), names))
        x = reader.read(design, names)
    elif isinstance(problem, Simulation):
        raise InputError(f"It must be a dictionary of the variables, not {design!r}.")
    else:
        x = as_array(design, "x", ndim=1).copy()
        if len(x) != len(names):
            raise InputError(f"It has {len(x)} numbers for {len(names)} variables.")
        for j in np.flatnonzero(problem.integers & (x.round() != x)):
            raise InputError(f"{names[j]!r} must be a whole number, not {x[j]}.")
    if fault := reader.outside(x):
        raise InputError(fault)
    return x


def _has_failed(problem: Problem, result: Any) -> bool:
    if isinstance(result, Mapping):
        return any(result.get(name, 0) is None for name in output_names(problem))
    cells = result if isinstance(result, list | tuple) or np.ndim(result) == 1 else [result]
    return any(cell is None for cell in cells)


def _named(problem: Problem, result: Any, values: Array) -> dict[str, float]:
    if len(values) != problem.n_values:
        raise InputError(
            f"It has {len(values)} outputs, but needs {problem.n_values}: the objectives, and "
            "then the inequalities."
        )
    if any(isinstance(cell, bool | np.bool_) for cell in list(result)[problem.n_obj :]):
        raise InputError(truth_values("It"))
    return dict(zip(output_names(problem), values.tolist(), strict=True))
