"""The default search at 20 to 300 evaluations beside its peers, on problems that were set aside.

    python examples/benchmarks/small_budgets.py FOLDER --peer gp 100    # store or extend its runs
    python examples/benchmarks/small_budgets.py FOLDER                  # run ours, and compare
    python examples/benchmarks/small_budgets.py FOLDER --summary        # and name no problem

It needs the extras `coco` and `optuna`. The peer `gp` needs PyTorch, and `botorch` needs
`pip install botorch`: see peers.py. The comparison takes whatever runs the folder has.

A share is of the hypervolume of the best 40 points known, at 1.1 of the best known front's ranges.
Ours runs anew for each budget, and is scored by the 40 points that it returns. A peer's run is cut
at each budget, and scored by the best 40 of its feasible designs. Shares are medians over seeds.
"""

import argparse
import heapq
import time
import warnings
from pathlib import Path

import moocore
import numpy as np
import pandas as pd

import moframe as mf
import peers
from timing import header, row
from unseen_problems import ENGINEERING, MANY_OBJECTIVES, MULTIMODAL, PROBLEMS

BUDGETS = [20, 30, 50, 100, 300]
POINTS = 40
CORNER = 1.1
LEVEL = 0.005
PEER_SEEDS = {"random": 5, "nsga2-10": 5, "nsga2-20": 5, "tpe": 1, "gp": 1, "botorch": 1}
GROUPS = {
    "all": PROBLEMS,
    "engineering": ENGINEERING,
    "multimodal": MULTIMODAL,
    "3 to 5 objectives": MANY_OBJECTIVES,
}


def black_box(problem, outputs):
    """The problem as a user would state it. Each call is appended to `outputs`."""
    middle = peers.Box(problem.kinds).design(0.5)
    names = [f"y{i}" for i in range(len(problem.function(middle)))]

    def run(**design):
        outputs.append(problem.function(np.array([*design.values()], float)))
        return dict(zip(names, outputs[-1], strict=True))

    variables = {f"x{j}": kind for j, kind in enumerate(problem.kinds)}
    limits = dict.fromkeys(names[problem.n_obj :], (None, 0))
    return mf.Simulation(run, variables, minimize=names[: problem.n_obj], limits=limits)


def front_of(Y, n_obj):
    F = Y[(Y[:, n_obj:] <= 0).all(axis=1), :n_obj]
    return F[moocore.is_nondominated(F)] if len(F) else F


def long_runs(problem):
    """All outputs of long runs of our search and of NSGA-II or NSGA-III."""
    outputs = [problem.function(np.array(x)) for x in problem.minima]
    simulation = black_box(problem, outputs)
    mf.solve(simulation, points=POINTS, max_evaluations=10_000, seed=100)
    mf.solve(simulation, points=200, max_evaluations=10_000, seed=101)
    solver = "nsga2" if problem.n_obj == 2 else "nsga3"
    mf.solve(simulation, solver=solver, points=200, max_evaluations=20_000, seed=102)
    if len(problem.minima):
        outputs += from_minima(problem)
    return np.array(outputs)


def from_minima(problem):
    """NSGA-II from designs between the objectives' minima, whose basins others may never find."""
    rng, minima = np.random.default_rng(0), np.array(problem.minima)
    X = [*minima, *rng.dirichlet(np.ones(len(minima)), 200) @ minima]
    Y = [problem.function(x) for x in X]
    designs = peers.nsga2(200, peers.Box(problem.kinds), np.zeros(problem.n_obj), X, Y, 0)
    while len(X) < 30_000:
        X.append(next(designs))
        Y.append(problem.function(X[-1]))
    return Y


def best_volume(points):
    """The hypervolume of the best POINTS of a scaled front: exact for two objectives."""
    points = points[(points < CORNER).all(axis=1)]
    volume = moocore.Hypervolume(np.full(points.shape[1], CORNER))
    if len(points) <= POINTS:
        return volume(points) if len(points) else 0.0
    if points.shape[1] == 2:
        x, y = points[np.argsort(points[:, 0])].T
        # areas[j] is the most that so many points dominate, of which j is the last.
        areas = (CORNER - x) * (CORNER - y)
        for _ in range(POINTS - 1):
            areas = np.array(
                [
                    (areas[: j + 1] + (CORNER - x[j]) * (y[: j + 1] - y[j])).max()
                    for j in range(len(x))
                ]
            )
        return areas.max()
    # Greedily: a point's gain only falls as others join, so an old gain is a bound.
    chosen, total = [], 0.0
    waiting = sorted((-np.prod(CORNER - point), i) for i, point in enumerate(points))
    while len(chosen) < POINTS:
        _, i = heapq.heappop(waiting)
        gain = volume(points[[*chosen, i]]) - total
        if waiting and gain < -waiting[0][0]:
            heapq.heappush(waiting, (-gain, i))
        else:
            chosen.append(i)
            total += gain
    return max(total, volume(points[mf.thin(points, POINTS)]))


class Known:
    """The best known front. It is stored, so that shares stay comparable from day to day."""

    def __init__(self, folder, name):
        self.problem = PROBLEMS[name]
        self.path = folder / name / "known.npz"
        if not self.path.exists():
            self.store(long_runs(self.problem))
        stored = peers.load(self.path)
        self.F, self.volume = stored["F"], float(stored["volume"])
        self.ideal, self.ranges = self.F.min(axis=0), np.ptp(self.F, axis=0)

    def store(self, Y):
        """The front of these outputs, and of all stored runs."""
        k = self.problem.n_obj
        runs = [peers.load(path)["Y"] for path in self.path.parent.glob("*_seed*.npz")]
        F = front_of(np.vstack([front_of(outputs, k) for outputs in [Y, *runs]]), k)
        peers.save(self.path, F=F, volume=best_volume((F - F.min(axis=0)) / np.ptp(F, axis=0)))

    def share(self, Y):
        F = front_of(Y, self.problem.n_obj)
        return best_volume((F - self.ideal) / self.ranges) / self.volume


def run_peer(folder, name, peer, evaluations):
    known = Known(folder, name)
    function, kinds, *_ = known.problem
    reference = known.ideal + CORNER * known.ranges
    for seed in range(PEER_SEEDS[peer]):
        path = folder / name / f"{peer}_seed{seed}.npz"
        peers.extend(path, peer, function, kinds, reference, evaluations, seed)


def peer_scores(known, budgets):
    for peer in PEER_SEEDS:
        for path in known.path.parent.glob(f"{peer}_seed*.npz"):
            run = peers.load(path)
            for budget in budgets:
                if budget <= len(run["Y"]):
                    share = known.share(run["Y"][:budget])
                    yield peer, budget, share, 1e3 * run["seconds"][:budget].mean()


def own_scores(known, budgets, seeds):
    for budget in budgets:
        for seed in range(seeds):
            simulation = black_box(known.problem, [])
            started = time.process_time()
            front = mf.solve(simulation, points=POINTS, max_evaluations=budget, seed=seed)
            ms = 1e3 * (time.process_time() - started) / budget
            yield "ours", budget, known.share(front.F), ms


def measure(folder, budgets, seeds):
    """The median share and the CPU ms for each evaluation, by method, problem and budget."""
    rows = []
    for name in PROBLEMS:
        known = Known(folder, name)
        scores = [*own_scores(known, budgets, seeds), *peer_scores(known, budgets)]
        rows += [(name, *score) for score in scores]
    runs = pd.DataFrame(rows, columns=["problem", "method", "budget", "share", "ms"])
    return runs.groupby(["method", "problem", "budget"]).median()


def table(scores, method):
    """Problems by budgets, with NaN where a run is missing."""
    return scores.unstack("method").reindex(columns=[method])[method].unstack().loc[[*PROBLEMS]]


def best_peer(shares):
    return pd.concat([table(shares, peer) for peer in PEER_SEEDS]).groupby("problem").max()


def print_problems(scores):
    own, best = table(scores.share, "ours"), best_peer(scores.share)
    header("Ours / best peer", *own.columns)
    for name in PROBLEMS:
        row(name, *map("{:.3f} / {:.3f}".format, own.loc[name], best.loc[name]))
    for peer in PEER_SEEDS:
        header(peer, *own.columns)
        for name, shares in table(scores.share, peer).iterrows():
            row(name, *("missing" if np.isnan(share) else f"{share:.3f}" for share in shares))


def print_summary(scores):
    own, best = table(scores.share, "ours"), best_peer(scores.share)
    header("Evaluations", *own.columns)
    for group, names in GROUPS.items():
        rivals = best.loc[[*names]]
        level = (own.loc[[*names]] >= rivals - LEVEL).sum()
        row(f"Level or ahead, {group}", *map("{} of {}".format, level, rivals.count()))
    for group, names in GROUPS.items():
        shortfall = 1 - own.loc[[*names]]
        cells = map("{:.4f} / {:.4f}".format, shortfall.mean(), shortfall.median())
        row(f"Mean / median shortfall, {group}", *cells)
    ms = table(scores.ms, "ours")
    row("Mean / most CPU ms an evaluation", *map("{:.1f} / {:.1f}".format, ms.mean(), ms.max()))
    for peer in PEER_SEEDS:
        shares = table(scores.share, peer)
        cells = [
            f"{1 - mean:.4f} ({count} of {len(own)})" if count else "missing"
            for mean, count in zip(shares.mean(), shares.count(), strict=True)
        ]
        row(f"Mean shortfall of {peer} (problems run)", *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer", nargs=2, metavar=("NAME", "EVALUATIONS"))
    parser.add_argument("--pool", action="store_true", help="add peers' runs to the known fronts")
    parser.add_argument("--summary", action="store_true", help="name no problem")
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", mf.MoframeWarning)
    if options.peer:
        peer, evaluations = options.peer
        if peer not in PEER_SEEDS:
            parser.error(f"the peers are {', '.join(PEER_SEEDS)}")
        for name in PROBLEMS:
            run_peer(options.folder, name, peer, int(evaluations))
    elif options.pool:
        for name in PROBLEMS:
            known = Known(options.folder, name)
            known.store(known.F)
    else:
        scores = measure(options.folder, options.budgets, options.seeds)
        if not options.summary:
            print_problems(scores)
        print_summary(scores)


if __name__ == "__main__":
    main()
