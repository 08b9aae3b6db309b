"""A front on disk: a NumPy .npz archive of plain arrays and one JSON header, with no pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from moframe.errors import InputError
from moframe.fronts.point import Point
from moframe.output import write_files
from moframe.solvers.base import Status

FORMAT, VERSION = "moframe-front", 1
ARRAYS = ("x", "f", "weights", "caps")
FIELDS = ("status", "gap", "iterations", "evaluations", "message")


def write(
    path: Path,
    points: Sequence[Point],
    objective_names: Sequence[str],
    variable_names: Sequence[str],
    solver: str,
) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "objective_names": objective_names,
        "variable_names": variable_names,
        "solver": solver,
        "points": [{name: getattr(point, name) for name in FIELDS} for point in points],
    }
    arrays = {name: np.array([getattr(point, name) for point in points]) for name in ARRAYS}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    write_files({path: buffer.getvalue()})


def read(path: Path) -> tuple[list[Point], list[str], list[str], str]:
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
            objectives, variables = header["objective_names"], header["variable_names"]
            columns = [
                archive[name]
                .astype(float)
                .reshape(len(header["points"]), len(variables if name == "x" else objectives))
                for name in ARRAYS
            ]
        points = [
            Point(
                **dict(zip(ARRAYS, rows, strict=True)),
                **fields | {"status": Status(fields["status"])},
            )
            for fields, *rows in zip(header["points"], *columns, strict=True)
        ]
        return points, objectives, variables, header["solver"]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {str(error.strerror).lower()}.") from None
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged, or was not written by Front.save.") from None
