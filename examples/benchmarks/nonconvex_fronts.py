"""Proved fronts of ten nonconvex Pyomo models, beside an even grid of global ε-constraint solves.

The grid proves as much as we do: its caps are `tol` of the ranges apart, and each solve ends within
`tol` of the first objective's range. It keeps one model in SCIP, and is given the ranges for free.
"""

import sys
from itertools import pairwise, product

import numpy as np
import pyscipopt as scip

import moframe as mf
from nonconvex_instances import INSTANCES, Instance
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


def against_search(seconds=10):
    """Kursawe's problem in 20 variables, on which SCIP cannot close the gap."""

    def formulas(x, m):
        first = sum(-10 * m.exp(-0.2 * m.sqrt(a**2 + b**2)) for a, b in pairwise(x))
        return [first, sum(abs(v) ** 0.8 + 5 * m.sin(v**3) for v in x)], [], []

    model = Instance(formulas, [(-5, 5)] * 20, None).in_pyomo()
    black_box = mf.FunctionProblem(lambda x: formulas(x, np)[0], 20, n_obj=2, lower=-5, upper=5)
    fronts = {
        f"A model, for {seconds} s": mf.solve(model, time_limit=seconds),
        "A black box, by default": mf.solve(black_box),
        "A black box, for as long": mf.solve(black_box, time_limit=seconds, max_evaluations=10**6),
    }
    F = np.vstack([front.F for front in fronts.values()])
    ref = F.max(axis=0) + 0.1 * np.ptp(F, axis=0)
    header("Solved as", "Share of their joint hypervolume", "Bound")
    for name, front in fronts.items():
        row(name, f"{front.hypervolume(ref) / mf.hypervolume(F, ref):.3f}", front.error_bound)


if __name__ == "__main__":
    mf.solve(INSTANCES["Pooling"].in_pyomo(), points=3)  # loads the libraries
    header("Problem", "Objectives", "Variables", "Points", "Bound", "True error", "Ours", "Grid")
    for name in sys.argv[1:] or INSTANCES:
        compare(name, INSTANCES[name])
    if not sys.argv[1:]:
        against_search()
