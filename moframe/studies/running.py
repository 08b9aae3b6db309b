"""Running a study: the runs that its folder lacks, and then the results."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from moframe.studies.agenda import Agenda, Assignment
from moframe.studies.definition import Definition
from moframe.studies.dispatch import perform
from moframe.studies.folder import Folder
from moframe.studies.outputs import FILES, outputs
from moframe.studies.results import Results
from moframe.support.output import check_outputs, write_files
from moframe.workers.dispatch import require_one_place


def run(
    study: Definition, out: Path, jobs: int, scheduler: str | None, retry: bool,
    progress: Callable[[int, int], None],
) -> Results:  # fmt: skip
    require_one_place(jobs, scheduler)
    agenda, folder = Agenda(study), Folder(out)
    check_outputs([folder.manifest_path, *(out / name for name in FILES)], agenda.inputs)
    with folder.taken(agenda.manifest()):
        unique = {assignment.key: assignment for assignment in agenda.assignments()}
        lacking = [
            assignment for assignment in unique.values() if not _is_done(assignment, folder, retry)
        ]
        progress(before := len(unique) - len(lacking), len(unique))
        if lacking:
            with closing(perform(lacking, folder, jobs, scheduler)) as runs:
                for done, _ in enumerate(runs, before + 1):
                    progress(done, len(unique))
        results = Results(folder)
        write_files({out / name: content for name, content in outputs(results).items()})
    return results


def _is_done(assignment: Assignment, folder: Folder, retry: bool) -> bool:
    """A death may have come from outside, so it is never final."""
    record = folder.record(assignment.key)
    if (
        record is None
        or record["status"] == "died"
        or record.get("timeout", assignment.timeout) < assignment.timeout
    ):
        return False
    return record["status"] == "finished" or not retry
