"""Prohibitive costs, such as 10¹² for a pair that must not be assigned.

An engine's tolerances go by an objective's largest coefficient, beside which all real costs would
vanish. But under a cap, or against an incumbent, such a variable cannot move at all. So it is
fixed, and its cost becomes a constant.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.program import Program

PROHIBITIVE = 1e3  # times the room that is left in the objective


def forced_values(program: Program, limits: mf.Array) -> mf.Array:
    """Of the integer variables that a prohibitive cost fixes under these limits, and else NaN."""
    forced = np.full(program.n, np.nan)
    for i in np.flatnonzero(limits < np.inf):
        costs = program.C[i]
        cheapest = np.select([costs > 0, costs < 0], [program.lower, program.upper])
        room = limits[i] - program.constants[i] - costs @ cheapest  # a quadratic only adds
        huge: NDArray[np.bool_] = program.integers & (np.abs(costs) > PROHIBITIVE * abs(room))
        rest = np.abs(costs[~huge]).max(initial=0)
        if 0 < PROHIBITIVE * rest < np.abs(costs).max():
            forced[huge] = cheapest[huge]
    return forced


def with_values(program: Program, forced: mf.Array) -> Program:
    fixed = ~np.isnan(forced)
    lower, upper = np.where(fixed, forced, [program.lower, program.upper])
    constants = program.constants + program.C[:, fixed] @ forced[fixed]
    return replace(program, C=program.C * ~fixed, constants=constants, lower=lower, upper=upper)
