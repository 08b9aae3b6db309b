"""A front on disk: a NumPy .npz archive of plain arrays and one JSON header, with no pickle."""

import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from moframe.errors import InputError
from moframe.fronts.limits import Limits
from moframe.fronts.point import FIELDS, Points
from moframe.problems.interest import Interval
from moframe.solvers.base import Status
from moframe.support.formats import read_archive, reading, require_format
from moframe.support.inputs import Array

FORMAT, VERSION = "moframe-front", 2
ARRAYS = ("order", "signs", "planes", "ranges")
LIMIT_ARRAYS = ("bounds", "sides", "values", "whole")
COLUMNS = tuple(name for name in FIELDS if name != "message")
RUN_RECORD, RUN_TRACE = "run.json", "trace.npy"  # the members that a study adds


def _texts(values: Iterable[object]) -> list[str]:
    return list(map(str, values))


# Each header value with its plain form, so that whatever is written can be read.
FACTS: dict[str, Callable[[Any], object]] = {
    "objective_names": _texts, "variable_names": _texts, "solver": str,
    "evaluations": int, "failures": int, "partial": bool, "complete": bool,
    "weights_are_normals": bool,
}  # fmt: skip
OPTIONAL_FACTS = ("enclosure_width", "corner_points", "remarks")


class Contents(NamedTuple):
    """The arguments of Front, which are also its attributes."""

    points: Points
    objective_names: Sequence[str]
    variable_names: Sequence[str]
    solver: str
    evaluations: int
    failures: int
    partial: bool
    complete: bool
    choice_labels: Mapping[int, Sequence[object]]
    order: NDArray[np.intp]
    signs: Array
    planes: Array
    ranges: Array | None = None
    enclosure_width: float | None = None
    corner_points: Sequence[int] = ()
    limits: Limits = Limits()
    weights_are_normals: bool = False
    within: Mapping[str, Interval] | None = None
    remarks: Sequence[str] = ()


def encode(front: Contents) -> bytes:
    header = {"format": FORMAT, "version": VERSION, "messages": _texts(front.points.message)}
    header |= {name: plain(getattr(front, name)) for name, plain in FACTS.items()}
    if front.choice_labels:
        header["choice_labels"] = front.choice_labels
    if front.enclosure_width is not None:
        header["enclosure_width"] = float(front.enclosure_width)
    if len(front.corner_points):
        header["corner_points"] = list(map(int, front.corner_points))
    header |= {name: value for name in ("within", "remarks") if (value := getattr(front, name))}
    arrays = {f"point_{name}": getattr(front.points, name) for name in COLUMNS}
    arrays |= {name: array for name in ARRAYS if (array := getattr(front, name)) is not None}
    if front.limits.names:
        header["limit_names"] = _texts(front.limits.names)
    limits = {f"limit_{part}": getattr(front.limits, part) for part in LIMIT_ARRAYS}
    arrays |= {name: array for name, array in limits.items() if array is not None}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def read(path: Path) -> Contents:
    with reading(path, "a saved front, such as the front.npz of `moframe solve`"):
        members = read_archive(path)
        if "header.npy" not in members and "reason" in (run := json.loads(members[RUN_RECORD])):
            cause = run.get("traceback", run["reason"])
            raise InputError(f"{path} is a study's run without a front ({run['status']}): {cause}")
        for name in (RUN_RECORD, RUN_TRACE):
            members.pop(name, None)
        header: dict[str, Any] = {"failures": 0, "complete": False, "weights_are_normals": False}
        header |= json.loads(read_array(members.pop("header.npy")).tobytes())
        require_format(header, FORMAT, VERSION, path)
        _check_header(header)
        arrays = {
            name.removesuffix(".npy"): read_array(content) for name, content in members.items()
        }
        columns = {name: arrays.pop(f"point_{name}") for name in COLUMNS}
        points = Points(**columns, message=np.array(header["messages"], dtype=object))
        # An unknown array is refused here, since it may be `ranges` under a damaged name.
        facts = {name: header[name] for name in FACTS}
        facts |= {name: header[name] for name in OPTIONAL_FACTS if name in header}
        facts["within"] = {name: tuple(pair) for name, pair in header.get("within", {}).items()}
        labels = {int(j): options for j, options in header.get("choice_labels", {}).items()}
        parts = {part: arrays.pop(f"limit_{part}", None) for part in LIMIT_ARRAYS}
        limits = Limits(names=tuple(_texts(header.get("limit_names", ()))), **parts)
        front = Contents(points, **facts, choice_labels=labels, limits=limits, **arrays)
        _check_limits(front)
        _check_points(points, len(front.variable_names), len(front.objective_names))
        _check_arrays(front)
        return front


def read_array(content: bytes) -> Any:
    """Unlike `np.load`, it needs data and shape to agree before it allocates anything."""
    file = io.BytesIO(content)
    _require(np.lib.format.read_magic(file) == (1, 0))
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
    values = np.frombuffer(content, dtype, offset=file.tell()).copy()
    return values.reshape(shape, order="F" if by_columns else "C")


def _check_header(header: Mapping[str, Any]) -> None:
    for name in ("objective_names", "variable_names", "messages"):
        _require(type(header[name]) is list and all(type(text) is str for text in header[name]))
    for name in ("evaluations", "failures"):
        _require(type(header[name]) is int and header[name] >= 0)
    _require(type(header["solver"]) is str)
    _require(type(header["partial"]) is bool and type(header["complete"]) is bool)
    _require(all(type(text) is str for text in header.get("remarks", [])))
    for name, (low, high) in header.get("within", {}).items():
        _require(name in header["objective_names"] and {type(low), type(high)} <= {float, NoneType})
    _require(0 <= header.get("enclosure_width", 0) < np.inf)
    _require(set(header.get("corner_points", [])) <= set(range(len(header["messages"]))))


def _check_points(points: Points, n_var: int, n_obj: int) -> None:
    count = len(points.message)
    rows = {"x": (n_var,), "f": (n_obj,), "weights": (n_obj,), "caps": (n_obj,)}
    for name in COLUMNS:
        column = getattr(points, name)
        if count or column.shape != (0,):  # an empty list of points gives flat columns of floats
            _require_array(column, (count, *rows.get(name, ())), "U" if name == "status" else "iuf")
    _require(set(points.status.tolist()) <= set(Status))
    _require(np.isfinite([points.iterations, points.evaluations]).all())


def _check_arrays(front: Contents) -> None:
    n_obj, order = len(front.objective_names), front.order
    _require_array(front.signs, (n_obj,))
    _require(n_obj > 0 and (np.abs(front.signs) == 1).all())
    _require_array(front.planes, (len(front.planes), n_obj + 1))
    if front.ranges is not None:
        _require_array(front.ranges, (n_obj,))
        _require((front.ranges >= 0).all())
    _require_array(order, (len(order),), "iu")
    feasible = np.flatnonzero(front.points.solved | (front.points.status == Status.LIMIT))
    _require(len(np.intersect1d(order, feasible)) == len(order))  # each one once
    for j, labels in front.choice_labels.items():
        _require(type(labels) is list and 0 <= j < len(front.variable_names))
        _require(not len(order) or np.isin(front.points.x[order, j], range(len(labels))).all())


def _check_limits(front: Contents) -> None:
    bounds, names, sides, values, whole = front.limits
    if whole is not None:
        _require_array(whole, (len(front.variable_names),), "b")
    if bounds is not None:
        _require_array(bounds, (2, len(front.variable_names)))
    _require((sides is None) == (values is None) == (not names))
    if sides is not None and values is not None:
        _require_array(sides, (2, len(names)))
        _require_array(values, (len(front.points), len(names)))


def _require_array(array: NDArray[Any], shape: tuple[int, ...], kinds: str = "iuf") -> None:
    _require(array.shape == shape and array.dtype.kind in kinds)


def _require(condition: bool | np.bool_) -> None:
    if not condition:
        raise ValueError
