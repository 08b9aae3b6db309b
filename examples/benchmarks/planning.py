"""Models of a planner's size against the ε-constraint loop, all on one thread of HiGHS.

Name some parts to run only those: linear, year, hard, gap. Each takes two to six minutes.
"""

import multiprocessing
import resource
import sys
import time
import warnings
from functools import partial

import moocore
import numpy as np

import moframe as mf
import planning_instances as instances
from planning_loop import loop
from timing import duration, header, race, row

SEEDS = 41, 42, 43
LOOP_SECONDS = 24  # at most, for a hard model
MOST_SECONDS = 60  # with a gap
YEAR_PATIENCE = 5.2  # times our own time, after which the loop is stopped


def ours(options, **wishes):
    return mf.solve(mf.get_problem("linear", **options), **wishes)


def timed(options, **wishes):
    started = time.perf_counter()
    front = ours(options, **wishes)
    return time.perf_counter() - started, front


def table(titles, measure, models):
    """A cell has a figure for each seed."""
    header("Model", *titles)
    for name, draw in models.items():
        columns = zip(*(measure(draw(seed=seed)) for seed in SEEDS), strict=True)
        row(name, *map(" / ".join, columns))


def linear(options):
    (own, front), (peer, _) = race(
        partial(ours, options, points=10), partial(loop, options, 10), seconds=1
    )
    return duration(own), f"{peer / own:.2f}", f"{front.error_bound:.3f}"


def year():
    """The loop runs beside us, on another core."""
    options = instances.capacity_expansion(8760, SEEDS[0])
    peer = multiprocessing.get_context("spawn").Process(target=loop, args=(options, 10))
    started = time.perf_counter()
    peer.start()
    own, front = timed(options, points=10)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    peer.join((YEAR_PATIENCE - 1) * own)
    ratio = f"{'over ' if peer.is_alive() else ''}{(time.perf_counter() - started) / own:.1f}"
    peer.kill()
    header("Model", "Ours", "The loop's time over ours", "Our error bound", "Peak memory")
    cells = duration(own), ratio, f"{front.error_bound:.3f}", f"{peak:.0f} MB"
    row("Capacity expansion, 8,760 hours", *cells)


def hypervolumes(*fronts):
    """As shares of that of all together, from a tenth of the ranges beyond their nadir."""
    pooled = moocore.filter_dominated(np.vstack(fronts))
    reference = pooled.max(axis=0) + 0.1 * np.ptp(pooled, axis=0)
    whole = moocore.hypervolume(pooled, ref=reference)
    return [f"{moocore.hypervolume(F, ref=reference) / whole:.3f}" for F in fronts]


def hard(options):
    F, times = loop(options, 8, gap=0.01, seconds=LOOP_SECONDS)
    front = ours(options, points=8, time_limit=times[-1] / 3)
    with warnings.catch_warnings(action="ignore"):  # of the runs without a point
        runs = (timed(options, points=8, time_limit=0.05 * 1.5**i) for i in range(20))
        first = next(seconds for seconds, stopped in runs if len(stopped))
    return f"{times[-1]:.1f}", *hypervolumes(front.F, F), f"{first:.2f}", f"{times[0]:.2f}"


def with_gap(options):
    F, times = loop(options, 8, gap=0.01, seconds=8 * MOST_SECONDS)
    own, front = timed(options, points=8, gap=0.01, time_limit=MOST_SECONDS)
    ratio = f"{'under ' if front.partial else ''}{times[-1] / own:.1f}"
    return f"{own:.1f}", ratio, *hypervolumes(front.F, F)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["year", "linear", "hard", "gap"]
    ours(instances.dense_cover(5, 9), points=2)  # for the imports
    if "year" in parts:
        year()
    if "linear" in parts:
        table(["Ours", "The loop's time over ours", "Our error bound"], linear, {
            "Capacity expansion, 2,000 hours": partial(instances.capacity_expansion, 2000),
            "Network flow, 1,000 arcs": partial(instances.network_flow, 100),
            "Network flow, 20,000 arcs": partial(instances.network_flow, 2000),
            "Mean-CVaR, 100 × 1,000": partial(instances.mean_cvar, 100, 1000),
            "Mean-CVaR, 150 × 3,000": partial(instances.mean_cvar, 150, 3000),
        })  # fmt: skip
    if "hard" in parts:
        titles = "The loop's seconds", "Our hypervolume in a third", "The loop's"
        table([*titles, "Seconds to our first point", "To its first"], hard, {
            "Facility location, 60 × 25": partial(instances.single_sourcing, 60, 25),
            "Unit commitment, 40 × 24": partial(instances.thermal_commitment, 40),
            "Lot sizing, 15 × 20": partial(instances.lot_sizing, 15, 20),
            "Set cover, 200 × 1,000": partial(instances.dense_cover, 200, 1000),
        })  # fmt: skip
    if "gap" in parts:
        titles = "Our seconds", "The loop's time over ours", "Our hypervolume", "The loop's"
        table(titles, with_gap, {
            "Facility location, 25 × 10": partial(instances.single_sourcing, 25, 10),
            "Unit commitment, 40 × 24": partial(instances.thermal_commitment, 40),
            "Lot sizing, 5 × 10": partial(instances.lot_sizing, 5, 10),
            "Set cover, 80 × 400": partial(instances.dense_cover, 80, 400),
        })  # fmt: skip
