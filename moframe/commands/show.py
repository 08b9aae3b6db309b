"""`moframe show`: from a saved front to its interactive page."""

import sys
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moframe.fronts.front import load
from moframe.support.output import check_outputs, printable, write_files


def show(
    file: Annotated[Path, Argument(help="A saved front, such as results/front.npz.")],
    out: Annotated[Path | None, Option(help="The page; by default beside the front.")] = None,
    browser: Annotated[bool, Option(help="Open the page, if this is a terminal.")] = True,
) -> None:
    """Explore a saved front in a browser."""
    front, page = load(file), out or file.with_suffix(".html")
    check_outputs([page], [file])
    write_files({page: front.report(file.name)})
    print(printable(f"Wrote {page}"))
    if browser and sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())
