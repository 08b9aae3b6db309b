"""Figures, and HTML pages that hold them and need no other file."""

from __future__ import annotations

import io
import warnings
from base64 import b64encode
from pathlib import Path
from typing import TYPE_CHECKING

from moframe.support.output import counted, printable, readable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def new_figure(width: float, height: float, title: str = "") -> Figure:
    """A matplotlib figure of a size in inches. It needs no screen and no closing."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    if title:
        figure.suptitle(plot_text(title, 80))
    return figure


def style(ax: Axes, x_name: str, y_name: str) -> Axes:
    """Give axes their labels, as plain text, and moframe's look."""
    ax.set(xlabel=plot_text(x_name, 60), ylabel=plot_text(y_name, 60))
    ax.grid(True, alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_text(text: str, most: int = 40) -> str:
    """A user's text for a plot: shortened, and never read as mathtext or hidden from a legend."""
    text = printable(text)
    text = (text if len(text) <= most else f"{text[: most - 1]}…").replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def png(figure: Figure) -> bytes:
    """The content of a PNG file of the figure."""
    return _saved(figure, "png")


def pdf(figure: Figure) -> bytes:
    from matplotlib import rc_context

    with rc_context({"pdf.fonttype": 42}):  # journals refuse the default, Type 3
        return _saved(figure, "pdf")


def html_page(template: Path, **context: object) -> bytes:
    """Fill a Jinja template, which may extend "page.html". All text is escaped.

    The filter `source` turns a figure into an image's address.
    """
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    folders = FileSystemLoader([template.parent, Path(__file__).parent])
    pages = Environment(
        loader=folders,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    pages.filters |= {"source": _data_address, "counted": counted, "readable": readable}
    return pages.get_template(template.name).render(context).encode()


def _data_address(figure: Figure) -> str:
    from matplotlib import rc_context

    with rc_context(
        {"svg.fonttype": "none", "svg.hashsalt": "moframe"}
    ):  # the browser has more glyphs
        return "data:image/svg+xml;base64," + b64encode(_saved(figure, "svg")).decode()


def _saved(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        if engine := figure.get_layout_engine():  # or saving would draw the figure twice
            engine.execute(figure)
            figure.set_layout_engine(None)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind, {})
        figure.savefig(buffer, format=kind, dpi=130, metadata=undated)
        figure.set_layout_engine(engine)
    return buffer.getvalue()
