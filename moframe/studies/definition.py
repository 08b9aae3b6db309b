"""What a study compares: its entries, the suites and grids that they stand for, and its budgets."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from itertools import product
from math import prod
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from moframe.errors import InputError
from moframe.registry.catalogue import installed
from moframe.registry.lookup import make
from moframe.strategies.base import Strategy
from moframe.support.inputs import require_at_most, require_count, require_positive

MOST_RUNS = 10**6
MOST_COMBINATIONS = 1000
OPTIONS = {
    "solver": "options",
    "strategy": "strategy_options",
    "scalarization": "scalarization_options",
}


@dataclass(frozen=True)
class Method:
    """A method in a study: arguments of `solve`, each an object or a name with options."""

    solver: object = "auto"
    scalarization: object = "auto"
    placement: str = "adaptive"
    options: Mapping[str, Any] = field(default_factory=dict)
    scalarization_options: Mapping[str, Any] = field(default_factory=dict)
    strategy: object = "auto"
    strategy_options: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, Any] = field(default_factory=dict)
    """Lists of values for options. Each combination becomes a method of its own."""
    fronts: str | PathLike[str] | None = None
    """For another tool's results, in place of all the above: "their/{problem}-{seed}.csv"."""
    max_evaluations: int | None = None
    """The most that a slow method is given. That run also stands for the larger budgets."""
    batch: int | None = None
    """The designs that a search proposes at a time, as it would for so many workers."""


@dataclass(frozen=True)
class Case:
    """A problem or a suite in a study, with its options, budgets and reference front."""

    problem: object
    options: Mapping[str, Any] = field(default_factory=dict)
    points: int | None = None
    max_evaluations: int | Sequence[int] | None = None
    time_limit: float | None = None
    grid: Mapping[str, Any] = field(default_factory=dict)
    """Lists of values for options. Each combination becomes a problem of its own."""
    reference: object = None
    """The front to score against: a file, an array, a Front, or "pooled" for the best of all runs.

    The default is the problem's own, or else a proved one, or else the pooled one.
    """
    reference_point: Sequence[float] | None = None
    """Of the hypervolume. The default is the reference front's nadir plus 10% of its ranges."""


@dataclass(frozen=True)
class Definition:
    """The mappings go by the names to show. A bare problem or solver is a Case or Method."""

    problems: Mapping[str, object]
    methods: Mapping[str, object]
    _: KW_ONLY
    seeds: int | Sequence[int] = 10
    points: int = 50
    max_evaluations: int | Sequence[int] | None = 10_000
    time_limit: float | None = None
    timeout: float | None = None
    """Seconds after which a run is killed: by default an hour, or twice `time_limit` and 10."""
    name: str = "Study"
    file: Path | None = None
    """Paths in the study are relative to its folder."""


Entry = TypeVar("Entry", Case, Method)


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


def cases_of(name: str, given: object) -> dict[str, Case]:
    """A suite's members go by their own names, and have the settings of its entry."""
    cases = {}
    for suffix, each in _combinations(_as_case(given)).items():
        if not (isinstance(each.problem, str) and each.problem in installed().claims("suite")):
            cases[name + suffix] = each
            continue
        members: Any = make("suite", each.problem, each.options)
        if not members:
            raise InputError(f"The suite {each.problem!r} has no problem with these options.")
        if len(members) > 1 and each.reference is not None and not _serves_many(each.reference):
            raise InputError('The reference of a suite needs {problem} in its path, or "pooled".')
        for member, own in zip(members, map(_as_case, members.values()), strict=True):
            settings = {key: value for key, value in vars(each).items() if value is not None}
            settings |= {"problem": own.problem, "options": own.options}
            cases[f"{member}{suffix}"] = replace(own, **settings)
    return cases


def methods_of(name: str, given: object) -> dict[str, Method]:
    given = Method(strategy=given) if isinstance(given, Strategy) else given
    method = given if isinstance(given, Method) else Method(given)
    return {name + suffix: each for suffix, each in _combinations(method).items()}


def _serves_many(reference: object) -> bool:
    return isinstance(reference, str | PathLike) and (
        reference == "pooled" or "{problem}" in str(reference)
    )


def _as_case(given: object) -> Case:
    return given if isinstance(given, Case) else Case(given)


def _combinations(entry: Entry) -> dict[str, Entry]:
    """By what each adds to the entry's name."""
    for key in ("grid", *OPTIONS.values()):
        if not isinstance(table := getattr(entry, key, {}), Mapping):
            raise InputError(f"{key} must be a table, not {table!r}.")
    axes = _axes(entry)
    require_at_most(prod(map(len, axes.values())), MOST_COMBINATIONS, "A grid's combinations")
    made = {}
    for values in product(*axes.values()):
        changes: dict[str, Any] = {"grid": {}}
        for (table, key), value in zip(axes, values, strict=True):
            if table:
                changes[table] = {**changes.get(table, getattr(entry, table)), key: value}
            else:
                changes[key] = value
        suffix = "".join(f" {key}={value}" for (_, key), value in zip(axes, values, strict=True))
        if suffix in made:
            raise InputError(f"The grid has{suffix} twice.")
        made[suffix] = replace(entry, **changes)
    return made


def _axes(entry: Case | Method) -> dict[tuple[str, str], list[Any]]:
    """The values of each key, with the table of options that it is in, if any.

    A bare option is the problem's, or that of the first of a method's parts that is not "auto".
    """
    own = {field.name for field in fields(entry)} - {"grid"}
    named = (part for part in OPTIONS if part in entry.grid or vars(entry).get(part) != "auto")
    usual = OPTIONS[next(named, "solver")]
    axes: dict[tuple[str, str], Any] = {}
    for key, values in entry.grid.items():
        if key in own and isinstance(values, Mapping):
            axes |= {(key, option): listed for option, listed in values.items()}
        else:
            axes["" if key in own else usual, key] = values
    for (_, key), values in axes.items():
        if isinstance(values, str | Mapping) or not (isinstance(values, Sized) and len(values)):
            raise InputError(f"The grid's {key} must be a list of one or more values.")
    return {place: list(axes[place]) for place in axes}
