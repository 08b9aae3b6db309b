"""An evaluation as outputs by name, in the user's own signs, which is how it is stored and sent."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from moframe.problems.base import Problem
from moframe.problems.functions import FunctionProblem
from moframe.problems.outputs import checked_result
from moframe.problems.simulation import Simulation
from moframe.support.inputs import Array
from moframe.support.labels import distinct

Outputs: TypeAlias = Mapping[str, Any]

CONSTRAINT = re.compile(r"(inequality|equality) \d+")


def output_names(problem: Problem) -> list[str]:
    """Of the outputs from which the problem's values follow."""
    if isinstance(problem, Simulation):
        return problem.output_names
    return distinct(problem.value_names)


def outputs_at(problem: Problem, x: Array) -> Outputs:
    """One call of the user's function."""
    if isinstance(problem, Simulation):
        return problem.outputs(x)
    if isinstance(problem, FunctionProblem) and problem.lengths_unknown:
        values, counts = problem.measure(x)
        return outputs_of(problem.with_lengths(*counts), values)
    return outputs_of(problem, problem.evaluate(x[None].copy()))


def outputs_of(problem: Problem, result: object) -> dict[str, Any]:
    """From what `evaluate` has returned for one design. Not for a Simulation."""
    values = checked_result(problem, result, (1, problem.n_values), "evaluate")[0].copy()
    values[: problem.n_obj] *= problem.signs
    return dict(zip(output_names(problem), values.tolist(), strict=True))


def values_of(problem: Problem, outputs: Outputs) -> Array:
    """A row of `evaluate`."""
    if isinstance(problem, Simulation):
        return problem.values(outputs)
    values = np.array([outputs[name] for name in output_names(problem)], dtype=float)
    values[: problem.n_obj] *= problem.signs
    return values


def lengths_unknown(problem: Problem) -> bool:
    """Whether only an evaluation can tell how many constraints it has."""
    return isinstance(problem, FunctionProblem) and problem.lengths_unknown


def fitted(problem: Problem, outputs: Outputs) -> Problem:
    """The problem itself, or a copy with as many constraints as its functions have returned."""
    if not isinstance(problem, FunctionProblem):
        return problem
    names = outputs.keys() - set(problem.objective_names)
    kinds = [match[1] for name in names if (match := CONSTRAINT.fullmatch(name))]
    counts = kinds.count("inequality"), kinds.count("equality")
    same = counts == (problem.n_ieq_constr, problem.n_eq_constr)
    return problem if same else problem.with_lengths(*counts)
