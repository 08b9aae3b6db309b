"""Which runs a folder lacks, and why."""

from collections.abc import Collection, Mapping
from typing import Any

from moframe.errors import InputError, unknown_name
from moframe.studies.agenda import REFERENCE, Assignment, Job
from moframe.studies.folder import Folder, Slot

REDONE = "it is to be redone"


class Backlog:
    def __init__(
        self, manifest: Mapping[str, Any], folder: Folder, retry: bool, redo: str | Collection[str]
    ) -> None:
        self._manifest, self._folder, self._retry = manifest, folder, retry
        self._earlier = folder.earlier_manifest()
        wanted = {redo} if isinstance(redo, str) else set(map(str, redo))
        names = {
            (kind, name): {name, entry["entry"]}  # that of a suite or a grid stands for all of it
            for kind in ("problems", "methods")
            for name, entry in manifest[kind].items()
        }
        known = sorted(set().union(*names.values()))
        if unknown := wanted.difference(known):
            raise InputError(unknown_name("problem or method to redo named", min(unknown), known))
        self._redone = {place for place, own in names.items() if own & wanted}

    def why(self, assignment: Assignment) -> str | None:
        """The reason to do a run, or None if it is done."""
        slot, key, work = assignment
        if (record := self._folder.record(key)) is None:
            if self._folder.outdated_path(key).exists():
                return REDONE
            return (
                "its file is damaged" if self._folder.run_path(key).exists() else self._news(slot)
            )
        if self._redone & {("problems", slot.problem), ("methods", slot.method)}:
            return REDONE
        if record["status"] == "died":  # that may have come from outside, so it is never final
            return "its process died"
        if isinstance(work, Job) and record.get("timeout", work.timeout) < work.timeout:
            return "it timed out, and now has longer"
        if self._retry and record["status"] != "finished":
            return f"it is to be retried ({record['status']})"
        return None

    def _news(self, slot: Slot) -> str:
        """What the study that last ran here did not have."""
        if (earlier := self._earlier) is None:
            return "the study is new"
        now, before = (m["problems"].get(slot.problem) for m in (self._manifest, earlier))
        if before is None:
            return "the problem is new"
        if now["fingerprint"] != before["fingerprint"]:
            return "the problem's options, data or code have changed"
        if slot.method == REFERENCE:
            return "it has not run yet"
        method, old_method = (m["methods"].get(slot.method) for m in (self._manifest, earlier))
        if old_method is None:
            return "the method is new"
        if method["fingerprint"] != old_method["fingerprint"]:
            what = "files" if method.get("fronts") else "options or code"
            return f"the method's {what} have changed"
        for key in ("points", "time_limit"):
            if now[key] != before[key]:
                return f"{key} has changed"
        same_cap = method.get("max_evaluations") == old_method.get("max_evaluations")
        if slot.max_evaluations not in before["max_evaluations"] or not same_cap:
            return "the budget is new"
        return "it has not run yet" if slot.seed in earlier["seeds"] else "the seed is new"
