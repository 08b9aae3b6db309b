"""What a journal's line says of the code and the data under which it was written."""

import os
from pathlib import Path

from moframe.problems.base import Problem
from moframe.problems.simulation import Simulation
from moframe.problems.variables import Designs
from moframe.workers.fingerprint import Fingerprint
from moframe.workers.sources import file_digest

ON_TRUST = "table"
"""In place of a stamp, for outputs that the user has given."""
MOST_WORDS, MOST_FOLDERS, MOST_FILES = 2000, 5, 50  # a table of names is no list of files


class Stamp:
    """The fingerprint of a problem's function, and a digest of each file that the function names.

    A file that changes during the run, as a log does, is no input and is left out. So two stamps
    may differ, and yet one hold under the other.
    """

    def __init__(self, problem: Problem) -> None:
        essence: object = problem
        if type(problem) is Simulation:  # whose bounds and limits leave the outputs as they are
            options = Designs(problem).options.values()
            essence = problem.run, [choice.labels for choice in options if not choice.plain]
        try:
            code = _WithFileNames(essence)
        except Exception:  # the user's objects may do anything when they are looked at
            self._code, files = "", []
        else:
            self._code, files = "" if code.doubt else code.digest[:12], code.files()
        self._inputs = {path: (_state(path), file_digest(path)[:8]) for path in files}

    def __str__(self) -> str:
        digests = (
            digest for path, (state, digest) in self._inputs.items() if _state(path) == state
        )
        return "+".join([self._code, *digests])

    def covers(self, earlier: str) -> bool:
        """Whether a line with that stamp surely holds. One of version 1 has an empty stamp."""
        code, *digests = earlier.split("+")
        present = {digest for _, digest in self._inputs.values()}
        same = bool(code) and code == self._code and present.issuperset(digests)
        return same or earlier == ON_TRUST


class _WithFileNames(Fingerprint):
    def __init__(self, thing: object) -> None:
        self._words: dict[str, None] = {}
        super().__init__(thing)

    def files(self) -> list[str]:
        """Those that a word names, here or in a folder that another word names."""
        # Unlike Path's, these functions take any text.
        is_folder, is_file = os.path.isdir, os.path.isfile
        folders = ["", *filter(is_folder, self._words)][: MOST_FOLDERS + 1]
        paths = (Path(folder, word).absolute() for folder in folders for word in self._words)
        return sorted(set(map(str, filter(is_file, paths))))[:MOST_FILES]

    def _meet_text(self, text: str) -> None:
        if len(self._words) < MOST_WORDS and len(text) < 1000:  # it may be a command line
            self._words |= dict.fromkeys([text, text.removeprefix("/"), *text.split()])

    def _stamp(self, path: Path) -> str:
        self._words[str(path)] = None
        return ascii(str(path))


def _state(path: str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
