"""What the global model gives in a few dozen evaluations, against dense samples of the box."""

import numpy as np
import pytest
from moocore import filter_dominated

import moframe as mf
from moframe_search.model import Model


def cantilever(width, height, wall):
    """A hollow beam: its outputs are products of powers, over several decades."""
    inertia = wall * height**2 * (3 * width + height) / 6
    return {"area": 2 * wall * (width + height), "sag": 1e6 / inertia, "stress": height / inertia}


SIZES = {"width": mf.Real(20, 100), "height": mf.Real(20, 200), "wall": mf.Real(1, 6)}


def rippled(a, b, c):
    x = np.array([a, b, c])
    offsets = [(x.T - centre).T for centre in ([0.2, 0.3, 0.7], [0.8, 0.6, 0.25])]
    f, g = ((4 * d**2 + 0.3 * (1 - np.cos(20 * d))).sum(axis=0) for d in offsets)
    return {"f": f, "g": g}


def share(front, function, variables, most=None):
    """Of the hypervolume of a grid of 60 values of each variable."""
    axes = np.meshgrid(*(np.linspace(v.lower, v.upper, 60) for v in variables.values()))
    outputs = np.column_stack([*function(*(axis.ravel() for axis in axes)).values()])
    best = filter_dominated(outputs[(outputs[:, 2:] <= (most or 0)).all(axis=1), :2])
    reference = best.max(axis=0) + 0.1 * np.ptp(best, axis=0)
    return mf.hypervolume(front.F, reference) / mf.hypervolume(best, reference)


@pytest.mark.parametrize("batch", [1, 4])
def test_thirty_evaluations_size_a_beam(batch):
    beam = mf.Simulation(cantilever, SIZES, minimize=["area", "sag"], limits={"stress": (0, 4e-4)})
    fronts = [mf.solve(beam, max_evaluations=30, seed=seed, batch=batch) for seed in range(3)]
    assert np.median([share(front, cantilever, SIZES, 4e-4) for front in fronts]) > 0.93


def test_the_search_sees_through_ripples():
    cube = dict.fromkeys("abc", mf.Real(0, 1))
    problem = mf.Simulation(rippled, cube, minimize=["f", "g"])
    fronts = [mf.solve(problem, max_evaluations=100, seed=seed) for seed in range(3)]
    assert np.median([share(front, rippled, cube) for front in fronts]) > 0.93


@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
def test_a_promising_region_that_fails_is_soon_left():
    failures = []

    def run(width, height, wall):
        if height > 140:
            failures.append(height)
            raise RuntimeError("no mesh")
        return cantilever(width, height, wall)

    beam = mf.Simulation(run, SIZES, minimize=["area", "sag"])
    for seed in range(3):
        assert mf.solve(beam, max_evaluations=60, seed=seed).X[:, 1].max() > 130
    assert len(failures) < 0.35 * 180


def bowls(x):
    """On their front √a + √b = 1, whose hypervolume up to 1.1 is 1.21 − 1/6."""
    return 4 * np.square(x - [[0.2], [0.7]]).mean(axis=1)


def shares(outputs, n, evaluations, seeds):
    def run(**design):
        return dict(zip("ab", outputs(np.array([*design.values()])), strict=True))

    problem = mf.Simulation(run, {f"x{j}": mf.Real(0, 1) for j in range(n)}, minimize=["a", "b"])
    fronts = (mf.solve(problem, max_evaluations=evaluations, seed=seed) for seed in range(seeds))
    return [mf.hypervolume([*map(bowls, f.X)], [1.1, 1.1]) / (1.21 - 1 / 6) for f in fronts]


@pytest.mark.parametrize("penalty", [1e6, 1.7e308])
def test_a_penalty_away_from_the_front_does_not_mislead_the_model(penalty):
    def outputs(x):
        return [penalty, penalty] if x[0] + x[1] > 1.45 or x[2] < 0.15 else bowls(x)

    assert np.median(shares(outputs, 4, 20, seeds=5)) > 0.92


def test_an_objective_may_turn_negative_late():
    assert min(shares(lambda x: bowls(x) - 0.22, 4, 20, seeds=12)) > 0.9


def test_a_local_model_bears_designs_that_make_its_kernel_singular():
    S = np.array([[0, 0], [1, 0], [0, 1], [1e5, 1e5], [1e5, 1e5]], float)
    predicted, _ = Model(S, S[:, :1]).predict(S)
    assert np.isfinite(predicted).all()
