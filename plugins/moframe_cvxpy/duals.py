"""The multipliers of the user's own constraints, from cvxpy's solve of a copy of the model."""

from collections.abc import Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

import moframe as mf
from moframe_cvxpy.compilation import relaxed, whole_entries
from moframe_cvxpy.rewriting import is_logic, rewritten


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
