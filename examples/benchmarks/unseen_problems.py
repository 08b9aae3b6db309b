"""Problems that were set aside, to judge the default search. Do not tune it on them.

A function returns its objectives, all minimized, and then its constraints, each at most 0.
Constraints of a source are left out where the box and the others imply them.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cocoex
import numpy as np

import moframe as mf


class Problem(NamedTuple):
    function: Callable
    kinds: list
    n_obj: int = 2
    minima: Sequence = ()
    """Of the single objectives. Only the runs that look for the best known front get them."""


def reals(*bounds):
    return [mf.Real(low, high) for low, high in bounds]


def disc_brake(x):
    """Mass and stopping time (Osyczka and Kundu, 1995), in the box of Tanabe and Ishibuchi."""
    inner, outer, force, faces = x
    area = outer**2 - inner**2
    # (R³ − r³) / (R² − r²), in a form that holds at R = r too
    lever = (outer**2 + outer * inner + inner**2) / (outer + inner)
    mass = 4.9e-5 * area * (faces - 1)
    seconds = 9.82e6 / (force * faces * lever)
    return [mass, seconds, 20 - (outer - inner), force - 0.4 * 3.14 * area]


def speed_reducer(x):
    """Volume and the first shaft's stress (Golinski, 1970; Kurpati, Azarm and Wu, 2002)."""
    width, module, teeth = x[:3]
    lengths, diameters = x[3:5], x[5:]
    gears = 0.7854 * width * module**2 * (10 * teeth**2 / 3 + 14.933 * teeth - 43.0934)
    shafts = (0.7854 * lengths - 1.508 * width + 7.477 * diameters) @ diameters**2
    stress = np.sqrt((745 * lengths[0] / (module * teeth)) ** 2 + 1.69e7) / diameters[0] ** 3 * 10
    room = [1.5, 1.1] * diameters + 1.9 - lengths
    return [gears + shafts, stress, 5 - width / module, stress - 1300, *room]


def i_beam(x):
    """Cross-section and deflection, under a limit on the bending stress (Osyczka, 1985)."""
    height, width, web, flange = x
    clear = height - 2 * flange
    strong = web * clear**3 + 2 * width * flange * (4 * flange**2 + 3 * height * clear)
    weak = clear * web**3 + 2 * flange * width**3
    stress = 180_000 * height / strong + 15_000 * width / weak
    return [2 * width * flange + web * clear, 60_000 / strong, stress - 16]


def coil_spring(x):
    """Volume and stress (Deb, Pratap and Moitra, 2000), with a wire of any diameter."""
    coils, diameter, wire = x
    index = diameter / wire
    wahl = (4 * index - 1) / (4 * index - 4) + 0.615 / index
    stiffness = 11.5e6 * wire / (8 * coils * index**3)
    volume = np.pi**2 / 4 * diameter * wire**2 * (coils + 2)
    stress = 8000 * wahl * index / (np.pi * wire**2)
    length = 1000 / stiffness + 1.05 * (coils + 2) * wire
    sizes = [length - 14, diameter + wire - 3, 3 - index, volume - 30]
    return [volume, stress, *sizes, 1.25 - 700 / stiffness, stress - 189_000]


def cantilever(x):
    """Svanberg's (1987) five hollow blocks, with the limited deflection as an objective too."""
    deflection = [61, 37, 19, 7, 1] @ x**-3
    return [0.0624 * x.sum(), deflection, deflection - 1]


def coco(function, dimension, instance):
    """A function of bbob-biobj (Brockhoff et al., 2022)."""
    options = f"function_indices: {function} dimensions: {dimension}"
    name = cocoex.Suite("bbob-biobj", f"instances: {instance}", options)[0].name
    parts = [part.split("_") for part in name.split("__")]  # such as bbob_f001_i17_d05
    pair = [cocoex.BareProblem("bbob", int(f[1:]), dimension, int(i[1:])) for _, f, i, _ in parts]
    minima = [part.best_parameter() for part in pair]
    return Problem(lambda x: [part(x) for part in pair], reals((-5, 5)) * dimension, 2, minima)


HARTMANN_DEPTHS = np.array([1, 1.2, 3, 3.2])
HARTMANN_RATES = np.array([
    [10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
    [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14],
])  # fmt: skip
HARTMANN_CENTRES = 1e-4 * np.array([
    [1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
    [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381],
])  # fmt: skip
HARTMANN_MINIMUM = [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573]
ACKLEY_MINIMUM = [0.31, 0.72, 0.83, 0.22, 0.17, 0.36]
LEVY_MINIMUM = [-3.6, 2.2, -1.7, 3.1]


def hartmann_ackley(x):
    """The functions of Hartman (1973) and Ackley (1987), the second one moved."""
    wells = np.exp(-(HARTMANN_RATES * (x - HARTMANN_CENTRES) ** 2).sum(axis=1))
    z = 10 * (x - ACKLEY_MINIMUM)
    funnel = 20 * np.exp(-0.2 * np.sqrt(np.mean(z**2)))
    return [-HARTMANN_DEPTHS @ wells, 20 + np.e - funnel - np.exp(np.cos(2 * np.pi * z).mean())]


def styblinski_levy(x):
    """The functions of Styblinski and Tang (1990) and of Levy (1985), the second one moved."""
    w = 1 + (x - LEVY_MINIMUM) / 2
    ripples = np.r_[10 * np.sin(np.pi * w[:-1] + 1) ** 2, np.sin(2 * np.pi * w[-1]) ** 2]
    levy = np.sin(np.pi * w[0]) ** 2 + (w - 1) ** 2 @ (1 + ripples)
    return [(x**4 - 16 * x**2 + 5 * x).sum() / 2, levy]


def frontal_crash(x):
    """A car's mass, deceleration and toe-board intrusion (Liao et al., 2008)."""
    a, b, c, d, e = x
    mass = 1640.2823 + x @ [2.3573285, 2.3220035, 4.5688768, 7.7213633, 4.4559504]
    deceleration = (
        6.5856 + a * (1.15 - 0.1106 * a - 0.3695 * d + 0.0861 * e) + b * (0.3628 * d - 1.0427)
        + c * (0.9738 - 0.3437 * c) + d * (0.8364 + 0.1764 * d)
    )  # fmt: skip
    intrusion = (
        -0.0551 + a * (0.0181 - 0.0073 * b) + b * (0.1024 - 0.0241 * b + 0.024 * c - 0.0118 * d)
        + c * (0.0421 - 0.0204 * d - 0.008 * e) + 0.0109 * d**2
    )  # fmt: skip
    return [mass, deceleration, intrusion]


def rocket_injector(x):
    """The face's and the tip's temperature, and the flame's length (Vaidyanathan et al., 2003)."""
    a, h, o, t = x
    terms = np.r_[1, x, np.outer(x, x)[np.tril_indices(4)]]
    face, flame, tip = np.array([
        [0.692, 0.477, -0.687, -0.08, -0.065, -0.167, -0.0129, 0.0796,
         -0.0634, -0.0257, 0.0877, -0.0521, 0.00156, 0.00198, 0.0184],
        [0.153, -0.322, 0.396, 0.424, 0.0226, 0.175, 0.0185, -0.0701,
         -0.251, 0.179, 0.015, 0.0134, 0.0296, 0.0752, 0.0192],
        [0.37, -0.205, 0.0307, 0.108, 1.019, -0.135, 0.0141, 0.0998,
         0.208, -0.0301, -0.226, 0.353, 0, -0.0497, -0.423],
    ]) @ terms  # fmt: skip
    tip += a * (0.202 * a * h - 0.281 * o * (a + h) - 0.342 * h**2 - 0.184 * t**2)
    tip += h * o * (0.281 * o - 0.245 * h)
    return [face, flame, tip]


def bulk_carrier(x):
    """A ship's cost for each tonne, its weight, and its yearly cargo (Parsons and Scott, 2004)."""
    length, beam, depth, draught, knots, block = x
    displacement = 1.025 * length * beam * draught * block
    froude = 0.5144 * knots / np.sqrt(9.8065 * length)
    admiralty = np.polyval([4977.06, -8105.61, 4456.51], block)
    admiralty += froude * np.polyval([-10847.2, 12817, -6960.32], block)
    power = displacement ** (2 / 3) * knots**3 / admiralty
    steel = 0.034 * length**1.7 * beam**0.7 * depth**0.4 * block**0.5
    outfit = length**0.8 * beam**0.6 * depth**0.3 * block**0.1
    weight = steel + outfit + 0.17 * power**0.9
    deadweight = displacement - weight

    days_at_sea = 5000 / (24 * knots)
    daily_fuel = 0.19 * 24 * power / 1000 + 0.2
    cargo = deadweight - daily_fuel * (days_at_sea + 5) - 2 * np.sqrt(deadweight)
    trips = 350 / (days_at_sea + cargo / 4000 + 1)
    price = 1.3 * (2000 * steel**0.85 + 3500 * outfit + 2400 * power**0.8)
    voyage = 105 * daily_fuel * days_at_sea + 6.3 * deadweight**0.8
    cost = 0.2 * price + 40_000 * deadweight**0.3 + trips * voyage

    metacentre = 0.53 * draught + (0.085 * block - 0.002) * beam**2 / (draught * block)
    proportions = [6 - length / beam, length / depth - 15, length / draught - 19]
    draughts = [draught - 0.45 * deadweight**0.31, draught - 0.7 * depth - 0.7]
    capsizing = 0.07 * beam - (metacentre - 1 - 0.52 * depth)
    return [cost / (trips * cargo), weight, -trips * cargo, *proportions, *draughts, capsizing]


def machining(x):
    """Roughness, integrity, tool life and rate of removal, by speed, feed and depth of cut
    (Ghiassi et al., 1984)."""
    powers = [[-0.44, 1.16, -0.61], [0.92, -0.16, 0.43], [-1.94, -0.3, -1.04], [1, 1, 1]]
    roughness, integrity, life, rate = np.exp([7.49, -4.13, 21.9, -11.33] + powers @ np.log(x))
    return [roughness, -integrity, -life, -rate, roughness - 75, 50 - integrity, 30 - life]


_rng = np.random.default_rng(5)
BOWL_CENTRES = np.tile([0.25, 0.75], 4) + _rng.uniform(-0.22, 0.22, (5, 8))
BOWL_AXES = np.linalg.qr(_rng.normal(size=(5, 8, 8)))[0] * np.geomspace(1, 4, 8)[:, None]


def five_bowls(x):
    """Each is turned its own way, and flattens far from its centre."""
    return np.log1p((np.einsum("kij,kj->ki", BOWL_AXES, x - BOWL_CENTRES) ** 2).sum(axis=1))


ENGINEERING = {
    "disc_brake": Problem(
        disc_brake, [*reals((55, 80), (75, 110), (1000, 3000)), mf.Integer(11, 20)]
    ),
    "speed_reducer": Problem(
        speed_reducer,
        [
            *reals((2.6, 3.6), (0.7, 0.8)),
            mf.Integer(17, 28),
            *reals((7.3, 8.3), (7.3, 8.3), (2.9, 3.9), (5, 5.5)),
        ],
    ),
    "i_beam": Problem(i_beam, reals((10, 80), (10, 50), (0.9, 5), (0.9, 5))),
    "coil_spring": Problem(coil_spring, [mf.Integer(1, 32), *reals((0.6, 3), (0.2, 0.5))]),
    "cantilever": Problem(cantilever, reals((1, 10)) * 5),
}
MULTIMODAL = {
    "f08_i09_d05": coco(8, 5, 9),
    "f49_i08_d03": coco(49, 3, 8),
    "f54_i07_d05": coco(54, 5, 7),
    "hartmann_ackley": Problem(
        hartmann_ackley, reals((0, 1)) * 6, 2, [HARTMANN_MINIMUM, ACKLEY_MINIMUM]
    ),
    "styblinski_levy": Problem(
        styblinski_levy, reals((-5, 5)) * 4, 2, [[-2.903534] * 4, LEVY_MINIMUM]
    ),
}
MANY_OBJECTIVES = {
    "frontal_crash": Problem(frontal_crash, reals((1, 3)) * 5, 3),
    "rocket_injector": Problem(rocket_injector, reals((0, 1)) * 4, 3),
    "bulk_carrier": Problem(
        bulk_carrier,
        reals((150, 274.32), (20, 32.31), (13, 25), (10, 11.71), (14, 18), (0.63, 0.75)),
        3,
    ),
    "machining": Problem(machining, reals((600, 1200), (2, 18), (50, 100)), 4),
    "five_bowls": Problem(five_bowls, reals((0, 1)) * 8, 5, BOWL_CENTRES),
}
PROBLEMS = ENGINEERING | MULTIMODAL | MANY_OBJECTIVES
