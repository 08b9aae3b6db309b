"""Reading a study, running it, and opening its results."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moframe.errors import InputError, unknown_name
from moframe.studies.definition import Case, Definition, Method
from moframe.support.formats import reading

if TYPE_CHECKING:
    import pandas as pd

    from moframe.studies.scores import Results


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
        return cls(**_read_toml(Path(path)))

    def run(
        self,
        out: str | PathLike[str],
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        retry: bool = False,
        redo: str | Collection[str] = (),
        keep: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> Results:
        """Do the runs that `out` does not hold yet, and write the results there.

        `jobs` runs go at a time, here or on a Dask `scheduler`. `retry` redoes those that failed,
        and `redo` all those of some problems or methods. With `keep`, a stored run stands after an
        upgrade, or where a change cannot be ruled out. `progress(done, total)` follows each run.
        """
        from moframe.studies.running import Resumption, run

        report = progress or (lambda done, total: None)
        return run(self, Path(out), Resumption(retry, redo, keep), jobs, scheduler, report)

    def dry_run(
        self,
        out: str | PathLike[str],
        *,
        retry: bool = False,
        redo: str | Collection[str] = (),
        keep: bool = False,
    ) -> pd.DataFrame:
        """A row for each run that `run` would do, with the reason in `why`. Nothing is written.

        `refusal` says why a run would be refused. It warns if no test could be significant.
        """
        from moframe.studies.running import Resumption, dry_run

        return dry_run(self, Path(out), Resumption(retry, redo, keep))


def load_study(folder: str | PathLike[str]) -> Results:
    """The results of the study that last ran in a folder. No code in it is ever run."""
    from moframe.studies.folder import Folder
    from moframe.studies.scores import Results

    results = Results(Folder(Path(folder)))
    results.warn()
    return results


def _read_toml(path: Path) -> dict[str, Any]:
    """The arguments of Study. Only the keys are checked here, and the values in planning."""
    import tomllib

    with reading(path, "UTF-8 text"):
        try:
            content = tomllib.loads(path.read_text("utf-8-sig"))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
    _require_known(content, Definition, str(path))
    for key, kind, spec in (("problems", Case, "problem"), ("methods", Method, "solver")):
        if not isinstance(entries := content.get(key), dict):
            raise InputError(f"{path}: {key} is needed, as tables like [{key}.NAME].")
        for name, entry in entries.items():
            where = f"{path}: {key}.{name}"
            entry = entry if isinstance(entry, dict) else {spec: entry}
            _require_known(entry, kind, where)
            if kind is Case and spec not in entry:
                raise InputError(f"{where}: The key 'problem' is needed.")
            entries[name] = kind(**entry)
    content.setdefault("name", path.stem)
    return content | {"file": path}


def _require_known(entry: dict[str, Any], kind: type, where: str) -> None:
    known = [field.name for field in fields(kind) if field.name != "file"]
    for key in entry:
        if key not in known:
            raise InputError(f"{where}: {unknown_name('key', key, known)}")
