"""A front on disk: a NumPy .npz archive of plain arrays and one JSON header, with no pickle."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from moframe.errors import InputError
from moframe.fronts.point import FIELDS, Points

if TYPE_CHECKING:
    from moframe.fronts.front import Front

FORMAT, VERSION = "moframe-front", 1
FACTS = ("objective_names", "variable_names", "solver", "evaluations", "partial")
ARRAYS = ("order", "signs", "planes", "ranges")


def encode(front: Front) -> bytes:
    header = {"format": FORMAT, "version": VERSION, "messages": front.points.message.tolist()}
    header |= {name: getattr(front, name) for name in FACTS}
    arrays = {f"point_{name}": getattr(front.points, name) for name in FIELDS if name != "message"}
    arrays |= {name: array for name in ARRAYS if (array := getattr(front, name)) is not None}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def read(path: Path) -> dict[str, Any]:
    """The arguments of Front."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["format"] != FORMAT:
                raise ValueError
            if header["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, and this moframe reads up to "
                    f"version {VERSION}; upgrade moframe."
                )
            columns = {name: archive[f"point_{name}"] for name in FIELDS if name != "message"}
            columns["message"] = np.array(header["messages"], dtype=object)
            arrays = {name: archive[name] for name in ARRAYS if name in archive}
        if len(set(map(len, columns.values()))) > 1:
            raise ValueError
        return {"points": Points(**columns)} | arrays | {name: header[name] for name in FACTS}
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or was not written by Front.save.") from None
