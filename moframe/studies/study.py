"""Reading a study, running it, and opening its results."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from moframe.studies.definition import Definition

if TYPE_CHECKING:
    import pandas as pd

    from moframe.studies.results import Results


@dataclass(frozen=True)
class Study(Definition):
    """A comparison of methods on problems, over several seeds and under equal budgets.

    Example:
        Study({"zdt": "pymoo:zdt"}, {"default": "auto", "nsga2": "nsga2"}).run("results")

    Args:
        problems: By the name to show: a problem, a suite's or a problem's name, or a `Case`.
        methods: By the name to show: a solver, its name, a strategy, or a `Method`.
        seeds: How many, or a list.
        points: The most points of a front.
        max_evaluations: A run's budget, or a list of budgets.
        time_limit: A run's budget in seconds.
        timeout: The seconds after which a run is killed.
    """

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Study:
        """The study in a TOML file, whose keys are the fields of Study, Case and Method."""
        from moframe.studies.toml_file import read

        return cls(**read(Path(path)))

    def run(
        self,
        out: str | PathLike[str],
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        retry: bool = False,
        redo: str | Collection[str] = (),
        progress: Callable[[int, int], None] | None = None,
    ) -> Results:
        """Do the runs that `out` does not hold yet, and write the results there.

        `jobs` runs go at a time, here or on a Dask `scheduler`. `retry` redoes those that failed,
        and `redo` all those of some problems or methods. `progress(done, total)` follows each run.
        """
        from moframe.studies.running import run

        report = progress or (lambda done, total: None)
        return run(self, Path(out), jobs, scheduler, retry, redo, report)

    def dry_run(
        self, out: str | PathLike[str], *, retry: bool = False, redo: str | Collection[str] = ()
    ) -> pd.DataFrame:
        """A row for each run that `run` would do, with the reason in `why`. Nothing is written."""
        from moframe.studies.running import dry_run

        return dry_run(self, Path(out), retry, redo)


def load_study(folder: str | PathLike[str]) -> Results:
    """The results of the study that last ran in a folder. No code in it is ever run."""
    from moframe.studies.folder import Folder
    from moframe.studies.results import Results

    results = Results(Folder(Path(folder)))
    results.warn()
    return results
