"""Which move of an exploration comes next, and when to stop.

Each move has a sure share of the evaluations, and more the more hypervolume it has lately gained
for them. Its clock advances by its cost over that share, and the one most behind goes next.
"""

import numpy as np

import moframe as mf
from moframe_search.exploration import POPULATION, Exploration

SHARES = {"evolve": 0.25, "extend": 0.08, "mutate": 0.25, "polish": 0.1, "blend": 0.05}
SOLVES_ALONE = {"extend": 0.1, "polish": 0.5, "scatter": 0.4}
GLOBAL = "evolve", "scatter"  # they gain seldom, and keep their share all the same
MOST_IDLE_MOVES = 50  # in a row, that find no new design
REFERENCE, MOST_OBJECTIVES = 1.1, 4  # of the hypervolume that measures a gain
LONE = 0.2  # of the usual budget: a single point that lasts so long is the whole front
SETTLED = 5e-3  # of hypervolume, gained in the second half of a budget


def explore(exploration: Exploration, budget: int) -> bool:
    """Spend the budget. True if the front has settled."""
    problem, run, archive = exploration.problem, exploration.run, exploration.archive
    last, cut_short, halfway = run.spent + budget, exploration.cut_short, None
    idle = lone = 0
    shares = SOLVES_ALONE if problem.n_eq_constr else SHARES
    clocks, rates, failures = (dict.fromkeys(shares, 0.0) for _ in range(3))

    def front() -> mf.Array:
        return _ordinary(archive, archive.chosen(exploration.count, 200).values[:, : problem.n_obj])

    if problem.n_eq_constr and not exploration.has_solved:  # for the objectives' proportions
        exploration.sample(min(POPULATION, budget // 10))
    while (left := last - run.spent) > 0 and not exploration.unbounded:
        if halfway is None and left < budget / 2:
            halfway = front()
        # The last evaluations go to the spacing of the chosen points.
        closing = left < budget / 16 and len(archive.F) > 1 and "blend" in shares
        move = "blend" if closing else min(clocks, key=clocks.__getitem__)
        spent, before = run.spent, _ordinary(archive, archive.F)
        with run.allowance(left), np.errstate(all="ignore"):
            getattr(exploration, move)()
            archive.look_for_pole()
        cost = run.spent - spent
        lone = (
            lone + cost
            if len(before) == len(archive.F) == 1 and _gain(before, archive.F) < SETTLED
            else 0
        )
        if lone > LONE * budget and not run.plan.max_evaluations:
            return True
        idle = 0 if cost else idle + 1
        if idle > MOST_IDLE_MOVES or (idle and left < 2 * POPULATION + problem.n_var):
            break
        rates[move] = _gain(before, _ordinary(archive, archive.F)) / max(cost, 1)
        merit = rates[move] / (max(rates.values()) or 1)
        failures[move] = 0 if merit > 0.01 or move in GLOBAL else min(failures[move] + 1, 3)
        clocks[move] += max(cost, exploration.turn / 4) / (
            shares[move] * 0.6 ** failures[move] + merit / 2
        )

    lacking = exploration.cut_short > cut_short and len(archive.F) < exploration.count
    if exploration.unbounded or halfway is None or len(halfway) == 0 or lacking:
        return exploration.unbounded
    return _gain(halfway, front()) < SETTLED


def _ordinary(archive: mf.Archive, F: mf.Array) -> mf.Array:
    return F[~archive.remote(F)]


def _gain(before: mf.Array, after: mf.Array) -> float:
    """In hypervolume, scaled to the newer front. With many objectives, summed over their pairs."""
    from moocore import hypervolume

    if len(before) == 0:
        return float(len(after) > 0)
    k, origin, ranges = after.shape[1], after.min(axis=0), np.ptp(after, axis=0)
    ranges = np.where(ranges > 0, ranges, np.abs(origin) + (origin == 0))
    views = [list(range(k))] if k <= MOST_OBJECTIVES else [[i, (i + 1) % k] for i in range(k)]
    old, new = (
        sum(
            hypervolume(((F - origin) / ranges)[:, view], ref=[REFERENCE] * len(view))
            for view in views
        )
        for F in (before, after)
    )
    return float(max(new - old, 0))
