"""What a study compares, and running it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moframe.studies.results import Results


@dataclass(frozen=True)
class Method:
    """Arguments of `solve`. A solver or scalarization is an object, or a spec with options."""

    solver: object = "auto"
    scalarization: object = "auto"
    placement: str = "adaptive"
    options: Mapping[str, Any] = field(default_factory=dict)
    scalarization_options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Case:
    """A problem, as an object or a spec with options, and any budgets of its own."""

    problem: object
    options: Mapping[str, Any] = field(default_factory=dict)
    points: int | None = None
    max_evaluations: int | Sequence[int] | None = None
    time_limit: float | None = None


@dataclass(frozen=True)
class Study:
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

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Study:
        from moframe.studies.toml_file import read

        return read(Path(path))

    def run(
        self,
        out: str | PathLike[str],
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        retry: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Results:
        """Do the runs that `out` does not hold yet, and write the results there."""
        from moframe.studies.running import run

        return run(self, Path(out), jobs, scheduler, retry, progress or (lambda done, total: None))


def load_study(folder: str | PathLike[str]) -> Results:
    """The results of the study that last ran in a folder. No code in it is ever run."""
    from moframe.studies.folder import Folder
    from moframe.studies.results import Results

    return Results(Folder(Path(folder)))
