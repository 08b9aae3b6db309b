"""A front on disk: a NumPy .npz archive of plain arrays and one JSON header, with no pickle."""

from __future__ import annotations

import io
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from moframe.fronts.point import FIELDS, Points
from moframe.support.formats import reading, require_format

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
    with reading(path, "a saved front"), path.open("rb") as file, np.load(file) as archive:
        header = json.loads(archive["header"].tobytes())
        require_format(header, FORMAT, VERSION, path)
        columns = {name: archive[f"point_{name}"] for name in FIELDS if name != "message"}
        columns["message"] = np.array(header["messages"], dtype=object)
        if len(set(map(len, columns.values()))) > 1:
            raise ValueError
        arrays = {name: archive[name] for name in ARRAYS if name in archive}
        return {"points": Points(**columns)} | arrays | {name: header[name] for name in FACTS}
