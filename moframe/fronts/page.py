"""A front as one interactive page. page.js draws it with plotly.js, which the page includes."""

import csv
import io
from collections.abc import Callable, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moframe.fronts.active import on_bounds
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
MOST_COLUMNS = 5000  # of variables, and of outputs


def page(
    members: Points,
    labels: Labels,
    *,
    title: str,
    facts: list[str],
    chosen: int | None,
    band: Band | None,
    normals: Callable[[list[int]], Array],
    errors: Array | None,
) -> bytes:
    """It opens on the row `chosen`. `normals` gives those at some rows of the front."""
    from markupsafe import Markup
    from plotly.offline import get_plotlyjs

    here, F, rows, notes = Path(__file__), members.f, np.arange(len(members)), []
    if len(members) == 0:
        return html_page(here.with_name("front.html"), title=title, facts=facts, front=None)
    knee_row = knee(F * labels.signs)
    chosen = knee_row if chosen is None else chosen
    if len(rows) > MOST_POINTS:
        rows = np.union1d(evenly(F, MOST_POINTS - 2), [knee_row, chosen])
        notes.append(f"This page has only {len(rows):,} evenly spread points.")
    shown, most = members[rows], min(MOST_CELLS // len(rows), MOST_COLUMNS)
    X, bounded = labels.numbers(shown.x), on_bounds(shown.x, labels)
    variables = np.sort(np.argsort(-(shown.x[0] != shown.x).sum(axis=0), kind="stable")[:most])
    if len(variables) < X.shape[1]:
        notes.append(f"This page and its export have only the {most:,} variables that vary most.")
    touched = frozenset[str]().union(*shown.active)
    outputs = sorted(labels.tabled, key=lambda j: labels.output_names[j] not in touched)
    if len(outputs) > most:
        notes.append(f"This page and its export have only {most:,} limits, the active ones first.")
    outputs = sorted(outputs[:most])
    names = [*labels.objective_names, "status", *(labels.variable_names[j] for j in variables)]
    names += [labels.output_names[j] for j in outputs]
    uncertainties = []
    if errors is not None:
        names += labels.error_names
        uncertainties = [
            {"name": printable(name), "values": _numbers(column)}
            for name, column in zip(labels.error_names, errors[rows].T, strict=True)
        ]
    data = {
        "objectives": [_objective(labels, j, shown) for j in range(F.shape[1])],
        "variables": [_variable(labels, j, X[:, j], bounded[:, j]) for j in variables.tolist()],
        "outputs": [_output(labels, j, shown) for j in outputs],
        "errors": uncertainties,
        "numbers": (rows + 1).tolist(),
        "statuses": shown.status.tolist(),
        "corners": shown.corner.tolist(),
        "knee": int(np.searchsorted(rows, knee_row)),
        "chosen": int(np.searchsorted(rows, chosen)),
        "normals": [_numbers(normal) for normal in normals(rows.tolist())],
        "band": _band(band, F) if band else None,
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
    if guarantee.confidence is not None:
        facts.append(
            "The function is noisy, so the values are estimates, and each limit holds with a "
            f"confidence of {guarantee.confidence:.0%}."
        )
    if band:
        facts.append(band.claim)
    return [*map(printable, [*facts, *run.remarks])]


def _objective(labels: Labels, j: int, points: Points) -> dict[str, Any]:
    """One that is limited too has that limit beside it, and not as a second column."""
    name = labels.objective_names[j]
    column: dict[str, Any] = {"name": printable(name), "values": _numbers(points.f[:, j])}
    if name in labels.output_names:
        column["limit"] = _output(labels, labels.output_names.index(name), points)
    return column | {"maximized": bool(labels.signs[j] < 0)}


def _variable(labels: Labels, j: int, values: Array, bounded: NDArray[np.bool_]) -> dict[str, Any]:
    name = printable(labels.variable_names[j])
    if options := labels.choices.get(j):
        return {"name": name} | _choice(options.shown, values)
    column: dict[str, Any] = {"name": name, "values": _numbers(values)}
    if labels.bounds is None or np.isinf(sides := labels.bounds[:, j]).all():
        return column
    if steps := labels.steps.get(j):
        sides = np.array([steps.value(count) for count in sides.tolist()])
    # That a fixed or a binary variable is on a bound says nothing.
    if np.ptp(sides) > labels.is_integer(j):
        column["active"] = np.flatnonzero(bounded).tolist()
    return column | {"sides": _numbers(sides)}


def _choice(options: list[Any], indices: Array) -> dict[str, Any]:
    """Numbers go by their size, and other options keep their place in the user's list."""
    numeric = [i for i, option in enumerate(options) if isinstance(option, int | float)]
    order = np.arange(len(options))
    order[numeric] = sorted(numeric, key=options.__getitem__)
    places, ordered = np.argsort(order).tolist(), [options[i] for i in order]
    return {
        "values": [places[int(i)] if isfinite(i) else None for i in indices.tolist()],
        "labels": [printable(str(option)) for option in ordered],
        "cells": _csv_cells(ordered),
    }


def _output(labels: Labels, j: int, points: Points) -> dict[str, Any]:
    name, sides = labels.output_names[j], labels.sides[:, j]
    return {
        "name": printable(name),
        "values": _numbers(points.constraints[:, j]),
        "sides": None if np.isinf(sides).all() else _numbers(sides),
        "active": [row for row, names in enumerate(points.active) if name in names],
    }


def _band(band: Band, F: Array) -> dict[str, Any]:
    outline = band.outline(F).T.tolist() if F.shape[1] == 2 else None
    shift = band.shift.tolist()
    return {"label": band.label, "exact": band.exact, "shift": shift, "outline": outline}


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
