"""Output that never damages earlier output, and in which users' text stays text."""

import errno
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from moframe.errors import InputError


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write every file in full beside its place, and only then move them all in."""
    drafts = {path: path.parent / f".{uuid.uuid4().hex}.part" for path in contents}
    try:
        for path, draft in drafts.items():
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "It is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {str(error.strerror).lower()}.") from None
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal shows and never obeys them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def spreadsheet_text(text: str) -> str:
    """`text` behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
