"""Other tools' searches, in runs that are stored as they go and can be extended.

GPSampler needs PyTorch, and BoTorch needs `pip install botorch`. Each has its default settings.

A peer is a generator of designs. It reads the designs X and their outputs Y from two lists, which
grow by one before it is asked again. Outputs are objectives, and then constraints of at most 0.
"""

import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import moframe as mf

MOST_FOR_NEHVI = 3
"""Objectives. With more, its boxes take too long, and BoTorch runs qLogNParEGO instead."""


class Box:
    """The variables as numbers. A choice is the index of its option."""

    def __init__(self, kinds):
        self.choices = [j for j, kind in enumerate(kinds) if isinstance(kind, mf.Choice)]
        self.integers = np.array([not isinstance(kind, mf.Real) for kind in kinds])
        bounds = [
            (0, len(kind.options) - 1) if j in self.choices else (kind.lower, kind.upper)
            for j, kind in enumerate(kinds)
        ]
        self.lower, self.upper = np.array(bounds, float).T

    def design(self, unit):
        """Each value of an integer has an equal part of the unit interval."""
        x = self.lower + unit * (self.upper - self.lower + self.integers)
        return np.minimum(np.where(self.integers, np.floor(x), x), self.upper)

    def unit(self, X):
        return (X - self.lower + self.integers / 2) / (self.upper - self.lower + self.integers)

    def levels(self, j):
        count = int(self.upper[j] - self.lower[j]) + 1
        return ((np.arange(count) + 0.5) / count).tolist()


def at_random(box, reference, X, Y, seed):
    rng = np.random.default_rng(seed)
    while True:
        yield box.design(rng.random(len(box.lower)))


def nsga2(size, box, reference, X, Y, seed):
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.population import Population
    from pymoo.core.problem import Problem
    from pymoo.core.termination import NoTermination

    k = len(reference)
    while len(X) < size:
        yield next(at_random(box, reference, X, Y, [seed, len(X)]))
    problem = Problem(n_var=len(X[0]), n_obj=k, n_ieq_constr=len(Y[0]) - k, xl=0.0, xu=1.0)
    algorithm = NSGA2(size).setup(problem, seed=seed, termination=NoTermination())
    algorithm.ask()  # its first population, in whose place it gets the designs so far
    told = 0
    while True:
        F, G = np.split(np.array(Y[told:]), [k], axis=1)
        algorithm.tell(Population.new(X=box.unit(np.array(X[told:])), F=F, G=G))
        told = len(X)
        yield from map(box.design, algorithm.ask().get("X"))


def optuna_sampler(name, box, reference, X, Y, seed):
    import optuna
    from optuna import distributions

    def distribution(j):
        if j in box.choices:
            return distributions.CategoricalDistribution(range(int(box.upper[j]) + 1))
        if box.integers[j]:
            return distributions.IntDistribution(int(box.lower[j]), int(box.upper[j]))
        return distributions.FloatDistribution(box.lower[j], box.upper[j])

    def constraints(y):
        return {f"g{i}": float(value) for i, value in enumerate(y[k:])}

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    k, space = len(reference), {f"x{j}": distribution(j) for j in range(len(box.lower))}
    sampler = getattr(optuna.samplers, name)(seed=seed)
    study = optuna.create_study(directions=["minimize"] * k, sampler=sampler)
    for x, y in zip(X, Y, strict=True):
        params = {f"x{j}": int(value) if box.integers[j] else value for j, value in enumerate(x)}
        study.add_trial(
            optuna.create_trial(
                params=params, distributions=space, values=list(y[:k]), constraints=constraints(y)
            )
        )
    while True:
        trial = study.ask(space)
        yield np.array([trial.params[name] for name in space], float)
        for constraint, value in constraints(Y[-1]).items():
            trial.set_constraint(constraint, value)
        study.tell(trial, list(Y[-1][:k]))


def botorch_model(box, X, Y):
    """An independent Gaussian process for each output, with a fitted noise."""
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import ModelListGP, SingleTaskGP
    from gpytorch.mlls import SumMarginalLogLikelihood

    inputs = torch.tensor(box.unit(np.array(X)))
    model = ModelListGP(*(SingleTaskGP(inputs, torch.tensor(y[:, None])) for y in Y.T))
    fit_gpytorch_mll(SumMarginalLogLikelihood(model.likelihood, model))
    return model, inputs


def botorch_means(box, X, Y):
    model, inputs = botorch_model(box, X, Y)
    return model.posterior(inputs).mean.detach().numpy()


def botorch(box, reference, X, Y, seed):
    """qLogNEHVI after 2 (n + 1) Sobol points. Unlike the others, it is told the reference point."""
    import torch
    from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
    from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
    from botorch.acquisition.multi_objective.parego import qLogNParEGO
    from botorch.optim import optimize_acqf, optimize_acqf_mixed_alternating
    from botorch.sampling import SobolQMCNormalSampler

    k, n = len(reference), len(box.lower)
    sobol = torch.quasirandom.SobolEngine(n, scramble=True, seed=seed)
    while len(X) < 2 * (n + 1):
        yield box.design(sobol.draw(dtype=torch.double)[0].numpy())

    optimize = partial(optimize_acqf, options={"maxiter": 200})
    if box.integers.any():
        levels = {int(j): box.levels(j) for j in np.flatnonzero(box.integers)}
        choices = {j: levels.pop(j) for j in box.choices}
        optimize = partial(optimize_acqf_mixed_alternating, discrete_dims=levels, cat_dims=choices)
    cube = torch.tensor(box.unit(np.array([box.lower, box.upper])))
    torch.manual_seed(seed)
    while True:
        # BoTorch maximizes, and its smoothing of constraints suits outputs of a size near 1.
        scales = np.std(Y, axis=0)
        scales[:k] *= -1
        model, inputs = botorch_model(box, X, Y / scales)
        limits = [lambda samples, i=i: samples[..., i] for i in range(k, len(scales))]
        gain = qLogNParEGO
        if k <= MOST_FOR_NEHVI:
            corner = (reference / scales[:k]).tolist()
            gain = partial(qLogNoisyExpectedHypervolumeImprovement, ref_point=corner)
        acquisition = gain(
            model=model,
            X_baseline=inputs,
            sampler=SobolQMCNormalSampler(torch.Size([32])),
            objective=IdentityMCMultiOutputObjective(list(range(k))),
            constraints=limits or None,
            prune_baseline=True,
        )
        best, _ = optimize(acquisition, cube, q=1, num_restarts=5, raw_samples=256)
        yield box.design(best[0].detach().numpy())


PEERS = {
    "random": at_random,
    "nsga2-10": partial(nsga2, 10),
    "nsga2-20": partial(nsga2, 20),
    "tpe": partial(optuna_sampler, "TPESampler"),
    "gp": partial(optuna_sampler, "GPSampler"),
    "botorch": botorch,
}


def save(path: Path, **arrays):
    """A reader never sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        np.savez(file, **arrays)
    draft.replace(path)


def load(path: Path):
    with np.load(path) as stored:
        return dict(stored)


def extend(path, peer, function, kinds, reference, evaluations, seed=0):
    """Bring the run at `path` to so many evaluations. It holds X, Y, and each one's CPU seconds."""
    run = load(path) if path.exists() else dict.fromkeys(["X", "Y", "seconds"], ())
    X, Y, seconds = list(run["X"]), list(run["Y"]), list(run["seconds"])
    # A resumed run must not draw its first designs again.
    designs = PEERS[peer](Box(kinds), reference, X, Y, seed + 1000 * len(X))
    unsaved = 0.0
    while len(X) < evaluations:
        started = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            X.append(next(designs))
        seconds.append(time.process_time() - started)
        Y.append(np.array(function(X[-1]), float))
        unsaved += seconds[-1]
        if unsaved > 2 or len(X) == evaluations:
            save(path, X=X, Y=Y, seconds=seconds)
            unsaved = 0.0
