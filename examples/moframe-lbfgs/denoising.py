"""Fidelity against smoothness for a noisy signal, with a variable for each sample."""

import numpy as np

import moframe as mf


def problem(samples: int = 20) -> mf.Problem:
    noise = np.random.default_rng(0).normal(0, 0.3, samples)
    signal = np.sin(np.linspace(0, 6, samples)) + noise
    return mf.FunctionProblem(
        [lambda x: np.sum((x - signal) ** 2), lambda x: np.sum(np.diff(x, prepend=0) ** 2)],
        n_var=samples,
        gradients=[
            lambda x: 2 * (x - signal),
            lambda x: -2 * np.diff(np.diff(x, prepend=0), append=0),
        ],
        lower=-3,
        upper=3,
        convex=True,
        objective_names=["misfit", "roughness"],
    )
