"""Running a study: the runs that its folder lacks, and then the results."""

from collections.abc import Callable, Collection
from contextlib import closing
from pathlib import Path

import pandas as pd

from moframe.studies.agenda import Agenda, Assignment, Job
from moframe.studies.backlog import REDONE, Backlog
from moframe.studies.definition import Definition
from moframe.studies.dispatch import perform
from moframe.studies.folder import Folder, Slot
from moframe.studies.outputs import FILES, write_outputs
from moframe.studies.results import Results
from moframe.support.output import check_outputs
from moframe.workers.dispatch import require_one_place


def run(
    study: Definition, out: Path, jobs: int, scheduler: str | None, retry: bool,
    redo: str | Collection[str], progress: Callable[[int, int], None],
) -> Results:  # fmt: skip
    require_one_place(jobs, scheduler)
    agenda, folder = Agenda(study), Folder(out)
    check_outputs([folder.manifest_path, *(out / name for name in FILES)], agenda.inputs)
    backlog = Backlog(agenda.manifest, folder, retry, redo)
    with folder.taken(agenda.manifest):
        lacking, total = _lacking(agenda, backlog)
        for assignment in (assignment for assignment, why in lacking if why == REDONE):
            folder.set_aside(assignment.key)
        progress(before := total - len(lacking), total)
        with closing(perform([a for a, _ in lacking], folder, jobs, scheduler)) as runs:
            for done, _ in enumerate(runs, before + 1):
                progress(done, total)
        results = Results(folder)
        write_outputs(results, out)
    results.warn()
    return results


def dry_run(study: Definition, out: Path, retry: bool, redo: str | Collection[str]) -> pd.DataFrame:
    agenda = Agenda(study)
    lacking, _ = _lacking(agenda, Backlog(agenda.manifest, Folder(out), retry, redo))
    rows = [
        (*assignment.slot, why) for assignment, why in lacking if isinstance(assignment.work, Job)
    ]
    return pd.DataFrame(rows, columns=[*Slot._fields, "why"]).astype({"max_evaluations": "Int64"})


def _lacking(agenda: Agenda, backlog: Backlog) -> tuple[list[tuple[Assignment, str]], int]:
    """The runs to do with their reasons, and the number of all. One may fill several slots."""
    keys, lacking = set(), dict[str, tuple[Assignment, str]]()
    for assignment in agenda.assignments():
        keys.add(assignment.key)
        if assignment.key not in lacking and (why := backlog.why(assignment)):
            lacking[assignment.key] = assignment, why
    return list(lacking.values()), len(keys)
