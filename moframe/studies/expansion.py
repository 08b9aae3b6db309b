"""One entry of a study as many: the members of a suite, and the combinations of a grid."""

from collections.abc import Mapping, Sized
from dataclasses import fields, replace
from itertools import product
from math import prod
from os import PathLike
from typing import Any, TypeVar

from moframe.errors import InputError
from moframe.registry.catalogue import installed
from moframe.registry.lookup import make
from moframe.strategies.base import Strategy
from moframe.studies.definition import Case, Method
from moframe.support.limits import require_at_most

MOST_COMBINATIONS = 1000
Entry = TypeVar("Entry", Case, Method)

OPTIONS = {
    "solver": "options",
    "strategy": "strategy_options",
    "scalarization": "scalarization_options",
}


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
    named = (
        t for part, t in OPTIONS.items() if part in entry.grid or vars(entry).get(part) != "auto"
    )
    usual = next(named, "options")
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
