"""Seeded integer models, each as the options of `mf.get_problem("linear", ...)`."""

import numpy as np
from scipy import sparse

BINARY = {"lower": 0, "upper": 1, "integers": True}


def knapsack(items, rows, objectives=2, seed=0):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 101, (rows, items))
    profits = rng.integers(1, 101, (objectives, items))
    return {"C": -profits, "A_ub": weights, "b_ub": weights.sum(axis=1) // 2, **BINARY}


def assignment(n, objectives=2, seed=0):
    costs = np.random.default_rng(seed).integers(1, 21, (objectives, n * n))
    each, ones = sparse.eye_array(n), np.ones((1, n))
    A = sparse.vstack([sparse.kron(each, ones), sparse.kron(ones, each)])
    return {"C": costs, "A_eq": A, "b_eq": np.ones(2 * n), **BINARY}


def facility_location(sites, customers, seed=0):
    """Which sites open, and then which one serves each customer."""
    rng = np.random.default_rng(seed)
    opening, serving = (
        rng.integers(50, 150, (2, sites)),
        rng.integers(1, 51, (2, sites * customers)),
    )
    only_if_open = sparse.hstack(
        [
            -sparse.kron(sparse.eye_array(sites), np.ones((customers, 1))),
            sparse.eye_array(sites * customers),
        ]
    )
    served = sparse.hstack(
        [
            sparse.coo_array((customers, sites)),
            sparse.kron(np.ones((1, sites)), sparse.eye_array(customers)),
        ]
    )
    return {
        "C": np.hstack([opening, serving]), "A_ub": only_if_open,
        "b_ub": np.zeros(sites * customers), "A_eq": served, "b_eq": np.ones(customers), **BINARY,
    }  # fmt: skip


def set_cover(elements, sets, seed=0):
    rng = np.random.default_rng(seed)
    covers = rng.random((elements, sets)) < 0.06
    covers[np.arange(elements), rng.integers(sets, size=elements)] = True
    costs = rng.integers(1, 101, (2, sets))
    return {"C": costs, "A_ub": -1.0 * covers, "b_ub": -np.ones(elements), **BINARY}


def unit_commitment(units, hours, seed=0):
    """Cost against emissions. For each unit and hour: on, started, and the whole output."""
    rng = np.random.default_rng(seed)
    most = rng.integers(4, 12, units)
    demand = np.round(most.sum() * (0.5 + 0.2 * np.sin(np.linspace(0, 2 * np.pi, hours))))
    fuel = rng.integers(5, 20, units)
    cost = [rng.integers(5, 30, units), rng.integers(10, 60, units), fuel]
    emissions = [
        rng.integers(0, 5, units),
        rng.integers(0, 8, units),
        12 - fuel // 2 + rng.integers(0, 3, units),
    ]
    each = sparse.eye_array(units * hours)
    switch = sparse.kron(
        sparse.eye_array(units), sparse.eye_array(hours) - sparse.eye_array(hours, k=-1)
    )
    capacity, least = (sparse.diags_array(1.0 * level.repeat(hours)) for level in (most, most // 3))
    A = sparse.block_array([[-capacity, None, each], [least, None, -each], [switch, -each, None]])
    supply = sparse.kron(np.ones((1, units)), sparse.eye_array(hours))
    return {
        "C": np.array([np.concatenate(parts).repeat(hours) for parts in (cost, emissions)]),
        "A_ub": A, "b_ub": np.zeros(A.shape[0]),
        "A_eq": sparse.hstack([sparse.coo_array((hours, 2 * units * hours)), supply]),
        "b_eq": demand, "lower": 0,
        "upper": np.r_[np.ones(2 * units * hours), most.repeat(hours)], "integers": True,
    }  # fmt: skip
