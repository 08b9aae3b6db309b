"""Engineering models with equalities, each with a dense front that is found without them."""

import numpy as np
from moocore import filter_dominated
from scipy.optimize import minimize

import moframe as mf


def dispatch(losses=0.02):
    """Fuel against emissions for the six generators of the IEEE 30-bus system."""
    b, c = np.array([[200, 150, 180, 100, 180, 150], [100, 120, 40, 60, 40, 100]])
    beta = np.array([5.554, 6.047, 5.094, 3.55, 5.094, 5.555])
    gamma = np.array([6.49, 5.638, 4.586, 3.38, 4.586, 5.151])
    zeta, rate = np.array([[2e-4, 5e-4, 1e-6, 2e-3, 1e-6, 1e-5], [2.857, 3.333, 8, 2, 8, 6.667]])
    objectives = [
        lambda P: 80 + b @ P + c @ P**2,
        lambda P: 0.26607 + (gamma @ P**2 - beta @ P) / 100 + zeta @ np.exp(rate * P),
    ]
    problem = mf.FunctionProblem(
        objectives, 6, lower=0.05, upper=[0.5, 0.6, 1, 1.2, 1, 0.6],
        equalities=[lambda P: P.sum() - losses * P @ P - 2.834],
    )  # fmt: skip

    def values(free):  # the last generator balances the load
        rest = 2.834 - free.sum() + losses * free @ free
        last = 2 * rest / (1 + np.sqrt(1 - 4 * losses * rest))
        return np.array([f(np.append(free, last)) for f in objectives])

    return problem, _by_weights(values, np.full(5, 0.47), [40, 0.03])


def reactors():
    """Yield against size for two stirred tanks in series, with four mass balances."""
    k = 0.09755988, 0.0965843, 0.0391908, 0.03527172
    balances = [
        lambda x: x[0] - 1 + k[0] * x[0] * x[4],
        lambda x: x[1] - x[0] + k[1] * x[1] * x[5],
        lambda x: x[2] + x[0] - 1 + k[2] * x[2] * x[4],
        lambda x: x[3] - x[2] + x[1] - x[0] + k[3] * x[3] * x[5],
    ]
    problem = mf.FunctionProblem(
        [lambda x: -x[3], lambda x: np.sqrt(x[4:]).sum()], 6,
        lower=[0, 0, 0, 0, 1e-5, 1e-5], upper=[1, 1, 1, 1, 16, 16], equalities=balances,
    )  # fmt: skip
    V1, V2 = np.reshape(np.meshgrid(*[np.linspace(1e-5**0.5, 4, 300) ** 2] * 2), (2, -1))
    A1 = 1 / (1 + k[0] * V1)
    B2 = ((1 - A1) / (1 + k[2] * V1) + A1 - A1 / (1 + k[1] * V2)) / (1 + k[3] * V2)
    return problem, filter_dominated(np.column_stack([-B2, V1**0.5 + V2**0.5]))


def pendulum(steps=10):
    """Tracking against effort, with the discrete dynamics as equalities."""

    def advance(angle, torque):
        return angle + (torque - np.sin(angle)) * 3 / steps

    objectives = [lambda x: np.sum((x[:steps] - 1) ** 2), lambda x: np.sum(x[steps:] ** 2)]
    dynamics = [
        lambda x, t=t: x[t] - advance(x[t - 1] if t else 0.0, x[steps + t]) for t in range(steps)
    ]
    problem = mf.FunctionProblem(objectives, 2 * steps, lower=-20, upper=20, equalities=dynamics)

    def values(torques):
        angles = [0.0]
        for torque in torques:
            angles.append(advance(angles[-1], torque))
        return np.array([f(np.append(angles[1:], torques)) for f in objectives])

    return problem, _by_weights(values, np.zeros(steps), [steps, 2 * steps])


def sphere(n=8):
    """The nearest points of the unit sphere to two of its own, in large units."""
    problem = mf.FunctionProblem(
        [lambda x, k=k: 1e4 * np.sum((x - np.eye(n)[k]) ** 2) for k in range(2)], n,
        lower=-2, upper=3, equalities=[lambda x: x @ x - 1],
    )  # fmt: skip
    angles = np.linspace(0, np.pi / 2, 200)
    return problem, 2e4 * (1 - np.column_stack([np.cos(angles), np.sin(angles)]))


def _by_weights(values, start, ranges):
    weights = np.column_stack([t := np.linspace(0, 1, 25) ** 2, 1 - t]) / ranges
    return np.array(
        [values(minimize(lambda v, w=w: w @ values(v), start, tol=1e-9).x) for w in weights]
    )
