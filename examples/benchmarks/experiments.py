"""Real experiments: a mixture, catalogue values, tuning jobs, and calls of uneven length.

python experiments.py [mixture] [catalogue] [tuning] [workers] [kills]
"""

import json
import multiprocessing
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

import moframe as mf
from tuning_jobs import JOBS, by_tpe

SEEDS = range(9)
TEN = {f"x{i}": mf.Real(-1, 2) for i in range(10)}


def share(F, best):
    """Of the best front's hypervolume, up to a tenth of its ranges beyond its worst values."""
    reference = best.max(axis=0) + 0.1 * np.ptp(best, axis=0)
    return mf.hypervolume(F, reference) / mf.hypervolume(best, reference) if len(F) else 0.0


def mixture():
    """Strength is concave in the shares, so weighted sums by SLSQP give the true front."""
    from scipy.optimize import minimize

    prices, gains = np.array([5, 9, 14, 3, 7, 11, 2, 6.0]), np.array([3, 4, 6, 1, 5, 3, 0.5, 2])
    recipes = []

    def values(x):
        return np.array([prices @ x, -gains @ np.sqrt(x + 0.01)])

    def run(**shares):
        recipes.append(x := np.array(list(shares.values())))
        return dict(zip(["cost", "strength"], values(x) * [1, -1], strict=True))

    def solved(weight):
        whole = {"type": "eq", "fun": lambda x: x.sum() - 1}
        options = {"bounds": [(0, 1)] * 8, "constraints": whole, "tol": 1e-12}
        return minimize(lambda x: values(x) @ [weight, 1 - weight], np.full(8, 1 / 8), **options).x

    true = np.array([values(solved(weight)) for weight in np.linspace(0, 1, 400)])
    for name, part in ("any shares", mf.Real(0, 1)), ("whole percents", mf.Real(0, 1, step=0.01)):
        problem = mf.Simulation(
            run,
            dict.fromkeys("abcdefgh", part),
            minimize=["cost"],
            maximize=["strength"],
            equalities=[lambda d: sum(d.values()) - 1],
        )
        fronts = (mf.solve(problem, max_evaluations=100, seed=seed) for seed in SEEDS)
        shares = [share(front.F * front.signs, true) for front in fronts]
        error = np.abs(np.sum(recipes, axis=1) - 1).max()
        print(f"{name}: {np.median(shares):.3f}, least {min(shares):.3f}; sums off by {error:.0e}")


def catalogue():
    """Four resistors of the E12 series, in 60 evaluations."""
    steps = 1, 1.2, 1.5, 1.8, 2.2, 2.7, 3.3, 3.9, 4.7, 5.6, 6.8, 8.2
    series = [round(step * 10**decade) for decade in (2, 3, 4) for step in steps]
    aims = np.array([[2.3, 4.5, 3, 2.5], [2.9, 4, 3.6, 2.2]])

    def run(**ohms):
        errors = ((np.log10(list(ohms.values())) - aims) ** 2).sum(axis=1)
        return dict(zip("ab", errors, strict=True))

    ways = {
        "an index": (lambda **i: run(**{k: series[i[k]] for k in i}), mf.Integer(0, 35)),
        "a Choice": (run, mf.Choice(series)),
        "a shuffled Choice": (run, mf.Choice(np.random.default_rng(0).permutation(series))),
        "ordered=False": (run, mf.Choice(series, ordered=False)),
    }
    for name, (function, kind) in ways.items():
        problem = mf.Simulation(function, dict.fromkeys("pqrs", kind), minimize=["a", "b"])
        fronts = (mf.solve(problem, max_evaluations=60, seed=seed) for seed in SEEDS)
        print(f"{name}: {np.median([front.hypervolume([1.2, 1.2]) for front in fronts]):.3f}")


def tuning():
    from moocore import filter_dominated

    print("job: ours at 75, TPE at 75, TPE at 150")
    for name, make in JOBS.items():
        problem, runs = make(), []
        for seed in SEEDS:
            theirs = by_tpe(problem, 150, seed)
            ours = mf.solve(problem, max_evaluations=75, points="all", seed=seed).F
            runs.append([ours, theirs[:75], theirs])
        best = filter_dominated(np.vstack([F for fronts in runs for F in fronts]))
        shares = np.median([[share(F, best) for F in fronts] for fronts in runs], axis=0)
        print(f"{name}: {shares.round(3)}", flush=True)


def bowls(**design):
    x = np.array(list(design.values()))
    return {"a": np.mean(x**2), "b": np.mean((x - np.linspace(0.4, 1, len(x))) ** 2)}


def slow_bowls(**design):
    """From 0.05 to 3 s, evenly on a log scale."""
    time.sleep(0.05 * 60 ** (crc32(repr(design).encode()) / 2**32))
    return bowls(**design)


def workers(budget=400, jobs=8):
    """The time includes the workers' start, and the wait for the last call."""
    slow, quick = (mf.Simulation(f, TEN, minimize=["a", "b"]) for f in (slow_bowls, bowls))
    line = np.linspace(0, 1, 1000)[:, None] * np.linspace(0.4, 1, 10)
    true = quick.evaluate(line)
    for seed in range(3):
        with TemporaryDirectory() as folder:
            journal, started = Path(folder, "journal"), time.perf_counter()
            options = {"max_evaluations": budget, "seed": seed}
            front = mf.solve(slow, jobs=jobs, asynchronous=True, journal=journal, **options)
            seconds = time.perf_counter() - started
            lines = map(json.loads, journal.read_text().splitlines())
            busy = sum(line["evaluation_seconds"] for line in lines) / (jobs * seconds)
        serial = share(mf.solve(quick, **options).F, true)
        print(f"{seconds:.0f} s, busy {busy:.1%}; {share(front.F, true):.3f} for {serial:.3f}")


def kills(budget=400, jobs=8):
    """Each call notes its start and its end, so what the journal lacks can be counted."""
    with TemporaryDirectory() as folder:
        journal, log = Path(folder, "journal"), Path(folder, "log")

        def note(*words):
            with log.open("a") as file:
                file.write(json.dumps(words) + "\n")

        def run(**design):
            note("started", design)
            outputs = slow_bowls(**design)
            note("ended", design)
            return outputs

        def count(word):
            return log.read_text().count(word) if log.exists() else 0

        problem = mf.Simulation(run, TEN, minimize=["a", "b"])
        options = {"max_evaluations": budget, "jobs": jobs, "asynchronous": True}
        options["journal"] = journal
        mf.solve(mf.Simulation(bowls, TEN, minimize=["a", "b"]), max_evaluations=30)  # imports
        for pause in np.random.default_rng(0).uniform(0, 1.5, 20):
            before = count("ended")
            process = multiprocessing.get_context("fork").Process(
                target=mf.solve, args=[problem], kwargs=options
            )
            process.start()
            while count("ended") == before and process.is_alive():
                time.sleep(0.05)
            time.sleep(pause)
            process.kill()
            process.join()
        front = mf.solve(problem, **options)
        statuses = [json.loads(line)["status"] for line in journal.read_text().splitlines()]
        print(
            f"{count('started')} calls started, {count('ended')} ended, {len(statuses)} lines, "
            f"{statuses.count('ok')} ok; {front.evaluations} evaluations, {front.failures} failures"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in (mixture, catalogue, tuning, workers, kills)}
    for name in sys.argv[1:] or parts:
        parts[name]()
