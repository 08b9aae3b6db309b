"""A few constraints that no design meets together. Only a conflict that is proved is named."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import compress
from time import monotonic

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import Program

MOST_SECONDS = 10.0  # after which a conflict is only larger than it need be


def linear_conflict(problem: mf.Problem, program: Program, rows: Sequence[str]) -> list[str]:
    """HiGHS's irreducible infeasible subsystem, if rows and bounds conflict without integers."""
    from highspy import HighsStatus, IisBoundStatus, IisStrategy

    from moframe_algebraic.highs_model import HighsModel

    model, seconds = HighsModel(_without_objectives(program).program, {}), _seconds(problem)
    if model.run(seconds) != mf.Status.INFEASIBLE:
        return []
    wanted = int(IisStrategy.kIisStrategyFromLp) | int(IisStrategy.kIisStrategyIrreducible)
    model.set_options({"iis_strategy": wanted, "iis_time_limit": seconds})
    status, found = model.highs.getIis()
    if status == HighsStatus.kError or not found.valid_:
        return []
    sides = {
        int(IisBoundStatus.kIisBoundStatusLower): "the lower bound",
        int(IisBoundStatus.kIisBoundStatusUpper): "the upper bound",
        int(IisBoundStatus.kIisBoundStatusBoxed): "the bounds",
    }
    k, bounds = len(program.C), sorted(zip(found.col_index_, found.col_bound_, strict=True))
    return [rows[i - k] for i in sorted(found.row_index_) if i >= k] + [
        f"{sides[side]} of {problem.variable_names[j]}"
        for j, side in bounds
        if side in sides and j < problem.n_var
    ]


def conflict_among(
    problem: mf.Problem,
    names: Sequence[str],
    program_of: Callable[[NDArray[np.bool_]], Program],
) -> list[str]:
    """Of named constraints, given the program in which only some of them are kept."""
    return by_deletion(problem, names, lambda kept, probe: _refutes(program_of(kept), probe))


def by_deletion(
    problem: mf.Problem,
    names: Sequence[str],
    refutes: Callable[[NDArray[np.bool_], mf.Subproblem], bool],
) -> list[str]:
    """Drop ever smaller blocks of constraints, wherever an engine proves that the rest conflict.

    This is the deletion filter (Chinneck and Dravnieks, ORSA Journal on Computing 3, 1991).
    """
    deadline = monotonic() + _seconds(problem)

    def conflict(kept: NDArray[np.bool_]) -> bool:
        probe = mf.Subproblem.weighted(problem, np.ones(problem.n_obj))
        return refutes(kept, replace(probe, seconds=(deadline - monotonic()) / 2))

    kept, blocks = np.ones(len(names), bool), deque([np.arange(len(names))])
    if monotonic() > deadline or not conflict(kept):
        return []
    while blocks and monotonic() < deadline:
        block, rest = blocks.popleft(), kept.copy()
        rest[block] = False
        if conflict(rest):
            kept = rest
        elif len(block) > 1:
            blocks += np.array_split(block, 2)
    return list(compress(names, kept))


def _refutes(source: Program, probe: mf.Subproblem) -> bool:
    from moframe_algebraic.integer.highs import HighsEngine
    from moframe_algebraic.interior import InteriorPoint

    compiled = _without_objectives(source, len(probe.caps))
    if (program := compiled.program).linear:
        any_threads = {"threads": 0}  # HiGHS's first solve in this thread has settled their number
        return HighsEngine(program, any_threads).minimize(probe, []).status == mf.Status.INFEASIBLE
    if not program.integers.any():
        return InteriorPoint(compiled, {}).solve(probe).status == mf.Status.INFEASIBLE
    if not find_spec("pyscipopt"):
        return False
    from moframe_algebraic.integer.scip import ScipEngine

    return ScipEngine(program, {}).minimize(probe, []).status == mf.Status.INFEASIBLE


def _without_objectives(program: Program, count: int | None = None) -> Compiled:
    nothing = np.zeros((count or len(program.C), program.n))
    return Compiled.of(replace(program, C=nothing, constants=nothing[:, 0], H={}))


def _seconds(problem: mf.Problem) -> float:
    return max(min(MOST_SECONDS, mf.seconds_left(problem)), 0)
