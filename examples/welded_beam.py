"""A bar that is welded to a wall and loaded at its tip: its cost against its deflection.

The model is that of Deb and Sundar (2006), in inches, pounds and dollars.
"""

from math import hypot, sqrt

import moframe as mf

LOAD, SPAN = 6000, 14


def beam(weld_size, weld_length, bar_height, bar_width):
    # The weld is sheared by the load itself, and by its moment about the weld's centre.
    throat_area = sqrt(2) * weld_size * weld_length
    half_height = (weld_size + bar_height) / 2
    radius = hypot(weld_length / 2, half_height)
    polar_moment = throat_area * (weld_length**2 / 12 + half_height**2)
    direct = LOAD / throat_area
    torsional = LOAD * (SPAN + weld_length / 2) * radius / polar_moment

    weld_cost = 1.10471 * weld_size**2 * weld_length
    bar_cost = 0.04811 * bar_height * bar_width * (SPAN + weld_length)
    return {
        "cost": weld_cost + bar_cost,
        "deflection": 2.1952 / (bar_width * bar_height**3),
        "shear stress": sqrt(direct**2 + torsional**2 + direct * torsional * weld_length / radius),
        "bending stress": 6 * LOAD * SPAN / (bar_width * bar_height**2),
        "buckling load": 64746.022 * (1 - 0.0282346 * bar_height) * bar_height * bar_width**3,
        "weld overhang": weld_size - bar_width,
    }


problem = mf.Simulation(
    beam,
    {
        "weld_size": mf.Real(0.125, 5),
        "weld_length": mf.Real(0.1, 10),
        "bar_height": mf.Real(0.1, 10),
        "bar_width": mf.Real(0.125, 5),
    },
    minimize=["cost", "deflection"],
    limits={
        "shear stress": (None, 13_600),
        "bending stress": (None, 30_000),
        "buckling load": (LOAD, None),
        "weld overhang": (None, 0),
    },
)

if __name__ == "__main__":
    front = mf.solve(problem, points=40, max_evaluations=10_000)
    knee = front.select("knee")
    print(front)
    print(f"The knee costs ${knee['cost']:.2f} and bends by {knee['deflection']:.4f} inches:")
    print(knee.design)
    front.plot().figure.savefig("welded_beam.png")
