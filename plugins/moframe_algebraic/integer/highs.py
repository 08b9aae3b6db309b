"""HiGHS as the engine of linear integer programs.

The subproblems of a front are many and alike, and each comes with an incumbent that is optimal or
nearly so. What is left is the proof, for which HiGHS's heuristics, restarts and strong branching
cost more than they save. They come back for a subproblem that turns out to be hard.
"""

from collections.abc import Mapping
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np

import moframe as mf
from moframe_algebraic.highs_model import HighsModel
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.program import Box, Program
from moframe_algebraic.running import seconds_for

TOLERANCE = 1e-7  # with less, its presolve has cut off optimal designs
FEASIBLE = 2  # HiGHS's status of a solution
GAIN = 0.98  # of a step: a node is dropped if it cannot gain so much
EXACT = {
    "threads": 1,
    "mip_feasibility_tolerance": TOLERANCE,
    "mip_improving_solution_save": True,
}
LEAN: dict[str, Any] = {
    "mip_max_nodes": 20_000,  # a subproblem that needs more is hard
    "mip_detect_symmetry": False,
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_find_analytic_centre": False,
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
    "mip_pool_soft_limit": 1,
}


class HighsEngine(Engine):
    def __init__(self, program: Program, options: Mapping[str, Any]) -> None:
        super().__init__(program, options)
        self._model = HighsModel(program, options, integral=True)
        self._relaxation = HighsModel(program, options)
        self._leaves = HighsModel(program, options)
        """For the continuous part of designs, which would spoil the relaxation's basis."""
        highs = self._model.highs
        self._usual = {name: highs.getOptionValue(name)[1] for name in LEAN}
        for model in (self._model, self._relaxation, self._leaves):
            model.set_options(EXACT)
        highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(self.cancelled))

    def cancel(self) -> None:
        super().cancel()
        for model in (self._model, self._relaxation, self._leaves):
            model.cancel()

    def branch_and_bound(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        model, deadline = self._model, monotonic() + subproblem.seconds
        model.pose(subproblem)
        if incumbent is None:
            return self._run(subproblem, box, None, self._usual)
        value = self.value(subproblem, incumbent)
        leeway = subproblem.gap * abs(value)
        if model.step:  # a whole step below the cutoff must be the next value that there can be
            leeway -= leeway % (model.step * model.unit)
        cutoff = value - leeway  # no design above it is of interest
        is_root = np.array_equal(box, (self.program.lower, self.program.upper))
        narrow = self._narrowed(subproblem, box, incumbent, cutoff) if is_root else box
        if narrow is None:
            return Outcome(mf.Status.CONVERGED, incumbent, cutoff)
        outcome = self._run(subproblem, narrow, incumbent, LEAN)
        rest = replace(subproblem, seconds=deadline - monotonic())
        if not (outcome.status.solved or self.cancelled) and seconds_for(rest):
            start = incumbent if outcome.z is None else outcome.z
            outcome = self._run(rest, narrow, start, self._usual)
        if outcome.status == mf.Status.INFEASIBLE:
            return Outcome(mf.Status.FAILED, message="HiGHS took a feasible model for infeasible")
        return outcome._replace(bound=min(outcome.bound, cutoff))

    def relaxation(self, subproblem: mf.Subproblem, box: Box) -> Outcome:
        is_leaf = (box[0] == box[1])[self.program.integers].all()
        model = self._leaves if is_leaf else self._relaxation
        status = _relax(model, subproblem, box)
        # A fixed variable that has stayed basic may be off by the tolerance, times a big M.
        if is_leaf and not (status.solved and (model.z == box[0])[self.program.integers].all()):
            model.highs.clearSolver()
            status = _relax(model, subproblem, box)
        if not status.solved:
            return Outcome(status, message=model.message)
        bound = model.offset + model.unit * model.highs.getObjectiveValue()
        return Outcome(
            status, model.z, bound, prices=model.reduced_costs, weights=model.multipliers()[0]
        )

    def _run(
        self,
        subproblem: mf.Subproblem,
        box: Box,
        incumbent: mf.Array | None,
        options: dict[str, Any],
    ) -> Outcome:
        model, highs = self._model, self._model.highs
        model.set_options(
            options | {"mip_abs_gap": GAIN * model.step, "mip_rel_gap": subproblem.gap}
        )
        shift = model.shift(subproblem.gap > 0)  # a relative gap counts the objective's constant
        model.bound(*box)
        highs.clearSolver()
        if incumbent is not None:
            value = self.value(subproblem, incumbent)
            ceiling = (value - model.offset) / model.unit if len(subproblem.W) > 1 else 0.0
            highs.setSolution(len(model.indices), model.indices, np.append(incumbent, ceiling))
        status, info = model.run(seconds_for(subproblem)), highs.getInfo()
        if status not in (mf.Status.CONVERGED, mf.Status.LIMIT):
            return Outcome(status, message=model.message)
        bound = info.mip_dual_bound - shift - TOLERANCE
        if model.step and status.solved and not subproblem.gap:
            bound = model.step * round(info.objective_function_value / model.step)
        elif model.step:
            bound = model.step * np.ceil(bound / model.step - (1 - GAIN) / 2)
        z = model.z if info.primal_solution_status == FEASIBLE else None
        if z is None and status.solved:
            return Outcome(mf.Status.FAILED, message="HiGHS calls an infeasible answer optimal")
        others = [np.array(saved.col_value[:-1]) for saved in highs.getSavedMipSolutions()]
        return Outcome(status, z, model.offset + model.unit * bound, others, model.message)

    def _narrowed(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array, value: float
    ) -> Box | None:
        """Reduced-cost fixing: a box of the incumbent and all designs below a value, or None.

        A variable with the reduced cost d raises the relaxation's value by d for each unit that it
        moves from its bound.
        """
        relaxation, (lower, upper) = self._relaxation, box
        if not _relax(relaxation, subproblem, box).solved:
            return box
        level = (value - relaxation.offset) / relaxation.unit
        room = level - GAIN * relaxation.step - relaxation.highs.getObjectiveValue()
        room = room + 1e-6 + 1e-8 * abs(level)  # for the relaxation's tolerances
        if room < 0:
            return None
        costs = relaxation.reduced_costs
        telling = self.program.integers & (np.abs(costs) > 1e-6)
        reach = np.floor(room / np.where(telling, np.abs(costs), 1))
        highest = np.where(telling & (costs > 0), np.maximum(lower + reach, incumbent), np.inf)
        lowest = np.where(telling & (costs < 0), np.minimum(upper - reach, incumbent), -np.inf)
        return np.maximum(lower, lowest), np.minimum(upper, highest)


def _relax(model: HighsModel, subproblem: mf.Subproblem, box: Box) -> mf.Status:
    model.pose(subproblem)
    model.bound(*box)
    return model.run(mf.seconds_left(subproblem.problem))
