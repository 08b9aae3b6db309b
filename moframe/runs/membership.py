"""Which of a run's non-dominated points belong to its region of interest."""

import numpy as np
from numpy.typing import NDArray

from moframe.checks.feasibility import admissible, violations
from moframe.fronts.dominance import RESOLUTION
from moframe.fronts.indicators import spans
from moframe.problems.interest import rounding
from moframe.runs.run import Run
from moframe.support.inputs import Array
from moframe.support.output import listed, readable


def in_region(run: Run, F: Array) -> NDArray[np.bool_]:
    if (region := run.plan.region) is None or len(F) == 0:
        return np.ones(len(F), bool)
    return region.holds(F, _slack(run, F, spans(F))) & ~beaten_from_outside(run, F)


def below_floors(run: Run, f: Array, ranges: Array) -> NDArray[np.bool_]:
    """In which objectives a point is better than the region allows."""
    floors = run.plan.region.floors if run.plan.region else -np.inf
    return np.asarray(f < floors - _slack(run, f[None], ranges)[0])


def _slack(run: Run, F: Array, ranges: Array) -> Array:
    """By which a solve at a side of the region may cross it."""
    steps = run.problem.objective_steps
    return np.asarray(RESOLUTION * np.where(steps > 0, steps, ranges) + rounding(F))


def beaten_from_outside(run: Run, values: Array) -> NDArray[np.bool_]:
    """Which rows are dominated by a design that a search has passed over as below a floor."""
    region = run.plan.region
    if not (region and region.has_floors and run.plan.region_is_constraints and len(values)):
        return np.zeros(len(values), bool)
    from moocore import is_nondominated

    others = feasible_anywhere(run)
    F = np.vstack([values[:, : run.problem.n_obj], others[(others < region.floors).any(axis=1)]])
    return ~np.asarray(is_nondominated(F, keep_weakly=True))[: len(values)]


def feasible_anywhere(run: Run) -> Array:
    """The objectives of the evaluated designs that meet the problem's own constraints."""
    problem, (X, values) = run.problem, run.history()[0]
    broken = violations(problem, values)
    broken[:, run.evaluator.problem.n_ieq_constr : problem.n_ieq_constr] = 0
    feasible = admissible(problem, X) & np.isfinite(values).all(axis=1) & ~broken.any(axis=1)
    return values[feasible, : problem.n_obj]


def remark_on_empty_region(run: Run, found: Array) -> str:
    """`found` has the objectives of the run's non-dominated points."""
    from moocore import filter_dominated

    problem, region, words = run.problem, run.plan.region, "No point of the front was found"
    beside = feasible_anywhere(run) if run.plan.region_is_constraints else found
    if region is None or len(beside) == 0:
        return f"{words} within the region: no design in it was found to be feasible."
    if region.holds(beside).any():
        return f"{words} within the region: every design in it is dominated by one outside."
    F = filter_dominated(beside) * problem.signs
    extents = (
        f"{name} from {readable(low, 4)} to {readable(high, 4)}"
        for name, low, high in zip(problem.objective_names, F.min(0), F.max(0), strict=True)
    )
    return f"{words} within the region; those beside it have {listed(extents)}."
