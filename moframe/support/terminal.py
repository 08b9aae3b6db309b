"""What commands share in the terminal: options, tables and progress."""

import ast
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from moframe.errors import InputError
from moframe.support.output import printable


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], words: Collection[int] = ()
) -> None:
    """Print a table. Columns are set to the right, except those at the indices `words`."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for j, heading in enumerate(headings):
        justify: Any = "left" if j in words else "right"
        table.add_column(Text(printable(heading)), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 200
    console.print(table)


@contextmanager
def progress_bar(label: str = "Solving") -> Iterator[Callable[[int, int], None]]:
    """A `progress` function for `solve`. The bar appears only at its first call."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True))
    task = bar.add_task("")

    def show(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield show
        bar.update(task, total=bar.tasks[0].completed)  # a front may need fewer points
    finally:
        if bar.live.is_started:
            bar.stop()


def parsed_options(texts: list[str] | None) -> dict[str, Any]:
    """Texts KEY=VALUE as a dictionary. A value is a Python literal, or else text."""
    options = {}
    for text in texts or []:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"--option needs KEY=VALUE, not {text!r}.")
        try:
            options[key] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            options[key] = value
    return options
