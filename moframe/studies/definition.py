"""What a study compares, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any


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
