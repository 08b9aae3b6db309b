"""A front's file: a NumPy .npz archive of plain arrays and one JSON header, with no pickle.

Each of a front's records names its own parts, and checks them as it takes them back.
"""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from moframe.errors import InputError
from moframe.support.formats import read_archive, reading, require_format

FORMAT, VERSION = "moframe-front", 3
RUN_RECORD, RUN_TRACE = "run.json", "trace.npy"  # the members that a study adds
REQUIRED: Any = object()


def pack(parts: Mapping[str, Any]) -> bytes:
    """Arrays become members, and other values go to the header. None is left out."""
    arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
    header = {"format": FORMAT, "version": VERSION}
    header |= {
        name: part for name, part in parts.items() if name not in arrays and part is not None
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


class Parts:
    """Those of a file. Asking for one that is missing or has another form is an error."""

    def __init__(self, header: Mapping[str, Any], arrays: dict[str, Any]) -> None:
        self.header = header
        self.arrays = arrays
        """Those that have not been asked for."""

    def value(self, name: str, kind: type, default: Any = REQUIRED) -> Any:
        require(type(self.header[name]) is kind if name in self.header else default is not REQUIRED)
        return self.header.get(name, default)

    def texts(self, name: str, default: Any = REQUIRED) -> tuple[str, ...]:
        texts = tuple(self.value(name, list, default))
        require(all(type(text) is str for text in texts))
        return texts

    def array(
        self, name: str, shape: tuple[int | None, ...], kinds: str = "iuf", default: Any = REQUIRED
    ) -> Any:
        """None in the shape is any length."""
        if name not in self.arrays and default is not REQUIRED:
            return default
        array = self.arrays.pop(name)
        require(array.dtype.kind in kinds)
        require(all(n in (None, length) for n, length in zip(shape, array.shape, strict=True)))
        return array


@contextmanager
def unpacked(path: Path) -> Iterator[Parts]:
    """Whatever goes wrong within the block means that the file is damaged."""
    with reading(path, "a saved front, such as the front.npz of `moframe solve`"):
        members = read_archive(path)
        if "header.npy" not in members and "reason" in (run := json.loads(members[RUN_RECORD])):
            cause = run.get("traceback", run["reason"])
            raise InputError(f"{path} is a study's run without a front ({run['status']}): {cause}")
        for name in (RUN_RECORD, RUN_TRACE):
            members.pop(name, None)
        header = json.loads(read_array(members.pop("header.npy")).tobytes())
        require_format(header, FORMAT, VERSION, path)
        arrays = {name.removesuffix(".npy"): read_array(data) for name, data in members.items()}
        yield Parts(header, arrays)
        require(not arrays)  # one that is left may be `ranges` under a damaged name


def read_array(content: bytes) -> Any:
    """Unlike `np.load`, it needs data and shape to agree before it allocates anything."""
    file = io.BytesIO(content)
    require(np.lib.format.read_magic(file) == (1, 0))
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(content, dtype, offset=file.tell()).copy()
    return values.reshape(shape, order="F" if by_columns else "C")


def require(condition: bool | np.bool_) -> None:
    if not condition:
        raise ValueError
