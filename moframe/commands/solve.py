"""`moframe solve`: from a problem's name or file to its front."""

import time
from pathlib import Path
from shutil import get_terminal_size
from typing import Annotated, Any, cast

import numpy as np
from typer import Argument, Option

from moframe.commands.options import parsed
from moframe.errors import MoframeError
from moframe.fronts.front import Front, encode
from moframe.registry.specs import Specs, in_file
from moframe.solving import solve as solve_problem
from moframe.support.output import check_outputs, counted, printable, write_files
from moframe.support.pages import new_figure, png
from moframe.support.terminal import print_table, progress_bar

SHOWN_POINTS, COLUMN_WIDTH = 10, 14


def solve(
    problem: Annotated[str, Argument(help="pymoo:NAME, FILE.py:VARIABLE, or a plugin's problem.")],
    out: Annotated[Path, Option(help="The folder for front.csv, .png and .npz.")] = Path("results"),
    option: Annotated[
        list[str] | None, Option(help="KEY=VALUE for the problem; repeatable.")
    ] = None,
    solver: Annotated[str, Option(help="auto, a name, or FILE.py:VARIABLE.")] = "auto",
    scalarization: Annotated[str, Option(help="auto, a name, or FILE.py:VARIABLE.")] = "auto",
    strategy: Annotated[str, Option(help="auto, a name, or FILE.py:VARIABLE.")] = "auto",
    placement: Annotated[str, Option(help="adaptive or uniform.")] = "adaptive",
    points: Annotated[int | None, Option(help="The most points; 50 by default.")] = None,
    tol: Annotated[float | None, Option(help="The error bound to reach, if convex.")] = None,
    max_evaluations: Annotated[int | None, Option(help="A budget of evaluations.")] = None,
    time_limit: Annotated[float | None, Option(help="A budget of seconds.")] = None,
    seed: Annotated[int, Option(help="For the random parts of a search.")] = 0,
) -> None:
    """Find the Pareto front of a problem."""
    specs = Specs()
    posed = specs.make("problem", problem, parsed(option))
    chosen: dict[str, Any] = {
        "solver": solver,
        "scalarization": scalarization,
        "strategy": strategy,
    }
    chosen |= {kind: specs.make(kind, spec, {}) for kind, spec in chosen.items() if in_file(spec)}
    check_outputs([out / "front.csv"])
    started = time.perf_counter()
    try:
        with progress_bar() as progress:
            front = solve_problem(
                posed, **chosen, placement=placement, points=points, tol=tol,
                max_evaluations=max_evaluations, time_limit=time_limit, seed=seed,
                progress=progress,
            )  # fmt: skip
    except BaseException as error:
        if len(so_far := getattr(error, "front", ())):
            _write(cast(Front, so_far), problem, out, time.perf_counter() - started)
        raise
    if len(front) == 0:
        raise MoframeError("No point of the front was found, so nothing was written.")
    _write(front, problem, out, time.perf_counter() - started)


def _write(front: Front, problem: str, out: Path, seconds: float) -> None:
    files = {
        "front.csv": front.to_csv(),
        "front.png": _png(front, problem),
        "front.npz": encode(front),
    }
    write_files({out / name: content for name, content in files.items()})
    _print_summary(front, problem, seconds)
    print(printable(f"Wrote {', '.join(files)} in {out}"))


def _print_summary(front: Front, title: str, seconds: float) -> None:
    print(
        f"{printable(title)}: {counted(len(front), 'point')} by {front.solver} in {seconds:.1f} s, "
        f"from {front.evaluations:,} evaluations"
        + f", of which {front.failures:,} failed"
        * bool(front.failures)
    )
    if front.partial:
        print("This front is partial: the run was stopped early.")
    if front.error_bound is not None:
        print(f"Proved to be within {front.error_bound:.1e} of the objectives' ranges.")
    shown = max((get_terminal_size().columns - 8) // COLUMN_WIDTH - len(front.objective_names), 0)
    knee = int((front.select().f == front.F).all(axis=1).argmax())
    evenly = np.linspace(0, len(front) - 1, SHOWN_POINTS).round().astype(int).tolist()
    rows = [
        [
            f"{'knee ' * (i == knee)}{i + 1}",
            *(f"{v:.5g}" for v in (*front.F[i], *front.X[i, :shown])),
        ]
        for i in sorted({*evenly, knee})
    ]
    print()
    print_table(("point", *front.objective_names, *front.variable_names[:shown]), rows)
    print()


def _png(front: Front, title: str) -> bytes:
    figure = new_figure(7, 5.2, title + " (partial)" * front.partial)
    front.plot(figure.add_subplot(projection="3d" if len(front.objective_names) == 3 else None))
    return png(figure)
