"""A study's seeds and budgets, checked and in plain numbers."""

from numbers import Integral
from typing import Any

from moframe.errors import InputError
from moframe.studies.definition import Case, Definition
from moframe.support.inputs import require_count, require_positive

MOST_RUNS = 10**6


def budgets_of(holder: Definition | Case) -> dict[str, Any]:
    return {key: getattr(holder, key) for key in ("points", "max_evaluations", "time_limit")}


def checked_budget(key: str, value: Any, n_obj: int = 2) -> Any:
    """The value in plain numbers; `max_evaluations` as a rising list."""
    if key == "points":
        require_count(value, key, least=n_obj)
        return int(value)
    if key == "time_limit":
        if value is not None:
            require_positive(value, key)
        return value and float(value)
    values = value if isinstance(value, list | tuple | range) and value else [value]
    if values == [None] or values == [float("inf")]:
        return [None]
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]  # as 1e4
    for budget in values:
        require_count(budget, key)
    return sorted(set(map(int, values)))


def checked_seeds(given: Any) -> list[int]:
    if isinstance(given, Integral | float | str):
        require_count(given, "seeds")
        given = range(int(given))
    if not 0 < len(given) <= MOST_RUNS:
        raise InputError(f"There must be from 1 to {MOST_RUNS:,} seeds.")
    for seed in given:
        require_count(seed, "Each seed", least=0)
    if len(set(given)) < len(given):
        raise InputError("A seed is repeated, which would count one run twice.")
    return list(map(int, given))
