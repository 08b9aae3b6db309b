"""Seeded models of a planner's size, each as the options of `mf.get_problem("linear", ...)`."""

import numpy as np
from scipy import signal, sparse

eye, kron, diagonal = sparse.eye_array, sparse.kron, sparse.diags_array


def _earlier(periods, lag=1):
    """The matrix that gives each period the value of an earlier one, around the end."""
    return eye(periods, format="csr")[np.roll(np.arange(periods), lag)]


def capacity_expansion(hours, seed=0):
    """Cost against CO2 of wind, sun, three fuels, a battery and hydrogen: 11 variables an hour.

    The first nine variables are the capacities.
    """
    rng, hour = np.random.default_rng(seed), np.arange(hours)
    day, winter = 2 * np.pi * hour / 24, np.cos(2 * np.pi * hour / hours)
    load = 900 * (1 - 0.2 * np.cos(day - 0.8) + 0.1 * winter + rng.normal(0, 0.03, hours))
    weather = signal.lfilter([0.3], [1, -0.95], rng.normal(size=hours))
    wind = 1 / (1 + np.exp(0.8 - 1.3 * weather - 0.4 * winter))
    sun = np.maximum(-np.cos(day), 0).round(4) * (0.7 - 0.25 * winter) * rng.uniform(0.5, 1, hours)
    # Five outputs, two charges, two discharges and two levels, each under one of the capacities.
    shares = np.r_[wind, sun, np.ones(9 * hours)]
    owners = np.repeat([0, 1, 2, 3, 4, 5, 6, 5, 6, 7, 8], hours)
    available = sparse.csr_array((shares, (np.arange(11 * hours), owners)))
    flows = [
        [1, 1, 1, 1, 1, -1, -1, 1, 1, 0, 0],
        [0, 0, 0, 0, 0, -0.94, 0, 1 / 0.94, 0, 1, 0],
        [0, 0, 0, 0, 0, 0, -0.65, 0, 1 / 0.55, 0, 1],
    ]
    carried = sparse.coo_array(([1, 1], ([1, 2], [9, 10])))
    balances = kron(sparse.coo_array(flows), eye(hours)) - kron(carried, _earlier(hours))
    building = [135e3, 55e3, 125e3, 90e3, 50e3, 20e3, 180e3, 15e3, 160], np.zeros(9)
    running = np.pad([[28, 50, 90], [0.95, 0.35, 0.55]], [(0, 0), (2, 6)]) * 8760 / hours
    return {
        "C": np.hstack([building, running.repeat(hours, axis=1)]),
        "A_ub": sparse.hstack([-available, eye(11 * hours)]),
        "b_ub": np.zeros(11 * hours),
        "A_eq": sparse.hstack([sparse.coo_array((3 * hours, 9)), balances]),
        "b_eq": np.r_[load, np.zeros(2 * hours)],
        "lower": 0,
    }


def network_flow(nodes, seed=0):
    """Cost against time on ten arcs for each node. A costly ring keeps it feasible."""
    rng, arcs = np.random.default_rng(seed), 10 * nodes
    tails = np.tile(np.arange(nodes), 10)
    heads = (tails + np.r_[np.ones(nodes, int), rng.integers(2, nodes, arcs - nodes)]) % nodes
    supplies = rng.integers(-20, 21, nodes)
    supplies[0] -= supplies.sum()
    ring, each = np.arange(arcs) < nodes, eye(nodes, format="csc")
    return {
        "C": rng.uniform(1, 100, (2, arcs)) + 200 * ring,
        "A_eq": each[:, tails] - each[:, heads],
        "b_eq": supplies,
        "lower": 0,
        "upper": np.where(ring, np.inf, rng.integers(5, 30, arcs)),
    }


def mean_cvar(assets, days, seed=0):
    """The shares, the value at risk, and each day's loss beyond it."""
    rng = np.random.default_rng(seed)
    market = 0.008 * rng.standard_t(5, (days, 3)) @ rng.normal(0.5, 0.5, (3, assets))
    returns = market + rng.normal(rng.normal(4e-4, 4e-4, assets), 0.015, (days, assets))
    risk = np.r_[np.zeros(assets), 1, np.full(days, 1 / (0.05 * days))]
    return {
        "C": np.array([risk, np.pad(-returns.mean(axis=0), (0, 1 + days))]),
        "A_ub": sparse.hstack([-returns, -np.ones((days, 1)), -eye(days)]),
        "b_ub": np.zeros(days),
        "A_eq": np.pad(np.ones((1, assets)), [(0, 0), (0, 1 + days)]),
        "b_eq": np.ones(1),
        "lower": np.r_[np.zeros(assets), -np.inf, np.zeros(days)],
    }


def single_sourcing(customers, sites, seed=0):
    """Capacitated facility location: which site serves each customer, and then which open."""
    rng = np.random.default_rng(seed)
    distances = np.linalg.norm(rng.random((customers, 1, 2)) - rng.random((sites, 2)), axis=2)
    demands, sizes = rng.integers(5, 36, customers), rng.uniform(1, 4, sites)
    capacities = np.round(3 * demands.sum() * sizes / sizes.sum())
    haul = distances * demands[:, None]
    cost = np.r_[10 * haul.ravel(), rng.uniform(0, 90, sites) + 105 * np.sqrt(capacities)]
    co2 = np.r_[(haul * rng.uniform(2, 8, sites)).ravel(), rng.uniform(5, 60, sites)]
    within_capacity = [kron(demands[None], eye(sites)), -diagonal(capacities)]
    only_if_open = [eye(customers * sites), -kron(np.ones((customers, 1)), eye(sites))]
    served = [kron(eye(customers), np.ones((1, sites))), sparse.coo_array((customers, sites))]
    return {
        "C": np.array([cost, co2]).round(2),
        "A_ub": sparse.block_array([within_capacity, only_if_open]),
        "b_ub": np.zeros((customers + 1) * sites),
        "A_eq": sparse.hstack(served),
        "b_eq": np.ones(customers),
        "lower": 0,
        "upper": 1,
        "integers": True,
    }


def thermal_commitment(units, hours=24, seed=0):
    """Unit commitment with a reserve and least running times: on, started, and the output."""
    rng, n = np.random.default_rng(seed), units * hours
    most, fuel = rng.integers(80, 400, units), rng.uniform(18, 60, units).round(2)
    co2 = (1.25 - fuel / 65 + rng.normal(0, 0.06, units)).round(3)
    shape = 0.5 - 0.2 * np.cos(2 * np.pi * np.arange(hours) / 24) + rng.normal(0, 0.015, hours)
    demand = np.round(most.sum() * shape)
    windows = [sum(_earlier(hours, lag) for lag in range(k)) for k in rng.integers(2, 7, units)]
    capacity, total = diagonal(1.0 * most.repeat(hours)), kron(np.ones((1, units)), eye(hours))
    rows = [
        [None, None, -total],
        [-total @ capacity, None, None],
        [-capacity, None, eye(n)],
        [0.4 * capacity, None, -eye(n)],
        [eye(n) - kron(eye(units), _earlier(hours)), -eye(n), None],
        [-eye(n), sparse.block_diag(windows), None],
    ]
    cost = [most * rng.integers(3, 7, units), most * rng.integers(10, 30, units), fuel]
    emissions = [0.05 * most * co2, 0.3 * most * co2, co2]
    return {
        "C": np.array([np.ravel(cost), np.ravel(emissions)]).repeat(hours, axis=1),
        "A_ub": sparse.block_array(rows),
        "b_ub": np.r_[-demand, -1.1 * demand, np.zeros(4 * n)],
        "lower": 0,
        "upper": np.r_[np.ones(2 * n), most.repeat(hours)],
        "integers": np.arange(3 * n) < n,
    }


def lot_sizing(items, periods, seed=0):
    """The cost of setups against that of stock, on one machine: set up, made, and held."""
    rng, n = np.random.default_rng(seed), items * periods
    demands = rng.integers(20, 180, (items, periods)) * (rng.random((items, periods)) < 0.85)
    demands[:, 0] //= 2
    setup_times = rng.integers(10, 50, items)
    capacity = 1.15 * (demands.sum() / periods + setup_times.sum())
    to_come = np.cumsum(demands[:, ::-1], axis=1)[:, ::-1].ravel()
    machine = [kron(load[None], eye(periods)) for load in (setup_times, np.ones(items))]
    stock = kron(eye(items), eye(periods, k=-1) - eye(periods))
    none = sparse.coo_array((n, n))
    setups, holding = (rng.integers(low, 5 * low, items).repeat(periods) for low in (200, 1))
    return {
        "C": np.array([np.pad(setups, (0, 2 * n)), np.pad(holding, (2 * n, 0))]),
        "A_ub": sparse.block_array([[*machine, None], [-diagonal(1.0 * to_come), eye(n), none]]),
        "b_ub": np.r_[np.full(periods, capacity), np.zeros(n)],
        "A_eq": sparse.hstack([none, eye(n), stock]),
        "b_eq": demands.ravel(),
        "lower": 0,
        "upper": np.r_[np.ones(n), np.full(2 * n, np.inf)],
        "integers": np.arange(3 * n) < n,
    }


def dense_cover(elements, sets, seed=0):
    """Set cover whose costs differ by little, which makes it hard."""
    rng = np.random.default_rng(seed)
    covers = rng.random((elements, sets)) < 0.03
    covers[np.arange(elements), rng.integers(sets, size=elements)] = True
    return {
        "C": rng.integers(20, 101, (2, sets)),
        "A_ub": -sparse.csr_array(covers, dtype=float),
        "b_ub": -np.ones(elements),
        "lower": 0,
        "upper": 1,
        "integers": True,
    }
