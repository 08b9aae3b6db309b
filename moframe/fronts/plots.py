"""Pictures of a front."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from moframe.errors import InputError
from moframe.fronts.point import Point
from moframe.inputs import Array
from moframe.output import printable

NAMED_PATHS = 10  # the number of distinct colours


def plot_front(
    points: Sequence[Point], names: Sequence[str], ax: Axes | None, label: str | None
) -> Axes:
    if len(names) != 2:
        raise InputError(f"Only a front of two objectives can be plotted, not of {len(names)}.")
    ax = _axes(ax, names[0], names[1])
    F = np.array([point.f for point in points]).reshape(-1, 2)
    ax.plot(*F.T, "o", markersize=4, label=label and _plain(label))
    unsolved = [not point.status.solved for point in points]
    if any(unsolved):
        ax.plot(*F[unsolved].T, "x", color="crimson", label="out of iterations")
    if label or any(unsolved):
        ax.legend(frameon=False)
    return ax


def plot_paths(
    along: Array, X: Array, axis_name: str, names: Sequence[str], ax: Axes | None
) -> Axes:
    """The columns of X against `along`. The largest have a colour and a name, the rest are grey."""
    ax = _axes(ax, axis_name, "value")
    sizes = np.abs(X).max(axis=0, initial=0)
    order = np.argsort(-sizes, kind="stable")
    named, rest = order[:NAMED_PATHS], order[NAMED_PATHS:]
    moving = rest[sizes[rest] > 0]
    grey = ax.plot(along, X[:, moving], color="0.8", linewidth=0.7) if len(moving) else []
    marker = "o" if len(along) == 1 else ""
    lines = [ax.plot(along, X[:, j], marker=marker)[0] for j in named]
    labels = [_plain(names[j]) for j in named] + [f"{len(moving)} others"] * bool(grey)
    ax.legend(lines + grey[:1], labels, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def _axes(ax: Axes | None, x_name: str, y_name: str) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(layout="constrained")
    ax.set(xlabel=_plain(x_name), ylabel=_plain(y_name))
    ax.grid(True, alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _plain(text: str) -> str:
    """Short enough to fit, and never read as mathtext."""
    text = printable(text)
    return (text if len(text) <= 40 else f"{text[:39]}…").replace("$", r"\$")
