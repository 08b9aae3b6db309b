"""`moframe study`: from a study's file to its results."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from moframe.studies.study import Study
from moframe.support.output import counted, listed, printable
from moframe.support.terminal import print_table, progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from moframe.studies.scores import Results

SHOWN_FAILURES = 5


def study(
    file: Annotated[Path, Argument(help="The study, in TOML.")],
    out: Annotated[Path, Option(help="The folder for its runs and results.")] = Path("results"),
    jobs: Annotated[int, Option(help="Runs at a time.")] = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    retry: Annotated[bool, Option(help="Redo the runs that failed.")] = False,
    redo: Annotated[
        list[str] | None, Option(help="A problem or a method to run again; repeatable.")
    ] = None,
    keep: Annotated[
        bool, Option(help="Keep stored runs after an upgrade, or where a change cannot be seen.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list what would run, and why.")
    ] = False,
) -> None:
    """Compare methods on problems. Run it again to resume."""
    planned = Study.read(file)
    if dry_run:
        _print_backlog(planned.dry_run(out, retry=retry, redo=redo or (), keep=keep))
        return
    try:
        with progress_bar("Running") as progress:
            results = planned.run(
                out,
                jobs=jobs,
                scheduler=scheduler,
                retry=retry,
                redo=redo or (),
                keep=keep,
                progress=progress,
            )
    except KeyboardInterrupt:
        print("Stopped. The finished runs are kept; run it again to go on.", file=sys.stderr)
        print("If the runs start other programs, give --keep then.", file=sys.stderr)
        if redo:
            print("If no run was done yet, give --redo again too.", file=sys.stderr)
        raise
    _print_results(results, out)


def _print_results(results: "Results", out: Path) -> None:
    from moframe.studies.report import FIGURES, FILES

    table = results.summary[0]
    heading, *rows = table.rows
    print(printable(f"{table.title}. {table.caption}"), end="\n\n")
    print_table([c.text for c in heading], ([c.text for c in row] for row in rows), words=[0])
    counts = (f"{count:,} {status}" for status, count in results.runs.status.value_counts().items())
    print(f"{printable(table.note)}\n\nRuns: {', '.join(counts)}")
    failed = results.runs[results.runs.status != "finished"].drop_duplicates(["method", "status"])
    for run in failed[:SHOWN_FAILURES].itertuples():
        print(printable(f"{run.method} on {run.problem}, {run.status}: {run.reason}"))
    written = [name for name in (*FILES, FIGURES) if (out / name).exists()]
    print(printable(f"Wrote {listed(written, len(written))} in {out}"))


def _print_backlog(runs: "pd.DataFrame") -> None:
    if runs.empty:
        print("Nothing would run: the folder has every run.")
        return
    rows = []
    for (problem, method, why), group in runs.groupby(["problem", "method", "why"], sort=False):
        budgets = listed(map(str, group.max_evaluations.dropna().unique()))
        seeds = _seeds(sorted(group.seed.unique()))
        rows.append([str(problem), str(method), budgets, seeds, f"{len(group):,}", str(why)])
    headings = "problem", "method", "budgets", "seeds", "runs", "why"
    print_table(headings, rows, words=[0, 1, 2, 3, 5])
    refused = runs[runs.refusal != ""]
    for (method, reason), group in refused.groupby(["method", "refusal"], sort=False):
        print(printable(f"{method} would be refused on {listed(group.problem.unique())}: {reason}"))
    print(f"\n{counted(len(runs), 'run')} would be done. Nothing was written.")


def _seeds(rising: list[int]) -> str:
    first, last = rising[0], rising[-1]
    if len(rising) > 2 and len(rising) == last - first + 1:
        return f"{first} to {last}"
    return listed(map(str, rising), 4)
