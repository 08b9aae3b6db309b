"""Running a study: the jobs that its folder lacks, and then the results."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from moframe.errors import InputError
from moframe.inputs import require_count
from moframe.output import check_outputs, write_files
from moframe.studies.dispatch import locally, on_cluster
from moframe.studies.folder import Folder
from moframe.studies.plan import Job, Plan
from moframe.studies.results import FILES, Results
from moframe.studies.study import Study


def run(
    study: Study, out: Path, jobs: int, scheduler: str | None, retry: bool,
    progress: Callable[[int, int], None],
) -> Results:  # fmt: skip
    require_count(jobs, "jobs")
    if scheduler is not None and jobs != 1:
        raise InputError("Give jobs or a scheduler; a cluster's workers set its number of jobs.")
    plan, folder = Plan(study), Folder(out)
    check_outputs([folder.manifest_path, *(out / name for name in FILES)], plan.inputs)
    with folder.taken(plan.manifest()):
        unique = {job.key: job for job in plan.jobs()}
        lacking = [job for job in unique.values() if not _is_done(job, folder, retry)]
        progress(before := len(unique) - len(lacking), len(unique))
        if lacking:
            runs = (
                on_cluster(lacking, folder, scheduler)
                if scheduler
                else locally(lacking, folder, jobs)
            )
            with closing(runs):
                for done, _ in enumerate(runs, before + 1):
                    progress(done, len(unique))
        results = Results(folder)
        write_files({out / name: content for name, content in results.files().items()})
    return results


def _is_done(job: Job, folder: Folder, retry: bool) -> bool:
    """A death may have come from outside, so it is never final."""
    record = folder.record(job.key)
    if (
        record is None
        or record["status"] == "died"
        or record.get("timeout", job.timeout) < job.timeout
    ):
        return False
    return record["status"] == "finished" or not retry
