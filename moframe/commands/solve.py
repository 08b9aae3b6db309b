"""`moframe solve`: from a problem's name or file to its front."""

import signal
import time
from datetime import timedelta
from math import inf
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated, Any, Self, cast

import numpy as np
from typer import Argument, Exit, Option

from moframe.errors import InputError, MoframeError
from moframe.evaluation.budget import Ending
from moframe.fronts.front import Front, encode
from moframe.problems.region import in_words
from moframe.registry.lookup import from_file
from moframe.registry.specs import Specs, in_file
from moframe.runs.progress import Display
from moframe.solving import solve as solve_problem
from moframe.support.output import check_outputs, counted, percentage, printable, write_files
from moframe.support.pages import new_figure, png
from moframe.support.signals import sigterm
from moframe.support.terminal import parsed_options, print_table

SHOWN_POINTS, COLUMN_WIDTH = 10, 14
FILES = ("front.csv", "front.png", "front.npz", "front.html")


def solve(
    problem: Annotated[
        str, Argument(help="FILE.mps, FILE.lp, FILE.py:VARIABLE, pymoo:NAME, or a name.")
    ],
    out: Annotated[Path, Option(help="The folder for the front and its page.")] = Path("results"),
    option: Annotated[
        list[str] | None, Option(help="KEY=VALUE for the problem; repeatable.")
    ] = None,
    solver: Annotated[str, Option(help="auto, a name, or FILE.py:VARIABLE.")] = "auto",
    scalarization: Annotated[str, Option(help="auto, a name, or FILE.py:VARIABLE.")] = "auto",
    strategy: Annotated[str, Option(help="auto, a name, or FILE.py:VARIABLE.")] = "auto",
    placement: Annotated[str, Option(help="adaptive or uniform.")] = "adaptive",
    points: Annotated[str | None, Option(help="The most points, or all; 50 by default.")] = None,
    tol: Annotated[float | None, Option(help="The error bound to reach, such as 0.01.")] = None,
    gap: Annotated[float | None, Option(help="Each point's relative gap, such as 0.01.")] = None,
    max_evaluations: Annotated[int | None, Option(help="A budget of evaluations.")] = None,
    time_limit: Annotated[float | None, Option(help="A budget of seconds.")] = None,
    seed: Annotated[int, Option(help="For the random parts of a search.")] = 0,
    jobs: Annotated[int | None, Option(help="Evaluations or solves at a time.")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds for one evaluation.")] = None,
    batch: Annotated[int | None, Option(help="Designs proposed at a time.")] = None,
    asynchronous: Annotated[
        bool, Option("--asynchronous", help="Never let a worker wait for the others.")
    ] = False,
    journal: Annotated[Path | None, Option(help="Keeps the work, to resume.")] = None,
    known: Annotated[
        list[Path] | None, Option(help="Earlier designs: a table or a journal; repeatable.")
    ] = None,
    within: Annotated[
        list[str] | None, Option(help="OBJECTIVE=LOW:HIGH, as in cost=:100; repeatable.")
    ] = None,
) -> None:
    """Find the Pareto front of a problem."""
    specs, options = Specs(), parsed_options(option)
    posed = from_file(problem, options) or specs.make("problem", problem, options)
    count: Any = int(points) if points and points.removeprefix("-").isdecimal() else points
    chosen: dict[str, Any] = {
        "solver": solver,
        "scalarization": scalarization,
        "strategy": strategy,
    }
    chosen |= {kind: specs.make(kind, spec, {}) for kind, spec in chosen.items() if in_file(spec)}
    outputs = [out / name for name in FILES]
    check_outputs(outputs, known or [])
    if journal and journal.resolve() in map(Path.resolve, outputs):
        raise InputError(f"The output would overwrite {journal}; choose another --out.")
    started = time.perf_counter()
    try:
        with ProgressLine() as progress:
            front = solve_problem(
                posed, **chosen, placement=placement, points=count, tol=tol, gap=gap,
                max_evaluations=max_evaluations, time_limit=time_limit, seed=seed,
                progress=progress, jobs=jobs, scheduler=scheduler, timeout=timeout, batch=batch,
                asynchronous=asynchronous, journal=journal, known=known or None,
                within=_region(within),
            )  # fmt: skip
    except BaseException as error:
        if len(so_far := getattr(error, "front", ())):
            _write(cast(Front, so_far), problem, out, time.perf_counter() - started)
        if isinstance(error, SystemExit) and not error.code:
            raise MoframeError("The problem's own code has called sys.exit.") from error
        raise
    if len(front):
        _write(front, problem, out, time.perf_counter() - started)
    if front.ending is Ending.INTERRUPT:
        raise Exit(128 + signal.SIGINT)
    if len(front) == 0:
        raise MoframeError("No point of the front was found, so nothing was written.")


def _region(texts: list[str] | None) -> dict[str, tuple[float | None, float | None]]:
    region = {}
    for text in texts or []:
        name, _, sides = text.rpartition("=")
        try:
            low, high = (float(side) if side.strip() else None for side in sides.split(":"))
        except ValueError:
            raise InputError(
                f"--within needs OBJECTIVE=LOW:HIGH, as in cost=:100, not {text!r}."
            ) from None
        if name in region:
            raise InputError(f"--within has {name!r} twice.")
        region[name] = low, high
    return region


def _write(front: Front, problem: str, out: Path, seconds: float) -> None:
    with sigterm.postponed():
        contents = front.to_csv(), _png(front, problem), encode(front), front.report(problem)
        write_files({out / name: content for name, content in zip(FILES, contents, strict=True)})
    _print_summary(front, problem, seconds)
    print(printable(f"Wrote {', '.join(FILES)} in {out}"))


def _print_summary(front: Front, title: str, seconds: float) -> None:
    failed = f", of which {front.failures:,} failed" if front.failures else ""
    points = counted(len(front), "point" if front.confidence is None else "estimated point")
    print(
        f"{printable(title)}: {points} by {front.solver} in {seconds:.1f} s, "
        f"from {front.evaluations:,} evaluations{failed}"
    )
    senses = zip(front.objective_names, front.signs, strict=True)
    goals = (f"{'minimize' if sign > 0 else 'maximize'} {name}" for name, sign in senses)
    print(printable(f"Objectives: {', '.join(goals)}."))
    if front.within:
        print(printable(f"This is only the part of the front where {in_words(front.within)}."))
    if front.partial:
        print(f"This front is partial: {front.provenance.why_partial}.")
    if front.complete:
        print("This front is complete: no non-dominated point is missing.")
    elif front.error_bound is not None:
        print(f"Proved to be within {percentage(front.error_bound)} of the objectives' ranges.")
    objective_columns = len(front.objective_names)
    if front.standard_errors is not None:
        print("The function is noisy, so each value is an estimate ± its standard error.")
        objective_columns *= 2
    shown = max((get_terminal_size().columns - 8) // COLUMN_WIDTH - objective_columns, 0)
    knee, numbers = front.select().row, front.labels.numbers(front.X)
    evenly = np.linspace(0, len(front) - 1, SHOWN_POINTS).round().astype(int).tolist()
    rows = [
        [
            _row_name(front, i, knee),
            *(_objective(front, i, j) for j in range(len(front.objective_names))),
            *(_cell(front, j, value) for j, value in enumerate(numbers[i, :shown])),
        ]
        for i in sorted({*evenly, knee})
    ]
    print()
    print_table(("point", *front.objective_names, *front.variable_names[:shown]), rows)
    if (hidden := len(front.variable_names) - shown) > 0:
        print(f"front.csv also has {counted(hidden, 'further variable')}.")
    print()


def _objective(front: Front, row: int, column: int) -> str:
    error = 0 if front.standard_errors is None else front.standard_errors[row, column]
    return _number(front.F[row, column]) + (f" ± {error:.2g}" if error else "")


def _row_name(front: Front, row: int, knee: int) -> str:
    marks = {"knee": row == knee, "corner": front.corners[row]}
    return " ".join([*(mark for mark, applies in marks.items() if applies), str(row + 1)])


def _cell(front: Front, variable: int, value: float) -> str:
    if np.isnan(value):  # it does not exist in this design
        return ""
    labels = front.choice_labels.get(variable)
    return str(labels[int(value)]) if labels else _number(value)


def _number(value: float) -> str:
    """Whole numbers stay whole, as neighbours on an integer front may differ by 1."""
    return f"{value + 0.0:.12g}" if value.is_integer() else f"{value:.5g}"


def _png(front: Front, title: str) -> bytes:
    figure = new_figure(7, 5.2, f"{title} (partial)" if front.partial else title)
    front.plot(figure.add_subplot(projection="3d" if len(front.objective_names) == 3 else None))
    return png(figure)


class ProgressLine(Display):
    """It appears only at the first news, so that a refusal stays one line."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeElapsedColumn

        columns = "Solving", BarColumn(20), TimeElapsedColumn(), "{task.description}"
        self._bar = Progress(*columns, console=Console(stderr=True))
        self._task = self._bar.add_task("")

    def __call__(self, done: int, total: int) -> None:
        self._bar.start()
        self._bar.update(self._task, completed=done, total=total)

    def tally(self, evaluations: int, failures: int, seconds_left: float) -> None:
        self._describe(f"{evaluations:,} evaluations, {failures:,} failed", seconds_left)

    def standing(self, points: int, error_bound: float | None, seconds_left: float) -> None:
        bound = "no bound yet" if error_bound is None else f"error bound {percentage(error_bound)}"
        self._describe(f"{counted(points, 'point')}, {bound}", seconds_left)

    def _describe(self, text: str, seconds_left: float) -> None:
        if seconds_left < inf:
            text += f", {timedelta(seconds=round(min(seconds_left, 1e9)))} left"
        self._bar.start()
        self._bar.update(self._task, description=text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:  # a front may need fewer points
            self._bar.update(self._task, total=self._bar.tasks[0].completed)
        if self._bar.live.is_started:
            self._bar.stop()
