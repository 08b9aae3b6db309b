"""Output that never damages earlier output, and in which users' text stays text."""

import errno
import os
import uuid
from collections.abc import Collection, Iterable, Mapping
from decimal import ROUND_CEILING, Context
from pathlib import Path

from moframe.errors import InputError


def write_files(contents: Mapping[Path, bytes | Iterable[bytes]]) -> None:
    """Write every file in full beside its place, and only then move them all in."""
    drafts = {path: path.parent / f".{uuid.uuid4().hex}.part" for path in contents}
    try:
        for path, draft in drafts.items():
            if path.is_dir():
                raise IsADirectoryError(errno.EISDIR, "It is a folder")
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                content = contents[path]
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {str(error.strerror).lower()}.") from None
    finally:
        for draft in filter(Path.exists, drafts.values()):
            draft.unlink()


def check_outputs(outputs: Iterable[Path], inputs: Collection[Path] = ()) -> None:
    """Before the work: refuse a place that cannot be written, or is an input in any spelling."""
    for path in outputs:
        home = next(folder for folder in path.absolute().parents if os.path.lexists(folder))
        if not (home.is_dir() and os.access(home, os.W_OK)):
            raise InputError(f"Cannot write {path}: {home} is not a writable folder.")
        for given in filter(Path.exists, inputs):
            if path.exists() and path.samefile(given):
                raise InputError(f"The output would overwrite {given}; choose another --out.")


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 point" or "2,000 points"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def readable(value: float, digits: int = 6) -> str:
    """A number to so many significant digits, with commas between thousands."""
    text = f"{value:.{digits}g}"
    return f"{float(text):,.15g}" if 1 <= abs(value) < 1e15 else text


def percentage(bound: float) -> str:
    """A share to two digits, rounded up so that a bound stays true."""
    return f"{Context(2, ROUND_CEILING).create_decimal(repr(float(bound))).scaleb(2):f}%"


def listed(items: Iterable[str], most: int = 6) -> str:
    """The first few of some texts, as "a, b and 3 more"."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal shows and never obeys them."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    )


def spreadsheet_text(text: str) -> str:
    """`text` behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
