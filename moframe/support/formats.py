"""What stored files share: a format's name and version, and plain words when one is unreadable."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from moframe.errors import InputError

_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    EOFError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def reading(path: object, what: str) -> Iterator[None]:
    """Turn whatever goes wrong in taking a file apart into an InputError."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except _DAMAGE:
        raise InputError(f"{path} is damaged, or is not {what}.") from None


def require_format(header: Mapping[str, Any], name: str, version: int, path: object) -> None:
    if header["format"] != name:
        raise ValueError
    if header["version"] > version:
        raise InputError(
            f"{path} has format version {header['version']}, and this moframe reads up to "
            f"version {version}; upgrade moframe."
        )
