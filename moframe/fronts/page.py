"""A front as one interactive page. page.js draws it with plotly.js, which the page includes."""

import csv
import io
from collections.abc import Callable, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.point import Points
from moframe.fronts.records import Guarantee, Labels, Provenance
from moframe.fronts.sandwich import Band
from moframe.fronts.selection import knee
from moframe.fronts.thinning import evenly
from moframe.problems.region import in_words
from moframe.support.inputs import Array
from moframe.support.labels import distinct
from moframe.support.output import counted, printable, spreadsheet_text
from moframe.support.pages import html_page

MOST_POINTS, MOST_CELLS = 20_000, 2_000_000
MOST_VARIABLES = 5000


def page(
    members: Points,
    labels: Labels,
    title: str,
    facts: list[str],
    band: Band | None,
    normals: Callable[[list[int]], Array],
) -> bytes:
    """`normals` gives those at some rows of the front."""
    from markupsafe import Markup
    from plotly.offline import get_plotlyjs

    here, F, rows, notes = Path(__file__), members.f, np.arange(len(members)), []
    if len(members) == 0:
        return html_page(here.with_name("front.html"), title=title, facts=facts, front=None)
    if len(rows) > MOST_POINTS:
        rows = evenly(F, MOST_POINTS)
        notes.append(f"This page has only {len(rows):,} evenly spread points.")
    shown = members[rows]
    X, most = labels.numbers(shown.x), min(MOST_CELLS // len(rows), MOST_VARIABLES)
    variables = np.sort(np.argsort(-(X[0] != X).sum(axis=0), kind="stable")[:most])
    if len(variables) < X.shape[1]:
        notes.append(f"This page and its export have only the {most:,} variables that vary most.")
    further = labels.unlimited
    limited = [j for j in range(len(labels.output_names)) if j not in further]
    names = [*labels.objective_names, "status", *(labels.variable_names[j] for j in variables)]
    names += [labels.output_names[j] for j in further]
    data = {
        "objectives": [
            {"name": printable(name), "values": _numbers(f), "maximized": bool(sign < 0)}
            for name, f, sign in zip(labels.objective_names, shown.f.T, labels.signs, strict=True)
        ],
        "variables": [_variable(labels, j, X[:, j]) for j in variables.tolist()]
        + [_output(labels, j, shown) for j in further],
        "limits": [_output(labels, j, shown) for j in limited[: MOST_CELLS // len(rows)]],
        "numbers": (rows + 1).tolist(),
        "statuses": shown.status.tolist(),
        "corners": shown.corner.tolist(),
        "knee": knee(shown.f * labels.signs),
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


def facts_of(count: int, guarantee: Guarantee, run: Provenance, band: Band | None) -> list[str]:
    """The sentences under the page's title."""
    origin = f"{counted(count, 'point')} by {run.solver}"
    if run.evaluations:
        origin += f" from {counted(run.evaluations, 'evaluation')}"
    if run.failures:
        origin += f", of which {run.failures:,} failed"
    facts = [f"{origin}."]
    if guarantee.within:
        facts.append(f"It is only the part of the front where {in_words(guarantee.within)}.")
    if run.partial:
        facts.append(f"It is partial: {run.why_partial}.")
    if guarantee.complete:
        facts.append("It is proved complete: no non-dominated point is missing.")
    if band:
        facts.append(f"The true front is proved to be within {band.bound:.1e} of the ranges.")
    return [*map(printable, [*facts, *run.remarks])]


def _variable(labels: Labels, j: int, values: Array) -> dict[str, Any]:
    column: dict[str, Any] = {
        "name": printable(labels.variable_names[j]),
        "values": _numbers(values),
    }
    if options := labels.choices.get(j):
        texts = [printable(str(label)) for label in options.shown]
        return column | {"labels": texts, "cells": _csv_cells(options.shown)}
    if (bounds := labels.bounds) is None:
        return column
    sides = bounds[:, j]
    if steps := labels.steps.get(j):
        sides = np.array([steps.value(count) for count in sides.tolist()])
    binary = labels.is_integer(j) and np.ptp(sides) == 1
    return column | {"sides": _numbers(sides), "binary": bool(binary)}


def _output(labels: Labels, j: int, points: Points) -> dict[str, Any]:
    return {
        "name": printable(labels.output_names[j]),
        "values": _numbers(points.constraints[:, j]),
        "sides": _numbers(labels.sides[:, j]),
    }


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
