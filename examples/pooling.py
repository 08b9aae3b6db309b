"""A refinery's profit against the sulphur that it sells, with a proof of how good the front is.

Crudes mix in two tanks before they are blended into fuels. A tank's sulphur is a variable, and so
is what flows out of it. Their product makes the model nonconvex: it is the pooling problem of
Haverly (ACM SIGMAP Bulletin 25, 1978), here with numbers of our own.

It needs the extras moframe[pyomo,scip].
"""

import pyomo.environ as pyo

import moframe as mf

PRICE = {"sour": 6, "sweet": 16, "heavy": 8, "light": 14, "bought": 11}  # for a barrel
SULPHUR = {"sour": 3.0, "sweet": 0.8, "heavy": 2.6, "light": 1.2, "bought": 2.0}  # per cent
TANKS = {"north": ["sour", "sweet"], "south": ["heavy", "light"]}
TANK_SIZE = 160
FUELS = {"marine": (10, 2.6, 120), "diesel": (15, 1.7, 150), "jet": (17, 1.2, 80)}
"""Each with its price, the most sulphur, and the demand."""

model = m = pyo.ConcreteModel()
m.buy = pyo.Var([crude for crudes in TANKS.values() for crude in crudes], bounds=(0, TANK_SIZE))
m.quality = pyo.Var(list(TANKS), bounds=(min(SULPHUR.values()), max(SULPHUR.values())))
m.blend = pyo.Var([*TANKS, "bought"], list(FUELS), bounds=(0, TANK_SIZE))


def sold(fuel):
    return sum(m.blend[:, fuel])


def sulphur_in(fuel):
    quality = {**m.quality, "bought": SULPHUR["bought"]}
    return sum(quality[source] * m.blend[source, fuel] for source in quality)


@m.Constraint(list(TANKS))
def balance(m, tank):
    return sum(m.buy[crude] for crude in TANKS[tank]) == sum(m.blend[tank, :])


@m.Constraint(list(TANKS))
def mixing(m, tank):
    entering = sum(SULPHUR[crude] * m.buy[crude] for crude in TANKS[tank])
    return entering == sum(m.quality[tank] * flow for flow in m.blend[tank, :])


m.size_of = pyo.Constraint(list(TANKS), rule=lambda m, tank: sum(m.blend[tank, :]) <= TANK_SIZE)
m.grade = pyo.Constraint(list(FUELS), rule=lambda m, f: sulphur_in(f) <= FUELS[f][1] * sold(f))
m.demand = pyo.Constraint(list(FUELS), rule=lambda m, fuel: sold(fuel) <= FUELS[fuel][2])

bought = {**m.buy, "bought": sum(m.blend["bought", :])}
m.profit = pyo.Objective(
    expr=sum(FUELS[fuel][0] * sold(fuel) for fuel in FUELS)
    - sum(PRICE[crude] * amount for crude, amount in bought.items()),
    sense=pyo.maximize,
)
m.sulphur = pyo.Objective(expr=sum(SULPHUR[crude] * amount for crude, amount in bought.items()))

if __name__ == "__main__":
    front = mf.solve(model, tol=0.01)
    print(front, f"No plan beats it by more than {front.error_bound:.2%} of the ranges.", sep="\n")
    print(front.select()["blend"].unstack().round(1))
    front.plot().figure.savefig("pooling.png")
