"""What to build for a town's electricity: the yearly cost against CO2, from a PyPSA network.

It needs PyPSA, which brings linopy. The weather and the demand of two days are simulated.
"""

import numpy as np
import pandas as pd
import pypsa

import moframe as mf


def town(hours=48):
    rng, clock = np.random.default_rng(0), np.arange(hours) % 24
    network = pypsa.Network(snapshots=pd.date_range("2030-04-01", periods=hours, freq="h"))
    network.snapshot_weightings[["objective", "generators"]] = 8760 / hours
    network.add("Carrier", ["AC", "wind", "solar", "battery"])
    network.add("Carrier", "gas", co2_emissions=0.2)
    network.add("Bus", "town")
    network.add("Load", "homes", bus="town", p_set=80 - 25 * np.cos(np.pi * (clock - 3) / 12))
    wind = (0.3 + 0.06 * rng.normal(size=hours).cumsum()).clip(0, 1)
    plants = {
        "gas": {"capital_cost": 50e3, "marginal_cost": 55, "efficiency": 0.45},
        "wind": {"capital_cost": 190e3, "p_max_pu": wind},
        "solar": {"capital_cost": 95e3, "p_max_pu": 0.7 * np.sin(np.pi * (clock - 6) / 12).clip(0)},
    }
    for name, data in plants.items():
        network.add("Generator", name, bus="town", carrier=name, p_nom_extendable=True, **data)
    network.add(
        "StorageUnit",
        "battery",
        bus="town",
        carrier="battery",
        p_nom_extendable=True,
        capital_cost=90e3,
        max_hours=4,
        efficiency_store=0.9,
        cyclic_state_of_charge=True,
    )
    network.add("GlobalConstraint", "co2", sense="<=", constant=1e5)  # it becomes an objective
    return network


def cost_against_co2(network):
    model = network.optimize.create_model(include_objective_constant=False)
    objectives = {"cost": "objective", "co2": "GlobalConstraint-co2"}
    return mf.get_problem("linopy", model=model, objectives=objectives)


if __name__ == "__main__":
    network = town()
    problem = cost_against_co2(network)
    front = mf.solve(problem, points=12)
    print(front, front["Generator-p_nom"].assign(cost=front["cost"], co2=front["co2"]), sep="\n")

    plan = front.select()
    print(f"At the knee, a tonne less of CO2 costs {-problem.duals(plan)['co2']:.0f}.")
    problem.assign(plan)
    network.optimize.assign_solution()
    print(network.generators.p_nom_opt, network.storage_units_t.state_of_charge.head(), sep="\n")
    front.plot().figure.savefig("energy_system.png")
