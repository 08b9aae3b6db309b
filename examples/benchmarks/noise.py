"""The search under noise, on problems that it was not tuned on.

    python examples/benchmarks/noise.py [evaluations] [seeds]

Each output gets normal noise of 5% of its range on the true front. A share is of the hypervolume of
the front that 10,000 evaluations find without noise, at 1.1 of its ranges.
"""

import sys
import time
import warnings

import numpy as np

import moframe as mf

NOISE = 0.05
TURN = np.linalg.qr(np.random.default_rng(25).normal(size=(6, 6)))[0]


def ellipsoids(x):
    axes = np.linspace(0.5, 2, 6)
    return [axes @ (TURN @ (x - 0.25)) ** 2, axes[::-1] @ (TURN @ (x - 0.8)) ** 2]


def arc(x):
    radius = 1 + ((x[1:] - [0.3, 0.65, 0.4, 0.7]) ** 2).sum()
    return [radius * np.cos(np.pi / 2 * x[0]), radius * np.sin(np.pi / 2 * x[0])]


def soft_maxima(x):
    return [np.logaddexp.reduce(3 * np.abs(x - c) ** 1.5) for c in ([0.1, 0.3, 0.2, 0.6], 0.85)]


def truss(x):
    """The four-bar truss of Stadler and Dauer (1992)."""
    root = np.sqrt(2)
    a, b, c, d = [1, root, root, 1] + x * [2, 3 - root, 3 - root, 2]
    return [2 * a + root * b + np.sqrt(c) + d, 2 / a + 2 * root / b - 2 * root / c + 2 / d]


def few_matter(x):
    weights = 0.5 ** np.arange(8)
    return [weights @ (x - 0.15) ** 2, weights @ np.cos(2.5 * x) + 0.3 * x[0] * x[1]]


def limited(x):
    return [((x - 0.2) ** 2).sum(), ((x - 0.9) ** 2).sum(), x[0] + x[1] ** 2 - 1.1]


def mixed(x):
    waste = [0.15, 0, 0.3][int(x[4])] + 0.02 * (x[3] - 4) ** 2
    return [((x[:3] - 0.1) ** 2).sum() + waste, ((x[:3] - 0.7) ** 2).sum() + waste]


def triangle(x):
    return [((x - corner) ** 2).sum() for corner in 0.2 + 0.6 * np.eye(3, 4)]


def reals(count):
    return [mf.Real(0, 1)] * count


PROBLEMS = {  # the variables, and the number of objectives; a further output must be at most 0
    ellipsoids: (reals(6), 2),
    arc: (reals(5), 2),
    soft_maxima: (reals(4), 2),
    truss: (reals(4), 2),
    few_matter: (reals(8), 2),
    limited: (reals(5), 2),
    mixed: ([*reals(3), mf.Integer(0, 6), mf.Choice(["0", "1", "2"])], 2),
    triangle: (reals(4), 3),
}


def simulation(function, kinds, k, deviations=0.0, seed=0, **options):
    rng, names = np.random.default_rng(seed), "abcd"[: len(function(np.zeros(len(kinds))))]

    def run(**design):
        values = function(np.array([*design.values()], float))
        return dict(zip(names, values + deviations * rng.normal(size=len(names)), strict=True))

    variables = {f"x{j}": kind for j, kind in enumerate(kinds)}
    limits = dict.fromkeys(names[k:], (None, 0))
    return mf.Simulation(run, variables, minimize=list(names[:k]), limits=limits, **options)


def figures(function, kinds, k, best, evaluations, seed, **options):
    """The true and the reported share, the share of values within two errors, and ms a call."""
    low, ranges = best[:, :k].min(axis=0), np.ptp(best, axis=0)
    problem = simulation(function, kinds, k, NOISE * ranges, seed, **options)
    started = time.process_time()
    front = mf.solve(problem, max_evaluations=evaluations, seed=seed)
    cost = 1e3 * (time.process_time() - started) / front.evaluations
    true = np.array([function(x) for x in front.X])
    whole, *volumes = (
        mf.hypervolume((F[:, :k] - low) / ranges[:k], [1.1] * k)
        for F in (best, true[(true[:, k:] <= 0).all(axis=1)], front.F)
    )
    errors = 0 if front.standard_errors is None else front.standard_errors
    covered = np.abs(front.F - true[:, :k]) <= 2 * errors
    return *np.divide(volumes, whole), covered.mean(), (true[:, k:] > 0).any(axis=1).mean(), cost


def true_front(function, kinds, k):
    X = mf.solve(simulation(function, kinds, k), points=300, max_evaluations=10_000).X
    return np.array([function(x) for x in X])


def main(evaluations=100, seeds=5):
    warnings.simplefilter("ignore", mf.MoframeWarning)
    print("| Problem | True share | Reported | Within two errors | Break a limit | ms a call |")
    rows = []
    for function, (kinds, k) in PROBLEMS.items():
        best = true_front(function, kinds, k)
        runs = [figures(function, kinds, k, best, evaluations, seed) for seed in range(seeds)]
        rows += runs
        print(line(function.__name__, runs), flush=True)
    print(line("all", rows))
    print(f"Median |reported − true|: {np.median([abs(r[0] - r[1]) for r in rows]):.3f}")


def line(name, runs):
    """Medians of the shares, and means of the rest."""
    runs = np.array(runs)
    cells = [*np.median(runs[:, :2], axis=0), *runs[:, 2:].mean(axis=0)]
    return f"| {name} | " + " | ".join(f"{cell:.3f}" for cell in cells) + " |"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
