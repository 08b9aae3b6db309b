"""A front as one interactive page. page.js draws it with plotly.js, which the page includes."""

import csv
import io
from collections.abc import Callable, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.band import Band
from moframe.fronts.selection import knee
from moframe.fronts.storage import Contents
from moframe.fronts.thinning import evenly
from moframe.problems.interest import in_words
from moframe.support.inputs import Array
from moframe.support.labels import distinct
from moframe.support.output import counted, printable, spreadsheet_text
from moframe.support.pages import html_page

MOST_POINTS, MOST_CELLS = 20_000, 2_000_000
MOST_VARIABLES = 5000


def page(
    front: Contents, title: str, band: Band | None, normals: Callable[[list[int]], Array]
) -> bytes:
    """`normals` gives those at some rows of the front."""
    from markupsafe import Markup
    from plotly.offline import get_plotlyjs

    here, facts = Path(__file__), _facts(front, band)
    if len(front.order) == 0:
        return html_page(here.with_name("front.html"), title=title, facts=facts, front=None)
    F, rows, notes = front.points.f[front.order], np.arange(len(front.order)), []
    if len(rows) > MOST_POINTS:
        rows = evenly(F, MOST_POINTS)
        notes.append(f"This page has only {len(rows):,} evenly spread points.")
    attempts = front.order[rows]
    X, most = front.points.x[attempts], min(MOST_CELLS // len(rows), MOST_VARIABLES)
    variables = np.sort(np.argsort(-(X[0] != X).sum(axis=0), kind="stable")[:most])
    if len(variables) < X.shape[1]:
        notes.append(f"This page and its export have only the {most:,} variables that vary most.")
    names = [*front.objective_names, "status", *(front.variable_names[j] for j in variables)]
    data = {
        "objectives": [
            {"name": printable(name), "values": _numbers(f), "maximized": bool(sign < 0)}
            for name, f, sign in zip(front.objective_names, F[rows].T, front.signs, strict=True)
        ],
        "variables": [_variable(front, j, X[:, j]) for j in variables.tolist()],
        "limits": _limits(front, attempts),
        "numbers": (rows + 1).tolist(),
        "statuses": front.points.status[attempts].tolist(),
        "corners": np.isin(attempts, front.corner_points).tolist(),
        "knee": knee(F[rows] * front.signs),
        "normals": [_numbers(normal) for normal in normals(rows.tolist())],
        "band": band and _band(band, F),
        "heading": _csv_cells(distinct(names)),
    }
    scripts = map(Markup, (get_plotlyjs(), here.with_suffix(".js").read_text("utf-8")))
    return html_page(
        here.with_name("front.html"),
        title=title,
        facts=facts + notes,
        front=data,
        scripts=[*scripts],
    )


def _facts(front: Contents, band: Band | None) -> list[str]:
    failed = f", of which {front.failures:,} failed" * bool(front.failures)
    cost = f" from {counted(front.evaluations, 'evaluation')}{failed}" * bool(front.evaluations)
    facts = [f"{counted(len(front.order), 'point')} by {front.solver}{cost}."]
    if front.within:
        facts.append(f"It is only the part of the front where {in_words(front.within)}.")
    facts += ["It is partial: a larger budget could add to it."] * front.partial
    facts += ["It is proved complete: no non-dominated point is missing."] * front.complete
    if band:
        facts.append(f"The true front is proved to be within {band.bound:.1e} of the ranges.")
    return [*map(printable, [*facts, *front.remarks])]


def _variable(front: Contents, j: int, values: Array) -> dict[str, Any]:
    column: dict[str, Any] = {
        "name": printable(front.variable_names[j]),
        "values": _numbers(values),
    }
    if labels := front.choice_labels.get(j):
        return column | {"labels": [printable(str(c)) for c in labels], "cells": _csv_cells(labels)}
    if (bounds := front.limits.bounds) is None:
        return column
    binary = front.limits.whole is not None and front.limits.whole[j] and np.ptp(bounds[:, j]) == 1
    return column | {"sides": _numbers(bounds[:, j]), "binary": bool(binary)}


def _limits(front: Contents, attempts: NDArray[np.intp]) -> list[dict[str, Any]]:
    _, names, sides, values, _ = front.limits
    if sides is None or values is None:
        return []
    return [
        {
            "name": printable(name),
            "values": _numbers(values[attempts, j]),
            "sides": _numbers(sides[:, j]),
        }
        for j, name in enumerate(names[: MOST_CELLS // len(attempts)])
    ]


def _band(band: Band, F: Array) -> dict[str, Any]:
    outline = band.outline(F).T.tolist() if F.shape[1] == 2 else None
    return {"label": band.label, "shift": band.shift.tolist(), "outline": outline}


def _numbers(values: NDArray[Any]) -> list[float | None]:
    """JSON has no infinity. Adding 0 turns −0 into 0."""
    return [value + 0.0 if isfinite(value) else None for value in values.tolist()]


def _csv_cells(values: Sequence[object]) -> list[str]:
    """Each as `Front.to_csv` writes it."""
    cells = []
    for value in values:
        cell = spreadsheet_text(value) if isinstance(value, str) else value
        csv.writer(line := io.StringIO()).writerow([cell])
        cells.append(line.getvalue().removesuffix("\r\n"))
    return cells
