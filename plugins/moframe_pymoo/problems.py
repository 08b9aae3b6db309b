"""pymoo's catalogue of problems, one by one and as suites, with their true fronts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

import moframe as mf

SIZE = 1000  # points of a true front
GRID = 20_000  # positions, of which the non-dominated are thinned


class Catalogued(mf.FromPymoo):
    def __init__(self, name: str, source: Any) -> None:
        super().__init__(source)
        self.name = name.lower()

    def reference_front(self) -> mf.Array | None:
        F = _published_front(self.name, self.n_obj)
        return super().reference_front() if F is None else F


def catalogue(name: str, **options: Any) -> mf.Problem:
    """A problem from pymoo's catalogue, by its name there."""
    from pymoo.problems import get_problem

    try:
        source = get_problem(name, **options)
    except Exception as error:  # pymoo raises a plain Exception for an unknown name
        raise mf.InputError(f"pymoo cannot make the problem {name!r}: {error}") from None
    # pymoo keeps the options that it does not know in `data`.
    if ignored := sorted(options.keys() & source.data.keys()):
        raise mf.InputError(f"pymoo's {name!r} has no option {ignored[0]!r}.")
    if source.n_var < source.n_obj and name.lower().startswith(("zdt", "dtlz")):
        raise mf.InputError(f"pymoo's {name!r} needs as many variables as objectives, or more.")
    return Catalogued(name, source)


def zdt(**options: Any) -> dict[str, mf.Case]:
    """ZDT1 to ZDT6 without the binary ZDT5 (Zitzler, Deb and Thiele, 2000)."""
    return _family("zdt", (1, 2, 3, 4, 6), options)


def dtlz(n_obj: int = 3, n_var: int | None = None) -> dict[str, mf.Case]:
    """DTLZ1 to DTLZ7, by default at their authors' sizes (Deb et al., 2002)."""
    distance_variables = {1: 5, 7: 20}
    sizes = {i: n_var or n_obj - 1 + distance_variables.get(i, 10) for i in range(1, 8)}
    return {
        f"dtlz{i}": mf.Case(f"pymoo:dtlz{i}", {"n_obj": n_obj, "n_var": n})
        for i, n in sizes.items()
    }


def wfg(n_obj: int = 2, n_var: int | None = None, **options: Any) -> dict[str, mf.Case]:
    """WFG1 to WFG9, by default with 20 distance variables (Huband et al., 2006)."""
    n_var = n_var or options.get("k", max(4, 2 * (n_obj - 1))) + 20
    return _family("wfg", range(1, 10), options | {"n_obj": n_obj, "n_var": n_var})


def zcat(**options: Any) -> dict[str, mf.Case]:
    """ZCAT1 to ZCAT20 (Zapotecas-Martínez et al., 2023)."""
    return _family("zcat", range(1, 21), options)


def ctp(**options: Any) -> dict[str, mf.Case]:
    """CTP1 to CTP8, with constraints (Deb, Pratap and Meyarivan, 2001)."""
    return _family("ctp", range(1, 9), options)


def mw(**options: Any) -> dict[str, mf.Case]:
    """MW1 to MW14, with constraints (Ma and Wang, 2019)."""
    return _family("mw", range(1, 15), options)


def cdtlz(**options: Any) -> dict[str, mf.Case]:
    """Five of DTLZ with constraints (Jain and Deb, 2014)."""
    return _family("c", ("1dtlz1", "1dtlz3", "2dtlz2", "3dtlz1", "3dtlz4"), options)


def dascmop(difficulty: int = 1) -> dict[str, mf.Case]:
    """DAS-CMOP1 to 9, with constraints of a difficulty from 1 to 16 (Fan et al., 2020)."""
    two = _family("dascmop", range(1, 7), {"difficulty": difficulty})
    return two | _family("dascmop", range(7, 10), {"difficulty_factors": difficulty})


def _family(stem: str, members: Iterable[object], options: dict[str, Any]) -> dict[str, mf.Case]:
    return {f"{stem}{member}": mf.Case(f"pymoo:{stem}{member}", options) for member in members}


def _published_front(name: str, n_obj: int) -> mf.Array | None:
    """From its authors' formula, where pymoo would download or sample it.

    None for another problem, and where the formula is known to miss a part of the front.
    """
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
        last = 2 * n_obj - (x * (1 + np.sin(3 * np.pi * x))).sum(axis=1)
        return _best(np.column_stack([x, last]))
    ones = np.ones((len(x), 1))
    first = x[:, 0]
    rising = np.hstack([ones, 1 - np.cos(np.pi / 2 * x)]).cumprod(axis=1)
    shape = (rising * np.hstack([1 - np.sin(np.pi / 2 * x), ones]))[:, ::-1]  # the convex one
    mixed = 1 - first - np.cos(10 * np.pi * first + np.pi / 2) / (10 * np.pi)
    shape[:, -1] = mixed if name == "wfg1" else 1 - first * np.cos(5 * np.pi * first) ** 2
    return _best(scales * shape)


def _best(F: mf.Array) -> mf.Array:
    from moocore import filter_dominated

    F = filter_dominated(F)
    return F[mf.thin(F, SIZE)]


SUITES = zdt, dtlz, wfg, zcat, ctp, mw, cdtlz, dascmop
