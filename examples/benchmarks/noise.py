"""The search under noise, on problems that it was not tuned on.

    python examples/benchmarks/noise.py [evaluations] [seeds] [--peers FOLDER] [--run gp botorch]

Each output gets normal noise of 5% of its range on the true front. A share is of the hypervolume of
the front that 10,000 evaluations find without noise, at 1.1 of its ranges.

`--peers` adds the runs that a folder has of Optuna's GPSampler and BoTorch's qLogNEHVI, one seed
each, and `--run` makes them first. That needs `pip install botorch`: see peers.py. BoTorch's front
is chosen and valued by its posterior means. GPSampler offers none, so its front is as observed.
"""

import argparse
import time
import warnings
from pathlib import Path

import moocore
import numpy as np

import moframe as mf
import peers

NOISE = 0.05
PEERS = ["botorch", "gp"]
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


def shares(best, true, reported):
    """The true and the reported share. A design that truly breaks a limit adds nothing."""
    k = reported.shape[1]
    low, ranges = best[:, :k].min(axis=0), np.ptp(best[:, :k], axis=0)
    whole, *volumes = (
        mf.hypervolume((F[:, :k] - low) / ranges, [1.1] * k)
        for F in (best, true[(true[:, k:] <= 0).all(axis=1)], reported)
    )
    return np.divide(volumes, whole)


def figures(function, kinds, k, best, evaluations, seed, **options):
    """The true and the reported share, the share of values within two errors, and ms a call."""
    problem = simulation(function, kinds, k, NOISE * np.ptp(best, axis=0), seed, **options)
    started = time.process_time()
    front = mf.solve(problem, max_evaluations=evaluations, seed=seed)
    cost = 1e3 * (time.process_time() - started) / front.evaluations
    true = np.array([function(x) for x in front.X])
    errors = 0 if front.standard_errors is None else front.standard_errors
    covered = np.abs(front.F - true[:, :k]) <= 2 * errors
    return *shares(best, true, front.F), covered.mean(), (true[:, k:] > 0).any(axis=1).mean(), cost


def run_peer(folder, peer, function, best, evaluations):
    """Store its run, and the values that it gives its designs after so many evaluations."""
    kinds, k = PROBLEMS[function]
    ranges = np.ptp(best, axis=0)
    path = folder / function.__name__ / f"{peer}.npz"
    rng = np.random.default_rng(len(peers.load(path)["X"]) if path.exists() else 0)

    def noisy(x):
        return function(x) + NOISE * ranges * rng.normal(size=len(ranges))

    peers.extend(path, peer, noisy, kinds, (best.min(axis=0) + 1.1 * ranges)[:k], evaluations)
    run = {name: values[:evaluations] for name, values in peers.load(path).items()}
    if peer == "botorch":
        run["Y"] = peers.botorch_means(peers.Box(kinds), run["X"], run["Y"])
    peers.save(path.with_stem(f"{peer}_at_{evaluations}"), **run)


def peer_figures(folder, peer, function, best, evaluations):
    """As `figures`, but a peer states no errors. None if the run is missing."""
    path = folder / function.__name__ / f"{peer}_at_{evaluations}.npz"
    if not path.exists():
        return None
    run, (_, k) = peers.load(path), PROBLEMS[function]
    rows = np.flatnonzero((run["Y"][:, k:] <= 0).all(axis=1))
    rows = rows[moocore.is_nondominated(run["Y"][rows, :k])]
    true = np.array([function(x) for x in run["X"][rows]])
    broken = (true[:, k:] > 0).any(axis=1).mean()
    return *shares(best, true, run["Y"][rows, :k]), np.nan, broken, 1e3 * run["seconds"].mean()


def true_front(function, kinds, k):
    X = mf.solve(simulation(function, kinds, k), points=300, max_evaluations=10_000).X
    return np.array([function(x) for x in X])


def main(evaluations, seeds, folder, to_run):
    warnings.simplefilter("ignore", mf.MoframeWarning)
    print("| Problem | True share | Reported | Within two errors | Break a limit | ms a call |")
    rows, peer_rows = [], {peer: [] for peer in PEERS}
    for function, (kinds, k) in PROBLEMS.items():
        best = true_front(function, kinds, k)
        runs = [figures(function, kinds, k, best, evaluations, seed) for seed in range(seeds)]
        rows += runs
        print(line(function.__name__, runs), flush=True)
        for peer in PEERS if folder else []:
            if peer in to_run:
                run_peer(folder, peer, function, best, evaluations)
            if found := peer_figures(folder, peer, function, best, evaluations):
                peer_rows[peer].append(found)
            name = f"{function.__name__}, {peer}"
            print(line(name, [found]) if found else f"| {name} | missing |", flush=True)
    print(line("all", rows))
    for peer, found in peer_rows.items():
        if found:
            print(line(f"{len(found)} of {len(PROBLEMS)}, {peer}", found))
    print(f"Median |reported − true|: {np.median([abs(r[0] - r[1]) for r in rows]):.3f}")


def line(name, runs):
    """Medians of the shares, and means of the rest."""
    runs = np.array(runs)
    cells = [*np.median(runs[:, :2], axis=0), *runs[:, 2:].mean(axis=0)]
    return (
        f"| {name} | "
        + " | ".join("" if np.isnan(cell) else f"{cell:.3f}" for cell in cells)
        + " |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("evaluations", type=int, nargs="?", default=100)
    parser.add_argument("seeds", type=int, nargs="?", default=5)
    parser.add_argument("--peers", type=Path, metavar="FOLDER")
    parser.add_argument("--run", nargs="+", choices=PEERS, default=[])
    options = parser.parse_args()
    if options.run and not options.peers:
        parser.error("--run needs --peers, the folder for the runs")
    main(options.evaluations, options.seeds, options.peers, options.run)
