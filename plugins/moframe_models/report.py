"""report.html: everything about a choice on one page."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import moframe as mf
from moframe_models import figures, wording
from moframe_models.rules import RULES
from moframe_models.selection import Selection


def report(choice: Selection) -> bytes:
    def drawn(draw: Callable[[Selection, Axes], None]) -> Figure:
        figure = mf.new_figure(5.8, 4)
        draw(choice, figure.add_subplot())
        return figure

    return mf.html_page(
        Path(__file__).with_suffix(".html"),
        title=wording.title(choice),
        choice=choice,
        verdict=wording.verdict(choice),
        terms=wording.terms(choice),
        formula=wording.formula(choice),
        unused=[column.name for column in choice.model.columns if not column.matters],
        alternatives=wording.alternatives(choice),
        rules=RULES,
        front=drawn(figures.draw_front),
        validation=drawn(figures.draw_validation),
        paths=drawn(figures.draw_paths),
        residuals=drawn(
            figures.draw_calibration if choice.data.classes else figures.draw_residuals
        ),
        version=version("moframe"),
    )
