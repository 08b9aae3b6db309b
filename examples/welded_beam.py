"""The welded beam from pymoo's catalogue: its cost against its deflection, with no settings."""

from pymoo.problems import get_problem

import moframe as mf

problem = get_problem("welded_beam")

if __name__ == "__main__":
    front = mf.solve(problem, points=40, max_evaluations=10_000)
    knee = front.select("knee")
    print(
        front,
        f"\nThe knee costs {knee.f[0]:.2f} and bends {knee.f[1]:.4f}, at x = {knee.x.round(3)}",
    )
    axes = front.plot()
    axes.set(xlabel="cost", ylabel="deflection")
    axes.figure.savefig("welded_beam.png")
