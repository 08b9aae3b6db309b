"""Models of a planner's size against the ε-constraint loop, all on one thread of HiGHS.

Name some parts to run only those: linear, hard, gap, year. The default is the first three, which
take about three minutes. The loop needs over ten minutes for the year.
"""

import sys
import time
import warnings

import moocore
import numpy as np

import moframe as mf
import planning_instances as instances
from planning_loop import loop
from timing import duration, header, race, row

SEED = 21
LOOP_SECONDS = 12  # for a hard model, of which we get a third
MOST_SECONDS = 30  # with a gap


def ours(options, **wishes):
    return mf.solve(mf.get_problem("linear", **options), **wishes)


def linear(models):
    header("Model", "Variables", "Ours", "Loop", "Our error bound")
    for name, options in models.items():
        (own, front), (peer, _) = race(
            lambda options=options: ours(options, points=10),
            lambda options=options: loop(options, 10),
            seconds=1.5,
        )
        cells = duration(own), f"{duration(peer)} ({peer / own:.2f}×)"
        row(name, f"{front.X.shape[1]:,}", *cells, f"{front.error_bound:.3f}")


def hypervolumes(*fronts):
    """As shares of that of all together, from a tenth of the ranges beyond their nadir."""
    pooled = moocore.filter_dominated(np.vstack(fronts))
    reference = pooled.max(axis=0) + 0.1 * np.ptp(pooled, axis=0)
    whole = moocore.hypervolume(pooled, ref=reference)
    return [f"{moocore.hypervolume(F, ref=reference) / whole:.3f}" for F in fronts]


def hard():
    header(
        "Model",
        f"Our hypervolume in {LOOP_SECONDS // 3} s",
        f"The loop's in {LOOP_SECONDS} s",
        "Our first point",
        "Its first",
    )
    for name, options in {
        "Facility location, 60 × 25": instances.single_sourcing(60, 25, SEED),
        "Unit commitment, 40 × 24": instances.thermal_commitment(40, seed=SEED),
        "Lot sizing, 15 × 20": instances.lot_sizing(15, 20, SEED),
        "Set cover, 200 × 1,000": instances.dense_cover(200, 1000, SEED),
    }.items():
        F, times = loop(options, 8, gap=0.01, seconds=LOOP_SECONDS)
        front = ours(options, points=8, time_limit=LOOP_SECONDS / 3)
        with warnings.catch_warnings(action="ignore"):
            limits = np.arange(0.1, LOOP_SECONDS, 0.2)
            first = next(s for s in limits if len(ours(options, points=8, time_limit=s)))
        row(name, *hypervolumes(front.F, F), duration(first), duration(times[0]))


def with_gap():
    header("Model", "Ours", "Loop", "Our hypervolume", "Its hypervolume")
    for name, options in {
        "Facility location, 25 × 10": instances.single_sourcing(25, 10, SEED),
        "Unit commitment, 40 × 24": instances.thermal_commitment(40, seed=SEED),
        "Lot sizing, 5 × 10": instances.lot_sizing(5, 10, SEED),
        "Set cover, 80 × 400": instances.dense_cover(80, 400, SEED),
    }.items():
        F, times = loop(options, 8, gap=0.01, seconds=4 * MOST_SECONDS)
        started = time.perf_counter()
        front = ours(options, points=8, gap=0.01, time_limit=MOST_SECONDS)
        own = time.perf_counter() - started
        cells = (
            f"over {duration(own)}" if front.partial else duration(own),
            f"{duration(times[-1])} ({times[-1] / own:.1f}×)",
        )
        row(name, *cells, *hypervolumes(front.F, F))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["linear", "hard", "gap"]
    ours(instances.lot_sizing(2, 3), points=2)  # for the imports
    if "linear" in parts:
        linear({
            "Capacity expansion, 2,000 hours": instances.capacity_expansion(2000, SEED),
            "Network flow, 100 nodes": instances.network_flow(100, SEED),
            "Network flow, 2,000 nodes": instances.network_flow(2000, SEED),
            "Mean-CVaR, 100 × 1,000": instances.mean_cvar(100, 1000, SEED),
            "Mean-CVaR, 150 × 3,000": instances.mean_cvar(150, 3000, SEED),
        })  # fmt: skip
    if "hard" in parts:
        hard()
    if "gap" in parts:
        with_gap()
    if "year" in parts:
        linear({"Capacity expansion, 8,760 hours": instances.capacity_expansion(8760, SEED)})
