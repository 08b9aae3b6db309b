"""Running a study: which runs its folder lacks and why, getting them done, and then the results."""

import pickle
import re
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from moframe.errors import InputError, MoframeError, MoframeWarning, unknown_name
from moframe.studies import trial
from moframe.studies.definition import Definition
from moframe.studies.folder import Folder, Manifest, RunRecord, Slot
from moframe.studies.planning import REFERENCE, Agenda, Assignment, Job
from moframe.studies.report import output_paths, write_outputs
from moframe.studies.scores import Results
from moframe.studies.statistics import too_few
from moframe.support.output import check_outputs
from moframe.workers.dispatch import Indices, dispatcher, require_one_place
from moframe.workers.pool import Lost, Program, WorkItem
from moframe.workers.sources import file_digest, library_stamp

THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")  # one each, so that results and times compare
PROGRAM = Program(
    "moframe.studies.worker",
    environment=tuple((f"{library}_NUM_THREADS", "1") for library in THREADS),
    attempts=2,  # a worker may die for a passing reason
)
REDONE = "it is to be redone"


class Resumption(NamedTuple):
    """What the user has said about the stored runs."""

    retry: bool
    redo: str | Collection[str]
    keep: bool


def run(
    study: Definition,
    out: Path,
    resumption: Resumption,
    jobs: int,
    scheduler: str | None,
    progress: Callable[[int, int], None],
) -> Results:
    require_one_place(jobs, scheduler)
    agenda, folder = Agenda(study), Folder(out)
    outputs = output_paths(agenda.manifest, out)
    check_outputs([folder.manifest_path, folder.selections_path, *outputs], agenda.inputs)
    backlog = Backlog(agenda, folder, resumption)
    with folder.taken(agenda.manifest, list(agenda.references.values())):
        lacking, total = backlog.lacking()
        assignments = [assignment for assignment, _ in lacking]
        for key, place in backlog.places.items():
            folder.move(key, place)
        progress(before := total - len(lacking), total)
        with closing(_perform(assignments, agenda.manifest, folder, jobs, scheduler)) as runs:
            for done, _ in enumerate(runs, before + 1):
                progress(done, total)
        results = Results(folder)
        folder.store_selections(results.selections)
        write_outputs(results, out, backlog.earlier)
    results.warn()
    return results


def dry_run(study: Definition, out: Path, resumption: Resumption) -> pd.DataFrame:
    agenda = Agenda(study)
    lacking, _ = Backlog(agenda, Folder(out), resumption).lacking()
    rows = []
    refusals: dict[Slot, str] = {}
    for (slot, _, work), why in lacking:
        if isinstance(work, Job):
            if (alike := slot._replace(seed=0)) not in refusals:
                problem, method = pickle.loads(work.problem), pickle.loads(work.method)
                refusals[alike] = trial.refusal(problem, method, work.settings)
            rows.append((*slot, why, refusals[alike]))
    manifest = agenda.manifest
    for sentence in too_few(len(manifest.methods), len(manifest.seeds), len(manifest.problems)):
        warnings.warn(sentence, MoframeWarning, stacklevel=3)
    frame = pd.DataFrame(rows, columns=[*Slot._fields, "why", "refusal"])
    return frame.astype({"max_evaluations": "Int64"})


class Backlog:
    """A stored run stands only if nothing that it depends on has changed, or may have."""

    def __init__(self, agenda: Agenda, folder: Folder, resumption: Resumption) -> None:
        self._agenda = agenda
        self._folder = folder
        self._resumption = resumption
        self.earlier = folder.earlier_manifest()
        self.places: dict[str, Path] = {}
        """Where each stored run belongs, so that an interrupted study mixes no old runs with new.

        One that is only suspended is judged afresh each time, so a late `keep` still saves it.
        """
        self._stamp, self._digest = cache(library_stamp), cache(file_digest)
        redo, manifest = resumption.redo, agenda.manifest
        self._redone = {redo} if isinstance(redo, str) else set(map(str, redo))
        known = {*manifest.problems, *manifest.methods}
        known |= {problem.entry for problem in manifest.problems.values()}
        known |= {method.entry for method in manifest.methods.values()}
        if unknown := self._redone - known:
            kind = "problem or method to redo named"
            raise InputError(unknown_name(kind, min(unknown), sorted(known)))

    def lacking(self) -> tuple[list[tuple[Assignment, str]], int]:
        """The runs to do with their reasons, and the number of all. One may fill several slots."""
        keys = set()
        lacking: dict[str, tuple[Assignment, str]] = {}
        for assignment in self._agenda.assignments():
            keys.add(assignment.key)
            if assignment.key not in lacking and (why := self._why(assignment)):
                lacking[assignment.key] = assignment, why
        return list(lacking.values()), len(keys)

    def _why(self, assignment: Assignment) -> str | None:
        """The reason to do a run, or None if it is done."""
        slot, key, work = assignment
        folder = self._folder
        if (record := folder.record(key) or folder.suspended_record(key)) is None:
            if folder.outdated_path(key).exists():
                return REDONE
            return "its file is damaged" if folder.run_path(key).exists() else self._news(slot)
        if why := self._repetition(record, assignment):
            self.places[key] = folder.outdated_path(key)
        elif isinstance(work, Job) and (why := self._change(record, work)):
            self.places[key] = folder.suspended_path(key)
        else:
            self.places[key] = folder.run_path(key)
        return why

    def _repetition(self, record: RunRecord, assignment: Assignment) -> str | None:
        """The reason to do a run again even if nothing has changed."""
        slot, _, work = assignment
        if self._redone & self._names(slot):
            return REDONE
        if not isinstance(work, Job):
            return None
        if record.status == "died":  # that may have come from outside, so it is never final
            return "its process died"
        if (record.timeout or work.timeout) < work.timeout:
            return "it timed out, and now has longer"
        if self._resumption.retry and record.status != "finished":
            return f"it is to be retried ({record.status})"
        return None

    def _names(self, slot: Slot) -> set[str]:
        """That of a suite or a grid stands for all of it."""
        manifest = self._agenda.manifest
        names = {slot.problem, manifest.problems[slot.problem].entry}
        if slot.method != REFERENCE:
            names |= {slot.method, manifest.methods[slot.method].entry}
        return names

    def _change(self, record: RunRecord, job: Job) -> str | None:
        """In what a run's key does not cover, as it shows only while the run goes on."""
        for path, digest in record.files.items():
            if (now := self._digest(path)) and now != digest:
                return f"{path}, which it reads, has changed"
        if self._resumption.keep:
            return None
        for library, stamp in record.libraries.items():
            if self._stamp(library) != stamp:
                return f"{library} has changed"
        if doubt := job.doubt or record.doubt:
            return f"it may have changed, as it {doubt}"
        for path in record.files:
            if not self._digest(path):
                return f"it may have changed, as it reads {path}, which is not here"
        return None

    def _news(self, slot: Slot) -> str:
        """What the study that last ran here did not have."""
        manifest, earlier = self._agenda.manifest, self.earlier
        if earlier is None:
            return "the study is new"
        if not earlier.selects:
            return "an earlier moframe has run the study"
        now, before = manifest.problems[slot.problem], earlier.problems.get(slot.problem)
        if before is None:
            return "the problem is new"
        if now.fingerprint != before.fingerprint:
            return "the problem's options, data or code have changed"
        if slot.method == REFERENCE:
            return "it has not run yet"
        method, old_method = manifest.methods[slot.method], earlier.methods.get(slot.method)
        if old_method is None:
            return "the method is new"
        if method.fingerprint != old_method.fingerprint:
            return f"the method's {'files' if method.fronts else 'options or code'} have changed"
        if now.points != before.points:
            return "points has changed"
        if now.time_limit != before.time_limit:
            return "time_limit has changed"
        same_cap = method.max_evaluations == old_method.max_evaluations
        if slot.max_evaluations not in before.max_evaluations or not same_cap:
            return "the budget is new"
        return "it has not run yet" if slot.seed in earlier.seeds else "the seed is new"


def _perform(
    assignments: Sequence[Assignment],
    manifest: Manifest,
    folder: Folder,
    jobs: int,
    scheduler: str | None,
) -> Indices:
    """It yields once for each run that it has stored."""
    for index, (slot, key, work) in enumerate(assignments):
        if not isinstance(work, Job):
            record, front = trial.imported(work, manifest.problems[slot.problem])
            folder.store(key, record.encode(front))
            yield index
    waiting = [(key, work) for _, key, work in assignments if isinstance(work, Job)]
    tasks = [
        WorkItem(job.problem, (job.method, tuple(job.settings), job.timeout, job.sources))
        for _, job in waiting
    ]
    if not tasks:
        return

    def store(index: int, answer: bytes | str | Lost) -> None:
        if isinstance(answer, str):
            raise MoframeError(f"A worker cannot load the study: {answer}.")
        key, job = waiting[index]
        folder.store(key, _lost(answer, job).encode() if isinstance(answer, Lost) else answer)

    with closing(dispatcher(PROGRAM, min(jobs, len(tasks)), scheduler)) as workers:
        yield from workers.run(tasks, store)


def _lost(lost: Lost, job: Job) -> RunRecord:
    # The innermost line of the main thread, which comes last.
    frame = re.search(r'File "(.*)", line (\d+)', lost.trace.rpartition("Thread ")[2])
    place = f", at {Path(frame[1]).name}, line {frame[2]}" if frame else ""
    if not lost.timed_out:
        return RunRecord("died", f"Its process ended: {lost.cause}{place}.")
    return RunRecord(
        "timed out",
        f"It was killed after {job.timeout:g} s{place}.",
        timeout=job.timeout,
        libraries={"moframe": library_stamp("moframe")},
    )
