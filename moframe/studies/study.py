"""Reading a study, running it, and opening its results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from moframe.studies.definition import Definition

if TYPE_CHECKING:
    from moframe.studies.results import Results


@dataclass(frozen=True)
class Study(Definition):
    """Problems and methods to compare, each in a mapping by the name to show."""

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Study:
        from moframe.studies.toml_file import read

        return cls(**read(Path(path)))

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
