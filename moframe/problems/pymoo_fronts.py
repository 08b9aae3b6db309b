"""The true front of a pymoo problem, where pymoo works it out and need not download it."""

import inspect
from contextlib import suppress
from typing import Any

import numpy as np

from moframe.support.inputs import Array
from moframe.support.lattice import lattice

SIZE = 1000  # points; pymoo's own default of 100 is too coarse to measure distances by
HOOK = "_calc_pareto_front"  # which pymoo's guide has each problem define
NO_FORMULA = {"Remote", "load_pareto_front_from_file", "_calc_pareto_set_interior"}
"""What a hook refers to if it downloads its front, or draws a random sample in its place."""


def front_by_formula(source: Any) -> Array | None:
    owners = [kind for kind in type(source).__mro__ if HOOK in vars(kind)]
    if any(NO_FORMULA & set(inspect.unwrap(vars(kind)[HOOK]).__code__.co_names) for kind in owners):
        return None
    derived = type(source).__mro__[: type(source).__mro__.index(owners[0])]
    if any("_evaluate" in vars(kind) for kind in derived):
        return None  # the formula is that of another function
    if _has_other_bounds(source):
        return None
    directions = np.vstack([np.eye(source.n_obj), lattice(source.n_obj, SIZE - source.n_obj)])
    sizes = {"n_pareto_points": SIZE, "n_points": SIZE, "ref_dirs": directions}
    taken = inspect.signature(getattr(source, HOOK)).parameters
    options = {name: size for name, size in sizes.items() if name in taken}
    # pymoo raises a plain Exception where it has no formula for a problem's options.
    with np.errstate(all="ignore"), suppress(Exception):
        F = np.asarray(source.pareto_front(**options, use_cache=False, set_cache=False), float)
        F = F[np.isfinite(F).all(axis=1)]
        return F if len(F) and F.shape[1] == source.n_obj else None
    return None


def _has_other_bounds(source: Any) -> bool:
    """Whether one of pymoo's own problems has had its bounds changed since it was made."""
    if not type(source).__module__.startswith("pymoo."):
        return False
    taken = inspect.signature(type(source)).parameters
    with suppress(Exception):
        fresh = type(source)(**{k: getattr(source, k) for k in ("n_var", "n_obj") if k in taken})
        return fresh.n_var == source.n_var and not np.array_equal(fresh.bounds(), source.bounds())
    return False
