"""What stored files share: a format's name and version, and plain words when one is unreadable."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from moframe.errors import InputError


@contextmanager
def reading(path: object, what: str) -> Iterator[None]:
    """Turn whatever goes wrong in taking a file apart into an InputError."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"Cannot read {path}: it does not fit in memory.") from None
    except Exception as error:  # parsers and decompressors share no narrower class
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror.lower()}.") from None
        raise InputError(f"{path} is damaged, or is not {what}.") from None


def require_format(header: Mapping[str, Any], name: str, version: int, path: object) -> None:
    """Within `reading`, refuse a file of another format or of a later version."""
    if header["format"] != name or type(header["version"]) is not int or header["version"] < 1:
        raise ValueError
    if header["version"] > version:
        raise InputError(
            f"{path} has format version {header['version']}, and this moframe reads up to "
            f"version {version}; upgrade moframe."
        )


def read_archive(path: Path) -> dict[str, bytes]:
    """Every member of a zip file. Reading each to its end verifies its name and its checksum."""
    content = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {entry.filename: archive.read(entry) for entry in archive.infolist()}
    # A damaged length in the directory hides the entries after it, and zipfile does not count them.
    end_record = content[content.rindex(b"PK\5\6") :]
    if len(members) != int.from_bytes(end_record[10:12], "little"):
        raise zipfile.BadZipFile
    return members
