"""Three objectives: where to build a clinic that is near each of three towns."""

import numpy as np

import moframe as mf

towns = {"Ashby": np.array([0, 0]), "Brook": np.array([8, 1]), "Cole": np.array([3, 6])}
problem = mf.FunctionProblem(
    [lambda x, town=town: (x - town) @ (x - town) for town in towns.values()],
    n_var=2,
    gradients=[lambda x, town=town: 2 * (x - town) for town in towns.values()],
    lower=-10,
    upper=10,
    convex=True,
    objective_names=[f"km² to {name}" for name in towns],
    variable_names=["east", "north"],
)

if __name__ == "__main__":
    front = mf.solve(problem, points=60)
    print(
        front, f"within {front.error_bound:.1e}\nThe knee is at {front.select('knee').x.round(2)}"
    )
    front.plot().figure.savefig("three_towns.png")
