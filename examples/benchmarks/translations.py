"""Translating 100,000 variables, beside the time that each tool takes to write its LP file.

It is a transport problem with a capacity for each route's origin and a demand at its destination.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import moframe as mf
from timing import duration, header, race, row

ORIGINS, DESTINATIONS = range(250), range(400)
COSTS, FUMES = np.random.default_rng(0).uniform(1, 9, (2, len(ORIGINS), len(DESTINATIONS)))
ROUTES = [(i, j) for i in ORIGINS for j in DESTINATIONS]


def pyomo(file):
    import pyomo.environ as pyo

    m = pyo.ConcreteModel()
    m.x = pyo.Var(ORIGINS, DESTINATIONS, bounds=(0, 5))
    m.supply = pyo.Constraint(ORIGINS, rule=lambda m, i: sum(m.x[i, j] for j in DESTINATIONS) <= 90)
    m.need = pyo.Constraint(DESTINATIONS, rule=lambda m, j: sum(m.x[i, j] for i in ORIGINS) >= 40)
    m.cost = pyo.Objective(expr=sum(COSTS[route].item() * m.x[route] for route in ROUTES))
    m.co2 = pyo.Constraint(expr=sum(FUMES[route].item() * m.x[route] for route in ROUTES) <= 1e5)
    return m, "cost", lambda: m.write(file, io_options={"symbolic_solver_labels": True})


def pulp(file):
    import pulp

    m = pulp.LpProblem()
    x = {(i, j): m.add_variable(f"x_{i}_{j}", 0, 5) for i, j in ROUTES}
    for i in ORIGINS:
        m += pulp.lpSum(x[i, j] for j in DESTINATIONS) <= 90
    for j in DESTINATIONS:
        m += pulp.lpSum(x[i, j] for i in ORIGINS) >= 40
    m += pulp.LpAffineExpression(zip(x.values(), COSTS.ravel().tolist(), strict=True)), "cost"
    m += pulp.LpAffineExpression(zip(x.values(), FUMES.ravel().tolist(), strict=True)) <= 1e5, "co2"
    return m, "cost", lambda: m.writeLP(file)


def linopy(file):
    import linopy

    m = linopy.Model()
    x = m.add_variables(0, 5, coords={"origin": ORIGINS, "destination": DESTINATIONS}, name="x")
    m.add_constraints(x.sum("destination") <= 90)
    m.add_constraints(x.sum("origin") >= 40)
    m.add_constraints((x * FUMES).sum() <= 1e5, name="co2")
    m.add_objective((x * COSTS).sum())
    return m, "objective", lambda: m.to_file(file, progress=False)


def gurobipy(file):
    import gurobipy as gp

    m = gp.Model(env=gp.Env(params={"OutputFlag": 0}))
    x = m.addMVar(COSTS.shape, ub=5, name="x")
    m.addConstr(x.sum(axis=1) <= 90)
    m.addConstr(x.sum(axis=0) >= 40)
    m.addConstr((x * FUMES).sum() <= 1e5, name="co2")
    m.setObjective((x * COSTS).sum())
    m.update()
    return m, "objective", lambda: m.write(file)


def compare(tool, file):
    model, cost, write = tool(file)
    (ours, problem), (theirs, _) = race(
        lambda: mf.get_problem(tool.__name__, model=model, objectives=[cost, "co2"]),
        write,
        seconds=2,
    )
    row(
        tool.__name__,
        f"{problem.n_var:,}",
        duration(ours),
        f"{duration(theirs)} ({theirs / ours:.1f}×)",
    )


if __name__ == "__main__":
    header("Tool", "Variables", "Our translation", "Its LP file")
    with TemporaryDirectory() as folder:
        for tool in (pyomo, pulp, linopy, gurobipy):
            compare(tool, str(Path(folder, "model.lp")))
