"""A journal on disk, which one run holds at a time, and to which it only appends."""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from math import inf
from os import PathLike
from pathlib import Path
from threading import Lock

from moframe.errors import InputError
from moframe.evaluation.journal_lines import Lines, damaged, rows_of, whole_lines
from moframe.evaluation.outcomes import Evaluation
from moframe.problems.base import Problem

# A write outlives its process at once, but a power cut only after a sync, which takes milliseconds.
WORTH_A_SYNC = 0.01  # seconds of an evaluation
LONGEST_UNSYNCED = 1.0  # seconds


class JournalFile:
    def __init__(self, path: str | PathLike[str], problem: Problem) -> None:
        """A file that is refused is left as it is."""
        from filelock import FileLock, Timeout

        if not isinstance(path, str | PathLike):
            raise InputError(f"journal must be a path, not {path!r}.")
        self.path, self._lines = Path(path), Lines(problem)
        self._writing, self._synced_at = Lock(), -inf
        with ExitStack() as stack:
            try:
                if self.path.exists() and not self.path.is_file():
                    raise InputError(f"The journal {path} must be a plain file.")
                self.path.parent.mkdir(parents=True, exist_ok=True)
                # The system frees this lock however the process ends.
                lock = FileLock(f"{self.path.resolve()}.lock", timeout=0, thread_local=False)
                stack.enter_context(lock)
                self._file = stack.enter_context(self.path.open("a+b", buffering=0))
                self._file.seek(0)
                content = self._file.read()
            except Timeout:
                raise InputError(f"Another run is using the journal {path}.") from None
            except OSError as error:
                raise self._cannot_write(error) from None
            self._content = whole_lines(content, self.path)
            self._numbers, self.stored = self._decode(self._content)
            self._size, self._lacks_line_end = len(self._content), self._content[-1:] not in b"\n"
            self._has_waste = self._size < len(content)
            self._resources = stack.pop_all()

    def keep_first(self, count: int) -> None:
        """Of those stored. The others go when the next evaluation comes."""
        if count < len(self.stored):
            lines = self._content.split(b"\n")[: self._numbers[count] - 1]
            self.stored, self._size = self.stored[:count], sum(len(line) + 1 for line in lines)
            self._lacks_line_end, self._has_waste = False, True

    def append(self, evaluations: Sequence[Evaluation]) -> None:
        """All of them, or none."""
        lines = b"".join(map(self._lines.encode, evaluations))
        costly = any(o.seconds is None or o.seconds > WORTH_A_SYNC for _, o in evaluations)
        with self._writing:
            lines = b"\n" * self._lacks_line_end + lines
            try:
                if self._has_waste:
                    self._file.truncate(self._size)
                self._has_waste, written = True, 0
                while written < len(lines):
                    written += self._file.write(lines[written:])
                if costly or time.monotonic() - self._synced_at > LONGEST_UNSYNCED:
                    os.fsync(self._file.fileno())
                    self._synced_at = time.monotonic()
            except OSError as error:
                with suppress(OSError):
                    self._file.truncate(self._size)
                raise self._cannot_write(error) from None
            self._size, self._lacks_line_end, self._has_waste = self._size + written, False, False

    def close(self) -> None:
        with self._writing, self._resources, suppress(OSError, ValueError):
            os.fsync(self._file.fileno())

    def _decode(self, content: bytes) -> tuple[list[int], list[Evaluation]]:
        """The evaluations, after the numbers of their lines."""
        numbers, stored = [], []
        for number, row in rows_of(content, self.path):
            numbers.append(number)
            try:
                stored.append(self._lines.decode(row, self.path))
            except InputError:
                raise
            except (AttributeError, KeyError, TypeError, ValueError):
                raise damaged(self.path, number) from None
        return numbers, stored

    def _cannot_write(self, error: OSError) -> InputError:
        return InputError(f"Cannot write {self.path}: {str(error.strerror).lower()}.")
