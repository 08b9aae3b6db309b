"""Which depots to open: the cost of building and supplying them against the customers' distances.

It needs the extra moframe[pyomo]. The places are simulated.
"""

import numpy as np
import pyomo.environ as pyo

import moframe as mf

rng = np.random.default_rng(0)
depots, customers = rng.uniform(0, 100, (8, 2)), rng.uniform(0, 100, (20, 2))
distances = np.linalg.norm(depots[:, None] - customers, axis=2).round()
building, handling = rng.integers(80, 200, 8), rng.integers(1, 9, 8)

model = pyo.ConcreteModel()
model.depots, model.customers = pyo.RangeSet(0, 7), pyo.RangeSet(0, 19)
model.open = pyo.Var(model.depots, domain=pyo.Binary)
model.serves = pyo.Var(model.depots, model.customers, domain=pyo.Binary)
model.served = pyo.Constraint(model.customers, rule=lambda m, j: sum(m.serves[:, j]) == 1)
model.only_if_open = pyo.Constraint(
    model.depots, model.customers, rule=lambda m, i, j: m.serves[i, j] <= m.open[i]
)
model.cost = pyo.Objective(
    expr=sum(building[i] * model.open[i] + handling[i] * sum(model.serves[i, :]) for i in range(8))
)
model.distance = pyo.Objective(expr=sum(distances[ij] * model.serves[ij] for ij in model.serves))

if __name__ == "__main__":
    front = mf.solve(model, points="all")
    print(front, front.to_frame().filter(regex="cost|distance|open"), sep="\n")
    front.plot().figure.savefig("facility_location.png")
