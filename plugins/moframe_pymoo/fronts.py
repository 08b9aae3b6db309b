"""True fronts from their authors' formulas, where pymoo would download or sample them."""

import numpy as np

import moframe as mf

SIZE = 1000
GRID = 20_000  # positions, of which the non-dominated are thinned


def published_front(name: str, n_obj: int) -> mf.Array | None:
    """None for another problem, and where the formula is known to miss a part of the front."""
    scales = 2.0 * np.arange(1, n_obj + 1)  # of WFG
    if name in {f"wfg{i}" for i in range(4, 10)}:
        mixes = np.vstack([np.eye(n_obj), mf.lattice(n_obj, SIZE - n_obj)])
        return np.asarray(scales * mixes / np.linalg.norm(mixes, axis=1, keepdims=True))
    t = np.linspace(0, 1, SIZE)
    if name == "wfg3" and n_obj == 2:
        return np.asarray(scales * np.column_stack([t, 1 - t]))
    if name in ("dtlz5", "dtlz6") and n_obj <= 3:
        across = np.cos(np.pi / 2 * t) / (n_obj - 1) ** 0.5
        return np.column_stack([*[across] * (n_obj - 1), np.sin(np.pi / 2 * t)])
    if name not in ("wfg1", "wfg2", "dtlz7") or n_obj > 5:
        return None

    axis = np.linspace(0, 1, round(GRID ** (1 / (n_obj - 1))))
    x = np.stack(np.meshgrid(*[axis] * (n_obj - 1)), axis=-1).reshape(-1, n_obj - 1)
    if name == "dtlz7":
        return _best(
            np.column_stack([x, 2 * n_obj - (x * (1 + np.sin(3 * np.pi * x))).sum(axis=1)])
        )
    ones, first = np.ones((len(x), 1)), x[:, 0]
    rising = np.hstack([ones, 1 - np.cos(np.pi / 2 * x)]).cumprod(axis=1)
    shape = (rising * np.hstack([1 - np.sin(np.pi / 2 * x), ones]))[:, ::-1]  # the convex one
    mixed = 1 - first - np.cos(10 * np.pi * first + np.pi / 2) / (10 * np.pi)
    shape[:, -1] = mixed if name == "wfg1" else 1 - first * np.cos(5 * np.pi * first) ** 2
    return _best(scales * shape)


def _best(F: mf.Array) -> mf.Array:
    from moocore import filter_dominated

    F = filter_dominated(F)
    return F[mf.thin(F, SIZE)]
