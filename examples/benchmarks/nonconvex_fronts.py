"""Proved fronts of ten nonconvex Pyomo models, beside an even grid of global ε-constraint solves.

The grid proves as much as we do: its caps are `tol` of the ranges apart, and each solve ends within
`tol` of the first objective's range. It keeps one model in SCIP, and is given the ranges for free.
"""

import sys
from itertools import product

import numpy as np
import pyscipopt as scip

import moframe as mf
from nonconvex_instances import INSTANCES
from timing import duration, header, race, row

TOLS = {2: 0.01, 3: 0.05}  # by the number of objectives
MINUTE = 60


def even_grid(instance, ideal, ranges, tol):
    model = scip.Model()
    model.hideOutput()
    x = [
        model.addVar(vtype="I" if j in instance.whole else "C", lb=lower, ub=upper)
        for j, (lower, upper) in enumerate(instance.bounds)
    ]
    goals, limits, equalities = instance.formulas(x, scip)
    levels = [model.addVar(lb=None) for _ in goals]
    rows = zip(goals, ideal.tolist(), ranges.tolist(), levels, strict=True)
    model.addConss([(goal - least) / size <= level for goal, least, size, level in rows])
    model.addConss([limit <= 0 for limit in limits] + [equality == 0 for equality in equalities])
    model.setObjective(levels[0])
    model.setParam("limits/absgap", tol)
    shares, seconds = np.linspace(1, tol, round(1 / tol)), 0.0
    for caps in product(shares.tolist(), repeat=len(goals) - 1):
        model.freeTransform()
        for level, cap in zip(levels[1:], caps, strict=True):
            model.chgVarUb(level, cap)
        model.setParam("limits/time", MINUTE - seconds)
        model.optimize()
        if (seconds := seconds + model.getSolvingTime()) >= MINUTE:
            return False
    return True


def compare(name, instance):
    reference, model = instance.reference(), instance.in_pyomo()
    tol = TOLS[reference.shape[1]]
    (ours, front), (theirs, finished) = race(
        lambda: mf.solve(model, tol=tol, time_limit=MINUTE),
        lambda: even_grid(instance, reference.min(axis=0), np.ptp(reference, axis=0), tol),
        seconds=1,
    )
    error = ((front.F - reference[:, None]) / front.ranges).max(axis=2).min(axis=1).max()
    grid = f"{'' if finished else 'over '}{duration(theirs)} ({theirs / ours:.1f}×)"
    sizes = reference.shape[1], len(instance.bounds), len(front)
    row(name, *sizes, f"{front.error_bound:.2%}", f"{error:.2%}", duration(ours), grid)


if __name__ == "__main__":
    mf.solve(INSTANCES["Pooling"].in_pyomo(), points=3)  # loads the libraries
    header("Problem", "Objectives", "Variables", "Points", "Bound", "True error", "Ours", "Grid")
    for name in sys.argv[1:] or INSTANCES:
        compare(name, INSTANCES[name])
